"""Find the line of the user's that hands a class or function to the workers."""

import ast
from functools import cached_property

from importweight.app.lean.places import TriedPlace
from importweight.model.cost import Cost
from importweight.model.lean import RemainingPart
from importweight.model.trace import SCRIPT, Frame
from importweight.source.entries.search import find_entries
from importweight.source.parsing import Parsed
from importweight.source.project import Project

_SET_UP_ROLE = "worker_init_fn"


def own_sources(tried: TriedPlace, project: Project) -> dict[str, Parsed]:
    """The user's files that a plain worker loads, by module."""
    graph, found = tried.proof.selector.graph, {}
    for module in filter(graph.is_own, graph.modules):
        if path := graph.path(module):
            name = graph.trace.target.module or path.stem if module == SCRIPT else module
            if source := project.read(path, name):
                found[module] = source
    return found


class HandOvers:
    def __init__(self, tried: TriedPlace, project: Project) -> None:
        self.tried, self.project = tried, project

    @cached_property
    def sources(self) -> dict[str, Parsed]:
        return own_sources(self.tried, self.project)

    @cached_property
    def lines(self) -> dict[str, Frame]:
        """By dotted name, as far as the source shows it."""
        found = find_entries(self.project, list(self.sources.values()), self.sources.get(SCRIPT))
        return {entry.replace(":", "."): at for entry, at in found.sent_at.items()}

    def part(self, package: str, cost: Cost, role: str, sent: str) -> RemainingPart:
        """`package` stays because the worker's argument `role` is, or is an object of, `sent`."""
        reason = f"{sent.rpartition('.')[2]}, the worker's {role}, needs it"
        if sent.startswith("builtins."):  # That it is a tuple or a list says nothing.
            reason = f"something in the worker's {role} needs it"
        if role == "task":
            reason = "its tasks need it"
        at = self.lines.get(sent) or self.tried.where
        if at is None:
            return RemainingPart(package, cost, None, None, reason)
        remedy = ""
        # A library gives the workers a function of its own because a call elsewhere asked it to.
        is_asked_for = role == _SET_UP_ROLE and at != self.tried.where
        if is_asked_for and (call := self._call_at(at)):
            switches = [each for each in call.keywords if getattr(each.value, "value", 0) is True]
            reason = f"`{ast.unparse(call)}` gives each worker {sent.rpartition('.')[2]}"
            if len(switches) == 1:
                remedy = f"To free it, remove `{ast.unparse(switches[0])}`. "
                remedy += "Workers then go without that function, so results may change."
        return RemainingPart(package, cost, at.file, at.line, reason, remedy)

    def _call_at(self, at: Frame) -> ast.Call | None:
        """Only one that is a statement of its own, and so is made for its effect."""
        trees = (source.tree for source in self.sources.values() if source.file == at.file)
        for node in (node for tree in trees for node in ast.walk(tree)):
            if isinstance(node, ast.Expr) and node.lineno == at.line:
                return node.value if isinstance(node.value, ast.Call) else None
        return None
