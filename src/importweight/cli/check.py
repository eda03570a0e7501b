"""`importweight check`: hold workers to their budget, and name the line that breaks it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from importweight.app.check import run_check
from importweight.app.measuring.options import Options
from importweight.app.measuring.scripts import find_scripts
from importweight.cli import flags
from importweight.cli.options import command
from importweight.cli.output import print_document, show
from importweight.model.errors import Status
from importweight.render.github import render_annotations
from importweight.render.views.check import check_blocks

_Format = Literal["text", "json", "markdown", "github"]


@command(flags.WORKERS, flags.RANKS, flags.METRIC, *flags.REPLAY, flags.NO_CACHE)
def app(
    source: Annotated[
        str | None,
        Argument(metavar="[SCRIPT]", help="A script, a saved trace, or a folder with settings."),
    ] = None,
    max_worker: Annotated[
        str | None, Option(metavar="SIZE", help="The most that one worker may take.")
    ] = None,
    max_total: Annotated[
        str | None, Option(metavar="SIZE", help="The most that the whole job may take.")
    ] = None,
    max_growth: Annotated[
        str | None, Option(metavar="N%", help="The most growth over the baseline or --base.")
    ] = None,
    forbid: Annotated[
        list[str] | None, Option(metavar="MODULE", help="No worker may load it. Repeatable.")
    ] = None,
    base: Annotated[
        str | None,
        Option("--base", metavar="REV", help="Judge growth against this git revision."),
    ] = None,
    update: Annotated[
        bool, Option("--update-baseline", help="Accept today's weight as the baseline.")
    ] = False,
    form: Annotated[_Format, Option("--format", help="How to print the result.")] = "text",
    *,
    options: Options,
) -> None:
    """Hold the workers of SCRIPT, or of every script in the settings, to their budget.

    The status is 0 within budget, 1 over it, 2 without one, and 3 if a script failed.
    """
    if source and os.path.isdir(source):
        options = replace(options, directory=Path(source))
    else:
        options = replace(options, source=source)
    limits = {"max-worker": max_worker, "max-total": max_total, "max-growth": max_growth}
    scripts = find_scripts(options, "importweight check train.py --max-worker 500MiB")
    result = run_check(scripts, {**limits, "forbid": forbid or None}, update=update, base=base)
    if form == "github":
        print_document(render_annotations(result))
    else:
        show(result, check_blocks(result), form)
    if not result.passed:
        raise typer.Exit(Status.OVER_BUDGET if result.complete else Status.INCOMPLETE)
