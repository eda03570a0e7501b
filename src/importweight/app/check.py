"""Hold each script's workers to their budget, by a new measurement or a recalled one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from msgspec.structs import replace as replace_fields

from importweight.app.caching import find_slot
from importweight.app.earlier import (
    baseline_path,
    committed_weight,
    recorded_weight,
    update_command,
)
from importweight.app.measuring import measure_anew
from importweight.app.scripts import ChosenScript
from importweight.budget.baseline import update_baseline, weight_of
from importweight.budget.judge import (
    blind_spots,
    budget_metric,
    describe_best_case,
    judge,
    limits_of_forbid,
    misspellings,
    steadying_variables,
)
from importweight.config.settings import Settings, override
from importweight.findings.doubts import lean_command, unseen
from importweight.graph.projection import choose_metric
from importweight.model.baseline import Earlier
from importweight.model.check import Cause, Check, ScriptCheck
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.model.trace import Trace
from importweight.storage.baselines import load_baseline
from importweight.storage.cache import recall, recall_trace
from importweight.storage.summary import TraceSummary, summarize


def run_check(
    scripts: Sequence[ChosenScript],
    limits: Mapping[str, object],
    *,
    update: bool = False,
    base: str | None = None,
) -> Check:
    """`limits` outrank the settings of the same names.

    With `update`, each complete measurement becomes the baseline before it is judged. With `base`,
    growth is judged against that git revision instead.
    """
    scripts = [script.with_settings_of_trace() for script in scripts]
    budgeted = [(script, override(script.settings, limits)) for script in scripts]
    if base is not None:  # Refuse a wrong call before the wait.
        _check_base(budgeted, base, update)
    for script, settings in budgeted:
        _check_call(script, settings, update, base)
    results = tuple(_check_script(script, settings, update, base) for script, settings in budgeted)
    return Check(
        passed=all(each.passed for each in results),
        complete=all(each.complete for each in results),
        scripts=results,
    )


def _check_base(budgeted: Sequence[tuple[ChosenScript, Settings]], base: str, update: bool) -> None:
    from importweight.app.revisions import find_base

    if update:
        raise UsageError("--base uses no baseline. Give either --base or --update-baseline.")
    growing = [script for script, settings in budgeted if settings.max_growth is not None]
    if not growing:
        raise UsageError("--base is for max-growth, which is not set. Add --max-growth 10%.")
    for script in growing:
        find_base(script, base)


def _check_call(script: ChosenScript, settings: Settings, update: bool, base: str | None) -> None:
    if not (settings.has_budget or update):
        raise UsageError(
            f"There is no budget for {script.name}. Give --max-worker SIZE, or write one with "
            f"`{script.command_line('init')}`."
        )
    if settings.max_total is not None and script.question.workers is None and not script.is_live:
        raise UsageError("max-total needs the number of workers. Set workers, or give --workers.")
    if update or (settings.max_growth is not None and base is None):
        load_baseline(baseline_path(script))


def _check_script(
    script: ChosenScript, settings: Settings, update: bool, base: str | None
) -> ScriptCheck:
    variables = steadying_variables(budget_metric(script.question.metric))
    slot = find_slot(script, variables)
    judged = partial(_judged, script, settings, update, base)
    if slot and not script.options.verbose and (entry := recall(slot)):
        result = judged(entry.summary, cache(partial(recall_trace, slot, entry)))
        if result:
            return replace_fields(result, cached=True)
    trace = measure_anew(script, slot=slot, variables=variables)
    result = judged(summarize(trace), lambda: trace)
    assert result is not None
    return result


def _judged(
    script: ChosenScript,
    settings: Settings,
    update: bool,
    base: str | None,
    summary: TraceSummary,
    whole: Callable[[], Trace | None],
) -> ScriptCheck | None:
    """Only a failure or a git revision needs the `whole` trace. None if that is lost."""
    wanted = script.question.metric
    outline = summary.outline
    metric = choose_metric(outline, wanted if script.saved else budget_metric(wanted))
    notes = [] if outline.knows_entries else [describe_best_case(outline)]
    notes += blind_spots(summary, settings, metric, steadied=not script.saved)
    notes += misspellings(summary, settings)
    if update:
        notes.append(_update(script, summary, metric, settings))
    earlier = Earlier()
    if settings.max_growth is not None:
        earlier = recorded_weight(script, summary, metric) if base is None else earlier
        if earlier.weight is None and outline.complete:
            if (trace := whole()) is None:
                return None
            earlier = committed_weight(script, trace, metric, base)
    budgets = judge(summary, settings, replace(script.question, metric=metric), earlier)
    failure = outline.failure or earlier.failure
    if not failure and budgets and all(each.verdict == "unknown" for each in budgets):
        reasons = " ".join(each.message for each in budgets)
        raise UsageError(
            f"{script.name} has no budget that could be judged. {reasons} A max-worker budget "
            "needs nothing but the worker."
        )
    notes += limits_of_forbid(outline, budgets)
    over = any(each.verdict == "over" for each in budgets)
    causes: tuple[Cause, ...] = ()
    next_command = None
    if over and outline.complete:
        from importweight.budget.causes import find_causes

        if (trace := whole()) is None:
            return None
        causes, calls_for_lean = find_causes(trace, summary, budgets, metric, earlier.weight)
        if calls_for_lean:
            next_command = lean_command(trace)
        elif any(cause.fixable for cause in causes):
            next_command = script.command_line("fix")
    if any(each.verdict == "over" and each.setting == "max-growth" for each in budgets):
        way = "allow it with a larger --max-growth"
        way = way if base else f"accept it with `{update_command(script)}`"
        notes.append(f"If the growth is meant, {way}.")
    return ScriptCheck(
        script=script.name,
        passed=not (failure or over),
        complete=not failure,
        failure=failure,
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
        unseen=unseen(outline) if outline.complete else None,
        next_command=next_command,
    )


def _update(script: ChosenScript, summary: TraceSummary, metric: Metric, settings: Settings) -> str:
    if not summary.outline.complete:
        return "The baseline was left as it was."
    path = baseline_path(script)
    changed = update_baseline(path, [weight_of(script.name, summary, metric)])
    done = f"Updated {path.name}: commit it." if changed else f"{path.name} is up to date."
    unused = ' To be held to it, set max-growth = "10%".' if settings.max_growth is None else ""
    return done + unused
