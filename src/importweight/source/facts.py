"""Gather all that the analysis needs to know about one first-party file."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Literal

from importweight.model.facts import Definition, SourceFile, Statement
from importweight.source import effects, known_calls
from importweight.source.bindings import find_imports, is_pinned
from importweight.source.marks import COSTLY
from importweight.source.origins import Origins
from importweight.source.parsing import (
    DEFINITIONS,
    Function,
    Import,
    Parsed,
    base_name,
    dotted,
    evaluated,
    is_guard,
    last_name,
    statements,
)
from importweight.source.references import Reference, bound_names, find_references
from importweight.source.skipped_lines import find_skipped_lines
from importweight.source.top_level import effect_statements, first_effect
from importweight.source.traits import find_traits
from importweight.source.trees import walk

_IMMUTABLE_CALLS = re.compile(
    r"str|int|float|bool|len|tuple|frozenset|pathlib\..*|os\.path\..*|os\.(getenv|cpu_count)"
    r"|os\.environ\.get|re\.compile|torch\.device"
)


def describe(parsed: Parsed) -> SourceFile:
    return _described(parsed, whole=True)


def outline(parsed: Parsed) -> SourceFile:
    """What the file does at import, without what is inside its functions."""
    return _described(parsed, whole=False)


def _described(parsed: Parsed, whole: bool) -> SourceFile:
    try:
        return _gather(parsed, whole)
    except RecursionError:
        reason = "the file is nested too deeply to be understood"
        return SourceFile(parsed.file, parsed.module, "", read_only=reason)


def _gather(parsed: Parsed, whole: bool) -> SourceFile:
    references = find_references(parsed, in_functions=whole)
    variables = _variables(parsed)
    by_line = _references_at_import(references)
    tops = {}
    for top in _tops(parsed):
        if whole or _belongs_in_outline(top, by_line[top.lineno]):
            tops[top] = list(evaluated(top))
    origins = Origins(parsed, (node for nodes in tops.values() for node in nodes))
    facts = tuple(
        _statement(origins, nodes, by_line[top.lineno], variables) for top, nodes in tops.items()
    )
    guarded = [node for top in parsed.tree.body if is_guard(top) for node in walk(top)]
    defined = _definitions(origins, references, variables) if whole else _headings(parsed)
    effect = first_effect(parsed.tree)
    return SourceFile(
        file=parsed.file,
        module=parsed.module,
        digest=parsed.digest,
        guard_line=parsed.guard.lineno if parsed.guard else None,
        imports=find_imports(parsed, references),
        statements=facts,
        definitions=(*defined, *_assigned(facts)),
        late_imports=_late_imports(parsed),
        guard_paths=_guard_paths(parsed, references, guarded),
        exports=tuple(_exports(parsed)),
        traits=tuple(find_traits(parsed, references)) if whole else (),
        first_effect=effect.lineno if effect else None,
        skipped_lines=tuple(find_skipped_lines(parsed)),
        is_outline=not whole,
    )


def _references_at_import(references: list[Reference]) -> dict[int, list[Reference]]:
    """Those that a worker's import evaluates, by the first line of their top-level statement."""
    by_line: dict[int, list[Reference]] = defaultdict(list)
    for reference in references:
        if not (reference.function or reference.guarded):
            by_line[reference.top.lineno].append(reference)
    return by_line


def _belongs_in_outline(top: ast.stmt, references: list[Reference]) -> bool:
    """Most definitions call nothing at import, and an outline has no more to say of those."""
    return not isinstance(top, DEFINITIONS) or any(each.called for each in references)


def _late_imports(parsed: Parsed) -> tuple[str, ...]:
    """What the file imports inside functions or under its guard."""
    early = set(statements(parsed.tree.body))
    targets: set[str] = set()
    for node in parsed.imports:
        if node not in early:
            targets.update(parsed.targets(node))
    return tuple(sorted(targets))


def _tops(parsed: Parsed) -> Iterator[ast.stmt]:
    """The top-level statements other than imports. Those that share a line count as one."""
    for line, group in groupby(parsed.tree.body, key=lambda node: node.lineno):
        nodes = list(group)
        if not all(isinstance(node, Import) for node in nodes):
            block = ast.If(
                ast.Constant(True), nodes, [], lineno=line, end_lineno=nodes[-1].end_lineno
            )
            yield block if nodes[1:] else nodes[0]


