"""serial-start: the parent waits for each worker's imports before it can start the next."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.cost import Cost
from importweight.model.findings import Finding
from importweight.model.sizes import KIB
from importweight.probe import kinds
from importweight.wording import format_seconds

_PIPE_BYTES, _WINDOWS_PIPE_BYTES = 64 * KIB, 4 * KIB
_NOTABLE_SECONDS = 0.5


def find(evidence: Evidence) -> Iterator[Finding]:
    trace = evidence.trace
    pipe = _WINDOWS_PIPE_BYTES if trace.platform == "win32" else _PIPE_BYTES
    for group in evidence.groups:
        later = group.count // (trace.job.ranks if trace.job else 1) - 1
        lost = group.blocked_seconds * later
        # A pool's first task is weighed with its payload, and does not go through this pipe.
        sent = group.payload_bytes - sum(part.bytes for part in group.payload if part.is_in_task)
        waits = group.start_method != "fork" and group.blocked_seconds > group.startup_seconds / 2
        if waits and sent > pipe and lost >= _NOTABLE_SECONDS:
            # `lean` leaves the start of the user's own processes as it is.
            is_process = group.row.role == kinds.PROCESS
            message = (
                f"The workers start one at a time, which loses {format_seconds(lost)}. Each is "
                f"sent {sent // KIB:,} KiB, more than the {pipe // KIB} KiB that its pipe holds, "
                "and reads it only after its imports, so the parent waits. "
                + cure_for("serial-start", "process" if is_process else "")
            )
            saves = group.worker.zero() + Cost(0, 0, lost)
            yield Finding("serial-start", "warning", group.file, group.line, message, saves)
