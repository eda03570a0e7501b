"""shared-memory-limit: the batches on their way do not fit in /dev/shm, or in Windows' commit."""

from collections.abc import Iterator

from importweight.advice.evidence import Evidence
from importweight.model.findings import Finding
from importweight.model.sizes import format_size

_NEAR = 0.8


def find(evidence: Evidence) -> Iterator[Finding]:
    job, projection = evidence.trace.job, evidence.projection
    if evidence.trace.platform == "win32":
        room: int | None = max(projection.limit_bytes - projection.total_bytes, 0)
        where, cure = "of commit is left beside the workers", "enlarge the paging file"
    else:
        room = evidence.trace.machine.shared_memory_bytes
        where, cure = "is free in /dev/shm", "start the container with a larger --shm-size"
    if job is None or room is None:
        return
    for group in job.groups:
        if not (group.kind == "DataLoader" and group.results and group.results.tensor_bytes):
            continue
        batches = (
            group.results.at_once * projection.workers // max(job.workers, 1) * projection.ranks
        )
        needed = batches * group.results.tensor_bytes
        if needed > room * _NEAR:
            message = (
                f"{batches:,} batches of {format_size(group.results.tensor_bytes)} are on their "
                f"way at once, {format_size(needed)} of shared memory; {format_size(room)} "
                f"{where}. Lower prefetch_factor or the workers, or {cure}."
            )
            yield Finding(
                "shared-memory-limit",
                "error" if needed > room else "warning",
                group.file,
                group.line,
                message,
            )
