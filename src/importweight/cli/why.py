"""`importweight why`: which first-party lines lead to a module."""

import sys
from typing import Annotated

import typer

from importweight.analysis.graph import Graph
from importweight.analysis.projection import choose_metric
from importweight.analysis.why import explain_module
from importweight.cli import options
from importweight.cli.base import new_app
from importweight.cli.choices import Format
from importweight.cli.results import check_writable, finish, print_document, save
from importweight.cli.subject import Flags, find_subject
from importweight.model.errors import UsageError
from importweight.model.why import Why

app = new_app()

_EXAMPLE = "importweight why tensorflow train.py"


@app.command()
def why(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="MODULE", help="A module, a distribution, or a file of yours.")
    ],
    source: options.Source = None,
    module: options.Module = None,
    python: options.Python = None,
    metric: options.Metric = None,
    entries: options.Entries = None,
    timeout: options.Timeout = None,
    run_all: options.RunAll = False,
    no_cache: options.NoCache = False,
    form: options.Form = Format.text,
    destination: options.Save = None,
    verbose: options.Verbose = False,
) -> None:
    """Show each of your lines that makes a worker of SCRIPT load MODULE, and which must go."""
    flags = Flags(
        source, module, context.obj, python=python, metric=metric, entries=entries,
        timeout=timeout, run_all=run_all, verbose=verbose,
    )  # fmt: skip
    if not name.strip():
        raise UsageError(f"Name a module, as in `{_EXAMPLE}`.")
    try:
        subject = find_subject(flags)
    except UsageError as error:
        if name.endswith((".py", ".json")):
            raise UsageError(f"The module comes first, as in `{_EXAMPLE}`. {error}") from None
        raise
    check_writable(destination)
    trace = subject.measure(cached=not no_cache)
    save(trace, destination)
    _print(explain_module(Graph(trace), name, choose_metric(trace, subject.question.metric)), form)
    finish(trace.complete)


def _print(answer: Why, form: Format) -> None:
    if form == Format.json:
        from importweight.render.json import render_json

        print_document(render_json(answer))
    elif form == Format.markdown:
        from importweight.render.why import render_markdown

        print_document(render_markdown(answer))
    else:
        from importweight.render.terminal import Terminal
        from importweight.render.why import render_text

        terminal = Terminal(sys.stdout)
        terminal.print(render_text(answer, terminal))
