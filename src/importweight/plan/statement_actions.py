"""What one of the script's statements does, with all that it calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import filterfalse

from importweight.graph.graph import Graph
from importweight.graph.nodes import StatementNode
from importweight.model.facts import Definition, Statement
from importweight.plan.shared_variables import SharedVariables, Variable


@dataclass(frozen=True)
class Actions:
    """The sets of names hold globals of the script."""

    reads: set[str]
    sets: set[str]
    """What it binds, or assigns into."""
    updates: set[str]
    """What it calls a method on, with no use for the result."""
    touches: set[str]
    """All that it may change without setting it. This includes what it updates."""
    alters: set[Variable]
    """The variables of other modules that it sets or updates, and that workers read."""
    reaches_outside: bool
    """It assigns into something imported, or calls such a thing and drops the result."""
    writes: bool
    starts_workers: bool
    orders_a_set: bool
    makes_shared: bool


def script_actions(graph: Graph) -> dict[StatementNode, Actions]:
    source = graph.trace.main_source
    if source is None or graph.script not in graph.modules_of.get(source.file, ()):
        return {}
    variables = SharedVariables(graph.code)
    steps = (graph.steps[source.file, each.line] for each in source.statements)
    return {step: _actions_of(graph, variables, step) for step in steps}


def statement_uses(
    actions: Mapping[StatementNode, Actions],
) -> dict[StatementNode, list[StatementNode]]:
    """The earlier statements whose results each one uses."""
    setters: dict[str, list[StatementNode]] = {}
    uses: dict[StatementNode, list[StatementNode]] = {}
    for step, does in actions.items():
        uses[step] = []
        for name in sorted(does.reads):
            uses[step] += setters.get(name, ())
        for name in does.sets | does.touches:
            setters.setdefault(name, []).append(step)
    return uses


def _actions_of(graph: Graph, variables: SharedVariables, step: StatementNode) -> Actions:
    facts, script = step.facts, step.source.file
    run = _definitions_run(graph, step)
    in_script = [each for file, each in run if file == script]
    all_code: list[Statement | Definition] = [facts, *(each for _, each in run)]
    script_code: list[Statement | Definition] = [facts, *in_script]

    sets, updates, touches = set(facts.binds), set[str](), set[str]()
    for definition in in_script:
        sets.update(definition.rebinds)
    for code in script_code:
        sets.update(code.changes)
        updates.update(code.updates)
        touches.update(code.updates, code.touches)

    # Writing to a log changes nothing that a worker relies on.
    altered = set(filterfalse(variables.is_logger, variables.altered_by(step.source, facts, run)))
    touches.update(name for file, name in altered if file == script)
    loggers = {name for name in touches if variables.is_logger((script, name))}

    return Actions(
        reads=_names_read(graph, step),
        sets=sets,
        updates=updates - loggers,
        touches=touches - loggers,
        alters=_read_by_workers(graph, {each for each in altered if each[0] != script}, run),
        reaches_outside=any(code.effect or code.bare_calls for code in all_code),
        writes=any(code.writes for code in all_code),
        starts_workers=any(code.starts_workers for code in all_code)
        or _was_seen_to_start_workers(graph, step),
        orders_a_set=any(code.orders_a_set for code in all_code),
        makes_shared=any(code.makes_shared for code in all_code),
    )


def _names_read(graph: Graph, step: StatementNode) -> set[str]:
    """The script's globals that a statement reads, itself or through what it calls."""
    reads = {path.partition(".")[0] for path in step.facts.reads}
    called = graph.code.called_by(step.source, step.facts)
    return reads | {name for file, name in called.names if file == step.source.file}


def _definitions_run(graph: Graph, step: StatementNode) -> list[tuple[str, Definition]]:
    """What a statement merely sends to the workers does not run in the statement."""
    called_directly = set(step.facts.calls)
    for path in step.facts.calls:
        name = path.rpartition(".")[2]
        called_directly.update([name, f"{name}.__init__"])
    sent = graph.run_by_entries.definitions
    return [
        (file, each)
        for file, each in graph.code.called_by(step.source, step.facts).definitions
        if (file, each) not in sent or each.name in called_directly
    ]


def _was_seen_to_start_workers(graph: Graph, step: StatementNode) -> bool:
    start = graph.trace.starts_workers
    if start is None or start.file != step.source.file:
        return False
    return step.facts.line <= start.line <= step.facts.end_line


def _read_by_workers(
    graph: Graph, altered: set[Variable], run: list[tuple[str, Definition]]
) -> set[Variable]:
    """An entry may have been missed, so a read at import or by any class counts too."""
    if not altered:
        return altered
    if not graph.trace.known_entries or any(each.is_outline for each in graph.trace.sources):
        return altered
    # What its own module took from a variable at import does not change when it is bound anew.
    only_rebound = {(file, name) for file, each in run for name in each.rebinds}
    only_rebound -= {(file, name) for file, each in run for name in (*each.changes, *each.updates)}
    rebound_and_read = altered & only_rebound & graph.read_after_import
    return rebound_and_read | ((altered - only_rebound) & graph.read_by_workers)
