"""large-payload: every worker is sent its own copy of something large."""

from collections.abc import Iterator

from importweight.advice.evidence import Evidence
from importweight.model.cost import Cost
from importweight.model.findings import Finding
from importweight.model.live import Part
from importweight.model.sizes import MIB, format_size

_NOTABLE = 32 * MIB


def find(evidence: Evidence) -> Iterator[Finding]:
    for group in evidence.groups:
        if not group.payload or group.payload_bytes < _NOTABLE:
            continue
        part, stopped = group.payload[0], evidence.was_stopped("large-payload", group)
        what = f"{part.path} is {format_size(part.bytes)}"
        if part.mapped:
            what += " of memory-mapped file, which pickling reads and copies whole"
        total = ("at least " if stopped else "") + format_size(group.payload_bytes)
        receiver = "task" if part.path.startswith(("arguments", "function")) else "worker"
        yield Finding(
            "large-payload",
            "error" if stopped else "warning",
            group.file,
            group.line,
            f"Each {receiver} is sent a pickle of {total}: {what}. {_cure(part)}",
            group.worker.zero() + Cost(part.bytes, part.bytes, 0.0),
        )


def _cure(part: Part) -> str:
    if part.mapped:
        return "Keep only its path, open it in the worker, and drop it in __getstate__."
    return "Keep it in a file that each worker maps, or in one tensor, which is shared."
