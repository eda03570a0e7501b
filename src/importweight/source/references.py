"""Find every use of a module's global names, by Python's own rules of scope."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from importweight.source.known_calls import runs_command
from importweight.source.parsing import (
    DEFINITIONS,
    Function,
    Import,
    Parsed,
    dotted,
    is_guard,
    is_type_checking,
)
from importweight.source.trees import children

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# The commonest nodes that bind nothing themselves.
_PLAIN = {ast.Constant, ast.Call, ast.Attribute, ast.BinOp, ast.Assign, ast.Tuple, ast.Subscript}


@dataclass(frozen=True, slots=True)
class Reference:
    path: str
    line: int
    called: bool
    top: ast.stmt
    owner: str
    """The top-level function or class, or `Class.method`, that it stands in."""
    function: Function | None
    """The innermost function whose body it stands in."""
    guarded: bool
    in_lambda: bool
    shadowed: bool
    """It stands in a class body that binds the same name."""
    annotates: ast.AST | None
    """The function, class or module that stores the annotation which it is part of."""


@dataclass
class _Scope:
    kind: Literal["function", "class", "other"]
    names: set[str]
    node: ast.AST
    imported: dict[str, str] = field(default_factory=dict)
    declared_global: set[str] = field(default_factory=set)


def bound_names(block: Iterable[ast.AST]) -> Iterator[tuple[str, ast.AST]]:
    """The names that a block binds or deletes in its own scope, each with the node that does."""
    pending = list(block)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                yield node.id, node
        elif type(node) in _PLAIN:
            pending += children(node)
        elif isinstance(node, Import):
            yield from (((a.asname or a.name).partition(".")[0], node) for a in node.names)
        elif isinstance(node, DEFINITIONS):
            yield node.name, node
        elif isinstance(node, ast.Global):
            yield from ((name, node) for name in node.names)
        elif isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, ast.Lambda):
            captured = getattr(node, "name", None) or getattr(node, "rest", None)
            if isinstance(captured, str):
                yield captured, node
            pending += children(node)


def find_references(parsed: Parsed, in_functions: bool = True) -> list[Reference]:
    walker = _Walker(parsed, in_functions)
    for walker.top in parsed.tree.body:
        walker.visit(walker.top)
    return walker.found


class _Walker(ast.NodeVisitor):
    top: ast.stmt

    def __init__(self, parsed: Parsed, in_functions: bool) -> None:
        self.parsed, self.in_functions = parsed, in_functions
        self.found: list[Reference] = []
        self.scopes: list[_Scope] = []
        self.guarded = False
        self.annotates: ast.AST | None = None
        self.string_line = 0

    def generic_visit(self, node: ast.AST) -> None:
        for child in children(node):
            self.visit(child)

    def visit_all(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in nodes:
            if node is not None:
                self.visit(node)

    def visit_in(self, scope: _Scope, nodes: Iterable[ast.AST]) -> None:
        self.scopes.append(scope)
        self.visit_all(nodes)
        self.scopes.pop()

    def visit_annotations(self, holder: ast.AST, nodes: Iterable[ast.AST | None]) -> None:
        outer, self.annotates = self.annotates, holder
        self.visit_all(nodes)
        self.annotates = outer

    def note(self, path: str, line: int, called: bool = False) -> None:
        root, dot, rest = path.partition(".")
        shadowed = False
        for depth, scope in enumerate(reversed(self.scopes)):
            if scope.kind == "class":
                shadowed = shadowed or (depth == 0 and root in scope.names)
            elif root in scope.declared_global:
                break
            elif root in scope.imported:
                path = f"@{scope.imported[root]}{dot}{rest}"
                break
            elif root in scope.names:
                return
        nodes = [scope.node for scope in self.scopes]
        self.found.append(
            Reference(
                path,
                self.string_line or line,
                called,
                self.top,
                _owner(nodes),
                next((node for node in reversed(nodes) if isinstance(node, Function)), None),
                self.guarded,
                any(isinstance(node, ast.Lambda) for node in nodes),
                shadowed,
                self.annotates,
            )
        )

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Store):
            self.note(node.id, node.lineno)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if path := dotted(node):
            self.note(path, node.lineno)
        else:
            self.visit(node.value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.note(node.target.id, node.lineno)
        self.generic_visit(node)

    def visit_called(self, node: ast.expr) -> None:
        if path := dotted(node):
            self.note(path, node.lineno, called=True)
        else:
            self.visit(node)

    def visit_commands(self, node: ast.expr) -> None:
        """One function that the command line calls, or a table of them."""
        if isinstance(node, ast.Dict):
            self.visit_all(node.keys)
            commands = node.values
        else:
            commands = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
        for command in commands:
            self.visit_called(command)

    def visit_Call(self, node: ast.Call) -> None:
        self.visit_called(node.func)
        arguments = node.args
        if arguments and runs_command(self.parsed, node):
            self.visit_commands(arguments[0])
            arguments = arguments[1:]
        self.visit_all([*arguments, *node.keywords])
        if dotted(node.func) == "getattr" and node.args[1:] and (path := dotted(node.args[0])):
            name = node.args[1].value if isinstance(node.args[1], ast.Constant) else None
            if isinstance(name, str) and name.isidentifier():
                self.note(f"{path}.{name}", node.lineno)

    def visit_Constant(self, node: ast.Constant) -> None:
        if self.annotates is None or not isinstance(node.value, str) or self.string_line:
            return
        try:
            quoted = ast.parse(node.value.strip(), mode="eval")
        except (SyntaxError, ValueError):
            return
        self.string_line = node.lineno
        self.visit(quoted)
        self.string_line = 0

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        if is_type_checking(node):
            self.visit_annotations(node, node.body)
        elif node is self.top and is_guard(node):
            self.guarded = True
            self.visit_all(node.body)
            self.guarded = False
        else:
            self.visit_all(node.body)
        self.visit_all(node.orelse)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        holder = self.scopes[-1].node if self.scopes else self.parsed.tree
        self.visit_annotations(node if isinstance(holder, Function) else holder, [node.annotation])
        self.visit_all([node.target, node.value])

    def visit_Import(self, node: Import) -> None:
        if self.scopes and self.annotates is None:
            for target in self.parsed.targets(node):
                self.note(f"@{target}", node.lineno)

    visit_ImportFrom = visit_Import

    def visit_FunctionDef(self, node: Function) -> None:
        for decorator in node.decorator_list:
            self.visit_called(decorator)
        self.visit_all([*node.args.defaults, *node.args.kw_defaults])
        self.visit_all(getattr(node, "type_params", []))
        parameters = _parameters(node.args)
        self.visit_annotations(node, [*(each.annotation for each in parameters), node.returns])
        if not self.in_functions:
            return
        scope = _Scope("function", {each.arg for each in parameters}, node)
        for name, binder in bound_names(node.body):
            scope.names.add(name)
            if isinstance(binder, ast.Global):
                scope.declared_global.add(name)
            elif isinstance(binder, Import):
                scope.imported.update(self.parsed.bound_by(binder))
        self.visit_in(scope, node.body)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self.visit_all([*node.args.defaults, *node.args.kw_defaults])
        names = {each.arg for each in _parameters(node.args)}
        names.update(name for name, _ in bound_names([node.body]))
        self.visit_in(_Scope("other", names, node), [node.body])

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        for decorator in node.decorator_list:
            self.visit_called(decorator)
        self.visit_all([*node.bases, *node.keywords, *getattr(node, "type_params", [])])
        names = {name for name, _ in bound_names(node.body)}
        self.visit_in(_Scope("class", names, node), node.body)

    def visit_ListComp(self, node: _Comprehension) -> None:
        first, *others = node.generators
        self.visit(first.iter)
        names = {name for name, _ in bound_names(each.target for each in node.generators)}
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self.visit_in(_Scope("other", names, node), [*first.ifs, *others, *filter(None, results)])

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp


def _parameters(arguments: ast.arguments) -> list[ast.arg]:
    stars = filter(None, [arguments.vararg, arguments.kwarg])
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *stars]


def _owner(scopes: list[ast.AST]) -> str:
    if not scopes or not isinstance(scopes[0], Function | ast.ClassDef):
        return ""
    if isinstance(scopes[0], ast.ClassDef) and scopes[1:] and isinstance(scopes[1], Function):
        return f"{scopes[0].name}.{scopes[1].name}"
    return scopes[0].name
