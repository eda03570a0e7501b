"""What a command works on: its flags laid over the settings, and the trace that they lead to."""

import difflib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from importweight.analysis.projection import Question
from importweight.budget.settings import Settings, SettingsFile, find_settings
from importweight.capture.replay import replay
from importweight.cli import COMMANDS
from importweight.cli.options import MetricChoice
from importweight.cli.progress import show_output, watching
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.model.request import DEFAULT_TIMEOUT, Request
from importweight.model.sizes import parse_size
from importweight.model.trace import Trace
from importweight.model.tracefile import load_trace, looks_like_trace
from importweight.model.wording import shell_word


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

    def measure(self, *preload: str, cached: bool = False) -> Trace:
        """With `cached`, a trace of the same files and environment may stand in for a replay."""
        if self.saved:
            return load_trace(self.saved)
        with watching(*preload) as watcher:
            outcome = replay(self.request, watcher)
        failure = outcome.trace.failure
        failed = failure is not None and failure.kind not in ("skipped", "starts-workers")
        show_output(outcome.output, verbose=self.flags.verbose, failed=failed)
        return outcome.trace


def find_subject(flags: Flags) -> Subject:
    subjects = find_subjects(flags)
    if len(subjects) > 1:
        names = ", ".join(each.settings.script or f"-m {each.settings.module}" for each in subjects)
        raise UsageError(f"The settings have several scripts. Name one of them: {names}.")
    return subjects[0]


def find_subjects(flags: Flags) -> list[Subject]:
    """The script that the flags name, or else every script in the settings."""
    source = Path(flags.source) if flags.source else None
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
    file = find_settings(script.parent if script else Path.cwd())
    if source or flags.module:
        named = file.of(script, flags.module) if file else None
        shared = file.shared if file else Settings()
        # Another script's arguments and entries would mislead.
        others = replace(shared, args=(), entries=()) if file and file.scripts else shared
        return [_subject(flags, named or others, file, saved)]
    if not (file and file.scripts):
        raise UsageError("Name a script, as in `importweight train.py --workers 8`. See --help.")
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
    folder = file.path.parent if file else Path.cwd()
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
        directory=Path.cwd() if named else folder,
    )
    return Subject(flags, settings, file, request, question, saved)
