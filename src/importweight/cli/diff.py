"""`importweight diff`: what a change did to a worker."""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from importweight.analysis.diff import compare
from importweight.cli import options
from importweight.cli.base import new_app
from importweight.cli.choices import Format
from importweight.cli.results import finish, print_document
from importweight.cli.subject import Flags, find_subject

app = new_app()

_MOST_ROWS = 8
_MOST_BOXES = 14  # A pull request shrinks a graph to the width of its column.


@app.command()
def diff(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="A saved trace or a script: before.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="A saved trace or a script: after.")],
    workers: options.Workers = None,
    ranks: options.Ranks = None,
    python: options.Python = None,
    limit: options.Limit = None,
    metric: options.Metric = None,
    entries: options.Entries = None,
    timeout: options.Timeout = None,
    run_all: options.RunAll = False,
    no_cache: options.NoCache = False,
    everything: Annotated[bool, typer.Option("--all", help="List every package.")] = False,
    form: options.Form = Format.text,
    verbose: options.Verbose = False,
) -> None:
    """Show the packages that a worker gained and lost, and the line behind each."""
    flags = Flags(
        new, None, context.obj, workers, ranks, python, limit, metric, entries, timeout,
        run_all, verbose,
    )  # fmt: skip
    subjects = find_subject(replace(flags, source=old)), find_subject(flags)
    before, after = (subject.measure(cached=not no_cache) for subject in subjects)
    result = compare(before, after, subjects[1].question)
    most = sys.maxsize if everything else _MOST_ROWS
    if form == Format.json:
        from importweight.render.json import render_json

        print_document(render_json(result))
    elif form == Format.markdown:
        from importweight.analysis.contrast import outline_change
        from importweight.analysis.picture import View
        from importweight.render.diff import render_markdown

        picture = outline_change(before, after, result.metric, View(most=_MOST_BOXES))
        print_document(render_markdown(result, picture, most))
    else:
        from importweight.render.diff import render_text
        from importweight.render.terminal import Terminal

        terminal = Terminal(sys.stdout)
        terminal.print(render_text(result, terminal, most))
    finish(result.complete)
