"""Turn a trial into its report: the whole job, each group, or why nothing could be tried."""

import sys
from pathlib import Path

from msgspec import structs

from importweight.app.lean.fitting import fewer_workers, project_job
from importweight.app.lean.groups import describe_group
from importweight.app.lean.trial import JobTrial
from importweight.app.search.search import LEAST_SHARE
from importweight.capture.interpreter import identify
from importweight.capture.process.system import system
from importweight.model.cost import Cost, Metric
from importweight.model.findings import Finding
from importweight.model.lean import LeanGroup, LeanProjection, LeanReport
from importweight.model.trace import Failure
from importweight.wording import format_size, relative_path

_WORTH_SECONDS = 1.0


def report_of(trial: JobTrial) -> LeanReport:
    assert trial.machine is not None
    python = trial.setting.setting.python if trial.setting else identify(trial.executable).python
    method = trial.first_place.method if trial.first_place else trial.command.start_method
    metric = trial.machine.metric
    diagnoses = _diagnoses(trial)
    failure = _failure(trial, diagnoses)
    unmeasured = trial.first_worker or Cost(None, None, 0.0)
    report = LeanReport(
        complete=failure is None,
        failure=failure,
        diagnoses=diagnoses,
        command=trial.command.label,
        python=python,
        start_method=trial.forked_by or method or python.default_start_method(sys.platform),
        metric=metric,
        before=unmeasured,
        after=unmeasured,
        new_files=tuple(relative_path(Path(each), Path.cwd()) for each in trial.files.new),
    )
    if not (trial.places and trial.setting):
        return report
    groups = [
        describe_group(
            each, trial.setting.project, trial.machine.cpus, each.place.name in trial.lasting
        )
        for each in trial.places
    ]
    heaviest = max(groups, key=lambda group: group.count * group.before.size(metric))
    is_worth_writing = any(_is_worth_it(group, metric) for group in groups)
    return structs.replace(
        report,
        before=heaviest.before,
        after=heaviest.after,
        results=heaviest.results,
        compared=heaviest.compared,
        skipped=heaviest.skipped,
        kept=heaviest.kept,
        groups=tuple(groups),
        projection=LeanProjection(
            project_job(trial, groups, is_lean=False), project_job(trial, groups, is_lean=True)
        ),
        fewer_workers=fewer_workers(trial, groups, is_lean=is_worth_writing),
        is_worth_writing=is_worth_writing,
        may_have_more_groups=trial.may_have_more,
    )


def _is_worth_it(group: LeanGroup, metric: Metric) -> bool:
    """Here, or on a colleague's Windows machine."""
    least = group.before.size(metric) * LEAST_SHARE
    savings = [cure.saves for cure in group.cures if cure.is_on]
    saves_memory = sum(each.size(metric) for each in savings) >= least
    saves_time = any(each.seconds >= _WORTH_SECONDS for each in savings)
    return saves_memory or saves_time or group.windows_thread_bytes >= least


def _diagnoses(trial: JobTrial) -> tuple[Finding, ...]:
    """A job or a plain worker that failed has its output read as `explain` reads a log."""
    has_failed = trial.worker_error is not None or (trial.ending and trial.ending.status)
    if not has_failed:
        return ()
    from importweight.crashlog.explain import explain_text

    root = trial.command.root
    findings = []
    for each in explain_text(trial.worker_error or trial.output, str(root)).findings:
        file = each.file and relative_path(root / each.file, Path.cwd())
        findings.append(Finding(each.code, each.severity, file, each.line, each.message))
    return tuple(findings)


def _failure(trial: JobTrial, diagnoses: tuple[Finding, ...]) -> Failure | None:
    if trial.was_interrupted:
        return Failure("stopped", "The trial was interrupted.")
    for each in diagnoses:
        if each.code == "missing-guard":
            message = "The script starts workers as it is imported, so each worker would too."
            return Failure("starts-workers", message, each.file, each.line)
    if trial.worker_error is not None:
        last_line = trial.worker_error.strip().rpartition("\n")[2]
        if not last_line:
            return Failure("crash", "Even one plain worker ends without a word.")
        return Failure("exception", f"In the trial, even a plain worker fails, with {last_line}")
    if trial.ending:
        return _early_end(trial)
    if not (trial.places or trial.forked_by):
        message = "The job came to its first training step with no workers. Is num_workers 0?"
        return Failure("no-workers", message)
    return None


def _early_end(trial: JobTrial) -> Failure:
    ending = trial.ending
    assert ending is not None
    if ending.reason == "memory":
        message = f"Stopped at {format_size(ending.cap)}, the most memory that the job may use."
        return Failure("memory", f"{message} Use smaller batches, or raise --limit.")
    if ending.status:
        crash = system.describe_status(ending.status)
        message = f"The job ended with {crash or f'status {ending.status}'}."
        return Failure("crash" if crash else "exit", message)
    waited = f"{ending.seconds:.0f} s"
    if trial.first_place and ending.reason == "timeout":
        return Failure("timeout", f"Stopped after {waited}. If it is only slow, raise --timeout.")
    if trial.first_place:
        return Failure("no-workers", "The job ended before any worker had started. Give them work.")
    if ending.reason == "timeout":
        hint = f"in {waited}, and was stopped. If they come later, raise --timeout."
        return Failure("no-workers", f"The job started no workers {hint}")
    return Failure("no-workers", "The job started no workers before it ended. Is num_workers 0?")
