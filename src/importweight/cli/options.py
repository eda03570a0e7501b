"""The options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from importweight.cli.choices import Format, MetricChoice

Source = Annotated[
    str | None,
    Argument(metavar="SCRIPT", help="A script, or a trace saved with --save.", show_default=False),
]
Module = Annotated[
    str | None,
    Option("-m", "--module", metavar="MODULE", help="Measure `python -m MODULE` instead."),
]
Workers = Annotated[
    int | None,
    Option("--workers", "-w", metavar="N", min=0, help="Workers alive at once in a rank."),
]
Ranks = Annotated[
    int | None, Option("--ranks", metavar="N", min=1, help="Training processes on one machine.")
]
Python = Annotated[
    str | None, Option("--python", metavar="PATH", help="The interpreter, or its environment.")
]
Limit = Annotated[
    str | None,
    Option("--limit", metavar="SIZE", help="Memory the job may use, instead of this machine's."),
]
Metric = Annotated[MetricChoice | None, Option("--metric", help="The kind of memory to judge by.")]
Entries = Annotated[
    list[str] | None,
    Option("--entry", metavar="MODULE[:NAME]", help="What workers are sent to run. Repeatable."),
]
Timeout = Annotated[
    float | None, Option("--timeout", metavar="SECONDS", help="When to give up.  [default: 120]")
]
Form = Annotated[Format, Option("--format", help="How to print the result.")]
Save = Annotated[Path | None, Option("--save", metavar="FILE", help="Also save the trace.")]
RunAll = Annotated[
    bool, Option("--run-all", help="Run all of a script that has no guard, training included.")
]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show the script's own output.")]
Tree = Annotated[bool, Option("--tree", help="Add the whole import tree.")]
All = Annotated[bool, Option("--all", help="List every notable line and finding.")]
NoCache = Annotated[bool, Option("--no-cache", help="Measure again, and store nothing.")]
