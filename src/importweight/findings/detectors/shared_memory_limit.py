"""shared-memory-limit: the batches on their way do not fit in /dev/shm, or in Windows' commit."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.findings import Finding
from importweight.wording import format_size

_NEAR = 0.8


def find(evidence: Evidence) -> Iterator[Finding]:
    job, projection = evidence.trace.job, evidence.projection
    if evidence.trace.platform == "win32":
        room: int | None = max(projection.limit_bytes - projection.total_bytes, 0)
        where, cure = (
            "of RAM and paging file is left beside the workers",
            cure_for("shared-memory-limit", "windows"),
        )
    else:
        room = evidence.trace.machine.shared_memory_bytes
        where, cure = "is free in /dev/shm", cure_for("shared-memory-limit")
    if job is None or room is None:
        return
    for group in job.groups:
        if not (group.is_loader and group.results and group.results.tensor_bytes):
            continue
        batches = (
            group.results.at_once * projection.workers // max(job.workers, 1) * projection.ranks
        )
        needed = batches * group.results.tensor_bytes
        if needed > room * _NEAR:
            message = (
                f"{batches:,} batches of {format_size(group.results.tensor_bytes)} are on their "
                f"way at once, {format_size(needed)} of shared memory; {format_size(room)} "
                f"{where}. {cure}"
            )
            yield Finding(
                "shared-memory-limit",
                "error" if needed > room else "warning",
                group.file,
                group.line,
                message,
            )
