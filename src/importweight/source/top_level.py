"""Tell, by form alone, whether importing a module does more than give it its names.

A statement such as `np.random.seed(0)` or `ImageFile.LOAD_TRUNCATED_IMAGES = True` binds no name,
so it is there for its effect, and a worker that skips the module would lose that effect. What a
decorator, a base class or a call inside an assignment does cannot be told from its form. Those
are judged elsewhere, by what they were seen to write.
"""

import ast
from collections.abc import Iterator

from importweight.source.parsing import Function, Import, dotted, is_main_guard, is_type_checking

_ONLY_BINDS_OR_CHECKS = Import | Function | ast.Pass | ast.Assert | ast.Global
_LITERAL = ast.Constant | ast.JoinedStr | ast.List | ast.Tuple | ast.Set | ast.Dict


def first_effect(tree: ast.Module) -> ast.stmt | None:
    """The first statement that runs at import and is there for its effect, if there is one."""
    return next(effect_statements(tree.body), None)


def effect_statements(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Each such statement of the block, in the order of the text."""
    literals: set[str] = set()
    for statement in _run_at_import(block):
        if _is_for_effect(statement, literals):
            yield statement
        if isinstance(statement, ast.Assign):
            names = {dotted(target) for target in statement.targets}
            if isinstance(statement.value, _LITERAL):
                literals |= names
            else:
                literals -= names


def _run_at_import(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The block's statements, with each `if`, `try` and class replaced by what is inside it."""
    for statement in block:
        if is_main_guard(statement) or is_type_checking(statement):
            yield from _run_at_import(statement.orelse)
        elif isinstance(statement, ast.If):
            yield from _run_at_import([*statement.body, *statement.orelse])
        elif isinstance(statement, ast.Try | ast.TryStar):
            yield from _run_at_import(statement.body)
            for handler in statement.handlers:
                yield from _run_at_import(handler.body)
            yield from _run_at_import([*statement.orelse, *statement.finalbody])
        elif isinstance(statement, ast.ClassDef):
            yield from _run_at_import(statement.body)
        else:
            yield statement


def _is_for_effect(statement: ast.stmt, literals: set[str]) -> bool:
    """`literals` are the names that hold a value which was written out in this module."""
    if isinstance(statement, _ONLY_BINDS_OR_CHECKS) or _is_type_alias(statement):
        return False
    if isinstance(statement, ast.Assign | ast.Delete):
        return not all(map(_is_plain_name, statement.targets))
    if isinstance(statement, ast.AnnAssign):
        return not _is_plain_name(statement.target)
    if isinstance(statement, ast.AugAssign):
        # `path += [folder]` changes a list in place, and that list may be another module's.
        return not (isinstance(statement.target, ast.Name) and statement.target.id in literals)
    if isinstance(statement, ast.Expr):
        is_docstring = isinstance(statement.value, ast.Constant)
        return not (is_docstring or _is_print(statement.value))
    return True


def _is_plain_name(target: ast.expr) -> bool:
    if isinstance(target, ast.Tuple | ast.List):
        return all(map(_is_plain_name, target.elts))
    if isinstance(target, ast.Starred):
        return _is_plain_name(target.value)
    return isinstance(target, ast.Name)


def _is_print(value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and dotted(value.func) == "print"


def _is_type_alias(statement: ast.stmt) -> bool:
    """`type X = ...`. Before Python 3.12, `parse` stands a bare `ast.stmt` in for it."""
    return type(statement).__name__ in ("TypeAlias", "stmt")
