"""A loader's pace, from the times that its parents and its workers summed up."""

import math

from importweight.capture.live.processes import WorkerFactory
from importweight.model.live import Pace

_FEWEST_STEPS = 3
_SHORTEST_SECONDS = 1e-6


def measure_pace(factories: list[WorkerFactory]) -> Pace | None:
    """None if too few batches were taken to tell."""
    workers = [child.process for each in factories for child in each.children if child.process]
    steps = [each.steps for each in factories if each.steps]
    batches = [each.batches for each in workers if each.batches]
    taken, made = sum(each.count for each in steps), sum(each.count for each in batches)
    if taken < _FEWEST_STEPS or not made:
        return None
    receiving = sum(each.receiving for each in steps) / taken
    step = max(sum(each.stepping for each in steps) / taken + receiving, _SHORTEST_SECONDS)
    result = sum(each.making for each in batches) / made
    passed = max(sum(each.passed for each in steps), _SHORTEST_SECONDS)
    return Pace(
        result_seconds=round(result, 6),
        step_seconds=round(step, 6),
        waiting_share=round(min(sum(each.waiting for each in steps) / passed, 1.0), 3),
        enough_workers=max(math.ceil(result / step), 1),
        result_cpu_seconds=round(sum(each.on_cpu for each in batches) / made, 6),
        step_cpu_seconds=round(sum(each.on_cpu for each in steps) / taken, 6),
        receive_seconds=round(receiving, 6),
    )
