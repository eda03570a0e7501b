"""`importweight explain`: name the cause in a crash log."""

import os
import sys
from typing import Annotated

import typer

from importweight.cli import options
from importweight.cli.base import new_app
from importweight.cli.choices import Format
from importweight.cli.results import print_document
from importweight.crashlog.explain import explain_stream
from importweight.crashlog.reader.excerpt import refuse_oversized
from importweight.model.errors import UsageError
from importweight.model.explanation import Explanation
from importweight.render.explanation_markdown import render_explanation_markdown
from importweight.render.json import render_json

app = new_app()


@app.command()
def explain(
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="A saved log, or - for standard input.")
    ],
    output: options.Form = Format.text,
) -> None:
    """Name the cause of a crash from its log, with the cure. Runs none of your code."""
    explanation = _read(log)
    if output is Format.json:
        print_document(render_json(explanation))
    elif output is Format.markdown:
        print_document(render_explanation_markdown(explanation))
    else:
        from importweight.render.explanation_text import explanation_blocks
        from importweight.render.terminal import Terminal

        terminal = Terminal(sys.stdout)
        terminal.print(explanation_blocks(explanation, terminal))


def _read(log: str) -> Explanation:
    name = "Standard input" if log == "-" else log
    if log == "-" and sys.stdin is None:
        raise UsageError("Standard input is closed. Pass the log's path.")
    if log == "-" and sys.stdin.isatty():
        end = "Ctrl-Z and Enter" if os.name == "nt" else "Ctrl-D"
        print(f"Paste the log, then press {end}.", file=sys.stderr)
    try:
        with open(sys.stdin.fileno() if log == "-" else log, "rb", closefd=log != "-") as stream:
            refuse_oversized(os.fstat(stream.fileno()).st_size, name)
            return explain_stream(stream, name)
    except OSError as error:
        raise UsageError(
            f"Cannot read {name}: {error.strerror}. Pass a log file, or - for standard input."
        ) from error
