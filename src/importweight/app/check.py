"""Hold each script's workers to their budget, by a new measurement or a recalled one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from importweight.app.measuring.caching import find_slot
from importweight.app.measuring.outdated_lean import tell_of_outdated_lean
from importweight.app.measuring.scripts import ChosenScript
from importweight.app.measuring.traces import measure_anew
from importweight.app.revisions.earlier import (
    baseline_path,
    committed_weight,
    recorded_weight,
    update_command,
)
from importweight.budget.baseline import update_baseline, weight_of
from importweight.budget.forbidden import limits_of_forbid, misspellings
from importweight.budget.judge import (
    blind_spots,
    budget_metric,
    describe_best_case,
    judge,
    steadying_variables,
)
from importweight.config.settings import Settings, override
from importweight.findings.doubts import lean_command, unseen
from importweight.graph.projection import choose_metric
from importweight.model.baseline import Earlier
from importweight.model.check import Budget, Cause, Check, ScriptCheck
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.model.trace import Trace
from importweight.storage.baselines import load_baseline
from importweight.storage.cache import recall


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
    from importweight.app.revisions.at_revision import find_base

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
    trace, is_cached = _measure(script)
    # A saved trace may come from another system, and is judged by what that system counts.
    wanted = script.question.metric
    metric = choose_metric(trace, wanted if script.saved else budget_metric(wanted))
    notes = _caveats(script, settings, trace, metric)
    if update:
        notes.append(_update(script, trace, metric, settings))
    earlier = _earlier_weight(script, settings, trace, metric, base)
    budgets = judge(trace, settings, replace(script.question, metric=metric), earlier)
    failure = trace.failure or earlier.failure
    if not failure:
        _require_a_verdict(script, budgets)
    notes += limits_of_forbid(trace, budgets)
    broken = [each for each in budgets if each.verdict == "over"]
    if any(each.setting == "max-growth" for each in broken):
        notes.append(_how_to_accept_growth(script, base))
    causes, next_command = _explain(script, trace, broken, metric, earlier)
    return ScriptCheck(
        script=script.name,
        passed=not (failure or broken),
        complete=not failure,
        failure=failure,
        cached=is_cached,
        root=trace.target.root,
        python=trace.python,
        platform=trace.platform,
        entries=tuple(map(str, trace.known_entries)),
        metric=metric,
        worker=trace.worker.for_report(),
        budgets=budgets,
        causes=causes,
        notes=tuple(notes),
        unseen=unseen(trace) if trace.complete else None,
        next_command=next_command,
    )


def _measure(script: ChosenScript) -> tuple[Trace, bool]:
    """The trace, and whether it came from the cache."""
    variables = steadying_variables(budget_metric(script.question.metric))
    slot = find_slot(script, variables)
    # --verbose shows the script's output, which the cache does not keep.
    if slot and not script.options.verbose and (entry := recall(slot)):
        tell_of_outdated_lean(entry.trace)
        return entry.trace, True
    return measure_anew(script, slot=slot, variables=variables), False


def _caveats(script: ChosenScript, settings: Settings, trace: Trace, metric: Metric) -> list[str]:
    notes = [] if trace.knows_entries else [describe_best_case(trace)]
    notes += blind_spots(trace, settings, metric, steadied=not script.saved)
    notes += misspellings(trace, settings.forbid)
    return notes


def _earlier_weight(
    script: ChosenScript, settings: Settings, trace: Trace, metric: Metric, base: str | None
) -> Earlier:
    """What growth is judged against: `base`, or else the baseline, or else HEAD."""
    if settings.max_growth is None:
        return Earlier()
    if base is None and (recorded := recorded_weight(script, trace, metric)).weight:
        return recorded
    if not trace.complete:  # A comparison could not pass, so it is not worth a second replay.
        return Earlier()
    return committed_weight(script, trace, metric, base)


def _require_a_verdict(script: ChosenScript, budgets: Sequence[Budget]) -> None:
    """A check that judged nothing must not look like a pass."""
    if budgets and all(each.verdict == "unknown" for each in budgets):
        reasons = " ".join(each.message for each in budgets)
        raise UsageError(
            f"{script.name} has no budget that could be judged. {reasons} A max-worker budget "
            "needs nothing but the worker."
        )


def _how_to_accept_growth(script: ChosenScript, base: str | None) -> str:
    if base:
        return "If the growth is meant, allow it with a larger --max-growth."
    return f"If the growth is meant, accept it with `{update_command(script)}`."


def _explain(
    script: ChosenScript, trace: Trace, broken: Sequence[Budget], metric: Metric, earlier: Earlier
) -> tuple[tuple[Cause, ...], str | None]:
    """The lines that break the budgets, and the command to run next."""
    if not (broken and trace.complete):
        return (), None
    from importweight.budget.causes import find_causes  # A pass is spared the graph's imports.

    causes, calls_for_lean = find_causes(trace, broken, metric, earlier.weight)
    if calls_for_lean:
        return causes, lean_command(trace)
    if any(cause.fixable for cause in causes):
        return causes, script.command_line("fix")
    return causes, None


def _update(script: ChosenScript, trace: Trace, metric: Metric, settings: Settings) -> str:
    if not trace.complete:
        return "The baseline was left as it was."
    path = baseline_path(script)
    changed = update_baseline(path, [weight_of(script.name, trace, metric)])
    done = f"Updated {path.name}: commit it." if changed else f"{path.name} is up to date."
    unused = ' To be held to it, set max-growth = "10%".' if settings.max_growth is None else ""
    return done + unused
