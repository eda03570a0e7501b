"""What a worker could skip in a file: its imports, and the definitions that alone use them."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from importweight.model.experiment import ImportKey
from importweight.source.bindings import is_pinned
from importweight.source.parsing import (
    Function,
    Import,
    Parsed,
    dotted,
    is_guard,
    is_type_checking,
    root_name,
    statements,
)
from importweight.source.top_level import effect_statements, first_effect


@dataclass(frozen=True)
class ImportSite:
    """One name of an import statement."""

    key: ImportKey
    lines: range
    text: str
    """The statement that would import this name alone."""
    bound: str
    """The global that it sets."""
    is_pinned: bool
    is_mentioned: bool
    """False if the file never uses that global."""

    @property
    def binds_package(self) -> bool:
        """True for `import a.b`, which sets `a` whether or not `b` is ever used."""
        return "." in self.key.module and self.text == f"import {self.key.module}"


@dataclass(frozen=True)
class WaitingClass:
    """A class that need not be made for as long as its bases are skipped."""

    name: str
    lines: range
    bases: tuple[str, ...]
    """The global with which each base's name begins."""


@dataclass(frozen=True)
class Effect:
    line: int
    text: str


@dataclass
class TopLevel:
    sites: list[ImportSite] = field(default_factory=list)
    classes: list[WaitingClass] = field(default_factory=list)
    unrun: list[range] = field(default_factory=list)
    """The lines that a worker never runs."""
    annotations: dict[tuple[int, str], str] = field(default_factory=dict)
    """By line and global, the definition that names it in a plain annotation and no other way."""


def find_effect(parsed: Parsed) -> Effect | None:
    """A file that cannot be read may do anything."""
    try:
        statement = first_effect(parsed.tree)
        return Effect(statement.lineno, parsed.quote(statement)) if statement else None
    except SyntaxError:
        return Effect(1, "")


def read_top_level(parsed: Parsed, holder: str) -> TopLevel:
    """`holder` is the module's name in a worker. Of an unreadable file nothing is skipped."""
    try:
        tree = parsed.tree
    except SyntaxError:
        return TopLevel()
    at_import = list(statements(tree.body))
    in_classes = {
        id(inner)
        for each in at_import
        if isinstance(each, ast.ClassDef)
        for inner in statements(each.body)
    }
    outermost = [each for each in at_import if id(each) not in in_classes]
    mentioned = _mentioned(tree)
    found = TopLevel(annotations=dict(_plain_annotations(outermost)))
    for statement in outermost:
        if isinstance(statement, Import) and not getattr(statement, "is_lazy", False):
            found.sites += _sites(parsed, holder, statement, mentioned)
        elif is_guard(statement) or is_type_checking(statement):
            found.unrun.append(range(statement.body[0].lineno, _lines(statement.body[-1]).stop))
    imported = {site.bound for site in found.sites}
    for statement in tree.body:
        if isinstance(statement, ast.ClassDef) and _can_wait(statement, imported):
            bases = tuple(map(root_name, statement.bases))
            found.classes.append(WaitingClass(statement.name, _lines(statement), bases))
            imported.add(statement.name)
    return found


def _lines(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _mentioned(tree: ast.Module) -> set[str]:
    """Names in the code, and texts too, since `__all__` and annotations may be text."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.add(node.value.partition(".")[0])
    return names


def _sites(parsed: Parsed, holder: str, node: Import, mentioned: set[str]) -> Iterator[ImportSite]:
    lines = _lines(node)
    # A package imports names so that others can use them.
    is_package = parsed.path.name == "__init__.py"
    for alias, (bound, _) in zip(node.names, parsed.bound_by(node), strict=True):
        if isinstance(node, ast.ImportFrom):
            key = ImportKey(holder, parsed.origin(node), alias.name)
            text = ast.unparse(ast.ImportFrom(node.module, [alias], node.level))
        else:
            key = ImportKey(holder, alias.name, "")
            text = ast.unparse(ast.Import([alias]))
        is_mentioned = bound in mentioned or (is_package and isinstance(node, ast.ImportFrom))
        yield ImportSite(
            key, lines, text, bound, is_pinned(parsed, lines[0], lines[-1]), is_mentioned
        )


def _can_wait(node: ast.ClassDef, imported: set[str]) -> bool:
    """A decorator or a metaclass would be given the stand-in, and an effect would be lost."""
    has_plain_bases = all(dotted(base) and root_name(base) in imported for base in node.bases)
    is_plain = not (node.decorator_list or node.keywords or any(effect_statements(node.body)))
    return bool(node.bases) and has_plain_bases and is_plain


def _plain_annotations(block: list[ast.stmt]) -> Iterator[tuple[tuple[int, str], str]]:
    """Evaluating `x: pandas.DataFrame` only stores the value, so a stand-in will do."""
    for owner in block:
        if not isinstance(owner, Function | ast.ClassDef) or owner.decorator_list:
            continue
        for function in owner.body if isinstance(owner, ast.ClassDef) else [owner]:
            if isinstance(function, Function) and not function.decorator_list:
                yield from ((use, owner.name) for use in _only_annotated(function))


def _only_annotated(function: Function) -> set[tuple[int, str]]:
    arguments = [node for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    written = filter(None, [function.returns, *(each.annotation for each in arguments)])
    plain = {id(node) for each in written if dotted(each) for node in ast.walk(each)}
    kinds: dict[tuple[int, str], set[bool]] = defaultdict(set)
    for part in filter(None, [function.args, function.returns]):
        for node in ast.walk(part):
            if isinstance(node, ast.Name):
                kinds[node.lineno, node.id].add(id(node) in plain)
    return {use for use, are_plain in kinds.items() if are_plain == {True}}
