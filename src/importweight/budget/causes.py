"""Why a budget is broken: the lines to change, the chain from each, and its cure."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from importweight.budget.growth import find_growth
from importweight.budget.loads import Load, find_loads, find_ways
from importweight.findings.edits import write_plan
from importweight.graph.floor import divide_floor
from importweight.graph.graph import Graph
from importweight.graph.nodes import ImportNode, StatementNode
from importweight.graph.savings import Savings
from importweight.model.baseline import Weight
from importweight.model.check import Budget, Cause
from importweight.model.cost import Metric
from importweight.model.report import Edit
from importweight.model.sizes import MIB
from importweight.model.trace import SCRIPT, InnerImport, Trace, package_name
from importweight.plan.lean_estimate import with_lean_outlook
from importweight.plan.planner import Planner, Rules
from importweight.storage.summary import TraceSummary, prefixes_of
from importweight.wording import place, series

_MOST_HEAVY, _MOST_LINES, _MOST_FORBIDDEN = 3, 5, 10


def find_causes(
    trace: Trace,
    summary: TraceSummary,
    budgets: Sequence[Budget],
    metric: Metric,
    old: Weight | None,
) -> tuple[tuple[Cause, ...], bool]:
    """The causes, and whether `lean` is the next step."""
    savings = Savings(Graph(trace))
    cures = _Cures(Planner(savings, metric, Rules()))
    loads = sorted(find_loads(savings, metric), key=lambda load: -load.size)
    heavy = [load for load in loads if load.size >= MIB]
    broken = [each for each in budgets if each.verdict == "over"]
    grown: list[Cause] = []
    if old and any(each.setting == "max-growth" for each in broken):
        growth = find_growth(savings.graph, loads, summary, old, metric)
        grown = _merged(map(cures.at_source, growth))
        grown = sorted(grown, key=lambda cause: -cause.size_bytes)[:_MOST_LINES]
    causes: dict[object, Cause] = {}
    for budget in broken:
        if budget.module:
            ways = find_ways(savings.graph, prefixes_of(budget.module, trace), metric)
            found = [cures.at_source(way) for way in ways[:_MOST_FORBIDDEN]]
        elif budget.setting == "max-growth" or (
            grown and sum(cause.size_bytes for cause in grown) >= _excess(budget, trace, metric)
        ):
            found = grown
        else:
            found = _enough(_merged(map(cures.at_edit, heavy)), budget, trace, metric)
        for cause in found:
            key = (cause.file, cause.line, cause.chain[-1:])
            earlier = causes.get(key, cause)
            names = dict.fromkeys([*earlier.budgets, budget.setting])
            shown = cause if budget.setting == "max-growth" else earlier
            causes[key] = replace(shown, budgets=tuple(names))
    fixable = sum(cause.size_bytes for cause in causes.values() if cause.fixable)
    outlasts_fix = any(_excess(budget, trace, metric) > fixable for budget in budgets)
    return tuple(causes.values()), outlasts_fix and cures.lean_may_save_more(metric)


def _merged(causes: Iterator[Cause]) -> list[Cause]:
    """One for each line, with the chain of the first."""
    lines: dict[object, Cause] = {}
    for cause in causes:
        key = (cause.file, cause.line) if cause.file else cause.chain
        first = lines.get(key)
        lines[key] = (
            replace(first, size_bytes=first.size_bytes + cause.size_bytes) if first else cause
        )
    return list(lines.values())


def _excess(budget: Budget, trace: Trace, metric: Metric) -> float:
    """What one worker must lose to meet the budget."""
    return trace.worker.size(metric) * (budget.over_bytes or 0) / max(budget.measured_bytes or 0, 1)


def _enough(causes: list[Cause], budget: Budget, trace: Trace, metric: Metric) -> list[Cause]:
    """Each line that alone explains the excess, as any may be the new one; else enough lines."""
    excess = _excess(budget, trace, metric)
    runtimes = {package_name(entry.module) for entry in trace.entries if entry.role == "runtime"}

    def is_runtime(cause: Cause) -> bool:
        """No worker can do without the library that runs it, so that line comes last."""
        return not cause.fixable and any(package_name(k.module) in runtimes for k in cause.chain)

    ranked = sorted(causes, key=lambda cause: (is_runtime(cause), -cause.size_bytes))
    if alone := [each for each in ranked if each.size_bytes >= excess and not is_runtime(each)]:
        return alone[:_MOST_LINES]
    totals = accumulate((cause.size_bytes for cause in ranked), initial=0)
    return [cause for cause, before in zip(ranked, totals, strict=False) if before < excess][
        :_MOST_LINES
    ]


class _Cures:
    def __init__(self, planner: Planner) -> None:
        self._planner, self._graph = planner, planner.graph
        self._plan = write_plan(planner)
        names, objections = self._graph.names.values(), planner.objections
        optional = {n.gate for n in names if n not in objections or objections[n].unsafe}
        self._needed = self._graph.reach([self._graph.interpreter, self._graph.entries], optional)
        self._places = {cut.node: at for at, cuts in planner.by_line().items() for cut in cuts}

    def at_source(self, load: Load) -> Cause:
        """Placed on the statement that brings the load in."""
        return self._cause(load, load.statement)

    def at_edit(self, load: Load) -> Cause:
        """Placed where the plan would cut the load off, if it can."""
        edits = self._edits(load)
        at = self._graph.statement_at(edits[0].file, edits[0].line) if edits else None
        return self._cause(load, at or load.statement)

    def lean_may_save_more(self, metric: Metric) -> bool:
        plan = with_lean_outlook(self._plan, self._graph, metric, divide_floor(self._graph, metric))
        return bool(plan.lean_worker or plan.lean_library)

    def _edits(self, load: Load) -> list[Edit]:
        """Those on the load's own chain come first."""
        leading = self._graph.leading_to([load.node], self._planner.kept)
        places = set(map(self._places.get, leading))
        edits = [edit for edit in self._plan.edits if (edit.file, edit.line) in places]
        return sorted(edits, key=lambda edit: (edit.file, edit.line) not in _places(load))

    def _cause(self, load: Load, at: ImportNode | StatementNode | None) -> Cause:
        file, line = (at.source.file, at.facts.line) if at else (None, None)
        edits = self._edits(load)
        steps = [
            edit.description
            + (
                ""
                if (edit.file, edit.line) == (file, line)
                else f", at {place(edit.file, edit.line)}"
            )
            for edit in edits[:_MOST_HEAVY]
        ]
        cure = f"{'. '.join(steps)}." if steps else self._by_hand(load)
        text = at.facts.text if at else ""
        if at is None and (inner := _inner_import(self._graph.trace, load)):
            file, line, text = inner.file, inner.line, inner.text
        return Cause((), file, line, text, max(load.size, 0), load.chain, cure, bool(edits))

    def _by_hand(self, load: Load) -> str:
        trace = self._graph.trace
        for refusal in self._plan.refused:
            if (refusal.file, refusal.line) in _places(load):
                verb = "is unsafe to move" if refusal.unsafe else "cannot move as it stands"
                cure = (
                    "Remove it if nothing needs it, or see `importweight fix --unsafe`."
                    if refusal.unsafe
                    else "Move that use into a function along with the import, or do without it."
                )
                return f"{place(refusal.file, refusal.line)} {verb}: {refusal.reason}. {cure}"
        if load.node in self._needed:
            names = [str(entry).removeprefix(f"{SCRIPT}:") for entry in trace.known_entries]
            return (
                f"The worker needs it{f' for {series(names, 2)}' if names else ''}. Use something "
                "lighter there, or change the budget."
            )
        verb = "Run" if isinstance(load.statement, StatementNode) else "Import"
        return f"{verb} it inside the function that uses it, or remove it."


def _inner_import(trace: Trace, load: Load) -> InnerImport | None:
    packages = {package_name(link.module) for link in load.chain}
    measured = (each for each in trace.inner_imports if each.always)
    return next((each for each in measured if package_name(each.module) in packages), None)


def _places(load: Load) -> set[tuple[str | None, int | None]]:
    at = load.statement
    own = [(at.source.file, at.facts.line)] if at else []
    return {*((link.file, link.line) for link in load.chain), *own}
