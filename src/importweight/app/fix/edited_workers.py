"""Replay workers of a script as a plan's edits, or some of them, would leave it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from importweight.capture.replay.inspection import PLAIN_WORKERS, Inspection
from importweight.capture.replay.launch import Variation
from importweight.capture.replay.measure import replay
from importweight.capture.watcher import Outcome, Watcher
from importweight.config.request import Request
from importweight.graph.nodes import Name, StatementNode, place_of
from importweight.model.experiment import Experiment, Findings, WorkerRun
from importweight.model.trace import SCRIPT
from importweight.plan.plain_skips import as_in_a_real_worker
from importweight.plan.planner import Cut, Planner
from importweight.rewrite.edit_file import rewrite
from importweight.rewrite.writing import Change, read_measured


class EditedWorkers:
    def __init__(self, request: Request, planner: Planner, watcher: Watcher) -> None:
        self.request, self.planner, self.watcher = request, planner, watcher
        self.trace = planner.graph.trace

    def change(self, file: str, cuts: Sequence[Cut]) -> Change:
        """Raises RewriteError."""
        source = self.planner.graph.code.files[file]
        before = read_measured(Path(self.trace.target.root), source)
        own = [cut for cut in cuts if cut.source.file == file]
        guarded = {step.facts.line for step in self.planner.required if step in own}
        risky = {place_of(cut)[1] for cut in own if cut in self.planner.objections}
        after = rewrite(before, source, own, self.planner.rules.style, guarded, risky)
        return Change(file, before, after)

    def changes(self, cuts: Sequence[Cut]) -> list[Change]:
        return [self.change(file, cuts) for file in dict.fromkeys(c.source.file for c in cuts)]

    def replay(
        self,
        cuts: Sequence[Cut],
        inspection: Inspection | None = None,
        *,
        moved: Sequence[Name] = (),
        has_entries: bool = True,
    ) -> Outcome:
        """The `moved` imports are made at the end, as the parent would make them."""
        variation = Variation(
            overlay={change.file: change.after for change in self.changes(cuts)},
            entries=self.trace.entries if has_entries else (),
            parent_imports=tuple((n.binding.module, n.binding.attribute or "") for n in moved),
            inspection=inspection,
            environment=PLAIN_WORKERS,
        )
        return replay(self.request, self.watcher, variation)

    def replay_plain(self, inspection: Inspection) -> Outcome:
        """A worker that skips nothing. A script without a guard needs that much to have one."""
        return self.replay(self.planner.required, inspection)

    def run_plain(self, experiment: Experiment) -> WorkerRun:
        """A watch also takes in the statements that the edits skip."""
        skipped = {step.facts.line: name for name, step in self.skipped_statements().items()}
        return self.run_of(self.replay_plain(Inspection(experiment, statements=skipped)))

    def skipped_statements(self) -> dict[str, StatementNode]:
        """Each by the name that it has among the writers of a key."""
        steps = [cut for cut in self.planner.cuts if isinstance(cut, StatementNode)]
        return {writer_name(step): step for step in steps if step not in self.planner.required}

    def run_of(self, outcome: Outcome) -> WorkerRun:
        trace, findings = outcome.trace, outcome.findings
        if findings is None or not trace.complete:
            failed = Findings(error=why_it_failed(outcome))
            return WorkerRun(failed, trace, trace.worker, has_failed=True)
        if findings.state:
            findings = replace(findings, state=as_in_a_real_worker(findings.state, self.trace))
        return WorkerRun(findings, trace, trace.worker)


def writer_name(step: StatementNode) -> str:
    return f"{SCRIPT}:{step.facts.line}"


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
