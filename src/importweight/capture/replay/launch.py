"""One run of the replay probe."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from importweight.capture.assemble import Setting, assemble
from importweight.capture.distributions import Distributions
from importweight.capture.process.running_command import RunningCommand
from importweight.capture.process.supervise import Ending, memory_cap, supervise
from importweight.capture.process.system import system
from importweight.capture.process.workspace import starter, workspace
from importweight.capture.recording import Reading, Recording
from importweight.capture.records import RecordReader
from importweight.capture.replay import failures
from importweight.capture.replay.inspection import Inspection, read_findings
from importweight.capture.replay.program import Program
from importweight.capture.watcher import Outcome, Watcher
from importweight.model.machine import Machine
from importweight.model.trace import SCRIPT, Entry, Failure, InnerImport, Trace
from importweight.source.marks import marks
from importweight.source.parsing import Parsed
from importweight.source.runnable_statements import Skip, find_skips
from importweight.wording import count

_CHORE_SECONDS = 0.02
_LIBRARY_SECONDS = 0.5  # A worker that takes longer is surely loading installed libraries.


@dataclass(frozen=True)
class Variation:
    """How a replay differs from the program as it stands."""

    overlay: Mapping[str, bytes] | None = None
    environment: Mapping[str, str] | None = None
    entries: tuple[Entry, ...] | None = None
    parent_imports: tuple[tuple[str, str], ...] = ()
    """Pairs of module and name to import once the worker has been measured."""
    watch_files: bool = False
    """Note the project's files that the worker reads, as the cache must know."""
    inspection: Inspection | None = None
    """What to find out about the worker, besides its weight."""


@dataclass(frozen=True)
class Launch:
    entries: tuple[Entry, ...]
    inner_imports: tuple[InnerImport, ...]
    marked: frozenset[Parsed]
    machine: Machine
    variation: Variation
    lean: bytes = b""
    """The instructions that make the worker lean."""


def launch(
    program: Program,
    plan: Launch,
    *,
    watcher: Watcher,
    distributions: Distributions,
    chores: list[Callable[[], object]],
) -> Outcome:
    """`chores` are done while the worker runs, as far as there is time."""
    chores = [*reversed(chores), watcher.idle]
    with workspace(_probe_settings(program, plan)) as folder:
        with _start(program, plan, folder, "prepare") as preparing:
            preparing.wait(program.request.timeout)
        reader, recordings = RecordReader(folder), dict[int, Recording]()

        def is_done() -> bool:
            for pid, records in reader.new_records():
                recordings.setdefault(pid, Recording()).feed(records)
            _, recording = _main_recording(recordings)
            names = [running.node.name for running in recording.stack]
            watcher.progress(_describe(names, program))
            if not recording.done and time.time() - launched_at > _LIBRARY_SECONDS:
                distributions.index(program.search_path)
            while recording.new_packages:  # Resolving their folders now spares the wait later.
                program.project.relative(recording.new_packages.pop())
            until = time.monotonic() + _CHORE_SECONDS
            while chores and not recording.done and time.monotonic() < until:
                chores.pop()()
            return recording.done

        launched_at = time.time()
        cap = memory_cap(plan.machine, program.request.limit)
        with _start(program, plan, folder, "replay") as processes:
            ending = supervise(processes, is_done, program.request.timeout, cap)
            processes.kill()
            pid, recording = _main_recording(recordings)
            _charge_unreported(recording, ending, pid)
            trace = assemble(recording, _setting(program, plan, distributions), launched_at)
        findings = read_findings(folder)
    trace = _with_failure(trace, recording, ending, program)
    output = processes.output + (
        failures.format_traceback(recording.error) if recording.error else ""
    )
    for reason, *_ in filter(None, recording.lists["outdated"][:1]):
        trace = replace(trace, lean_outdated=reason)
    outcome = Outcome(trace, output, recording.finished and not recording.error)
    outcome.findings = findings
    with suppress(ValueError, IndexError):
        outcome.lean = bytes.fromhex(recording.lists["lean"][0][0])
    _count_compiling(recording, launched_at, program.directory, outcome)
    if error := recording.error:
        outcome.error = f"{error.kind}: {error.text}".strip(": ").partition("\n")[0][:200]
    if recording.lists["moved"] and (recording.error or not recording.done):
        outcome.failed_import = len(recording.lists["moved"]) - 1
    return outcome


def _setting(program: Program, plan: Launch, distributions: Distributions) -> Setting:
    python, project, main = program.interpreter.python, program.project, program.main
    return Setting(program.target, python, plan.machine, plan.entries, project, distributions, main)


def _start(program: Program, plan: Launch, folder: Path, name: str) -> RunningCommand:
    python = program.interpreter.command
    command = [python, *(["-S", "-E"] if name == "prepare" else []), "-c", starter(folder, name)]
    environment = {**system.environment(python), **(plan.variation.environment or {})}
    environment.update(plan.variation.inspection.environment if plan.variation.inspection else {})
    return RunningCommand(
        command, folder, program.directory, environment, runs_users_code=name == "replay"
    )


