"""A worker divided among the user's statements, each with the chain that leads through it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from importweight.graph.graph import Graph
from importweight.graph.nodes import ImportNode, StatementNode
from importweight.graph.packages import chain_to
from importweight.graph.savings import Savings
from importweight.model.cost import Metric
from importweight.model.report import Link
from importweight.model.trace import INTERPRETER, package_name


@dataclass(frozen=True, eq=False)
class Load:
    """What one statement brings in, short of what further first-party files do."""

    statement: ImportNode | StatementNode | None
    node: int
    """The graph's node that stands for it: while a worker reaches that, it pays."""
    sizes: Counter[str]
    """By package."""
    chain: tuple[Link, ...]

    @property
    def size(self) -> int:
        return self.sizes.total()


def find_loads(savings: Savings, metric: Metric) -> Iterator[Load]:
    graph, modules = savings.graph, savings.graph.trace.modules
    owners: list[ImportNode | StatementNode | int] = []
    groups = defaultdict(list)
    for node, module in enumerate(modules):
        if module.first_party or module.parent < 0 or modules[module.parent].first_party:
            owners.append(savings.first_loader(node) or node)
        else:
            owners.append(owners[module.parent])
        groups[owners[node]].append(node)
    for owner, nodes in groups.items():
        if (
            isinstance(owner, int)
            and modules[owner].parent == INTERPRETER
            and owner != graph.script
        ):
            continue
        sizes = _sizes(graph, nodes, metric)
        package = sizes.most_common(1)[0][0]
        inside = [node for node in nodes if package_name(modules[node].name) == package]
        yield Load(
            None if isinstance(owner, int) else owner,
            max(inside, key=lambda node: graph.size(node, metric)),
            sizes,
            _shortened(graph, chain_to(graph.trace, inside[0])),
        )
    for step in graph.steps.values():
        home = graph.modules_of[step.source.file][0]
        sizes = Counter({package_name(modules[home].name): graph.size(step.node, metric)})
        yield Load(step, step.node, sizes, _shortened(graph, chain_to(graph.trace, home)))


def find_ways(graph: Graph, prefixes: tuple[str, ...], metric: Metric) -> list[Load]:
    """Every statement that imports one of these modules, itself or through libraries."""
    modules = graph.trace.modules
    targets = [n for n, module in enumerate(modules) if f"{module.name}.".startswith(prefixes)]
    sizes: Counter[str] = Counter()
    for module in (modules[node] for node in targets):  # With their statements.
        sizes[package_name(module.name)] += module.own.size(metric)
    statements: dict[int, ImportNode | StatementNode] = {
        step.node: step for step in graph.steps.values()
    }
    statements.update((name.node, line) for line in graph.lines.values() for name in line.names)
    toward: dict[int, int | None] = dict.fromkeys(targets)
    ways = {}

    def is_library(node: int) -> bool:
        return node < len(modules) and not modules[node].first_party

    for importer, node in graph.walk_back(targets, lambda _: True, passes=is_library):
        toward[importer] = node
        if statement := statements.get(importer):
            home = graph.modules_of[statement.source.file][0]
            if home not in targets and statement not in ways:
                chain = [*chain_to(graph.trace, home), *_onward(graph, statement, node, toward)]
                ways[statement] = Load(statement, importer, sizes, _shortened(graph, chain))
    first = _shortened(graph, chain_to(graph.trace, targets[0]))
    return list(ways.values()) or [Load(None, targets[0], sizes, first)]


def _onward(
    graph: Graph, statement: ImportNode | StatementNode, start: int, toward: dict[int, int | None]
) -> Iterator[Link]:
    modules = graph.trace.modules
    yield Link(modules[start].name, statement.source.file, statement.facts.line)
    while (following := toward[start]) is not None:
        yield Link(modules[following].name, modules[start].file, None)
        start = following


def _sizes(graph: Graph, nodes: list[int], metric: Metric) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for node in nodes:
        sizes[package_name(graph.trace.modules[node].name)] += graph.size(node, metric)
    return sizes


def _shortened(graph: Graph, chain: Iterable[Link]) -> tuple[Link, ...]:
    """All of the user's links, and of a library's only the last and those that leave it."""
    links, kept = list(chain), list[Link]()
    for link in links:
        if link.file in graph.modules_of:
            kept.append(link)
        elif (
            link is links[-1]
            or not kept
            or package_name(kept[-1].module) != package_name(link.module)
        ):
            kept.append(Link(link.module, None, None))
    return tuple(kept)
