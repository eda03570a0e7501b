"""inherited-handle: forked workers read through one open file, and so share a position in it."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.findings import Finding, Severity


def find(evidence: Evidence) -> Iterator[Finding]:
    failure = evidence.trace.failure
    has_failed = failure is not None and failure.kind in ("exception", "exit", "crash")
    for read in evidence.trace.job.shared_reads if evidence.trace.job else ():
        cause = (
            "Workers read here from a file that was opened before they were forked. They all share "
            "one position in it, so each can get the bytes that another asked for."
        )
        if has_failed:
            cause += " That may be why the job failed."
        severity: Severity = "error" if has_failed else "warning"
        message = f"{cause} {cure_for('inherited-handle')}"
        yield Finding("inherited-handle", severity, read.file, read.line, message)
