"""`importweight fix`: make the plan's edits, and measure what they save."""

import re
from dataclasses import replace
from typing import Annotated

from typer import Option

from importweight.app.fix.command import fix_script
from importweight.app.measuring.options import Options
from importweight.app.measuring.scripts import find_script
from importweight.capture.live.command import Command
from importweight.cli import flags
from importweight.cli.options import Form, command
from importweight.cli.output import finish, show
from importweight.config.quantities import parse_size
from importweight.config.request import DEFAULT_TIMEOUT
from importweight.findings.doubts import lean_command, run_command
from importweight.model.errors import UsageError
from importweight.model.report import Style
from importweight.plan.planner import Rules
from importweight.render.views.fix import fix_blocks
from importweight.render.views.report import Commands
from importweight.wording import shell_word

_MIN_SAVING = "2MiB"


@command(flags.SCRIPT, *flags.FIT, *flags.REPLAY, flags.SAVE)
def app(
    write: Annotated[bool, Option("--write", help="Change the files.")] = False,
    unsafe: Annotated[bool, Option("--unsafe", help="Make the unsafe edits too.")] = False,
    style: Annotated[
        Style,
        Option(
            "--style",
            help="Let workers skip lines; or move imports; or mark them lazy (Python 3.15).",
        ),
    ] = "skip",
    min_saving: Annotated[
        str, Option("--min-saving", metavar="SIZE", help="The least that an edit must save.")
    ] = _MIN_SAVING,
    only: Annotated[
        list[str] | None,
        Option(
            "--only", metavar="FILE:LINE", help="Make just this edit, even if unsafe. Repeatable."
        ),
    ] = None,
    trial: Annotated[
        bool, Option("--trial", help="Run the command after `--`, and compare its first results.")
    ] = False,
    form: Form = "text",
    *,
    options: Options,
) -> None:
    """Print the edits that make a worker of SCRIPT cheapest, with its cost before and after.

    Every edit is tried on a copy first. Only --write changes a file.
    """
    rules = Rules(
        parse_size(min_saving, "--min-saving"), unsafe, style, tuple(map(_place, only or ()))
    )
    job = (
        Command(options.args, "spawn", None, options.timeout or DEFAULT_TIMEOUT) if trial else None
    )
    script = find_script(replace(options, args=()) if trial else options)
    result, trace = fix_script(script, rules, write=write, job=job)
    writing = _writing_command(rules, options, trial, min_saving)
    commands = Commands(writing, run_command(trace), lean_command(trace), not trace.target.args)
    show(result, fix_blocks(result, commands), form)
    finish(result.complete)


def _writing_command(rules: Rules, options: Options, trial: bool, min_saving: str) -> str:
    """The command that makes the edits which this one only printed."""
    words = ["fix", "--write"]
    if rules.unsafe:
        words.append("--unsafe")
    if trial:
        words.append("--trial")
    if rules.style != "skip":
        words += ["--style", rules.style]
    for file, line in rules.only:
        words += ["--only", f"{file}:{line}"]
    if options.run_all:
        words.append("--run-all")
    if min_saving != _MIN_SAVING:
        words += ["--min-saving", shell_word(min_saving.replace(" ", ""))]
    if options.metric:
        words += ["--metric", options.metric]
    return options.command_line(" ".join(words))


def _place(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(.+):([0-9]{1,9})", text)
    if found is None:
        raise UsageError(f"Cannot read --only {text}. Write it as in train.py:7.")
    return found[1].replace("\\", "/").removeprefix("./"), int(found[2])
