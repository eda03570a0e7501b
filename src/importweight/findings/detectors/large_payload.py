"""large-payload: every worker is sent its own copy of something large."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.cost import Cost
from importweight.model.findings import Finding, Severity
from importweight.model.live import Group, Part
from importweight.model.sizes import MIB
from importweight.wording import format_size

_NOTABLE = 32 * MIB


def find(evidence: Evidence) -> Iterator[Finding]:
    for group in evidence.groups:
        stopped = evidence.was_stopped("large-payload", group)
        severity: Severity = "error" if stopped else "warning"
        if group.payload and group.payload_bytes >= _NOTABLE:
            part = group.payload[0]
            message = f"{_cause(group, part, stopped)} {_cure(part)}"
            saves = group.worker.zero() + Cost(part.bytes, part.bytes, 0.0)
            yield Finding("large-payload", severity, group.file, group.line, message, saves)
        elif stopped:
            message = (
                "The parent ran out of memory while it pickled what the workers are sent. "
                + cure_for("large-payload", "by hand")
            )
            yield Finding("large-payload", severity, group.file, group.line, message)


def _cause(group: Group, part: Part, stopped: bool) -> str:
    what = f"{part.path} is {format_size(part.bytes)}"
    if part.mapped:
        what += " of memory-mapped file, which pickling reads and copies whole"
    total = ("at least " if stopped else "") + format_size(group.payload_bytes)
    receiver = "task" if part.is_in_task else "worker"
    return f"Each {receiver} is sent a pickle of {total}: {what}."


def _cure(part: Part) -> str:
    """`lean` shares only NumPy's arrays, and only those that a worker is started with."""
    if part.is_in_task or not (part.mapped or part.is_array):
        return cure_for("large-payload", "by hand")
    return cure_for("large-payload", "mapped" if part.mapped else "")
