"""For `fix --trial`: start the job once, and try edits on each kind of worker that it starts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from importweight.app.search.comparison import Comparison, PlainWorkerFailed
from importweight.app.search.results import compare_results
from importweight.capture.experiment.held_job import HeldJob, JobEnded, SharesImports
from importweight.capture.experiment.messages import Place
from importweight.model.errors import UsageError
from importweight.model.experiment import Experiment, WorkerRun
from importweight.model.trace import Entry, Trace
from importweight.probe import kinds
from importweight.render.progress import show_output
from importweight.rewrite.writing import Change

# Once a loader has been tried, the first training step is near. If not, the job does not train.
_PATIENCE_SECONDS, _PATIENCE_STARTS = 15.0, 4
_SHARING_ARRAYS: dict[str, object] = {"data": True}
"""The only order of a lean worker's that these get: a copy of the job's arrays might not fit."""
_ENDINGS = {
    "timeout": "The job took longer than --timeout allows.",
    "memory": "The job took more memory than it may.",
}


class RealWorkers:
    """The trial workers of one loader, pool or line of a held job."""

    def __init__(self, job: HeldJob, place: Place) -> None:
        self.job, self.place = job, place
        self.plain = self._run(Experiment(job.command.results or 0))
        self.comparison = Comparison(self.plain, self._run)

    def run_edited(self, changes: Sequence[Change]) -> WorkerRun:
        root = Path(self.plain.trace.target.root)
        edited = {str(root / change.file): change.after for change in changes}
        return self._run(Experiment(len(self.plain.findings.results), edited=edited))

    def has_repeatable_results(self) -> bool:
        return compare_results(self.plain, self.comparison.second) == "same"

    def trace(self, earlier: Sequence[Entry]) -> Trace:
        """With the entries of the `earlier` workers too, since all run the same edited script."""
        runtime = kinds.kind_named(self.place.kind).runtime
        entries = [*earlier, *self.plain.findings.entries]
        entries += [Entry(runtime, role="runtime", guessed=True)] if runtime else []
        sent = {(each.module, each.name) for each in entries if each.role == "entry"}
        entries = [e for e in entries if e.role == "entry" or (e.module, e.name) not in sent]
        trace = self.plain.trace
        module = trace.target.module and trace.target.module.removesuffix(".__main__")
        target = replace(trace.target, module=module)
        return replace(trace, target=target, entries=tuple(dict.fromkeys(entries)), doubts=())

    def _run(self, experiment: Experiment) -> WorkerRun:
        self.job.watcher.progress(f"Trying a worker of the job's {self.place.kind}")
        return self.job.run_worker(self.place, _SHARING_ARRAYS, experiment)


def each_kind_of_worker(job: HeldJob) -> Iterator[RealWorkers]:
    """The job waits while the caller tries those workers. It is given up before it trains."""
    tried: set[object] = set()
    job.watcher.progress("Waiting for the job to start workers")
    place = job.next_place(job.command.timeout)
    while place:
        if place.method == "fork" and tried:
            return
        if place.method == "fork":
            raise SharesImports
        kind, patience = kinds.kind_named(place.kind), job.command.timeout
        # Each rank of a job starts the same workers.
        identity = (place.runs, tuple(place.frames), frozenset(job.payload(place).sent))
        if kind.imports_script and identity not in tried:
            workers = RealWorkers(job, place)
            if not workers.plain.is_rank:
                _check_it_worked(workers.plain)
                tried.add(identity)
                yield workers
                # A job that has no loader would only go on to do its real work.
                if not (kind.role == kinds.LOADER or place.has_loaders or job.has_waiting_place()):
                    return
                if kind.role != kinds.POOL:
                    patience = _PATIENCE_SECONDS + _PATIENCE_STARTS * workers.plain.weight.seconds
        elif not (tried or place.has_loaders or job.has_waiting_place()):
            _refuse(job, f"Its {place.kind} workers never run the script.")
        job.release(place, _SHARING_ARRAYS)
        try:
            place = job.next_place(patience)
        except JobEnded:
            if tried:
                return  # What was tried holds, whatever became of the job afterwards.
            raise
    if not tried:
        _refuse(job, "The job began to train without them.")


def _check_it_worked(plain: WorkerRun) -> None:
    results = plain.findings.results
    if plain.has_failed or (results and all(each.error for each in results)):
        raise PlainWorkerFailed(plain)


@contextmanager
def explaining_failures(job: HeldJob) -> Iterator[None]:
    try:
        yield
    except SharesImports:
        _refuse(job, "The job's workers are forked, and never run the script again.")
    except PlainWorkerFailed as error:
        _refuse(job, "A worker of the job fails even without edits.", error.traceback)
    except JobEnded as error:
        _refuse(job, _ENDINGS.get(error.ending.reason, "The job ended first."))


def _refuse(job: HeldJob, reason: str, traceback: str = "") -> NoReturn:
    show_output(job.output + traceback, verbose=False, failed=True)
    raise UsageError(
        f"The trial showed no spawned worker's results. {reason} Without --trial, fix needs no job."
    ) from None
