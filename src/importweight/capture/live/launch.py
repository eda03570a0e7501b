"""Run the user's command with the probe in every Python that it starts."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from importweight.capture.interpreter import PROBE
from importweight.capture.live.command import Command
from importweight.capture.live.monitor import JobMonitor
from importweight.capture.live.processes import Process
from importweight.capture.live.roster import Roster
from importweight.capture.process.running_command import RunningCommand
from importweight.capture.process.supervise import Ending, memory_cap, supervise
from importweight.capture.process.system import system
from importweight.capture.process.workspace import starter, workspace
from importweight.capture.recording import Recording
from importweight.capture.records import RecordReader
from importweight.capture.watcher import Watcher
from importweight.model.machine import Machine
from importweight.wording import count

_LOOK_SECONDS = 0.1  # Looking takes CPU time from the job.
_OUR_FRAME = re.compile(
    r'^[^\n]*File "<frozen importlib._bootstrap>", line \d+, in probed\w*\r?\n', re.M
)


@dataclass(frozen=True)
class Run:
    roster: Roster
    monitor: JobMonitor
    ending: Ending
    machine: Machine
    output: str
    folder: Path

    def recording(self, process: Process | None) -> Recording | None:
        """Only a few workers' imports are read: each has tens of thousands of records."""
        if process is None:
            return None
        recording = Recording()
        recording.feed(RecordReader(self.folder).of_process(process.pid))
        return recording


@contextmanager
def launch(command: Command, watcher: Watcher) -> Iterator[Run]:
    """The job has ended by the time this yields. Its records last as long as the block."""
    words, machine = command.checked(), system.read_machine()
    cap = memory_cap(machine, command.limit)
    settings = {
        "roots": [os.path.join(command.root, "")],
        "results": command.results or 0,
        "start_method": command.start_method,
        "room": cap,
        **command.settings,
    }
    with workspace(settings) as folder:
        roster, reader = Roster(), RecordReader(folder, "events")
        monitor = JobMonitor(roster, command.results)
        looked_at = 0.0

        def is_done() -> bool:
            nonlocal looked_at
            if time.monotonic() - looked_at < _LOOK_SECONDS:
                return False
            looked_at = time.monotonic()
            roster.feed(reader.new_records())
            watcher.progress(_describe(roster))
            return monitor.should_stop()

        environment = probed_environment(words, folder, "live")
        with RunningCommand(words, folder, command.directory, environment) as processes:
            ending = supervise(processes, is_done, command.timeout, cap)
            roster.feed(reader.new_records())
            monitor.weigh()
            monitor.weigh_shared_memory()
        tracebacks = (each.event.traceback for each in roster.faults if each.event.traceback)
        output = processes.output + (next(tracebacks, "") if ending.reason == "done" else "")
        yield Run(roster, monitor, ending, machine, without_our_frames(output), folder)


def without_our_frames(output: str) -> str:
    return _OUR_FRAME.sub("", output)


def probed_environment(words: list[str], folder: Path, probe: str) -> dict[str, str]:
    """The environment in which every Python of a job starts that file of the probe."""
    site = folder / "site"
    for each in (site, folder / "events"):
        each.mkdir()
    shutil.copyfile(PROBE / "customize.py", site / "sitecustomize.py")
    (site / "start").write_text(starter(folder, probe), encoding="ascii")
    environment = system.environment(words[0])
    path = os.pathsep.join(filter(None, [str(site), environment.get("PYTHONPATH")]))
    return {**environment, "PYTHONPATH": path}


def _describe(roster: Roster) -> str:
    children = roster.children()
    if not children:
        return "waiting for the job to start workers"
    results = sum(child.process.results for child in children if child.process)
    return f"{count(len(children), 'worker')} started, {count(results, 'result')}"
