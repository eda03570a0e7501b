"""Divide the floor among the entries: which holds how much, and through which line."""

from collections.abc import Iterator

from importweight.graph.graph import Graph
from importweight.graph.nodes import place_of
from importweight.graph.packages import package_of
from importweight.graph.savings import loading_tree
from importweight.model.cost import Metric
from importweight.model.report import FloorPart
from importweight.model.sizes import MIB
from importweight.model.trace import Frame, InnerImport, Trace

OLD_CUDA_SECTION = ".nv_fatb"
"""It is writable only in DLLs that were built for CUDA before 11.7."""
_MOST_ENTRIES = 40
_ORDER = ("runtime", "entry", "payload")


def divide_floor(graph: Graph, needed: set[int], metric: Metric) -> Iterator[FloorPart]:
    """The library that runs the worker comes first, since no entry can do without it."""
    trace, loading = graph.trace, loading_tree(graph.trace)
    counted = graph.reach([graph.interpreter])
    sent = [entry for role in _ORDER for entry in trace.entries if entry.role == role]
    starts = [(str(entry), graph.needed_by(entry)) for entry in sent[:_MOST_ENTRIES]]
    for name, nodes in [*starts, ("", [graph.entries])]:
        added = (graph.reach(nodes, counted) - counted) & needed
        counted |= added
        holds = graph.cost(added).for_report()
        if holds.size(metric) >= MIB:
            modules = [node for node in added if node < len(trace.modules)]
            libraries = [node for node in modules if not trace.modules[node].first_party] or modules
            top = max(libraries, key=lambda node: loading.total(node).size(metric), default=None)
            where = _heaviest_line(graph, added, metric) or _handed_over(trace, name, modules)
            yield FloorPart(name, holds, "" if top is None else package_of(trace, top), *where)


def unavoidable_dll_data(graph: Graph, needed: set[int]) -> int:
    """The writable sections of the DLLs that the work needs, without what an update cures."""
    dlls = (each for each in graph.trace.libraries if each.module in needed)
    return sum(
        size for each in dlls for name, size in each.sections.items() if name != OLD_CUDA_SECTION
    )


def _heaviest_line(graph: Graph, added: set[int], metric: Metric) -> tuple[str, int] | None:
    """The user's line that leads to the most of `added`, with no other line of theirs between."""
    owners = [graph.owners[node] for node in sorted(added) if node in graph.owners]
    outside = graph.loaded.difference(added).union(each.node for each in owners)
    sizes = {each: graph.cost(graph.reach([each.node], outside)).size(metric) for each in owners}
    best = max(sizes, key=sizes.__getitem__, default=None)
    is_most = best and sizes[best] * 4 >= graph.cost(added).size(metric)
    return place_of(best) if best and is_most else None


def _handed_over(trace: Trace, entry: str, modules: list[int]) -> tuple[str | None, int | None]:
    names = {trace.modules[node].name for node in modules}
    inner = (each for each in trace.inner_imports if each.module in names)
    where: InnerImport | Frame | None = next(inner, None) or trace.sent_at.get(entry)
    return (where.file, where.line) if where else (None, None)
