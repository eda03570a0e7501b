"""What a command works on: its flags laid over the settings, and the trace that they lead to."""

import difflib
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from importweight import __version__
from importweight.analysis.projection import Question
from importweight.budget.settings import Settings, SettingsFile, find_settings
from importweight.cli import COMMANDS
from importweight.cli.choices import MetricChoice
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.model.request import DEFAULT_TIMEOUT, Request
from importweight.model.sizes import parse_size
from importweight.model.trace import Target, Trace
from importweight.model.tracefile import load_trace, looks_like_trace
from importweight.model.wording import shell_word

if TYPE_CHECKING:
    from importweight.budget.cache import Slot

_EXAMPLE = "importweight train.py --workers 8"


@dataclass(frozen=True)
class Flags:
    source: str | None = None
    module: str | None = None
    args: tuple[str, ...] = ()
    workers: int | None = None
    ranks: int | None = None
    python: str | None = None
    limit: str | None = None
    metric: MetricChoice | None = None
    entries: list[str] | None = None
    timeout: float | None = None
    run_all: bool = False
    verbose: bool = False
    directory: Path | None = None
    """Stands in for the current folder."""

    def command_line(self, command: str) -> str:
        """The same program, given to another command."""
        words = ["importweight", *command.split(), *filter(None, [self.source])]
        words += ["-m", self.module] if self.module else []
        words += ["--python", self.python] if self.python else []
        words += [word for entry in self.entries or () for word in ("--entry", entry)]
        words += ["--", *self.args] if self.args else []
        return " ".join(map(shell_word, words))


@dataclass(frozen=True)
class Subject:
    flags: Flags
    settings: Settings
    settings_file: SettingsFile | None
    request: Request
    question: Question
    saved: Path | None
    """The trace file that stands in for a script."""
    target: Target | None = None
    """What the saved trace measured, once `with_settings_of_trace` has looked."""
    is_live: bool = False

    @property
    def home(self) -> Path:
        """The folder of the settings and the baseline, or where they would go."""
        if self.settings_file:
            return self.settings_file.path.parent
        if self.target and os.path.isdir(self.target.root):
            return Path(self.target.root)
        return self.request.directory if self.saved else self.request.root

    @property
    def program(self) -> tuple[str | None, str | None, tuple[str, ...]]:
        """The script as the settings would name it, or else the module; and the arguments."""
        request, target = self.request, self.target
        module, args = (target.module, target.args) if target else (request.module, request.args)
        if module or (target and not target.file):
            return None, module, args
        path = request.directory / (request.script or "")
        if target:  # A trace from another machine can only mean the same file of this project.
            path = Path(target.root if os.path.isdir(target.root) else self.home, target.file or "")
        return relative_path(path.resolve(), self.home.resolve()), None, args

    @property
    def name(self) -> str:
        """The same from any folder and on any machine."""
        script, module, args = self.program
        words = [script] if script else ["-m", module] if module else [str(self.saved)]
        return " ".join([*words, *map(shell_word, args)])

    def command_line(self, command: str) -> str:
        """The same program, given to another command, even if only the settings named it."""
        flags, request = self.flags, self.request
        if not (flags.source or flags.module):
            script = request.script and relative_path(
                request.directory / request.script, Path.cwd()
            )
            flags = replace(flags, source=script, module=request.module)
        return flags.command_line(command)

    def with_settings_of_trace(self) -> "Subject":
        """For a saved trace, the settings of the script that it measured."""
        if not self.saved:
            return self
        trace = load_trace(self.saved)
        found = replace(self, target=trace.target, is_live=trace.mode == "live")
        found = replace(found, settings_file=self.settings_file or find_settings(found.home))
        script, module, _ = found.program
        if not (file := found.settings_file):
            return found
        settings = file.of((found.home / script).resolve() if script else None, module)
        settings = settings or file.shared
        return replace(found, settings=settings, question=question_of(self.flags, settings))

    def slot(self, variables: Mapping[str, str] | None = None) -> "Slot | None":
        """Where the cache would keep this measurement."""
        from importweight.budget.cache import find_slot

        if self.saved:
            return None
        return find_slot(self.request, self.settings, variables or {}, __version__)

    def measure(self, *preload: str, cached: bool = False) -> Trace:
        """With `cached`, a trace of the same files and environment may stand in for a replay."""
        slot = self.slot() if cached else None
        if slot and not self.flags.verbose:
            from msgspec.structs import replace as replace_fields

            from importweight.budget.cache import recall, recall_trace
            from importweight.capture.system import system

            if (entry := recall(slot)) and (trace := recall_trace(slot, entry)):
                return replace_fields(trace, machine=system.read_machine())
        return self.measure_anew(*preload, slot=slot)

    def measure_anew(
        self, *preload: str, slot: "Slot | None" = None, variables: Mapping[str, str] | None = None
    ) -> Trace:
        """Replay with `variables` added to the environment, and keep the trace in `slot`."""
        if self.saved:
            return load_trace(self.saved)
        from importweight.capture.replay import Variation, replay
        from importweight.cli.progress import show_output, watching

        began = time.time()
        with watching(*preload) as watcher:
            variation = Variation(environment=variables, watch_files=slot is not None)
            outcome = replay(self.request, watcher, variation)
        failure = outcome.trace.failure
        failed = failure is not None and failure.kind not in ("skipped", "starts-workers")
        show_output(outcome.output, verbose=self.flags.verbose, failed=failed)
        if slot:
            from importweight.budget.cache import remember

            remember(slot, outcome.trace, began)
        return outcome.trace


