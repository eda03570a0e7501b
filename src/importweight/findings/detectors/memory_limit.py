"""memory-limit: the workers do not fit."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.findings.verdict import describe_need, describe_reserve, has_ample_room
from importweight.graph.projection import exceeds_process_limit
from importweight.model.findings import Finding, Severity
from importweight.model.report import Plan, Projection
from importweight.model.trace import Trace
from importweight.wording import count, format_size


def find(evidence: Evidence) -> Iterator[Finding]:
    projection, plan = evidence.projection, evidence.plan
    if evidence.question.limit is None and (finding := _process_limit(evidence.trace)):
        yield finding
        if finding.severity == "error":
            return
    if projection.verdict not in ("tight", "exceeds"):
        return
    cause = " ".join(filter(None, [describe_need(projection), describe_reserve(projection)]))
    first = max(plan.edits, key=lambda edit: edit.saves.size(evidence.metric), default=None)
    yield Finding(
        "memory-limit",
        "error" if projection.verdict == "exceeds" else "warning",
        first.file if first else None,
        first.line if first else None,
        f"{cause} {_cure(projection, plan)}",
        (evidence.trace.worker - plan.worker).for_report() if first else None,
    )


def _cure(projection: Projection, plan: Plan) -> str:
    """The plan, if it surely lets more workers fit, and otherwise fewer workers."""
    fewer = _fewer(projection, projection.max_workers)
    if not plan.edits:
        return fewer
    if not plan.certain:
        return f"{fewer} The plan's edits may let more fit, but its figure is a best case."
    if has_ample_room(projection, plan.max_workers):
        return cure_for("memory-limit", "plan", most="they all")
    if plan.max_workers >= projection.workers:
        return cure_for("memory-limit", "plan", most=plan.max_workers)
    if plan.max_workers > projection.max_workers:
        return cure_for("memory-limit", "plan and fewer", workers=count(plan.max_workers, "worker"))
    return fewer


def _process_limit(trace: Trace) -> Finding | None:
    """An allocation past this limit fails in whichever library asks, with RAM to spare."""
    plain = trace.plain_worker.cost if trace.plain_worker else trace.worker
    limit, commit = trace.machine.process_limit_bytes, plain.size("commit")
    if limit is None:
        return None
    # Libraries are mapped too, and they are not in the commit.
    is_near = commit > limit // 2
    failed = trace.failure is not None and trace.failure.kind in ("exception", "crash", "exit")
    if not (is_near or (failed and limit < trace.machine.available_bytes)):
        return None
    message = (
        f"`ulimit -v` or `ulimit -d` lets each process map {format_size(limit)}, touched or not, "
        f"and a worker had mapped at least {format_size(commit)}. "
        f"{'That may be why it failed. ' if failed else ''}"
        "Fewer workers would not help: raise that limit, or ask the scheduler for more."
    )
    severity: Severity = "error" if exceeds_process_limit(trace) else "warning"
    return Finding("memory-limit", severity, None, None, message)


def _fewer(projection: Projection, most: int) -> str:
    if most:
        return cure_for("memory-limit", "fewer", workers=count(most, "worker"))
    one = format_size(projection.parent_bytes + projection.worker_bytes + projection.shared_bytes)
    return cure_for("memory-limit", "none fit", size=one)
