"""missing-in-worker: a class, function or global exists in the parent alone."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.findings import Finding
from importweight.model.live import Fault


def find(evidence: Evidence) -> Iterator[Finding]:
    has_script = evidence.trace.target.file is not None
    for fault in evidence.faults("missing-in-worker"):
        message = _describe_failure(fault, has_script)
        yield Finding("missing-in-worker", "error", fault.file, fault.line, message)
    for fault in evidence.trace.job.unset_globals if evidence.trace.job else ():
        yield Finding(
            "missing-in-worker", "warning", fault.file, fault.line, _describe_unset(fault)
        )


def _describe_failure(fault: Fault, has_script: bool) -> str:
    if fault.case == "empty":
        return _describe_unset(fault)
    if fault.case == "module":
        cause, case = "a worker imports modules by name, and cannot find this one", "module"
    elif has_script:
        cause, case = "a worker runs the script again without its guarded block", fault.case
    else:
        cause, case = "a worker cannot run a console, a notebook or `-c` again", "console"
    return f"{fault.name} exists only in the parent: {cause}. {cure_for('missing-in-worker', case)}"


def _describe_unset(fault: Fault) -> str:
    verb, state = ("fills", "empty") if fault.case == "empty" else ("sets", "missing or None")
    return (
        f"Only the parent {verb} {fault.name}. In a worker it is {state}, and code that the worker "
        f"runs reads it. {cure_for('missing-in-worker', 'global')}"
    )
