"""Run an unguarded script's set-up once, to learn what its parent holds when workers start."""

from dataclasses import replace

from importweight.capture.distributions import Distributions
from importweight.capture.process.system import system
from importweight.capture.replay.inspection import PLAIN_WORKERS, Inspection
from importweight.capture.replay.launch import Launch, Variation, launch
from importweight.capture.replay.program import Program
from importweight.capture.watcher import Outcome, Watcher
from importweight.config.request import Request


def replay_set_up(request: Request, watcher: Watcher, inspection: Inspection) -> Outcome:
    """`inspection` says what to watch. It is read when the set-up is stopped, or has ended."""
    program = Program(replace(request, run_all=True), watcher, None)
    variation = Variation(environment=PLAIN_WORKERS, inspection=replace(inspection, is_parent=True))
    marked = frozenset([program.main] if program.main else [])
    plan = Launch((), (), marked, system.read_machine(), variation)
    return launch(program, plan, watcher=watcher, distributions=Distributions(), chores=[])
