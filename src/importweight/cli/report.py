"""`importweight SCRIPT`: what a worker costs, whether N fit, and which line to change."""

import difflib
from typing import Annotated

import typer
from typer import Option

from importweight import __version__
from importweight.app.measuring.options import Options
from importweight.app.measuring.scripts import find_script
from importweight.app.report import report_on
from importweight.cli import COMMANDS, flags
from importweight.cli.options import All, Form, Tree, command
from importweight.cli.output import finish, show
from importweight.findings.doubts import lean_command, run_command
from importweight.model.errors import NoSuchScript, UsageError
from importweight.render.views.report import Commands

_EPILOG = "\b\nOther commands, each with its own --help:\n" + "\n".join(
    f"  importweight {name:<8} {purpose}" for name, purpose in COMMANDS.items()
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"importweight {__version__}")
        raise typer.Exit


@command(flags.SCRIPT, *flags.FIT, *flags.REPLAY, flags.SAVE, epilog=_EPILOG)
def app(
    options: Options,
    verify: Annotated[
        bool, Option("--verify", help="Measure the plan and the switches too.")
    ] = False,
    tree: Tree = False,
    everything: All = False,
    form: Form = "text",
    version: Annotated[
        bool, Option("--version", is_eager=True, callback=_print_version, help="Show it.")
    ] = False,
) -> None:
    """Measure what one spawned worker of SCRIPT costs, and say which line to change.

    The script's module-level code runs; its guarded block does not. Its arguments follow `--`.
    """
    try:
        script = find_script(options)
        report, trace = report_on(script, verify=verify)
    except NoSuchScript:
        for near in difflib.get_close_matches(options.source or "", COMMANDS, 1):
            raise UsageError(
                f"No such file: {options.source}. Did you mean `importweight {near}`?"
            ) from None
        raise
    from importweight.render.views.report import report_blocks, room_for

    room = room_for(form, everything)
    show(
        report,
        report_blocks(
            report,
            Commands(
                options.command_line("fix"),
                run_command(trace),
                lean_command(trace),
                lack_arguments=not (trace.job or trace.target.args),
            ),
            room,
            trace if tree else None,
        ),
        form,
    )
    finish(report.complete)
