"""Which of the user's lines made a worker grow, and by how much each."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from importweight.budget.loads import Load
from importweight.graph.graph import Graph
from importweight.graph.nodes import ImportNode, StatementNode
from importweight.model.baseline import Weight
from importweight.model.cost import Metric
from importweight.model.sizes import MIB
from importweight.model.trace import package_name

# A record rounds each package to a whole MiB, and leaves out those that round to less than two.
_ROUNDING = 3 * MIB // 2


def find_growth(graph: Graph, loads: Sequence[Load], old: Weight, metric: Metric) -> Iterator[Load]:
    """The loads that grew, each cut down to its growth and placed on the line that is new."""
    known = frozenset(old.imports)
    new_lines = {load: line for load in loads if (line := _new_line(graph, load, old, known))}
    holders = defaultdict(list)
    for load in loads:
        for package in load.sizes:
            holders[package].append(load)
    shares: dict[Load, Counter[str]] = defaultdict(Counter)
    for package, own in graph.trace.package_costs().items():
        growth = own.size(metric) - round(old.packages_mib.get(package, 0) * MIB)
        for load, share in _share_out(package, growth, holders[package], new_lines):
            shares[load][package] = share
    for load in sorted(shares, key=lambda load: -shares[load].total()):
        if shares[load].total() >= MIB:
            yield replace(load, statement=new_lines.get(load, load.statement), sizes=shares[load])


def _share_out(
    package: str, growth: int, holders: list[Load], new: Container[Load]
) -> Iterator[tuple[Load, int]]:
    """Divide a package's growth among the loads that hold a part of it."""

    def likelihood(load: Load) -> tuple[bool, int]:
        """A new line grew, or else the one that is nearest in size."""
        return load not in new, abs(load.sizes[package] - growth)

    left = growth
    for load in sorted(holders, key=likelihood):
        noise = 0 if load in new else _ROUNDING
        if left > noise:
            share = min(max(load.sizes[package], 0), left)
            left -= share
            yield load, share


def _new_line(
    graph: Graph, load: Load, old: Weight, known: frozenset[str]
) -> ImportNode | StatementNode | None:
    """The outermost line on the chain that imports what none of the user's lines did before."""
    for link in load.chain:
        if known:
            is_new = link.module not in known
        else:  # A record without imports can only show that a heavy package was not there.
            package = package_name(link.module)
            is_new = load.sizes[package] > _ROUNDING and package not in old.packages_mib
        if is_new and (line := graph.statement_at(link.file or "", link.line or 0)):
            return line
    return None
