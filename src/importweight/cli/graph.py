"""`importweight graph`: draw a worker's imports, or write a page to explore them."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from importweight.app.graph import SUFFIXES, write_graph
from importweight.app.measuring.options import Options
from importweight.app.measuring.scripts import find_script
from importweight.cli import flags
from importweight.cli.options import command
from importweight.cli.output import finish
from importweight.config.quantities import parse_size
from importweight.model.errors import UsageError
from importweight.review.worker_picture import MOST_BOXES, View
from importweight.wording import printable


@command(flags.SCRIPT, *flags.FIT, *flags.REPLAY, flags.NO_CACHE, flags.SAVE)
def app(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help=f"One of {SUFFIXES}.")],
    focus: Annotated[
        str | None,
        Option("--focus", metavar="MODULE", help="Only what leads to it and what it loads."),
    ] = None,
    expand: Annotated[
        list[str] | None,
        Option("--expand", metavar="PACKAGE", help="Draw its parts singly. Repeatable."),
    ] = None,
    min_size: Annotated[
        str | None,
        Option("--min-size", metavar="SIZE", help="The least to get a node.  [default: 1%]"),
    ] = None,
    most: Annotated[
        int, Option("--max-nodes", metavar="N", min=4, help="The most nodes to draw.")
    ] = MOST_BOXES,
    against: Annotated[
        str | None,
        Option("--against", metavar="OLD", help="Draw the change from this trace or script."),
    ] = None,
    base: Annotated[
        str | None,
        Option("--base", metavar="REV", help="Draw the change from this git revision."),
    ] = None,
    *,
    options: Options,
) -> None:
    """Draw what one worker of SCRIPT imports, or write an HTML page to explore it."""
    smallest = None if min_size is None else parse_size(min_size, "--min-size")
    view = View(focus, tuple(expand or ()), smallest, most)
    if against and base is not None:
        raise UsageError("--against and --base each name the old side. Give one of them.")
    script = find_script(options)
    old = find_script(replace(options, source=against, module=None, save=None)) if against else None
    complete, warnings = write_graph(script, output, view, old or base)
    for line in [*warnings, f"Wrote {output}."]:
        print(printable(line), file=sys.stderr)
    finish(complete)
