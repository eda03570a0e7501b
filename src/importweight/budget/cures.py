"""Turn a load into a cause: the line to change, and what to do there."""

from importweight.budget.loads import Load
from importweight.findings.edits import write_plan
from importweight.graph.floor import divide_floor
from importweight.graph.nodes import ImportNode, StatementNode
from importweight.model.check import Cause
from importweight.model.cost import Metric
from importweight.model.report import Edit, Refusal
from importweight.model.trace import SCRIPT, InnerImport, Trace, package_name
from importweight.plan.lean_estimate import with_lean_outlook
from importweight.plan.planner import Planner
from importweight.review.what_if import find_needed
from importweight.wording import place, series

_MOST_EDITS = 3


class Cures:
    def __init__(self, planner: Planner) -> None:
        self._planner, self._graph = planner, planner.graph
        self._plan = write_plan(planner)
        self._needed = _needed_by_the_work(planner)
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
        floor = divide_floor(self._graph, find_needed(self._planner), metric)
        plan = with_lean_outlook(self._plan, self._graph, metric, floor)
        return bool(plan.lean_worker or plan.lean_library)

    def _edits(self, load: Load) -> list[Edit]:
        """Those on the load's own chain come first."""
        leading = self._graph.leading_to([load.node], self._planner.kept)
        places = set(map(self._places.get, leading))
        edits = [edit for edit in self._plan.edits if (edit.file, edit.line) in places]
        return sorted(edits, key=lambda edit: (edit.file, edit.line) not in _places(load))

    def _cause(self, load: Load, at: ImportNode | StatementNode | None) -> Cause:
        file, line = (at.source.file, at.facts.line) if at else (None, None)
        text = at.facts.text if at else ""
        edits = self._edits(load)
        if edits:
            cure = " ".join(_describe_edit(edit, file, line) for edit in edits[:_MOST_EDITS])
        else:
            cure = self._by_hand(load)
        # An import in a function of the work is no statement of the graph.
        if at is None and (inner := _inner_import(self._graph.trace, load)):
            file, line, text = inner.file, inner.line, inner.text
        return Cause((), file, line, text, max(load.size, 0), load.chain, cure, bool(edits))

    def _by_hand(self, load: Load) -> str:
        for refusal in self._plan.refused:
            if (refusal.file, refusal.line) in _places(load):
                return _describe_refusal(refusal)
        if load.node in self._needed:
            entries = self._graph.trace.known_entries
            names = [str(entry).removeprefix(f"{SCRIPT}:") for entry in entries]
            purpose = f" for {series(names, 2)}" if names else ""
            return (
                f"The worker needs it{purpose}. Use something lighter there, or change the budget."
            )
        verb = "Run" if isinstance(load.statement, StatementNode) else "Import"
        return f"{verb} it inside the function that uses it, or remove it."


def _needed_by_the_work(planner: Planner) -> set[int]:
    """What the entries would still load if every import were moved that can be."""
    graph, movable = planner.graph, set()
    for name in graph.names.values():
        objection = planner.objections.get(name)
        if objection is None or objection.unsafe:
            movable.add(name.gate)
    return graph.reach([graph.interpreter, graph.entries], movable)


def _describe_edit(edit: Edit, file: str | None, line: int | None) -> str:
    """With its place, unless that is the cause's own."""
    if (edit.file, edit.line) == (file, line):
        return f"{edit.description}."
    return f"{edit.description}, at {place(edit.file, edit.line)}."


def _describe_refusal(refusal: Refusal) -> str:
    where = place(refusal.file, refusal.line)
    if refusal.unsafe:
        return (
            f"{where} is unsafe to move: {refusal.reason}. "
            "Remove it if nothing needs it, or see `importweight fix --unsafe`."
        )
    return (
        f"{where} cannot move as it stands: {refusal.reason}. "
        "Move that use into a function along with the import, or do without it."
    )


def _inner_import(trace: Trace, load: Load) -> InnerImport | None:
    packages = {package_name(link.module) for link in load.chain}
    measured = (each for each in trace.inner_imports if each.always)
    return next((each for each in measured if package_name(each.module) in packages), None)


def _places(load: Load) -> set[tuple[str | None, int | None]]:
    at = load.statement
    own = [(at.source.file, at.facts.line)] if at else []
    return {*((link.file, link.line) for link in load.chain), *own}
