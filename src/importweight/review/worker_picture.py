"""What to draw of one worker: its heaviest chain, the plan's cuts, and what the entries need."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise

from msgspec.structs import replace

from importweight.graph.graph import Graph
from importweight.graph.nodes import Name
from importweight.graph.savings import Savings
from importweight.model.cost import Metric
from importweight.model.picture import Arrow, Box, Picture
from importweight.model.sizes import MIB
from importweight.plan.planner import MIN_SAVING, Planner, Rules
from importweight.review.grouping import Grouping, group_modules, is_within
from importweight.review.naming import modules_within, require_loaded
from importweight.review.outline import Outline, Pair, others_box
from importweight.review.why import Search
from importweight.wording import describe_failure

MOST_BOXES = 30
_BRANCH_SHARE = 0.1  # Of the avoidable weight: with this much, a group ends a heavy chain too.
_MOST_BRANCHES = 3
_MOST_ENTRIES = 3


@dataclasses.dataclass(frozen=True)
class View:
    focus: str | None = None
    expand: tuple[str, ...] = ()
    min_size: int | None = None
    most: int = MOST_BOXES

    def smallest(self, whole: int) -> int:
        """The least that earns a part of `whole` its box."""
        return max(whole // 100, MIB // 4) if self.min_size is None else self.min_size


def outline_worker(savings: Savings, metric: Metric, view: View) -> Picture:
    graph, trace = savings.graph, savings.graph.trace
    focus = view.focus and require_loaded(trace, view.focus, "--focus")
    expanded = [require_loaded(trace, each, "--expand") for each in view.expand]
    grouping = group_modules(trace, metric, expanded, [focus] if focus else [])
    planner = Planner(savings, metric, Rules())
    cuts = _cut_lines(planner, grouping)
    outline = Outline(grouping, view.most - 1)
    worker = trace.worker.for_report().size(metric)
    if focus:
        chains, more = _choose_around(savings, outline, focus, view, metric)
    else:
        view = dataclasses.replace(view, expand=tuple(expanded))
        chains, more = _choose(savings, outline, list(cuts), view, metric), []
    arrows = {(each.importer, each.imported): each for each in more} | outline.arrows(cuts)
    chains = [_shown_of(outline, chain) for chain in chains]
    needed = _notably_needed(graph, grouping, metric) if trace.known_entries else {}
    heavy = _pairs_along(chains)
    marked = []
    for pair, arrow in arrows.items():
        if arrow.loads or focus or pair in cuts or pair in heavy or not _is_moot(pair, needed):
            marked.append(replace(arrow, heavy=pair in heavy, cuts=_cuts_on(graph, arrow, cuts)))
    boxes = _marked_boxes(outline, chains, needed, _undrawn_cuts(cuts, marked))
    return Picture(
        script=trace.target.file or trace.target.label,
        metric=metric,
        worker=worker,
        boxes=(*boxes, others_box(grouping, outline.shown, worker)),
        arrows=tuple(marked),
        floor=_size_with(graph, graph.needed, metric) if trace.known_entries else None,
        planned=_size_with(graph, planner.kept, metric) if planner.cuts else None,
        is_certain=trace.knows_entries,
        focus=view.focus,
        warnings=(describe_failure(trace.failure),) if trace.failure else (),
    )


def _shown_of(outline: Outline, chain: list[str]) -> list[str]:
    return [name for name in chain if name in outline.shown]


def _pairs_along(chains: list[list[str]]) -> set[Pair]:
    return {pair for chain in chains for pair in pairwise(chain)}


def _marked_boxes(
    outline: Outline,
    chains: list[list[str]],
    needed: dict[str, int],
    undrawn_cuts: Mapping[str, Iterable[int]],
) -> list[Box]:
    heavy = set().union(*chains)
    boxes = []
    for box in outline.boxes():
        cuts = tuple(sorted(undrawn_cuts[box.name]))
        boxes.append(replace(box, heavy=box.name in heavy, needed=needed.get(box.name), cuts=cuts))
    return boxes


def _is_moot(pair: Pair, needed: dict[str, int]) -> bool:
    """One more import of what the entries need anyway, by a module that they do not."""
    importer, imported = pair
    return imported in needed and importer not in needed


def _choose(
    savings: Savings, outline: Outline, cuts: list[Pair], view: View, metric: Metric
) -> list[list[str]]:
    """Fill the outline, and return the heavy chains."""
    graph, grouping = savings.graph, outline.grouping
    chains = [outline.take(name, whole=True) for name in _heavy_ends(graph, grouping, metric)]
    entries = graph.trace.known_entries[:_MOST_ENTRIES]
    for node in [graph.script, *(graph.index.get(entry.module) for entry in entries)]:
        if node is not None:
            outline.take(grouping.names[node])
    for name in _by_interest(savings, grouping, cuts, view, metric):
        if len(outline.shown) < outline.room:
            outline.take(name)
    return chains


def _by_interest(
    savings: Savings, grouping: Grouping, cuts: list[Pair], view: View, metric: Metric
) -> list[str]:
    """Expanded parts, heavy groups and the ends of cuts each get a third before any gets more."""
    groups = grouping.groups
    smallest = view.smallest(savings.graph.trace.worker.size(metric))
    third = view.most // 3

    def loaded(name: str) -> int:
        return savings.loading.total(groups[name].head).size(metric)

    parts = [name for package in view.expand for name in _parts(grouping, package, view)[:third]]
    heavy = [name for name in groups if groups[name].size >= smallest]
    heavy.sort(key=lambda name: -groups[name].size)
    ends: list[str] = []
    for importer, imported in sorted(cuts, key=lambda pair: -loaded(pair[1])):
        ends += [importer, imported]
    ours = [name for name in groups if groups[name].first_party]
    ours.sort(key=lambda name: -loaded(name))
    if view.min_size is not None:  # Otherwise the user's files fill what room is left.
        ours = [name for name in ours if loaded(name) >= smallest]
    return [*parts, *heavy[:third], *ends[:third], *heavy[third:], *ends[third:], *ours]


def _parts(grouping: Grouping, package: str, view: View) -> list[str]:
    """The notable parts of an expanded package, heaviest first."""
    groups = grouping.groups
    sizes = Counter({name: groups[name].size for name in groups if is_within(name, package)})
    smallest = view.smallest(sizes.total())
    return [name for name, size in sizes.most_common() if size >= smallest]


def _heavy_ends(graph: Graph, grouping: Grouping, metric: Metric) -> list[str]:
    """The heaviest groups that the entries do not need, or of all if they need nearly all."""
    needed = _needed(graph, grouping, metric)
    sizes = Counter({name: group.size for name, group in grouping.groups.items()})
    avoidable = sizes - Counter(needed)
    weights = +(avoidable if avoidable.total() >= MIN_SAVING else sizes)
    ranked = weights.most_common(_MOST_BRANCHES)
    least = weights.total() * _BRANCH_SHARE
    return [name for rank, (name, size) in enumerate(ranked) if rank == 0 or size >= least]


def _choose_around(
    savings: Savings, outline: Outline, focus: str, view: View, metric: Metric
) -> tuple[list[list[str]], list[Arrow]]:
    """Fill the outline with what leads to `focus` and what it loads.

    Returns the chain that loads it, and arrows for the other chains that would.
    """
    graph, grouping = savings.graph, outline.grouping
    names, groups = grouping.names, grouping.groups
    targets = modules_within(graph.trace, focus)
    heaviest = max(dict.fromkeys(names[node] for node in targets), key=lambda n: groups[n].size)
    chain = outline.take(heaviest, whole=True)
    pairs: list[Pair] = []
    for site, route in Search(graph, set(targets)).routes():
        start = graph.modules_of[site.source.file][0]
        way = [names[start], *(names[graph.index[link.module]] for link in route.chain)]
        if len({*way, *outline.shown}) <= outline.room * 2 // 3:
            outline.shown.update(dict.fromkeys(way))
            pairs += [pair for pair in pairwise(way) if pair[0] != pair[1]]
    _take_what_it_loads(outline, targets, view, metric)
    # The outline draws the user's own imports by itself.
    arrows = [Arrow(a, b, loads=False) for a, b in pairs if not groups[a].first_party]
    return [chain], arrows


def _take_what_it_loads(outline: Outline, targets: list[int], view: View, metric: Metric) -> None:
    names, groups = outline.grouping.names, outline.grouping.groups
    below = set(targets)
    brought: Counter[str] = Counter()
    for node, module in enumerate(outline.grouping.trace.modules):
        if node in below or module.parent in below:
            below.add(node)
            brought[names[node]] += module.own.size(metric)
    smallest = view.smallest(brought.total())
    for name, size in brought.most_common(outline.room):
        if size >= smallest and groups[name].head in below:
            outline.take(name)


def _needed(graph: Graph, grouping: Grouping, metric: Metric) -> dict[str, int]:
    """The weight that the entries need of each group, beyond the bare interpreter."""
    sizes: Counter[str] = Counter()
    for node in graph.needed - graph.reach([graph.interpreter]):
        if node < len(grouping.names):
            sizes[grouping.names[node]] += graph.trace.modules[node].own.size(metric)
    return dict(sizes)


def _notably_needed(graph: Graph, grouping: Grouping, metric: Metric) -> dict[str, int]:
    """A few shared modules do not make a package needed."""
    parts = ((n, s, grouping.groups[n].size) for n, s in _needed(graph, grouping, metric).items())
    return {
        name: min(max(part, 0), whole)
        for name, part, whole in parts
        if part * 4 >= whole or whole < MIB // 4
    }


def _cut_lines(planner: Planner, grouping: Grouping) -> dict[Pair, set[int]]:
    """The plan's lines, by the groups that they join. Other work joins a group to itself."""
    graph, names = planner.graph, grouping.names
    lines: dict[Pair, set[int]] = defaultdict(set)
    for cut in planner.cuts:
        home = names[graph.modules_of[cut.source.file][0]]
        gone = [n for n in graph.successors[cut.node] if n < len(names) and n not in planner.kept]
        for name in dict.fromkeys(names[node] for node in gone) or [home]:
            lines[home, name].add(cut.line.line if isinstance(cut, Name) else cut.facts.line)
    return dict(lines)


def _cuts_on(graph: Graph, arrow: Arrow, cuts: dict[Pair, set[int]]) -> tuple[int, ...]:
    lines = cuts.get((arrow.importer, (*arrow.via, arrow.imported)[0]), set())
    statements = (graph.statement_at(arrow.file or "", line) for line in arrow.lines)
    return tuple(sorted(lines & {each.facts.line for each in statements if each}))


def _undrawn_cuts(cuts: dict[Pair, set[int]], arrows: list[Arrow]) -> dict[str, set[int]]:
    lines: dict[str, set[int]] = defaultdict(set)
    for (home, _), found in cuts.items():
        lines[home] |= found
    for arrow in arrows:
        lines[arrow.importer] -= set(arrow.cuts)
    return lines


def _size_with(graph: Graph, kept: set[int], metric: Metric) -> int:
    return graph.cost_with(kept).for_report().size(metric)
