"""Follow names through first-party code: what can run, starting from here?"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from importweight.model.facts import Binding, Definition, ImportLine, SourceFile, Statement
from importweight.model.trace import SCRIPT, Entry, Trace

BindingKey = tuple[str, int, int]
"""A file, the line of an import in it, and the position of one name on that line."""

# These call no method of a subclass, apart from the special ones.
_PASSIVE_BASES = re.compile(
    r"torch\.utils\.data\.(dataset\.)?(Iterable)?Dataset|abc\.ABC|typing\.(Generic|Protocol)"
)


class PathInModule(NamedTuple):
    source: SourceFile
    rest: str
    """Empty if the path names the module itself."""


@dataclass
class Reached:
    bindings: set[BindingKey] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """Absolute dotted names that came through imports."""
    definitions: dict[tuple[str, Definition], None] = field(default_factory=dict)
    names: set[tuple[str, str]] = field(default_factory=set)
    """Files, with the global names that are read in them."""


class Code:
    """An index of a trace's source facts."""

    def __init__(self, trace: Trace) -> None:
        self.files = {source.file: source for source in trace.sources}
        self.traits = {trait for source in trace.sources for trait in source.traits}
        self._called: dict[tuple[str, tuple[str, ...]], Reached] = {}
        self.modules = {source.module: source for source in trace.sources}
        for module in trace.modules:
            if (module.first_party or module.name == SCRIPT) and module.file in self.files:
                self.modules[module.name] = self.files[module.file]
        self.definitions: dict[tuple[str, str], list[Definition]] = {}
        self.methods: dict[tuple[str, str], list[Definition]] = {}
        self.bindings: dict[tuple[str, str], list[tuple[BindingKey, Binding]]] = {}
        for source in trace.sources:
            self.add(source)

    def add(self, source: SourceFile) -> None:
        """Index a file, in place of what was known of it."""
        file = source.file
        self.files[file] = source
        definitions: dict[tuple[str, str], list[Definition]] = defaultdict(list)
        methods, bindings = definitions.copy(), defaultdict(list)
        for each in source.definitions:
            table = methods if each.kind == "method" else definitions
            table[file, each.name.partition(".")[0]].append(each)
        for line in source.imports:
            for key, binding in keyed(source, line):
                bindings[file, binding.name].append((key, binding))
        self.definitions.update(definitions)
        self.methods.update(methods)
        self.bindings.update(bindings)

    def definitions_of(self, file: str, name: str) -> list[Definition]:
        return self.definitions.get((file, name), [])

    def run_by_entries(self, entries: Iterable[Entry]) -> Reached:
        starts = []
        for entry in entries:
            source = self.modules.get(entry.module)
            if source and entry.name:
                starts.append((source, entry.name))
            elif source:
                starts += [(source, each.name) for each in self.files[source.file].definitions]
        return self.run_by_objects(starts)

    def run_by_objects(self, starts: Iterable[tuple[SourceFile, str]]) -> Reached:
        """As `run_by`, where a class stands for an object that the parent has built already."""
        return _Walk(self, at_import=False).run(starts, is_built=True)

    def run_by(self, starts: Iterable[tuple[SourceFile, str]], at_import: bool = False) -> Reached:
        """All that using these paths can run.

        A method counts once its class and its name have both come up. With `at_import`, what a
        variable merely holds does not count, nor methods that only a library would call.
        """
        return _Walk(self, at_import).run(starts)

    def called_by(self, source: SourceFile, statement: Statement) -> Reached:
        """All that a top-level statement runs."""
        key = (source.file, statement.calls)
        if key not in self._called:
            starts = [(source, path) for path in statement.calls]
            self._called[key] = self.run_by(starts, at_import=True)
        return self._called[key]

    def named_by(self, source: SourceFile, paths: Iterable[str]) -> Reached:
        """What these paths stand for, without all that the functions among them go on to use."""
        return _Lookup(self, at_import=True).run((source, path) for path in paths)

    def calls_at_import(
        self, statements: Iterable[tuple[SourceFile, Statement]]
    ) -> dict[tuple[str, Definition], Reached]:
        """Each definition that any of these statements runs, with what it uses directly.

        One walk serves them all, so a method counts for its class if any of them names it.
        """
        starts = ((source, path) for source, each in statements for path in each.calls)
        running = self.run_by(starts, at_import=True).definitions
        found = {}
        for file, each in running:
            found[file, each] = uses = self.named_by(self.files[file], each.paths)
            if each.kind == "class" or (each.kind == "method" and "*" in each.attributes):
                methods = self.methods.get((file, each.name.partition(".")[0]), [])
                uses.definitions.update({(file, m): None for m in methods if (file, m) in running})
        return found

    def split(self, path: str) -> PathInModule | None:
        """The first-party module that an absolute path leads into, and the rest of the path."""
        module = path
        while module:
            if module in self.modules:
                return PathInModule(self.modules[module], path[len(module) + 1 :])
            module = module.rpartition(".")[0]
        return None

    def bindings_of(self, source: SourceFile, path: str) -> list[tuple[BindingKey, Binding]]:
        candidates = self.bindings.get((source.file, path.partition(".")[0]), [])
        if len(candidates) < 2:
            return candidates
        return [(k, b) for k, b in candidates if any(u.path == path for u in b.uses)] or candidates


