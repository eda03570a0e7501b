"""worker-respawn: workers start anew, and import anew, each epoch."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.cost import Cost
from importweight.model.findings import Finding
from importweight.wording import format_seconds

_NOTABLE_SECONDS = 0.25


def find(evidence: Evidence) -> Iterator[Finding]:
    for group in evidence.groups:
        slow = group.startup_seconds >= _NOTABLE_SECONDS
        if not group.restarts or (group.start_method == "fork" and not slow):
            continue
        if group.is_loader:
            when, cure = "an epoch", cure_for("worker-respawn")
        else:
            when, cure = "each time", cure_for("worker-respawn", "pool", kind=group.kind)
        message = (
            f"The {group.kind}'s workers were started {group.restarts + 1} times, which loses "
            f"{format_seconds(group.startup_seconds)} {when}. {cure}"
        )
        saves = group.worker.zero() + Cost(0, 0, group.startup_seconds)
        yield Finding(
            "worker-respawn", "warning" if slow else "note", group.file, group.line, message, saves
        )
