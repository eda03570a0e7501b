"""The user's globals that a worker's code reads, and that only the parent has set or filled."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from importweight.capture.live.processes import Process
from importweight.model.trace import SCRIPT, Frame
from importweight.source.parsing import Function, Parsed, dotted, is_guard, statements
from importweight.source.references import bound_names

Files = Mapping[str, Parsed]
"""The user's files by module. The script is there under the name that it has in a worker."""

_FILLING_METHODS = ("append", "extend", "insert", "add", "update", "setdefault")


class ModuleGlobal(NamedTuple):
    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"


class UnsetGlobal(NamedTuple):
    name: str
    place: Frame
    is_empty: bool
    """True for a dict, list or set that is empty. Any other is missing or None."""


def find_unset_globals(worker: Process, files: Files) -> list[UnsetGlobal]:
    factory = worker.child.factory if worker.child else None
    if factory is None or factory.method == "fork" or worker.globals is None:
        return []
    unset = (factory.parent.globals or set()) - worker.globals
    if not unset:
        return []
    entries = [ModuleGlobal(each.module, each.name) for each in worker.entries if each.name]
    read = [each for each in _globals_read(files, entries) if str(each) in unset]
    return list(filter(None, (_describe(files[each.module], each) for each in read)))


def guarded_line(main: Parsed | None, name: str) -> int | None:
    """Where the script sets `name` in the parent alone: under the guard, or as a `global`."""
    body = main.tree.body if main else []
    guarded = [each for top in body if is_guard(top) for each in top.body]
    binders = [by for bound, by in bound_names(guarded) if bound == name.partition(".")[0]]
    nodes = (node for top in body for node in ast.walk(top))
    binders += [node for node in nodes if isinstance(node, ast.Global) and name in node.names]
    return min(filter(None, (getattr(each, "lineno", 0) for each in binders)), default=None)


def _describe(parsed: Parsed, unset: ModuleGlobal) -> UnsetGlobal | None:
    if unset.module == SCRIPT and (line := guarded_line(parsed, unset.name)):
        return UnsetGlobal(unset.name, Frame(parsed.file, line), is_empty=False)
    for statement in statements(parsed.tree.body):
        is_assignment = isinstance(statement, ast.Assign | ast.AnnAssign)
        if is_assignment and unset.name in dict(bound_names([statement])):
            is_none = isinstance(getattr(statement, "value", None), ast.Constant)
            return UnsetGlobal(unset.name, Frame(parsed.file, statement.lineno), not is_none)
    return None


def _globals_read(files: Files, entries: list[ModuleGlobal]) -> list[ModuleGlobal]:
    """By the entries, and by the functions and classes that they name in turn.

    One that any of them sets or fills is left out: it is a cache, filled on first use.
    """
    found = [each for each in dict.fromkeys(entries) if each.module in files]
    written = set()
    for owner in found:
        for function in _functions_of(files[owner.module], owner.name):
            filled = set(_filled_by(function))
            for node in _free_names(function):
                named = _resolve(files, owner.module, dotted(node))
                if named and named not in found:
                    found.append(named)
                if named and node in filled:
                    written.add(named)
    return [each for each in found if each not in written]


def _functions_of(parsed: Parsed, name: str) -> Iterator[Function]:
    for top in parsed.tree.body:
        if isinstance(top, Function) and top.name == name:
            yield top
        elif isinstance(top, ast.ClassDef) and top.name == name:
            methods = (each for each in top.body if isinstance(each, Function))
            # An object's constructor ran in the parent.
            yield from (each for each in methods if each.name != "__init__")


def _free_names(function: Function) -> Iterator[ast.expr]:
    """Its names and dotted names that are not local, nor imported by itself."""
    nodes = list(ast.walk(function))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    local -= {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute):
            root = dotted(node).partition(".")[0]
            if root and root not in local:
                yield node


def _filled_by(function: Function) -> Iterator[ast.expr]:
    """The expressions that it assigns to, or puts something into."""
    for node in ast.walk(function):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield node.value
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node
        elif isinstance(node, ast.Attribute) and node.attr in _FILLING_METHODS:
            yield node.value


def _resolve(files: Files, module: str, path: str) -> ModuleGlobal | None:
    """The global that `path` names in `module`, followed through the imports that pass it on."""
    for _ in files:  # Imports can form a loop.
        root, dot, rest = path.partition(".")
        if root not in files[module].aliases:
            return None if rest else ModuleGlobal(module, root)
        module, _, path = (files[module].aliases[root] + dot + rest).rpartition(".")
        if module not in files:
            return None
    return None
