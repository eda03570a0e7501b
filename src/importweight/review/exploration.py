"""What the page shows beyond the Report: the import tree, the packages and the what-if."""

from collections.abc import Iterator

from importweight.graph.projection import Question, exceeds_process_limit, project
from importweight.graph.savings import Savings
from importweight.graph.script_use import workers_import_script
from importweight.graph.worker_counts import most_workers
from importweight.model.cost import Metric
from importweight.model.exploration import (
    Branch,
    Exploration,
    Holding,
    LighterPackage,
    WithoutLean,
)
from importweight.model.sizes import MIB
from importweight.model.trace import INTERPRETER, SCRIPT, Trace, package_name
from importweight.plan.planner import Planner
from importweight.review.grouping import ORIGINS, Grouping, group_modules
from importweight.review.naming import short_path_of
from importweight.review.what_if import find_choices, find_needed, wire
from importweight.wording import place, printable

MOST_CHOICES = 200
_FIRST_MODULE = 1 + len(ORIGINS)  # In the tree, the worker and the origins come first.


def explore(savings: Savings, planner: Planner, question: Question) -> Exploration:
    graph, metric = savings.graph, planner.metric
    trace = graph.trace
    grouping = group_modules(trace, metric)
    needed = find_needed(planner)
    imports_script = workers_import_script(trace)
    choices = find_choices(savings, planner, needed) if imports_script else []
    room = max(MOST_CHOICES, sum(choice.planned for choice in choices))
    offered = {(choice.file, choice.line) for choice in choices}
    return Exploration(
        tree=tuple(_tree(grouping, metric)),
        packages=tuple(sorted(_holdings(grouping), key=lambda each: (-each.size, each.name))),
        imports_script=imports_script,
        choices=tuple(choices[:room]),
        more_choices=len(choices[room:]),
        light_lines=len(graph.lines.keys() - offered),
        wiring=wire(graph, metric, needed),
        most_workers=most_workers(trace),
        # --limit asks about another machine, where this one's ulimit means nothing.
        exceeds_process_limit=question.limit is None and exceeds_process_limit(trace),
        without_lean=_without_lean(trace, question, metric),
    )


def _without_lean(trace: Trace, question: Question, metric: Metric) -> WithoutLean | None:
    plain = trace.plain_worker
    if plain is None:
        return None
    lean_costs = trace.package_costs()
    # These, lean_workers.py among them, were loaded before the lean worker's imports were weighed.
    unweighed = {each.name for each in trace.modules if each.parent == INTERPRETER}
    packages = []
    for name, cost in plain.packages.items():
        before = cost.size(metric)
        after = max(lean_costs.get(name, cost.zero()).size(metric), 0)
        if before - after >= MIB and name not in unweighed:
            shown = trace.target.label if name == package_name(SCRIPT) else name
            packages.append(LighterPackage(shown, before, after))
    packages.sort(key=lambda each: each.lean - each.plain)
    return WithoutLean(project(trace, question, plain.cost), plain.cost.seconds, tuple(packages))


def _tree(grouping: Grouping, metric: Metric) -> Iterator[Branch]:
    trace = grouping.trace
    origins = {origin: 1 + at for at, origin in enumerate(ORIGINS)}
    bare = (trace.worker - trace.worker.total(each.own for each in trace.modules)).for_report()
    yield Branch("one worker", "", -1, 0, 0.0)
    for origin, name in ORIGINS.items():
        cost = bare if origin == INTERPRETER else bare.zero()
        yield Branch(name, name, 0, cost.size(metric), cost.seconds)
    files = {node: short_path_of(trace, module) for node, module in enumerate(trace.modules)}
    for node, module in enumerate(trace.modules):
        parent = origins.get(module.parent, _FIRST_MODULE + module.parent)
        yield Branch(
            name=printable(trace.label(node)),
            group=printable(grouping.names[node]),
            parent=0 if module.name == SCRIPT else parent,
            size=module.own.size(metric),
            seconds=round(module.own.seconds, 5),
            place=printable(place(files.get(module.parent), module.line)),
            file=printable(files[node] or ""),
            first_party=module.first_party or module.name == SCRIPT,
            failed=module.failed,
            node=node,
        )


def _holdings(grouping: Grouping) -> Iterator[Holding]:
    trace = grouping.trace
    releases = {each.package: f"{each.name} {each.version}" for each in trace.distributions}
    for name, group in grouping.groups.items():
        if group.modules or group.first_party or group.size >= MIB:
            seconds = sum(trace.modules[node].own.seconds for node in group.nodes)
            release = "your code" if group.first_party else releases.get(name, "")
            yield Holding(
                name=printable(name),
                release=printable(release),
                size=group.size,
                seconds=round(seconds, 5),
                modules=group.modules,
                branch=_FIRST_MODULE + group.head,
            )
