"""`importweight graph`: draw a worker's imports, or write a page to explore them."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from importweight.analysis.graph import Graph
from importweight.analysis.picture import MOST_BOXES, View, outline_worker
from importweight.analysis.projection import Question, choose_metric
from importweight.analysis.savings import Savings
from importweight.cli import options
from importweight.cli.base import new_app
from importweight.cli.results import check_writable, finish, save
from importweight.cli.subject import Flags, find_subject
from importweight.model.errors import UsageError
from importweight.model.files import write_whole
from importweight.model.incomplete import describe_failure
from importweight.model.picture import Picture
from importweight.model.sizes import parse_size
from importweight.model.trace import Trace
from importweight.model.wording import printable
from importweight.render.drawing import check_graphviz, draw

app = new_app()

_DRAWN = ("svg", "png", "pdf")
_FORMS = (*_DRAWN, "dot", "mmd", "html")
_SUFFIXES = " ".join(f".{form}" for form in _FORMS)


@app.command()
def graph(
    context: typer.Context,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help=f"One of {_SUFFIXES}.")
    ],
    source: options.Source = None,
    module: options.Module = None,
    focus: Annotated[
        str | None,
        typer.Option("--focus", metavar="MODULE", help="Only what leads to it and what it loads."),
    ] = None,
    expand: Annotated[
        list[str] | None,
        typer.Option("--expand", metavar="PACKAGE", help="Draw its parts singly. Repeatable."),
    ] = None,
    min_size: Annotated[
        str | None,
        typer.Option("--min-size", metavar="SIZE", help="The least to get a node.  [default: 1%]"),
    ] = None,
    most: Annotated[
        int, typer.Option("--max-nodes", metavar="N", min=4, help="The most nodes to draw.")
    ] = MOST_BOXES,
    against: Annotated[
        str | None,
        typer.Option("--against", metavar="OLD", help="Draw the change from this trace or script."),
    ] = None,
    workers: options.Workers = None,
    ranks: options.Ranks = None,
    python: options.Python = None,
    limit: options.Limit = None,
    metric: options.Metric = None,
    entries: options.Entries = None,
    timeout: options.Timeout = None,
    run_all: options.RunAll = False,
    no_cache: options.NoCache = False,
    destination: options.Save = None,
    verbose: options.Verbose = False,
) -> None:
    """Draw what one worker of SCRIPT imports, or write an HTML page to explore it."""
    flags = Flags(
        source, module, context.obj, workers, ranks, python, limit, metric, entries, timeout,
        run_all, verbose,
    )  # fmt: skip
    smallest = None if min_size is None else parse_size(min_size, "--min-size")
    view = View(focus, tuple(expand or ()), smallest, most)
    form = _choose_form(output, for_picture=against is not None or view != View())
    subject = find_subject(flags)
    earlier = find_subject(replace(flags, source=against, module=None)) if against else None
    check_writable(output)
    check_writable(destination)
    old = earlier.measure(cached=not no_cache) if earlier else None
    trace = subject.measure(cached=not no_cache)
    save(trace, destination)
    if form == "html":
        data = _page(trace, subject.question, subject.command_line("fix"))
        warnings = [describe_failure(trace.failure)] if trace.failure else []
    else:
        picture = _picture(trace, old, subject.question, view)
        data, warnings = _render(picture, form), list(picture.warnings)
    write_whole(output, data)
    for line in [*warnings, f"Wrote {output}."]:
        print(printable(line), file=sys.stderr)
    finish(trace.complete and (old is None or old.complete))


def _choose_form(output: Path, for_picture: bool) -> str:
    form = output.suffix.lower().removeprefix(".")
    if form not in _FORMS:
        raise UsageError(f"Cannot tell a format from {output}. End the name in one of {_SUFFIXES}.")
    if form == "html" and for_picture:
        raise UsageError(
            "--against, --focus, --expand, --min-size and --max-nodes shape a picture, and the "
            "page has its own zoom and search. Leave them out, or write an .svg."
        )
    if form in _DRAWN:
        check_graphviz(form)
    return form


def _picture(trace: Trace, old: Trace | None, question: Question, view: View) -> Picture:
    if old is None:
        return outline_worker(Savings(Graph(trace)), choose_metric(trace, question.metric), view)
    from importweight.analysis.contrast import outline_change
    from importweight.analysis.diff import shared_metric

    return outline_change(old, trace, shared_metric(old, trace, question.metric), view)


def _render(picture: Picture, form: str) -> bytes:
    if form == "mmd":
        from importweight.render.mermaid import render_mermaid

        return render_mermaid(picture).encode()
    from importweight.render.dot import render_dot

    source = render_dot(picture)
    return source.encode() if form == "dot" else draw(source, form)


def _page(trace: Trace, question: Question, fix: str) -> bytes:
    from importweight.advice.report import make_report
    from importweight.analysis.exploration import explore
    from importweight.analysis.plan import Planner, Rules
    from importweight.render.page import render_page

    savings = Savings(Graph(trace))
    planner = Planner(savings, choose_metric(trace, question.metric), Rules())
    report = make_report(savings, question, planner)
    return render_page(report, explore(savings, planner), fix).encode("utf-8", "replace")
