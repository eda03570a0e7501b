"""Judge what a piece of code does beyond computing values, by its form.

An assignment into an object changes it. A method call whose result is dropped is made in order to
change its object. Any other call only may change what it is given.
"""

import ast
import builtins
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from importweight.source import known_calls
from importweight.source.origins import CALLED, Origins
from importweight.source.parsing import Function, Parsed, dotted, root_name

_CHANGING_BUILTINS = ("setattr", "delattr", "next")
_ORDERING_BUILTINS = ("list", "tuple", "enumerate", "zip")
_READING_MODULES = ("os.", "math.", "json.", "pathlib.", "shutil.", "glob.")


@dataclass(frozen=True)
class CodeEffects:
    """`model.facts.Statement` says what each field means."""

    effect: str
    changes: tuple[str, ...]
    updates: tuple[str, ...]
    touches: tuple[str, ...]
    alters: tuple[str, ...]
    bare_calls: tuple[str, ...]
    builds: str
    writes: bool
    starts_workers: bool


def judge(origins: Origins, nodes: Collection[ast.AST], variables: set[str]) -> CodeEffects:
    """`variables` are the module's own globals that could be changed in place."""
    seen = _Seen(origins)
    for node in nodes:
        seen.note(node)
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    builds = (known_calls.what_it_builds(origins, call) for call in calls)
    return CodeEffects(
        effect=seen.effect,
        changes=_among(variables, seen.changed),
        updates=_among(variables, seen.updated),
        touches=_among(variables, seen.touched),
        alters=_globals(origins, seen.changed | seen.updated),
        bare_calls=tuple(sorted(seen.bare_calls)),
        builds=next(filter(None, builds), ""),
        writes=any(known_calls.writes_file(origins, call) for call in calls),
        starts_workers=any(known_calls.starts_workers(origins, call) for call in calls),
    )


@dataclass
class _Seen:
    """The paths of the objects that some code changes, updates or touches."""

    origins: Origins
    effect: str = ""
    changed: set[str] = field(default_factory=set)
    updated: set[str] = field(default_factory=set)
    touched: set[str] = field(default_factory=set)
    bare_calls: set[str] = field(default_factory=set)

    def note(self, node: ast.AST) -> None:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            self._note_assignment_into(node.value)
            self.changed.update(filter(None, [dotted(node)]))
        elif isinstance(node, ast.Subscript) and self._fills_itself(node.value):
            self.changed |= self.origins.of(node.value)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            self.changed.add(node.target.id)
            self.touched |= self.origins.of(node.target)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self._note_bare_call(node.value)
        elif isinstance(node, ast.Call):
            self._note_call(node)

    def _note_assignment_into(self, holder: ast.expr) -> None:
        self.changed |= self.origins.of(holder)
        self.effect = self.effect or _assigns_outside(self.origins, holder)

    def _fills_itself(self, table: ast.expr) -> bool:
        """Reading from a defaultdict adds to it."""
        return f"collections.defaultdict{CALLED}" in self.origins.resolve(table)

    def _note_bare_call(self, call: ast.Call) -> None:
        if isinstance(call.func, ast.Attribute):
            self.updated |= self.origins.of(call.func.value)
        if path := imported_callee(self.origins.parsed, call):
            self.bare_calls.add(path)

    def _note_call(self, call: ast.Call) -> None:
        path = self.origins.parsed.absolute(call.func)
        if isinstance(call.func, ast.Attribute):
            self.touched |= self.origins.of(call.func.value)
        if path in _CHANGING_BUILTINS and call.args:
            self._note_assignment_into(call.args[0])
        elif not (hasattr(builtins, path) or path.startswith(_READING_MODULES)):
            for argument in (*call.args, *(each.value for each in call.keywords)):
                # A part, such as `args.lr`, is seldom more than a number. If it does change,
                # comparing two workers shows that.
                if not isinstance(argument, ast.Attribute | ast.Subscript):
                    self.touched |= self.origins.of(argument)


def imported_callee(parsed: Parsed, call: ast.Call) -> str:
    """The absolute name of what is called, if that came through an import."""
    return parsed.absolute(call.func) if root_name(call.func) in parsed.aliases else ""


def may_register(parsed: Parsed, nodes: Iterable[ast.AST]) -> bool:
    """True if an unknown decorator is applied, or a call is made whose result is dropped."""
    for node in nodes:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if dotted(node.value.func) != "print":
                return True
        elif isinstance(node, Function | ast.ClassDef):
            for decorator in node.decorator_list:
                is_harmless = known_calls.is_harmless_decorator(parsed, decorator)
                if not (is_harmless or known_calls.is_compiler(parsed, decorator)):
                    return True
    return False


def orders_a_set(origins: Origins, nodes: Iterable[ast.AST]) -> bool:
    """True if the code puts a set in order, which comes out differently in each process.

    Processes that are compared share the seed of their hashes, so no comparison shows this.
    """
    sorted_anyway: set[ast.AST] = set()  # A node comes before those inside it.
    for node in nodes:
        if node in sorted_anyway:
            continue
        ordered: list[ast.expr] = []
        if isinstance(node, ast.ListComp):
            ordered = [node.generators[0].iter]
        elif isinstance(node, ast.Call) and dotted(node.func) in _ORDERING_BUILTINS:
            ordered = node.args
        elif isinstance(node, ast.Call) and dotted(node.func) == "sorted":
            sorted_anyway.update(node.args)
        if any(_is_set(origins, each) for each in ordered):
            return True
    return False


def _is_set(origins: Origins, node: ast.expr) -> bool:
    for value in origins.assigned_to(node) or [node]:
        is_made = isinstance(value, ast.Call) and dotted(value.func) in ("set", "frozenset")
        if is_made or isinstance(value, ast.SetComp | ast.Set):
            return True
    return False


def _among(variables: set[str], paths: set[str]) -> tuple[str, ...]:
    roots = {path.partition(".")[0] for path in paths}
    return tuple(sorted(roots & variables))


def _globals(origins: Origins, paths: set[str]) -> tuple[str, ...]:
    """What came through an import is made absolute."""
    found = set()
    for path in paths:
        root = path.removesuffix(CALLED).partition(".")[0]
        if root in origins.parsed.aliases:
            found.add(f"@{origins.parsed.aliases[root]}{path[len(root) :]}")
        elif root not in origins.local and not hasattr(builtins, root):
            found.add(path)
    return tuple(sorted(found))


def _assigns_outside(origins: Origins, holder: ast.expr) -> str:
    """Words for an assignment into `holder`, if that belongs to another module."""
    # `decimal.getcontext().prec = 4` counts. A variable that holds a call's result does not.
    paths = [path for path in origins.of(holder) if not path.endswith(CALLED)]
    if isinstance(holder, ast.Call):
        paths.append(dotted(holder.func))
    imported = [path for path in paths if path.partition(".")[0] in origins.parsed.aliases]
    return f"assigns into {min(imported)}" if imported else ""
