"""The page's what-if: the lines worth trying, and the graph to try them on."""

from collections.abc import Iterator, Sequence

from importweight.graph.graph import Graph
from importweight.graph.nodes import ImportNode, StatementNode
from importweight.graph.savings import Savings
from importweight.model.cost import Metric
from importweight.model.exploration import Choice, Line, Wiring
from importweight.model.sizes import MIB
from importweight.plan.planner import Cut, Planner
from importweight.wording import place, printable

Site = ImportNode | StatementNode


def find_needed(planner: Planner) -> set[int]:
    """The nodes that a worker loads for its work, whichever lines are ticked."""
    graph = planner.graph
    script = [site for site in _sites(graph) if _is_in_script(graph, site)]
    starts = [graph.interpreter, graph.entries]
    for site in script:
        if isinstance(site, StatementNode) and _sets_what_the_work_reads(graph, site):
            starts.append(site.node)
    # An entry that is defined in the script leads to the script, but needs few of its lines.
    gates = {cut.gate for site in script for cut in _cuts(site)}
    needed = graph.reach(starts, closed=gates, more=planner.uses)
    # The plan knows more about what the work can do without, and ticking it must give its figure.
    return needed & planner.kept


def wire(graph: Graph, metric: Metric, needed: set[int]) -> Wiring:
    """The root leads straight to what is `needed`, so that no closed gate can save it."""
    successors = [set(each) for each in graph.successors]
    successors[graph.root] |= needed
    nodes = range(len(successors))
    nothing = graph.trace.worker.zero()
    return Wiring(
        root=graph.root,
        successors=tuple(tuple(sorted(each)) for each in successors),
        sizes=tuple(graph.size(node, metric) for node in nodes),
        seconds=tuple(round(graph.costs.get(node, nothing).seconds, 5) for node in nodes),
        lines=tuple(_line(graph, site) for site in _sites(graph)),
    )


def find_choices(savings: Savings, planner: Planner, needed: set[int]) -> list[Choice]:
    """The plan's come first, then the others by saving, and last those that the work needs."""
    metric = planner.metric
    sites = _offered_sites(planner)
    leading = _leading_to_weight(savings, sites, metric)
    planned = set(planner.cuts)
    saves: dict[Choice, int] = {}
    for site in sites:
        loaded = max(savings.loaded(site).size(metric), 0)
        in_plan = [cut for cut in _cuts(site) if cut in planned]
        rest = [cut for cut in _cuts(site) if cut not in planned]
        for_work = [cut for cut in rest if _adds_nothing(savings.graph, cut, needed)]
        others = [cut for cut in rest if cut not in for_work]
        choices = []
        if in_plan:
            choices.append(_choice(planner, site, in_plan, loaded, planned=True))
        # A line that loaded nothing stays if it leads to weight: it may save much with others.
        if others and (loaded >= MIB or any(cut.node in leading for cut in others)):
            choices.append(_choice(planner, site, others, loaded))
        if for_work and loaded >= MIB:
            choices.append(_choice(planner, site, for_work, loaded, needed=True))
        saves.update(dict.fromkeys(choices, max(savings.saves(site).size(metric), 0)))

    def rank(choice: Choice) -> tuple[bool, bool, int, int]:
        """In whole MiB, so that noise does not shuffle the lines."""
        return not choice.planned, choice.needed, -(saves[choice] // MIB), -(choice.loaded // MIB)

    return sorted(saves, key=rank)


def _sites(graph: Graph) -> Iterator[Site]:
    yield from graph.lines.values()
    yield from graph.steps.values()


def _cuts(site: Site) -> Sequence[Cut]:
    return site.names if isinstance(site, ImportNode) else [site]


def _is_in_script(graph: Graph, site: Site) -> bool:
    return site.source.file == graph.trace.target.file


def _sets_what_the_work_reads(graph: Graph, step: StatementNode) -> bool:
    if step.facts.kind == "definition":  # The graph already knows what the work uses of these.
        return False
    variables = (*step.facts.binds, *step.facts.changes)
    return any((step.source.file, name) in graph.run_by_entries.names for name in variables)


def _line(graph: Graph, site: Site) -> Line:
    where = printable(place(site.source.file, site.facts.line))
    return Line(where, tuple(cut.gate for cut in _cuts(site)), _is_in_script(graph, site))


def _offered_sites(planner: Planner) -> list[Site]:
    """Every import, and the other statements that the planner has an opinion on."""
    graph = planner.graph
    judged = {*planner.cuts, *planner.objections, *planner.statements}
    return [*graph.lines.values(), *(step for step in graph.steps.values() if step in judged)]


def _adds_nothing(graph: Graph, cut: Cut, needed: set[int]) -> bool:
    if cut.node in needed:
        return True
    # A statement has a cost of its own, and an import only that of its modules.
    is_import = not isinstance(cut, StatementNode)
    return is_import and needed.issuperset(graph.successors[cut.node])


def _leading_to_weight(savings: Savings, sites: list[Site], metric: Metric) -> set[int]:
    """The nodes that lead to a module which loaded a MiB, and which these lines could save."""
    graph = savings.graph
    unavoidable = graph.reach(closed={cut.gate for site in sites for cut in _cuts(site)})
    modules = range(len(graph.trace.modules))
    heavy = (node for node in modules if savings.loading.total(node).size(metric) >= MIB)
    return graph.leading_to(heavy, unavoidable)


def _choice(
    planner: Planner,
    site: Site,
    cuts: list[Cut],
    loaded: int,
    planned: bool = False,
    needed: bool = False,
) -> Choice:
    objections = [planner.objections[cut] for cut in cuts if cut in planner.objections]
    # One that forbids the edit outranks one that only makes it unsafe.
    objection = min(objections, key=lambda each: each.unsafe, default=None)
    names: tuple[str, ...] = ()
    if isinstance(site, ImportNode) and len(cuts) < len(site.names):
        names = tuple(name.binding.name for name in site.names if name in cuts)
    return Choice(
        file=site.source.file,
        line=site.facts.line,
        statement=site.facts.text,
        names=names,
        gates=tuple(cut.gate for cut in cuts),
        loaded=loaded,
        planned=planned,
        needed=needed,
        objection=objection.reason if objection else "",
        unsafe=bool(objection and objection.unsafe),
    )
