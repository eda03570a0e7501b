"""Fold the events of a job's processes into who started whom, and how far each has got."""

import math
import time
from collections.abc import Iterable, Iterator
from typing import cast, get_args

from importweight.capture.live.processes import Child, Process, Sample, Sighting, WorkerFactory
from importweight.capture.recording import read_frames
from importweight.capture.records import Record
from importweight.model.live import SERVERS, Kind, Part, Purpose
from importweight.model.machine import StartMethod
from importweight.model.trace import SCRIPT, Entry


class Roster:
    def __init__(self) -> None:
        self.processes: list[Process] = []
        self.by_pid: dict[int, Process] = {}
        self.sightings: list[Sighting] = []
        self.damaged = False
        self._unclaimed: dict[Process, tuple[int, str]] = {}

    def feed(self, batches: Iterable[tuple[int, list[Record]]]) -> None:
        for pid, records in batches:
            for kind, *fields in records:
                if kind == "hello" or pid not in self.by_pid:  # Ids are used again.
                    self.by_pid[pid] = Process(pid)
                    self.processes.append(self.by_pid[pid])
                try:
                    getattr(self, f"_on_{kind}")(self.by_pid[pid], *fields)
                except (AttributeError, TypeError, ValueError, LookupError):
                    self.damaged = True
        # A worker's file may be read before its parent's.
        for process, (pid, serial) in list(self._unclaimed.items()):
            if pid in self.by_pid and (child := self.by_pid[pid].children.get(serial)):
                child.process, process.child = process, child
                del self._unclaimed[process]

    def factories(self) -> Iterator[WorkerFactory]:
        """Those of workers."""
        return (
            m for process in self.processes for m in process.factories.values() if m.makes_workers
        )

    def children(self) -> list[Child]:
        return [child for factory in self.factories() for child in factory.children]

    def expected_ranks(self) -> int:
        factories = (
            factory for process in self.processes for factory in process.factories.values()
        )
        made = (len(m.children[-1].alive_with or ()) for m in factories if m.makes_ranks)
        return max([1, *made, *(process.ranks for process in self.processes)])

    def _on_hello(self, process: Process, executable: str, directory: str, ranks: str) -> None:
        process.executable, process.directory, process.ranks = executable, directory, _count(ranks)

    def _on_origin(self, process: Process, parent: str, rank: str, forked: str, clock: str) -> None:
        process.parent_pid, process.rank, process.is_forked = int(parent), rank, forked == "1"
        process.born_at = process.seen_at = _seconds(clock)

    def _on_launched(self, process: Process, pid: str, *frames: str) -> None:
        process.launched[int(pid)] = read_frames(frames)

    def _on_weight(self, process: Process, *fields: str) -> None:
        weight = process.last = _weight(*fields)
        process.seen_at = max(process.seen_at, weight.time)

    def _on_torch(self, process: Process) -> None:
        process.has_torch = True

    def _on_training(self, process: Process) -> None:
        process.would_train = True

    def _on_globals(self, process: Process, *names: str) -> None:
        process.globals = set(names)

    def _on_inherited(self, process: Process, size: str, has_script: str) -> None:
        process.inherited = (max(_count(size, -1), 0), has_script == "1")

    def _on_loader(
        self, process: Process, number: str, workers: str, dataset: str, *frames: str
    ) -> None:
        factory = _factory(process, number)
        factory.dataset_id = dataset
        factory.loader_workers = int(workers) if workers.isdecimal() else 0
        factory.frames = read_frames(frames)

    def _on_steps(self, process: Process, number: str, *sums: str) -> None:
        _factory(process, number).steps = _sums(sums, 6)

    def _on_batches(self, process: Process, *sums: str) -> None:
        process.batches = _sums(sums, 3)

    def _on_killed(self, process: Process, serial: str) -> None:
        """A server kills a live worker that has not loaded the app only for being late."""
        child = process.children.get(serial)
        is_loading = child and not (child.process and child.process.booted_at)
        if child and is_loading and child.factory.kind in SERVERS and not child.stopped:
            self._on_fault(process, "worker-timeout", "", "")
            self.sightings[-1] = self.sightings[-1]._replace(factory=child.factory)

    def _on_program(self, process: Process, file: str, module: str, *arguments: str) -> None:
        process.program = [file, module, *arguments]

    def _on_path(self, process: Process, *path: str) -> None:
        process.path = list(path)

    def _on_factory(self, process: Process, number: str, kind: str, *fields: str) -> None:
        factory = _factory(process, number)
        method, declared, prefetch, factory.dataset, recycles = fields
        factory.kind = kind if kind in get_args(Kind) else None
        if method in ("fork", "forkserver"):  # loky's own method is a kind of spawn.
            factory.method = cast("StartMethod", method)
        factory.declared, factory.prefetch = _count(declared), _count(prefetch)
        factory.recycles = recycles == "1"

    def _on_made(self, process: Process, number: str, *frames: str) -> None:
        _factory(process, number).frames = read_frames(frames)

    def _on_submit(self, process: Process, number: str, results: str, kept: str) -> None:
        factory = _factory(process, number)
        factory.submitted += _count(results)
        factory.kept = max(factory.kept, _count(results) * (kept == "1"))

    def _on_start(self, process: Process, serial: str, number: str, why: str, *fields: str) -> None:
        weight = _weight(*fields)
        purpose = cast("Purpose", why) if why in get_args(Purpose) else None
        child = process.children[serial] = Child(_factory(process, number), weight.time, purpose)
        child.factory.children.append(child)
        process.peak = process.peak.most(weight)

    def _on_started(self, process: Process, serial: str, clock: str, *alive: str) -> None:
        child = process.children[serial]
        child.blocked_seconds = _seconds(clock) - child.started_at
        child.alive_with = list(filter(None, map(process.children.get, alive)))

    def _on_stopped(self, process: Process, serial: str) -> None:
        if child := process.children.get(serial):
            child.stopped = True

    def _on_died(self, process: Process, serial: str, status: str) -> None:
        child = process.children[serial]
        child.status, child.failed_at = int(status), time.monotonic()

    def _on_payload(self, process: Process, number: str, size: str, limit: str, *rest: str) -> None:
        factory = _factory(process, number)
        rows = zip(*[iter(rest)] * 4, strict=True)
        factory.payload += [Part(p, _count(b), _count(t), m == "1") for p, b, t, m in rows]
        factory.payload_bytes += _count(size)
        factory.descriptor_limit = factory.descriptor_limit or _count(limit)

    def _on_worker(self, process: Process, parent: str, serial: str, traced: str) -> None:
        self._unclaimed[process] = (int(parent), serial)
        process.traced = traced == "1"

    def _on_entry(self, process: Process, role: str, module: str, name: str) -> None:
        module = SCRIPT if module == "__main__" else module
        process.entries.append(Entry(module, name, "entry" if role == "entry" else "payload", True))

    def _on_bulk(self, process: Process, path: str, length: str) -> None:
        process.bulk.append((_count(length), path))

    def _on_state(self, process: Process, state: str, *fields: str) -> None:
        weight = process.last = _weight(*fields[:5])
        process.state, process.changed_at = state, time.monotonic()
        process.peak = process.peak.most(weight)
        process.booted_at = process.booted_at or weight.time
        if fields[5:]:
            process.results = _count(fields[5])
            process.first = process.first or (weight if process.results else None)

    def _on_result(
        self, process: Process, size: str, tensors: str, shared: str, limit: str
    ) -> None:
        process.result = (_count(size), _count(tensors), _count(shared))
        process.descriptor_limit = _count(limit)

    def _on_held(self, process: Process, keeps_back: str) -> None:
        process.state, process.changed_at = "held", time.monotonic()
        process.keeps_back = keeps_back == "1"

    def _on_fault(self, process: Process, kind: str, subject: str, detail: str, *of: str) -> None:
        factory = _factory(process, of[0]) if of else None
        now, case = time.monotonic(), "".join(of[1:2])
        self.sightings.append(Sighting(kind, subject, detail, process, factory, now, case))

    def _on_exit(self, process: Process) -> None:
        process.state = "ended"

    def _on_lost(self, process: Process) -> None:
        self.damaged = True


def _factory(process: Process, number: str) -> WorkerFactory:
    return process.factories.setdefault(number, WorkerFactory(process))


def _count(text: str, least: int = 0) -> int:
    if not least <= int(text) < 2**50:
        raise ValueError(text)
    return int(text)


def _seconds(text: str) -> float:
    if not (math.isfinite(float(text)) and 0 <= float(text) < 2**40):
        raise ValueError(text)
    return float(text)


def _sums(fields: tuple[str, ...], length: int) -> tuple[float, ...]:
    if len(fields) != length:
        raise ValueError(fields)
    return (_count(fields[0], 1), *map(_seconds, fields[1:]))


def _weight(clock: str, private: str, commit: str, shared: str, copied: str = "0") -> Sample:
    sizes = _count(private, -1), _count(commit, -1), _count(shared, -1)
    return Sample(*sizes, _count(copied), _seconds(clock))
