"""Estimate what a lean worker would weigh, without running the job.

The figure counts only what a trace can vouch for: the imports in the user's own files, native
threads and arrays. What can be skipped inside a library shows only in a trial, so such a library is
named, with no figure.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from importweight.capture.thread_pools import pool_kind
from importweight.graph.graph import Graph
from importweight.graph.packages import package_of
from importweight.model.cost import Cost, Metric
from importweight.model.live import SERVERS
from importweight.model.report import FloorPart, Plan
from importweight.model.sizes import MIB
from importweight.model.trace import DATA_LOADER, Trace
from importweight.probe import kinds

THREAD_BYTES = 35 * MIB
"""What a thread of OpenBLAS commits: a buffer of 32 MiB, and its stack."""
_CLEAR_SHARE, _CLEAR_SAVING = 0.1, 10 * MIB
_SMALLEST_SHARED_ARRAY = 4 * MIB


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
    kept = base | _loaded_by_lean_worker(graph)
    worker = graph.cost_with(kept) - _thread_saving(trace, kept) - _array_saving(trace)
    planned = plan.worker.size(metric)
    clear = max(planned * _CLEAR_SHARE, _CLEAR_SAVING)
    libraries = _open_libraries(graph, base)
    heavy = (p.package for p in floor if p.package in libraries and p.holds.size(metric) >= clear)
    is_clear = planned - worker.size(metric) >= clear
    return replace(
        plan, lean_worker=worker.for_report() if is_clear else None, lean_library=next(heavy, None)
    )


def _open_libraries(graph: Graph, base: set[int]) -> set[str]:
    """The packages in which imports may be skipped. `base` is what runs the worker, as torch."""
    trace = graph.trace
    packages = {
        module.name
        for module in trace.modules
        if not module.first_party and (module.file or "").endswith("__init__.py")
    }
    runners = {package_of(trace, node) for node in base.intersection(graph.index.values())}
    return packages - runners - {*sys.stdlib_module_names, "numpy"}


def _loaded_by_lean_worker(graph: Graph) -> set[int]:
    """Each import of the user's is skipped, unless the work or code at import uses it."""
    closed = {name.gate for name in graph.names.values()}
    used_at_import: dict[int, list[int]] = defaultdict(list)
    for name in graph.names.values():
        if any(use.place == "import" for use in name.binding.uses):
            for module in graph.modules_of[name.source.file]:
                used_at_import[module].append(name.node)
    needed = (node for entry in graph.trace.entries for node in graph.needed_by(entry))
    return graph.reach([graph.root, *needed], closed, used_at_import)


def _thread_saving(trace: Trace, kept: set[int]) -> Cost:
    """Idle threads reserve memory and touch next to none, so only commit falls."""
    left = _threads_left(trace)
    saving = 0
    for pool in trace.thread_pools:
        if pool.module in kept and "openblas" in map(pool_kind, pool.libraries):
            # Beside the threads that it starts, a pool uses the main one.
            spared = max(pool.threads + 1 - left, 0)
            saving += min(spared * THREAD_BYTES, trace.modules[pool.module].own.size("commit"))
    return trace.worker.zero() + Cost(0, max(saving, 0), 0.0)


def _threads_left(trace: Trace) -> int:
    """A loader's worker keeps one. Others share the CPUs, and by default there is one for each."""
    groups = trace.job.groups if trace.job else ()
    counts = [each.count for each in groups if each.count and each.row.role != kinds.LOADER]
    if not counts or DATA_LOADER in trace.entries:
        return 1
    return max(trace.machine.cpus // min(counts), 1)


def _array_saving(trace: Trace) -> Cost:
    """Windows charges a shared array to each worker unless it is read-only, as a memmap is."""
    groups = [each for each in (trace.job.groups if trace.job else ()) if each.count]
    if not groups:
        return trace.worker.zero()
    weight = trace.worker.size("private")
    traced = min(groups, key=lambda group: abs(group.worker.size("private") - weight))
    shared = [
        part
        for part in traced.payload
        if (part.mapped or part.is_array) and not part.is_in_task
        if part.bytes >= _SMALLEST_SHARED_ARRAY
    ]
    read_only = sum(part.bytes for part in shared if part.mapped and trace.platform == "win32")
    return trace.worker.zero() + Cost(sum(part.bytes for part in shared), read_only, 0.0)
