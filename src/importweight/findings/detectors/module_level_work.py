"""module-level-work: something is built at import, and so once in every worker."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.graph.nodes import StatementNode
from importweight.graph.script_use import workers_import_script
from importweight.model.findings import Finding
from importweight.wording import format_seconds

_SLOW_SECONDS = 0.5


def find(evidence: Evidence) -> Iterator[Finding]:
    planner = evidence.planner
    is_script_run = workers_import_script(evidence.trace)
    for row in evidence.statements:
        if row.file == evidence.trace.target.file and not is_script_run:
            continue
        step = planner.graph.steps[row.file, row.line]
        heavy = row.saves.size(evidence.metric) >= planner.rules.min_saving
        slow = row.own.seconds >= _SLOW_SECONDS
        writer = _writer(evidence, step)
        if not (heavy or slow or step.facts.builds or writer) or step.facts.pinned:
            continue
        if heavy or slow:
            cause = f"takes {evidence.size(row.saves)} and {format_seconds(row.saves.seconds)}"
        elif step.facts.builds:
            cause = f"builds {step.facts.builds}"
        else:
            cause = f"makes files or folders, through {writer},"
        needed = _names_read_by_entries(evidence, step)
        yield Finding(
            "module-level-work",
            "warning" if (heavy or slow or writer) and not needed else "note",
            row.file,
            row.line,
            f"`{row.statement}` {cause} in every worker. {_cure(evidence, step, needed)}",
            None if needed else row.saves,
        )


def _writer(evidence: Evidence, step: StatementNode) -> str:
    """The user's own function or constructor, called by this statement, that writes to disk."""
    direct = {path.rpartition(".")[2] for path in step.facts.calls}
    if not direct or step.facts.kind != "work":
        return ""
    code = evidence.planner.graph.code
    called = code.named_by(step.source, step.facts.calls).definitions
    methods = (each for file, home in called for each in code.methods.get((file, home.name), ()))
    every = (*(each for _, each in called), *methods)
    names = (each.name.removesuffix(".__init__") for each in every if each.writes)
    return min((name for name in names if name in direct), default="")


def _names_read_by_entries(evidence: Evidence, step: StatementNode) -> list[str]:
    read = evidence.planner.graph.run_by_entries.names
    names = (*step.facts.binds, *step.facts.changes)
    return [name for name in names if (step.source.file, name) in read]


def _cure(evidence: Evidence, step: StatementNode, needed: list[str]) -> str:
    if needed:
        return cure_for("module-level-work", "needed", name=needed[0])
    planner = evidence.planner
    if step in planner.statements and step not in planner.objections:
        return cure_for("module-level-work", "movable")
    return cure_for("module-level-work", "fixed")
