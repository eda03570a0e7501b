"""large-payload: every worker is sent its own copy of something large."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.cost import Cost
from importweight.model.findings import Finding
from importweight.model.sizes import MIB
from importweight.wording import format_size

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
        receiver = "task" if part.is_in_task else "worker"
        cure = cure_for("large-payload", "mapped" if part.mapped else "")
        yield Finding(
            "large-payload",
            "error" if stopped else "warning",
            group.file,
            group.line,
            f"Each {receiver} is sent a pickle of {total}: {what}. {cure}",
            group.worker.zero() + Cost(part.bytes, part.bytes, 0.0),
        )
