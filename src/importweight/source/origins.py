"""Which globals an expression may be a view of: `row` in `for row in table`, or `cfg["data"]`."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable

from importweight.source.parsing import Parsed, dotted

CALLED = "()"
_PASSING = {"vars", "enumerate", "zip", "reversed", "iter", "next", "getattr", "sorted", "list"}
_DEEPEST = 12
# These bound the work on a notebook that assigns the same few names hundreds of times.
_LONGEST_ALIAS, _MOST_VALUES = 2, 4


class Origins:
    """The assignments of one scope. `local` are the names that it hides from the module."""

    def __init__(
        self,
        parsed: Parsed,
        nodes: Iterable[ast.AST],
        outer: "Origins | None" = None,
        local: Collection[str] = (),
    ) -> None:
        self.parsed, self.outer, self.local = parsed, outer, local
        self.values: dict[str, list[ast.expr]] = defaultdict(list)
        for node in nodes:
            for target, value in _assignments(node):
                for name in _names(target):
                    self.values[name].append(value)

    def of(self, node: ast.AST) -> set[str]:
        """Dotted paths as the code spells them. One that ends in `()` is what a call returned."""
        return self._of(node, set())

    def resolve(self, node: ast.expr, seen: Collection[str] = ()) -> set[str]:
        """The absolute names that an expression may stand for, with `()` for each call.

        After `context = mp.get_context()`, `context.Pool` is `multiprocessing.get_context().Pool`.
        """
        if isinstance(node, ast.Attribute):
            return {f"{name}.{node.attr}" for name in self.resolve(node.value, seen)}
        if isinstance(node, ast.Call):
            return {name + CALLED for name in self.resolve(node.func, seen)}
        if isinstance(node, ast.BinOp):  # `folder / "log.txt"` is of the same kind as `folder`.
            return self.resolve(node.left, seen)
        if not isinstance(node, ast.Name) or node.id in seen or len(seen) > _LONGEST_ALIAS:
            return set()
        if node.id in self.parsed.aliases:
            return {self.parsed.aliases[node.id]}
        names = {node.id}
        for value in self._values(node.id)[:_MOST_VALUES]:
            names |= self.resolve(value, {*seen, node.id})
        return names

    def assigned_to(self, node: ast.AST) -> list[ast.expr]:
        """If `node` is a name: all that is assigned to it."""
        return self._values(node.id) if isinstance(node, ast.Name) else []

    def _values(self, name: str) -> list[ast.expr]:
        values = self.values.get(name, [])
        if self.outer and name not in self.local:
            return [*values, *self.outer.values.get(name, [])]
        return values

    def _of(self, node: ast.AST, seen: set[str]) -> set[str]:
        if path := dotted(node):
            return {path, *self._behind(path.partition(".")[0], seen)}
        if isinstance(node, ast.Call):
            return self._returned(node, seen)
        parts: list[ast.expr] = []
        if isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
            parts = [node.value]
        elif isinstance(node, ast.IfExp):
            parts = [node.body, node.orelse]
        elif isinstance(node, ast.BoolOp):
            parts = node.values
        elif isinstance(node, ast.Tuple | ast.List):
            parts = node.elts
        return {path for part in parts for path in self._of(part, seen)}

    def _behind(self, name: str, seen: set[str]) -> set[str]:
        if name in seen or len(seen) > _DEEPEST:
            return set()
        seen.add(name)
        return {path for value in self._values(name) for path in self._of(value, seen)}

    def _returned(self, call: ast.Call, seen: set[str]) -> set[str]:
        path = dotted(call.func)
        if path in _PASSING:
            return {each for argument in call.args for each in self._of(argument, seen)}
        is_imported = path.partition(".")[0] in self.parsed.aliases
        if isinstance(call.func, ast.Attribute) and not is_imported:
            return self._of(call.func.value, seen)
        return {path + CALLED} if path else set()


def _assignments(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    if isinstance(node, ast.Assign):
        return [(target, node.value) for target in node.targets]
    if isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
        return [(node.target, node.value)]
    if isinstance(node, ast.For | ast.comprehension):
        return [(node.target, node.iter)]
    return []


def _names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for each in target.elts for name in _names(each)]
    return [target.id] if isinstance(target, ast.Name) else []
