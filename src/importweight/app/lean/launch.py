"""Run a job to its end with lean workers, and change none of the project's files."""

import ctypes
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import msgspec

from importweight import __version__
from importweight.app.lean.command import LeanOutcome, try_lean
from importweight.app.lean.writing import choices_text, runtime_source
from importweight.capture.interpreter import PROBE
from importweight.capture.live.command import Command
from importweight.model.errors import UsageError
from importweight.model.lean import CHOICES_FILE, LEAN_FILE, LeanReport
from importweight.source.parsing import digest
from importweight.source.project_walk import read_small
from importweight.storage.cache import FOLDER, Slot, make_folder, recall, remember
from importweight.storage.files import replace_files

_REPORT = "report.json"
_LOAD_RUNTIME = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("lean_workers", {!a})
sys.modules["lean_workers"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["lean_workers"])
"""
_SET_START_METHOD = """
import multiprocessing.context as contexts
contexts._default_context._default_context = contexts._concrete_contexts[{!a}]
"""


@dataclass(frozen=True)
class PreparedLaunch:
    report: LeanReport
    folder: Path
    """On PYTHONPATH, it makes every Python of the job import lean_workers.py."""
    is_recalled: bool = False
    was_interrupted: bool = False


def prepare_launch(command: Command, *, verbose: bool) -> PreparedLaunch:
    slot = _slot(command)
    folder = slot.path.with_suffix("")
    if recall(slot):
        with suppress(OSError, ValueError):
            report = msgspec.json.decode((folder / _REPORT).read_bytes(), type=LeanReport)
            return PreparedLaunch(report, folder, is_recalled=True)
    began = time.time()
    outcome = try_lean(command, verbose=verbose)
    if outcome.report.complete:
        _fill(folder, command, outcome)
        # Every plain worker imports the script, so any one's files stand for the job's.
        for tried in outcome.trial.places[-1:]:
            remember(slot, tried.proof.plain.trace, began)
    return PreparedLaunch(outcome.report, folder, was_interrupted=outcome.trial.was_interrupted)


def _slot(command: Command) -> Slot:
    """The trial holds until a file that the job imports or names changes, or the choices do."""
    words = command.checked()
    key = (words, str(command.directory), command.start_method, command.results)
    name = f"lean-{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}"
    named = [command.directory / word.rpartition("=")[2] for word in words[1:]]
    named += [command.script.with_name(CHOICES_FILE)] if command.script else []
    conditions = " ".join([__version__, *(digest(read_small(path)) for path in named)])
    return Slot(command.root / FOLDER / f"{name}.entry", words[0], conditions, {})


def _fill(folder: Path, command: Command, outcome: LeanOutcome) -> None:
    trial = outcome.trial
    start = _SET_START_METHOD.format(command.start_method) if command.start_method else ""
    files = {
        "sitecustomize.py": (PROBE / "customize.py").read_bytes(),
        _REPORT: msgspec.json.encode(outcome.report),
    }
    if trial.places:
        start += _LOAD_RUNTIME.format(str(folder / LEAN_FILE))
        files[LEAN_FILE] = runtime_source()
        files[CHOICES_FILE] = choices_text(trial, trial.choices).encode()
    files["start"] = start.encode()
    try:
        make_folder(folder.parent)
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        folder.mkdir(exist_ok=True)
        replace_files([(folder / name, data) for name, data in files.items()])
    except OSError as error:
        raise UsageError(
            f"Cannot write {folder}: {error.strerror}. Run from a folder that can be written."
        ) from None


def become_job(command: Command, folder: Path) -> NoReturn:
    """The job takes our place, and so has our input, output, signals and status as its own."""
    words = command.checked()
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path}
    sys.stdout.flush()
    sys.stderr.flush()
    if sys.platform == "win32":  # It has no exec. The console sends Ctrl-C to the job itself.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        os._exit(ctypes.c_int32(subprocess.call(words, env=environment)).value)
    # Python ignores these, and exec would pass that on.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(words[0], words, environment)
