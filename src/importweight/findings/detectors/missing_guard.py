"""missing-guard: module-level code starts workers, or would train in every worker."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.graph.script_use import workers_import_script
from importweight.model.findings import Finding


def find(evidence: Evidence) -> Iterator[Finding]:
    trace = evidence.trace
    if not workers_import_script(trace):
        return
    if start := trace.starts_workers:
        source = next((each for each in trace.sources if each.file == start.file), None)
        cure = cure_for("missing-guard")
        if source and source.guard_line:
            cure = cure_for("missing-guard", "has guard", line=source.guard_line)
        message = (
            "This line starts processes at import, so every spawned worker tries to start its "
            f"own, and fails. {cure}"
        )
        yield Finding("missing-guard", "error", start.file, start.line or None, message)
    elif trace.skipped:
        message = "Every spawned worker would run the whole script again. " + cure_for(
            "missing-guard", "not run"
        )
        line = next((edit.line for edit in evidence.plan.edits if edit.action == "guard"), None)
        yield Finding(
            "missing-guard", "error", trace.target.file, line or trace.skipped[0], message
        )
