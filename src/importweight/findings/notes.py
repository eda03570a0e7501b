"""What a report's figures cannot show."""

import re
import sys
from collections.abc import Iterator
from itertools import accumulate

from importweight.findings.doubts import uncounted_imports
from importweight.findings.verdict import NO_ENTRY, NOT_FOR_JOBLIB, commit_hint
from importweight.graph.graph import Graph
from importweight.graph.script_use import workers_import_script
from importweight.model.cost import Metric
from importweight.model.live import SERVERS, Group, Job
from importweight.model.sizes import MIB
from importweight.model.trace import Trace
from importweight.wording import format_size, series

_NEWEST_TORCH = (2, 14)
_FAR_ABOVE = 1.5
_NOTABLE_GAP = 100 * MIB


def find_notes(graph: Graph, metric: Metric) -> Iterator[str]:
    """Those that could change the reader's decision come first, since a screen shows only two."""
    trace = graph.trace
    if trace.mode == "replay":
        yield from _replay_notes(graph)
    yield from _unknown_entries(trace)
    if trace.job and trace.complete and _was_stopped_before_steps(trace.job):
        yield (
            "Training can make the parent much larger. To count that, and learn which num_workers "
            "to set, let the job take some steps: --results 30."
        )
    if trace.is_lean:
        yield "This is the lean worker of lean_workers.py. LEAN_WORKERS=0 shows the plain one."
    if trace.uncached_source_bytes:
        yield (
            f"Bytecode cannot be saved, so every worker compiles "
            f"{format_size(trace.uncached_source_bytes)} of source anew, as measured here. Make "
            "__pycache__ writable, or unset PYTHONDONTWRITEBYTECODE."
        )
    yield from _newer_torch(trace)
    if trace.job:
        yield from _live_notes(trace, trace.job)
    else:
        yield _lower_bound(trace)
    if trace.platform == "linux":
        yield from _reserved_memory(trace, metric)


def _unknown_entries(trace: Trace) -> Iterator[str]:
    if trace.known_entries:
        return
    if trace.job and not any(map(_is_sent_work, trace.job.groups)):
        return  # A server's workers are sent nothing, so there is no entry to know.
    offered = [str(entry) for entry in trace.entries if entry.role == "candidate"]
    yield f"{NO_ENTRY} It may be one of {series(offered, 3)}." if offered else NO_ENTRY


def _lower_bound(trace: Trace) -> str:
    note = "The total is a lower bound: it counts imports, and no model or batches."
    default = trace.python.default_start_method(trace.platform)
    if default == "spawn":
        return note
    return f"{note} It assumes spawn; the default here is {default}."


def _reserved_memory(trace: Trace, metric: Metric) -> Iterator[str]:
    private, commit = trace.worker.private_bytes or 0, commit_hint(trace)
    if metric == "commit" and trace.machine.commit_bytes is None:
        yield "Windows would reserve a different amount, and this machine sets no limit on it."
    elif commit > max(private * _FAR_ABOVE, private + _NOTABLE_GAP):
        yield (
            "Windows also counts memory that is reserved and never used. Here that would be about "
            f"{format_size(commit)} a worker, so measure there too."
        )


def _newer_torch(trace: Trace) -> Iterator[str]:
    """We read a worker's Dataset from the arguments of a private function of torch's."""
    for each in trace.distributions:
        release = tuple(map(int, re.findall(r"\d{1,6}", each.version)[:2]))
        if each.package == "torch" and release > _NEWEST_TORCH:
            tested = ".".join(map(str, _NEWEST_TORCH))
            yield (
                f"torch {each.version} is newer than {tested}, the newest tested. Check that the "
                "report names the right Dataset."
            )


def _replay_notes(graph: Graph) -> Iterator[str]:
    trace = graph.trace
    if not workers_import_script(trace):
        yield NOT_FOR_JOBLIB
    if not trace.complete:  # Much would seem to come late that was merely not reached.
        return
    if late := sorted(set(_imported_while_working(graph))):
        yield f"Workers may import {series(late, 3)} as they work, which only `run` counts."


def _imported_while_working(graph: Graph) -> Iterator[str]:
    trace = graph.trace
    for each in uncounted_imports(trace, graph.index):
        yield each.module.partition(".")[0]
    # What a lazy package offers and has not loaded yet, it loads once the work names it.
    waiting = set(trace.on_demand).difference(graph.index, trace.homes)
    for path in graph.run_by_entries.paths:
        package = path.partition(".")[0]
        if package and package not in graph.index and package not in sys.stdlib_module_names:
            yield package
        yield from waiting.intersection(accumulate(path.split("."), "{}.{}".format))


def _is_sent_work(group: Group) -> bool:
    return group.kind not in (*SERVERS, "unknown")


def _was_stopped_before_steps(job: Job) -> bool:
    loaders = [each for each in job.groups if each.is_loader and not each.purpose]
    return job.stopped_early and bool(loaders) and not any(each.pace for each in loaders)


def _live_notes(trace: Trace, job: Job) -> Iterator[str]:
    if any(group.start_method == "fork" and _is_sent_work(group) for group in job.groups):
        yield "Forked workers share the parent's imports; --start-method spawn shows Windows' way."
    if any(group.kind == "unknown" for group in job.groups):
        yield "An unknown child is a Python process that no known library started as a worker."
    if job.stopped_early and trace.complete:
        yield "Stopped early, so later workers and later growth are not counted: see --results."
