"""The names that a file's code binds anew in a module, after that module has loaded."""

import ast
from collections.abc import Iterable, Iterator

from importweight.source.parsing import Parsed, dotted, evaluated, last_name, root_name
from importweight.source.trees import walk


def assigned_paths(parsed: Parsed, nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Absolute paths. One that ends in `*` stands for every name of its module or object."""
    own = _filling_its_own_globals(parsed) if "globals()" in parsed.text else set()
    for node in nodes:
        if node in own and "globals" in map(dotted, walk(node)):
            continue
        if isinstance(node, ast.Global):
            yield from (f"{parsed.module}.{name}" for name in node.names)
        elif isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            yield from _in_imported(parsed, node.value, node.attr)
        elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield from _in_namespace(parsed, node.value)
        elif isinstance(node, ast.Call):
            if isinstance(node.func, ast.Attribute) and node.func.attr == "update":
                yield from _in_namespace(parsed, node.func.value)
            elif dotted(node.func) == "setattr" and node.args[1:]:
                key = node.args[1]
                name = str(key.value) if isinstance(key, ast.Constant) else "*"
                yield from _in_imported(parsed, node.args[0], name)


def _filling_its_own_globals(parsed: Parsed) -> set[ast.AST]:
    """A module may do that while it loads, and a lazy one as its names are asked for."""
    lazy = (top for top in parsed.tree.body if getattr(top, "name", "") == "__getattr__")
    nodes = [*evaluated(parsed.tree), *(node for top in lazy for node in walk(top))]
    return {node for node in nodes if isinstance(node, ast.Call | ast.Subscript)}


def _in_imported(parsed: Parsed, holder: ast.expr, name: str) -> Iterator[str]:
    if root_name(holder) in parsed.aliases and (path := parsed.absolute(holder)):
        yield f"{path}.{name}"


def _in_namespace(parsed: Parsed, node: ast.expr) -> Iterator[str]:
    """`node` is written into. It may be `globals()`, `vars(config)` or `config.__dict__`."""
    if isinstance(node, ast.Call) and dotted(node.func) == "globals":
        yield f"{parsed.module}.*"
    elif isinstance(node, ast.Call) and dotted(node.func) == "vars" and node.args:
        yield from _in_imported(parsed, node.args[0], "*")
    elif isinstance(node, ast.Attribute) and last_name(node) == "__dict__":
        yield from _in_imported(parsed, node.value, "*")