def keyed(source: SourceFile, line: ImportLine) -> list[tuple[BindingKey, Binding]]:
    return [((source.file, line.line, at), binding) for at, binding in enumerate(line.bindings)]


def absolute(binding: Binding, path: str) -> str:
    return binding.value + path[len(binding.name) :]


class _Walk:
    """`is_built` marks a class whose constructor need not run, and passes on to its bases."""

    def __init__(self, code: Code, at_import: bool) -> None:
        self.code = code
        self.at_import = at_import
        self.reached = Reached()
        self.pending: list[tuple[SourceFile, str, bool]] = []
        self.attributes: set[str] = set()
        self.waiting: dict[str, list[tuple[SourceFile, Definition, bool]]] = defaultdict(list)
        self.ready: list[tuple[SourceFile, Definition, bool]] = []
        self.seen: set[tuple[str, str | Definition, bool]] = set()

    def run(self, starts: Iterable[tuple[SourceFile, str]], is_built: bool = False) -> Reached:
        self.pending += [
            (s, path, is_built and not path.endswith(".__init__")) for s, path in starts
        ]
        while self.pending or self.ready:
            source, item, is_built = (self.ready or self.pending).pop()
            if (source.file, item, is_built) not in self.seen:
                self.seen.add((source.file, item, is_built))
                if isinstance(item, str):
                    self.follow(source, item, is_built)
                elif not (self.at_import and item.kind == "variable"):
                    self.enter(source, item, is_built and item.kind == "class")
        return self.reached

    def follow(self, source: SourceFile, path: str, is_built: bool) -> None:
        if path.startswith("@"):
            self.leave(path[1:], is_built)
            return
        root, *attributes = path.split(".")
        self.reached.names.add((source.file, root))
        self.mention(attributes)
        definitions = self.code.definitions_of(source.file, root)
        self.ready += [(source, each, is_built) for each in definitions]
        bindings = self.code.bindings_of(source, path)
        for key, binding in bindings:
            self.reached.bindings.add(key)
            self.leave(absolute(binding, path), is_built)
        if not (definitions or bindings):
            for _, star in self.code.bindings.get((source.file, "*"), []):
                if home := self.code.modules.get(star.module):
                    self.pending.append((home, path, is_built))

    def leave(self, path: str, is_built: bool) -> None:
        # Re-exports that go round in a circle would lengthen a path without end.
        if path.count(".") < 32:
            self.reached.paths.add(path)
            found = self.code.split(path)
            if found and found.rest:
                self.pending.append((*found, is_built))

    def mention(self, attributes: Iterable[str]) -> None:
        for name in attributes:
            self.attributes.add(name)
            self.ready += self.waiting.pop(name, [])

    def enter(self, source: SourceFile, definition: Definition, is_built: bool) -> None:
        self.reached.definitions[source.file, definition] = None
        self.pending += [(source, path, is_built) for path in definition.paths]
        self.mention(definition.attributes)
        methods = self.code.methods.get((source.file, definition.name.partition(".")[0]), [])
        if is_built or definition.kind == "method":
            methods = [each for each in methods if not each.name.endswith(".__init__")]
        if definition.kind == "method" and "*" in definition.attributes:
            self.ready += [(source, method, False) for method in methods]
        if definition.kind == "class":
            driven = not self.at_import and any(
                self.is_foreign(source, b) for b in definition.bases
            )
            for method in methods:
                name = method.name.partition(".")[2]
                runs = driven or name.endswith("__") or name in self.attributes
                (self.ready if runs else self.waiting[name]).append((source, method, False))

    def is_foreign(self, source: SourceFile, base: str) -> bool:
        """A library's base class may call any method, such as `forward`."""
        for _, binding in self.code.bindings_of(source, base):
            path = absolute(binding, base)
            if not (self.code.split(path) or _PASSIVE_BASES.fullmatch(path)):
                return True
        return False


class _Lookup(_Walk):
    """Follows imports to the definitions, and stops there."""

    def enter(self, source: SourceFile, definition: Definition, is_built: bool) -> None:
        self.reached.definitions[source.file, definition] = None
