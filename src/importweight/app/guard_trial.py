"""Try a new guard: compare the workers that it leaves with the parent that would start them."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from importweight.capture.process.listing import list_project
from importweight.capture.process.tally import add_to_tally, tallying_files
from importweight.capture.replay.set_up import replay_set_up
from importweight.capture.states import StateRequest
from importweight.capture.watcher import Outcome, Watcher
from importweight.config.request import Request
from importweight.model.changed_files import ChangedFiles
from importweight.model.state import WorkerState
from importweight.model.trace import DATA_LOADER, Trace
from importweight.plan.comparison import worker_roots
from importweight.plan.guard_values import Verdict, judge_values, keys_to_watch
from importweight.plan.objections import Objection
from importweight.plan.planner import Planner

RunWorker = Callable[[StateRequest], Outcome]
"""Replays a worker of the edited script."""


class GuardTrial:
    """The set-up runs at most once, however many guards are tried: it may be slow."""

    def __init__(self, request: Request, watcher: Watcher, states: StateRequest) -> None:
        self._request, self._watcher, self._states = request, watcher, states
        self._parent: WorkerState | None = None
        self._why_no_parent = ""
        self._new_folders: list[str] = []

    @property
    def has_compared(self) -> bool:
        return self._parent is not None

    def judge(self, planner: Planner, before: WorkerState, run_worker: RunWorker) -> Verdict:
        """`before` is a worker of the edited script, with what its work uses."""
        line = planner.guarding.unsettled_line
        if line is None:
            return Verdict()
        watching = replace(self._states, watch=keys_to_watch(before))
        if self._parent is None and not self._why_no_parent:
            self._run_set_up(planner, watching)
        if self._parent is None:
            why = f"the script's set-up could not be run to find out: {self._why_no_parent}"
            return _refused(f"workers may depend on this line, and {why}", line)

        with tallying_files() as tally:
            outcome = run_worker(watching)
        add_to_tally(tally.files)
        after = watching.states().get("replay")
        if after is None:
            failure = outcome.trace.failure
            if failure and failure.file == planner.graph.trace.target.file:
                line = failure.line
            why = why_it_failed(outcome)
            return _refused(f"a worker fails once the script's set-up has run: {why}", line)
        verdict = judge_values(planner, self._parent, before, after)
        if not verdict.refusal and (file := self._rewritten(tally.files)):
            verdict.refusal = _refused(f"each worker would write to {file} again", None).refusal
        return verdict

    def close(self) -> None:
        """Remove the empty folders of the set-up. A job may refuse to start if one exists."""
        for folder in sorted(self._new_folders, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)

    def _run_set_up(self, planner: Planner, watching: StateRequest) -> None:
        if not (planner.guarding.starts_workers or DATA_LOADER in planner.graph.trace.entries):
            self._why_no_parent = "no line is seen to start workers, so it might be the whole job"
            return
        earlier = list_project(self._request.root, watching.folder)
        outcome = replay_set_up(self._request, self._watcher, watching)
        folders = list_project(self._request.root, watching.folder).folders
        self._new_folders = list(filter(earlier.lacks, folders))
        self._parent = watching.states().get("replay")
        if self._parent is None:
            self._why_no_parent = why_it_failed(outcome)

    def _rewritten(self, files: ChangedFiles) -> str:
        """A file of the project that was there, and that a worker wrote to as it started."""
        for path in map(Path, files.put_back):
            if path.is_relative_to(self._request.root):
                return path.relative_to(self._request.root).as_posix()
        return ""


def work_roots(trace: Trace) -> list[tuple[str, str]]:
    """The modules and names from which the work starts: only the entries, if all are known."""
    roots = worker_roots(trace)
    if trace.knows_entries:
        entries = {(entry.module, entry.name or "") for entry in trace.entries}
        return [root for root in roots if root in entries]
    return roots


def why_it_failed(outcome: Outcome) -> str:
    failure = outcome.trace.failure
    if failure and failure.kind == "exit":
        return (
            "it exits at import. If it needs arguments, give them after `--`, as in "
            "`importweight fix train.py -- --data DIR`"
        )
    if outcome.error:
        return outcome.error
    return failure.message.partition(". ")[0] if failure else "it never finished"


def _refused(why: str, line: int | None) -> Verdict:
    return Verdict(refusal=Objection(f"no guard is added, because {why}", unsafe=True, line=line))
