"""`importweight run`: weigh the real workers of a real job."""

import sys
from typing import Annotated

from typer import Argument, Option

from importweight.app.measuring.options import Options
from importweight.app.run import fix_command, weigh_job
from importweight.capture.live.command import EXAMPLE, Command
from importweight.cli import flags
from importweight.cli.options import All, Form, StartMethodOption, Tree, command
from importweight.cli.output import finish, show
from importweight.findings.doubts import lean_command
from importweight.model.errors import UsageError
from importweight.render.views.report import Commands, report_blocks, room_for


@command(*flags.FIT, flags.TIMEOUT, flags.VERBOSE, flags.SAVE)
def app(
    misplaced: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND...", help="The job, unchanged.")
    ] = None,
    method: StartMethodOption = None,
    results: Annotated[
        str, Option("--results", metavar="N|all", help="Results a worker may make.")
    ] = "1",
    tree: Tree = False,
    everything: All = False,
    form: Form = "text",
    *,
    options: Options,
) -> None:
    """Run COMMAND until its workers have their first results, and weigh them.

    The job is then killed, before its parent has seen a result and without running its handlers.
    With `--results all` it runs to its end, and has no timeout unless one is given.
    """
    if misplaced and options.args:
        raise UsageError(f"{misplaced[0]} is no option. The job follows `--`, as in `{EXAMPLE}`.")
    words = options.args or tuple(misplaced or ())
    most = _read_results(results)
    job = Command(words, method, most)
    if most not in (1, None):
        print("The job will train. Files that it writes from then on stay.", file=sys.stderr)
    report, trace = weigh_job(job, options)
    fix, room = fix_command(trace, options.save), room_for(form, everything)
    show(
        report,
        report_blocks(
            report, Commands(fix, lean=lean_command(trace)), room, trace if tree else None
        ),
        form,
    )
    finish(report.complete)


def _read_results(text: str) -> int | None:
    if text == "all":
        return None
    if not (text.isascii() and text.isdecimal() and 0 < len(text.lstrip("0")) < 10):
        raise UsageError(f"Cannot read --results {text!r}. Give a number from 1 up, or all.")
    return int(text)
