"""The imports that entries make inside their functions, as they work."""

import ast
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from importweight.model.trace import Entry, InnerImport
from importweight.source.entries.import_calls import modules_imported_by
from importweight.source.entries.names import CodePlace, Resolver
from importweight.source.parsing import Function
from importweight.source.trees import walk

_CALLED_IN_WORKER = ("__setstate__", "__getitem__", "__getitems__", "__iter__", "__call__", "run")
_BRANCHING = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.comprehension)


def find_inner_imports(names: Resolver, entries: Iterable[Entry]) -> tuple[InnerImport, ...]:
    pending = [
        pair
        for entry in entries
        if entry.role in ("entry", "payload")
        for pair in _starts(names, entry)
    ]
    seen = set(pending)
    found: dict[InnerImport, bool] = {}  # Each import, and whether some way to it is sure.
    for site, is_always in pending:
        assert site.function is not None
        sure = set(_surely_run(site.function.body)) if is_always else set()
        for node in walk(site.function):
            for each in _imports_made_by(site, node):
                key = replace(each, always=False)
                found[key] = found.get(key, False) or (each.always and node in sure)
            callee = names.callee(site, node) if isinstance(node, ast.Call) else None
            if callee and (callee, node in sure) not in seen:
                seen.add((callee, node in sure))
                pending.append((callee, node in sure))
    return tuple(replace(each, always=always) for each, always in found.items())


def _starts(names: Resolver, entry: Entry) -> Iterator[tuple[CodePlace, bool]]:
    """What travels inside an entry may never be called."""
    defined, is_always = names.definition(entry), entry.role == "entry"
    if defined and defined.function:
        yield defined, is_always
    elif defined:
        named = (entry.name or "").partition(".")[2]
        methods = (
            names.method(defined, name) for name in ([named] if named else _CALLED_IN_WORKER)
        )
        yield from ((each, is_always) for each in methods if each)


def _surely_run(block: list[ast.stmt]) -> Iterator[ast.AST]:
    for statement in block:
        if isinstance(statement, ast.With):
            yield from _surely_run(statement.body)
        elif not hasattr(statement, "body") and not isinstance(statement, ast.Match):
            nodes = walk(statement)
            yield from () if any(isinstance(each, _BRANCHING) for each in nodes) else nodes
        if not isinstance(statement, Function) and any(
            isinstance(n, ast.Return) for n in walk(statement)
        ):
            return


def _imports_made_by(site: CodePlace, node: ast.AST) -> Iterator[InnerImport]:
    """Here `always` says whether running the node surely makes that import."""
    parsed = site.parsed
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield InnerImport(alias.name, "", parsed.file, node.lineno, parsed.quote(node), True)
    elif isinstance(node, ast.ImportFrom):
        module, text = parsed.origin(node), parsed.quote(node)
        for alias in node.names:
            yield InnerImport(module, alias.name, parsed.file, node.lineno, text, True)
    elif isinstance(node, ast.Call):
        for each in modules_imported_by(site, node):
            text = ast.unparse(node)
            yield InnerImport(each.name, "", parsed.file, node.lineno, text, each.is_sure)
