"""Estimate what a lean worker would weigh, without running the job."""

import sys
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from importweight.graph.graph import Graph
from importweight.graph.packages import package_of
from importweight.model.cost import Cost, Metric
from importweight.model.live import SERVERS
from importweight.model.report import FloorPart, Plan
from importweight.model.sizes import MIB
from importweight.model.trace import Trace

_CLEAR_SHARE, _CLEAR_SAVING = 0.1, 10 * MIB


def left_alone(trace: Trace, base: Iterable[int]) -> set[str]:
    """The packages in which nothing is skipped. `base` is what runs the worker, such as torch."""
    return {*(package_of(trace, node) for node in base), *sys.stdlib_module_names, "numpy"}


def with_lean_outlook(plan: Plan, graph: Graph, metric: Metric, floor: Iterable[FloorPart]) -> Plan:
    """The plan, with what `lean` could do beyond it."""
    trace = graph.trace
    if trace.is_lean or trace.start_method == "fork" or not trace.known_entries:
        return plan
    # `lean` proves its cuts by a worker's results, and a server's workers return none.
    if trace.job and any(group.kind in SERVERS for group in trace.job.groups):
        return plan
    runtimes = [
        graph.index[e.module]
        for e in trace.entries
        if e.role == "runtime" and e.module in graph.index
    ]
    base = graph.reach([graph.interpreter, *runtimes])
    planned = plan.worker.size(metric)
    clear = max(planned * _CLEAR_SHARE, _CLEAR_SAVING)
    worker = _estimate(graph, base)
    if planned - worker.size(metric) >= clear:
        return replace(plan, lean_worker=worker)
    # The graph does not show which of a library's own imports a worker can do without.
    libraries = {
        module.name
        for module in trace.modules
        if not module.first_party and (module.file or "").endswith("__init__.py")
    } - left_alone(trace, base.intersection(graph.index.values()))
    heavy = (p.package for p in floor if p.package in libraries and p.holds.size(metric) >= clear)
    return replace(plan, lean_library=next(heavy, None))


def _estimate(graph: Graph, base: set[int]) -> Cost:
    closed = {name.gate for name in graph.names.values()} | _passed_through(graph, base)
    # What module-level code uses is loaded as it runs.
    used = [
        name.node
        for name in graph.names.values()
        if any(u.place == "import" for u in name.binding.uses)
    ]
    more: dict[int, list[int]] = defaultdict(list)
    for node in used:
        for module in graph.modules_of[graph.owners[node].source.file]:
            more[module].append(node)
    starts = [
        graph.root,
        *(n for entry in graph.trace.entries for n in graph.needed_by(entry) if n not in closed),
    ]
    kept = base | graph.reach(starts, closed, more)
    return graph.cost_with(kept).for_report()


def _passed_through(graph: Graph, base: set[int]) -> set[int]:
    """The libraries of which the entries name only parts, such as `torchvision.transforms`."""
    trace = graph.trace
    paths = {*graph.run_by_entries.paths, *(f"{e.module}.{e.name}" for e in trace.entries)}
    used = {node for node in map(graph.module_used, paths) if node is not None}
    tops = {graph.index.get(package_of(trace, node)) for node in used}
    return {
        node
        for node in tops - used - base
        if node is not None and not trace.modules[node].first_party
    }
