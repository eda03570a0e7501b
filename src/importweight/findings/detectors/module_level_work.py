"""module-level-work: something is built at import, and so once in every worker."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.graph.nodes import StatementNode
from importweight.graph.script_use import workers_import_script
from importweight.model.findings import Finding
from importweight.model.report import Work
from importweight.wording import format_seconds

_SLOW_SECONDS = 0.5


def find(evidence: Evidence) -> Iterator[Finding]:
    is_script_run = workers_import_script(evidence.trace)
    for row in evidence.statements:
        if row.file == evidence.trace.target.file and not is_script_run:
            continue
        step = evidence.planner.graph.steps[row.file, row.line]
        if not step.facts.pinned and (finding := _finding_for(evidence, row, step)):
            yield finding


def _finding_for(evidence: Evidence, row: Work, step: StatementNode) -> Finding | None:
    is_heavy = row.saves.size(evidence.metric) >= evidence.planner.rules.min_saving
    is_costly = is_heavy or row.own.seconds >= _SLOW_SECONDS
    writer = _writer(evidence, step)
    if is_costly:
        cause = f"takes {evidence.size(row.saves)} and {format_seconds(row.saves.seconds)}"
    elif step.facts.builds:
        cause = f"builds {step.facts.builds}"
    elif writer:
        cause = f"makes files or folders, through {writer},"
    else:
        return None
    # What the workers read is no waste, and what is cheap and writes nothing does no harm.
    needed = _names_read_by_entries(evidence, step)
    is_harmful = (is_costly or writer) and not needed
    return Finding(
        "module-level-work",
        "warning" if is_harmful else "note",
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
