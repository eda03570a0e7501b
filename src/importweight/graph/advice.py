"""How many workers a loader should have: enough to keep its parent fed, if the machine allows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from importweight.graph.projection import Question, choose_metric, project
from importweight.model.live import Advice, Group, Pace
from importweight.model.trace import Trace

_TOLERANCE = 0.98  # One more worker is not worth its memory for less than the rest.


def advise(trace: Trace, question: Question) -> Iterator[Advice]:
    for group in trace.job.groups if trace.job else ():
        if group.pace:
            cpus = trace.machine.cpus / project(trace, question).ranks
            workers, bound = choose_workers(
                group.pace, cpus, _most_that_fit(trace, question, group)
            )
            yield Advice(group.file, group.line, workers, bound, group.pace)


def choose_workers(
    pace: Pace, cpus: float, most_that_fit: int
) -> tuple[int, Literal["pace", "cpus", "memory"]]:
    """`cpus` and `most_that_fit` are one rank's."""
    # However many workers there are, batches come no faster than the CPUs can make and use them.
    on_cpus = (pace.result_cpu_seconds + pace.step_cpu_seconds) / cpus
    enough = pace.enough_workers
    by_cpus = math.ceil(_TOLERANCE * pace.result_seconds / on_cpus) if on_cpus > 0 else enough
    workers = min(enough, max(by_cpus, 1), most_that_fit)
    if not workers:
        return 0, "memory"
    # Without workers the parent makes each batch itself, and is spared receiving it.
    step_alone = pace.result_seconds + pace.step_seconds - pace.receive_seconds
    step_with_workers = max(pace.step_seconds, on_cpus, pace.result_seconds / workers)
    if step_alone < step_with_workers:
        return 0, "pace"
    if workers == enough:
        return workers, "pace"
    if workers >= by_cpus:
        return workers, "cpus"
    return workers, "memory"


def _most_that_fit(trace: Trace, question: Question, group: Group) -> int:
    """While the job's other workers stay as they are."""
    assert trace.job is not None
    now = project(trace, replace(question, workers=None))
    each = max(group.peak.size(choose_metric(trace, question.metric)), 1)
    spare = (now.limit_bytes - now.total_bytes) // (now.ranks * each)
    return max(group.count // trace.job.ranks + spare, 0)
