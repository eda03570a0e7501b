"""Turn a Recording into the graph of a Trace, and join it with the facts of the source."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from importweight.capture.distributions import Distributions
from importweight.capture.recording import NativeLoad, Node, Reading, Recording, Tally
from importweight.capture.sections import read_library
from importweight.capture.thread_pools import pool_kind
from importweight.model.cost import Cost
from importweight.model.machine import Machine, Python
from importweight.model.trace import (
    INTERPRETER,
    SCRIPT,
    Edge,
    Entry,
    Library,
    Module,
    StatementCost,
    Target,
    ThreadPool,
    Trace,
)
from importweight.source.parsing import Parsed
from importweight.source.project import Project


@dataclass(frozen=True)
class Setting:
    """All that a Trace says beyond what the probe saw."""

    target: Target
    python: Python
    machine: Machine
    entries: tuple[Entry, ...]
    project: Project
    distributions: Distributions
    main: Parsed | None


def assemble(recording: Recording, setting: Setting, launched_at: float) -> Trace:
    nodes = _in_tree_order(recording)
    index = {node.name: position for position, node in enumerate(nodes)}
    first = recording.first or Reading(0, 0, 0, 0.0)
    last = recording.last or first

    def cost(tally: Tally) -> Cost:
        return Cost(
            tally.private if last.private >= 0 else None,
            tally.commit if last.commit >= 0 else None,
            round(tally.seconds, 6),
        )

    start_up = max(recording.started_at - launched_at, 0.0)
    search_path = next(reversed(recording.lists["path"]), setting.project.search_path)
    return Trace(
        target=setting.target,
        python=setting.python,
        platform=sys.platform,
        machine=setting.machine,
        entries=setting.entries,
        worker=cost(Tally(last.private, last.commit, start_up + last.clock - first.clock)),
        shared_bytes=last.shared if last.shared >= 0 else None,
        module_count=recording.module_count or sum(node.loaded for node in nodes),
        modules=tuple(_module(node, index, cost(node.own), setting) for node in nodes),
        edges=tuple(_edges(recording, index)),
        statements=tuple(
            StatementCost(index[node.name], line, cost(tally))
            for node in nodes
            for line, tally in node.statements.items()
        ),
        distributions=setting.distributions.of_modules(
            {node.name: node.file for node in nodes if node.file}, search_path
        ),
        thread_pools=tuple(_thread_pools(recording.native, index)),
        libraries=tuple(_windows_libraries(recording.native, index)),
        search_path=tuple(search_path),
        misses=_firsts(recording, "miss"),
        on_demand=tuple(sorted(name for each in recording.lists["offered"] for name in each)),
        homes={fields[0]: fields[-1] for fields in recording.lists["home"] if fields},
        variables=_firsts(recording, "variable"),
        opened=_firsts(recording, "opened"),
        listed=_firsts(recording, "listed"),
    )


def _firsts(recording: Recording, kind: str) -> tuple[str, ...]:
    return tuple(sorted({fields[0] for fields in recording.lists[kind] if fields}))


def _module(node: Node, index: dict[str, int], own: Cost, setting: Setting) -> Module:
    project = setting.project
    relative: str | None
    if node.name == SCRIPT and setting.main:
        path, relative = "", setting.main.file
    else:
        # A module that failed, or was stopped, never reported its file.
        path = node.file or ("" if node.loaded else project.locate(node.name) or "")
        relative = project.relative(os.path.join(setting.target.directory, path)) if path else None
    parent = node.parent if isinstance(node.parent, int) else index[node.parent.name]
    file = relative or path or None
    return Module(node.name, parent, node.line, own, file, bool(relative), not node.loaded)


def _in_tree_order(recording: Recording) -> list[Node]:
    """Parents before children, and without the modules that were merely looked for."""
    children: dict[Node | int, list[Node]] = defaultdict(list)
    for node in recording.nodes.values():
        children[node.parent].append(node)
    misses = set(_firsts(recording, "miss"))
    ordered: dict[Node, None] = {}
    roots = [node for node in recording.nodes.values() if isinstance(node.parent, int)]
    for root in [*roots, *recording.nodes.values()]:
        pending = [root]
        while pending:
            node = pending.pop()
            if node in ordered or (node.name in misses and not node.loaded and not children[node]):
                continue
            if isinstance(node.parent, Node) and node.parent not in ordered:
                node.parent = INTERPRETER  # Retried imports can make a loop of parents.
            ordered[node] = None
            pending += reversed(children[node])
    return list(ordered)


def _edges(recording: Recording, index: dict[str, int]) -> Iterator[Edge]:
    found = dict(recording.edges)
    # The first user of a lazy name shows what it takes to make. Later users need the same.
    firsts = {users[0] for users in recording.lazy_names.values() if len(users) > 1}
    loaded_by: dict[tuple[Node | int, int], list[str]] = defaultdict(list)
    for owner, line, target, name in recording.edges:
        if not name and (owner, line) in firsts:
            loaded_by[owner, line].append(target)
    for (_, name), (first, *later) in recording.lazy_names.items():
        found.update({(*user, t, name): False for user in set(later) for t in loaded_by[first]})
    seen = set()
    for (owner, line, target, name), dynamic in found.items():
        while target and target not in index:  # An alias such as os.path, or a failed import.
            target = target.rpartition(".")[0]
        importer = owner if isinstance(owner, int) else index.get(owner.name)
        key = (importer, target, line, name)
        if target and importer is not None and importer != index[target] and key not in seen:
            seen.add(key)
            yield Edge(importer, index[target], line, dynamic, name)


def _thread_pools(loads: list[NativeLoad], index: dict[str, int]) -> Iterator[ThreadPool]:
    """Threads were started by one of the libraries that came since the last threads did."""
    old: set[str] = set()
    recent: list[str] = []
    for load in loads:
        recent += load.libraries
        if not load.threads:
            continue
        if load.module in index:
            new = (path for path in recent if path not in old)
            names = (path.replace("\\", "/").rpartition("/")[2] for path in new)
            yield ThreadPool(index[load.module], load.threads, tuple(filter(pool_kind, names)))
        old.update(recent)
        recent.clear()


def _windows_libraries(loads: list[NativeLoad], index: dict[str, int]) -> Iterator[Library]:
    """Only Windows charges a process for the writable sections of its libraries."""
    if sys.platform != "win32":
        return
    for load in loads:
        if load.module not in index:
            continue
        for path in load.libraries:
            if library := read_library(index[load.module], path):
                yield library