def _probe_settings(program: Program, plan: Launch) -> dict[str, object]:
    request, project = program.request, program.project
    skips = _skips(program)
    path = os.path.abspath(program.directory / request.script) if request.script else ""
    return {
        "roots": [os.path.join(project.root, ""), path or str(program.main_path)],
        "main": _main_for_spawn(program, path),
        "path": program.search_path,
        "argv": [request.script or str(program.main_path), *request.args],
        "entries": _entries_to_import(program, plan.entries, skips),
        "inner_imports": [(each.module, each.name) for each in plan.inner_imports if each.always],
        "launcher": program.main.data if program.is_launcher and program.main else None,
        "inspection": plan.variation.inspection and plan.variation.inspection.settings(),
        "lean": plan.lean,
        "surely_sent": [(e.module, e.name or "") for e in plan.entries if e.role == "entry"],
        "watch_files": plan.variation.watch_files,
        "parent_imports": list(plan.variation.parent_imports),
        "substitutes": _substitutes(program, plan.marked, skips),
        "forbidden": _forbidden_files(program),
        "substitute_names": [os.path.normcase(os.path.basename(path))],
    }


def _main_for_spawn(program: Program, path: str) -> dict[str, str | None]:
    """What a parent tells `multiprocessing.spawn` about its main module."""
    if not program.reruns_main:
        return {}
    if path:
        return {"init_main_from_path": path}
    return {"init_main_from_name": program.request.module}


def _forbidden_files(program: Program) -> list[str]:
    """A script that we could not read may have no guard, so it could train if it ran."""
    if program.main is None and program.reruns_main and not program.request.run_all:
        return [str(program.main_path)]
    return []


def _entries_to_import(
    program: Program, entries: tuple[Entry, ...], skips: list[Skip]
) -> list[tuple[str, str, bool]]:
    """Each as the probe takes it: its module, its name, and whether it must be there."""
    imported = []
    for entry in entries:
        if entry.role in ("rank", "candidate"):
            continue  # No worker is known to be sent these.
        if entry.module == SCRIPT and not program.reruns_main:
            continue
        # A guess may be wrong, and a skipped statement may be what would have defined it.
        must_exist = not entry.guessed and not skips
        imported.append((entry.module, entry.name or "", must_exist))
    return imported


def _substitutes(
    program: Program, marked: frozenset[Parsed], skips: list[Skip]
) -> list[dict[str, object]]:
    """The files that the probe runs from our copy, to mark, edit or skip their statements."""
    overlay = program.project.overlay
    files = set(marked)
    if overlay:
        files.update(parsed for parsed in program.files() if parsed.file in overlay)
    if skips and program.main:
        files.add(program.main)
    by_path: dict[str, dict[str, object]] = {}
    for parsed in files:
        skipped = skips if parsed is program.main else []
        by_path[str(parsed.path)] = {
            "source": parsed.data,
            "marks": marks(parsed),
            "skips": skipped,
        }
    for file, data in overlay.items():  # These include new files, and those that were not read.
        path = str(program.project.root / file)
        by_path.setdefault(path, {"source": data, "marks": [], "skips": []})
    return [{"path": path, **substitute} for path, substitute in by_path.items()]


def _skips(program: Program) -> list[Skip]:
    main = program.main
    if main is None or main.guard or program.request.run_all or not program.reruns_main:
        return []
    return find_skips(main)


def _main_recording(recordings: dict[int, Recording]) -> tuple[int, Recording]:
    """The worker's own, and not that of a process which it forked."""
    started = ((pid, each) for pid, each in recordings.items() if each.started_at)
    return next(started, (0, Recording()))


def _describe(names: list[str], program: Program) -> str:
    label = program.request.script or program.request.module or ""
    shown = [label if name == SCRIPT else name for name in names]
    return " → ".join(shown if len(shown) < 4 else [*shown[:2], "…", shown[-1]]) or label


def _charge_unreported(recording: Recording, ending: Ending, pid: int) -> None:
    """A worker that we stopped could not report what its last statement had taken."""
    first, last = recording.first, recording.last
    if first and last and not recording.finished and pid in ending.weights:
        private, commit = ending.weights[pid]
        recording.charge(
            Reading(
                max(private or -1, last.private) if last.private >= 0 else -1,
                max(commit or -1, last.commit) if last.commit >= 0 else -1,
                last.shared,
                max(first.clock + ending.seconds, last.clock),
            )
        )


def _with_failure(trace: Trace, recording: Recording, ending: Ending, program: Program) -> Trace:
    skipped = sorted({int(f[0]) for f in recording.lists["skipped"] if f and f[0].isdecimal()})
    failure = failures.find_failure(recording, ending, trace, program.project)
    if skipped and failure is None:
        verb = "was" if len(skipped) == 1 else "were"
        message = (
            f"The script has no guard, so {count(len(skipped), 'statement')} {verb} not run, lest "
            "it train or overwrite a file. --run-all runs everything."
        )
        failure = Failure("skipped", message, trace.target.file, skipped[0])
    starts_workers = failures.refused_start(recording, trace, program.project)
    return replace(trace, failure=failure, skipped=tuple(skipped), starts_workers=starts_workers)


def _count_compiling(
    recording: Recording, launched_at: float, folder: Path, outcome: Outcome
) -> None:
    for fields in recording.lists["compiled"]:
        match fields:
            case [size, file] if size.isdecimal():
                # File times are as coarse as two seconds on some file systems.
                bytecode = folder / file
                if os.path.exists(bytecode) and os.path.getmtime(bytecode) > launched_at - 2:
                    outcome.saved_source += int(size)
                else:
                    outcome.unsaved_source += int(size)
