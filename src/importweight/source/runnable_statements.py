"""Choose the statements of an unguarded script that must not run.

Running such a script would train, or overwrite a checkpoint. What may run: imports, definitions,
and statements that call nothing beyond sys.path, os.path, os.environ, pathlib and str.
"""

import ast
import re
from collections.abc import Iterator
from typing import Any

from importweight.source.known_calls import is_harmless_decorator
from importweight.source.parsing import Function, Import, Parsed, evaluated, last_name, root_name
from importweight.source.references import bound_names
from importweight.source.trees import walk

Skip = tuple[list[int | str], int]
"""The steps from the module's body to a statement, and the statement's line."""

_ALLOWED = re.compile(
    r"str|sys\.path\.\w+|os\.path\.\w+|os\.environ\.\w+|os\.(getenv|getcwd|fspath)"
    r"|pathlib\.(Pure)?(Posix|Windows)?Path(\.cwd|\.home)?"
)
# Methods of paths and strings that only compute. Path.unlink and Path.replace are not among them.
_PURE_METHODS = re.compile(
    r"resolve|absolute|expanduser|joinpath|as_posix|with_\w+|relative_to|exists|is_(dir|file)"
    r"|format|join|r?split|[lr]?strip|lower|upper|(starts|ends)with|r?partition"
)
_DEFINING = re.compile(
    r"dataclasses\.field|enum\.(auto|\w*Enum)|property|staticmethod|classmethod"
    r"|collections\.namedtuple|typing\.(NamedTuple|TypedDict|TypeVar|NewType)"
)


def find_skips(parsed: Parsed) -> list[Skip]:
    return list(_Sifter(parsed).block(parsed.tree.body, []))


class _Sifter:
    def __init__(self, parsed: Parsed) -> None:
        self.parsed = parsed
        self.unset: set[str] = set()
        self.plain: set[str] = {"__file__", "__name__"}
        bound = bound_names(parsed.tree.body)
        self.redefined = {name for name, by in bound if not isinstance(by, Import)}

    def block(self, block: list[Any], steps: list[int | str]) -> Iterator[Skip]:
        for position, node in enumerate(block):
            here = [*steps, position]
            if isinstance(node, ast.Try) or (isinstance(node, ast.If) and self.may_run(node.test)):
                for field in ("body", "orelse", "finalbody"):
                    yield from self.block(getattr(node, field, []), [*here, field])
                for index, handler in enumerate(getattr(node, "handlers", [])):
                    yield from self.block(handler.body, [*here, "handlers", index, "body"])
                continue
            names = {name for name, _ in bound_names([node])}
            self.plain -= names
            if not self.may_run(node):
                self.unset |= names
                yield here, node.lineno
            elif isinstance(node, ast.Assign | ast.AnnAssign) and self.is_plain(node.value):
                self.plain |= names

    def may_run(self, node: ast.AST) -> bool:
        parts = _evaluated_with_annotations(node)
        decorators = [each for part in parts for each in getattr(part, "decorator_list", [])]
        # A decorator is a call, even where it is not written as one.
        if not all(is_harmless_decorator(self.parsed, each) for each in decorators):
            return False
        for part in parts:
            if isinstance(part, ast.Name) and part.id in self.unset:
                return False  # The statement that would have bound it was skipped.
            if isinstance(part, ast.Call) and part not in decorators and not self.may_call(part):
                return False
        return True

    def may_call(self, call: ast.Call) -> bool:
        path = self.parsed.absolute(call.func)
        if _ALLOWED.fullmatch(path) or _DEFINING.fullmatch(path):
            return root_name(call.func) not in self.redefined
        name = last_name(call.func)
        pure = _PURE_METHODS.fullmatch(name) or (name == "replace" and len(call.args) > 1)
        return (
            bool(pure) and isinstance(call.func, ast.Attribute) and self.is_plain(call.func.value)
        )

    def is_plain(self, value: ast.expr | None) -> bool:
        """True for what can only be a string, a path or a literal."""
        while isinstance(value, ast.Attribute | ast.Subscript):
            value = value.value
        if isinstance(value, ast.BinOp):
            return self.is_plain(value.left)
        if isinstance(value, ast.Call):
            return self.may_call(value)
        if isinstance(value, ast.Name):
            return root_name(value) in self.plain
        return isinstance(value, ast.Constant | ast.JoinedStr)


def _evaluated_with_annotations(node: ast.AST) -> list[ast.AST]:
    """Defining a function evaluates the annotation of its result too."""
    parts = []
    for part in evaluated(node):
        parts.append(part)
        if isinstance(part, Function) and part.returns:
            parts += walk(part.returns)
    return parts
