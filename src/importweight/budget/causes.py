"""Why a budget is broken: which lines to name for each kind of budget."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from importweight.budget.cures import Cures
from importweight.budget.forbidden import prefixes_of
from importweight.budget.growth import find_growth
from importweight.budget.loads import find_loads, find_ways
from importweight.graph.graph import Graph
from importweight.graph.savings import Savings
from importweight.model.baseline import Weight
from importweight.model.check import Budget, Cause
from importweight.model.cost import Metric
from importweight.model.sizes import MIB
from importweight.model.trace import Trace, package_name
from importweight.plan.planner import Planner, Rules

_MOST_LINES, _MOST_FORBIDDEN = 5, 10


def find_causes(
    trace: Trace, broken: Sequence[Budget], metric: Metric, old: Weight | None
) -> tuple[tuple[Cause, ...], bool]:
    """The causes, and whether `lean` is the next step."""
    has_grown = any(budget.setting == "max-growth" for budget in broken)
    suspects = _Suspects(trace, metric, old if has_grown else None)
    causes: dict[object, Cause] = {}
    for budget in broken:
        for cause in suspects.causes_of(budget):
            # A line that breaks several budgets is named once.
            key = (cause.file, cause.line, cause.chain[-1:])
            earlier = causes.get(key, cause)
            settings = dict.fromkeys([*earlier.budgets, budget.setting])
            # What is new tells the reader more than the line's whole size does.
            shown = cause if budget.setting == "max-growth" else earlier
            causes[key] = replace(shown, budgets=tuple(settings))
    fixable = _size_of(cause for cause in causes.values() if cause.fixable)
    outlasts_fix = any(suspects.excess(budget) > fixable for budget in broken)
    return tuple(causes.values()), outlasts_fix and suspects.cures.lean_may_save_more(metric)


class _Suspects:
    """The lines that load anything, from which each budget picks its own."""

    def __init__(self, trace: Trace, metric: Metric, old: Weight | None) -> None:
        self.trace, self.metric = trace, metric
        self.graph = Graph(trace)
        savings = Savings(self.graph)
        self.cures = Cures(Planner(savings, metric, Rules()))
        self.loads = sorted(find_loads(savings, metric), key=lambda load: -load.size)
        self.grown = self._grown_since(old) if old else []

    def causes_of(self, budget: Budget) -> list[Cause]:
        if budget.module:
            ways = find_ways(self.graph, prefixes_of(budget.module, self.trace), self.metric)
            return [self.cures.at_source(way) for way in ways[:_MOST_FORBIDDEN]]
        if budget.setting == "max-growth":
            return self.grown
        if self.grown and _size_of(self.grown) >= self.excess(budget):
            return self.grown  # The change that is being checked explains it all.
        if self._is_the_parents(budget):
            return []
        heavy = _merged(self.cures.at_edit(load) for load in self.loads if load.size >= MIB)
        return self._enough(heavy, self.excess(budget))

    def excess(self, budget: Budget) -> float:
        """What one worker must lose to meet the budget."""
        share = (budget.over_bytes or 0) / max(budget.measured_bytes or 0, 1)
        return share * self.trace.worker.size(self.metric)

    def _grown_since(self, old: Weight) -> list[Cause]:
        growth = find_growth(self.graph, self.loads, old, self.metric)
        causes = _merged(map(self.cures.at_source, growth))
        return sorted(causes, key=lambda cause: -cause.size_bytes)[:_MOST_LINES]

    def _is_the_parents(self, budget: Budget) -> bool:
        """What lean workers skip is too much by itself, so none of their own lines is to blame."""
        if budget.setting != "max-total" or self.trace.plain_worker is None:
            return False
        skipped = self.trace.parent - self.trace.worker
        return skipped.size(self.metric) > (budget.limit_bytes or 0)

    def _enough(self, causes: list[Cause], excess: float) -> list[Cause]:
        """Each line that alone explains the excess, as any may be the new one. Or enough lines."""
        ranked = sorted(causes, key=lambda cause: (self._is_runtime(cause), -cause.size_bytes))
        alone = [
            each for each in ranked if each.size_bytes >= excess and not self._is_runtime(each)
        ]
        if alone:
            return alone[:_MOST_LINES]
        together: list[Cause] = []
        for cause in ranked[:_MOST_LINES]:
            if _size_of(together) < excess:
                together.append(cause)
        return together

    def _is_runtime(self, cause: Cause) -> bool:
        """No worker can do without the library that runs it, so that line comes last."""
        entries = self.trace.entries
        runtimes = {package_name(entry.module) for entry in entries if entry.role == "runtime"}
        packages = {package_name(link.module) for link in cause.chain}
        return not cause.fixable and not packages.isdisjoint(runtimes)


def _merged(causes: Iterable[Cause]) -> list[Cause]:
    """One for each line, with the chain of the first."""
    lines: dict[object, Cause] = {}
    for cause in causes:
        key = (cause.file, cause.line) if cause.file else cause.chain
        if first := lines.get(key):
            lines[key] = replace(first, size_bytes=first.size_bytes + cause.size_bytes)
        else:
            lines[key] = cause
    return list(lines.values())


def _size_of(causes: Iterable[Cause]) -> int:
    return sum(cause.size_bytes for cause in causes)
