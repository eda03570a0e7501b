"""How many workers Python's pools start by default, and how many they can have at all."""

from importweight.model.trace import Trace
from importweight.probe.kinds import KINDS, MANAGER, POOL, WorkerKind

# A pool waits for its workers and two queues at once, and Windows lets it wait for 63 things.
_MOST_IN_A_WINDOWS_POOL = 61


def default_workers(trace: Trace) -> int:
    """One for each CPU, as the job's pools count them."""
    kinds = _kinds(trace) or [kind for kind in KINDS if kind.role == POOL]
    cpus = trace.machine.cpus
    if any(kind.counts_all_cpus(trace.python.release) for kind in kinds):
        cpus = trace.machine.all_cpus or cpus
    most = most_workers(trace)
    if most and all(kind.limits_its_default for kind in kinds):
        return min(cpus, most)
    return cpus


def most_workers(trace: Trace) -> int | None:
    """None if only memory limits them. Workers of an unknown kind are taken for a pool's."""
    release, kinds = trace.python.release, _kinds(trace)
    if trace.platform != "win32":
        return None
    if not all(kind.is_limited_on_windows(release) for kind in kinds):
        return None
    in_each_pool = _MOST_IN_A_WINDOWS_POOL
    if release < (3, 10):
        in_each_pool -= 1  # These Pythons wait for only 62 things.
    # Each group of a real job is a pool of its own. The source does not say how many there are.
    pools = len(kinds) if trace.job else 1
    return in_each_pool * max(pools, 1)


def _kinds(trace: Trace) -> list[WorkerKind]:
    """That of each group of a real job's workers, or else those that the source shows."""
    if trace.job:
        return [group.row for group in trace.job.groups if group.row.role != MANAGER]
    modules = {entry.module for entry in trace.entries if entry.role == "runtime"}
    return [kind for kind in KINDS if kind.shown_by in modules]
