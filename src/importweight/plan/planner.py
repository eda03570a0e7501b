"""Choose the fewest safe edits that make a worker cheapest.

Close every gate that may be closed, and see what the worker still loads. The edits are the
closed gates on the rim of that set. Then reopen, one by one, those that buy too little.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from importweight.graph.gains import Gains
from importweight.graph.nodes import Name, StatementNode, place_of
from importweight.graph.savings import Savings
from importweight.model.cost import Metric
from importweight.model.report import Style
from importweight.model.sizes import MIB
from importweight.plan.guarding import plan_guarding
from importweight.plan.lost_effects import object_to_lost_effects
from importweight.plan.moving import object_to_delays, object_to_moving
from importweight.plan.objections import Objection
from importweight.plan.skipping import Skipping, plan_skipping
from importweight.plan.statement_actions import Actions, script_actions, statement_uses
from importweight.source.code import BindingKey

MIN_SAVING = 2 * MIB

Cut = Name | StatementNode
Place = tuple[str, int]
Dropped = Mapping[Place | BindingKey, Objection]
"""By line, or by one name of a line."""


@dataclass(frozen=True)
class Rules:
    min_saving: int = MIN_SAVING
    unsafe: bool = False
    style: Style = "skip"
    only: Collection[Place] = ()
    """If given, only these lines are edited, even where that is unsafe."""
    dropped: Dropped = field(default_factory=dict)
    """The edits that were tried, with what went wrong."""
    needed: Mapping[int, str] = field(default_factory=dict)
    """Lines of the script that were measured to be needed outside a new guard, with the reason."""


class Planner:
    """`cuts` are the chosen names and statements; `kept` is what the worker then loads."""

    def __init__(self, savings: Savings, metric: Metric, rules: Rules) -> None:
        self.graph = graph = savings.graph
        self.metric = metric
        self.rules = rules
        self.objections: dict[Cut, Objection] = {}
        actions = script_actions(graph)

        self.guarding = plan_guarding(graph, actions, rules.needed)
        self.guard_refusal = self._refusal_of_guard()
        self.required = [] if self.guard_refusal else self.guarding.required
        """The statements that go under a new guard."""

        skipping = plan_skipping(graph, actions, self.required)
        self.uses = self._dependencies(skipping, actions)
        """For the node of each statement: the nodes that stay if it stays."""
        self.statements = self._judge_statements(skipping, actions)
        """Those that workers could do without."""
        steps = [] if self.guard_refusal else list(filter(self.allows, self.statements))
        if rules.style == "skip":
            names = self._judge_skipping_names(skipping, steps)
        else:
            names = self._judge_moving_names(savings, steps)
        self.names = names
        """Those that this style could edit."""

        sizes = ((node, cost.size(metric)) for node, cost in graph.costs.items())
        self._sizes = {node: size for node, size in sizes if size > 0}
        candidates: list[Cut] = []
        # Code that never ran may need any import, so a failed run gets no advice on them.
        if graph.trace.complete or self.required:
            candidates = [*steps, *names]
        self.cuts, self.kept = self._choose(list(filter(self.allows, candidates)))
        self.closed = {cut.gate for cut in self.cuts}

    def _refusal_of_guard(self) -> Objection | None:
        refusal = self.guarding.refusal
        if self.guarding.required:
            refusal = self.rules.dropped.get(self.guard_place(), refusal)
        return None if self._accepts(refusal) else refusal

    def _judge_statements(
        self, skipping: Skipping, actions: dict[StatementNode, Actions]
    ) -> list[StatementNode]:
        self.objections.update(skipping.statements.items())
        for step in self.required:
            if step in self.guarding.objections:
                self.objections[step] = self.guarding.objections[step]
        spare = [s for s in actions if s not in self.objections or self.objections[s].unsafe]
        self._drop(spare)
        return spare

    def _judge_skipping_names(self, skipping: Skipping, steps: list[StatementNode]) -> list[Name]:
        names = list(filter(self._stands_alone, self.graph.names.values()))
        for name in names:
            if name in skipping.names:
                self.objections[name] = skipping.names[name]
        self._drop(names)
        cuts: list[Cut] = [*steps, *filter(self.allows, names)]
        for cut, objection in object_to_lost_effects(self.graph, cuts, self.uses).items():
            if cut not in self.required:
                self.objections.setdefault(cut, objection)
        return names

    def _judge_moving_names(self, savings: Savings, steps: list[StatementNode]) -> list[Name]:
        names = list(self.graph.names.values())
        skipped_lines = {step.facts.line for step in steps}
        self.objections.update(object_to_moving(self.graph, skipped_lines).items())
        cuts: list[Cut] = [*steps, *names]
        safe = {cut.gate for cut in cuts if cut not in self.objections}
        loaded_anyway = self.graph.reach(closed=safe, more=self.uses)
        for name, risk in object_to_delays(savings, loaded_anyway).items():
            self.objections.setdefault(name, risk)
        self._drop(names)
        return names

    def _stands_alone(self, name: Name) -> bool:
        """It is in the script. One inside a block is skipped only with that block."""
        if name.source.file != self.graph.trace.target.file:
            return False
        line = self.graph.lines[name.key[:2]]
        return self.graph.script in self.graph.predecessors[line.node]

    @cached_property
    def gains(self) -> Gains:
        return Gains(self.graph, [cut.node for cut in self.cuts], self.kept, self.uses)

    def gain(self, cuts: list[Cut]) -> int:
        """What the worker would load again if these alone were undone, as a set of `gains`."""
        return self.gains.behind(cut.node for cut in cuts)

    def by_line(self) -> dict[Place, list[Cut]]:
        """The cuts of each edit."""
        lines = defaultdict(list)
        for cut in self.cuts:
            lines[self.guard_place() if cut in self.required else place_of(cut)].append(cut)
        return dict(sorted(lines.items(), key=lambda item: self.order(item[0])))

    def order(self, place: Place) -> tuple[bool, str, int]:
        return place[0] != self.graph.trace.target.file, *place

    def guard_place(self) -> Place:
        """The line at which a new guard is reported."""
        trace, start = self.graph.trace, self.graph.trace.starts_workers
        script = trace.target.file or ""
        if start and start.file != script:
            return start.file, start.line
        if self.guarding.required:
            return script, self.guarding.required[0].facts.line
        if trace.skipped:
            return script, trace.skipped[0]
        return script, start.line if start else 0

    def _drop(self, cuts: list[Name] | list[StatementNode]) -> None:
        for cut in cuts:
            objection = self.rules.dropped.get(place_of(cut))
            if isinstance(cut, Name):
                objection = objection or self.rules.dropped.get(cut.key)
            if objection:
                self.objections[cut] = objection

    def allows(self, cut: Cut) -> bool:
        if self.rules.only and place_of(cut) not in self.rules.only and cut not in self.required:
            return False
        return self._accepts(self.objections.get(cut))

    def _accepts(self, objection: Objection | None) -> bool:
        if objection is None:
            return True
        return objection.unsafe and (self.rules.unsafe or bool(self.rules.only))

    def _dependencies(
        self, skipping: Skipping, actions: dict[StatementNode, Actions]
    ) -> dict[int, list[int]]:
        """A statement that stays keeps the statements and the imports that it uses."""
        if self.rules.style == "skip":
            return skipping.uses
        more: dict[int, list[int]] = defaultdict(list)
        for step, used in statement_uses(actions).items():
            more[step.node] += [each.node for each in used]
        for name in self.graph.names.values():
            for use in name.binding.uses:
                user = self.graph.steps.get((name.source.file, use.holder))
                if user and use.place == "import":
                    more[user.node].append(name.node)
        return more

    def _choose(self, candidates: list[Cut]) -> tuple[list[Cut], set[int]]:
        graph = self.graph
        kept = graph.reach(closed={cut.gate for cut in candidates}, more=self.uses)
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

    def is_worthwhile(self, cut: Cut, kept: set[int]) -> bool:
        """True if `cut` leads to enough that is not in `kept`."""
        return bool(self._explore(cut, kept)[1])

    def _explore(self, cut: Cut, kept: set[int]) -> tuple[set[int], list[int]]:
        """What undoing `cut` would load. If worth an edit: only a part, and its costly nodes."""
        sizes, successors, more = self._sizes, self.graph.successors, self.uses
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
