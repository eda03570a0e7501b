"""Say when a real job fails only because Python 3.14 no longer forks its workers."""

from msgspec.structs import replace

from importweight.findings.catalogue import FORK_AS_BEFORE, NEW_DEFAULT
from importweight.model.findings import Finding
from importweight.model.live import Job

_NEVER_UNDER_FORK = ("missing-guard", "missing-in-worker", "serial-start")
_OF_PICKLING = ("unpicklable", "large-payload")


def with_new_default(finding: Finding, job: Job | None) -> Finding:
    if not (job and job.has_new_default and _fork_avoids(finding, job)):
        return finding
    return replace(finding, message=f"{finding.message} {NEW_DEFAULT} {FORK_AS_BEFORE}")


def _fork_avoids(finding: Finding, job: Job) -> bool:
    """Tasks and results are pickled under `fork` too. What a worker is started with is not."""
    if finding.code in _NEVER_UNDER_FORK:
        return True
    faults = (e for e in job.faults if (e.kind, e.line) == (finding.code, finding.line))
    return any(each.kind in _OF_PICKLING and each.is_in_payload for each in faults)
