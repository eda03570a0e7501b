"""`importweight SCRIPT`: what a worker costs, whether N fit, and which line to change."""

from typing import Annotated

import typer

from importweight import __version__
from importweight.cli import COMMANDS, options
from importweight.cli.base import new_app
from importweight.cli.choices import Format
from importweight.cli.reporting import measure_and_report
from importweight.cli.subject import Flags

app = new_app()

_EPILOG = "\b\nOther commands, each with its own --help:\n" + "\n".join(
    f"  importweight {name:<8} {purpose}" for name, purpose in COMMANDS.items()
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"importweight {__version__}")
        raise typer.Exit


@app.command(epilog=_EPILOG)
def report(
    context: typer.Context,
    source: options.Source = None,
    module: options.Module = None,
    workers: options.Workers = None,
    ranks: options.Ranks = None,
    python: options.Python = None,
    limit: options.Limit = None,
    metric: options.Metric = None,
    entries: options.Entries = None,
    timeout: options.Timeout = None,
    run_all: options.RunAll = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Measure the plan and the switches too.")
    ] = False,
    tree: options.Tree = False,
    everything: options.All = False,
    form: options.Form = Format.text,
    destination: options.Save = None,
    verbose: options.Verbose = False,
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Show it.")
    ] = False,
) -> None:
    """Measure what one spawned worker of SCRIPT costs, and say which line to change.

    The script's module-level code runs; its guarded block does not. Its arguments follow `--`.
    """
    flags = Flags(
        source, module, context.obj, workers, ranks, python, limit, metric, entries, timeout,
        run_all, verbose,
    )  # fmt: skip
    measure_and_report(flags, form, destination, verify, tree, everything)
