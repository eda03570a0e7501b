"""Do N workers fit?"""

from dataclasses import dataclass
from typing import Literal

from importweight.graph.worker_counts import default_workers, most_workers
from importweight.model.cost import Cost, Metric
from importweight.model.errors import UsageError
from importweight.model.machine import Machine
from importweight.model.report import LimitSource, Projection, Verdict
from importweight.model.trace import Trace

_MOST = 10**9


@dataclass(frozen=True)
class Question:
    """The job to project. What is None comes from the trace."""

    workers: int | None = None
    ranks: int | None = None
    limit: int | None = None
    metric: Metric | None = None


@dataclass(frozen=True)
class _Demand:
    """A job's bytes in one metric."""

    ranks: int
    parent: int
    each: int
    shared: int

    @property
    def base(self) -> int:
        """What it takes without workers."""
        return self.ranks * self.parent + self.shared

    @property
    def step(self) -> int:
        """What one more worker in each rank adds."""
        return self.ranks * self.each


def choose_metric(trace: Trace, wanted: Metric | None) -> Metric:
    if wanted not in (None, "private", "commit"):
        raise UsageError(f"There is no metric {wanted!r}. Use private or commit.")
    metric = wanted or trace.machine.metric
    worker = trace.worker
    size = worker.private_bytes if metric == "private" else worker.commit_bytes
    if size is None and (wanted or trace.complete):
        raise UsageError(f"That system does not report {metric} memory. Leave out --metric.")
    return metric


def project(trace: Trace, question: Question, worker: Cost | None = None) -> Projection:
    """`worker` is its cost after an edit. The parent's stays: deferring saves it nothing."""
    metric = choose_metric(trace, question.metric)
    asked_ranks = 1 if question.ranks is None else question.ranks
    if not (0 <= (question.workers or 0) <= _MOST and 1 <= asked_ranks <= _MOST):
        raise UsageError(f"Workers must be from 0 to {_MOST:,}, and ranks from 1 to as many.")
    workers, workers_source = _workers(trace, question)
    ranks = question.ranks or (trace.job.ranks if trace.job else 1)
    demand = _demand(trace, ranks, worker, metric)
    total = demand.base + workers * demand.step
    limit, source, reserve = _limit(trace.machine, question.limit, metric)
    if source == "commit" and trace.machine.available_source == "cgroup":
        private = _demand(trace, ranks, worker, "private")
        limit, source, reserve = _within_cgroup(trace.machine, limit, demand, private)
    most = max((limit - demand.base) // demand.step, 0) if demand.step > 0 else 0
    verdict = _verdict(total, limit, reserve, trace.complete)
    if question.limit is None and exceeds_process_limit(trace):
        most, verdict = 0, "exceeds"
    paging = trace.machine.paging_file if source == "commit" and total > limit else None
    return Projection(
        workers=workers,
        ranks=ranks,
        parent_bytes=demand.parent,
        total_bytes=total,
        limit_bytes=limit,
        limit_source=source,
        max_workers=min(most, most_workers(trace) or most),
        verdict=verdict,
        workers_source=workers_source,
        worker_bytes=demand.each,
        shared_bytes=demand.shared,
        reserve_bytes=reserve,
        paging_file_bytes=paging.size_bytes + total - limit if paging else None,
        cpus=max(trace.machine.cpus // ranks, 1),
    )


def exceeds_process_limit(trace: Trace) -> bool:
    """The parent imports all that a plain worker does, so no edit helps."""
    limit = trace.machine.process_limit_bytes
    plain = trace.plain_worker.cost if trace.plain_worker else trace.worker
    return limit is not None and plain.size("commit") > limit


def _demand(trace: Trace, ranks: int, edited: Cost | None, metric: Metric) -> _Demand:
    """`edited` is the traced worker's cost after an edit."""
    each = (edited or trace.worker).size(metric)
    if trace.job:
        # The job is counted by its own figure for a worker, less what the edit saves.
        saving = trace.worker.size(metric) - each
        each = max(trace.job.worker.size(metric) - saving, 0)
    return _Demand(ranks, trace.parent.size(metric), each, _shared_bytes(trace, metric))


def _shared_bytes(trace: Trace, metric: Metric) -> int:
    """These figures overlap, so the largest stands for them all."""
    figures = [trace.job.shared_memory_bytes] if trace.job else []
    if metric == "private":
        figures.append(trace.shared_bytes or 0)
        if trace.plain_worker:  # The parent maps the libraries that lean workers skip.
            figures.append(trace.plain_worker.shared_bytes or 0)
    return max(figures, default=0)


def _workers(trace: Trace, question: Question) -> tuple[int, Literal["given", "cpus", "job"]]:
    if question.workers is not None:
        return question.workers, "given"
    return (trace.job.workers, "job") if trace.job else (default_workers(trace), "cpus")


def _within_cgroup(
    machine: Machine, limit: int, commit: _Demand, private: _Demand
) -> tuple[int, LimitSource, int]:
    """A cgroup counts private memory. Its limit is given as the job's commit when it is full."""

    def as_commit(room: int) -> int:
        if room < private.base:
            return room * commit.base // private.base
        if private.step <= 0:
            return limit
        return commit.base + (room - private.base) * commit.step // private.step

    room = as_commit(machine.available_bytes)
    if room >= limit:
        return limit, "commit", 0
    with_swap = as_commit(machine.available_bytes + machine.swap_bytes)
    return room, "cgroup", min(with_swap, limit) - room


def _limit(machine: Machine, given: int | None, metric: Metric) -> tuple[int, LimitSource, int]:
    """The limit, where it comes from, and the reserve beyond it."""
    if given is not None:
        return given, "limit", 0
    if metric == "commit" and machine.commit_bytes is not None:
        paging = machine.paging_file
        growth = paging.maximum_bytes - paging.size_bytes if paging else 0
        return machine.commit_bytes, "commit", growth
    return machine.available_bytes, machine.available_source, machine.swap_bytes


def _verdict(total: int, limit: int, reserve: int, complete: bool) -> Verdict:
    if total > limit + reserve:
        return "exceeds"
    if not complete:
        return "unknown"
    return "tight" if total > limit else "fits"
