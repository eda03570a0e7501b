"""Choose the fewest safe edits that make a worker cheapest.

Close every gate that may be closed, and see what the worker still loads. The edits are the
closed gates on the rim of that set. Then reopen, one by one, those that buy too little.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from importweight.analysis.graph import Name, Step
from importweight.analysis.guarding import plan_guarding
from importweight.analysis.names import Objection, object_to_names
from importweight.analysis.safety import find_risks
from importweight.analysis.savings import Savings, saving_tree
from importweight.model.cost import Cost, Metric
from importweight.model.report import Edit, Plan, Refusal
from importweight.model.sizes import MIB
from importweight.model.wording import count, series

MIN_SAVING = 2 * MIB
_MOST_JOINT_REFUSALS, _MOST_JOINT_TRIALS = 20, 500
_MOST_GAINS_KEPT = 64  # Each can be a set of most of the graph.

Cut = Name | Step


@dataclass(frozen=True)
class Rules:
    min_saving: int = MIN_SAVING
    unsafe: bool = False
    dropped: Mapping[tuple[str, int], str] = field(default_factory=dict)
    """Lines whose edit was tried and failed, with the reason."""


class Planner:
    """`cuts` are the chosen names and statements; `kept` is what the worker then loads."""

    def __init__(self, savings: Savings, metric: Metric, rules: Rules) -> None:
        self.graph = graph = savings.graph
        self.metric = metric
        self.rules = rules
        self.guarding = plan_guarding(graph)
        self.objections: dict[Cut, Objection] = {}
        self.objections.update(self.guarding.objections.items())
        self._drop(self.guarding.movable)
        refusal = self.guarding.refusal
        if dropped := rules.dropped.get(self._guard_place()):
            refusal = Objection(dropped)
        self.guard_refusal = None if refusal and refusal.unsafe and rules.unsafe else refusal
        self.required = [] if self.guard_refusal else self.guarding.required
        steps = [] if self.guard_refusal else list(filter(self._allowed, self.guarding.movable))
        risky = {
            step.facts.line: each.reason
            for step, each in self.guarding.objections.items()
            if each.unsafe
        }
        moving = {step.facts.line for step in steps}
        self.objections.update(object_to_names(graph, moving, risky).items())
        self._drop(list(graph.names.values()))
        self._more = self._dependencies()
        sizes = ((node, cost.size(metric)) for node, cost in graph.costs.items())
        self._sizes = {node: size for node, size in sizes if size > 0}
        # Code that never ran may need any import, so a failed run gets no advice on them.
        sound = graph.trace.complete or bool(self.required)
        candidates: list[Cut] = [*steps, *graph.names.values()] if sound else []
        safe = {cut.gate for cut in candidates if cut not in self.objections}
        for name, risk in find_risks(savings, graph.reach(closed=safe, more=self._more)).items():
            self.objections.setdefault(name, Objection(risk, unsafe=True))
        self.cuts, self.kept = self._choose(list(filter(self._allowed, candidates)))
        self.closed = {cut.gate for cut in self.cuts}
        self._reach = lru_cache(_MOST_GAINS_KEPT)(self._reach_anew)

    def plan(self) -> Plan:
        worker = self.graph.cost_with(self.kept).for_report()
        return Plan(tuple(self._edits()), tuple(self._refusals()), worker)

    def gain(self, cuts: list[Cut]) -> set[int]:
        """What the worker would load again if these alone were undone."""
        return self._reach(self._starts(cuts))

    def _starts(self, cuts: list[Cut]) -> frozenset[int]:
        names = [cut for cut in cuts if isinstance(cut, Name)]
        starts = {node for name in names for node in self.graph.successors[name.node]}
        return frozenset((starts | {cut.node for cut in cuts if cut not in names}) - self.kept)

    def _reach_anew(self, starts: frozenset[int]) -> set[int]:
        return self.graph.reach(starts, self.kept, self._more)

    def by_line(self) -> dict[tuple[str, int], list[Cut]]:
        """The cuts of each edit."""
        lines = defaultdict(list)
        for cut in self.cuts:
            lines[self._guard_place() if cut in self.required else _place(cut)].append(cut)
        return dict(sorted(lines.items(), key=lambda item: self._order(item[0])))

    def _order(self, place: tuple[str, int]) -> tuple[bool, str, int]:
        return place[0] != self.graph.trace.target.file, *place

    def _guard_place(self) -> tuple[str, int]:
        trace, required = self.graph.trace, self.guarding.required
        start = trace.starts_workers
        if start and start.file != trace.target.file:
            return start.file, start.line
        lines = [step.facts.line for step in required] or [
            *trace.skipped,
            start.line if start else 0,
        ]
        return trace.target.file or "", lines[0]

    def _drop(self, cuts: list[Name] | list[Step]) -> None:
        for cut in cuts:
            if reason := self.rules.dropped.get(_place(cut)):
                self.objections[cut] = Objection(reason)

    def _allowed(self, cut: Cut) -> bool:
        objection = self.objections.get(cut)
        return objection is None or (objection.unsafe and self.rules.unsafe)

    def _dependencies(self) -> dict[int, list[int]]:
        """A statement that stays keeps the statements and the imports that it uses."""
        more: dict[int, list[int]] = defaultdict(list)
        for step, used in self.guarding.uses.items():
            more[step.node] += [each.node for each in used]
        for name in self.graph.names.values():
            for use in name.binding.uses:
                user = self.graph.steps.get((name.source.file, use.holder))
                if user and use.place == "import":
                    more[user.node].append(name.node)
        return more

    def _choose(self, candidates: list[Cut]) -> tuple[list[Cut], set[int]]:
        graph = self.graph
        kept = graph.reach(closed={cut.gate for cut in candidates}, more=self._more)
        cuts = [cut for cut in candidates if not kept.isdisjoint(graph.predecessors[cut.gate])]
        # The nodes that made a cut worthwhile. It stays so until one of them is kept anyway.
        proofs: dict[tuple[int, ...], list[int]] = {}
        changed = True
        while changed:
            changed = False
            remaining = []
            for cut in cuts:
                key = (*graph.successors[cut.node],) if isinstance(cut, Name) else (cut.node,)
                is_proven = key in proofs and cut.node not in kept and kept.isdisjoint(proofs[key])
                if cut not in self.required and not is_proven:
                    found, proof = self._explore(cut, kept)
                    if not proof:
                        changed = changed or not found <= kept
                        kept |= {cut.gate, *found}
                        continue
                    proofs[key] = proof
                remaining.append(cut)
            cuts = remaining
        return cuts, kept

    def _explore(self, cut: Cut, kept: set[int]) -> tuple[set[int], list[int]]:
        """What undoing `cut` would load. If worth an edit: only a part, and its costly nodes."""
        sizes, successors, more = self._sizes, self.graph.successors, self._more
        found, pending = {cut.node}, [cut.node] if cut.node not in kept else []
        costly, missing = [], max(self.rules.min_saving, 1)
        while pending:
            node = pending.pop()
            if node in sizes:
                costly.append(node)
                missing -= sizes[node]
                if missing <= 0:
                    return found, costly
            for other in [*successors[node], *more[node]] if node in more else successors[node]:
                if other not in found and other not in kept:
                    found.add(other)
                    pending.append(other)
        return found, []

    def _edits(self) -> Iterator[Edit]:
        costs: dict[frozenset[int], Cost] = {}
        for (file, line), cuts in self.by_line().items():
            key = self._starts(cuts)
            saves = costs.get(key) or costs.setdefault(key, self.graph.cost(self._reach(key)))
            risks = [self.objections[cut].reason for cut in cuts if cut in self.objections]
            risk, saves = next(iter(risks), None), saves.for_report()
            names = [cut for cut in cuts if isinstance(cut, Name)]
            lines = tuple(cut.facts.line for cut in cuts if isinstance(cut, Step))
            if names:
                targets = tuple(name.binding.target for name in names)
                yield Edit(file, line, "defer", _describe(names), saves, targets, risk=risk)
            if lines and any(cut in self.required for cut in cuts):
                what = f"Put {count(len(lines), 'statement')} under the guard"
                yield Edit(file, line, "guard", what, saves, lines=lines, risk=risk)
            elif lines:
                yield Edit(file, line, "move", "Move it under the guard", saves, (), lines, risk)

    def _refusals(self) -> Iterator[Refusal]:
        graph = self.graph
        if self.guard_refusal:
            refusal = self.guard_refusal
            yield Refusal(*self._guard_place(), refusal.reason, None, refusal.unsafe)
        refused = [c for c in self.objections if c.gate in self.kept and not self._allowed(c)]
        if not refused:
            return
        alone = saving_tree(graph, self.closed)
        # A safe line that leads to the same modules would go too, if the refused ones could.
        safe = {name.gate for name in graph.names.values() if self._allowed(name)}
        floor = graph.reach(closed=self.closed | safe | {cut.gate for cut in refused})
        lines: dict[tuple[str, int], list[Cut]] = defaultdict(list)
        for cut in refused:
            if cut.node not in floor:
                lines[_place(cut)].append(cut)
        joint = tried = 0
        for place in sorted(lines, key=self._order):
            cuts = lines[place]
            saves = graph.trace.worker.total(alone.total(cut.gate) for cut in cuts)
            remark = ""
            if saves.size(self.metric) < self.rules.min_saving:
                tried += 1
                if joint >= _MOST_JOINT_REFUSALS or tried > _MOST_JOINT_TRIALS:
                    continue
                if not any(self._explore(cut, floor)[1] for cut in cuts):
                    continue
                joint += 1
                saves = graph.cost(graph.reach([cut.node for cut in cuts], floor | self.closed))
                remark = "; it would save only together with other lines"
            if saves.size(self.metric) >= self.rules.min_saving:
                heavy = [cut for cut in cuts if self._explore(cut, floor)[1]] if cuts[1:] else []
                objections = (self.objections[cut] for cut in heavy or cuts)
                objection = min(objections, key=lambda each: each.unsafe)
                reason = objection.reason + remark
                yield Refusal(*place, reason, saves.for_report(), objection.unsafe)


def _place(cut: Cut) -> tuple[str, int]:
    return cut.source.file, cut.line.line if isinstance(cut, Name) else cut.facts.line


def _describe(names: list[Name]) -> str:
    uses = [use for name in names for use in name.binding.uses]
    what = series([n.binding.name if n.binding.attribute else n.binding.module for n in names])
    functions = {d.line: d.name for d in names[0].source.definitions if d.kind != "variable"}
    holders = sorted({use.holder for use in uses if use.place == "function"})
    inside = [
        f"{functions[at]}()" if at in functions else f"the function on line {at}" for at in holders
    ]
    places = [f"inside {series(inside, 3)}"] if inside else []
    unused_in_script = not uses and names[0].source.guard_line
    if unused_in_script or any(use.place in ("guard", "import") for use in uses):
        places.append("under the guard")
    if not places and uses:
        places.append("under TYPE_CHECKING")
    return f"Import {what} {series(places)}" if places else f"Remove the import of {what}"
