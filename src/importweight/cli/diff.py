"""`importweight diff`: what a change did to a worker."""

import sys
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from importweight.app.diff import diff_scripts
from importweight.app.measuring.options import Options
from importweight.app.measuring.scripts import ChosenScript, find_script
from importweight.cli import flags
from importweight.cli.options import Form, command
from importweight.cli.output import finish, show
from importweight.model.errors import UsageError
from importweight.render.views.diff import diff_blocks
from importweight.review.worker_picture import View

_MOST_ROWS = 8
_MOST_BOXES = 14  # A pull request shrinks a graph to the width of its column.


@command(*flags.FIT, *flags.REPLAY, flags.NO_CACHE)
def app(
    old: Annotated[
        str | None,
        Argument(metavar="[OLD]", help="A saved trace or a script: before. See also --base."),
    ] = None,
    new: Annotated[
        str | None, Argument(metavar="[NEW]", help="A saved trace or a script: after.")
    ] = None,
    base: Annotated[
        str | None,
        Option("--base", metavar="REV", help="Compare this git revision with the working tree."),
    ] = None,
    *,
    options: Options,
    everything: Annotated[bool, Option("--all", help="List every package.")] = False,
    form: Form = "text",
) -> None:
    """Show the packages that a worker gained and lost, and the line behind each.

    Name OLD and NEW. Or give --base with one script, which the settings may name instead.
    """
    before: ChosenScript | str
    if base is not None and not new:
        before, after = base, find_script(replace(options, source=old))
    elif base is None and old and new and not options.module:
        before, after = (find_script(replace(options, source=each)) for each in (old, new))
    else:
        raise UsageError(
            "Name two scripts or traces, as in `importweight diff old.json train.py`, or a git "
            "revision and one script or module, as in `importweight diff --base main train.py`."
        )
    diff, picture = diff_scripts(before, after, View(most=_MOST_BOXES))
    show(diff, diff_blocks(diff, picture, sys.maxsize if everything else _MOST_ROWS), form)
    finish(diff.complete)
