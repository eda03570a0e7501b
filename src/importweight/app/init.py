"""Measure a script, and write a budget with some headroom into its settings."""

import os
from dataclasses import replace
from pathlib import Path

from importweight.app.measuring.scripts import ChosenScript, find_script
from importweight.app.measuring.traces import measure_anew
from importweight.budget.judge import blind_spots, budget_metric, steadying_variables
from importweight.budget.proposal import entry_names, propose_budget
from importweight.config.editing import add_settings, settings_path
from importweight.config.interpreter import find_interpreter
from importweight.config.settings import Settings
from importweight.findings.doubts import run_command
from importweight.findings.report import report_of
from importweight.findings.verdict import describe_unseen
from importweight.model.errors import UsageError
from importweight.model.new_budget import NewBudget
from importweight.model.trace import Trace
from importweight.storage.traces import load_trace
from importweight.wording import format_size, relative_path, shell_word


def init_script(named: ChosenScript) -> NewBudget:
    wanted = _with_trace(named.with_settings_of_trace())
    chosen = _as_check_will(wanted)
    metric = budget_metric(chosen.question.metric)
    trace = measure_anew(chosen, variables=steadying_variables(metric))
    path = settings_path(chosen.settings_file, chosen.home)
    result = NewBudget(chosen.name, trace, metric, path)
    if not trace.complete:
        return result
    values = _program(chosen) | propose_budget(trace, replace(chosen.question, metric=metric))
    added = add_settings(path, values)
    saved = load_trace(named.saved) if named.saved else None
    job = saved.job if saved else None
    unseen = describe_unseen(job.unseen_loaders) if job else ""
    return replace(
        result,
        added=added,
        kept=[key for key in values if values[key] and key not in (*added, "script", "module")],
        unlisted=[e for e in wanted.options.entries or () if e not in chosen.request.entries],
        has_total="max-total" in values,
        notes=[
            *filter(None, [unseen, _unsaved_python(chosen), _lean_note(saved or trace, chosen)]),
            *blind_spots(trace, chosen.settings, metric, steadied=True),
        ],
        run_command="" if trace.knows_entries else run_command(trace),
        next_command=_next_command(chosen),
    )


def _lean_note(trace: Trace, chosen: ChosenScript) -> str:
    """A real job's trace also shows the threads and the arrays, which the budget leaves out."""
    report = report_of(trace, chosen.question)
    if report.plan.lean_worker is None:
        return ""
    plain, lean = (
        format_size(cost.size(report.metric)) for cost in (trace.worker, report.plan.lean_worker)
    )
    return (
        f"With `importweight lean --write`, a worker would go from {plain} to about {lean}. "
        "After that, lower this budget."
    )


def _with_trace(chosen: ChosenScript) -> ChosenScript:
    """Let a saved trace stand in for the options that were not given."""
    if not chosen.saved:
        return chosen
    script, module, _ = chosen.program
    if not (module or (script and os.path.isfile(chosen.home / script))):
        raise UsageError(
            f"{chosen.saved} measured {script or 'no script or module'}, which init cannot find "
            "here. Run init in the project, or on a script."
        )
    trace, options = load_trace(chosen.saved), chosen.options
    options = replace(options, entries=options.entries or entry_names(trace))
    if job := trace.job:
        workers = job.workers if options.workers is None else options.workers
        options = replace(options, workers=workers, ranks=options.ranks or job.ranks)
    named = options.python or chosen.settings.python or os.environ.get("IMPORTWEIGHT_PYTHON")
    if not named and os.path.isfile(trace.python.executable):
        options = replace(options, python=trace.python.executable)
    return replace(chosen, options=options)


def _as_check_will(chosen: ChosenScript) -> ChosenScript:
    """A replay from the settings' folder, in which the settings that init keeps outrank options."""
    script, module, args = chosen.program
    options, kept = chosen.options, _kept_settings(chosen)
    return find_script(
        replace(
            options,
            source=script,
            module=module,
            directory=chosen.home,
            args=kept.args or options.args or args,
            entries=None if kept.entries else options.entries,
            workers=options.workers if kept.workers is None else None,
            ranks=None if kept.ranks else options.ranks,
            metric=None if kept.metric else options.metric,
        )
    )


def _kept_settings(chosen: ChosenScript) -> Settings:
    file = chosen.settings_file
    if file is None:
        return Settings()
    script, module, _ = chosen.program
    own = file.of((chosen.home / script).resolve() if script else None, module)
    return own or (Settings() if file.top_names_script else file.shared)


def _program(chosen: ChosenScript) -> dict[str, object]:
    script, module, args = chosen.program
    ranks = chosen.question.ranks
    return {
        "script": script,
        "module": module,
        "args": list(args),
        "python": _portable_python(chosen),
        "timeout": chosen.options.timeout,
        "metric": chosen.question.metric,
        "ranks": ranks if ranks != (chosen.settings.ranks or 1) else None,
    }


def _chosen_python(chosen: ChosenScript) -> str | None:
    """The interpreter that was measured, unless check would find the same by itself."""
    request = chosen.request
    measured = find_interpreter(request.python, request.configured_python, request.root)
    try:
        usual = find_interpreter(None, request.configured_python, request.root)
    except UsageError:
        return measured
    same = Path(measured).parent == Path(usual).parent and os.path.samefile(measured, usual)
    return None if same else measured


def _portable_python(chosen: ChosenScript) -> str | None:
    """Only a path inside the project means anything to a colleague."""
    python = _chosen_python(chosen)
    inside = python and Path(python).is_relative_to(chosen.home)
    return f"./{relative_path(Path(python), chosen.home)}" if python and inside else None


def _unsaved_python(chosen: ChosenScript) -> str:
    if _portable_python(chosen) or not _chosen_python(chosen):
        return ""
    return (
        "This interpreter is outside the project, so its path was not saved. For `check` and the "
        "hook to use it, activate its environment, or set IMPORTWEIGHT_PYTHON to its path."
    )


def _next_command(chosen: ChosenScript) -> str:
    words = ["importweight", "check"]
    if not Path.cwd().is_relative_to(chosen.home):
        words.append(relative_path(chosen.home, Path.cwd()))
    python = _chosen_python(chosen)
    if python and (chosen.settings.python or not _portable_python(chosen)):
        words += ["--python", python]
    return " ".join(map(shell_word, words))
