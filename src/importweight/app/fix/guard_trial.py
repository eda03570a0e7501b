"""Try a new guard: compare the workers that it leaves with the parent that would start them."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from importweight.app.fix.edited_workers import EditedWorkers, why_it_failed, writer_name
from importweight.app.search.comparison import PlainWorkerFailed
from importweight.capture.process.listing import list_project
from importweight.capture.process.tally import add_to_tally, tallying_files
from importweight.capture.process.workspace import workspace
from importweight.capture.replay.inspection import Inspection
from importweight.capture.replay.set_up import replay_set_up
from importweight.capture.watcher import Watcher
from importweight.config.request import Request
from importweight.model.changed_files import ChangedFiles
from importweight.model.experiment import Experiment, Watch
from importweight.model.trace import DATA_LOADER, Trace
from importweight.plan.guard_values import SetUp, Verdict, WorkerValues, judge_values
from importweight.plan.objections import Objection
from importweight.plan.plain_skips import possible_roots
from importweight.plan.planner import Planner, Rules


class GuardTrial:
    """The set-up runs at most once, however many guards are tried: it may be slow."""

    def __init__(self, request: Request, watcher: Watcher) -> None:
        self._request, self._watcher = request, watcher
        self._parent: SetUp | None = None
        self._why_no_parent = ""
        self._new_folders: list[str] = []

    @property
    def has_compared(self) -> bool:
        return self._parent is not None

    def better_rules(self, workers: EditedWorkers) -> Rules | None:
        """The rules to plan again with, unless the guard is right or its risk was accepted."""
        planner = workers.planner
        line = planner.guarding.unsettled_line
        if not planner.required or line is None:
            return None
        rules, place, verdict = planner.rules, planner.guard_place(), self._judge(workers, line)
        if verdict.needed.keys() - rules.needed.keys():
            return replace(rules, needed={**rules.needed, **verdict.needed})
        if verdict.refusal and place not in rules.dropped:
            return replace(rules, dropped={**rules.dropped, place: verdict.refusal})
        return None

    def _judge(self, workers: EditedWorkers, line: int) -> Verdict:
        """`line` is the first that the source does not settle."""
        planner, before = workers.planner, _observe_worker(workers)
        keys = before.keys_to_watch()
        if self._parent is None and not self._why_no_parent:
            self._run_set_up(planner, keys)
        if self._parent is None:
            why = f"the script's set-up could not be run to find out: {self._why_no_parent}"
            return _refused(f"workers may depend on this line, and {why}", line)

        reading = Inspection(Experiment(watch=Watch([], keys, {})))
        with tallying_files() as tally:
            outcome = workers.replay_plain(reading)
        add_to_tally(tally.files)
        after = outcome.findings and outcome.findings.watched
        if not after:
            failure = outcome.trace.failure
            if failure and failure.file == planner.graph.trace.target.file and failure.line:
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

    def _run_set_up(self, planner: Planner, keys: list[str]) -> None:
        if not (planner.guarding.starts_workers or DATA_LOADER in planner.graph.trace.entries):
            self._why_no_parent = "no line is seen to start workers, so it might be the whole job"
            return
        graph = planner.graph
        script = graph.trace.target.file
        steps = {writer_name(s): s for (file, _), s in graph.steps.items() if file == script}
        watching = Inspection(
            Experiment(watch=Watch(keys, [], {})),
            statements={step.facts.line: name for name, step in steps.items()},
            own_modules=graph.code.modules.keys(),
        )
        # A listing needs a folder of ours, in which no job runs.
        with workspace({"files": "keep"}) as folder:
            earlier = list_project(self._request.root, folder)
            outcome = replay_set_up(self._request, self._watcher, watching)
            folders = list_project(self._request.root, folder).folders
        self._new_folders = list(filter(earlier.lacks, folders))
        if outcome.findings and outcome.findings.watched:
            self._parent = SetUp(outcome.findings.watched, steps)
        else:
            self._why_no_parent = why_it_failed(outcome)

    def _rewritten(self, files: ChangedFiles) -> str:
        """A file of the project that was there, and that a worker wrote to as it started."""
        for path in map(Path, files.put_back):
            if path.is_relative_to(self._request.root):
                return path.relative_to(self._request.root).as_posix()
        return ""


def _observe_worker(workers: EditedWorkers) -> WorkerValues:
    experiment = Experiment(observe=True, describe=True)
    inspection = Inspection(experiment, _work_roots(workers.trace))
    outcome = workers.replay_plain(inspection)
    findings = outcome.findings
    if not (findings and findings.state and findings.observation):
        raise PlainWorkerFailed(workers.run_of(outcome))
    return WorkerValues(findings.state, findings.observation)


def _work_roots(trace: Trace) -> list[tuple[str, str]]:
    """The modules and names from which the work starts: only the entries, if all are known."""
    roots = possible_roots(trace)
    if trace.knows_entries:
        entries = {(entry.module, entry.name or "") for entry in trace.entries}
        return [root for root in roots if root in entries]
    return roots


def _refused(why: str, line: int | None) -> Verdict:
    return Verdict(refusal=Objection(f"no guard is added, because {why}", unsafe=True, line=line))