def relative_path(path: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # On another drive.
        return path.as_posix()


def find_subject(flags: Flags) -> Subject:
    subjects = find_subjects(flags)
    if len(subjects) > 1:
        names = ", ".join(each.settings.script or f"-m {each.settings.module}" for each in subjects)
        raise UsageError(f"The settings have several scripts. Name one of them: {names}.")
    return subjects[0]


def find_subjects(flags: Flags, example: str = _EXAMPLE) -> list[Subject]:
    """The script that the flags name, or else every script in the settings."""
    here = flags.directory or Path()
    source = here / flags.source if flags.source else None
    if source and flags.module:
        raise UsageError(
            "Name a script or -m MODULE, not both. The script's arguments follow `--`."
        )
    if source and not os.path.exists(source):
        near = difflib.get_close_matches(str(source), COMMANDS, 1)
        hint = f"Did you mean `importweight {near[0]}`?" if near else "Check the path."
        raise UsageError(f"No such file: {flags.source}. {hint}")
    if source and source.suffix == ".ipynb":
        raise UsageError(f"{source} is a notebook. Workers cannot import one: name a .py script.")
    saved = source if source and not source.is_dir() and looks_like_trace(source) else None
    script = source.resolve() if source and not saved else None
    file = find_settings(script.parent if script else here.resolve())
    if source or flags.module:
        named = file.of(script, flags.module) if file else None
        shared = file.shared if file else Settings()
        # Another script's arguments and entries would mislead.
        others = replace(shared, args=(), entries=()) if file and file.scripts else shared
        return [_subject(flags, named or others, file, saved)]
    if not (file and file.scripts):
        raise UsageError(f"Name a script, as in `{example}`. See --help.")
    return [_subject(flags, settings, file, None) for settings in file.scripts]


def question_of(flags: Flags, settings: Settings) -> Question:
    metrics: dict[MetricChoice | None, Metric | None] = {
        MetricChoice.private: "private",
        MetricChoice.commit: "commit",
        None: settings.metric,
    }
    return Question(
        workers=settings.workers if flags.workers is None else flags.workers,
        ranks=flags.ranks or settings.ranks,
        limit=None if flags.limit is None else parse_size(flags.limit, "--limit"),
        metric=metrics[flags.metric],
    )


def _subject(
    flags: Flags, settings: Settings, file: SettingsFile | None, saved: Path | None
) -> Subject:
    here = flags.directory.resolve() if flags.directory else Path.cwd()
    folder = file.path.parent if file else here
    named = bool(flags.source or flags.module)
    python = settings.python
    if python and ("/" in python or (folder / python).is_dir()):
        python = str(folder / os.path.expanduser(python))
    question = question_of(flags, settings)
    request = Request(
        script=flags.source if named else settings.script,
        module=flags.module if named else settings.module,
        args=flags.args or settings.args,
        python=flags.python,
        configured_python=python,
        entries=tuple(flags.entries or settings.entries),
        timeout=(settings.timeout or DEFAULT_TIMEOUT) if flags.timeout is None else flags.timeout,
        run_all=flags.run_all,
        limit=question.limit,
        directory=here if named else folder,
    )
    return Subject(flags, settings, file, request, question, saved)
