"""`importweight init`: measure a script, and write a budget with some headroom."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import tomlkit
import typer

from importweight import __version__
from importweight.analysis.projection import choose_metric
from importweight.budget.judge import blind_spots, budget_metric, steadying_variables
from importweight.budget.proposal import add_settings, propose_budget, settings_path
from importweight.cli import options
from importweight.cli.base import new_app
from importweight.cli.subject import Flags, Subject, find_subjects, relative_path
from importweight.model.cost import Metric
from importweight.model.errors import Status, UsageError
from importweight.model.request import find_repository
from importweight.model.sizes import format_size
from importweight.model.trace import Trace
from importweight.model.wording import place, printable, series, shell_word

app = new_app()

_STANZA = f"""\
To check every commit, add this under `repos:` in .pre-commit-config.yaml:

  - repo: URL-OR-PATH-OF-IMPORTWEIGHT
    rev: v{__version__}
    hooks:
      - id: importweight"""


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
    """
    flags = Flags(
        source, module, context.obj, workers, ranks, python, None, metric, entries, timeout,
        verbose=verbose,
    )  # fmt: skip
    for each in find_subjects(flags, "importweight init train.py --workers 8"):
        subject = each.with_settings_of_trace()
        print(printable("\n".join(_write_budget(subject))), end="\n\n")
    print(_STANZA)
    folder = relative_path(subject.home, find_repository(subject.home))
    if folder != ".":
        print(printable(f"        args: {tomlkit.item([folder]).as_string()}"))
    here = relative_path(subject.home, Path.cwd())
    where = "" if Path.cwd().is_relative_to(subject.home) else f" {shell_word(here)}"
    print(printable(f"\nNext: importweight check{where}"))


def _write_budget(subject: Subject) -> list[str]:
    if not any(subject.program[:2]):
        raise UsageError(f"{subject.saved} names no script or module to check. Run init on one.")
    wanted = subject.question.metric
    trace = subject.measure_anew(variables=steadying_variables(budget_metric(wanted)))
    _refuse_incomplete(trace)
    metric = choose_metric(trace, wanted)
    values = _values(subject, trace, metric)
    path = settings_path(subject.settings_file, subject.home)
    added = add_settings(path, values)
    shown = relative_path(path, Path.cwd())
    size = format_size(trace.worker.size(metric))
    lines = [f"{subject.name}: a worker takes {size} of {metric} memory.", trace.python.executable]
    lines += ["", f"Added to {shown}:" if added else f"Nothing to add to {shown}."]
    lines += [f"  {line}" for line in tomlkit.dumps(added).splitlines()]
    kept = [key for key in ("entries", "workers", "max-worker", "max-total") if key not in added]
    if kept := [key for key in kept if values.get(key)]:
        lines.append(f"Left as they were: {series(kept)}.")
    if "max-total" not in values:
        lines.append("With --workers N, init adds a budget for the whole job too.")
    return [*lines, *blind_spots(trace, subject.settings, metric, steadied=not subject.saved)]


def _refuse_incomplete(trace: Trace) -> None:
    if failure := trace.failure:
        where = place(failure.file, failure.line)
        message = f"Incomplete{where and ', at '}{where}: {failure.message}"
        print(printable(f"{message}\nNo budget was written."), file=sys.stderr)
        raise typer.Exit(Status.INCOMPLETE)


def _values(subject: Subject, trace: Trace, metric: Metric) -> dict[str, object]:
    script, module, args = subject.program
    flags = subject.flags
    stated = flags.metric or (metric == "commit" and trace.platform != "win32")
    values = {
        "script": script,
        "module": module,
        "args": list(args),
        "python": _portable_python(flags.python, subject.home),
        "timeout": flags.timeout,
        "metric": metric if stated else None,
        **propose_budget(trace, replace(subject.question, metric=metric)),
    }
    return values | ({"ranks": flags.ranks} if flags.ranks else {})


def _portable_python(given: str | None, home: Path) -> str | None:
    """Only a path inside the project means anything to a colleague."""
    path = Path(os.path.abspath(given)) if given else None
    inside = path and os.path.exists(path) and path.is_relative_to(home)
    return f"./{relative_path(path, home)}" if path and inside else None
