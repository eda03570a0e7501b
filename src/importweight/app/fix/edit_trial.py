"""Try one plan's edits, and say which must go: those that fail, save nothing or change a worker."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from importweight.app.fix.edited_workers import EditedWorkers, why_it_failed
from importweight.app.fix.real_workers import RealWorkers
from importweight.app.search.comparison import (
    Comparison,
    Difference,
    PlainWorkerFailed,
    find_culprit,
)
from importweight.capture.replay.inspection import Inspection
from importweight.capture.watcher import Outcome
from importweight.graph.needs import NeedGraph
from importweight.graph.nodes import Name, StatementNode, place_of
from importweight.model.experiment import Experiment, ImportKey, Observation, WorkerRun
from importweight.model.sizes import MIB
from importweight.model.trace import SCRIPT, Trace
from importweight.plan.cuts import Keep, Needed, Selection, Selector
from importweight.plan.lost_effects import loaders_of
from importweight.plan.lost_writes import WriteJudge
from importweight.plan.objections import Objection
from importweight.plan.plain_skips import (
    excuse_differences,
    modules_the_work_may_import,
    object_to_named,
    possible_roots,
    without_unseeded_draws,
)
from importweight.plan.planner import Cut, Dropped, Place
from importweight.rewrite.edit_file import RewriteError
from importweight.source.code import BindingKey
from importweight.wording import format_size

_NOISE = MIB // 2

Objections = Iterable[tuple[Cut, Objection]]


class PlainWorkers:
    """The worker that skips nothing is observed once, and again only if its new guard changes."""

    def __init__(self) -> None:
        self._by_guard: dict[tuple[StatementNode, ...], WorkerRun] = {}

    def observed(self, workers: EditedWorkers) -> WorkerRun:
        guard = tuple(workers.planner.required)
        if guard not in self._by_guard:
            experiment = Experiment(observe=True, describe=True)
            inspection = Inspection(experiment, possible_roots(workers.trace))
            self._by_guard[guard] = workers.run_of(workers.replay_plain(inspection))
        return self._by_guard[guard]


class EditTrial:
    edited: WorkerRun
    """The worker with all the edits. `object_to_running` starts it."""

    def __init__(
        self, workers: EditedWorkers, plain_workers: PlainWorkers, real: RealWorkers | None
    ) -> None:
        self.workers, self.plain_workers, self.real = workers, plain_workers, real
        self.planner = workers.planner
        self.edits = self.planner.by_line()
        self.skips = [cut for cut in self.planner.cuts if cut not in self.planner.required]
        self.never_imports = self.planner.rules.style == "skip"
        """False for the styles in which a worker makes a moved import when it needs it."""

    def object_to_running(self) -> Dropped:
        """The edits that cannot be written, or after which a worker fails or is no lighter."""
        if unwritable := self._unwritable():
            return unwritable
        groups = self._moved_groups()
        moved = [name for group in groups for name in group]
        outcome = self.workers.replay(self.planner.cuts, self._inspection, moved=moved)
        self.edited = self.workers.run_of(outcome)
        if dropped := self._failing(outcome, moved) or self._useless(outcome.trace):
            return dropped
        # The parent has no entries loaded, and may call the functions in any order.
        entries_add_files = any(m.first_party and m.parent < -1 for m in outcome.trace.modules)
        if len(groups) > 1 or (groups and entries_add_files):
            moved = [name for group in reversed(groups) for name in group]
            parent = self.workers.replay(self.planner.cuts, moved=moved, has_entries=False)
            return self._failing(parent, moved)
        return {}

    def object_to_differences(self) -> Dropped:
        """The edits that change a worker, and that were not accepted as unsafe."""
        if not self.skips:
            return {}
        for run in (self._plain, self.edited):
            if run.has_failed:
                raise PlainWorkerFailed(run)
        return (
            self._new(self._object_to_missing())
            or self._new(self._object_to_state())
            or self._other_results()
        )

    @property
    def _plain(self) -> WorkerRun:
        return self.plain_workers.observed(self.workers)

    @property
    def _observation(self) -> Observation:
        observation = self._plain.findings.observation
        assert observation is not None
        return observation

    @cached_property
    def _inspection(self) -> Inspection:
        """What an edited worker is asked, so that it can be compared with the plain one."""
        if not self.skips or self._plain.has_failed:
            return Inspection(Experiment())
        observation = self._observation
        standard = sorted(observation.standard & self._plain.findings.modules)
        late = modules_the_work_may_import(self.planner, observation) if self.never_imports else []
        return Inspection(Experiment(describe=True, standard_modules=standard), late_modules=late)

    def _object_to_missing(self) -> Objections:
        """What the work names or looks for, and would not find."""
        if self.never_imports:
            yield from object_to_named(self.planner, self._observation)
        lacking = self._plain.findings.modules - self.edited.findings.modules
        for module in sorted(self._observation.expected & lacking):
            yield from self._object_to_loss(Keep((module,), f"it loads {module}"))

    def _object_to_state(self) -> Objections:
        findings, plain_state = self.edited.findings, self._plain.findings.state
        assert plain_state is not None
        state = excuse_differences(self.planner, self._plain, self.edited)
        edited = replace(self.edited, findings=replace(findings, state=state))
        selector, selection = self._as_selection(findings.modules)
        judge = WriteJudge(selector, selection, plain_state, findings.modules)
        comparison = Comparison(self._plain, self._run_plain)
        lost = comparison.lost_state(judge, edited, has_results=False)
        for keep in lost.keeps:
            yield from self._object_to_loss(keep)
        if difference := lost.unexplained:
            objection = Objection(f"without it, {difference.outcome} in a worker", unsafe=True)
            yield from ((cut, objection) for cut in self._culprit(difference, self._run_described))

    def _as_selection(self, held: set[str]) -> tuple[Selector, Selection]:
        """The edits as the judge knows them: the script's skipped imports, and what is left."""
        graph = NeedGraph(self._plain.trace, self._observation)
        selector = Selector(graph, self.planner.metric, "", lambda site: False)
        script, needed = graph.opened(SCRIPT), Needed(graph)
        needed.via = dict.fromkeys(held)
        cuts: dict[ImportKey, list[str]] = {}
        for cut in self.skips:
            if isinstance(cut, Name) and cut.source.file == self.workers.trace.target.file:
                key = ImportKey(SCRIPT, cut.binding.module, cut.binding.attribute or "")
                if script and key in script.sites:
                    cuts[key] = []
        return selector, Selection(cuts, needed)

    def _object_to_loss(self, keep: Keep) -> Objections:
        """A lean worker would load just those modules. Here the line that leads to them stays."""
        graph, statements = self.planner.graph, self.workers.skipped_statements()
        held = {graph.index[name] for name in self.edited.findings.modules if name in graph.index}
        modules = {node for node in keep.nodes if isinstance(node, str)} - statements.keys()
        cuts: list[Cut] = [step for name, step in statements.items() if name in keep.nodes]
        for node in (graph.index[name] for name in modules if name in graph.index):
            cuts += loaders_of(graph, node, self.skips, held)
        if not cuts:
            missing = Difference(keep.reason, lambda run: not modules <= run.findings.modules)
            cuts = self._culprit(missing, self._run_undescribed)
        objection = Objection(f"{keep.reason}, which a worker may rely on", unsafe=True)
        return [(cut, objection) for cut in cuts]

    def _other_results(self) -> Dropped:
        if (real := self.real) is None:
            return {}

        def run_with(cuts: Sequence[Cut]) -> WorkerRun:
            return real.run_edited(self.workers.changes(cuts))

        difference = real.comparison.other_results(run_with(self.planner.cuts))
        if difference is None:
            return {}
        objection = Objection(f"with this edit, {difference.outcome} in the real job")
        return dict.fromkeys(self._places(self._culprit(difference, run_with)), objection)

    def _new(self, objections: Objections) -> Dropped:
        """An edit that is still made after an objection was accepted as unsafe."""
        found: dict[Place | BindingKey, Objection] = {}
        for cut, objection in objections:
            key = cut.key if isinstance(cut, Name) else place_of(cut)
            if cut not in self.planner.objections and key not in self.planner.rules.dropped:
                found.setdefault(key, objection)
        return found

    def _culprit(
        self, difference: Difference, run_with: Callable[[Sequence[Cut]], WorkerRun]
    ) -> list[Cut]:
        """Statements are tried together, and before the imports that only they used."""
        statements: list[Cut] = [c for c in self.planner.cuts if isinstance(c, StatementNode)]
        imports = [cuts for cuts in self.edits.values() if isinstance(cuts[0], Name)]
        parts = [statements, *imports] if statements else imports
        return find_culprit(
            difference, parts, lambda some: run_with([cut for part in some for cut in part])
        )

    def _run_plain(self, experiment: Experiment) -> WorkerRun:
        """Cython makes modules that no import names. They go with the skipped code too."""
        if watch := experiment.watch:
            unnamed = self._plain.findings.modules - self.edited.findings.modules
            unnamed -= {module.name for module in self._plain.trace.modules}
            unnamed -= self._observation.standard
            watch = replace(watch, skipped={**dict.fromkeys(unnamed, ""), **watch.skipped})
        run = self.workers.run_plain(replace(experiment, watch=watch))
        return without_unseeded_draws(run, self._plain)

    def _run_described(self, cuts: Sequence[Cut]) -> WorkerRun:
        return self.workers.run_of(self.workers.replay(cuts, self._inspection))

    def _run_undescribed(self, cuts: Sequence[Cut]) -> WorkerRun:
        return self.workers.run_of(self.workers.replay(cuts, Inspection(Experiment())))

    def _places(self, cuts: Sequence[Cut]) -> list[Place]:
        return [place for place, own in self.edits.items() if own[0] in cuts]

    def _unwritable(self) -> Dropped:
        for file in dict.fromkeys(cut.source.file for cut in self.planner.cuts):
            try:
                self.workers.change(file, self.planner.cuts)
            except RewriteError as error:
                in_file = [cut for cut in self.planner.cuts if cut.source.file == file]
                return dict.fromkeys(self._places(in_file), Objection(str(error)))
        return {}

    def _moved_groups(self) -> list[list[Name]]:
        """Names that go to the same places keep their order there."""
        groups: dict[object, list[Name]] = {}
        names = [] if self.never_imports else [c for c in self.skips if isinstance(c, Name)]
        for name in sorted(names, key=lambda each: each.node):
            holders = frozenset(use.holder for use in name.binding.uses)
            groups.setdefault((name.source.file, holders), []).append(name)
        return list(groups.values())

    def _failing(self, outcome: Outcome, moved: list[Name]) -> Dropped:
        if outcome.failed_import is not None:
            reason = f"the import failed in its new place: {why_it_failed(outcome)}"
            return {place_of(moved[outcome.failed_import]): Objection(reason)}
        if outcome.trace.complete:
            return {}
        failure = Difference("the worker failed", lambda run: run.has_failed)
        objection = Objection(f"{failure.outcome} after the edit: {why_it_failed(outcome)}")
        return dict.fromkeys(self._places(self._culprit(failure, self._run_undescribed)), objection)

    def _useless(self, after: Trace) -> Dropped:
        if self.planner.required:
            return {}  # The first run skipped work, so the two cannot be compared.
        metric, least = self.planner.metric, max(self.planner.rules.min_saving, 1)
        saved = dict(self._savings_by_edit(after))
        total = (self.workers.trace.worker - after.worker).size(metric)
        if total < least - _NOISE:
            saved = dict.fromkeys(saved, max(total, 0))
        return {
            place: Objection(f"when tried, it saved only {format_size(size)}", kind="little")
            for place, size in saved.items()
            if size < least - _NOISE or size <= 0
        }

    def _savings_by_edit(self, after: Trace) -> Iterator[tuple[Place, int]]:
        planner, index = self.planner, self.planner.graph.index
        still = planner.gains.set_of(index.get(m.name) for m in after.modules if not m.failed)
        for place, cuts in self.edits.items():
            yield place, planner.gains.cost(planner.gain(cuts) & ~still).size(planner.metric)
