"""Sum a job's workers up by the line that made them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from importweight.capture.live.events import FirstResult
from importweight.capture.live.pace import measure_pace
from importweight.capture.live.processes import Child, Process, Sample, WorkerFactory
from importweight.capture.live.roster import Roster
from importweight.capture.live.trends import count_abandoned, measure_growth
from importweight.capture.recording import Node, Recording
from importweight.model.cost import Cost
from importweight.model.live import ForkServer, Group, Part, Phases, Results
from importweight.model.sizes import KIB
from importweight.model.trace import ENTRIES, INTERPRETER, WORK, Frame
from importweight.probe import kinds

_MOST_PARTS = 10
_NOTABLE_PART = KIB


@dataclass(frozen=True, eq=False)
class Members:
    """The factories, of all ranks, that share a kind and a line."""

    place: Frame | None
    factories: list[WorkerFactory]

    @property
    def children(self) -> list[Child]:
        return [child for factory in self.factories for child in factory.children]

    @property
    def measured(self) -> list[Process]:
        """Those that reached a result, or else all that reported at all."""
        processes = [child.process for child in self.children if child.process]
        with_result = [each for each in processes if each.first]
        return with_result or [each for each in processes if each.booted_at] or processes

    @property
    def example(self) -> Process | None:
        """The traced worker nearest to the mean."""
        mean = fmean([first_weight(each).size for each in self.measured] or [0])
        traced = [each for each in self.measured if each.traced]
        return min(traced, key=lambda e: abs(first_weight(e).size - mean), default=None)


def gather(roster: Roster, places: dict[WorkerFactory, Frame | None]) -> list[Members]:
    found: dict[object, Members] = {}
    for factory in sorted(roster.factories(), key=lambda each: each.children[0].started_at):
        key = (factory.kind, places[factory], factory.method, factory.dataset)
        found.setdefault(key, Members(places[factory], [])).factories.append(factory)
    return list(found.values())


def first_weight(process: Process) -> Sample:
    """A worker that was stopped while busy could not report what it had taken since."""
    if process.first:
        return process.first
    if process.at_rest:
        return process.at_rest
    return (
        process.last
        if process.state in ("waiting", "ended")
        else seen_weight(process, process.last)
    )


def seen_weight(process: Process, own: Sample) -> Sample:
    """What it reported, or more if more was seen from outside in a figure that it has."""
    most = own.most(process.outside)
    if own.private < 0 and own.commit < 0:
        return most
    return most._replace(
        private=most.private if own.private >= 0 else -1,
        commit=most.commit if own.commit >= 0 else -1,
    )


def mean_cost(weights: Sequence[Sample], like: Cost, seconds: float = 0.0) -> Cost:
    """With the same fields unmeasured as `like`."""
    private = round(_mean(max(each.private, 0) for each in weights))
    commit = round(_mean(max(each.commit, 0) for each in weights))
    return like.zero() + Cost(private, commit, round(max(seconds, 0.0), 6))


def summarize(members: Members, example: Recording | None, like: Cost) -> Group:
    first = members.factories[0]
    assert first.kind is not None
    processes = members.measured
    to_result = _mean(first_weight(p).time - p.child.started_at for p in processes if p.child)
    heaviest = max(
        members.factories, key=lambda factory: (factory.payload_bytes, len(factory.payload))
    )
    return Group(
        kind=first.kind,
        file=members.place.file if members.place else None,
        line=members.place.line if members.place else None,
        count=sum(_at_once(members).values()),
        started=sum(map(_was_started, members.children)),
        start_method=first.method,
        worker=mean_cost([first_weight(each) for each in processes], like, to_result),
        peak=mean_cost([_peak(each) for each in processes], like, to_result),
        startup_seconds=_startup_seconds(processes),
        imports=_phases(example, like) if example else None,
        payload_bytes=heaviest.payload_bytes,
        payload=_parts(heaviest.payload),
        results=_results(members),
        descriptor_limit=_descriptor_limit(members),
        restarts=_restarts(members),
        recycles=first.recycles,
        copied_bytes=round(_mean(each.peak.copied for each in processes)),
        longest=_longest_container(processes),
        purpose=members.children[-1].purpose,
        pace=measure_pace(members.factories),
        fork_server=_fork_server(processes, first.parent) if first.method == "forkserver" else None,
        blocked_seconds=round(median(child.blocked_seconds for child in members.children), 6),
        growth=measure_growth(processes, like),
        abandoned=count_abandoned(members.factories),
        cpus=_cpus_between(members),
    )


def _startup_seconds(workers: list[Process]) -> float:
    waits = (
        each.booted_at - each.child.started_at for each in workers if each.child and each.booted_at
    )
    return round(_mean(waits), 6)


def _descriptor_limit(members: Members) -> int | None:
    """The lowest that a parent or a worker told. Only those that send tensors tell theirs."""
    limits = [factory.descriptor_limit for factory in members.factories]
    limits += [each.result.descriptor_limit for each in members.measured if each.result]
    return min(filter(None, limits), default=None)


def _longest_container(workers: list[Process]) -> str | None:
    containers = [each for worker in workers for each in worker.bulk]
    if not containers:
        return None
    return max(containers, key=lambda each: each.length).path


Moment = list[WorkerFactory]
"""The factory of each worker that is alive in a rank at one time."""


def busiest_moment(roster: Roster, sizes: dict[WorkerFactory, int]) -> Moment:
    """The moment at which a rank's workers took the most."""
    factories = list(roster.factories())
    moments = [_moment_of(child.alive_with or (), factories) for child in roster.children()]
    for factory in factories:
        if factory.children[-1].alive_with is None:
            moments.append(_moment_once_started(factory, factories))
    for factory in factories:
        if factory.children[-1].purpose == "checking":
            _add_validation(factory, moments)
    return max(moments, key=lambda each: (sum(map(sizes.__getitem__, each)), len(each)), default=[])


