"""Follow a dotted name to the module that defines it, and a variable to its values."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from importweight.model.trace import SCRIPT, Entry
from importweight.source.parsing import (
    Function,
    Parsed,
    base_name,
    dotted,
    is_guard,
    last_name,
    statements,
)
from importweight.source.project import Project
from importweight.source.references import bound_names
from importweight.source.trees import children

DEEPEST = 12


@dataclass(frozen=True)
class CodePlace:
    """A place in the code, from which variables can be followed to their values."""

    parsed: Parsed
    function: Function | None = None
    owner: ast.ClassDef | None = None
    """The class that `self` stands for."""

    @cached_property
    def parameters(self) -> list[str]:
        if self.function is None:
            return []
        given = self.function.args
        every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
        return [each.arg for each in every if each]

    def values(self, node: ast.expr) -> list[tuple["CodePlace", ast.expr]]:
        """All that is assigned to a variable, or to an attribute of `self`."""
        name, body = dotted(node), self.parsed.tree.body
        if name.startswith("self.") and self.owner:
            sites = [CodePlace(self.parsed, each, self.owner) for each in methods_of(self.owner)]
            return [(site, value) for site in sites for value in site.assigned(name)]
        if (local := self.assigned(name)) or name in self.parameters or not name:
            return [(self, value) for value in local]
        guarded = [each for top in body if is_guard(top) for each in top.body]
        pairs = assignments([*body, *guarded], later=False)
        return [(CodePlace(self.parsed), value) for target, value in pairs if target == name]

    def assigned(self, name: str) -> list[ast.expr]:
        pairs = assignments(self.function.body if self.function else [], later=True)
        return [value for target, value in pairs if target == name]


def assignments(block: list[ast.stmt], later: bool) -> Iterator[tuple[str, ast.expr]]:
    """Each name with what is put into it. A container stands for its items."""
    for node in statements(block, later):
        for target, value in _targets_and_values(node):
            for part in getattr(target, "elts", [target]):  # Each of `a, b = value`.
                if isinstance(part, ast.Subscript):
                    part = part.value
                if name := dotted(part):
                    yield name, value


def _targets_and_values(node: ast.stmt) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(node, ast.Assign):
        for target in node.targets:
            yield target, node.value
    elif isinstance(node, ast.AnnAssign) and node.value:
        yield node.target, node.value
    elif isinstance(node, ast.With):
        for item in node.items:
            if item.optional_vars:
                yield item.optional_vars, item.context_expr
    elif isinstance(node, ast.For):
        yield node.target, node.iter
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        yield from _added_to_a_list(node.value)


def _added_to_a_list(call: ast.Call) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(call.func, ast.Attribute) and call.func.attr in ("append", "extend"):
        for argument in call.args:
            yield call.func.value, argument


def methods_of(node: ast.ClassDef) -> list[Function]:
    return [each for each in node.body if isinstance(each, Function)]


def calls_in(parsed: Parsed) -> Iterator[tuple[CodePlace, ast.Call]]:
    pending: list[tuple[ast.AST, CodePlace]] = [(parsed.tree, CodePlace(parsed))]
    while pending:
        node, site = pending.pop()
        if isinstance(node, ast.Call):
            yield site, node
        elif isinstance(node, Function):
            site = CodePlace(parsed, node, site.owner)
        elif isinstance(node, ast.ClassDef):
            site = CodePlace(parsed, site.function, node)
        pending += [(child, site) for child in reversed(children(node))]


class Resolver:
    """What `script` defines is found in `__mp_main__`."""

    def __init__(self, project: Project, script: Parsed | None) -> None:
        self.project = project
        self.script = script
        self.top_level = cache(_top_level)

    def resolve(self, parsed: Parsed, path: str, depth: int = 0) -> Entry | None:
        """The module and top-level name that `path` leads to, through first-party re-exports."""
        root, dot, rest = path.partition(".")
        if not root or depth > DEEPEST:
            return None
        if root in self.top_level(parsed):
            return Entry(SCRIPT if parsed is self.script else parsed.module, root, guessed=True)
        if root in parsed.aliases:
            return self.resolve_absolute(parsed.aliases[root] + dot + rest, depth)
        stars = [t[:-2] for n in parsed.imports for t in parsed.targets(n) if t.endswith(".*")]
        homes = filter(None, map(self.project.first_party, stars))
        return next(filter(None, (self.resolve(each, path, depth + 1) for each in homes)), None)

    def resolve_absolute(self, path: str, depth: int = 0) -> Entry | None:
        parts = path.split(".")
        for end in range(len(parts) - 1, 0, -1):
            module = ".".join(parts[:end])
            if home := self.project.first_party(module):
                return self.resolve(home, ".".join(parts[end:]), depth + 1)
            if self.project.locate(module):
                return Entry(module, parts[end], guessed=True)
        return None

    def definition(self, entry: Entry | None) -> CodePlace | None:
        """The first-party function or class that an entry names."""
        if entry is None:
            return None
        home = self.script if entry.module == SCRIPT else self.project.first_party(entry.module)
        node = self.top_level(home).get((entry.name or "").partition(".")[0]) if home else None
        if not (home and node):
            return None
        return (
            CodePlace(home, None, node) if isinstance(node, ast.ClassDef) else CodePlace(home, node)
        )

    def lineage(self, site: CodePlace) -> list[CodePlace]:
        """A class and its first-party bases, nearest first."""
        found = [site] if site.owner else []
        for each in found:
            bases = (self.definition(self.resolve(each.parsed, b)) for b in base_names(each))
            found += [b for b in bases if b and b.owner and b not in found][: DEEPEST - len(found)]
        return found

    def inherits(self, site: CodePlace, pattern: str) -> bool:
        """True if the class has a base whose absolute name matches."""
        return any(
            re.search(pattern, each.parsed.aliases.get(root, root) + dot + rest)
            for each in self.lineage(site)
            for root, dot, rest in (base.partition(".") for base in base_names(each))
        )

    def method(self, site: CodePlace, name: str) -> CodePlace | None:
        for each in self.lineage(site):
            for function in methods_of(each.owner) if each.owner else ():
                if function.name == name:
                    return CodePlace(each.parsed, function, each.owner)
        return None

    def callee(self, site: CodePlace, call: ast.Call) -> CodePlace | None:
        """The first-party function, method or constructor that a call runs."""
        path = dotted(call.func)
        holder = call.func.value if isinstance(call.func, ast.Attribute) else None
        if holder and dotted(holder) == "self":
            return self.method(site, last_name(call.func))
        if isinstance(holder, ast.Call) and dotted(holder.func) == "super":
            above = self.lineage(site)[1:]
            return self.method(above[0], last_name(call.func)) if above else None
        entry = self.resolve(site.parsed, path)
        found = self.definition(entry)
        if not (entry and found and found.owner):
            return found
        is_method = holder is not None and last_name(holder) == found.owner.name
        return self.method(found, last_name(call.func) if is_method else "__init__")


def base_names(site: CodePlace) -> list[str]:
    bases = site.owner.bases if site.owner else []
    return list(map(base_name, bases))


def _top_level(parsed: Parsed) -> dict[str, Function | ast.ClassDef]:
    bound = bound_names(node for node in parsed.tree.body if not is_guard(node))
    return {
        name: by for name, by in reversed(list(bound)) if isinstance(by, Function | ast.ClassDef)
    }
