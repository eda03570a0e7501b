"""A first budget from a measurement."""

import math

from importweight.graph.projection import Question, project
from importweight.model.sizes import MIB
from importweight.model.trace import ENTRIES, SCRIPT, Trace, package_name

HEADROOM = 0.15
_LEAST_HEADROOM = 10 * MIB
_GROWTH = "10%"


def propose_budget(trace: Trace, question: Question) -> dict[str, object]:
    """A total is proposed only for a known number of workers, never for this machine's CPUs."""
    projection = project(trace, question)
    room = max(round(projection.worker_bytes * HEADROOM), _LEAST_HEADROOM)
    values: dict[str, object] = {"entries": entry_names(trace)}
    values["max-worker"] = _rounded_up(projection.worker_bytes + room)
    values["max-growth"] = _GROWTH
    if projection.workers_source != "cpus":
        values["workers"] = projection.workers
        rooms = room * projection.ranks * (projection.workers + 1)
        total = max(projection.total_bytes + rooms, round(projection.total_bytes * (1 + HEADROOM)))
        values["max-total"] = _rounded_up(total)
    return values


def entry_names(trace: Trace) -> list[str]:
    """As the settings spell them. A local class or function is known by its module alone."""
    if not trace.knows_entries:
        return []  # In the settings, a guess would pass for knowledge.
    # A real worker can be sent an object that no search of the source would find.
    late = {package_name(module.name) for module in trace.modules if module.parent == ENTRIES}
    sent = (each for each in trace.entries if each.role == "payload" and trace.mode == "live")
    entries = [*trace.known_entries, *(each for each in sent if package_name(each.module) in late)]
    names = (entry.module if "<" in (entry.name or "") else str(entry) for entry in entries)
    return list(dict.fromkeys(name.replace(SCRIPT, "__main__") for name in names))


def _rounded_up(size: int) -> str:
    step = 5 if size < 200 * MIB else 10 if size < 1000 * MIB else 100
    return f"{math.ceil(size / MIB / step) * step} MiB"
