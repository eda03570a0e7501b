"""Start a job once, and try lean workers at each place where it starts some."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from importweight.app.lean.places import PlaceTrial, TriedPlace
from importweight.app.search.comparison import PlainWorkerFailed
from importweight.capture.experiment import messages
from importweight.capture.experiment.held_job import HeldJob, JobEnded, SharesImports, hold_job
from importweight.capture.experiment.messages import Place
from importweight.capture.experiment.setting import JobSetting
from importweight.capture.live.command import Command
from importweight.capture.process.supervise import Ending
from importweight.capture.watcher import Watcher
from importweight.model.changed_files import ChangedFiles
from importweight.model.cost import Cost
from importweight.model.machine import Machine, StartMethod
from importweight.probe import kinds
from importweight.rewrite.lean_choices import Choices, TriedWorkers

# Once a loader has been tried, the first training step is near. If not, the job does not train.
_PATIENCE_SECONDS, _PATIENCE_STARTS = 15.0, 4


@dataclass
class JobTrial:
    """All that a trial learnt, which is filled in as it goes."""

    command: Command
    machine: Machine | None = None
    executable: str = ""
    setting: JobSetting | None = None
    first_place: Place | None = None
    choices: Choices = field(default_factory=Choices)
    places: list[TriedPlace] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """What the job's ranks and Managers run. They get no cure."""
    lasting: set[str] = field(default_factory=set)
    """The places whose workers were still alive when others started."""
    ranks: int = 1
    first_worker: Cost | None = None
    """A plain worker of the place that is being tried."""
    forked_by: StartMethod | None = None
    ending: Ending | None = None
    """Set if the job ended, or had to be ended, before the trial was through."""
    worker_error: str | None = None
    """The traceback of a plain worker that failed. It is empty if the worker just died."""
    may_have_more: bool = False
    """True if it failed or was stopped after a trial, and before its first training step."""
    was_interrupted: bool = False
    output: str = ""
    files: ChangedFiles = field(default_factory=ChangedFiles)

    def tried_workers(self) -> list[TriedWorkers]:
        """A later trial of the same group has taken the earlier one's needs into account."""
        latest = {each.identity: each.workers for each in self.places}
        script = self.first_place.script if self.first_place else ""
        others = [TriedWorkers(script, "other", runs, about="no cure") for runs in self.others]
        return [*latest.values(), *others]


def try_job(
    command: Command, watcher: Watcher, choices_for: Callable[[JobSetting, Place], Choices]
) -> JobTrial:
    """`choices_for` is asked once the job has said which script it runs, and may refuse that."""
    trial, job = JobTrial(command), None
    try:
        with hold_job(command, watcher) as job:
            try:
                _try_places(trial, job, choices_for)
            except JobEnded as error:
                trial.ending = error.ending
            except PlainWorkerFailed as error:
                trial.worker_error = error.traceback
            except SharesImports:
                trial.forked_by = "forkserver"
    except KeyboardInterrupt:
        if job is None or not job.received(messages.Greeting):
            raise
        trial.was_interrupted = True
    trial.machine, trial.output, trial.files = job.machine, job.output, job.processes.files
    trial.executable = job.received(messages.Greeting)[0].executable
    others = job.received(messages.Other)
    trial.others = list(dict.fromkeys([*trial.others, *(each.runs for each in others)]))
    trial.ranks = max(trial.ranks, job.ranks())
    for place in job.received(Place):
        trial.lasting.update(place.alive)
    return trial


def _try_places(
    trial: JobTrial, job: HeldJob, choices_for: Callable[[JobSetting, Place], Choices]
) -> None:
    job.watcher.progress("Waiting for the job to start workers")
    place = job.next_place(trial.command.timeout)
    while place:
        if trial.first_place is None:
            trial.first_place, trial.setting = place, job.setting(place)
            trial.choices = choices_for(trial.setting, place)
        if place.method == "fork":
            trial.forked_by = None if trial.places else "fork"
            return
        tried = _try_place(trial, job, place)
        is_loader = kinds.kind_named(place.kind).role == kinds.LOADER
        # A job that has no loader would only go on to do its real work.
        if not (tried is None or is_loader or place.has_loaders or job.has_waiting_place()):
            return
        job.release(place, tried.workers.orders() if tried else {})
        job.watcher.progress("Letting the job go on to its first training step")
        try:
            place = job.next_place(_patience(trial, place, tried))
        except JobEnded as error:
            if not trial.places:
                raise
            # What was tried holds, whatever became of the job afterwards.
            trial.may_have_more = error.ending.reason != "exited" or bool(error.ending.status)
            return


def _try_place(trial: JobTrial, job: HeldJob, place: Place) -> TriedPlace | None:
    """None if its processes are ranks."""
    place_trial = PlaceTrial(job, place, trial.choices, trial.places)
    if twin := place_trial.twin_in_another_rank():
        return twin

    def note(weight: Cost) -> None:
        trial.first_worker = weight

    tried = place_trial.run(note)
    trial.first_worker = None
    if tried is None:
        trial.others.append(place.runs)
        trial.ranks = job.count(place)
    else:
        trial.places.append(replace(tried, parent=job.weigh_parent(place)))
    return tried


def _patience(trial: JobTrial, place: Place, tried: TriedPlace | None) -> float | None:
    """A pool may prepare data for as long as the timeout allows."""
    if tried is None or kinds.kind_named(place.kind).role == kinds.POOL:
        return trial.command.timeout
    return _PATIENCE_SECONDS + _PATIENCE_STARTS * tried.proof.plain.weight.seconds
