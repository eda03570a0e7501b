"""Which of the script's top-level statements can go under the guard."""

import re
from dataclasses import dataclass, field

from importweight.analysis.graph import Graph, Step
from importweight.analysis.safety import Objection
from importweight.model.facts import Definition, SourceFile

_SETUP = re.compile(r"setup|config|seed|init|set_|register|patch", re.I)
_RANDOM = re.compile(r"rand|shuffle|normal|choice|perm|sample|uniform", re.I)


@dataclass
class Guarding:
    objections: dict[Step, Objection] = field(default_factory=dict)
    movable: list[Step] = field(default_factory=list)
    """Those with an unsafe objection are among them."""
    required: list[Step] = field(default_factory=list)
    """What must move for the script to run under spawn at all."""
    refusal: Objection | None = None
    """Why those cannot."""
    uses: dict[Step, list[Step]] = field(default_factory=dict)
    """The earlier statements whose results each one uses."""


@dataclass(frozen=True)
class _Conduct:
    """What a statement does, with all that it calls."""

    reads: set[str]
    sets: set[str]
    touches: set[str]
    effect: str
    writes: bool
    starts_workers: bool


def plan_guarding(graph: Graph) -> Guarding:
    trace, source = graph.trace, graph.trace.main_source
    if source is None or graph.script not in graph.modules_of.get(source.file, ()):
        return Guarding()
    steps = [graph.steps[source.file, each.line] for each in source.statements]
    conduct = {step: _conduct(graph, step) for step in steps}
    uses = _uses(steps, conduct)
    active: set[Step] = set()  # These start workers, or use what such a statement made.
    for step in steps:
        if conduct[step].starts_workers or active.intersection(uses[step]):
            active.add(step)
    staying, wanted = _staying(graph, source, steps, conduct, active)
    result = Guarding(uses=uses, movable=[step for step in steps if step not in staying])
    result.objections = {step: Objection(reason) for step, reason in staying.items()}
    later_draws = [s.facts.line for s in staying if any(map(_RANDOM.search, s.facts.calls))]
    for step in result.movable:
        draws = bool(source.seeds) and step.facts.line < max(later_draws, default=0)
        if risk := _risk(step, conduct[step], wanted, step in active, draws):
            result.objections[step] = Objection(risk, unsafe=True)
    if trace.skipped or trace.starts_workers:
        unguarded = source.guard_line is None
        result.required = [step for step in result.movable if unguarded or step in active]
        result.refusal = _refusal(graph, result, conduct)
    return result


def _conduct(graph: Graph, step: Step) -> _Conduct:
    facts, file = step.facts, step.source.file
    called = graph.code.run_by([(step.source, path) for path in facts.calls], at_import=True)
    # What a statement merely sends to the workers does not run in the statement.
    run: list[tuple[str, Definition]] = [
        key
        for key in called.definitions
        if key not in graph.run_by_entries.definitions or key[1].name in facts.calls
    ]
    here = [each for home, each in run if home == file]
    start = graph.trace.starts_workers
    return _Conduct(
        reads={path.partition(".")[0] for path in facts.reads}
        | {name for home, name in called.names if home == file},
        sets={*facts.binds, *facts.changes, *(n for d in here for n in d.rebinds + d.changes)},
        touches={*facts.touches, *(name for each in here for name in each.touches)},
        effect=next((each.name for home, each in run if _has_effect(each, home != file)), ""),
        writes=facts.writes or any(each.writes for _, each in run),
        starts_workers=facts.starts_workers
        or any(each.starts_workers for _, each in run)
        or bool(start and start.file == file and facts.line <= start.line <= facts.end_line),
    )


def _has_effect(definition: Definition, elsewhere: bool) -> bool:
    return bool(definition.effect or (elsewhere and (definition.rebinds or definition.changes)))


def _uses(steps: list[Step], conduct: dict[Step, _Conduct]) -> dict[Step, list[Step]]:
    setters: dict[str, list[Step]] = {}
    uses = {}
    for step in steps:
        uses[step] = [
            each for name in sorted(conduct[step].reads) for each in setters.get(name, ())
        ]
        for name in conduct[step].sets | conduct[step].touches:
            setters.setdefault(name, []).append(step)
    return uses


