"""The job's Python processes that no known library made as workers. They cost memory too."""

import re
from collections import defaultdict
from collections.abc import Iterator

from importweight.capture.live.faults import Locate
from importweight.capture.live.groups import mean_cost, seen_weight
from importweight.capture.live.processes import Process
from importweight.capture.live.roster import Roster
from importweight.model.cost import Cost
from importweight.model.live import Group
from importweight.model.trace import Frame

# How multiprocessing and its copies start a tracker, a fork server, or a worker yet to report.
_PLUMBING = re.compile(r"from [\w.]*(multiprocess|billiard|loky)[\w.]* import \w*main|popen_loky")


def find_unknown_children(roster: Roster) -> list[Process]:
    """The job's first Python, its launchers and its ranks are not among them."""
    known = {child.process for child in roster.children()}
    for factory in roster.factories():
        known.update(_lineage(roster, factory.parent))
    return [
        each for each in roster.by_pid.values() if each not in known and _is_unknown(roster, each)
    ]


def group_unknown_children(roster: Roster, locate: Locate, like: Cost) -> Iterator[Group]:
    found: dict[tuple[Frame | None, bool], list[Process]] = defaultdict(list)
    for process in find_unknown_children(roster):
        parent = roster.by_pid.get(process.parent_pid)
        frames = parent.launched.get(process.pid, []) if parent else []
        found[locate(frames), process.is_forked].append(process)
    for (place, is_forked), processes in found.items():
        cost = mean_cost([seen_weight(each, each.last) for each in processes], like)
        yield Group(
            kind="unknown",
            file=place.file if place else None,
            line=place.line if place else None,
            count=len(most_at_once(processes)),
            started=len(processes),
            start_method="fork" if is_forked else "spawn",
            worker=cost,
            peak=cost,
            startup_seconds=0.0,
            imports=None,
            payload_bytes=0,
            payload=(),
            results=None,
        )


def most_at_once(processes: list[Process]) -> list[Process]:
    """The most that were alive together, and of equally many the heaviest."""
    moments = ([e for e in processes if e.born_at <= new.born_at <= e.seen_at] for new in processes)
    return max(
        moments,
        key=lambda alive: (len(alive), sum(seen_weight(e, e.last).size for e in alive)),
        default=[],
    )


def _is_unknown(roster: Roster, process: Process) -> bool:
    parent = roster.by_pid.get(process.parent_pid)
    if process.child or process.traced or process.inherited:
        return False
    if (parent and process.rank != parent.rank) or _PLUMBING.search(process.arguments or ""):
        return False
    if parent and process.pid in parent.launched:
        return True
    # A shell may stand between them. What a shell ran before the job's Python is not its child.
    is_younger = any(e.born_at < process.born_at <= e.seen_at for e in roster.by_pid.values())
    return is_younger and bool(process.arguments)


def _lineage(roster: Roster, process: Process) -> set[Process]:
    found = {process}
    while (above := roster.by_pid.get(process.parent_pid)) and above not in found:
        found.add(process := above)
    return found
