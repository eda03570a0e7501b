"""The decorator that makes a command of a function, and the types of common parameters."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter
from typing import Annotated, Any, Literal

import typer
from typer import Option

from importweight.app.measuring.options import Options
from importweight.capture.process.leftovers import clear_abandoned
from importweight.capture.process.tally import tallying_files
from importweight.cli.flags import Flag
from importweight.model.machine import StartMethod
from importweight.render.views.changed_files import files_lines

Form = Annotated[
    Literal["text", "json", "markdown"], Option("--format", help="How to print the result.")
]
StartMethodOption = Annotated[
    StartMethod | None, Option("--start-method", help="The job's default start method.")
]
Tree = Annotated[bool, Option("--tree", help="Add the whole import tree.")]
All = Annotated[bool, Option("--all", help="List every notable line and finding.")]


@contextmanager
def _telling_of_files(everything: bool) -> Iterator[None]:
    """On standard error, so that it is said in every format, and after a failure or Ctrl-C too."""
    with tallying_files() as tally:
        try:
            clear_abandoned()  # A killed run may have left the very script set aside.
            yield
        finally:
            for line in files_lines(tally.files, everything):
                print(line, file=sys.stderr)


def command(
    *shared: Flag, epilog: str | None = None
) -> Callable[[Callable[..., None]], typer.Typer]:
    """Make a program of a function, with the `shared` flags beside its own parameters.

    Their values reach it in its parameter `options`, with the words after `--`.
    """

    def decorate(function: Callable[..., None]) -> typer.Typer:
        def call(context: typer.Context, **values: Any) -> None:
            if shared:
                chosen = {flag.field: values.pop(flag.field) for flag in shared}
                values["options"] = Options(args=context.obj, **chosen)
            with _telling_of_files(values.get("everything", False)):
                function(**values)

        # typer learns a command's flags from the signature of its function.
        parameters = _parameters(function, shared)
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        app = typer.Typer(
            add_completion=False,
            pretty_exceptions_enable=False,
            rich_markup_mode=None,
            context_settings={"help_option_names": ["-h", "--help"]},
        )
        app.command(help=inspect.getdoc(function), epilog=epilog)(call)
        return app

    return decorate


def _parameters(function: Callable[..., None], shared: tuple[Flag, ...]) -> list[Parameter]:
    """The function's own, with one for each shared flag in the place of `options`."""
    by_name = Parameter.KEYWORD_ONLY
    parameters = [Parameter("context", by_name, annotation=typer.Context)]
    for own in inspect.signature(function).parameters.values():
        if own.name != "options":
            parameters.append(own.replace(kind=by_name))
            continue
        for field, annotation in shared:
            default = getattr(Options, field)
            parameters.append(Parameter(field, by_name, annotation=annotation, default=default))
    return parameters
