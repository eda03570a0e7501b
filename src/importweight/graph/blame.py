"""The user's own lines, by what they cost and what deferring each would save."""

from msgspec.structs import replace

from importweight.graph.nodes import ImportNode, place_of
from importweight.graph.packages import heaviest_shares, package_of
from importweight.graph.savings import Savings
from importweight.model.cost import Metric
from importweight.model.report import Import, Work
from importweight.model.sizes import MIB

_EXPLAINED_LINES = 40  # Explaining a line walks its modules, so only the heaviest get it.


def blame_imports(savings: Savings, metric: Metric, kept: set[int]) -> tuple[Import, ...]:
    """By saving, and then by what they loaded. `kept` is what a worker loads after the plan."""
    graph = savings.graph
    saves = {line: savings.saves(line).for_report() for line in graph.lines.values()}
    loaded = {line: savings.loaded(line).for_report() for line in graph.lines.values()}
    lines = sorted(saves, key=lambda e: (-saves[e].size(metric), -loaded[e].size(metric), e.node))
    notable = [e for e in lines if max(saves[e].size(metric), loaded[e].size(metric)) >= MIB]
    still_run = [line for line in notable if line.node in kept]
    explained = {*notable[:_EXPLAINED_LINES], *still_run[:_EXPLAINED_LINES]}
    for_entries = graph.reach([graph.entries], closed={graph.script or graph.root})
    rows = []
    for line in lines:
        row = Import(
            file=line.source.file,
            line=line.facts.line,
            statement=line.facts.text,
            modules=_named_modules(savings, line),
            loaded=loaded[line],
            saves=saves[line],
            bypassed=line.node not in kept,
        )
        if line in explained:
            row = _explained(row, savings, line, metric, for_entries)
        rows.append(row)
    return tuple(rows)


def _explained(
    row: Import, savings: Savings, line: ImportNode, metric: Metric, for_entries: set[int]
) -> Import:
    """With the packages that the line saves. If it saves little: those it loads, and why."""
    is_worthwhile = row.saves.size(metric) >= max(MIB, row.loaded.size(metric) // 10)
    modules = savings.saved_modules(line) if is_worthwhile else savings.loaded_modules(line)
    row = replace(row, heaviest=heaviest_shares(savings.graph.trace, modules, metric, row.file))
    if is_worthwhile or not modules:
        return row
    kept_by, needed_package = _keeper(savings, line, modules, metric, for_entries)
    return replace(row, kept_by=kept_by, needed_package=needed_package)


def blame_statements(savings: Savings, metric: Metric) -> tuple[Work, ...]:
    graph = savings.graph
    rows = [
        Work(
            step.source.file,
            step.facts.line,
            step.facts.text,
            graph.cost([step.node]).for_report(),
            savings.loaded(step).for_report(),
            savings.saves(step).for_report(),
        )
        for step in graph.steps.values()
        if step.node in graph.costs or savings.loaded(step).seconds
    ]
    return tuple(sorted(rows, key=lambda row: -row.loaded.size(metric)))


def _named_modules(savings: Savings, line: ImportNode) -> tuple[str, ...]:
    bindings = [name.binding for name in line.names]
    known = savings.graph.index
    return tuple(dict.fromkeys(b.target if b.target in known else b.module for b in bindings))


def _keeper(
    savings: Savings, line: ImportNode, modules: list[int], metric: Metric, for_entries: set[int]
) -> tuple[str | None, str | None]:
    """`entries`, or the nearest other first-party line that leads to the heaviest module.

    With that goes its package, if the entries need it and not the line's own module.
    """
    graph = savings.graph
    heaviest = max(modules, key=lambda node: graph.size(node, metric))
    others = graph.loaded.difference(savings.saving.below(line.node))
    needed = package_of(graph.trace, heaviest) if heaviest in for_entries else None
    if needed:
        own = (graph.index.get(name) for name in _named_modules(savings, line))
        if for_entries.issuperset(own):
            return "entries", None
        others &= for_entries
    for node, _ in graph.walk_back([heaviest], others.__contains__):
        place = place_of(graph.owners[node]) if node in graph.owners else None
        if place and place != (line.source.file, line.facts.line):
            return "{}:{}".format(*place), needed
    return None, needed
