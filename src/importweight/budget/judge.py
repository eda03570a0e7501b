"""Hold a summary to fixed budgets. The memory that is free today plays no part."""

import difflib
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from typing import Literal

from msgspec.structs import replace

from importweight.config.settings import Settings
from importweight.findings.doubts import run_command, uncounted_imports
from importweight.findings.verdict import NOT_FOR_JOBLIB, describe_total
from importweight.graph.projection import Question, project
from importweight.model.baseline import Earlier
from importweight.model.check import Budget, BudgetName
from importweight.model.cost import Metric
from importweight.model.report import Projection
from importweight.model.sizes import MIB
from importweight.model.trace import JOBLIB, Trace
from importweight.storage.summary import TraceSummary, prefixes_of
from importweight.wording import count, format_size, place, series

GROWTH_ALLOWANCE = 5 * MIB
"""Growth below this never fails: a tenth of a small worker is one module of the library."""
_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")


def budget_metric(wanted: Metric | None) -> Metric:
    """By platform alone, so that a budget means the same on every machine of that platform."""
    return wanted or ("commit" if sys.platform == "win32" else "private")


def steadying_variables(metric: Metric) -> dict[str, str]:
    """Native pools commit memory for a thread a CPU. With one thread, all machines agree."""
    return {f"{pool}_NUM_THREADS": "1" for pool in _POOLS} if metric == "commit" else {}


def judge(
    summary: TraceSummary, settings: Settings, question: Question, earlier: Earlier
) -> tuple[Budget, ...]:
    budgets = _budgets(summary, settings, question, earlier)
    if summary.outline.complete:
        return tuple(budgets)
    # What a worker had loaded when it failed can prove an excess, but never room.
    unknown = "Not judged: the measurement ended early."
    return tuple(
        each if each.verdict == "over" else replace(each, verdict="unknown", message=unknown)
        for each in budgets
    )


def describe_best_case(trace: Trace) -> str:
    return (
        f"{'' if trace.known_entries else 'No entry is known. '}This is a best case: real "
        "workers may load more. "
        f"See what they are sent with `{run_command(trace) or 'importweight run'}`, and name "
        'it in the settings: entries = ["data:MyDataset"].'
    )


def blind_spots(
    summary: TraceSummary, settings: Settings, metric: Metric, steadied: bool
) -> Iterator[str]:
    trace = summary.outline
    for each in uncounted_imports(trace, summary.loaded):
        yield (
            f"Not counted, because it stands behind a branch: `{each.text}` "
            f"({place(each.file, each.line)})."
        )
    if trace.mode == "replay" and JOBLIB in trace.entries:
        yield NOT_FOR_JOBLIB
    for name in settings.forbid:
        if name in trace.misses:
            yield f"The worker looks for {name}, and may load it wherever it is installed."
    if metric == "commit" and steadied:
        yield (
            "Libraries were held to one thread each, so that the CPU count does not decide. A "
            "worker with more threads reserves more memory."
        )
    if trace.uncached_source_bytes:
        yield (
            f"Bytecode cannot be saved, so the worker compiled "
            f"{format_size(trace.uncached_source_bytes)} of source, which adds to its memory. Make "
            "__pycache__ writable, or unset PYTHONDONTWRITEBYTECODE."
        )


def misspellings(summary: TraceSummary, settings: Settings) -> Iterator[str]:
    """A forbidden name that no module has would pass for ever."""
    trace = summary.outline
    for name in settings.forbid:
        top = name.partition(".")[0]
        if top in summary.packages or top in trace.misses or len(prefixes_of(name, trace)) > 1:
            continue
        near = difflib.get_close_matches(top.lower(), summary.packages, 1, 0.8)
        if near and not PathFinder.find_spec(top, trace.search_path):
            yield f"forbid names {top}, which is not installed. Did you mean {near[0]}?"


