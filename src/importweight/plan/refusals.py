"""The lines that would be worth an edit, and why the plan leaves them alone."""

from collections import defaultdict
from collections.abc import Iterator

from importweight.graph.nodes import Name, place_of
from importweight.graph.savings import saving_tree
from importweight.model.cost import Cost
from importweight.model.report import Refusal
from importweight.plan.objections import Objection
from importweight.plan.planner import Cut, Place, Planner

# A line that saves only together with others takes a walk to weigh.
_MOST_JOINT_REFUSALS, _MOST_JOINT_TRIALS = 20, 500


def find_refusals(planner: Planner) -> Iterator[Refusal]:
    if refusal := planner.guard_refusal:
        file, line = planner.guard_place()
        yield Refusal(file, refusal.line or line, refusal.reason, None, refusal.unsafe)
        return  # All other refusals follow from this one.
    refused = [cut for cut in planner.objections if _is_refused(planner, cut)]
    if not refused:
        return
    # A safe line that leads to the same modules would go too, if the refused ones could.
    safe = {name.gate for name in planner.names if planner.allows(name)}
    floor = planner.graph.reach(closed=planner.closed | safe | {cut.gate for cut in refused})
    lines: dict[Place, list[Cut]] = defaultdict(list)
    for cut in refused:
        if cut.node not in floor:
            lines[place_of(cut)].append(cut)
    for place, saves, is_joint in _worthwhile(planner, lines, floor):
        cuts = lines[place]
        objection = _main_objection(planner, cuts, floor)
        reason = objection.reason
        if is_joint:
            reason += "; it would save only together with other lines"
        text = cuts[0].line.text if isinstance(cuts[0], Name) else cuts[0].facts.text
        yield Refusal(*place, reason, saves.for_report(), objection.unsafe, text, objection.kind)


def _is_refused(planner: Planner, cut: Cut) -> bool:
    """With `--only`, the other lines were not asked for, so they need no reason."""
    is_asked_for = not planner.rules.only or place_of(cut) in planner.rules.only
    return is_asked_for and cut.gate in planner.kept and not planner.allows(cut)


def _main_objection(planner: Planner, cuts: list[Cut], floor: set[int]) -> Objection:
    """Of one line's names, those that weigh count, and first one that `--unsafe` cannot lift."""
    heavy = [cut for cut in cuts if planner.is_worthwhile(cut, floor)] if len(cuts) > 1 else []
    objections = (planner.objections[cut] for cut in heavy or cuts)
    return min(objections, key=lambda each: each.unsafe)


def _worthwhile(
    planner: Planner, lines: dict[Place, list[Cut]], floor: set[int]
) -> Iterator[tuple[Place, Cost, bool]]:
    """Each line that would save enough, its saving, and whether that needs other lines too."""
    graph, metric, least = planner.graph, planner.metric, planner.rules.min_saving
    alone, barred = saving_tree(graph, planner.closed), floor | planner.closed
    joint = tried = 0
    for place in sorted(lines, key=planner.order):
        cuts = lines[place]
        saves = graph.trace.worker.total(alone.total(cut.gate) for cut in cuts)
        if saves.size(metric) >= least:
            yield place, saves, False
        elif joint < _MOST_JOINT_REFUSALS and tried < _MOST_JOINT_TRIALS:
            tried += 1
            if any(planner.is_worthwhile(cut, floor) for cut in cuts):
                joint += 1
                saves = graph.cost(graph.reach([cut.node for cut in cuts], barred, planner.uses))
                if saves.size(metric) >= least:
                    yield place, saves, True
