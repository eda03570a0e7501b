"""The loaders that had started no workers when a job was stopped."""

import ast
from collections.abc import Iterator

from importweight.capture.live.faults import Locate
from importweight.capture.live.processes import Process, WorkerFactory
from importweight.capture.live.roster import Roster
from importweight.model.live import UnseenLoader
from importweight.source.parsing import Parsed, last_name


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
    roster: Roster, files: list[Parsed], locate: Locate
) -> tuple[UnseenLoader, ...]:
    """Those that were made and not used, and those that the loaded `files` would make later."""
    factories = [each for process in roster.processes for each in process.factories.values()]
    made = [(each, locate(each.frames)) for each in factories if each.loader_workers is not None]
    joining = {each for process in roster.processes for each in find_joining_loaders(process)}
    found = []
    for factory, place in made:
        if _is_waiting(factory):
            counted = (factory.loader_workers or 0) if factory in joining else 0
            file, line = (place.file, place.line) if place else (None, None)
            found.append(UnseenLoader(file, line, counted))
    lines = {(place.file, place.line) for _, place in made if place}
    for parsed in files:
        for call in _loader_calls(parsed):
            span = range(call.lineno, (call.end_lineno or call.lineno) + 1)
            if lines.isdisjoint((parsed.file, line) for line in span):
                found.append(UnseenLoader(parsed.file, call.lineno))
    children = [child for child in roster.children() if child.factory.kind != "Manager"]
    if not found and children and all(child.purpose for child in children):
        found.append(UnseenLoader())
    return tuple(dict.fromkeys(found))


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


def _loader_calls(parsed: Parsed) -> Iterator[ast.Call]:
    """Those that may ask for workers."""
    for node in ast.walk(parsed.tree) if "DataLoader" in parsed.text else ():
        if isinstance(node, ast.Call) and last_name(node.func).endswith("DataLoader"):
            counts = (each.value for each in node.keywords if each.arg in ("num_workers", None))
            if any(not isinstance(each, ast.Constant) or each.value for each in counts):
                yield node
