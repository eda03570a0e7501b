"""worker-growth: a worker keeps something from each result, and so will stop fitting."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.findings import Finding
from importweight.model.live import Group, Growth
from importweight.model.sizes import KIB, MIB
from importweight.wording import count, format_size


def find(evidence: Evidence) -> Iterator[Finding]:
    for group in evidence.groups:
        each = group.growth.per_result.size(evidence.metric) if group.growth else 0
        if not (group.growth and each):
            continue
        rate = format_size(each) if each >= MIB else f"{max(each // KIB, 1):,} KiB"
        cure = cure_for("worker-growth", "loader" if group.is_loader else "")
        message = (
            f"A worker grows by {rate} with each result, so far from {evidence.size(group.worker)} "
            f"to {evidence.size(group.peak)}. {_outlook(evidence, group, group.growth)} {cure}"
        )
        yield Finding("worker-growth", "warning", group.file, group.line, message)


def _outlook(evidence: Evidence, group: Group, growth: Growth) -> str:
    room = evidence.projection.limit_bytes - evidence.projection.total_bytes
    results = room // growth.per_result.size(evidence.metric)
    if results <= 0:
        return "The job has already stopped fitting."
    seconds = results * growth.per_result.seconds / max(group.count, 1)
    return (
        f"At that rate the job stops fitting once these workers have made "
        f"{count(results, 'more result')} between them, which takes about {_duration(seconds)}."
    )


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return count(round(seconds / length), unit)
    return count(max(round(seconds), 1), "second")
