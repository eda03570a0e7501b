"""What importing a file could change in other modules, on any branch, told by form alone."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from importweight.source.parsing import (
    Function,
    Parsed,
    dotted,
    first_line,
    is_guard,
    is_type_checking,
)

# The tests of these come out the same in every run on one machine.
_FIXED = ("sys.platform", "sys.version_info", "os.name", "platform.system")


class PossibleChange(NamedTuple):
    target: str
    """What is called for its effect or assigned to, as in `numpy.random.seed` or `sys.stdout`."""
    is_conditional: bool
    has_only_constants: bool


def possible_changes(parsed: Parsed, functions_at: Collection[int] = ()) -> set[PossibleChange]:
    """Those of the top level, or else of the functions that begin on the lines `functions_at`.

    The file's own functions that such code calls count too.
    """
    try:
        nodes = parsed.tree.body
    except SyntaxError:
        return set()
    if functions_at:
        functions = (each for each in ast.walk(parsed.tree) if isinstance(each, Function))
        nodes = [s for each in functions if first_line(each) in functions_at for s in each.body]
    return {
        PossibleChange(target, is_conditional, _has_only_constants(node))
        for node, is_conditional in _may_run(parsed, nodes)
        for target in _targets(parsed, node, is_conditional)
    }


def changed_packages(parsed: Parsed) -> set[str]:
    """Those in which any code of the file sets something, or calls for an effect."""
    try:
        nodes = ast.walk(parsed.tree)
        return {target.partition(".")[0] for node in nodes for target in _targets(parsed, node)}
    except SyntaxError:
        return set()


def _may_run(parsed: Parsed, block: list[ast.stmt]) -> Iterator[tuple[ast.AST, bool]]:
    """Each node, with whether it stands under a condition."""
    functions = {each.name: each for each in parsed.tree.body if isinstance(each, Function)}
    entered = set()
    pending: list[tuple[ast.AST, bool]] = [(each, False) for each in block]
    while pending:
        node, is_conditional = pending.pop()
        yield node, is_conditional
        inside = list(ast.iter_child_nodes(node))
        if isinstance(node, Function):
            inside = list(node.decorator_list)
        elif isinstance(node, ast.Lambda):
            inside = []
        elif is_guard(node) or is_type_checking(node):
            inside = list(node.orelse)
        elif isinstance(node, ast.Call) and (called := functions.get(dotted(node.func))):
            if (called.name, is_conditional) not in entered:
                entered.add((called.name, is_conditional))
                inside += called.body
        elif isinstance(node, ast.If) and _is_fixed(parsed, node.test):
            pass
        elif isinstance(node, ast.If | ast.While | ast.For | ast.ExceptHandler | ast.Match):
            is_conditional = True
        pending += [(each, is_conditional) for each in inside]


def _is_fixed(parsed: Parsed, test: ast.expr) -> bool:
    is_single = not isinstance(test, ast.BoolOp)
    names = (parsed.absolute(each) for each in ast.walk(test) if isinstance(each, ast.expr))
    return is_single and any(name in _FIXED for name in names)


def _targets(parsed: Parsed, node: ast.AST, is_conditional: bool = False) -> Iterator[str]:
    """Only those that begin with an imported name."""
    changed: list[ast.expr] = []
    # A base may register its subclasses. For a class that is always made, a trial shows that.
    if isinstance(node, ast.ClassDef) and is_conditional:
        changed = node.bases
    elif isinstance(node, ast.Call) and dotted(node.func) == "type" and node.args[1:]:
        changed = getattr(node.args[1], "elts", [])
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        is_setattr = dotted(node.value.func) in ("setattr", "delattr")
        changed = node.value.args[:1] if is_setattr else [node.value.func]
    elif isinstance(node, ast.Assign | ast.Delete):
        changed = _stored_into(node.targets)
    elif isinstance(node, ast.For):
        changed = _stored_into([node.target])
    elif isinstance(node, ast.AugAssign | ast.AnnAssign):
        # `names += [...]` changes an imported list in place.
        only_binds = isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
        changed = [] if only_binds else [node.target]
    for each in map(_leading_name, changed):
        if dotted(each).partition(".")[0] in parsed.aliases:
            yield parsed.absolute(each)


def _stored_into(targets: list[ast.expr]) -> list[ast.expr]:
    """The attributes and items among them, also inside a tuple."""
    parts = (each for target in targets for each in ast.walk(target))
    inside = (each for each in parts if isinstance(each, ast.Attribute | ast.Subscript))
    return [each for each in inside if not isinstance(each.ctx, ast.Load)]


def _leading_name(node: ast.expr) -> ast.expr:
    """The `a.b` of `a.b[0].c` or `a.b().c`."""
    while not dotted(node) and isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def _has_only_constants(statement: ast.AST) -> bool:
    value = getattr(statement, "value", None)
    given = [value]
    if isinstance(statement, ast.Expr) and isinstance(value, ast.Call):
        given = [*value.args, *(each.value for each in value.keywords)]
    return all(isinstance(each, ast.Constant | None) for each in given)
