"""Modules gathered under the names that a reviewer knows, and the way to each group."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from importweight.graph.packages import ancestry, display_name
from importweight.model.cost import Metric
from importweight.model.trace import ENTRIES, INTERPRETER, SCRIPT, WORK, Trace
from importweight.model.why import Origin

ORIGINS = {INTERPRETER: "(interpreter)", ENTRIES: "(entries)", WORK: "(while working)"}


@dataclass(frozen=True)
class ModuleGroup:
    nodes: tuple[int, ...]
    size: int
    modules: int
    """Without those that failed to load."""
    first_party: bool
    head: int
    """The module through which most of the weight came in."""


@dataclass(frozen=True)
class Grouping:
    trace: Trace
    names: list[str]
    """The group of each module."""
    groups: dict[str, ModuleGroup]

    def way_to(self, node: int) -> dict[str, int]:
        """The groups from an origin to `node`, without loops, each with the module entered."""
        path = ancestry(self.trace, node)
        top = self.trace.modules[path[0]]
        way = {ORIGINS[top.parent]: top.parent} if top.parent < 0 and top.name != SCRIPT else {}
        for each in path:
            name = self.names[each]
            way.setdefault(name, each)
            while next(reversed(way)) != name:
                way.popitem()
        return way


def find_origins(trace: Trace) -> list[Origin]:
    """What led to each module in the end. Its first importer comes earlier, and has the same."""
    origins: list[Origin] = []
    for module in trace.modules:
        if module.name == SCRIPT:
            origins.append("script")
        elif module.parent >= 0:
            origins.append(origins[module.parent])
        elif module.parent == INTERPRETER:
            origins.append("interpreter" if trace.start_method == "spawn" else "fork")
        else:
            origins.append("entries" if module.parent == ENTRIES else "work")
    return origins


def is_within(name: str, package: str) -> bool:
    return name == package or name.startswith(f"{package}.")


def group_modules(
    trace: Trace, metric: Metric, expanded: Collection[str] = (), apart: Collection[str] = ()
) -> Grouping:
    """An `expanded` package gives a group to each child. One in `apart` leaves its parent's."""
    names = [_name(trace, node, expanded, apart) for node in range(len(trace.modules))]
    members: dict[str, list[int]] = defaultdict(list)
    for node, name in enumerate(names):
        members[name].append(node)
    groups = {}
    for name, nodes in members.items():
        modules = [trace.modules[node] for node in nodes]
        groups[name] = ModuleGroup(
            nodes=tuple(nodes),
            size=max(sum(module.own.size(metric) for module in modules), 0),
            modules=sum(not module.failed for module in modules),
            first_party=any(module.first_party or module.name == SCRIPT for module in modules),
            head=find_head(trace, nodes, metric),
        )
    return Grouping(trace, names, groups)


def _name(trace: Trace, node: int, expanded: Collection[str], apart: Collection[str]) -> str:
    module, shown = trace.modules[node], display_name(trace, node)
    if module.first_party or module.name == SCRIPT or not (expanded or apart):
        return shown
    depths = [each.count(".") + 2 for each in expanded if is_within(module.name, each)]
    depths += [each.count(".") + 1 for each in apart if is_within(module.name, each)]
    return ".".join(module.name.split(".")[: max(depths, default=1)])


def find_head(trace: Trace, nodes: Iterable[int], metric: Metric) -> int:
    """The heaviest way into `nodes`, from the importer that brought the most of them."""
    doors: dict[int, int] = {}
    weights: Counter[int] = Counter()
    for node in sorted(nodes):
        doors[node] = doors.get(trace.modules[node].parent, node)
        weights[doors[node]] += trace.modules[node].own.size(metric)

    def importer(node: int) -> str | int:
        parent = trace.modules[node].parent
        return display_name(trace, parent) if parent >= 0 else parent

    brought: Counter[str | int] = Counter()
    for node, weight in weights.items():
        brought[importer(node)] += weight
    return max(weights, key=lambda node: (brought[importer(node)], weights[node], -node))
