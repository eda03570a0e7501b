"""Run an unguarded script's set-up once, to learn what its parent holds when workers start."""

from dataclasses import replace

from importweight.capture.distributions import Distributions
from importweight.capture.live.trial import PLAIN_WORKERS
from importweight.capture.process.system import system
from importweight.capture.replay.launch import Launch, Variation, launch
from importweight.capture.replay.program import Program
from importweight.capture.states import StateRequest
from importweight.capture.watcher import Outcome, Watcher
from importweight.config.request import Request

_AS_PARENT = {"IMPORTWEIGHT_SET_UP": "1"}


def replay_set_up(request: Request, watcher: Watcher, state: StateRequest) -> Outcome:
    """`state` says what to watch. It is described when the set-up is stopped, or has ended."""
    program = Program(replace(request, run_all=True), watcher, None)
    variation = Variation(environment={**PLAIN_WORKERS, **_AS_PARENT}, state=state)
    marked = frozenset([program.main] if program.main else [])
    plan = Launch((), (), marked, system.read_machine(), variation)
    return launch(program, plan, watcher=watcher, distributions=Distributions(), chores=[])
