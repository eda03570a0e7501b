"""Follow a value backwards through code, by the names under which it is handed on."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from importweight.source.parsing import Function, last_name

Signatures = Mapping[str, list[str]]
"""By the name of a function or class, the parameters that a call can fill by position."""


@dataclass(frozen=True)
class Handover:
    """An argument, an assignment, a default or a dictionary's entry."""

    name: str
    value: ast.expr
    is_assignment: bool = False


def parameters(function: Function) -> list[str]:
    names = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
    return names[1:] if names[:1] in (["self"], ["cls"]) else names


def handovers(scope: ast.AST, signatures: Signatures) -> Iterator[Handover]:
    for node in ast.walk(scope):
        if isinstance(node, ast.Call):
            yield from (Handover(each.arg, each.value) for each in node.keywords if each.arg)
            yield from by_position(node, signatures.get(last_name(node.func), []))
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if name := _text(key):
                    yield Handover(name, value)
        elif isinstance(node, ast.Assign):
            yield from (Handover(_name(target), node.value, True) for target in node.targets)
        elif isinstance(node, ast.AnnAssign) and node.value:
            yield Handover(_name(node.target), node.value, True)


def defaults(function: Function) -> Iterator[Handover]:
    arguments = function.args
    last = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
    named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return (Handover(each.arg, value) for each, value in (*last, *named) if value)


def by_position(call: ast.Call, names: list[str]) -> Iterator[Handover]:
    for name, value in zip(names, call.args, strict=False):
        if isinstance(value, ast.Starred):
            return
        yield Handover(name, value)


def sources(value: ast.expr) -> list[str]:
    """The variables, attributes and keys from which a number, or a list's length, may come."""
    if name := _name(value):
        return [name]
    if isinstance(value, ast.Call) and last_name(value.func) == "get" and value.args:
        return list(filter(None, [_text(value.args[0])]))
    return [name for part in _parts(value) for name in sources(part)]


def factor(value: ast.expr) -> int:
    """The largest number by which it multiplies what it is made of."""
    found = [factor(part) for part in _parts(value)]
    if isinstance(value, ast.BinOp) and isinstance(value.op, ast.Mult):
        found += filter(None, map(number, (value.left, value.right)))
    return max(found, default=1)


def is_always_multiplied(value: ast.expr) -> bool:
    """False for `n if is_training else n * 2`."""
    if isinstance(value, ast.IfExp):
        return factor(value.body) > 1 and factor(value.orelse) > 1
    return factor(value) > 1


def number(value: ast.expr | None) -> int | None:
    return value.value if isinstance(value, ast.Constant) and type(value.value) is int else None


def _parts(value: ast.expr) -> list[ast.expr]:
    if isinstance(value, ast.IfExp):
        return [value.body, value.orelse]
    if isinstance(value, ast.BinOp):
        return [value.left, value.right]
    if isinstance(value, ast.BoolOp):
        return value.values
    if isinstance(value, ast.ListComp | ast.GeneratorExp):
        return [each.iter for each in value.generators]
    # As in min(a, b) or range(n). What a method returns is its own affair.
    if isinstance(value, ast.Call) and isinstance(value.func, ast.Name):
        return value.args
    return []


def _name(node: ast.expr) -> str:
    return _text(node.slice) if isinstance(node, ast.Subscript) else last_name(node)


def _text(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
