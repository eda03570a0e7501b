"""What needs what in a worker that skips imports, as a graph of three kinds of node.

    a module (its name) → the globals that its top level uses, and the imports that must run
    a Global            → its module, and the import or the class statement that sets it
    an ImportKey        → the modules that it loads, and the global that it takes

Imports can be skipped only in an *open* module: a file of the user's, or a library's `__init__`.
Any other module needs all that it imports.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from importweight.model.cost import Cost
from importweight.model.experiment import (
    Global,
    ImportKey,
    ImportUse,
    Observation,
    OwnCode,
    WorkUse,
)
from importweight.model.trace import SCRIPT, Edge, Module, Trace
from importweight.source.import_sites import (
    Effect,
    ImportSite,
    TopLevel,
    find_effect,
    read_top_level,
)
from importweight.source.parsing import Parsed
from importweight.source.possible_changes import PossibleChange, changed_packages, possible_changes

Node = str | Global | ImportKey


@dataclass
class OpenModule:
    sites: dict[ImportKey, list[ImportSite]] = field(default_factory=lambda: defaultdict(list))
    """Only the imports that may be skipped."""
    every_site: list[ImportSite] = field(default_factory=list)
    waiting_classes: list[str] = field(default_factory=list)
    links: dict[Node, list[Node]] = field(default_factory=lambda: defaultdict(list))
    use_lines: dict[Node, int] = field(default_factory=dict)
    """For each node that the top level needs, a line that needs it."""


class NeedGraph:
    def __init__(self, trace: Trace, observation: Observation) -> None:
        self.trace, self.observation = trace, observation
        self.modules = {module.name: module for module in trace.modules if not module.failed}
        self._edges: dict[str, list[Edge]] = defaultdict(list)
        for edge in trace.edges:
            if edge.importer >= 0:
                self._edges[trace.modules[edge.importer].name].append(edge)
        self._stars: dict[str, list[str]] = defaultdict(list)
        for star in observation.stars:
            self._stars[star.holder].append(star.module)
        self._homes = dict(observation.skippable)
        self._holders = {key.holder for key in self._homes}
        self._opened: dict[str, OpenModule] = {}
        self._changed: dict[str, set[str]] = {}
        self._possible: dict[str, set[PossibleChange]] = {}
        self._effects: dict[str, Effect | None] = {}

    def is_own(self, module: str) -> bool:
        return module == SCRIPT or (module in self.modules and self.modules[module].first_party)

    def is_standard(self, module: str) -> bool:
        return module in self.observation.standard

    def path(self, module: str) -> Path | None:
        """Its source file, if it has one."""
        file = self.modules[module].file if module in self.modules else None
        is_source = file and (file.endswith(".py") or module == SCRIPT)
        return Path(self.trace.target.root, file or "") if is_source else None

    def cost(self, nodes: Iterable[Node]) -> Cost:
        modules = (self.modules.get(node) for node in nodes if isinstance(node, str))
        return self.trace.worker.total(module.own for module in modules if module)

    def importer(self, module: Module) -> Module | None:
        """The module that first imported it in a plain worker."""
        return self.trace.modules[module.parent] if module.parent >= 0 else None

    def effect(self, module: str) -> Effect | None:
        """The first statement of a file of the user's that is there for its effect."""
        if module not in self._effects:
            parsed = self._parsed(module)
            self._effects[module] = find_effect(parsed) if parsed else None
        return self._effects[module]

    def changes(self, module: str, package: str) -> bool:
        """Whether its code sets something in `package`, or calls into it for an effect."""
        if module not in self._changed:
            if package not in map(package_of, self.imported_by(module)):
                return False  # Parsing is slow.
            parsed = self._parsed(module)
            self._changed[module] = changed_packages(parsed) if parsed else set()
        return package in self._changed[module]

    def possible_changes(self, module: str) -> set[PossibleChange]:
        """Those of its top level, and of the user's functions that ran as it was imported."""
        if module not in self._possible:
            parsed = self._parsed(module)
            found = possible_changes(parsed) if parsed else set()
            called = self.observation.import_code.get(module, ())
            self._possible[module] = found | self._changes_in(called)
        return self._possible[module]

    @cached_property
    def changes_by_the_work(self) -> set[PossibleChange]:
        """Those of the user's functions that the work can reach."""
        return self._changes_in(self.observation.work_code)

    def changes_by_the_job(self, skipped: Collection[str]) -> set[PossibleChange]:
        """Those of the user's code in a worker that lacks the `skipped` modules."""
        held = [module for module in self.modules if self.is_own(module) and module not in skipped]
        return self.changes_by_the_work.union(*map(self.possible_changes, held))

    def _changes_in(self, functions: Iterable[OwnCode]) -> set[PossibleChange]:
        found: set[PossibleChange] = set()
        for module, lines in lines_by_module(functions).items():
            if parsed := self._parsed(module):
                found |= possible_changes(parsed, lines)
        return found

    def source(self, module: str) -> bytes:
        parsed = self._parsed(module)
        return parsed.data if parsed else b""

    def needs(self, node: Node) -> list[Node]:
        if isinstance(node, str):
            opened = self.opened(node)
            return [*_parent_of(node), *opened.links[node]] if opened else self.all_needs(node)
        if isinstance(node, ImportKey):
            opened = self.opened(node.holder)
            return opened.links[node] if opened else []
        opened = self.opened(node.module)
        found: list[Node] = [node.module, *(opened.links.get(node, ()) if opened else ())]
        if f"{node.module}.{node.name}" in self.modules:
            found.append(f"{node.module}.{node.name}")
        # A star passes a stand-in on, so the name may come from there.
        return found + [Global(source, node.name) for source in self._stars.get(node.module, ())]

    def all_needs(self, module: str) -> list[Node]:
        """What it needs if none of its imports is skipped."""
        # Looking for a module that is not there runs every import hook, and needs none of them.
        is_missing = module not in self.modules and module in self.trace.misses
        uses = () if is_missing else self.observation.at_import.get(module, ())
        return [*_parent_of(module), *self.imported_by(module), *(node_of(use) for use in uses)]

    def imported_by(self, module: str) -> list[str]:
        return [self.trace.modules[edge.imported].name for edge in self._edges.get(module, ())]

    def opened(self, module: str) -> OpenModule | None:
        if module not in self._holders:
            return None
        if module not in self._opened:
            parsed = self._parsed(module)
            top_level = read_top_level(parsed, module) if parsed else TopLevel()
            self._opened[module] = self._open(module, top_level)
        return self._opened[module]

    def _parsed(self, module: str) -> Parsed | None:
        path = self.path(module)
        name = self.trace.target.module or module if module == SCRIPT else module
        try:
            return Parsed(path, str(path), name, path.read_bytes()) if path else None
        except OSError:
            return None

    def _open(self, module: str, top_level: TopLevel) -> OpenModule:
        opened = OpenModule(every_site=top_level.sites)
        edges_at: dict[int, list[Edge]] = defaultdict(list)
        for edge in self._edges.get(module, ()):
            edges_at[edge.line].append(edge)
        for site in top_level.sites:
            edges = [edge for line in site.lines for edge in edges_at.get(line, ())]
            self._add_site(opened, site, edges)
        for waiting in top_level.classes:
            opened.waiting_classes.append(waiting.name)
            for base in waiting.bases:  # With a real base, the class is made.
                opened.links[Global(module, base)].append(Global(module, waiting.name))
        on_import_lines = {line for site in top_level.sites for line in site.lines}
        owners = _owners_of_lines(module, top_level, on_import_lines)

        def add(line: int, needed: Node, line_owners: list[Node]) -> None:
            opened.use_lines.setdefault(needed, line)
            for owner in line_owners or [module]:
                opened.links[owner].append(needed)

        for line in edges_at.keys() - on_import_lines:
            for name in self._first_loaded_at(module, line, edges_at[line]):
                add(line, name, owners[line])
        for use in self.observation.at_import.get(module, ()):
            if definition := top_level.annotations.get((use.line, use.root)):
                add(use.line, node_of(use), [Global(module, definition)])
            elif use.root and use.line in on_import_lines:  # As in `import a; b = a.c`.
                add(use.line, node_of(use), [])
            elif not any(use.line in lines for lines in top_level.unrun):
                add(use.line, node_of(use), owners[use.line])
        return opened

    def _first_loaded_at(self, module: str, line: int, edges: list[Edge]) -> Iterator[str]:
        """A call may import a module only because it is there, as `torch.manual_seed` does torch's
        compiler. If it does so in a lean worker too, the trial will show that.
        """
        for imported in (self.trace.modules[edge.imported] for edge in edges):
            if self.importer(imported) is self.modules[module] and imported.line == line:
                yield imported.name

    def _add_site(self, opened: OpenModule, site: ImportSite, edges: list[Edge]) -> None:
        key, links = site.key, opened.links
        bound = Global(key.holder, site.bound)
        links[key] += [*self._loaded_by(key, edges), bound]
        if key.name:
            links[key].append(Global(key.module, key.name))
        if key in self._homes:
            opened.sites[key].append(site)
            links[bound].append(site.bound if site.binds_package else key)
        elif edges or key.module in self.modules:
            links[key.holder].append(key)

    def _loaded_by(self, key: ImportKey, edges: list[Edge]) -> Iterator[str]:
        yield key.module
        yield self._homes.get(key, key.module)
        # A lazy package loads a module for each name, and the edge tells which name where it can.
        is_told = any(edge.name == key.name for edge in edges) or key in self._homes
        for edge in edges:
            if (key.name and edge.name == key.name) or not (is_told or edge.name):
                yield self.trace.modules[edge.imported].name


def _owners_of_lines(
    module: str, top_level: TopLevel, on_import_lines: set[int]
) -> dict[int, list[Node]]:
    """Whatever happens at a line is needed by the imports or the class there, if it has any."""
    owners: dict[int, list[Node]] = defaultdict(list)
    for site in top_level.sites:
        for line in site.lines:
            owners[line].append(site.key)
    for waiting in top_level.classes:
        for line in set(waiting.lines) - on_import_lines:
            owners[line] = [Global(module, waiting.name)]
    return owners


def lines_by_module(functions: Iterable[OwnCode]) -> dict[str, set[int]]:
    lines = defaultdict(set)
    for each in functions:
        lines[each.module].add(each.line)
    return lines


def package_of(module: str) -> str:
    return module.partition(".")[0]


def _parent_of(module: str) -> list[str]:
    package = module.rpartition(".")[0]
    return [package] if package else []


def node_of(use: ImportUse | WorkUse) -> Node:
    return Global(use.module, use.name) if use.name else use.module
