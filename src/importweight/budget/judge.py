"""Hold a trace to fixed budgets. The memory that is free today plays no part."""

import sys
from collections.abc import Iterator

from msgspec.structs import replace

from importweight.budget.forbidden import judge_forbidden
from importweight.config.settings import Settings
from importweight.findings.doubts import about_arguments, run_command, uncounted_imports
from importweight.findings.verdict import NOT_FOR_JOBLIB, describe_total
from importweight.graph.projection import Question, project
from importweight.model.baseline import Earlier
from importweight.model.check import Budget, BudgetName
from importweight.model.cost import Metric
from importweight.model.report import Projection
from importweight.model.sizes import MIB
from importweight.model.trace import JOBLIB, Trace
from importweight.wording import count, format_size, place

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
    trace: Trace, settings: Settings, question: Question, earlier: Earlier
) -> tuple[Budget, ...]:
    budgets = []
    for budget in _budgets(trace, settings, question, earlier):
        # What a worker had loaded when it failed can prove an excess, but never room.
        if trace.complete or budget.verdict == "over":
            budgets.append(budget)
        else:
            budgets.append(_not_judged(budget, "the measurement ended early."))
    return tuple(budgets)


def describe_best_case(trace: Trace) -> str:
    advice = (
        "This is a best case: real workers may load more. "
        f"See what they are sent with `{run_command(trace) or 'importweight run'}`"
        f"{about_arguments(trace)}. Then `importweight init job.json` names it in the settings."
    )
    return advice if trace.known_entries else f"No entry is known. {advice}"


def blind_spots(trace: Trace, settings: Settings, metric: Metric, steadied: bool) -> Iterator[str]:
    loaded = {module.name for module in trace.modules if not module.failed}
    for each in uncounted_imports(trace, loaded):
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


def _budgets(
    trace: Trace, settings: Settings, question: Question, earlier: Earlier
) -> Iterator[Budget]:
    projection = project(trace, question)
    worker = projection.worker_bytes
    if settings.max_worker is not None:
        yield _limit("max-worker", "A worker takes", worker, settings.max_worker)
    if settings.max_total is not None:
        yield _total(trace, projection, settings.max_total)
    if settings.max_growth is not None:
        yield _growth(worker, settings.max_growth, earlier)
    for name in dict.fromkeys(settings.forbid):
        yield judge_forbidden(trace, name)


def _limit(setting: BudgetName, who: str, size: int, limit: int) -> Budget:
    message = (
        f"{who} {format_size(size)}, {_relation(size, limit)} the budget of {format_size(limit)}."
    )
    return _measured(setting, message, size, limit)


def _total(trace: Trace, projection: Projection, limit: int) -> Budget:
    workers = count(projection.workers, "worker")
    job = f"The parent and {workers}"
    if projection.ranks > 1:
        job = f"{projection.ranks} ranks of {workers}"
    budget = _limit("max-total", f"{job} take", projection.total_bytes, limit)
    if budget.verdict == "over" and trace.plain_worker:
        # The lines that are named as causes are a worker's, and would not explain this excess.
        message = f"{budget.message} {describe_total(projection)} A parent is never lean."
        return replace(budget, message=message)
    lacks_parent = trace.is_lean and not (trace.job or trace.plain_worker)
    if budget.verdict == "within" and lacks_parent:
        reason = "this trace of a lean worker lacks the parent's cost. Save it again."
        return _not_judged(budget, reason)
    return budget


def _growth(size: int, percent: float, earlier: Earlier) -> Budget:
    if earlier.weight is None:
        return Budget("max-growth", "unknown", f"Not judged: {earlier.why_not}", size)
    before = round(earlier.weight.worker_mib * MIB)
    limit = before + max(round(before * percent / 100), GROWTH_ALLOWANCE)
    change = round(100 * (size / max(before, 1) - 1))
    where = f" at {earlier.revision}" if earlier.revision else ""
    message = (
        f"A worker went from {format_size(before)}{where} to {format_size(size)} ({change:+}%), "
        f"{_relation(size, limit)} the {format_size(limit)} allowed."
    )
    return replace(_measured("max-growth", message, size, limit), base=earlier.revision)


def _measured(setting: BudgetName, message: str, size: int, limit: int) -> Budget:
    if size > limit:
        return Budget(setting, "over", message, size, limit, over_bytes=size - limit)
    return Budget(setting, "within", message, size, limit, over_bytes=0)


def _not_judged(budget: Budget, reason: str) -> Budget:
    return replace(budget, verdict="unknown", message=f"Not judged: {reason}")


def _relation(size: int, limit: int) -> str:
    if size <= limit:
        return "within"
    if size - limit < MIB / 10:  # It would be written as 0 MiB.
        return "just over"
    return f"{format_size(size - limit)} over"
