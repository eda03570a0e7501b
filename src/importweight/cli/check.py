"""`importweight check`: hold workers to their budget, and name the line that breaks it."""

import os
import shutil
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from importweight.cli import options
from importweight.cli.base import new_app
from importweight.cli.checking import read_limits, run_check
from importweight.cli.results import print_document
from importweight.cli.subject import Flags, find_subjects
from importweight.model.check import Check
from importweight.model.errors import Status
from importweight.model.request import find_repository
from importweight.render.check import render_markdown, render_text

app = new_app()


class CheckFormat(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    github = "github"


@app.command()
def check(
    context: typer.Context,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SCRIPT]", help="A script, a saved trace, or a folder with settings."
        ),
    ] = None,
    module: options.Module = None,
    max_worker: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The most that one worker may take.")
    ] = None,
    max_total: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The most that the whole job may take.")
    ] = None,
    max_growth: Annotated[
        str | None, typer.Option(metavar="N%", help="The most growth over the baseline.")
    ] = None,
    forbid: Annotated[
        list[str] | None, typer.Option(metavar="MODULE", help="No worker may load it. Repeatable.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update-baseline", help="Accept today's weight as the baseline.")
    ] = False,
    workers: options.Workers = None,
    ranks: options.Ranks = None,
    python: options.Python = None,
    metric: options.Metric = None,
    entries: options.Entries = None,
    timeout: options.Timeout = None,
    run_all: options.RunAll = False,
    no_cache: options.NoCache = False,
    form: Annotated[
        CheckFormat, typer.Option("--format", help="How to print the result.")
    ] = CheckFormat.text,
    verbose: options.Verbose = False,
) -> None:
    """Hold the workers of SCRIPT, or of every script in the settings, to their budget.

    The status is 0 within budget, 1 over it, 2 without one, and 3 if a script failed.
    """
    flags = Flags(
        source, module, context.obj, workers, ranks, python, None, metric, entries, timeout,
        run_all, verbose,
    )  # fmt: skip
    if source and os.path.isdir(source):
        flags = replace(flags, source=None, directory=Path(source))
    limits = read_limits(max_worker, max_total, max_growth, forbid or None)
    subjects = find_subjects(flags, "importweight check train.py --max-worker 500MiB")
    result = run_check(subjects, limits, cache=not no_cache, update=update)
    _print(result, form)
    if not result.passed:
        raise typer.Exit(Status.OVER_BUDGET if result.complete else Status.INCOMPLETE)


def _print(result: Check, form: CheckFormat) -> None:
    if form == CheckFormat.json:
        from importweight.render.json import render_json

        print_document(render_json(result))
    elif form == CheckFormat.markdown:
        print_document(render_markdown(result))
    elif form == CheckFormat.github:
        from importweight.render.github import render_annotations

        prefixes = {each.root: _path_in_repository(Path(each.root)) for each in result.scripts}
        print_document(render_annotations(result, prefixes))
    else:
        sys.stdout.write(render_text(result, min(max(shutil.get_terminal_size().columns, 40), 100)))


def _path_in_repository(root: Path) -> str:
    return "/".join(root.relative_to(find_repository(root)).parts)
