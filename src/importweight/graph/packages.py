"""Modules grouped by package, and the chains that pull them in."""

from collections import defaultdict
from collections.abc import Iterable

from importweight.model.cost import Metric
from importweight.model.report import Link, Package, Share
from importweight.model.trace import SCRIPT, Module, Trace

_LONGEST_CHAIN = 200


def package_of(trace: Trace, node: int) -> str:
    name = trace.modules[node].name
    return trace.label(node) if name == SCRIPT else name.partition(".")[0]


def display_name(trace: Trace, node: int) -> str:
    """First-party modules stand singly, and all others for their package."""
    return trace.label(node) if trace.modules[node].first_party else package_of(trace, node)


def ancestry(trace: Trace, node: int) -> list[int]:
    """The first importers that led to `node`, outermost first, and `node` itself."""
    path: list[int] = []
    while node >= 0 and len(path) < _LONGEST_CHAIN:
        path.append(node)
        node = trace.modules[node].parent
    return path[::-1]


def chain_to(trace: Trace, node: int) -> tuple[Link, ...]:
    modules = (trace.modules[each] for each in ancestry(trace, node))
    return tuple(_link_to(trace, module) for module in modules if module.name != SCRIPT)


def _every_chain(trace: Trace) -> list[tuple[Link, ...]]:
    """Each module's chain extends its importer's, so that a deep trace makes each link once."""
    chains: list[tuple[Link, ...]] = []
    for module in trace.modules:
        chain = chains[module.parent] if module.parent >= 0 else ()
        if module.name != SCRIPT:
            chain = (*chain, _link_to(trace, module))[-_LONGEST_CHAIN:]
        chains.append(chain)
    return chains


def _link_to(trace: Trace, module: Module) -> Link:
    file = trace.modules[module.parent].file if module.parent >= 0 else None
    return Link(module.name, file, module.line or None)


def first_party_origin(trace: Trace, node: int) -> tuple[str | None, int | None]:
    """The user's line that is nearest to `node` among its first importers."""
    for module in (trace.modules[each] for each in reversed(ancestry(trace, node))):
        if module.parent >= 0 and trace.modules[module.parent].first_party:
            return trace.modules[module.parent].file, module.line or None
    return None, None


def find_packages(trace: Trace, metric: Metric) -> tuple[Package, ...]:
    distributions = {each.package: each for each in trace.distributions}
    chains = _every_chain(trace)
    packages = []
    for name, nodes in _grouped(trace, range(len(trace.modules))).items():
        modules = [trace.modules[node] for node in nodes]
        first_party = any(module.first_party for module in modules)
        owner = None if first_party else distributions.get(name)
        packages.append(
            Package(
                name=name,
                distribution=owner.name if owner else None,
                version=owner.version if owner else None,
                own=trace.worker.total(module.own for module in modules).for_report(),
                chain=chains[nodes[0]],
                modules=sum(not module.failed for module in modules),
                first_party=first_party,
            )
        )
    return tuple(sorted(packages, key=lambda each: (-each.own.size(metric), each.name)))


def heaviest_shares(
    trace: Trace, nodes: Iterable[int], metric: Metric, below: str, most: int = 4
) -> tuple[Share, ...]:
    """The heaviest packages among `nodes`, each with the way to it from the file `below`."""
    groups = _grouped(trace, sorted(nodes))
    own = {n: trace.worker.total(trace.modules[m].own for m in ms) for n, ms in groups.items()}
    shares = []
    for name in sorted(groups, key=lambda each: -own[each].size(metric))[:most]:
        path = ancestry(trace, groups[name][0])
        files = [trace.modules[node].file for node in path]
        between = path[files.index(below) + 1 : -1] if below in files else []
        through = dict.fromkeys(display_name(trace, node) for node in between)
        shares.append(Share(name, own[name].for_report(), tuple(n for n in through if n != name)))
    return tuple(shares)


def _grouped(trace: Trace, nodes: Iterable[int]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[package_of(trace, node)].append(node)
    return groups
