"""Try lean workers on a real job, and keep them in the project if that is asked for."""

from dataclasses import dataclass

from importweight.app.lean.report import report_of
from importweight.app.lean.trial import JobTrial, try_job
from importweight.app.lean.writing import Home, check_home, write_lean
from importweight.app.measuring.outdated_lean import tell_of_first_version
from importweight.capture.experiment.messages import Place
from importweight.capture.experiment.setting import JobSetting
from importweight.capture.live.command import Command
from importweight.model.lean import LeanReport
from importweight.render.progress import show_output, watching
from importweight.rewrite.lean_choices import Choices


@dataclass(frozen=True)
class LeanOutcome:
    report: LeanReport
    trial: JobTrial
    home: Home | None


def try_lean(command: Command, *, verbose: bool = False, write: bool = False) -> LeanOutcome:
    if script := command.script:  # Refuse now what would be refused after the trial.
        Choices.read(script.parent)
        if write and script.is_relative_to(command.root):
            check_home(script)
    home = None

    def choices_for(setting: JobSetting, place: Place) -> Choices:
        nonlocal home
        home = Home.of(setting, place)
        if write:
            check_home(home.path if home else None)
        return Choices.read(home.path.parent) if home else Choices()

    with watching(takes_minutes=True) as watcher:
        trial = try_job(command, watcher, choices_for)
        watcher.progress("Working out what each cure saves")
        report = report_of(trial)
    failure = report.failure
    has_failed = failure is not None and failure.kind in ("exception", "exit", "crash")
    show_output(trial.output + (trial.worker_error or ""), verbose=verbose, failed=has_failed)
    if write and home:
        report = write_lean(trial, report, home)
    if home:
        tell_of_first_version(home.path.parent)
    return LeanOutcome(report, trial, home)
