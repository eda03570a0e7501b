"""Fold the events of a job's processes into who started whom, and how far each has got."""

import time
from collections.abc import Iterable, Iterator

from importweight.capture.live import events
from importweight.capture.live.processes import (
    Child,
    Process,
    Progress,
    ReportedFault,
    Sample,
    WorkerFactory,
)
from importweight.capture.records import Record
from importweight.model.live import SERVERS, WORKER_KINDS, Part
from importweight.model.trace import SCRIPT, Entry


class Roster:
    def __init__(self) -> None:
        self.processes: list[Process] = []
        self.by_pid: dict[int, Process] = {}
        self.faults: list[ReportedFault] = []
        self.damaged = False
        self._unclaimed: dict[Process, events.WorkerBegan] = {}

    def feed(self, batches: Iterable[tuple[int, list[Record]]]) -> None:
        for pid, records in batches:
            for event in map(events.decode, records):
                if isinstance(event, events.Hello) or pid not in self.by_pid:  # Ids are used again.
                    self.by_pid[pid] = Process(pid)
                    self.processes.append(self.by_pid[pid])
                self._apply(self.by_pid[pid], event)
        self._join_workers_to_parents()

    def factories(self) -> Iterator[WorkerFactory]:
        """Those of workers."""
        return (each for each in self._all_factories() if each.makes_workers)

    def children(self) -> list[Child]:
        return [child for factory in self.factories() for child in factory.children]

    def expected_ranks(self) -> int:
        launchers = (each for each in self._all_factories() if each.makes_ranks)
        started = (len(each.children[-1].alive_with or ()) for each in launchers)
        return max([1, *started, *(process.ranks for process in self.processes)])

    def _all_factories(self) -> Iterator[WorkerFactory]:
        for process in self.processes:
            yield from process.factories.values()

    def _join_workers_to_parents(self) -> None:
        """A worker's file may be read before its parent's."""
        for process, began in list(self._unclaimed.items()):
            parent = self.by_pid.get(began.parent_pid)
            if parent and (child := parent.children.get(began.child)):
                child.process, process.child = process, child
                del self._unclaimed[process]

    def _apply(self, process: Process, event: events.Event | None) -> None:
        match event:
            case None | events.RecordsLost():
                self.damaged = True
            case events.Failed():
                factory = _factory(process, event.factory) if event.factory else None
                self.faults.append(ReportedFault(event, process, factory))
            case events.WorkerBegan():
                self._unclaimed[process] = event
                process.traced = event.is_traced
            case events.ChildKilled():
                self._note_kill(process, event)
            case _:
                # Each takes the events of one role, and a process can have several.
                _apply_to_python(process, event)
                _apply_to_factory(process, event)
                _apply_to_child(process, event)
                _apply_to_worker(process, event)

    def _note_kill(self, process: Process, event: events.ChildKilled) -> None:
        """A server kills a live worker that has not loaded the app only for being late."""
        child = process.children.get(event.child)
        if child is None or child.stopped or child.factory.kind not in SERVERS:
            return
        if not (child.process and child.process.booted_at):
            failure = events.Failed("worker-timeout")
            self.faults.append(ReportedFault(failure, process, child.factory))


def _apply_to_python(process: Process, event: events.Event) -> None:
    match event:
        case events.Hello():
            process.executable, process.directory = event.executable, event.directory
            process.ranks = event.ranks
        case events.Born():
            process.parent_pid, process.rank = event.parent_pid, event.rank
            process.is_forked = event.is_forked
            process.born_at = process.seen_at = event.clock
        case events.Launched():
            process.launched[event.pid] = events.code_frames(event.callers)
        case events.Weighed():
            process.last = _sample(event)
            process.seen_at = max(process.seen_at, event.clock)
        case events.LoaderImported():
            process.loader_modules[event.module] = event.file
        case events.WouldTrain():
            process.would_train = True
        case events.SettingUp():
            process.is_setting_up = True
        case events.BatchRequested():
            process.is_setting_up = False
            process.existing_loaders = event.loaders
        case events.GlobalsSet():
            process.globals = set(event.names)
        case events.MainProgram():
            process.program = event
        case events.SearchPath():
            process.path = event.folders
        case events.Preloading():
            process.preloads = event.modules


