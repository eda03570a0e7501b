"""worker-respawn: workers start anew, and import anew, each epoch."""

from collections.abc import Iterator

from importweight.advice.evidence import Evidence
from importweight.model.cost import Cost
from importweight.model.findings import Finding
from importweight.model.sizes import format_seconds

_NOTABLE_SECONDS = 0.25


def find(evidence: Evidence) -> Iterator[Finding]:
    for group in evidence.groups:
        slow = group.startup_seconds >= _NOTABLE_SECONDS
        if not group.restarts or (group.start_method == "fork" and not slow):
            continue
        if group.kind == "DataLoader":
            when, cure = "an epoch", "Pass persistent_workers=True (torch 1.7 or newer)."
        else:
            when, cure = "each time", f"Make the {group.kind} once, and keep it."
        message = (
            f"The {group.kind}'s workers were started {group.restarts + 1} times, which loses "
            f"{format_seconds(group.startup_seconds)} {when}. {cure}"
        )
        saves = group.worker.zero() + Cost(0, 0, group.startup_seconds)
        yield Finding(
            "worker-respawn", "warning" if slow else "note", group.file, group.line, message, saves
        )
