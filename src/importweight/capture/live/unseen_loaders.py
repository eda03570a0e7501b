"""The loaders that had started no workers when a job was stopped."""

from collections.abc import Iterator

from importweight.capture.live.faults import Locate
from importweight.capture.live.processes import Process, WorkerFactory
from importweight.capture.live.roster import Roster
from importweight.model.live import UnseenLoader
from importweight.model.trace import Frame
from importweight.probe.kinds import MANAGER
from importweight.source.entries.loader_calls import find_loader_calls
from importweight.source.entries.names import Resolver
from importweight.source.parsing import Parsed


def find_joining_loaders(parent: Process) -> list[WorkerFactory]:
    """Those that have not started, and whose workers will be alive beside the running ones'.

    A loader that keeps its workers between epochs is alive beside every other. Of the rest, one
    runs at a time.
    """
    keeping: list[WorkerFactory] = []
    passing: list[WorkerFactory] = []
    for each in parent.existing_loaders:
        if factory := parent.factories.get(each.factory):
            (keeping if each.keeps_workers else passing).append(factory)
    joining = [each for each in keeping if _is_waiting(each)]
    # A loader that is made in a `for` statement is gone while its workers run.
    others = (each for each in parent.factories.values() if each not in keeping)
    is_one_running = any(_is_running(each) for each in others)
    waiting = [each for each in passing if _is_waiting(each)]
    if waiting and not is_one_running:
        joining.append(max(waiting, key=lambda each: each.loader_workers or 0))
    return joining


def find_unseen_loaders(
    roster: Roster, names: Resolver, files: list[Parsed], locate: Locate
) -> tuple[UnseenLoader, ...]:
    """Those that were made and not used, and those that the loaded `files` would make later."""
    found = []
    made_at = set()
    for process in roster.processes:
        joining = find_joining_loaders(process)
        for factory in process.factories.values():
            if factory.loader_workers is None:
                continue
            place = locate(factory.frames)
            made_at.add(place)
            if _is_waiting(factory):
                counted = factory.loader_workers if factory in joining else 0
                found.append(_unseen_at(place, counted))
    for parsed in files:
        found += _not_yet_made(names, parsed, made_at)
    if not found and _has_only_prepared(roster):
        found.append(UnseenLoader())  # The real work is still to come, and we cannot say where.
    return tuple(dict.fromkeys(found))


def _unseen_at(place: Frame | None, counted_workers: int) -> UnseenLoader:
    if place is None:
        return UnseenLoader(None, None, counted_workers)
    return UnseenLoader(place.file, place.line, counted_workers)


def _not_yet_made(
    names: Resolver, parsed: Parsed, made_at: set[Frame | None]
) -> Iterator[UnseenLoader]:
    made_lines = {place.line for place in made_at if place and place.file == parsed.file}
    for call in find_loader_calls(names, parsed):
        # Which line of a long call its frame names depends on the version of Python.
        if made_lines.isdisjoint(range(call.lineno, (call.end_lineno or call.lineno) + 1)):
            yield UnseenLoader(parsed.file, call.lineno)


def _has_only_prepared(roster: Roster) -> bool:
    """True if every worker so far prepared data or ran a sanity check."""
    workers = [child for child in roster.children() if child.factory.row.role != MANAGER]
    return bool(workers) and all(worker.purpose for worker in workers)


def _is_running(factory: WorkerFactory) -> bool:
    """A sanity check is over by the time that training starts."""
    return bool(factory.loader_workers and factory.children) and not factory.children[-1].purpose


def _is_waiting(loader: WorkerFactory) -> bool:
    return bool(loader.loader_workers) and not (loader.children or _was_replaced(loader))


def _was_replaced(loader: WorkerFactory) -> bool:
    """Lightning and Accelerate make a loader of their own for the same Dataset, and use that."""
    return any(
        each.children and each.dataset_id == loader.dataset_id and _is_made_by_a_library(each)
        for each in loader.parent.factories.values()
    )


def _is_made_by_a_library(loader: WorkerFactory) -> bool:
    return any("site-packages" in frame.file for frame in loader.frames[-1:])
