"""Run a real job to its first results under fixed seeds, and take no training step."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from importweight.capture.live.command import Command
from importweight.capture.live.job import capture
from importweight.capture.states import StateRequest
from importweight.capture.watcher import Watcher
from importweight.model.state import WorkerState
from importweight.model.trace import Trace

PLAIN_WORKERS = {"LEAN_WORKERS": "0"}
"""The environment that turns a project's lean_workers.py off."""
DEFAULT_RESULTS = 2


@dataclass(frozen=True)
class TrialRun:
    trace: Trace
    output: str
    workers: dict[str, WorkerState]
    """The one worker of each loader or pool that was let load, by its name."""

    @property
    def results(self) -> dict[str, tuple[int, ...]]:
        return {name: state.results for name, state in self.workers.items()}


def try_job(
    command: Command,
    watcher: Watcher,
    states: StateRequest,
    *,
    overlay: Mapping[Path, bytes] | None = None,
) -> TrialRun:
    """Workers read `overlay` in place of those files."""
    settings = {
        "trial": {"results": command.results or DEFAULT_RESULTS},
        "state": states.settings(),
        "substitutes": [
            {"path": str(path), "source": data} for path, data in (overlay or {}).items()
        ],
        "substitute_names": [],
        "forbidden": [],
    }
    variables = {**states.environment, **PLAIN_WORKERS}
    outcome = capture(replace(command, results=1, settings=settings, variables=variables), watcher)
    return TrialRun(outcome.trace, outcome.output, states.states())
