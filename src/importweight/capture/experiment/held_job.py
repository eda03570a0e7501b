"""A job that waits at each place where it starts workers, until we let it go on."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil
from msgspec import structs

from importweight.capture.experiment import messages
from importweight.capture.experiment.messages import Mailbox, Message, Payload, Place
from importweight.capture.experiment.setting import JobSetting
from importweight.capture.live.command import Command
from importweight.capture.live.launch import probed_environment, without_our_frames
from importweight.capture.process.membership import UNREADABLE
from importweight.capture.process.put_back import put_back
from importweight.capture.process.running_command import RunningCommand
from importweight.capture.process.stopping import await_end
from importweight.capture.process.supervise import Ending, memory_cap, supervise
from importweight.capture.process.system import system
from importweight.capture.process.workspace import workspace
from importweight.capture.recording import Recording
from importweight.capture.records import RecordReader
from importweight.capture.watcher import Watcher
from importweight.lean import lean_workers
from importweight.model.cost import Cost
from importweight.model.errors import UsageError
from importweight.model.experiment import Experiment, Findings, WorkerRun
from importweight.model.lean import LEAN_FILE
from importweight.model.machine import Machine
from importweight.probe import kinds

_MOST_RESULTS = 32
# How long a trial worker may go without a result. A plain process may never send one.
_QUIET_PROCESS_SECONDS, _LONG_TASK_SECONDS = 5.0, 30.0
# A trial worker imports what the parent did, and is watched meanwhile. On a slow machine, it may
# take this many times as long as the parent took to reach its first workers.
_SLOWER_THAN_PARENT = 6

Kind = TypeVar("Kind", bound=Message)


class JobEnded(Exception):
    """The job ended, took too long or took too much memory while we waited for it."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class SharesImports(Exception):
    """The workers are forked from a process that has imported the script."""