def _staying(
    graph: Graph,
    source: SourceFile,
    steps: list[Step],
    conduct: dict[Step, _Conduct],
    active: set[Step],
) -> tuple[dict[Step, str], dict[str, str]]:
    """The statements that must stay, with the reason; and the names that they or workers read."""
    wanted = _read_by_workers(graph, source)
    staying: dict[Step, str] = {}
    changed = True
    while changed:
        changed = False
        for step in reversed(steps):
            if step in staying:
                continue
            name = min(conduct[step].sets & wanted.keys(), default="")
            reason = f"it sets {name}, which {wanted[name]}" if name else ""
            if reason := _fixed(graph, step, conduct[step], step in active) or reason:
                staying[step], changed = reason, True
                for read in conduct[step].reads:
                    wanted.setdefault(read, f"line {step.facts.line} reads")
    return staying, wanted


def _read_by_workers(graph: Graph, source: SourceFile) -> dict[str, str]:
    """An entry may have been missed, so any class, and any function passed around, counts."""
    trace = graph.trace
    sent = graph.code.run_by_entries(trace.entries)
    loose = [
        (source, each.name)
        for each in source.definitions
        if each.kind in ("class", "method") or each.escapes or _is_unknown(graph, each)
    ]
    wanted = {n: "a worker may read" for f, n in graph.code.run_by(loose).names if f == source.file}
    wanted.update((name, "the entries read") for file, name in sent.names if file == source.file)
    for taking in trace.takings:
        if taking.source == source.file:
            wanted.setdefault(taking.name, f"{taking.file}:{taking.line} takes")
    return wanted


def _is_unknown(graph: Graph, definition: Definition) -> bool:
    return definition.kind == "function" and not (
        graph.trace.known_entries or definition.starts_workers
    )


def _fixed(graph: Graph, step: Step, conduct: _Conduct, active: bool) -> str:
    """Why a statement stays whatever it sets."""
    facts, skipped = step.facts, graph.trace.skipped
    if step.source.read_only:
        return step.source.read_only
    if facts.pinned:
        return "it is pinned by `# importweight: keep`"
    if facts.kind in ("definition", "guard") or (facts.has_imports and not active):
        return "it defines or imports something"
    if active:
        return ""
    if facts.effect:
        return f"it {facts.effect}, which a worker may rely on"
    if conduct.effect and _SETUP.search(" ".join(facts.calls)):
        return f"it runs {conduct.effect}(), which sets state that a worker may rely on"
    ran = skipped and not any(facts.line <= line <= facts.end_line for line in skipped)
    return "it costs nothing" if ran or (facts.kind == "constant" and not facts.reads) else ""


def _risk(step: Step, conduct: _Conduct, wanted: dict[str, str], active: bool, draws: bool) -> str:
    if name := min(conduct.touches & wanted.keys(), default=""):
        return f"it may change {name}, which {wanted[name]}"
    if "dynamic-names" in step.source.traits and conduct.sets:
        return f"the file uses eval, exec or globals(), which may look {min(conduct.sets)} up"
    if draws and step.facts.calls:
        return "it may draw random numbers before a later line that the workers run does"
    if active:
        return ""
    if conduct.effect:
        return f"it runs {conduct.effect}(), which sets state that a worker may rely on"
    guarded = step.source.guard_line is not None
    if guarded and step.facts.possible_effect and not conduct.reads & _variables(step.source):
        return f"it {step.facts.possible_effect} for an effect that a worker may rely on"
    return ""


def _variables(source: SourceFile) -> set[str]:
    return {each.name for each in source.definitions if each.kind == "variable"}


def _refusal(graph: Graph, guarding: Guarding, conduct: dict[Step, _Conduct]) -> Objection | None:
    start = graph.trace.starts_workers
    if start and start.file != graph.trace.target.file:
        return Objection("the line is not in the script itself, so guard it by hand")
    unguarded = bool(graph.trace.skipped)
    for step, objection in guarding.objections.items():
        here = start and step.facts.line <= start.line <= step.facts.end_line
        acts = conduct[step].starts_workers or conduct[step].writes
        if not objection.unsafe and (here or (unguarded and acts and step.facts.kind == "work")):
            return Objection(f"line {step.facts.line} cannot move: {objection.reason}")
    for step in guarding.required:
        if step in guarding.objections:
            reason = guarding.objections[step].reason
            return Objection(f"line {step.facts.line} cannot move safely: {reason}", unsafe=True)
    if not guarding.required:
        return Objection("all that it runs at import is needed by the workers")
    return None
