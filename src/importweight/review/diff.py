"""Compare two traces: the packages gained and lost, and the line behind each."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace as replace_field

from msgspec.structs import replace

from importweight.graph.packages import ancestry, chain_to, display_name, package_of
from importweight.graph.projection import Question, choose_metric, project
from importweight.model.cost import Cost, Metric
from importweight.model.diff import NOTABLE_CHANGE, Diff, PackageChange, Side
from importweight.model.facts import ImportLine, Statement
from importweight.model.trace import SCRIPT, Trace
from importweight.review.grouping import find_head, find_origins
from importweight.review.naming import ShortPaths


def shared_metric(old: Trace, new: Trace, wanted: Metric | None) -> Metric:
    """The new trace's own metric, unless the old one lacks it."""
    if wanted is None and None in (old.worker.commit_bytes, new.worker.commit_bytes):
        wanted = "private"
    return choose_metric(old, choose_metric(new, wanted))


def compare(old: Trace, new: Trace, question: Question, warnings: Iterable[str] = ()) -> Diff:
    metric = shared_metric(old, new, question.metric)
    question = replace_field(question, metric=metric)
    after = _side(new, question)
    same_job = replace_field(
        question, workers=after.projection.workers, ranks=after.projection.ranks
    )
    before = _side(replace(old, machine=new.machine), same_job)
    was, now = _Contents(old), _Contents(new)
    gained, lost, changed = [], [], []
    for name in sorted({*was.packages, *now.packages}):
        change = _rounded(now.cost(name) - was.cost(name))
        if not was.has(name) and now.has(name):
            gained.append(_describe(name, change, was, now, metric, gain=True))
        elif was.has(name) and not now.has(name):
            lost.append(_describe(name, change, was, now, metric, gain=False))
        elif abs(change.size(metric)) >= NOTABLE_CHANGE or (
            now.has(name) and was.versions.get(name) != now.versions.get(name)
        ):
            changed.append(_describe(name, change, was, now, metric, change.size(metric) >= 0))

    def by_weight(changes: list[PackageChange]) -> tuple[PackageChange, ...]:
        return tuple(sorted(changes, key=lambda each: -abs(each.change.size(metric))))

    return Diff(
        complete=old.complete and new.complete,
        metric=metric,
        old=before,
        new=after,
        change=_rounded(new.worker - old.worker),
        gained=by_weight(gained),
        lost=by_weight(lost),
        changed=by_weight(changed),
        warnings=tuple(warnings),
    )


class _Contents:
    """One trace, indexed for the comparison."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.paths = ShortPaths(trace)
        self.origins = find_origins(trace)
        self.sources = {source.file: source for source in trace.sources}
        self.packages: dict[str, list[int]] = defaultdict(list)
        for node, module in enumerate(trace.modules):  # The script is one, whatever its name.
            self.packages[module.name.partition(".")[0]].append(node)
        self.versions = {each.package: each.version for each in trace.distributions}
        self.names = {module.name for module in trace.modules}
        self.imports = {
            (trace.modules[edge.importer].name, trace.modules[edge.imported].name)
            for edge in trace.edges
            if edge.importer >= 0 and trace.modules[edge.importer].first_party
        }

    def has(self, name: str) -> bool:
        return any(not self.trace.modules[node].failed for node in self.packages.get(name, ()))

    def cost(self, name: str) -> Cost:
        modules = self.trace.modules
        return self.trace.worker.total(modules[node].own for node in self.packages.get(name, ()))

    def statement_at(self, file: str | None, line: int | None) -> str | None:
        source = self.sources.get(file or "")
        if not (source and line):
            return None
        both: list[ImportLine | Statement] = [*source.imports, *source.statements]
        return next((each.text for each in both if each.line <= line <= each.end_line), None)


def _describe(
    name: str, change: Cost, was: _Contents, now: _Contents, metric: Metric, gain: bool
) -> PackageChange:
    side, other = (now, was) if gain else (was, now)
    if name not in side.packages:
        side, other = other, side
    trace, nodes = side.trace, side.packages[name]
    fresh = [node for node in nodes if trace.modules[node].name not in other.names]
    path = ancestry(trace, find_head(trace, fresh or nodes, metric))
    at, differs = _culprit(trace, path, other)
    file = line = None
    if at is not None:
        module = trace.modules[path[at]]
        file, line = trace.modules[module.parent].file, module.line or None
    between = (display_name(trace, node) for node in path[at or 0 : -1])
    through = dict.fromkeys(each for each in between if each != name)
    return PackageChange(
        name=package_of(trace, nodes[0]) if name == SCRIPT else name,
        change=change,
        old_version=was.versions.get(name) if was.has(name) else None,
        new_version=now.versions.get(name) if now.has(name) else None,
        file=file,
        line=line,
        statement=side.statement_at(file, line),
        through=tuple(through),
        origin=side.origins[path[-1]],
        chain=side.paths.in_chain(chain_to(trace, path[-1])),
        line_differs=differs,
    )


def _culprit(trace: Trace, path: list[int], other: _Contents) -> tuple[int | None, bool]:
    """The outermost first-party import on `path` that the other trace lacks, and True.

    If there is none, the last such import, and False.
    """
    last = None
    for at in range(1, len(path)):
        importer, imported = trace.modules[path[at - 1]], trace.modules[path[at]]
        if importer.first_party:
            if (importer.name, imported.name) not in other.imports:
                return at, True
            last = at
    return last, False


def _side(trace: Trace, question: Question) -> Side:
    return Side(
        script=trace.target.label,
        python=trace.python,
        platform=trace.platform,
        failure=trace.failure,
        worker=trace.worker.for_report(),
        modules=trace.module_count,
        projection=project(trace, question),
    )


def _rounded(cost: Cost) -> Cost:
    return replace(cost, seconds=round(cost.seconds, 6))
