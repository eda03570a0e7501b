"""The modules that `import_module` or `__import__` loads, where the source names them."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import resolve_name

from importweight.source.entries.names import CodePlace
from importweight.source.parsing import dotted

_IMPORT_MODULE = "importlib.import_module"
_IMPORT = ("__import__", "builtins.__import__", "importlib.__import__")


@dataclass(frozen=True)
class NamedModule:
    name: str
    is_sure: bool
    """False if the call may be given another name instead."""


def modules_imported_by(site: CodePlace, call: ast.Call) -> Iterator[NamedModule]:
    function = site.parsed.absolute(call.func)
    if function == _IMPORT_MODULE:
        package = _package(site, _argument(call, 1, "package"))
    elif function in _IMPORT and _argument(call, 4, "level") is None:
        package = None
    else:
        return
    for each in _names(site, _argument(call, 0, "name")):
        try:
            name = resolve_name(each.name, package)
        except ImportError:  # A relative name, whose package is unknown or not that deep.
            continue
        yield NamedModule(name, each.is_sure)


def _argument(call: ast.Call, position: int, keyword: str) -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


def _names(site: CodePlace, node: ast.expr | None) -> Iterator[NamedModule]:
    """The text itself, or each text that is assigned to the variable."""
    if node is None:
        return
    if text := _text(node):
        yield NamedModule(text, is_sure=True)
        return
    values = site.values(node)
    for home, value in values:
        # A function may assign behind a branch, or leave a parameter as it was given.
        is_constant = len(values) == 1 and home.function is None
        if text := _text(value):
            yield NamedModule(text, is_sure=is_constant)


def _package(site: CodePlace, node: ast.expr | None) -> str | None:
    """What a relative name starts from. None if the source does not show it."""
    if node is None:
        return None
    parsed = site.parsed
    if dotted(node) == "__name__":
        return parsed.module
    if dotted(node) == "__package__":
        return parsed.origin(ast.ImportFrom(module=None, names=[], level=1))
    return _text(node)


def _text(node: ast.expr) -> str | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return None
