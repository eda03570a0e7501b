"""module-level-work: something is built at import, and so once in every worker."""

from collections.abc import Iterator

from importweight.advice.evidence import Evidence
from importweight.analysis.graph import Step
from importweight.model.findings import Finding
from importweight.model.sizes import format_seconds

_SLOW_SECONDS = 0.5


def find(evidence: Evidence) -> Iterator[Finding]:
    planner = evidence.planner
    for row in evidence.statements:
        step = planner.graph.steps[row.file, row.line]
        heavy = row.saves.size(evidence.metric) >= planner.rules.min_saving
        slow = row.own.seconds >= _SLOW_SECONDS
        if not (heavy or slow or step.facts.builds) or step.facts.pinned:
            continue
        if heavy or slow:
            cause = f"takes {evidence.size(row.saves)} and {format_seconds(row.saves.seconds)}"
        else:
            cause = f"builds {step.facts.builds}"
        needed = _names_read_by_entries(evidence, step)
        yield Finding(
            "module-level-work",
            "warning" if (heavy or slow) and not needed else "note",
            row.file,
            row.line,
            f"`{row.statement}` {cause} in every worker. {_cure(evidence, step, needed)}",
            None if needed else row.saves,
        )


def _names_read_by_entries(evidence: Evidence, step: Step) -> list[str]:
    read = evidence.planner.graph.run_by_entries.names
    names = (*step.facts.binds, *step.facts.changes)
    return [name for name in names if (step.source.file, name) in read]


def _cure(evidence: Evidence, step: Step, needed: list[str]) -> str:
    if needed:
        return (
            f"The entries read {needed[0]}, so it cannot go under the guard. To pay less, keep "
            "the data in a file that each worker maps, or in one shared tensor."
        )
    guarding = evidence.planner.guarding
    if step in guarding.movable and step not in guarding.objections:
        return "Move it under the guard."
    return "Build it in a function under functools.lru_cache, and call that where it is needed."
