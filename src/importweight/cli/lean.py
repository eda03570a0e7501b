"""`importweight lean`: cure a real job's workers."""

import sys
from typing import Annotated

from typer import Argument, Option

from importweight.app.lean.command import try_lean
from importweight.app.lean.launch import become_job, prepare_launch
from importweight.app.measuring.options import Options
from importweight.capture.live.command import Command
from importweight.cli import flags
from importweight.cli.options import All, Form, StartMethodOption, command
from importweight.cli.output import finish, show
from importweight.config.quantities import parse_size
from importweight.config.request import DEFAULT_TIMEOUT
from importweight.model.errors import UsageError
from importweight.render.terminal import write_text
from importweight.render.views.lean import LeanOptions, launch_blocks, lean_blocks

_EXAMPLE = "importweight lean -- python train.py"


@command(flags.LIMIT, flags.TIMEOUT, flags.VERBOSE)
def app(
    misplaced: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND...", help="The job, unchanged.")
    ] = None,
    write: Annotated[
        bool,
        Option("--write", help="Add lean_workers.py, its choices and one line to the project."),
    ] = False,
    launch: Annotated[
        bool,
        Option("--launch", help="Change no file, and run the job to its end with lean workers."),
    ] = False,
    method: StartMethodOption = None,
    results: Annotated[
        int | None,
        Option(
            "--results",
            metavar="N",
            min=1,
            max=1000,
            help="How many results to compare.  [default: those of about a second]",
        ),
    ] = None,
    everything: All = False,
    form: Form = "text",
    *,
    options: Options,
) -> None:
    """Give a job's workers fewer imports, fewer threads, shared arrays and a quicker start.

    The trial starts COMMAND once, and compares a lean worker with a plain one wherever the job
    starts some. It takes no training step, and puts back the files that the job changes.
    """
    words = options.args or tuple(misplaced or ())
    if not words or (misplaced and options.args):
        raise UsageError(f"Name the job's command after `--`, as in `{_EXAMPLE}`.")
    if write and launch:
        raise UsageError(
            "Give --write or --launch, not both. After --write, start the job as usual."
        )
    timeout = DEFAULT_TIMEOUT if options.timeout is None else options.timeout
    limit = None if options.limit is None else parse_size(options.limit, "--limit")
    job = Command(words, method, results, timeout, limit)
    request = LeanOptions(method, results, options.timeout, options.limit, write, everything)
    if launch:
        prepared = prepare_launch(job, verbose=options.verbose)
        write_text(launch_blocks(prepared.report, request, prepared.is_recalled), sys.stderr)
        if prepared.was_interrupted:
            raise KeyboardInterrupt
        finish(prepared.report.complete)
        become_job(job, prepared.folder)
    outcome = try_lean(job, verbose=options.verbose, write=write)
    show(outcome.report, lean_blocks(outcome.report, request), form)
    if outcome.trial.was_interrupted:
        sys.stdout.flush()
        raise KeyboardInterrupt
    finish(outcome.report.complete)
