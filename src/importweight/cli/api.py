"""`check` as functions, so that a test suite can hold its workers to a budget."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack

from importweight.cli.checking import read_limits, run_check
from importweight.cli.choices import MetricChoice
from importweight.cli.subject import Flags, find_subjects
from importweight.model.check import Check
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.render.check import render_text

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """Each outranks the setting of the same name. A size is text, or an int of bytes."""

    max_worker: int | str
    max_total: int | str
    max_growth: str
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


def check_budget(script: StrPath | None = None, **options: Unpack[Options]) -> Check:
    """Judge `script`, or every script in the settings, as `importweight check` does.

    Raises UsageError for a wrong call or setting, and if there is no budget.
    """
    if unknown := sorted(set(options) - set(Options.__annotations__)):
        raise UsageError(
            f"There is no option {unknown[0]}. Use {', '.join(Options.__annotations__)}."
        )
    for name in ("forbid", "args", "entries"):
        if isinstance(value := options.get(name), str):
            raise UsageError(f"{name} takes a list, as in {name}=[{value!r}].")
    metric, python, directory = (
        options.get("metric"),
        options.get("python"),
        options.get("directory"),
    )
    if metric not in (None, *MetricChoice):
        raise UsageError(f"There is no metric {metric!r}. Use private or commit.")
    flags = Flags(
        source=None if script is None else os.fspath(script),
        module=options.get("module"),
        args=tuple(options.get("args", ())),
        workers=options.get("workers"),
        ranks=options.get("ranks"),
        python=None if python is None else os.fspath(python),
        metric=MetricChoice(metric) if metric else None,
        entries=list(options.get("entries", ())),
        timeout=options.get("timeout"),
        directory=None if directory is None else Path(directory),
    )
    limits = read_limits(
        options.get("max_worker"),
        options.get("max_total"),
        options.get("max_growth"),
        options.get("forbid"),
    )
    subjects = find_subjects(flags, 'check_budget("train.py", max_worker="500 MiB")')
    return run_check(subjects, limits, cache=options.get("cache", True))


def assert_budget(script: StrPath | None = None, **options: Unpack[Options]) -> Check:
    """As `check_budget`, but raise AssertionError, with the report, unless it passes."""
    __tracebackhide__ = True
    check = check_budget(script, **options)
    if not check.passed:
        raise AssertionError(render_text(check))
    return check
