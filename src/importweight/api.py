"""The public functions. Each checks its arguments, and hands them to a use case."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack

from importweight.app.check import run_check
from importweight.app.measuring.options import Options
from importweight.app.measuring.scripts import find_scripts
from importweight.capture.replay.measure import replay
from importweight.config.quantities import parse_size
from importweight.config.request import DEFAULT_TIMEOUT, Request
from importweight.findings.report import report_of
from importweight.graph.projection import Question
from importweight.model.check import Check
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.model.report import Report
from importweight.model.trace import Trace
from importweight.render.terminal import plain_text
from importweight.render.views.check import check_blocks

StrPath = str | os.PathLike[str]


class BudgetOptions(TypedDict, total=False):
    """Each outranks the setting of the same name. A size is text, or an int of bytes."""

    max_worker: int | str
    max_total: int | str
    max_growth: str
    base: str
    forbid: Sequence[str]
    workers: int
    ranks: int
    metric: Metric
    module: str
    args: Sequence[str]
    entries: Sequence[str]
    python: StrPath
    timeout: float
    directory: StrPath
    cache: bool


def check_budget(script: StrPath | None = None, **options: Unpack[BudgetOptions]) -> Check:
    """Judge `script`, or every script in the settings, as `importweight check` does.

    Raises UsageError for a wrong call or setting, and if there is no budget.
    """
    if unknown := sorted(set(options) - set(BudgetOptions.__annotations__)):
        raise UsageError(
            f"There is no option {unknown[0]}. Use {', '.join(BudgetOptions.__annotations__)}."
        )
    for name in ("forbid", "args", "entries"):
        if isinstance(value := options.get(name), str):
            raise UsageError(f"{name} takes a list, as in {name}=[{value!r}].")
    metric, python = options.get("metric"), options.get("python")
    if metric not in (None, "private", "commit"):
        raise UsageError(f"There is no metric {metric!r}. Use private or commit.")
    chosen = Options(
        source=None if script is None else os.fspath(script),
        module=options.get("module"),
        args=tuple(options.get("args", ())),
        workers=options.get("workers"),
        ranks=options.get("ranks"),
        python=None if python is None else os.fspath(python),
        metric=metric,
        entries=list(options.get("entries", ())),
        timeout=options.get("timeout"),
        no_cache=not options.get("cache", True),
        directory=Path(folder) if (folder := options.get("directory")) else None,
    )
    limits = {key.replace("_", "-"): value for key, value in options.items() if key[:4] == "max_"}
    limits["forbid"] = list(options["forbid"]) if options.get("forbid") is not None else None
    scripts = find_scripts(chosen, 'check_budget("train.py", max_worker="500 MiB")')
    return run_check(scripts, limits, base=options.get("base"))


def assert_budget(script: StrPath | None = None, **options: Unpack[BudgetOptions]) -> Check:
    """As `check_budget`, but raise AssertionError, with the report, unless it passes."""
    __tracebackhide__ = True
    check = check_budget(script, **options)
    if not check.passed:
        raise AssertionError(plain_text(check_blocks(check)))
    return check


def measure(
    script: StrPath | None = None,
    *,
    module: str | None = None,
    args: Sequence[str] = (),
    python: StrPath | None = None,
    entries: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    run_all: bool = False,
    limit: int | str | None = None,
    directory: StrPath | None = None,
) -> Trace:
    """Measure one spawned worker of `script`, or of `python -m module`, started in `directory`.

    The script's module-level code runs. If it fails, the Trace is partial and not `complete`.
    Raises UsageError for a wrong call.
    """
    request = Request(
        script=None if script is None else os.fspath(script),
        module=module,
        args=tuple(args),
        python=None if python is None else os.fspath(python),
        entries=tuple(entries),
        timeout=timeout,
        run_all=run_all,
        limit=None if limit is None else parse_size(limit, "limit"),
        directory=Path(directory or Path.cwd()),
    )
    return replay(request).trace


def analyze(
    trace: Trace,
    *,
    workers: int | None = None,
    ranks: int | None = None,
    limit: int | str | None = None,
    metric: Metric | None = None,
) -> Report:
    """Say what a worker costs, whether `workers` of them fit, and which lines to change.

    Without `limit`, they are judged against the measured machine as it was at the time.
    """
    size = None if limit is None else parse_size(limit, "limit")
    return report_of(trace, Question(workers, ranks, size, metric))