def _apply_to_factory(process: Process, event: events.Event) -> None:
    match event:
        case events.LoaderMade():
            factory = _factory(process, event.factory)
            factory.dataset_id, factory.loader_workers = event.dataset_id, event.workers
            factory.frames = events.code_frames(event.callers)
        case events.FactoryUsed():
            _describe_factory(_factory(process, event.factory), event)
        case events.Submitted():
            factory = _factory(process, event.factory)
            factory.submitted += event.results
            if event.are_kept_together:
                factory.kept = max(factory.kept, event.results)
        case events.PayloadWeighed():
            factory = _factory(process, event.factory)
            factory.payload += [Part(*part) for part in event.parts]
            factory.payload_bytes += event.bytes
            factory.descriptor_limit = factory.descriptor_limit or event.descriptor_limit
        case events.StepsTimed():
            _factory(process, event.factory).steps = event


def _describe_factory(factory: WorkerFactory, event: events.FactoryUsed) -> None:
    factory.kind = event.kind if event.kind in (*WORKER_KINDS, *SERVERS) else None
    match event.method:  # Any other is spawn, or loky's own kind of it.
        case "fork" | "forkserver" as method:
            factory.method = method
    factory.declared, factory.prefetch = event.declared, event.prefetch
    factory.dataset, factory.recycles = event.dataset, event.recycles
    factory.frames = events.code_frames(event.callers)


def _apply_to_child(process: Process, event: events.Event) -> None:
    """An event may name a process that the probe did not see start. That one is left out."""
    children = process.children
    match event:
        case events.ChildStarting():
            factory = _factory(process, event.factory)
            children[event.child] = Child(factory, event.child, event.clock, event.purpose or None)
            factory.children.append(children[event.child])
            process.peak = process.peak.most(_sample(event))
        case events.ChildStarted() if child := children.get(event.child):
            child.blocked_seconds = event.clock - child.started_at
            child.alive_with = [children[each] for each in event.alive if each in children]
        case events.ChildStopped() if child := children.get(event.child):
            child.stopped = True
        case events.ChildDied() if child := children.get(event.child):
            child.status, child.failed_at = event.status, time.monotonic()


def _apply_to_worker(process: Process, event: events.Event) -> None:
    match event:
        case events.StateChanged():
            _change_state(process, event)
        case events.Inherited():
            process.inherited = event
        case events.EntrySeen():
            module = SCRIPT if event.module == "__main__" else event.module
            process.entries.append(Entry(module, event.name, event.role, True))
        case events.BulkSeen():
            process.bulk.append(event)
        case events.FirstResult():
            process.result = event
        case events.CpusAllowed():
            process.cpus = event.cpus
        case events.SharedFileRead():
            process.shared_read = events.code_frames(event.callers)
        case events.BatchesTimed():
            process.batches = event
        case events.Held():
            process.state, process.changed_at = "held", time.monotonic()
            process.keeps_back = event.keeps_back
        case events.Exited():
            process.state = "ended"


def _change_state(process: Process, event: events.StateChanged) -> None:
    weight = process.last = _sample(event)._replace(copied=event.copied)
    process.state, process.changed_at = event.state, time.monotonic()
    process.peak = process.peak.most(weight)
    process.booted_at = process.booted_at or weight.time
    process.results = event.results
    if event.state in ("running", "held"):
        process.progress.append(Progress(event.results, weight))


def _factory(process: Process, number: int) -> WorkerFactory:
    return process.factories.setdefault(number, WorkerFactory(process, number))


def _sample(event: events.Weighed | events.ChildStarting | events.StateChanged) -> Sample:
    return Sample(event.private, event.commit, event.shared, time=event.clock)
