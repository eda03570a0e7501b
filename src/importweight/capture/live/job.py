"""From a finished run to its Trace: the job's groups, and the imports of its heaviest worker."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from importweight.capture.assemble import Setting, assemble
from importweight.capture.distributions import Distributions
from importweight.capture.interpreter import identify
from importweight.capture.live import faults, groups
from importweight.capture.live.command import Command
from importweight.capture.live.events import MainProgram
from importweight.capture.live.groups import Members
from importweight.capture.live.launch import Run, launch
from importweight.capture.live.processes import Process, Sample, WorkerFactory
from importweight.capture.live.unknown_children import (
    find_unknown_children,
    group_unknown_children,
    most_at_once,
)
from importweight.capture.live.unseen_loaders import find_joining_loaders, find_unseen_loaders
from importweight.capture.project_files import (
    first_party_frame,
    loaded_files,
    open_project,
)
from importweight.capture.recording import CodeFrame, Recording
from importweight.capture.watcher import Outcome, Watcher
from importweight.config.request import find_root
from importweight.model.cost import Cost
from importweight.model.errors import UsageError
from importweight.model.live import Group, Job, UnseenLoader
from importweight.model.trace import SCRIPT, Distribution, Entry, Frame, Target, Trace
from importweight.probe import kinds
from importweight.source.descriptions import with_sources
from importweight.source.entries.names import Resolver
from importweight.source.entries.search import find_entries
from importweight.source.parsing import Parsed


def capture(command: Command, watcher: Watcher) -> Outcome:
    with launch(command, watcher) as run:
        if not any(process.executable for process in run.roster.processes):
            printed = run.output.strip().rpartition("\n")[2][:200]
            raise UsageError(
                "No Python of the job loaded the probe, so nothing was measured"
                + (f" (its last words: {printed})" if printed and run.ending.status else "")
                + ". It needs CPython 3.6 or newer, without -I, -E or -S, and PYTHONPATH passed on."
            )
        return Outcome(_Builder(command, run, watcher).trace(), run.output)


def _zero_cost(parent: Process) -> Cost:
    """No cost at all, with None for each figure that this system cannot measure."""
    own = parent.peak if parent.children else parent.outside.most(Sample(0, 0))
    return Cost(0 if own.private >= 0 else None, 0 if own.commit >= 0 else None, 0.0)


class _Builder:
    def __init__(self, command: Command, run: Run, watcher: Watcher) -> None:
        self.command, self.run, self.roster = command, run, run.roster
        self.files: list[Parsed] = []
        self.parent = parent = self._find_parent()
        self.interpreter = identify(parent.executable)
        program = parent.program or MainProgram(str(command.script or ""), "", ())
        directory = Path(self._first_directory(parent)).resolve()
        path = None
        if program.file and os.path.isfile(directory / program.file):
            path = (directory / program.file).resolve()
        root = self._find_root(path, directory)
        search_path = [str(directory / each) for each in parent.path] or self.interpreter.path
        self.project = open_project(root, self.interpreter, search_path, watcher)
        self.main: Parsed | None = None
        file = None
        if path:
            self.main = self.project.read(path, program.module or path.stem)
            file = self.project.relative(path) or str(path)
        self.target = Target(
            root=str(root),
            label=command.label,
            file=file,
            module=program.module.removesuffix(".__main__") or None,
            args=program.arguments,
            directory=str(directory),
        )
        places = {factory: self.locate(factory.frames) for factory in self.roster.factories()}
        self.members = groups.gather(self.roster, places)
        self.like = _zero_cost(parent)

    def _find_parent(self) -> Process:
        """The first process that made workers, or else the job's first Python."""
        for factory in self.roster.factories():
            return factory.parent
        pythons = [each for each in self.roster.processes if each.executable]
        return min(pythons, key=lambda each: each.born_at)

    def _find_root(self, main_file: Path | None, directory: Path) -> Path:
        # The main file of an installed launcher says nothing of where the project is.
        if main_file is None or main_file.is_relative_to(Path(self.interpreter.prefix).resolve()):
            return find_root(directory, directory)
        return find_root(main_file.parent, directory)

    def _first_directory(self, process: Process) -> str:
        """Where the program was started: a rank may begin after its launcher has moved."""
        while process.child:
            process = process.child.factory.parent
        return process.directory

    def locate(self, frames: list[CodeFrame]) -> Frame | None:
        return first_party_frame(frames, self.target, self.project)

    def trace(self) -> Trace:
        run = self.run
        recordings = [run.recording(members.example) for members in self.members]
        summaries = [
            groups.summarize(members, recording, self.like)
            for members, recording in zip(self.members, recordings, strict=True)
        ]
        traced = [at for at, recording in enumerate(recordings) if recording]
        chosen = max(traced, key=lambda at: self._importance(summaries[at]), default=None)
        if chosen is None:
            trace = self._imports(None, Recording())
        else:
            trace = self._imports(self.members[chosen], recordings[chosen] or Recording())
        summaries += group_unknown_children(self.roster, self.locate, self.like)
        if summaries and not self.members:
            heaviest = max(summaries, key=lambda each: each.worker.size(run.machine.metric))
            trace = replace(trace, worker=heaviest.worker)
        modules = self._user_modules()
        found = tuple(faults.find_faults(self.roster, self.members, modules, self.locate))
        failure = faults.find_failure(
            self.roster, run.ending, found, tuple(summaries), run.monitor.vanished, self.locate
        )
        return replace(
            trace,
            mode="live",
            start_method=summaries[chosen or 0].start_method
            if summaries
            else self.command.start_method or trace.python.default_start_method(sys.platform),
            failure=failure,
            job=replace(
                self._job(summaries),
                faults=found,
                unset_globals=()
                if found
                else tuple(faults.find_silent_faults(self.members, modules)),
                shared_reads=faults.find_shared_reads(self.members, self.locate),
                traced_group=chosen,
            ),
        )

    def _importance(self, group: Group) -> tuple[bool, bool, int]:
        """The report describes the heaviest group, among those that do the job's main work."""
        weight = max(group.count, 1) * group.worker.size(self.run.machine.metric)
        return group.row.role != kinds.MANAGER, group.purpose is None, weight

    def _imports(self, members: Members | None, recording: Recording) -> Trace:
        project, example = self.project, members.example if members else None
        python, machine = self.interpreter.python, self.run.machine
        setting = Setting(self.target, python, machine, (), project, Distributions(), self.main)
        trace = assemble(recording, setting, 0.0)
        starts = [*filter(None, [self.main]), *loaded_files(trace, project)]
        files = project.closure(starts, later=True)
        self.files = project.closure(starts, later=False)
        in_source = find_entries(project, files, self.main)
        entries = tuple(dict.fromkeys(self._entries()))
        weight = groups.first_weight(example) if example else Sample()
        seconds = weight.time - example.child.started_at if example and example.child else 0.0
        if example and not example.booted_at and recording.last:
            last = recording.last
            weight = groups.seen_weight(example, Sample(last.private, last.commit, last.shared))
            seconds = sum(module.own.seconds for module in trace.modules)
        trace = replace(
            trace,
            entries=entries or in_source.entries,
            sent_at=in_source.sent_at,
            worker=groups.mean_cost([weight], self.like, seconds),
            shared_bytes=weight.shared if weight.shared >= 0 else None,
            distributions=self._with_loaders(trace.distributions),
            search_path=(),  # It would give away PYTHONPATH.
        )
        return with_sources(trace, project, files)

    def _with_loaders(self, imported: tuple[Distribution, ...]) -> tuple[Distribution, ...]:
        """A forked worker imports no torch, and the report still depends on torch's version."""
        packages = {each.package for each in imported}
        loaders = self.parent.loader_modules.items()
        files = {name: file for name, file in loaders if name.partition(".")[0] not in packages}
        return imported + Distributions().of_modules(files, self.project.search_path)

    def _user_modules(self) -> dict[str, Parsed]:
        modules = {each.module: each for each in self.files}
        return {**modules, SCRIPT: self.main} if self.main else modules

    def _entries(self) -> Iterator[Entry]:
        for members in self.members:
            found = [entry for process in members.measured for entry in process.entries]
            sent = {(entry.module, entry.name) for entry in found if entry.role == "entry"}
            yield from (e for e in found if e.role == "entry" or (e.module, e.name) not in sent)
            if found and (runtime := members.factories[0].row.runtime):
                yield Entry(runtime, role="runtime", guessed=True)

    def _job(self, summaries: list[Group]) -> Job:
        roster, monitor = self.roster, self.run.monitor
        ranks = max(roster.expected_ranks(), monitor.ranks_at_once)
        parents = {factory.parent for factory in roster.factories()} or {self.parent}
        own = [groups.seen_weight(each, each.peak) for each in parents]
        share = Sample(monitor.helpers.private // ranks, monitor.helpers.commit // ranks)
        costs = {
            factory: group.peak if group.count else self._only_payload(group)
            for members, group in zip(self.members, summaries, strict=False)
            for factory in members.factories
        }
        sizes = {factory: cost.size(self.run.machine.metric) for factory, cost in costs.items()}
        moment = groups.busiest_moment(roster, sizes)
        # There is one Manager however many workers there are, so it counts with the parent.
        alive = [costs[each] for each in moment if each.kind != "Manager"]
        managers = self.like.total(costs[each] for each in moment if each.kind == "Manager")
        if summaries and not self.members:
            unknown = most_at_once(find_unknown_children(roster))[::ranks]
            alive = [groups.mean_cost([groups.seen_weight(e, e.last)], self.like) for e in unknown]
        is_stopped = self.run.ending.reason == "done"
        unseen: tuple[UnseenLoader, ...] = ()
        if is_stopped:
            alive += self._joining_workers(costs)
            names = Resolver(self.project, self.main)
            unseen = find_unseen_loaders(roster, names, self.files, self.locate)
        weights = [Sample(each.size("private"), each.size("commit")) for each in alive]
        return Job(
            ranks=ranks,
            workers=len(alive),
            parent=groups.mean_cost(own, self.like)
            + groups.mean_cost([share], self.like)
            + replace(managers, seconds=0.0),
            worker=groups.mean_cost(weights, self.like),
            groups=tuple(summaries),
            stopped_early=is_stopped,
            shared_memory_bytes=monitor.shared_memory,
            unseen_loaders=unseen,
            has_new_default=self._has_new_default(summaries),
        )

    def _joining_workers(self, costs: dict[WorkerFactory, Cost]) -> list[Cost]:
        """Those of loaders that had yet to start, each taken to weigh what the latest one's do."""
        loaders = [cost for each, cost in costs.items() if each.row.role == kinds.LOADER]
        workers = sum(each.loader_workers or 0 for each in find_joining_loaders(self.parent))
        return loaders[-1:] * workers

    def _has_new_default(self, summaries: list[Group]) -> bool:
        is_default = self.interpreter.python.default_start_method(sys.platform) == "forkserver"
        is_chosen = self.command.start_method or any("forkserver" in e.text for e in self.files)
        is_used = any(group.start_method == "forkserver" for group in summaries)
        return is_default and is_used and not is_chosen

    def _only_payload(self, group: Group) -> Cost:
        """The least that a worker would have cost, had it been started."""
        return self.like + Cost(group.payload_bytes, group.payload_bytes, 0.0)
