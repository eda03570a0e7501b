"""The flags that several commands share. A command has those that it gives to `@command`."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from importweight.model.cost import Metric


class Flag(NamedTuple):
    field: str
    """The field of `Options` that receives its value, and that gives its default."""
    annotation: Any
    """Its type and its declaration, as typer reads them from a parameter."""


def _flag(field: str, kind: Any, *spellings: str, **declaration: Any) -> Flag:
    return Flag(field, Annotated[kind, Option(*spellings, **declaration)])


_SCRIPT_HELP = "A script, or a trace saved with --save."
SCRIPT = Flag(
    "source",
    Annotated[str | None, Argument(metavar="SCRIPT", help=_SCRIPT_HELP, show_default=False)],
)
MODULE = _flag(
    "module",
    str | None,
    "-m",
    "--module",
    metavar="MODULE",
    help="Measure `python -m MODULE` instead.",
)
PYTHON = _flag(
    "python", str | None, "--python", metavar="PATH", help="The interpreter, or its environment."
)
ENTRY = _flag(
    "entries",
    list[str] | None,
    "--entry",
    metavar="MODULE[:NAME]",
    help="What workers are sent to run. Repeatable.",
)
RUN_ALL = _flag(
    "run_all", bool, "--run-all", help="Run all of a script that has no guard, training included."
)
WORKERS = _flag(
    "workers",
    int | None,
    "--workers",
    "-w",
    metavar="N",
    min=0,
    help="Workers alive at once in a rank.",
)
RANKS = _flag(
    "ranks", int | None, "--ranks", metavar="N", min=1, help="Training processes on one machine."
)
LIMIT = _flag(
    "limit",
    str | None,
    "--limit",
    metavar="SIZE",
    help="Memory the job may use, instead of this machine's.",
)
METRIC = _flag("metric", Metric | None, "--metric", help="The kind of memory to judge by.")
TIMEOUT = _flag(
    "timeout", float | None, "--timeout", metavar="SECONDS", help="When to give up.  [default: 120]"
)
VERBOSE = _flag("verbose", bool, "--verbose", "-v", help="Show the script's own output.")
NO_CACHE = _flag("no_cache", bool, "--no-cache", help="Measure again, and store nothing.")
SAVE = _flag("save", Path | None, "--save", metavar="FILE", help="Also save the trace.")

REPLAY = (MODULE, PYTHON, ENTRY, RUN_ALL, TIMEOUT, VERBOSE)
"""How one worker of a script is measured."""
FIT = (WORKERS, RANKS, LIMIT, METRIC)
"""The question whether a job fits."""
