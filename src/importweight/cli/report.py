"""`importweight SCRIPT`: what a worker costs, whether N fit, and which line to change."""

from typing import Annotated

import typer

from importweight import __version__
from importweight.cli import COMMANDS, options
from importweight.cli.base import Format, FormatOption, new_app
from importweight.cli.results import check_writable, finish, save
from importweight.cli.subject import Flags, find_subject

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
    form: FormatOption = Format.text,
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
    subject = find_subject(flags)
    check_writable(destination)
    trace = subject.measure("advice.report", "render.text" if form == "text" else "render.json")
    save(trace, destination)

    from importweight.advice.report import make_report
    from importweight.analysis.graph import Graph
    from importweight.analysis.savings import Savings
    from importweight.cli.presenting import print_report

    savings = Savings(Graph(trace))
    if verify:
        from importweight.analysis.plan import Rules
        from importweight.cli.verifying import verified_report

        result = verified_report(subject, trace, Rules(), threads=True)[0]
    else:
        result = make_report(savings, subject.question)
    print_report(result, form, flags.command_line("fix"), savings if tree else None, everything)
    finish(result.complete)
