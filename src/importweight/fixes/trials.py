"""Try environment switches in a second replay, and measure what they save."""

from collections.abc import Iterable

from importweight.advice.evidence import Trial
from importweight.capture.launch import Watcher
from importweight.capture.replay import Variation, replay
from importweight.model.request import Request
from importweight.model.trace import Trace


def run_trials(
    request: Request, trace: Trace, switches: Iterable[tuple[str, ...]], watcher: Watcher
) -> tuple[Trial, ...]:
    trials = []
    for variables in filter(None, switches if trace.complete else ()):
        environment = dict(each.split("=") for each in variables)
        after = replay(request, watcher, Variation(environment=environment, entries=trace.entries))
        saves = (trace.worker - after.trace.worker).for_report()
        trials.append(Trial(variables, saves if after.trace.complete else None))
    return tuple(trials)
