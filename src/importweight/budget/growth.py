"""Which of the user's lines made a worker grow, and by how much each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from importweight.budget.loads import Load
from importweight.graph.graph import Graph
from importweight.graph.nodes import ImportNode, StatementNode
from importweight.model.baseline import Weight
from importweight.model.cost import Metric
from importweight.model.sizes import MIB
from importweight.model.trace import package_name
from importweight.storage.summary import TraceSummary

# A record rounds each package to a whole MiB, and leaves out those that round to less than two.
_ROUNDING = 3 * MIB // 2


def find_growth(
    graph: Graph, loads: Sequence[Load], summary: TraceSummary, old: Weight, metric: Metric
) -> Iterator[Load]:
    """The loads that grew, each cut down to its growth and placed on the line that is new."""
    known = frozenset(old.imports)
    new_lines = {load: line for load in loads if (line := _new_line(graph, load, old, known))}
    holders = defaultdict(list)
    for load in loads:
        for package in load.sizes:
            holders[package].append(load)
    shares: dict[Load, Counter[str]] = defaultdict(Counter)
    for package, own in summary.packages.items():
        growth = own.size(metric) - round(old.packages_mib.get(package, 0) * MIB)
        # Of the lines that share a package, a new one grew, or else the one nearest in size.
        ranks = {e: (e not in new_lines, abs(e.sizes[package] - growth)) for e in holders[package]}
        for load in sorted(ranks, key=ranks.__getitem__):
            if growth > (0 if load in new_lines else _ROUNDING):
                shares[load][package] = min(max(load.sizes[package], 0), growth)
                growth -= shares[load][package]
    for load in sorted(shares, key=lambda load: -shares[load].total()):
        if shares[load].total() >= MIB:
            yield replace(load, statement=new_lines.get(load, load.statement), sizes=shares[load])


def _new_line(
    graph: Graph, load: Load, old: Weight, known: frozenset[str]
) -> ImportNode | StatementNode | None:
    """The outermost line on the chain that imports what none of the user's lines did before."""
    for link in load.chain:
        package = package_name(link.module)
        # A record without imports can only show that a heavy package was not there.
        is_gained = load.sizes[package] > _ROUNDING and package not in old.packages_mib
        is_new = link.module not in known if known else is_gained
        if is_new and (line := graph.statement_at(link.file or "", link.line or 0)):
            return line
    return None
