"""Which first-party lines lead to a module, and which must go to be rid of it."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from importweight.graph.graph import Graph
from importweight.graph.nodes import ImportNode, StatementNode
from importweight.graph.packages import chain_to
from importweight.model.cost import Metric
from importweight.model.report import Link
from importweight.model.trace import SCRIPT, Frame, Trace
from importweight.model.why import Removal, Route, Why
from importweight.review.grouping import find_origins, is_within
from importweight.review.naming import ShortPaths, find_similar, modules_within, resolve

Site = ImportNode | StatementNode


def explain_module(graph: Graph, typed: str, metric: Metric) -> Why:
    trace = graph.trace
    name = resolve(trace, typed)
    nodes = modules_within(trace, name)
    loaded = [node for node in nodes if not trace.modules[node].failed]
    answer = Why(
        complete=trace.complete,
        failure=trace.failure,
        script=trace.target.label,
        is_lean=trace.is_lean,
        metric=metric,
        module=trace.label(nodes[0]) if name == SCRIPT and nodes else name,
        state="loaded" if loaded else "failed",
        own=trace.worker.total(trace.modules[node].own for node in nodes).for_report(),
        modules=len(loaded),
    )
    if not nodes:
        return _explain_absence(trace, answer)
    # A .pth file may register an empty namespace at start-up. The question is about the rest.
    preloaded = graph.reach([graph.interpreter])
    targets = set(loaded or nodes) - preloaded or set(loaded or nodes)
    search = Search(graph, targets)
    routes = dict(search.routes())
    kept_by = _keeper(graph, targets, preloaded)
    nearest = _removal(graph, targets, search.nearest(routes))
    in_script = [site for site in routes if site.source.file == trace.target.file]
    outermost = _removal(graph, targets, in_script)
    return replace(
        answer,
        origin=find_origins(trace)[min(targets)],
        chain=search.paths.in_chain(chain_to(trace, min(targets))),
        routes=tuple(routes.values()),
        must_go=nearest,
        must_go_in_script=None if outermost == nearest else outermost,
        kept_by=kept_by,
    )


class Search:
    """Shortest chains to `targets`, counted in modules. One search serves every line."""

    def __init__(self, graph: Graph, targets: set[int]) -> None:
        self.graph = graph
        self.targets = targets
        self.paths = ShortPaths(graph.trace)
        sites: list[Site] = [*graph.lines.values(), *graph.steps.values()]
        self.sites = {node: site for site in sites for node in _nodes(site)}
        self._searches: dict[frozenset[int], dict[int, int]] = {}

    def routes(self) -> Iterator[tuple[Site, Route]]:
        """The script's lines first, then the other files' in the order that they were loaded."""
        order = {file: min(nodes) for file, nodes in self.graph.modules_of.items()}
        sites = dict.fromkeys(self.sites.values())
        for site in sorted(sites, key=lambda each: (order[each.source.file], each.facts.line)):
            inside = self.targets.issuperset(self.graph.modules_of[site.source.file])
            if not inside and (path := self._path(site)):
                links = tuple(self._links(path))
                yield site, Route(site.source.file, site.facts.line, site.facts.text, links)

    def nearest(self, sites: Iterable[Site]) -> list[Site]:
        """Those that reach a target with no other first-party line between."""
        direct = self._toward(frozenset(self.sites))
        successors = self.graph.successors
        return [
            site
            for site in sites
            if any(other in direct for node in _nodes(site) for other in successors[node])
        ]

    def _path(self, site: Site) -> list[int]:
        """A chain may not pass through a module that has to be running for the line to run."""
        closed: frozenset[int] = frozenset()
        while site.node in (toward := self._toward(closed)):
            path = [site.node]
            while path[-1] not in self.targets:
                path.append(toward[path[-1]])
            running = self._running(site)
            loops = [node for node in path if node in running]
            if not loops:
                return path
            closed |= {loops[-1]}
        return []

    def _running(self, site: Site) -> set[int]:
        modules = self.graph.modules_of[site.source.file]
        found, node = set(modules), site.node
        while (node := self._dominators.get(node, self.graph.root)) != self.graph.root:
            found.add(node)
        trace = self.graph.trace
        name = trace.modules[modules[0]].name
        while name := name.rpartition(".")[0]:
            found.update([self.graph.index[name]] if name in self.graph.index else [])
        return found

    def _toward(self, closed: frozenset[int]) -> dict[int, int]:
        if closed not in self._searches:
            self._searches[closed] = self.graph.shortest_ways(self.targets, closed)
        return self._searches[closed]

    def _links(self, path: list[int]) -> Iterator[Link]:
        trace = self.graph.trace
        site, importer = None, None
        for node in path:
            if node >= len(trace.modules):
                site = self.sites.get(node, site)
                continue
            name = trace.modules[node].name
            if site:
                yield Link(name, site.source.file, site.facts.line)
            elif importer is not None and (importer, node) in self._edge_lines:
                file = self.paths.of(trace.modules[importer].file)
                yield Link(name, file, self._edge_lines[importer, node] or None)
            else:
                yield Link(name, None, None)
            site, importer = None, node

    @cached_property
    def _dominators(self) -> dict[int, int]:
        return self.graph.dominators()

    @cached_property
    def _edge_lines(self) -> dict[tuple[int, int], int]:
        return {(e.importer, e.imported): e.line for e in reversed(self.graph.trace.edges)}


def _nodes(site: Site) -> list[int]:
    names = site.names if isinstance(site, ImportNode) else ()
    return [site.node, *(name.node for name in names)]


def _removal(graph: Graph, targets: set[int], sites: Collection[Site]) -> Removal | None:
    """None if the worker would load a target even without these lines."""
    kept = graph.reach(closed={node for site in sites for node in _nodes(site)})
    if not sites or not kept.isdisjoint(targets):
        return None
    # A line that runs only because of another of them need not be touched.
    rim = [site for site in sites if not kept.isdisjoint(graph.predecessors[site.node])]
    lines = tuple(Frame(site.source.file, site.facts.line) for site in rim)
    return Removal(lines, (graph.trace.worker - graph.cost_with(kept)).for_report())


def _keeper(
    graph: Graph, targets: set[int], preloaded: set[int]
) -> Literal["interpreter", "entries"] | None:
    if targets <= preloaded:
        return "interpreter"
    gates = {*(name.gate for name in graph.names.values()), *(s.gate for s in graph.steps.values())}
    return None if graph.reach([graph.entries], gates).isdisjoint(targets) else "entries"


def _explain_absence(trace: Trace, answer: Why) -> Why:
    name = answer.module
    files = tuple(
        source.file
        for source in trace.sources
        if any(is_within(each, name) for each in source.late_imports)
    )
    if files:
        return replace(answer, state="deferred", deferred_in=files)
    if name in trace.misses:
        return answer
    return replace(answer, state="absent", suggestions=find_similar(trace, name))
