"""`importweight fix`: make the plan's edits, and measure what they save."""

import sys
from enum import StrEnum
from typing import Annotated

import typer
from msgspec.structs import asdict

from importweight.cli import options
from importweight.cli.base import new_app
from importweight.cli.choices import Format
from importweight.cli.results import check_writable, finish, print_document, save
from importweight.cli.subject import Flags, find_subject
from importweight.model.fix import FixReport
from importweight.model.sizes import parse_size
from importweight.model.wording import shell_word

app = new_app()

_MIN_SAVING = "2MiB"


class Style(StrEnum):
    local = "local"
    lazy = "lazy"


@app.command()
def fix(
    context: typer.Context,
    source: options.Source = None,
    module: options.Module = None,
    write: Annotated[bool, typer.Option("--write", help="Change the files.")] = False,
    unsafe: Annotated[bool, typer.Option("--unsafe", help="Make the unsafe edits too.")] = False,
    style: Annotated[
        Style, typer.Option("--style", help="Move imports, or mark them lazy (Python 3.15).")
    ] = Style.local,
    min_saving: Annotated[
        str, typer.Option("--min-saving", metavar="SIZE", help="The least that an edit must save.")
    ] = _MIN_SAVING,
    workers: options.Workers = None,
    ranks: options.Ranks = None,
    python: options.Python = None,
    limit: options.Limit = None,
    metric: options.Metric = None,
    entries: options.Entries = None,
    timeout: options.Timeout = None,
    run_all: options.RunAll = False,
    form: options.Form = Format.text,
    destination: options.Save = None,
    verbose: options.Verbose = False,
) -> None:
    """Print the edits that make a worker of SCRIPT cheapest, with its cost before and after.

    Every edit is tried on a copy first. Only --write changes a file.
    """
    flags = Flags(
        source, module, context.obj, workers, ranks, python, limit, metric, entries, timeout,
        run_all, verbose,
    )  # fmt: skip
    least = parse_size(min_saving, "--min-saving")
    subject = find_subject(flags)
    check_writable(destination)
    trace = subject.measure("cli.verifying")
    save(trace, destination)

    from importweight.analysis.plan import Rules
    from importweight.cli.verifying import verified_report
    from importweight.fixes.writing import write_all

    lazy = style == Style.lazy
    report, root, changes = verified_report(subject, trace, Rules(least, unsafe, lazy))
    if write:
        write_all(root, changes)
    result = FixReport(
        **{**asdict(report), "complete": report.plan.verified},
        diff="".join(change.diff() for change in changes),
        files=tuple(change.file for change in changes),
        written=write and bool(changes),
    )
    again = "fix --write" + " --unsafe" * unsafe + " --style lazy" * lazy + " --run-all" * run_all
    if min_saving != _MIN_SAVING:
        again += f" --min-saving {shell_word(min_saving.replace(' ', ''))}"
    _print(result, form, flags.command_line(again + (f" --metric {metric}" if metric else "")))
    finish(result.complete)


def _print(result: FixReport, form: Format, write: str) -> None:
    from importweight.render.fix import render_fix, render_fix_markdown
    from importweight.render.json import render_json
    from importweight.render.terminal import Terminal

    if form == Format.text:
        terminal = Terminal(sys.stdout)
        terminal.print(render_fix(result, terminal, write))
    else:
        print_document((render_json if form == Format.json else render_fix_markdown)(result))