def _statement(
    origins: Origins, nodes: list[Any], references: list[Reference], variables: set[str]
) -> Statement:
    """`nodes` are all that the statement evaluates, itself first."""
    parsed, node = origins.parsed, nodes[0]
    does = effects.judge(origins, nodes, variables)
    calls = [each for each in nodes if isinstance(each, ast.Call)]
    end = node.end_lineno or node.lineno
    running = [node] if not is_guard(node) else node.orelse
    return Statement(
        line=node.lineno,
        end_line=end,
        text=parsed.quote(node)[:200],
        kind=_kind(node, nodes),
        binds=tuple(sorted({name for name, _ in bound_names(running)})),
        reads=_paths(references),
        calls=_paths([each for each in references if each.called]),
        changes=does.changes,
        updates=does.updates,
        touches=does.touches,
        effect=does.effect,
        bare_calls=does.bare_calls,
        is_one_call=isinstance(node, ast.Expr) and isinstance(node.value, ast.Call),
        is_for_effect=any(effect_statements([node])),
        may_register=effects.may_register(parsed, nodes),
        writes=does.writes,
        builds=does.builds,
        starts_workers=does.starts_workers,
        has_imports=any(isinstance(each, Import | Function | ast.ClassDef) for each in nodes),
        pinned=is_pinned(parsed, node.lineno, end),
        alters=does.alters,
        orders_a_set=effects.orders_a_set(origins, nodes),
        makes_class=any(known_calls.makes_class(origins, call) for call in calls),
        makes_shared=any(known_calls.makes_shared_object(origins, call) for call in calls),
    )


def _kind(
    node: ast.stmt, nodes: list[ast.AST]
) -> Literal["work", "definition", "constant", "guard"]:
    if is_guard(node):
        return "guard"
    if isinstance(node, Function | ast.ClassDef):
        return "definition"
    simple = isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Pass)
    return "constant" if simple and not any(isinstance(n, COSTLY) for n in nodes) else "work"


def _paths(references: list[Reference]) -> tuple[str, ...]:
    return tuple(sorted({each.path for each in references}))


def _guard_paths(
    parsed: Parsed, references: list[Reference], nodes: list[ast.AST]
) -> tuple[str, ...]:
    """What the guard imports for itself is given as an absolute path too."""
    own = {n: v for node in nodes if isinstance(node, Import) for n, v in parsed.bound_by(node)}
    paths = {each.path for each in references if each.guarded}
    parts = [path.partition(".") for path in paths]
    paths.update(f"@{own[root]}{dot}{rest}" for root, dot, rest in parts if root in own)
    return tuple(sorted(paths))


def _variables(parsed: Parsed) -> set[str]:
    """The module's globals that hold something which can be changed in place."""
    names = set()
    for node in parsed.tree.body:
        assigned = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
        if assigned is None or not _is_immutable(parsed, assigned):
            names |= {n for n, by in bound_names([node]) if not isinstance(by, Import | Function)}
    return names


