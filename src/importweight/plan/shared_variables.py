"""Which variables of the project's modules a statement may change."""

from collections.abc import Collection, Iterable, Iterator

from importweight.model.facts import Definition, SourceFile, Statement
from importweight.source.code import Code, absolute
from importweight.source.origins import CALLED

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
        name = path.removesuffix(CALLED)
        ending = path[len(name) :]
        if depth > _DEEPEST or not name:
            return set()
        if name.startswith("@"):
            if not (found := self.code.split(name[1:])):
                return set()  # It is a library's.
            home, rest = found
            return self._resolve(home, rest + ending, depth + 1)
        root = name.partition(".")[0]
        definitions = self.code.definitions.get((source.file, root), [])
        kinds = {each.kind for each in definitions}
        is_in_class = "class" in kinds and name != root and not ending
        variables = set()
        if "variable" in kinds or is_in_class:
            variables.add((source.file, root))
            further = _other_names_of(source, definitions)
        else:
            further = self._leads_to(source, name, ending, definitions)
        for other in further:
            variables |= self._resolve(source, other, depth + 1)
        return variables

    def _leads_to(
        self, source: SourceFile, name: str, ending: str, definitions: list[Definition]
    ) -> list[str]:
        """Where to look for a name that is no variable of this file."""
        paths = [f"@{each}{ending}" for each in self._absolute(source, [name])]
        for each in definitions:
            if each.kind == "function" and ending:  # It may return any global that it names.
                paths += each.paths
        if paths or definitions:
            return paths
        stars = self.code.bindings.get((source.file, "*"), [])
        return [f"@{star.module}.{name}{ending}" for _, star in stars]


def _other_names_of(source: SourceFile, definitions: list[Definition]) -> list[str]:
    """After `cfg = _C`, a change to `cfg` is one to `_C`."""
    plain_lines = {each.line for each in source.statements if each.kind == "constant"}
    return [path for each in definitions if each.line in plain_lines for path in each.paths]
