"""The options that several commands share, and the decorator that gives them to a command."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from importweight.app.options import Options
from importweight.capture.process.leftovers import clear_abandoned
from importweight.capture.process.tally import tallying_files
from importweight.model.cost import Metric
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


def _option(kind: Any, flags: str, metavar: str | None, text: str, **more: Any) -> Any:
    return Annotated[kind, Option(*flags.split(), metavar=metavar, help=text, **more)]


# Each is a field of Options.
_SHARED = {
    "source": Annotated[
        str | None,
        Argument(
            metavar="SCRIPT", help="A script, or a trace saved with --save.", show_default=False
        ),
    ],
    "module": _option(str | None, "-m --module", "MODULE", "Measure `python -m MODULE` instead."),
    "workers": _option(int | None, "--workers -w", "N", "Workers alive at once in a rank.", min=0),
    "ranks": _option(int | None, "--ranks", "N", "Training processes on one machine.", min=1),
    "python": _option(str | None, "--python", "PATH", "The interpreter, or its environment."),
    "limit": _option(
        str | None, "--limit", "SIZE", "Memory the job may use, instead of this machine's."
    ),
    "metric": _option(Metric | None, "--metric", None, "The kind of memory to judge by."),
    "entries": _option(
        list[str] | None, "--entry", "MODULE[:NAME]", "What workers are sent to run. Repeatable."
    ),
    "timeout": _option(float | None, "--timeout", "SECONDS", "When to give up.  [default: 120]"),
    "run_all": _option(
        bool, "--run-all", None, "Run all of a script that has no guard, training included."
    ),
    "no_cache": _option(bool, "--no-cache", None, "Measure again, and store nothing."),
    "save": _option(Path | None, "--save", "FILE", "Also save the trace."),
    "verbose": _option(bool, "--verbose -v", None, "Show the script's own output."),
}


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
    *, without: str = "", epilog: str | None = None
) -> Callable[[Callable[..., None]], typer.Typer]:
    """Make a program of a function. Its parameter `options` stands for all the shared options
    that `without` does not name, and for the words after `--`.
    """

    def decorate(function: Callable[..., None]) -> typer.Typer:
        own = inspect.signature(function).parameters
        shared = [name for name in _SHARED if "options" in own and name not in without.split()]

        def call(context: typer.Context, **values: Any) -> None:
            chosen = {name: values.pop(name) for name in shared}
            if "options" in own:
                values["options"] = Options(args=context.obj, **chosen)
            with _telling_of_files(values.get("everything", False)):
                function(**values)

        parameter = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        parameters = [parameter("context", annotation=typer.Context)]
        for name, each in own.items():
            if name != "options":
                parameters.append(each.replace(kind=each.KEYWORD_ONLY))
                continue
            parameters += [
                parameter(n, annotation=_SHARED[n], default=getattr(Options, n)) for n in shared
            ]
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