def _is_immutable(parsed: Parsed, value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        return bool(_IMMUTABLE_CALLS.fullmatch(parsed.absolute(value.func)))
    if isinstance(value, ast.BinOp):
        sides = [_is_immutable(parsed, side) for side in (value.left, value.right)]
        return sides[1] if isinstance(value.op, ast.Div) else all(sides)
    if isinstance(value, ast.Tuple):
        return all(_is_immutable(parsed, each) for each in value.elts)
    return isinstance(value, ast.Constant | ast.JoinedStr | ast.UnaryOp | ast.Compare)


def _definitions(
    origins: Origins, references: list[Reference], variables: set[str]
) -> Iterator[Definition]:
    paths: dict[str, set[str]] = defaultdict(set)
    passed = set()  # The names that are used other than by being called.
    for reference in references:
        if reference.annotates is None:
            paths[reference.owner].add(reference.path)
        if not reference.called or "." in reference.path:
            passed.add(reference.path.partition(".")[0])
    for name, node in _functions_and_classes(origins.parsed):
        yield _definition(origins, name, node, paths[name], variables, is_passed=name in passed)


def _functions_and_classes(parsed: Parsed) -> Iterator[tuple[str, Function | ast.ClassDef]]:
    """Those that a worker defines, in the order of the text, with each class's methods."""
    running = [node for node in parsed.tree.body if not is_guard(node)]
    defined = [node for _, node in bound_names(running) if isinstance(node, DEFINITIONS)]
    for node in sorted(defined, key=lambda node: node.lineno):
        yield node.name, node
        if isinstance(node, ast.ClassDef):
            for method, member in bound_names(node.body):
                if isinstance(member, Function):
                    yield f"{node.name}.{method}", member


def _definition(
    outer: Origins,
    name: str,
    node: Function | ast.ClassDef,
    paths: set[str],
    variables: set[str],
    is_passed: bool,
) -> Definition:
    """`paths` are those that its body uses."""
    parsed = outer.parsed
    kind: Literal["class", "method", "function"]
    if isinstance(node, ast.ClassDef):
        kind, bases, nodes, running = "class", node.bases, list(evaluated(node)), []
    else:
        kind, bases, nodes = "method" if "." in name else "function", [], walk(node)
        running = _run_by_calling(node, nodes)

    rebinds = {found for each in nodes if isinstance(each, ast.Global) for found in each.names}
    local = {found for found, _ in bound_names(node.body)} - rebinds
    local.update(each.arg for each in nodes if isinstance(each, ast.arg))
    origins = Origins(parsed, nodes, outer, local)
    does = effects.judge(origins, nodes, variables - local)
    calls = [each for each in running if isinstance(each, ast.Call)]

    heading = {dotted(getattr(each, "func", each)) for each in (*node.decorator_list, *bases)}
    attributes = {each.attr for each in nodes if isinstance(each, ast.Attribute)}
    if "getattr" in paths:
        attributes.add("*")
    is_plainly_decorated = all(
        known_calls.is_harmless_decorator(parsed, each) for each in node.decorator_list
    )
    return Definition(
        name=name,
        kind=kind,
        line=node.lineno,
        paths=tuple(sorted((paths | heading) - {""})),
        attributes=tuple(sorted(attributes)),
        bases=tuple(map(base_name, bases)),
        rebinds=tuple(sorted(rebinds)),
        changes=does.changes,
        updates=does.updates,
        touches=does.touches,
        alters=does.alters,
        effect=does.effect,
        bare_calls=does.bare_calls,
        writes=does.writes,
        starts_workers=does.starts_workers,
        orders_a_set=effects.orders_a_set(origins, running),
        makes_shared=any(known_calls.makes_shared_object(origins, call) for call in calls),
        escapes=is_passed or not is_plainly_decorated,
        is_passed=is_passed,
    )


def _headings(parsed: Parsed) -> Iterator[Definition]:
    for _, node in bound_names(top for top in parsed.tree.body if not is_guard(top)):
        if isinstance(node, DEFINITIONS):
            kind: Literal["class", "function"] = (
                "class" if isinstance(node, ast.ClassDef) else "function"
            )
            yield Definition(node.name, kind, node.lineno)


def _run_by_calling(node: Function | ast.ClassDef, nodes: list[ast.AST]) -> list[ast.AST]:
    """Of its `nodes`, not those of the functions inside it, such as a decorator's wrapper."""
    if any(isinstance(each, Function) for each in nodes[1:]):
        return [each for statement in node.body for each in evaluated(statement)]
    return nodes


def _assigned(facts: tuple[Statement, ...]) -> Iterator[Definition]:
    for statement in facts:
        if statement.kind != "definition":
            for name in sorted({*statement.binds, *statement.changes, *statement.updates}):
                yield Definition(name, "variable", statement.line, statement.reads)


def _exports(parsed: Parsed) -> Iterator[str]:
    if "__all__" not in parsed.text:
        return
    for node in statements(parsed.tree.body):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr):
            parts = walk(node)
            if "__all__" in map(last_name, parts):
                yield from (str(each.value) for each in parts if isinstance(each, ast.Constant))
