"""Prove a plan on a copy, and drop the edits that fail, save nothing or change a worker."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import replace as replace_fields

from importweight.app.guard_trial import GuardTrial, why_it_failed, work_roots
from importweight.capture.live.trial import PLAIN_WORKERS
from importweight.capture.replay.launch import Variation
from importweight.capture.replay.measure import replay
from importweight.capture.states import StateRequest, state_requests
from importweight.capture.watcher import Outcome, Watcher
from importweight.config.request import Request
from importweight.graph.nodes import Name, StatementNode, place_of
from importweight.graph.savings import Savings
from importweight.model.cost import Cost, Metric
from importweight.model.errors import UsageError
from importweight.model.sizes import MIB
from importweight.model.state import WorkerState
from importweight.model.trace import DATA_LOADER, SCRIPT, Trace
from importweight.plan.comparison import differing_keys, find_differences, worker_roots
from importweight.plan.late_modules import (
    exported_on_demand,
    find_late_modules,
    importing,
    reading_all_of,
    with_late_modules,
)
from importweight.plan.objections import Objection
from importweight.plan.planner import Cut, Dropped, Place, Planner, Rules
from importweight.rewrite.edit_file import RewriteError, rewrite
from importweight.rewrite.writing import Change, read_measured
from importweight.source.code import BindingKey
from importweight.wording import format_size

_NOISE = MIB // 2


@dataclass(frozen=True)
class Verified:
    planner: Planner
    changes: tuple[Change, ...]
    worker: Cost | None
    """As measured after the changes. None if even that run was incomplete."""
    is_compared: bool = False


def verify(
    request: Request,
    savings: Savings,
    metric: Metric,
    rules: Rules,
    watcher: Watcher,
    changes_results: Callable[[list[Change]], bool] | None = None,
) -> Verified:
    trace = savings.graph.trace
    with state_requests() as states, closing(GuardTrial(request, watcher, states)) as guard_trial:
        while True:
            planner = Planner(savings, metric, rules)
            if not planner.cuts:
                return Verified(planner, (), trace.worker if trace.complete else None)
            attempt = _Attempt(request, planner, watcher, states, guard_trial)
            result = attempt.run()
            if isinstance(result, Rules):
                rules = result
                continue
            if isinstance(result, Verified):
                if not (changes_results and changes_results(list(result.changes))):
                    return result
                reason = "with this edit, the job's first results are different"
                result = dict.fromkeys(attempt.first_bad(changes_results), Objection(reason))
            rules = replace(rules, dropped={**rules.dropped, **result})


class _Attempt:
    def __init__(
        self,
        request: Request,
        planner: Planner,
        watcher: Watcher,
        states: StateRequest,
        guard_trial: GuardTrial,
    ) -> None:
        self.guard_trial = guard_trial
        self.states = states
        self.request = request
        self.planner = planner
        self.trace = planner.graph.trace
        self.watcher = watcher
        self.edits = planner.by_line()

    def run(self) -> Verified | Rules | Dropped:
        """The proven plan; or else the rules for a better guard, or the edits to drop and why."""
        changes = []
        for file in dict.fromkeys(cut.source.file for cut in self.planner.cuts):
            try:
                changes.append(self.change(file, self.planner.cuts))
            except RewriteError as error:
                edits = self.edits.items()
                return {
                    at: Objection(str(error)) for at, cuts in edits if cuts[0].source.file == file
                }
        groups = self.moved_groups()
        roots = work_roots(self.trace) if self.planner.required else None
        moved = [name for group in groups for name in group]
        outcome = self.replay(changes, moved, state=replace(self.states, roots=roots))
        light = self.states.states().get("replay")
        if dropped := self.blame(outcome, groups) or self.useless(outcome.trace):
            return dropped
        # The parent has no entries loaded, and may call the functions in any order.
        if len(groups) > 1 or (groups and self.entries_add_files(outcome.trace)):
            groups.reverse()
            parent = self.replay(changes, [n for group in groups for n in group], entries=False)
            if dropped := self.blame(parent, groups):
                return dropped
        if light and self.planner.required and (rules := self.try_guard(changes, light)):
            return rules
        skips_more = any(cut not in self.planner.required for cut in self.planner.cuts)
        if light and skips_more and (unsafe := self.compare(changes, light)):
            return unsafe
        is_compared = not self.planner.required or self.guard_trial.has_compared
        return Verified(self.planner, tuple(changes), outcome.trace.worker, is_compared)

    def try_guard(self, changes: list[Change], light: WorkerState) -> Rules | None:
        """The rules to plan again with, unless the guard is right or its risk was accepted."""
        rules, place = self.planner.rules, self.planner.guard_place()
        verdict = self.guard_trial.judge(
            self.planner, light, lambda state: self.replay(changes, [], state=state)
        )
        if verdict.needed.keys() - rules.needed.keys():
            return replace(rules, needed={**rules.needed, **verdict.needed})
        if verdict.refusal and place not in rules.dropped:
            return replace(rules, dropped={**rules.dropped, place: verdict.refusal})
        return None

    def compare(self, changes: list[Change], light: WorkerState) -> Dropped:
        """The edits that change what a worker keeps, and that were not accepted as unsafe."""
        graph, rules = self.planner.graph, self.planner.rules
        kept = self.planner.kept
        late = find_late_modules(graph, kept, light.modules) if rules.style == "skip" else []
        if late:
            light = with_late_modules(light, self.describe_after(changes, late))
        roots = worker_roots(self.trace)
        plain = self.describe_plain(replace(self.states, modules=light.modules, roots=roots))
        plain = reading_all_of(plain, late)
        files = {cut.source.file for cut in self.planner.cuts}
        edited = {
            self.trace.modules[node].name for file in files for node in graph.modules_of[file]
        }
        postponed = {
            f"{self.trace.modules[node].name}:{name.binding.name}"
            for group in self.moved_groups()
            for name in group
            for node in graph.modules_of[name.source.file]
        }
        postponed |= exported_on_demand(self.trace, plain, light)
        if not (keys := differing_keys(plain, light, edited, postponed)):
            return {}
        second = self.describe_plain(replace(self.states, watch=keys, like=plain))
        reseeds = DATA_LOADER in self.trace.entries
        found: dict[Place | BindingKey, Objection] = {}
        for each in find_differences(
            keys, plain, second, lambda s: bool(self.edit_on(s)), reseeds=reseeds
        ):
            place = self.edit_on(each.stack) or (
                None if found else self.first_to_change(each.key, plain)
            )
            objection = Objection(f"without it, {each.what} is different in a worker", True)
            for culprit in self.culprits(place, each.stack) if place else ():
                if culprit not in rules.dropped:
                    found.setdefault(culprit, objection)
        return found

    def culprits(self, place: Place, stack: Sequence[tuple[str, int]]) -> list[Place | BindingKey]:
        """Of `import a, b`, only the name that led to the change. In doubt, the whole line."""
        graph = self.planner.graph
        loading = {graph.index.get(module) for module, _ in stack} - {graph.script}
        names = [cut for cut in self.edits[place] if isinstance(cut, Name)]
        leading = [name for name in names if not loading.isdisjoint(graph.successors[name.node])]
        return [name.key for name in leading] or [place]

    def describe_plain(self, request: StateRequest) -> WorkerState:
        """A worker that skips nothing. A script without a guard needs that much to have one."""
        if not self.planner.required:
            return self.describe([], request)
        guarded = self.change(self.trace.target.file or "", self.planner.required)
        state = self.describe([guarded], request)
        old_lines = guarded.old_lines()
        changes = []
        for change in state.changes:
            stack = [(m, old_lines.get(at, 0) if m == SCRIPT else at) for m, at in change.stack]
            changes.append(change._replace(stack=stack))
        return replace_fields(state, changes=tuple(changes))

    def describe_after(self, changes: list[Change], modules: list[str]) -> WorkerState:
        """The lighter worker, once it has imported `modules` too."""
        (script,) = changes
        longer = replace(script, after=script.after + importing(modules))
        return self.describe([longer], replace(self.states, modules=modules))

    def describe(self, changes: list[Change], request: StateRequest) -> WorkerState:
        outcome = self.replay(changes, [], state=request)
        if state := request.states().get("replay"):
            return state
        raise UsageError(
            f"A second worker failed where the first did not ({why_it_failed(outcome)}), so the "
            "edits cannot be checked. No file was changed. Make the script start every time."
        )

    def edit_on(self, stack: Sequence[tuple[str, int]]) -> Place | None:
        """The outermost edited line among those that were running."""
        graph = self.planner.graph
        for module, line in stack:
            file = self.trace.modules[graph.index[module]].file if module in graph.index else None
            for place, cuts in self.edits.items():
                spans = (cut.line if isinstance(cut, Name) else cut.facts for cut in cuts)
                if place[0] == file and any(each.line <= line <= each.end_line for each in spans):
                    return place
        return None

    def first_to_change(self, key: str, plain: WorkerState) -> Place:
        request = replace(self.states, watch=[key], like=plain)

        def differs(changes: list[Change]) -> bool:
            return self.describe(changes, request).digests.get(key) != plain.digests.get(key)

        return self.first_bad(differs)[-1]

    def first_bad(self, is_bad: Callable[[list[Change]], bool]) -> list[Place]:
        """Statements are tried together, and before the imports that only they used."""
        moves = [at for at, cuts in self.edits.items() if isinstance(cuts[0], StatementNode)]
        units = [*filter(None, [moves]), *([at] for at in self.edits if at not in moves)]

        def is_bad_up_to(last: int) -> bool:
            cuts = [cut for unit in units[: last + 1] for at in unit for cut in self.edits[at]]
            files = dict.fromkeys(cut.source.file for cut in cuts)
            return is_bad([self.change(file, cuts) for file in files])

        return units[bisect_left(range(len(units) - 1), True, key=is_bad_up_to)]

    def change(self, file: str, cuts: Sequence[Cut]) -> Change:
        source = self.planner.graph.code.files[file]
        before = read_measured(Path(self.trace.target.root), source)
        own = [cut for cut in cuts if cut.source.file == file]
        guarded = {step.facts.line for step in self.planner.required if step in own}
        risky = {place_of(cut)[1] for cut in own if cut in self.planner.objections}
        after = rewrite(before, source, own, self.planner.rules.style, guarded, risky)
        return Change(file, before, after)

    def replay(
        self,
        changes: list[Change],
        moved: list[Name],
        entries: bool = True,
        state: StateRequest | None = None,
    ) -> Outcome:
        variation = Variation(
            overlay={change.file: change.after for change in changes},
            entries=self.trace.entries if entries else (),
            parent_imports=tuple((n.binding.module, n.binding.attribute or "") for n in moved),
            state=state,
            environment=PLAIN_WORKERS,
        )
        return replay(self.request, self.watcher, variation)

    def moved_groups(self) -> list[list[Name]]:
        """Names that go to the same places keep their order there."""
        groups: dict[object, list[Name]] = {}
        moves = self.planner.rules.style != "skip"
        names = [cut for cut in self.planner.cuts if moves and isinstance(cut, Name)]
        for name in sorted(names, key=lambda each: each.node):
            holders = frozenset(use.holder for use in name.binding.uses)
            groups.setdefault((name.source.file, holders), []).append(name)
        return list(groups.values())

    def entries_add_files(self, after: Trace) -> bool:
        return any(module.first_party and module.parent < -1 for module in after.modules)

    def blame(self, outcome: Outcome, groups: list[list[Name]]) -> Dropped:
        if outcome.failed_import is not None:
            name = [name for group in groups for name in group][outcome.failed_import]
            return {
                name.key[:2]: Objection(
                    f"the import failed in its new place: {why_it_failed(outcome)}"
                )
            }
        if outcome.trace.complete:
            return {}
        places = self.first_bad(lambda changes: not self.replay(changes, []).trace.complete)
        return dict.fromkeys(
            places, Objection(f"the worker failed after the edit: {why_it_failed(outcome)}")
        )

    def useless(self, after: Trace) -> Dropped:
        if self.planner.required:
            return {}  # The first run skipped work, so the two cannot be compared.
        metric, least = self.planner.metric, max(self.planner.rules.min_saving, 1)
        saved = dict(self.savings_by_edit(after))
        total = (self.trace.worker - after.worker).size(metric)
        if total < least - _NOISE:
            saved = dict.fromkeys(saved, max(total, 0))
        return {
            place: Objection(f"when tried, it saved only {format_size(size)}", kind="little")
            for place, size in saved.items()
            if size < least - _NOISE or size <= 0
        }

    def savings_by_edit(self, after: Trace) -> Iterator[tuple[Place, int]]:
        planner, index = self.planner, self.planner.graph.index
        still = planner.gains.set_of(index.get(m.name) for m in after.modules if not m.failed)
        for place, cuts in self.edits.items():
            yield place, planner.gains.cost(planner.gain(cuts) & ~still).size(planner.metric)