class HeldJob:
    def __init__(
        self,
        command: Command,
        watcher: Watcher,
        machine: Machine,
        folder: Path,
        processes: RunningCommand,
    ) -> None:
        self.command, self.watcher, self.machine = command, watcher, machine
        self.processes = processes
        self.cap = memory_cap(machine, command.limit)
        self._folder, self._mailbox = folder, Mailbox(folder / "trial")
        self._received: list[Message] = []
        self._places_taken = 0
        self._tickets: Counter[int] = Counter()
        self._setting: JobSetting | None = None
        self._began = time.monotonic()
        self._worker_timeout = command.timeout

    @property
    def output(self) -> str:
        return without_our_frames(self.processes.output)

    def received(self, kind: type[Kind], since: int = 0) -> list[Kind]:
        return [each for each in self._received[since:] if isinstance(each, kind)]

    def next_place(self, patience: float | None) -> Place | None:
        """None once the job has come to its first training step. Raises JobEnded."""

        def is_decided() -> bool:
            return self.has_waiting_place() or self._has_stopped()

        self._wait(is_decided, patience)
        if self._worker_timeout and not self._places_taken:
            parent_seconds = time.monotonic() - self._began
            self._worker_timeout = max(self._worker_timeout, parent_seconds * _SLOWER_THAN_PARENT)
        for place in self.received(Place)[self._places_taken :]:
            self._places_taken += 1
            return place
        return None

    def has_waiting_place(self) -> bool:
        return bool(self.received(Place)[self._places_taken :])

    def ranks(self) -> int:
        """How many processes of the job train, by those that were seen and by its launcher."""
        started = sum(each.is_rank for each in self.received(messages.Other))
        parents = {each.pid for each in self.received(Place)}
        return max(
            started, len(parents), *(each.ranks for each in self.received(messages.Greeting))
        )

    def _has_stopped(self) -> bool:
        """Other ranks may lag behind, but they start the same workers as the first."""
        return bool(self.received(messages.Stopped))

    def payload(self, place: Place) -> Payload:
        def found() -> list[Payload]:
            return [each for each in self.received(Payload) if each.place == place.name]

        if not kinds.kind_named(place.kind).imports_script:
            return Payload(place.pid, place.name, 0, [], set())  # It has a pickler of its own.
        self._wait(lambda: bool(found()), self.command.timeout)
        return found()[0]

    def count(self, place: Place) -> int:
        """How many workers the place declares, or else has started."""
        started = (
            each.count for each in self.received(messages.Started) if each.place == place.name
        )
        return place.count or max(started, default=1)

    def setting(self, place: Place) -> JobSetting:
        if self._setting is None:
            pythons = self.received(messages.Greeting)
            parent = next(each for each in pythons if each.pid == place.pid)
            self._setting = JobSetting.of(self.command, self.watcher, self.machine, parent, place)
        return self._setting

    def weigh_parent(self, place: Place) -> Cost:
        with suppress(*UNREADABLE):
            return Cost(*system.weigh(psutil.Process(place.pid)), 0.0)
        return Cost(None, None, 0.0)

    def run_worker(
        self, place: Place, orders: dict[str, object], experiment: Experiment
    ) -> WorkerRun:
        """Have the parent start one trial worker. It is dead, and its files back, on return."""
        since, began = len(self._received), time.time()
        self._tickets[place.pid] += 1
        ticket = {**self._ticket(place, experiment), "orders": orders}
        self._mailbox.write(f"start-{place.pid}-{self._tickets[place.pid]}", ticket)
        endings = (messages.Finished, messages.Threw, messages.Broken, messages.Rank)

        def last_word() -> Message | None:
            news = self._received[since:]
            return next((e for e in news if isinstance(e, (*endings, messages.Forked))), None)

        def pids() -> list[int]:
            return [each.pid for each in self.received(messages.Alive, since)]

        try:
            self._wait(
                lambda: bool(last_word()) or any(map(_is_dead, pids())), self._worker_timeout
            )
        finally:
            for pid in pids():
                self._end_worker(pid)
        self._received += self._mailbox.new_messages()
        recording = Recording()
        for pid in pids():
            recording.feed(RecordReader(self._folder).of_process(pid))
        word = last_word()
        # Its findings are large, and the search keeps those that it needs.
        self._received[since:] = [each for each in self._received[since:] if each is not word]
        return self._run_of(place, word, recording, began)

    def _ticket(self, place: Place, experiment: Experiment) -> dict[str, object]:
        is_process = kinds.kind_named(place.kind).role == kinds.PROCESS
        patience = _QUIET_PROCESS_SECONDS if is_process else _LONG_TASK_SECONDS
        return {
            **structs.asdict(experiment),
            "watch": experiment.watch and structs.asdict(experiment.watch),
            "place": place.name,
            "kind": place.kind,
            "method": place.method,
            "variables": lean_workers.THREAD_VARIABLES,
            # A worker that is known to make results must not be given up on a slow machine.
            "patience": patience * 3 if experiment.results else patience,
        }

    def _run_of(
        self, place: Place, word: Message | None, recording: Recording, began: float
    ) -> WorkerRun:
        if isinstance(word, messages.Broken):
            raise RuntimeError(f"The probe failed in a trial worker:\n{word.error}")
        if isinstance(word, messages.Forked):
            raise SharesImports
        trace = self.setting(place).trace(recording, began)
        if isinstance(word, messages.Finished):
            private, commit, _ = (size if size >= 0 else None for size in word.weight)
            return WorkerRun(word.findings, trace, Cost(private, commit, round(word.seconds, 6)))
        if isinstance(word, messages.Rank):
            return WorkerRun(Findings(), trace, trace.worker, is_rank=True)
        findings = word.findings if isinstance(word, messages.Threw) else Findings()
        return WorkerRun(findings, trace, trace.worker, has_failed=True)

    def _end_worker(self, pid: int) -> None:
        """An id from a message is trusted only if it is that of one of the job's processes."""
        workers = [each for each in self.processes.alive(search=True) if each.pid == pid]
        with suppress(*UNREADABLE):
            workers += [child for each in workers for child in each.children(recursive=True)]
        for each in workers:
            with suppress(*UNREADABLE):
                each.kill()
        await_end(set(workers))
        put_back(self._folder, [pid], remove_new=True)

    def release(self, place: Place, orders: dict[str, object]) -> None:
        """Let the place's own workers begin, as lean_workers.py would start them."""
        self._mailbox.write(f"released-{place.name}", orders)

    def _wait(self, is_done: Callable[[], bool], timeout: float | None) -> None:
        def has_news() -> bool:
            self._received += self._mailbox.new_messages()
            return is_done()

        ending = supervise(self.processes, has_news, timeout, self.cap)
        if ending.reason == "done":
            return
        if not self.received(messages.Greeting):
            self.processes.wait(1)
            printed = self.output.strip().rpartition("\n")[2][:200]
            raise UsageError(
                "No Python of the job loaded the probe, so nothing was measured"
                + (f" (its last words: {printed})" if printed and ending.status else "")
                + ". It needs CPython 3.6 or newer, without -I, -E or -S, and PYTHONPATH passed on."
            )
        raise JobEnded(ending)


def _is_dead(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except UNREADABLE:
        return False


@contextmanager
def hold_job(command: Command, watcher: Watcher) -> Iterator[HeldJob]:
    """Start the job. When the block ends, so does the job, and its files are put back."""
    words, machine = command.checked(), system.read_machine()
    settings = {
        "roots": [os.path.join(command.root, "")],
        "start_method": command.start_method,
        "most_results": command.results or _MOST_RESULTS,
        "results": 1,
    }
    with workspace(settings) as folder:
        (folder / "trial").mkdir()
        shutil.copyfile(lean_workers.__file__, folder / "trial" / LEAN_FILE)
        environment = {
            **probed_environment(words, folder, "job"),
            "LEAN_WORKERS": "0",  # The project's own choices must not act in a plain worker.
            # Workers that are compared must hash alike.
            "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "").replace("random", "")
            or str(1 + int.from_bytes(os.urandom(3))),
        }
        with RunningCommand(words, folder, command.directory, environment) as processes:
            yield HeldJob(command, watcher, machine, folder, processes)
