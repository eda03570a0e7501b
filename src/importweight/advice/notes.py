"""What a report's figures cannot show."""

from collections.abc import Iterator

from importweight.model.cost import Metric
from importweight.model.live import Job
from importweight.model.sizes import MIB, format_size
from importweight.model.trace import Trace
from importweight.model.verdict import NO_ENTRY

_FAR_ABOVE = 1.5
_NOTABLE_GAP = 100 * MIB


def find_notes(trace: Trace, metric: Metric) -> Iterator[str]:
    default = trace.python.default_start_method(trace.platform)
    if trace.mode == "replay":
        modelled = (
            "" if default == "spawn" else f" This models spawn; the default here is {default}."
        )
        yield f"A lower bound: imports only, without model or batches.{modelled}"
    if trace.job:
        yield from _live_notes(trace, trace.job)
    if not trace.known_entries and (trace.job is None or trace.job.groups):
        yield NO_ENTRY
    private, commit = trace.worker.private_bytes or 0, trace.worker.commit_bytes or 0
    if trace.platform == "linux" and metric == "commit" and trace.machine.commit_bytes is None:
        yield "Linux's commit is no Windows figure, and this machine sets no limit on it."
    elif trace.platform == "linux" and commit > max(private * _FAR_ABOVE, private + _NOTABLE_GAP):
        yield (
            f"Windows judges by commit, which on Linux is {format_size(commit)} a worker. That is "
            "a hint, not a Windows figure: measure there."
        )
    if trace.uncached_source_bytes:
        yield (
            f"Bytecode cannot be saved, so every worker compiles "
            f"{format_size(trace.uncached_source_bytes)} of source anew, as measured here. Make "
            "__pycache__ writable, or unset PYTHONDONTWRITEBYTECODE."
        )


def _live_notes(trace: Trace, job: Job) -> Iterator[str]:
    if job.stopped_early and trace.complete:
        yield "Stopped early, so later workers and later growth are not counted: see --results."
    if any(group.start_method == "fork" for group in job.groups):
        yield "Forked workers share the parent's imports; --start-method spawn shows Windows' way."