def _budgets(
    summary: TraceSummary, settings: Settings, question: Question, earlier: Earlier
) -> Iterator[Budget]:
    trace = summary.outline
    projection = project(trace, question)
    worker = projection.worker_bytes
    if settings.max_worker is not None:
        yield _limit("max-worker", "A worker takes", worker, settings.max_worker)
    if settings.max_total is not None:
        yield _total(summary, projection, settings.max_total)
    if settings.max_growth is not None:
        yield _growth(worker, settings.max_growth, earlier)
    for name in dict.fromkeys(settings.forbid):
        yield _forbidden(summary, name)


def _total(summary: TraceSummary, projection: Projection, limit: int) -> Budget:
    trace, workers = summary.outline, count(projection.workers, "worker")
    job = f"The parent and {workers}"
    if projection.ranks > 1:
        job = f"{projection.ranks} ranks of {workers}"
    budget = _limit("max-total", f"{job} take", projection.total_bytes, limit)
    if budget.verdict == "over" and trace.plain_worker:
        # The lines that are named as causes are a worker's, and would not explain this excess.
        message = f"{budget.message} {describe_total(projection)} A parent is never lean."
        return replace(budget, message=message)
    lacks_parent = summary.is_lean and not (trace.job or trace.plain_worker)
    if budget.verdict == "within" and lacks_parent:
        message = "Not judged: this trace of a lean worker lacks the parent's cost. Save it again."
        return replace(budget, verdict="unknown", message=message)
    return budget


def _forbidden(summary: TraceSummary, name: str) -> Budget:
    """A pass says no more than was seen: one worker, for as long as it was watched."""
    trace = summary.outline
    prefixes = prefixes_of(name, trace)
    if any(f"{module}.".startswith(prefixes) for module in summary.loaded):
        return Budget("forbid", "over", f"Every worker imports {name}.", module=name)
    branches = [
        place(each.file, each.line)
        for each in trace.inner_imports
        if f"{each.module}.{each.name}.".startswith(prefixes)
    ]
    message = f"The measured worker did not import {name}."
    if branches:
        message += f" One that reaches {series(branches)} may."
    return Budget("forbid", "within", message, module=name)


def limits_of_forbid(trace: Trace, budgets: Sequence[Budget]) -> Iterator[str]:
    """A replay runs no task and unpickles no argument, and either can import anything."""
    absent = [each.module for each in budgets if each.module and each.verdict == "within"]
    if absent and trace.mode == "replay":
        yield (
            f"The job itself was not run. Its workers may still import {series(absent)} to "
            "unpickle an object that they are sent, or as they work. To judge a real worker, run "
            f"`{run_command(trace)}` and give job.json to `check`."
        )


def _limit(setting: BudgetName, who: str, size: int, limit: int) -> Budget:
    over = max(size - limit, 0)
    relation = f"{_excess(over)} over" if over else "within"
    message = f"{who} {format_size(size)}, {relation} the budget of {format_size(limit)}."
    return Budget(setting, "over" if over else "within", message, size, limit, over)


def _growth(size: int, percent: float, earlier: Earlier) -> Budget:
    if earlier.weight is None:
        return Budget("max-growth", "unknown", f"Not judged: {earlier.why_not}", size)
    before = round(earlier.weight.worker_mib * MIB)
    limit = before + max(round(before * percent / 100), GROWTH_ALLOWANCE)
    over = max(size - limit, 0)
    where = f" at {earlier.revision}" if earlier.revision else ""
    message = (
        f"A worker went from {format_size(before)}{where} to {format_size(size)} "
        f"({round(100 * (size / max(before, 1) - 1)):+}%), "
        f"{f'{_excess(over)} over' if over else 'within'} the {format_size(limit)} allowed."
    )
    verdict: Literal["over", "within"] = "over" if over else "within"
    return Budget("max-growth", verdict, message, size, limit, over, base=earlier.revision)


def _excess(size: int) -> str:
    return format_size(size) if size >= MIB / 10 else "just"
