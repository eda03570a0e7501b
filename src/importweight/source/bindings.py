"""A file's module-level imports, and where each imported name is used."""

import ast
import re
from collections import defaultdict
from functools import cache

from importweight.model.facts import PINNED, Binding, ImportLine, Use
from importweight.source.known_calls import compiling_decorator, is_harmless_decorator
from importweight.source.parsing import Function, Import, Parsed, is_type_checking, statements
from importweight.source.references import Reference, bound_names

_KEEP = re.compile(r"#.*\bimportweight:\s*keep\b")


def is_pinned(parsed: Parsed, first: int, last: int) -> bool:
    """True if these lines, or a comment line just above them, say `# importweight: keep`."""
    above = parsed.lines[first - 2] if first > 1 else ""
    lines = [*parsed.lines[first - 1 : last], above if above.lstrip().startswith("#") else ""]
    return any(map(_KEEP.search, lines))


def find_imports(parsed: Parsed, references: list[Reference]) -> tuple[ImportLine, ...]:
    lines: dict[int, list[tuple[Import, ast.stmt]]] = defaultdict(list)
    for top in parsed.tree.body:
        if not isinstance(top, ast.ClassDef):
            for node in statements([top]):
                if isinstance(node, Import):
                    lines[node.lineno].append((node, top))
    names = _Names(parsed, references, [node for line in lines.values() for node, _ in line])
    return tuple(_import_line(parsed, names, line) for line in lines.values())


def _import_line(
    parsed: Parsed, names: "_Names", line: list[tuple[Import, ast.stmt]]
) -> ImportLine:
    first, top = line[0]
    last = line[-1][0].end_lineno or first.lineno
    lazy = bool(getattr(first, "is_lazy", False))
    obstacle = ""
    if is_pinned(parsed, first.lineno, last):
        obstacle = PINNED
    elif isinstance(top, ast.Try | ast.TryStar):
        obstacle = "it is in a try block"
    elif top is not first:
        obstacle = "it is inside another statement"
    elif isinstance(first, ast.ImportFrom) and first.module == "__future__":
        obstacle = "it is a __future__ import"
    elif lazy:
        obstacle = "it is lazy already, and the worker uses it"
    bindings = [names.binding(node, alias) for node, _ in line for alias in node.names]
    text = "; ".join(parsed.quote(node) for node, _ in line)
    if lazy:
        text = f"lazy {text}"
    return ImportLine(first.lineno, last, text, tuple(bindings), obstacle, lazy)


def _binders(parsed: Parsed) -> dict[str, list[ast.AST]]:
    """What binds each global name: a statement that runs at import, or a function's `global`."""
    binding = [node for node in parsed.tree.body if not is_type_checking(node) or node.orelse]
    if "global " in parsed.text:  # Most files have none, and are spared the search.
        every = statements(parsed.tree.body, later=True)
        binding += [node for node in every if isinstance(node, ast.Global)]
    binders: dict[str, list[ast.AST]] = defaultdict(list)
    for name, binder in bound_names(binding):
        binders[name].append(binder)
    return binders


class _Names:
    """The global names of one file: who binds each, and who uses it."""

    def __init__(self, parsed: Parsed, references: list[Reference], imports: list[Import]) -> None:
        self.parsed = parsed
        self.references: dict[str, list[Reference]] = defaultdict(list)
        for reference in references:
            self.references[reference.path.partition(".")[0]].append(reference)
        self.binders = _binders(parsed)
        plain = [node for node in imports if isinstance(node, ast.Import)]
        self.modules = {a.name for node in plain for a in node.names if not a.asname}
        self._bound_by = cache(lambda node: dict(parsed.bound_by(node)))
        self._closest = cache(self._closest_module)
        self._rebinding = cache(self._other_binding)
        self.last_star = max((n.lineno for n in imports if n.names[0].name == "*"), default=0)
        self.reads_locals = {
            each.function
            for name in ("locals", "vars")
            if f"{name}()" in parsed.text
            for each in self.references[name]
        }

    def binding(self, node: Import, alias: ast.alias) -> Binding:
        name = (alias.asname or alias.name).partition(".")[0]
        from_import = isinstance(node, ast.ImportFrom)
        module = self.parsed.origin(node) if isinstance(node, ast.ImportFrom) else alias.name
        attribute = alias.name if from_import else None
        if name == "*":
            return Binding(name, module, attribute, obstacle="it is a star import")
        references = self.references[name]
        if not from_import and not alias.asname:
            references = [each for each in references if self._serves(module, each.path)]
        uses = {self._use(each, node.lineno): None for each in references}
        distinct = {(u.path, u.place, u.holder, u.obstacle): u for u in reversed(uses)}
        obstacle = self._rebinding(name, self._bound_by(node)[name])
        in_order = tuple(sorted(distinct.values(), key=lambda use: use.line))
        return Binding(name, module, attribute, bool(alias.asname), in_order, obstacle)

    def _serves(self, module: str, path: str) -> bool:
        """`import a` and `import a.b` both bind `a`. A use belongs to the closest match."""
        return self._closest(path) in (module, "") or module.startswith(f"{path}.")

    def _closest_module(self, path: str) -> str:
        while path and path not in self.modules:
            path = path.rpartition(".")[0]
        return path

    def _other_binding(self, name: str, value: str) -> str:
        for binder in self.binders[name]:
            if not isinstance(binder, Import) or self._bound_by(binder)[name] != value:
                return f"{name} is bound again on line {getattr(binder, 'lineno', '?')}"
        return ""

    def _use(self, reference: Reference, import_line: int) -> Use:
        path, line, function = reference.path, reference.line, reference.function
        obstacle = risk = ""
        if self.last_star > import_line:
            risk = "a later star import may bind the name again"
        never_evaluated = isinstance(reference.annotates, ast.AnnAssign | ast.If)
        if never_evaluated or (reference.annotates and not function and not reference.guarded):
            if self._reads_annotations(reference.annotates):
                obstacle = f"the annotation on line {line} is read at run time"
            return Use(path, line, "annotation", 0, obstacle)
        if function is not None:
            return self._use_in_function(reference, function, risk)
        if reference.guarded:
            return Use(path, line, "guard", reference.top.lineno, "", risk)
        if reference.in_lambda:
            obstacle = f"{path} is used by a module-level lambda on line {line}"
        return Use(path, line, "import", reference.top.lineno, obstacle)

    def _use_in_function(self, reference: Reference, function: Function, risk: str) -> Use:
        line, obstacle = reference.line, ""
        if compiler := compiling_decorator(self.parsed, function):
            obstacle = f"{function.name}() is compiled by @{compiler}, and can hold no import"
        elif reference.shadowed:
            obstacle = f"a class body uses and binds the name, on line {line}"
        elif self._reads_annotations(reference.annotates):
            risk = risk or f"line {line} is an annotation"
        if function in self.reads_locals:
            risk = f"{function.name}() reads its locals, and would see a new one"
        elif function.name == "__del__":
            risk = "__del__ may run when nothing can be imported any more"
        return Use(reference.path, line, "function", function.lineno, obstacle, risk)

    def _reads_annotations(self, holder: ast.AST | None) -> bool:
        """Decorators, base classes and metaclasses all may look at annotations."""
        if isinstance(holder, Function):
            decorators = holder.decorator_list
            return not all(is_harmless_decorator(self.parsed, each) for each in decorators)
        if isinstance(holder, ast.ClassDef):
            return bool(holder.decorator_list or holder.bases or holder.keywords)
        return False
