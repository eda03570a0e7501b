"""One first-party file, decoded and parsed, with what its imported names stand for."""

import ast
import hashlib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import Any, TypeGuard

from importweight.source.trees import children, walk

Function = ast.FunctionDef | ast.AsyncFunctionDef
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
Import = ast.Import | ast.ImportFrom
ForeignParser = Callable[[bytes], object]
"""Asks a newer interpreter for the syntax tree, as nested dicts. None if it cannot parse."""

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_SIMPLE = {ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Raise, ast.Import, ast.ImportFrom}


@dataclass(frozen=True, eq=False)
class Parsed:
    path: Path
    file: str
    module: str
    data: bytes
    foreign: ForeignParser | None = None

    @cached_property
    def tree(self) -> ast.Module:
        """Raises SyntaxError."""
        return parse(self.data, self.foreign)

    @cached_property
    def digest(self) -> str:
        return digest(self.data)

    def release(self) -> None:
        """Free the tree and the text, which are made again if they are needed."""
        for name in ("tree", "text", "lines", "imports", "aliases", "guard"):
            vars(self).pop(name, None)

    @cached_property
    def text(self) -> str:
        return decode_source(self.data)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def imports(self) -> list[Import]:
        """Every import statement that can run, however deeply nested."""
        return [node for node in statements(self.tree.body, True) if isinstance(node, Import)]

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Each imported name, anywhere in the file, and the absolute path that it stands for."""
        return {name: value for node in self.imports for name, value in self.bound_by(node)}

    @cached_property
    def guard(self) -> ast.If | None:
        return next((node for node in reversed(self.tree.body) if is_main_guard(node)), None)

    def origin(self, node: ast.ImportFrom) -> str:
        """The absolute name of the module in `from module import ...`."""
        if not node.level:
            return node.module or ""
        parts = self.module.split(".") + ([""] if self.path.name == "__init__.py" else [])
        return ".".join(filter(None, [*parts[: -node.level], node.module]))

    def bound_by(self, node: Import) -> Iterator[tuple[str, str]]:
        origin = self.origin(node) if isinstance(node, ast.ImportFrom) else None
        for alias in node.names:
            if origin is not None:
                yield alias.asname or alias.name, f"{origin}.{alias.name}"
            else:
                top = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (top, top)

    def targets(self, node: Import) -> list[str]:
        """What the statement names: modules, or things in modules."""
        if isinstance(node, ast.Import):
            return [alias.name for alias in node.names]
        return [value for _, value in self.bound_by(node)]

    def absolute(self, node: ast.expr) -> str:
        """`np.random.seed` as `numpy.random.seed`. Empty if it is no dotted name."""
        root, dot, rest = dotted(node).partition(".")
        return self.aliases.get(root, root) + dot + rest

    def quote(self, node: ast.stmt) -> str:
        """An import in full on one line; of anything else, the first line."""
        return (
            ast.unparse(node) if isinstance(node, Import) else self.lines[node.lineno - 1].strip()
        )


def parse(data: bytes, foreign: ForeignParser | None = None) -> ast.Module:
    """Raises SyntaxError if neither this Python nor the `foreign` one can read `data`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        plain = foreign(data) if foreign else None
        if plain is not None:
            tree: ast.Module = _rebuild(plain)
            return tree
        if isinstance(error, SyntaxError):
            raise
        raise SyntaxError(str(error) or "it is nested too deeply") from None


def _rebuild(plain: Any) -> Any:
    if isinstance(plain, list):
        return [_rebuild(item) for item in plain]
    if not isinstance(plain, dict):
        return plain
    name = plain.pop("")
    kind = getattr(ast, name, ast.stmt if name == "TypeAlias" else ast.expr)
    node: Any = kind.__new__(kind)
    node._fields = tuple(key for key in plain if not key.endswith(("lineno", "col_offset")))
    for key, value in plain.items():
        setattr(node, key, _rebuild(value))
    return node


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def dotted(node: ast.AST) -> str:
    """`a.b.c` for that expression, and nothing for any other."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def first_line(statement: ast.stmt) -> int:
    """A definition begins with its decorators."""
    return min(each.lineno for each in [statement, *getattr(statement, "decorator_list", [])])


def base_name(base: ast.expr) -> str:
    """The `a.B` of a base class `a.B` or `a.B[int]`."""
    return dotted(base.value if isinstance(base, ast.Subscript) else base)


def last_name(node: ast.AST) -> str:
    """The `c` of `a().b.c`, or of `c`."""
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def root_name(node: ast.AST) -> str:
    """The `a` of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def is_guard(node: ast.AST) -> TypeGuard[ast.If]:
    """True for an `if` whose body a spawned worker never runs."""
    return is_main_guard(node) or is_skipped_block(node)


def is_skipped_block(node: ast.AST) -> bool:
    """True for the block that `fix` writes. Unlike the guard, an import of the file runs it."""
    if not (isinstance(node, ast.If) and isinstance(test := node.test, ast.Compare)):
        return False
    other = getattr(test.comparators[0], "value", None)
    return (dotted(test.left), type(test.ops[0]), other) == ("__name__", ast.NotEq, "__mp_main__")


def is_main_guard(node: ast.AST) -> TypeGuard[ast.If]:
    return isinstance(node, ast.If) and _needs_main(node.test)


def _needs_main(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp):
        return (any if isinstance(test.op, ast.And) else all)(map(_needs_main, test.values))
    if not (isinstance(test, ast.Compare) and len(test.ops) == 1):
        return False
    sides = [test.left, *test.comparators]
    values = [each.value for side in sides for each in walk(side) if type(each) is ast.Constant]
    return (
        isinstance(test.ops[0], ast.Eq | ast.In | ast.Is)
        and "__name__" in map(dotted, sides)
        and "__main__" in values
        and "__mp_main__" not in values
    )


def is_type_checking(node: ast.AST) -> TypeGuard[ast.If]:
    return isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING"


def statements(block: list[Any], later: bool = False) -> Iterator[ast.stmt]:
    """The statements that run at import, nested ones too; with `later`, all that ever run."""
    for node in block:
        if isinstance(node, ast.stmt):
            yield node
        if type(node) in _SIMPLE:
            continue
        if is_type_checking(node) or (not later and is_guard(node)):
            yield from statements(node.orelse, later)
        elif later or not isinstance(node, Function):
            for field in _BLOCKS:
                yield from statements(getattr(node, field, []), later)


def evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that running `node` evaluates: not the bodies of functions, nor a guard's."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Function):
            pending += [*node.decorator_list, node.args]
        elif isinstance(node, ast.If) and (is_guard(node) or is_type_checking(node)):
            pending += node.orelse
        elif not isinstance(node, ast.Lambda):
            pending += reversed(children(node))
