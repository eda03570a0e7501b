"""`importweight run`: weigh the real workers of a real job."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from msgspec import structs

from importweight.budget.settings import Settings, find_settings
from importweight.capture.live.command import EXAMPLE, Command
from importweight.capture.live.job import capture
from importweight.cli import options
from importweight.cli.base import new_app
from importweight.cli.choices import Format
from importweight.cli.progress import show_output, watching
from importweight.cli.results import check_writable, finish, save
from importweight.cli.subject import Flags, question_of
from importweight.model.errors import UsageError
from importweight.model.findings import Finding
from importweight.model.request import DEFAULT_TIMEOUT
from importweight.model.trace import Trace

app = new_app()


class Method(StrEnum):
    spawn = "spawn"
    forkserver = "forkserver"
    fork = "fork"


@app.command()
def run(
    context: typer.Context,
    misplaced: Annotated[
        list[str] | None, typer.Argument(metavar="-- COMMAND...", help="The job, unchanged.")
    ] = None,
    method: Annotated[
        Method | None, typer.Option("--start-method", help="The job's default start method.")
    ] = None,
    results: Annotated[
        str, typer.Option("--results", metavar="N|all", help="Results a worker may make.")
    ] = "1",
    workers: options.Workers = None,
    ranks: options.Ranks = None,
    limit: options.Limit = None,
    metric: options.Metric = None,
    timeout: options.Timeout = None,
    tree: options.Tree = False,
    everything: options.All = False,
    form: options.Form = Format.text,
    destination: options.Save = None,
    verbose: options.Verbose = False,
) -> None:
    """Run COMMAND until its workers have their first results, and weigh them.

    The job is then killed, before its parent has seen a result and without running its handlers.
    With `--results all` it runs to its end, and has no timeout unless one is given.
    """
    if misplaced and context.obj:
        raise UsageError(f"{misplaced[0]} is no option. The job follows `--`, as in `{EXAMPLE}`.")
    command = Command(
        context.obj or tuple(misplaced or ()),
        method.value if method else None,
        _read_results(results),
    )
    settings = _settings_of(command)
    # The job itself says how many workers and ranks it has.
    flags = Flags(workers=workers, ranks=ranks, limit=limit, metric=metric)
    question = question_of(flags, replace(settings, workers=None, ranks=None))
    if timeout is None and command.results is not None:
        timeout = settings.timeout or DEFAULT_TIMEOUT
    check_writable(destination)
    with watching() as watcher:
        outcome = capture(replace(command, timeout=timeout, limit=question.limit), watcher)
    trace = _with_diagnoses(outcome.trace, outcome.output)
    save(trace, destination)
    failed = trace.failure is not None and trace.failure.kind not in ("stopped", "no-workers")
    show_output(outcome.output, verbose=verbose, failed=failed)

    from importweight.advice.report import make_report
    from importweight.analysis.graph import Graph
    from importweight.analysis.savings import Savings
    from importweight.cli.presenting import print_report

    savings = Savings(Graph(trace))
    report = make_report(savings, question)
    print_report(
        report, form, _fix_command(trace, destination), savings if tree else None, everything
    )
    finish(report.complete)


def _read_results(text: str) -> int | None:
    if text == "all":
        return None
    if not (text.isascii() and text.isdecimal() and 0 < len(text.lstrip("0")) < 10):
        raise UsageError(f"Cannot read --results {text!r}. Give a number from 1 up, or all.")
    return int(text)


def _settings_of(command: Command) -> Settings:
    script = command.script
    file = find_settings(script.parent if script else command.directory.resolve())
    return (file.of(script, None) or file.shared) if file else Settings()


def _with_diagnoses(trace: Trace, output: str) -> Trace:
    """A job that failed has its output read as `explain` reads a log."""
    if not (trace.job and trace.failure and output.strip()) or trace.job.faults:
        return trace
    from importweight.crashlog.explain import explain_text

    findings = []
    for each in explain_text(output).findings:
        file = each.file and Path(trace.target.directory, each.file)
        if file and file.is_relative_to(trace.target.root):
            each = structs.replace(each, file=file.relative_to(trace.target.root).as_posix())
        findings.append(Finding(each.code, each.severity, each.file, each.line, each.message))
    return structs.replace(trace, job=structs.replace(trace.job, diagnoses=tuple(findings)))


def _fix_command(trace: Trace, saved: Path | None) -> str:
    """A saved trace hands the real entries on."""
    target = trace.target
    if saved:
        return Flags(str(saved)).command_line("fix")
    from importweight.cli.subject import relative_path

    script = relative_path(Path(target.root, target.file or ""), Path.cwd())
    flags = Flags(None if target.module else script, target.module, target.args)
    return replace(flags, python=trace.python.executable).command_line("fix")
