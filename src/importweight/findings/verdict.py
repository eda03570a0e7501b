"""A projection in words, the same in every format."""

from collections.abc import Sequence

from importweight.model.live import UnseenLoader
from importweight.model.report import Projection
from importweight.model.sizes import MIB
from importweight.model.trace import Trace
from importweight.wording import count, format_apart, format_size, place, series

NO_ENTRY = (
    "What the workers run is not known, so savings are upper bounds. Name the Dataset with --entry."
)
NOT_FOR_JOBLIB = (
    "joblib's workers do not import the script, so they may cost less than this, and edits to it "
    "save them nothing. `importweight run` weighs them."
)

_USUAL_MOST = 16
_LIMITS = {
    "limit": "the limit is {}",
    "ram": "{} is available",
    "cgroup": "the cgroup has room for {}",
    "commit": "{} more can be reserved",
}


def describe_need(projection: Projection) -> str:
    total, limit = format_apart(projection.total_bytes, projection.limit_bytes)
    room = _LIMITS[projection.limit_source].format(limit)
    return f"{_who_needs(projection)} at least {total}; {room}."


def _who_needs(projection: Projection) -> str:
    if not projection.workers:
        return "Without workers, the job needs"
    workers = count(projection.workers, "worker")
    if projection.workers_source == "cpus":
        workers += " (the CPU count; set --workers)"
    if projection.ranks > 1:
        workers = f"{projection.ranks} ranks of {workers}"
    verb = "needs" if projection.workers == projection.ranks == 1 else "need"
    return f"{workers} {verb}"


def describe_total(projection: Projection) -> str:
    """How the total adds up."""
    ranks, parent = projection.ranks, format_size(projection.parent_bytes)
    workers = ranks * projection.workers
    # A worker that could not be started has only its payload to show, and often not that.
    is_unweighed = workers and projection.verdict == "unknown" and projection.worker_bytes < MIB
    parts = []
    if not is_unweighed:
        parts.append(f"{workers:,} × {format_size(projection.worker_bytes)} for the workers")
    if ranks == 1:
        parts.append(f"{parent} for the parent")
    else:
        parts.append(f"{ranks:,} × {parent} for the ranks")
    if projection.shared_bytes:
        parts.append(f"{format_size(projection.shared_bytes)} shared")
    if is_unweighed:
        return f"That is {series(parts)}. The workers could not be weighed."
    return f"That is {series(parts)}."


def describe_fit(projection: Projection) -> str:
    if projection.verdict == "unknown":
        return "Whether they fit is unknown."
    most = f"{projection.max_workers:,}"
    if projection.ranks > 1:
        most += " a rank"
    if projection.verdict == "fits":
        return _describe_room(projection, most)
    if projection.max_workers:
        return f"At most {most} can fit."
    return "Not even one can fit."


def _describe_room(projection: Projection, most: str) -> str:
    # Memory holds them all, so a lower maximum can only be the pool's own.
    if 0 < projection.max_workers < projection.workers:
        return f"They fit in memory, but pools on Windows allow only {most}."
    if not has_ample_room(projection, projection.max_workers):
        return f"There is room for {most}."
    # Whoever sets a limit asks how many fit, unless the answer is more than anyone starts.
    if projection.limit_source == "limit" and projection.max_workers <= _USUAL_MOST:
        return f"Memory is not the limit. At most {most} can fit."
    return "Memory is not the limit."


def has_ample_room(projection: Projection, most: int) -> bool:
    """Whether `most` workers are more than the job has CPUs for, and twice what it asks for.

    The total is a lower bound, so a job that only just fits may well be short of memory.
    """
    return projection.cpus is not None and most > projection.cpus and most >= 2 * projection.workers


def describe_unseen(loaders: Sequence[UnseenLoader]) -> str:
    """Empty if every loader had started its workers."""
    counted = [each for each in loaders if each.counted_workers]
    missing = [each for each in loaders if not each.counted_workers]
    return " ".join(filter(None, [*map(_describe_counted, counted), _describe_missing(missing)]))


def _describe_counted(loader: UnseenLoader) -> str:
    which = f"a loader at {place(loader.file, loader.line)}" if loader.file else "a loader"
    return (
        f"That includes {count(loader.counted_workers, 'worker')} of {which} that had not yet "
        "started. They will be alive beside the others, and are taken to weigh the same."
    )


def _describe_missing(loaders: Sequence[UnseenLoader]) -> str:
    if not loaders:
        return ""
    places = [place(each.file, each.line) for each in loaders if each.file]
    if not places:
        which = "a loader"
    elif len(places) == 1:
        which = f"the loader at {places[0]}"
    else:
        which = f"the loaders at {series(places, 3)}"
    return (
        f"The total may be too low: the job was stopped before {which} had started workers. "
        "--workers counts those of all loaders together, and --results lets the job go further."
    )


def describe_reserve(projection: Projection) -> str:
    """What swap or the paging file would have to do. Empty if neither comes into it."""
    needed = projection.paging_file_bytes
    if needed is not None and projection.verdict == "tight":
        return f"They fit only if the paging file grows to {format_size(needed)}, which can fail."
    if needed is not None and projection.verdict == "exceeds":
        return f"They would need a paging file of {format_size(needed)}, more than it may grow to."
    return "They fit only by swapping." if projection.verdict == "tight" else ""


def commit_hint(trace: Trace) -> int:
    """A worker's commit on Linux, as far as it says anything about Windows.

    What the interpreter had mapped and not touched before the first import is left out. In a
    free-threaded build that is its allocator's 1 GiB, which Windows would only reserve.
    """
    at_start = trace.worker - trace.worker.total(module.own for module in trace.modules)
    untouched = max(at_start.size("commit") - at_start.size("private"), 0)
    return max(trace.worker.size("commit") - untouched, trace.worker.size("private"))
