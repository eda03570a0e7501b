"""Which variables of the project's modules a statement may change."""

from collections.abc import Collection, Iterable, Iterator

from importweight.model.facts import Definition, SourceFile, Statement
from importweight.source.code import Code, absolute

Variable = tuple[str, str]
"""A file, and a global name in it."""

_DEEPEST = 6


class SharedVariables:
    def __init__(self, code: Code) -> None:
        self.code = code

    def altered_by(
        self, source: SourceFile, statement: Statement, run: Collection[tuple[str, Definition]]
    ) -> set[Variable]:
        """`run` is what the statement calls, with the file of each."""
        found = self._variables(source, statement.alters)
        for file, definition in run:
            found |= self._variables(self.code.files[file], definition.alters)
            found |= {(file, name) for name in definition.rebinds}
        return found

    def is_logger(self, variable: Variable) -> bool:
        """Writing to a logger is a call whose result is dropped, and changes no value."""
        file, name = variable
        made_by = self.code.definitions_of(file, name)[:1]
        paths = [path for each in made_by for path in each.paths]
        return "logging.getLogger" in self._absolute(self.code.files[file], paths)

    def _absolute(self, source: SourceFile, paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            yield from (absolute(each, path) for _, each in self.code.bindings_of(source, path))

    def _variables(self, source: SourceFile, paths: Iterable[str]) -> set[Variable]:
        return {each for path in paths for each in self._resolve(source, path, 0)}

    def _resolve(self, source: SourceFile, path: str, depth: int) -> set[Variable]:
        """The variables that a path leads into, or that the call at its end may return."""
        name = path.removesuffix("()")
        ending = path[len(name) :]
        if depth > _DEEPEST or not name:
            return set()
        if name.startswith("@"):
            home = self.code.split(name[1:])
            return self._resolve(home[0], home[1] + ending, depth + 1) if home else set()
        root, _, rest = name.partition(".")
        definitions = self.code.definitions.get((source.file, root), [])
        holders = ("variable", "class") if rest and not ending else ("variable",)
        if any(each.kind in holders for each in definitions):
            aliases = {each.line for each in source.statements if each.kind == "constant"}
            others = (path for each in definitions if each.line in aliases for path in each.paths)
            behind = (self._resolve(source, path, depth + 1) for path in others)
            return {(source.file, root)}.union(*behind)
        further = [p for d in definitions if d.kind == "function" and ending for p in d.paths]
        further += [f"@{each}{ending}" for each in self._absolute(source, [name])]
        if not (definitions or further):
            stars = self.code.bindings.get((source.file, "*"), [])
            further = [f"@{star.module}.{path}" for _, star in stars]
        return {each for other in further for each in self._resolve(source, other, depth + 1)}
