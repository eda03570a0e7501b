"""Propose cuts from one plain worker, prove them with a lean one, and keep what fails."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from importweight.app.search.comparison import Comparison, Difference, find_culprit
from importweight.app.search.results import compare_results
from importweight.graph.needs import NeedGraph, Node, package_of
from importweight.model.cost import Metric
from importweight.model.experiment import Experiment, Global, ImportKey, WorkerRun
from importweight.model.lean import Cure, ResultVerdict
from importweight.plan.cuts import Keep, Selection, Selector
from importweight.plan.lost_writes import WriteJudge

LEAST_SHARE = 0.02
"""Of a worker. A smaller saving is not worth a change to the project."""
_MOST_ROUNDS = 8


@dataclass(frozen=True)
class Proposal:
    cuts: dict[ImportKey, list[str]] = field(default_factory=dict)
    """Each with the modules that are loaded in its place."""
    cures: frozenset[Cure] = frozenset()
    unloaded: frozenset[str] = frozenset()
    """The modules that a plain worker has and this one should not."""


class Runner(Protocol):
    def run_worker(self, proposal: Proposal | None, experiment: Experiment) -> WorkerRun:
        """Run one worker, which is a plain one if there is no `proposal`."""


@dataclass(frozen=True)
class Proof:
    plain: WorkerRun
    lean: WorkerRun
    """The plain one again, if nothing could be cured."""
    proposal: Proposal
    selector: Selector
    selection: Selection
    keeps: list[Keep]
    refused: dict[Cure, str]
    results: ResultVerdict | None
    ways_to_lost_writes: frozenset[str]


class CutSearch:
    """`plain` is a worker that observed its code and described its state."""

    def __init__(
        self, runner: Runner, plain: WorkerRun, selector: Selector, keeps: list[Keep]
    ) -> None:
        self.runner, self.plain, self.selector = runner, plain, selector
        self.graph: NeedGraph = selector.graph
        self.metric: Metric = selector.metric
        self.keeps = list(dict.fromkeys([*selector.effects(), *keeps]))
        self.refused: dict[Cure, str] = {}
        self.comparison = Comparison(plain, partial(runner.run_worker, None))
        self._closed: set[str] = set()
        self._has_changed_results = False

    def run(self, cures: frozenset[Cure], *, may_cut: bool = True) -> Proof:
        tried: list[Proposal] = []
        while True:
            selection = self._select(None if may_cut else ())
            proposal = self._proposal(selection, cures.difference(self.refused))
            if proposal.cuts and (proposal in tried or len(tried) == _MOST_ROUNDS):
                reason = "the trial found no lean worker that is like a plain one"
                self.keeps += [Keep((key,), reason) for key in proposal.cuts]
                may_cut = False
                continue
            if proposal in tried or not (proposal.cuts or proposal.cures):
                return self._proof(self._select(only=()), Proposal(), None)
            tried.append(proposal)
            lean = self._run_lean(proposal, describe=bool(proposal.cuts))
            if self._is_proven(selection, proposal, lean):
                return self._proof(selection, proposal, lean)

    def _select(self, only: Collection[ImportKey] | None = None) -> Selection:
        """Some keeps are found only as modules come to be held."""
        selection = self.selector.select(self.keeps, only)
        while more := [*self._of_closed_libraries(selection), *self.selector.dependants(selection)]:
            self.keeps += more
            selection = self.selector.select(self.keeps, only)
        skipped = self.graph.cost(self.graph.modules.keys() - selection.modules())
        is_worth_it = skipped.size(self.metric) >= self.plain.weight.size(self.metric) * LEAST_SHARE
        return (
            selection if is_worth_it or not selection.cuts else self.selector.select(self.keeps, ())
        )

    def _of_closed_libraries(self, selection: Selection) -> list[Keep]:
        closed = tuple(key for key in selection.cuts if package_of(key.holder) in self._closed)
        return [Keep(closed, "other imports of that library cannot be skipped")] if closed else []

    def _proposal(self, selection: Selection, cures: frozenset[Cure]) -> Proposal:
        return Proposal(selection.cuts, cures, self._unloaded(selection.modules()))

    def _unloaded(self, held: Collection[str]) -> frozenset[str]:
        modules = self.graph.modules
        return frozenset(m for m in modules if m not in held and not self.graph.is_standard(m))

    def _run_lean(self, proposal: Proposal, *, describe: bool) -> WorkerRun:
        standard = [name for name in self.graph.modules if self.graph.is_standard(name)]
        count = len(self.plain.findings.results)
        experiment = Experiment(count, describe=describe, standard_modules=standard)
        return self.runner.run_worker(proposal, experiment)

    def _is_proven(self, selection: Selection, proposal: Proposal, lean: WorkerRun) -> bool:
        """If not, something more is kept for the next round. Each check runs only if need be."""
        return not (
            self._mend_waking(lean)
            or self._mend_failure(proposal, lean)
            or self._mend_forecast(selection, lean)
            or self._mend_aliases(proposal, lean)
            or self._mend_state(selection, proposal, lean)
            or self._mend_results(proposal, lean)
        )

    def _mend_waking(self, lean: WorkerRun) -> bool:
        """A wake in the middle of another import can meet a half-made module, so none passes."""
        findings = lean.findings
        if findings.touched:
            self._keep(findings.touched, "code that runs in the worker looks it up by name")
        elif findings.unwakeable:
            self._keep(findings.unwakeable, f"making it later raises {findings.error}")
        return bool(findings.touched or findings.unwakeable)

    def _keep(self, key: ImportKey, reason: str) -> None:
        """A library that reaches one of its names in a way that we cannot see may reach others."""
        node: Node = key if key.module else Global(key.holder, key.name)
        self.keeps.append(Keep((node,), reason))
        if not self.graph.is_own(key.holder):
            self._closed.add(package_of(key.holder))

    def _mend_failure(self, proposal: Proposal, lean: WorkerRun) -> bool:
        if failure := self.comparison.failure(lean):
            self._blame(proposal, failure)
        return bool(failure)

    def _mend_forecast(self, selection: Selection, lean: WorkerRun) -> bool:
        """The work may import by itself what a cut was to save. That cut is then pointless."""
        unforeseen = lean.findings.modules.intersection(self.graph.modules) - selection.modules()
        self.selector.loaded_by_work |= unforeseen
        if not unforeseen:
            return False
        cuts = self._select().cuts
        return any(key not in cuts for key in selection.cuts)

    def _mend_aliases(self, proposal: Proposal, lean: WorkerRun) -> bool:
        """The user's code may ask for a module that some import only put into `sys.modules`."""
        named = {use.module for use in self.graph.observation.used if use.file and not use.name}
        aliases = (named & self.plain.findings.modules).difference(self.graph.modules)
        missing = min(aliases - lean.findings.modules, default="")
        if missing:
            outcome = f"there is no module {missing}"
            self._blame(
                proposal, Difference(outcome, lambda run: missing not in run.findings.modules)
            )
        return bool(missing)

    def _mend_state(self, selection: Selection, proposal: Proposal, lean: WorkerRun) -> bool:
        plain_state, lean_state = self.plain.findings.state, lean.findings.state
        if not (plain_state and lean_state):
            return False
        judge = WriteJudge(self.selector, selection, plain_state, lean.findings.modules)
        lost = self.comparison.lost_state(judge, lean)
        self.keeps += lost.keeps
        if lost.unexplained:
            self._blame(proposal, lost.unexplained)
        return bool(lost.keeps or lost.unexplained)

    def _mend_results(self, proposal: Proposal, lean: WorkerRun) -> bool:
        if difference := self.comparison.other_results(lean):
            self._has_changed_results = True
            self._blame(proposal, difference)
        return bool(difference)

    def _blame(self, proposal: Proposal, difference: Difference) -> None:
        """Refuse the cure, or keep the cuts, with which the difference first shows."""
        groups: dict[object, list[ImportKey]] = defaultdict(list)
        for key in proposal.cuts:  # Each run takes a while, so a library is judged as one.
            groups[key if self.graph.is_own(key.holder) else package_of(key.holder)].append(key)

        def run_with(some: Sequence[Cure | list[ImportKey]]) -> WorkerRun:
            cures = frozenset(part for part in some if isinstance(part, str))
            cuts = [key for part in some if isinstance(part, list) for key in part]
            smaller = self._proposal(self.selector.select(self.keeps, cuts), cures)
            return self._run_lean(smaller, describe=difference.is_in_state)

        parts: list[Cure | list[ImportKey]] = [*sorted(proposal.cures), *groups.values()]
        culprit = find_culprit(difference, parts, run_with)
        if isinstance(culprit, str):
            self.refused[culprit] = f"with it, {difference.outcome}"
        else:
            for key in culprit:
                self._keep(key, f"without it, {difference.outcome}")

    def _proof(self, selection: Selection, proposal: Proposal, lean: WorkerRun | None) -> Proof:
        second = self.comparison.second
        results: ResultVerdict | None = "different" if self._has_changed_results else None
        if lean:
            results = compare_results(self.plain, second)
            selection = Selection(selection.cuts, self._select(selection.cuts).held)
            # A library may also have put a module under another name.
            aliases = self.plain.findings.modules - lean.findings.modules
            aliases -= {*self.graph.modules, *self.graph.observation.standard}
            unloaded = self._unloaded(lean.findings.modules) | aliases
            proposal = Proposal(proposal.cuts, proposal.cures, unloaded)
        plain = _lighter_of(self.plain, second)
        return Proof(
            plain,
            lean or plain,
            proposal,
            self.selector,
            selection,
            self.keeps,
            self.refused,
            results,
            frozenset(self.comparison.ways_to_lost_writes),
        )


def _lighter_of(first: WorkerRun, second: WorkerRun) -> WorkerRun:
    """Observing took memory in the first. Looking on, or a busy machine, may have slowed either."""
    seconds = min(first.weight.seconds, second.weight.seconds)
    boot_seconds = min(first.findings.boot_seconds, second.findings.boot_seconds)
    findings = replace(second.findings, boot_seconds=boot_seconds)
    return replace(second, weight=replace(second.weight, seconds=seconds), findings=findings)
