"""Measure each script, or recall it, and judge it: the work of `check` and of its API."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import replace as replace_fields

from importweight.analysis.projection import choose_metric
from importweight.budget import baseline as baselines
from importweight.budget.cache import recall, recall_trace
from importweight.budget.judge import (
    blind_spots,
    budget_metric,
    judge,
    misspellings,
    steadying_variables,
)
from importweight.budget.settings import Settings, parse_modules, parse_percent
from importweight.budget.weighing import Weighing, weigh
from importweight.cli.subject import Subject
from importweight.model.baseline import Weight
from importweight.model.check import Budget, Cause, Check, ScriptCheck
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.model.sizes import parse_size
from importweight.model.trace import Trace


@dataclass(frozen=True)
class Limits:
    """Budgets given in the call. They outrank the settings."""

    max_worker: int | None = None
    max_total: int | None = None
    max_growth: float | None = None
    forbid: tuple[str, ...] | None = None

    def over(self, settings: Settings) -> Settings:
        return replace(settings, **{k: v for k, v in vars(self).items() if v is not None})


def read_limits(
    worker: int | str | None,
    total: int | str | None,
    growth: str | None,
    forbid: Sequence[str] | None,
) -> Limits:
    return Limits(
        None if worker is None else parse_size(str(worker), "max-worker"),
        None if total is None else parse_size(str(total), "max-total"),
        None if growth is None else parse_percent(growth, "max-growth"),
        None if forbid is None else parse_modules(list(forbid), "forbid"),
    )


def run_check(
    subjects: Sequence[Subject], limits: Limits, *, cache: bool = True, update: bool = False
) -> Check:
    """With `update`, each complete measurement becomes the baseline before it is judged."""
    subjects = [subject.with_settings_of_trace() for subject in subjects]
    for subject in subjects:  # Refuse a wrong call before the wait.
        _check_call(subject, limits.over(subject.settings), update)
    scripts = tuple(_check_script(subject, limits, cache, update) for subject in subjects)
    return Check(
        passed=all(each.passed for each in scripts),
        complete=all(each.complete for each in scripts),
        scripts=scripts,
    )


def _check_call(subject: Subject, settings: Settings, update: bool) -> None:
    name = subject.name
    if not (settings.has_budget or update):
        raise UsageError(
            f"There is no budget for {name}. Give --max-worker SIZE, or write one with "
            f"`{subject.command_line('init')}`."
        )
    if settings.max_total is not None and subject.question.workers is None and not subject.is_live:
        raise UsageError("max-total needs the number of workers. Set workers, or give --workers.")
    if update or settings.max_growth is not None:
        known = baselines.load_baseline(_baseline_path(subject)).workers
        if not update and all(each.script != name for each in known):
            raise UsageError(
                f"max-growth needs a baseline of {name}. Run `{_update_command(subject)}`, and "
                f"commit {baselines.FILE}."
            )


def _check_script(subject: Subject, limits: Limits, cache: bool, update: bool) -> ScriptCheck:
    settings = limits.over(subject.settings)
    variables = steadying_variables(budget_metric(subject.question.metric))
    slot = subject.slot(variables) if cache else None
    if slot and not subject.flags.verbose and (entry := recall(slot)):
        result = _judged(
            subject, settings, entry.weighing, update, lambda: recall_trace(slot, entry)
        )
        if result:
            return replace_fields(result, cached=True)
    trace = subject.measure_anew(slot=slot, variables=variables)
    result = _judged(subject, settings, weigh(trace), update, lambda: trace)
    assert result is not None
    return result


def _judged(
    subject: Subject,
    settings: Settings,
    weighing: Weighing,
    update: bool,
    whole: Callable[[], Trace | None],
) -> ScriptCheck | None:
    """Only a failure needs the `whole` trace. None if that turns out to be lost."""
    wanted = subject.question.metric
    outline = weighing.outline
    metric = choose_metric(outline, wanted if subject.saved else budget_metric(wanted))
    notes = list(blind_spots(outline, settings, metric, steadied=not subject.saved))
    notes += misspellings(weighing, settings)
    if update:
        notes.append(_update(subject, weighing, metric, settings))
    old = _recorded(subject, weighing, metric) if settings.max_growth is not None else None
    budgets = judge(weighing, settings, replace(subject.question, metric=metric), old)
    _refuse_empty_verdict(subject, outline, budgets)
    over = any(each.verdict == "over" for each in budgets)
    causes: tuple[Cause, ...] = ()
    if over and outline.complete:
        from importweight.budget.causes import find_causes

        if (trace := whole()) is None:
            return None
        causes = find_causes(trace, weighing, budgets, metric, old)
    if any(each.verdict == "over" and each.setting == "max-growth" for each in budgets):
        notes.append(f"If the growth is meant, accept it with `{_update_command(subject)}`.")
    return ScriptCheck(
        script=subject.name,
        passed=outline.complete and not over,
        complete=outline.complete,
        failure=outline.failure,
        cached=False,
        root=outline.target.root,
        python=outline.python,
        platform=outline.platform,
        entries=tuple(map(str, outline.known_entries)),
        metric=metric,
        worker=outline.worker.for_report(),
        budgets=budgets,
        causes=causes,
        notes=tuple(notes),
        next_command=subject.command_line("fix") if any(c.fixable for c in causes) else None,
    )


def _refuse_empty_verdict(subject: Subject, trace: Trace, budgets: Sequence[Budget]) -> None:
    if trace.complete and budgets and all(each.verdict == "unknown" for each in budgets):
        raise UsageError(
            f"Nothing was judged: {subject.name} has no baseline for {trace.platform} with Python "
            f"{trace.python.short_version} and this metric, and max-growth is its only budget. "
            f"Run `{_update_command(subject)}`, or add max-worker."
        )


def _baseline_path(subject: Subject) -> Path:
    return subject.home / baselines.FILE


def _update_command(subject: Subject) -> str:
    flags = subject.flags
    if flags.directory and not (flags.source or flags.module):
        flags = replace(flags, source=str(flags.directory))
    return flags.command_line("check --update-baseline")


def _recorded(subject: Subject, weighing: Weighing, metric: Metric) -> Weight | None:
    key = baselines.weight_of(subject.name, weighing, metric).key
    records = baselines.load_baseline(_baseline_path(subject)).workers
    return next((each for each in records if each.key == key), None)


def _update(subject: Subject, weighing: Weighing, metric: Metric, settings: Settings) -> str:
    if not weighing.outline.complete:
        return "The baseline was left as it was."
    path = _baseline_path(subject)
    changed = baselines.update_baseline(path, [baselines.weight_of(subject.name, weighing, metric)])
    done = f"Updated {path.name}: commit it." if changed else f"{path.name} is up to date."
    unused = ' To be held to it, set max-growth = "10%".' if settings.max_growth is None else ""
    return done + unused
