"""What goes wrong only as a job goes on: workers that grow, and workers that pile up."""

from collections import defaultdict
from itertools import pairwise

from importweight.capture.live.processes import Process, Progress, WorkerFactory
from importweight.model.cost import Cost
from importweight.model.live import Growth
from importweight.model.sizes import MIB
from importweight.probe import kinds

_FEWEST_RESULTS = 8
_NOTABLE_GROWTH = 8 * MIB
_STRETCHES = 3
_FEWEST_ROUNDS = 3  # Two may be a pair, such as the loaders for training and for validation.


def measure_growth(workers: list[Process], like: Cost) -> Growth | None:
    """None unless most of the workers that made enough results were still growing at the end."""
    tried = [each for each in workers if each.progress and each.results >= _FEWEST_RESULTS]
    spans = [span for each in tried if (span := _steady_span(each.progress))]
    if 2 * len(spans) <= len(tried):
        return None
    results = sum(last.results - first.results for first, last in spans)
    private = sum(_own_private(last) - _own_private(first) for first, last in spans)
    commit = sum(last.weight.commit - first.weight.commit for first, last in spans)
    seconds = sum(last.weight.time - first.weight.time for first, last in spans)
    each = Cost(max(private // results, 0), max(commit // results, 0), round(seconds / results, 6))
    return Growth(like.zero() + each)


def _steady_span(progress: list[Progress]) -> tuple[Progress, Progress] | None:
    """The ends of a worker's later readings, if it grew in every stretch between them.

    The first quarter is left out, since caches and buffers fill then. Judging each stretch tells
    growth from a single step, and from a cache that has become full.
    """
    most = progress[-1].results
    wanted = (most * quarter / (_STRETCHES + 1) for quarter in range(1, _STRETCHES + 2))
    marks = [min(progress, key=lambda each: abs(each.results - at)) for at in wanted]
    grown = _size(marks[-1]) - _size(marks[0])
    least = grown / _STRETCHES / 2
    is_steady = all(_size(after) - _size(before) >= least for before, after in pairwise(marks))
    return (marks[0], marks[-1]) if grown >= _NOTABLE_GROWTH and is_steady else None


def _own_private(progress: Progress) -> int:
    """What a forked worker copies from its parent has an end, and a finding of its own."""
    return progress.weight.private - progress.weight.copied


def _size(progress: Progress) -> int:
    return _own_private(progress) if progress.weight.private >= 0 else progress.weight.commit


def count_abandoned(factories: list[WorkerFactory]) -> int:
    """The workers of earlier pools or loaders that were alive, and idle, when the last one started.

    Only those made by the same chain of calls count, since that is a loop that could go on.
    """
    rounds: dict[object, list[WorkerFactory]] = defaultdict(list)
    for factory in factories:
        if factory.row.role in (kinds.POOL, kinds.LOADER):
            rounds[factory.parent, tuple(factory.frames)].append(factory)
    return max(map(_abandoned_in, rounds.values()), default=0)


def _abandoned_in(rounds: list[WorkerFactory]) -> int:
    *earlier, newest = rounds
    alive = newest.children[0].alive_with or []
    left = [each for each in earlier if each.children[-1] in alive and _is_done(each, newest)]
    if len(left) + 1 < _FEWEST_ROUNDS:
        return 0
    return sum(child.factory in left for child in alive)


def _is_done(factory: WorkerFactory, newest: WorkerFactory) -> bool:
    """It had done its work before the newest was made. Those made together may be used in turn."""
    if newest.number < factory.children[0].number:
        return False
    workers = [child.process for child in factory.children if child.process]
    last_results = [each.progress[-1].weight.time for each in workers if each.progress]
    return bool(last_results) and max(last_results) < newest.children[0].started_at
