"""missing-in-worker: a class, function or global exists in the parent alone."""

from collections.abc import Iterator

from importweight.advice.evidence import Evidence
from importweight.model.findings import Finding


def find(evidence: Evidence) -> Iterator[Finding]:
    has_script = evidence.trace.target.file is not None
    for fault in evidence.faults("missing-in-worker"):
        if has_script:
            cause = "a worker runs the script again without its guarded block"
            cure = "Define it at module level or in a module, or pass it to the worker."
        else:
            cause = "a worker cannot run a console, a notebook or `-c` again"
            cure = "Move it to a module."
        message = f"{fault.name} exists only in the parent: {cause}. {cure}"
        yield Finding("missing-in-worker", "error", fault.file, fault.line, message)