def _moment_of(alive: Iterable[Child], counted: list[WorkerFactory]) -> Moment:
    return [child.factory for child in alive if child.factory in counted]


def _moment_once_started(factory: WorkerFactory, factories: list[WorkerFactory]) -> Moment:
    """A job that was stopped while it started workers would have started them all."""
    last_alive: Iterable[Child] = ()
    for child in factory.parent.children.values():
        last_alive = child.alive_with or last_alive
    others = [each for each in factories if each is not factory]
    return _moment_of(last_alive, others) + [factory] * factory.declared


def _add_validation(checking: WorkerFactory, moments: list[Moment]) -> None:
    """The loader of a sanity check starts again to validate, while the training loader is alive."""
    for moment in moments:
        if not moment or checking in moment:
            continue
        running = moment[0]
        if running.parent is checking.parent and not running.children[-1].purpose:
            moment += [checking] * checking.declared


def _peak(process: Process) -> Sample:
    peak = process.peak.most(first_weight(process))
    return seen_weight(process, peak) if process.at_rest else peak


def _fork_server(workers: list[Process], parent: Process) -> ForkServer | None:
    inherited = [each.inherited for each in workers if each.inherited]
    if not inherited:
        return None
    most = max(inherited, key=lambda each: each.private)
    return ForkServer(max(most.private, 0), most.has_script, parent.preloads)


def _cpus_between(members: Members) -> int | None:
    """None unless all have told theirs, since a worker without a result may have a CPU too."""
    told = [each.cpus for each in members.measured if each.cpus]
    if len(told) < max(sum(_at_once(members).values()), 1):
        return None
    return len(set().union(*told))


def _was_started(child: Child) -> bool:
    return child.process is not None or child in (child.alive_with or ())


def _mean(values: Iterable[float]) -> float:
    return max(fmean(list(values) or [0.0]), 0.0)


def _at_once(members: Members) -> dict[Process, int]:
    """For each parent, the most of these workers that it had at once."""
    found: dict[Process, int] = defaultdict(int)
    for child in members.children:
        alive = sum(each.factory in members.factories for each in child.alive_with or ())
        found[child.factory.parent] = max(found[child.factory.parent], alive)
    return found


def _restarts(members: Members) -> int:
    first = members.factories[0]
    if first.row.role == kinds.LOADER:
        rounds = ([c for c in m.children if not c.purpose] for m in members.factories)
        return max(max(len(each) - 1, 0) // max(first.declared, 1) for each in rounds)
    if first.row.role != kinds.POOL:
        return 0
    at_once = _at_once(members)[first.parent]
    own = [factory for factory in members.factories if factory.parent is first.parent]
    return len(own) - 1 if sum(len(factory.children) for factory in own) > at_once else 0


def _phases(recording: Recording, like: Cost) -> Phases:
    totals = dict.fromkeys((INTERPRETER, ENTRIES, WORK), like.zero())
    for node in recording.nodes.values():
        top: Node | int = node
        for _ in recording.nodes:  # Retried imports can make a loop of parents.
            if isinstance(top, int):
                totals[top] += Cost(node.own.private, node.own.commit, node.own.seconds)
                break
            top = top.parent
    return Phases(*(cost.for_report() for cost in totals.values()))


def _parts(parts: list[Part]) -> tuple[Part, ...]:
    notable = [each for each in parts if each.bytes >= _NOTABLE_PART or each.tensors]
    largest = sorted(notable, key=lambda each: -each.bytes)[:_MOST_PARTS]
    most = max(notable, key=lambda each: each.tensors, default=None)
    return (*largest, most) if most and most not in largest else tuple(largest)


def _results(members: Members) -> Results | None:
    processes = [each for each in members.measured if each.first and each.child]
    if not processes:
        return None
    results = {each: each.result or FirstResult(0, 0, 0, 0) for each in processes}
    largest = max(results, key=lambda each: (results[each].tensors, results[each].bytes))
    assert largest.child is not None
    factory = largest.child.factory
    at_once = factory.prefetch * factory.declared or factory.kept or factory.submitted
    return Results(
        count=sum(each.results for each in processes),
        bytes=results[largest].bytes,
        tensors=results[largest].tensors,
        tensor_bytes=results[largest].tensor_bytes,
        at_once=at_once or _at_once(members)[factory.parent],
        kept=bool(factory.kept),
    )
