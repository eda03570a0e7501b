"""`importweight init`: measure a script, and write a budget with some headroom."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import tomlkit
import typer

from importweight.budget.judge import blind_spots, budget_metric, steadying_variables
from importweight.budget.proposal import add_settings, entry_names, propose_budget, settings_path
from importweight.budget.settings import Settings
from importweight.cli import options
from importweight.cli.base import new_app
from importweight.cli.subject import Flags, Subject, find_subject, find_subjects, relative_path
from importweight.model.environments import find_interpreter
from importweight.model.errors import Status, UsageError
from importweight.model.incomplete import describe_failure
from importweight.model.request import find_repository
from importweight.model.sizes import format_size
from importweight.model.trace import Trace
from importweight.model.tracefile import load_trace
from importweight.model.wording import printable, series, shell_word

app = new_app()

_STANZA = """\
To check every commit, add this under `repos:` in .pre-commit-config.yaml:

  - repo: local
    hooks:
      - id: importweight
        name: importweight
        entry: importweight check
        language: system
        always_run: true
        pass_filenames: false"""


@app.command()
def init(
    context: typer.Context,
    source: options.Source = None,
    module: options.Module = None,
    workers: options.Workers = None,
    ranks: options.Ranks = None,
    python: options.Python = None,
    metric: options.Metric = None,
    entries: options.Entries = None,
    timeout: options.Timeout = None,
    verbose: options.Verbose = False,
) -> None:
    """Measure SCRIPT, and add a budget with some headroom to the settings.

    It goes in pyproject.toml if there is one, else in importweight.toml. No setting is overwritten.
    A saved trace gives its script and entries, and one of a real job its workers and ranks too.
    """
    flags = Flags(
        source, module, context.obj, workers, ranks, python, None, metric, entries, timeout,
        verbose=verbose,
    )  # fmt: skip
    for each in find_subjects(flags, "importweight init train.py --workers 8"):
        wanted = _with_trace(each.with_settings_of_trace())
        subject = _as_check_will(wanted)
        print(printable("\n".join(_write_budget(subject, wanted.flags))), end="\n\n")
    print(_STANZA)
    folder = relative_path(subject.home, find_repository(subject.home))
    if folder != ".":
        print(printable(f"        args: {tomlkit.item([folder]).as_string()}"))
    print(printable(f"\nNext: {_next_command(subject)}"))


def _with_trace(subject: Subject) -> Subject:
    """Let a saved trace stand in for the flags that were not given."""
    if not subject.saved:
        return subject
    script, module, _ = subject.program
    if not (module or (script and os.path.isfile(subject.home / script))):
        raise UsageError(
            f"{subject.saved} measured {script or 'no script or module'}, which init cannot find "
            "here. Run init in the project, or on a script."
        )
    trace, flags = load_trace(subject.saved), subject.flags
    flags = replace(flags, entries=flags.entries or entry_names(trace))
    if job := trace.job:
        workers = job.workers if flags.workers is None else flags.workers
        flags = replace(flags, workers=workers, ranks=flags.ranks or job.ranks)
    named = flags.python or subject.settings.python or os.environ.get("IMPORTWEIGHT_PYTHON")
    if not named and os.path.isfile(trace.python.executable):
        flags = replace(flags, python=trace.python.executable)
    return replace(subject, flags=flags)


def _as_check_will(subject: Subject) -> Subject:
    """A replay from the settings' folder, in which the settings that init keeps outrank flags."""
    script, module, args = subject.program
    flags, kept = subject.flags, _kept_settings(subject)
    return find_subject(
        replace(
            flags,
            source=script,
            module=module,
            directory=subject.home,
            args=kept.args or flags.args or args,
            entries=None if kept.entries else flags.entries,
            workers=flags.workers if kept.workers is None else None,
            ranks=None if kept.ranks else flags.ranks,
            metric=None if kept.metric else flags.metric,
        )
    )


def _kept_settings(subject: Subject) -> Settings:
    file = subject.settings_file
    if file is None:
        return Settings()
    script, module, _ = subject.program
    own = file.of((subject.home / script).resolve() if script else None, module)
    return own or (Settings() if file.top_names_script else file.shared)


def _write_budget(subject: Subject, wanted: Flags) -> list[str]:
    metric = budget_metric(subject.question.metric)
    trace = subject.measure_anew(variables=steadying_variables(metric))
    _refuse_incomplete(trace, subject.home)
    values = _program(subject) | propose_budget(trace, replace(subject.question, metric=metric))
    path = settings_path(subject.settings_file, subject.home)
    added = add_settings(path, values)
    shown = relative_path(path, Path.cwd())
    size = format_size(trace.worker.size(metric))
    lines = [f"{subject.name}: a worker takes {size} of {metric} memory.", trace.python.executable]
    lines += ["", f"Added to {shown}:" if added else f"Nothing to add to {shown}."]
    lines += [f"  {line}" for line in tomlkit.dumps(added).splitlines()]
    kept = [key for key in values if values[key] and key not in (*added, "script", "module")]
    if kept:
        lines.append(f"Left as they were: {series(kept, len(kept))}.")
    if unlisted := [name for name in wanted.entries or () if name not in subject.request.entries]:
        lines.append(f"The entries there lack {series(unlisted, len(unlisted))}. Add them by hand.")
    if "max-total" not in values:
        lines.append("With --workers N, init adds a budget for the whole job too.")
    return [*lines, *blind_spots(trace, subject.settings, metric, steadied=True)]


def _refuse_incomplete(trace: Trace, home: Path) -> None:
    if trace.failure:
        lines = [describe_failure(trace.failure)]
        if home != Path.cwd():
            lines.append(f"As for check, the script ran in {home}, the folder of the settings.")
        print(printable("\n".join([*lines, "No budget was written."])), file=sys.stderr)
        raise typer.Exit(Status.INCOMPLETE)


def _program(subject: Subject) -> dict[str, object]:
    script, module, args = subject.program
    ranks = subject.question.ranks
    return {
        "script": script,
        "module": module,
        "args": list(args),
        "python": _portable_python(subject),
        "timeout": subject.flags.timeout,
        "metric": subject.question.metric,
        "ranks": ranks if ranks != (subject.settings.ranks or 1) else None,
    }


def _chosen_python(subject: Subject) -> str | None:
    """The interpreter that was measured, unless check would find the same by itself."""
    request = subject.request
    measured = find_interpreter(request.python, request.configured_python, request.root)
    try:
        usual = find_interpreter(None, request.configured_python, request.root)
    except UsageError:
        return measured
    same = Path(measured).parent == Path(usual).parent and os.path.samefile(measured, usual)
    return None if same else measured


def _portable_python(subject: Subject) -> str | None:
    """Only a path inside the project means anything to a colleague."""
    chosen = _chosen_python(subject)
    inside = chosen and Path(chosen).is_relative_to(subject.home)
    return f"./{relative_path(Path(chosen), subject.home)}" if chosen and inside else None


def _next_command(subject: Subject) -> str:
    words = ["importweight", "check"]
    if not Path.cwd().is_relative_to(subject.home):
        words.append(relative_path(subject.home, Path.cwd()))
    chosen = _chosen_python(subject)
    if chosen and (subject.settings.python or not _portable_python(subject)):
        words += ["--python", chosen]
    return " ".join(map(shell_word, words))
