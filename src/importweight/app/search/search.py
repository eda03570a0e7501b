"""Propose cuts from one plain worker, prove them with a lean one, and keep what fails.

A second plain worker tells noise from difference, and shows which import made each change.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from importweight.app.search.results import are_different, compare_results
from importweight.graph.needs import NeedGraph, Node
from importweight.model.cost import Metric
from importweight.model.experiment import Experiment, Global, ImportKey, Watch, WorkerRun
from importweight.model.lean import Cure, ResultVerdict
from importweight.plan.cuts import Keep, Selection, Selector
from importweight.plan.lost_writes import WriteJudge, describe_key, package_of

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
        self._second: WorkerRun | None = None
        self._cleared: set[str] = set()
        self._closed: set[str] = set()
        self._has_changed_results = False

    def run(self, cures: frozenset[Cure], *, may_cut: bool = True) -> Proof:
        for number in range(_MOST_ROUNDS + 1):
            selection = self._select(None if may_cut and number < _MOST_ROUNDS else ())
            proposal = self._proposal(selection, cures.difference(self.refused))
            if not (proposal.cuts or proposal.cures):
                break
            lean = self._run_lean(proposal, describe=bool(proposal.cuts))
            if self._is_proven(selection, proposal, lean):
                return self._proof(selection, proposal, lean)
        return self._proof(self._select(only=()), Proposal(), None)

    def _select(self, only: Collection[ImportKey] | None = None) -> Selection:
        """The imports of a closed library are found as its modules come to be held."""
        while True:
            selection = self.selector.select(self.keeps, only)
            closed = [key for key in selection.cuts if package_of(key.holder) in self._closed]
            if not closed:
                break
            self.keeps.append(
                Keep(tuple(closed), "other imports of that library cannot be skipped")
            )
        skipped = self.graph.cost(self.graph.modules.keys() - selection.modules())
        is_worth_it = skipped.size(self.metric) >= self.plain.weight.size(self.metric) * LEAST_SHARE
        return (
            selection if is_worth_it or not selection.cuts else self.selector.select(self.keeps, ())
        )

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

    def _run_second(self, watch: Watch | None = None) -> WorkerRun:
        second = self.runner.run_worker(
            None, Experiment(len(self.plain.findings.results), watch=watch)
        )
        if second.has_failed:
            raise PlainWorkerFailed(second)
        self._second = self._second or second
        return second

    def _is_proven(self, selection: Selection, proposal: Proposal, lean: WorkerRun) -> bool:
        """If not, something more is kept for the next round. Each check runs only if need be."""
        return not (
            self._mend_waking(lean)
            or self._mend_failure(proposal, lean)
            or self._mend_forecast(selection, lean)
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
        if not self._has_failed(lean):
            return False
        error = lean.findings.error.strip().rpartition("\n")[2]
        self._blame(
            proposal,
            self._has_failed,
            f"the worker raises {error}" if error else "the worker fails",
        )
        return True

    def _has_failed(self, lean: WorkerRun) -> bool:
        has_fewer_results = len(lean.findings.results) < len(self.plain.findings.results)
        return lean.has_failed or lean.is_rank or has_fewer_results

    def _mend_forecast(self, selection: Selection, lean: WorkerRun) -> bool:
        """The work may import by itself what a cut was to save. That cut is then pointless."""
        unforeseen = lean.findings.modules.intersection(self.graph.modules) - selection.modules()
        self.selector.loaded_by_work |= unforeseen
        if not unforeseen:
            return False
        cuts = self._select().cuts
        return any(key not in cuts for key in selection.cuts)

    def _mend_state(self, selection: Selection, proposal: Proposal, lean: WorkerRun) -> bool:
        plain_state, lean_state = self.plain.findings.state, lean.findings.state
        if not (plain_state and lean_state):
            return False
        judge = WriteJudge(self.selector, selection, plain_state, lean.findings.modules)
        if plugins := list(judge.native_plugins()):
            self.keeps += plugins
            return True
        suspects = [key for key in judge.suspects(lean_state) if key not in self._cleared]
        late = judge.changed_by_waking(lean.findings.woken_state)
        late = [key for key in late if key not in self._cleared and key not in suspects]
        if not (suspects or late):
            return False
        watched = self._run_second(judge.watch(suspects, late)).findings.watched
        assert watched is not None
        verdict = judge.judge(suspects, lean_state, watched)
        keeps = verdict.keeps or list(judge.late_values(late, watched))
        self._cleared.update(verdict.harmless, [] if keeps else late)
        if keeps:
            self.keeps += dict.fromkeys(keeps)
        elif verdict.unexplained:
            key = verdict.unexplained[0]
            expected = watched.without_skipped[key]

            def differs(run: WorkerRun) -> bool:
                return not run.findings.state or run.findings.state.digest(key) != expected

            self._blame(proposal, differs, f"{describe_key(key)} is different", describe=True)
        return bool(keeps or verdict.unexplained)

    def _mend_results(self, proposal: Proposal, lean: WorkerRun) -> bool:
        second = self._second or self._run_second()

        def differs(run: WorkerRun) -> bool:
            return self._has_failed(run) or are_different(self.plain, second, run)

        if not differs(lean):
            return False
        self._has_changed_results = True
        errors = [each.error for each in lean.findings.results if each.error]
        error = errors[0].strip().rpartition("\n")[2] if errors else ""
        self._blame(proposal, differs, f"a task raises {error}" if error else "the results differ")
        return True

    def _blame(
        self,
        proposal: Proposal,
        is_bad: Callable[[WorkerRun], bool],
        outcome: str,
        *,
        describe: bool = False,
    ) -> None:
        """The last resort, where nothing names the cause: halve the cures and cuts to find it."""
        parts: dict[object, list[ImportKey]] = defaultdict(list)
        for key in proposal.cuts:  # Each run takes a while, so a library is judged as one.
            parts[key if self.graph.is_own(key.holder) else package_of(key.holder)].append(key)
        groups, cures = list(parts.values()), sorted(proposal.cures)

        def is_bad_with(cuts: list[ImportKey], some_cures: list[Cure]) -> bool:
            some = self._proposal(self.selector.select(self.keeps, cuts), frozenset(some_cures))
            return is_bad(self._run_lean(some, describe=describe))

        def is_bad_with_groups(count: int) -> bool:
            return is_bad_with([key for group in groups[:count] for key in group], cures)

        # It is known to be bad with all of them, so that need not be tried again.
        count = bisect_left(range(0 if cures else 1, len(groups)), True, key=is_bad_with_groups)
        count += 0 if cures else 1
        for key in groups[count - 1] if count else ():
            self._keep(key, f"without it, {outcome}")
        if not count:
            at = bisect_left(range(1, len(cures)), True, key=lambda n: is_bad_with([], cures[:n]))
            self.refused[cures[at]] = f"with it, {outcome}"

    def _proof(self, selection: Selection, proposal: Proposal, lean: WorkerRun | None) -> Proof:
        second = self._second or self._run_second()
        results: ResultVerdict | None = "different" if self._has_changed_results else None
        if lean:
            results = compare_results(self.plain, second)
            selection = Selection(selection.cuts, self._select(selection.cuts).held)
            proposal = Proposal(
                proposal.cuts, proposal.cures, self._unloaded(lean.findings.modules)
            )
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
        )


def _lighter_of(first: WorkerRun, second: WorkerRun) -> WorkerRun:
    """Observing took memory in the first. Looking on, or a busy machine, may have slowed either."""
    seconds = min(first.weight.seconds, second.weight.seconds)
    boot_seconds = min(first.findings.boot_seconds, second.findings.boot_seconds)
    findings = replace(second.findings, boot_seconds=boot_seconds)
    return replace(second, weight=replace(second.weight, seconds=seconds), findings=findings)


class PlainWorkerFailed(Exception):
    def __init__(self, run: WorkerRun) -> None:
        errors = [run.findings.error, *(each.error for each in run.findings.results)]
        self.traceback = next(filter(None, errors), "")
