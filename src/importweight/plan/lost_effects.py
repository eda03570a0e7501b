"""Keep the lines that run a module of the user's which is there for its effect.

Comparing two workers cannot be trusted to notice such a loss. A trainer may set a flag in a part
of Pillow that the lighter worker loads only once it opens an image, long after the comparison.
"""

from collections.abc import Mapping, Sequence

from importweight.graph.graph import Graph
from importweight.graph.nodes import Name, StatementNode
from importweight.graph.packages import ancestry
from importweight.plan.objections import Objection


def object_to_lost_effects(
    graph: Graph, cuts: Sequence[Name | StatementNode], uses: Mapping[int, list[int]]
) -> dict[Name | StatementNode, Objection]:
    """Those of the script's `cuts` that must stay. `uses` is what a statement keeps with it."""
    found: dict[Name | StatementNode, Objection] = {}
    closed = {cut.gate for cut in cuts}
    kept = graph.reach(closed=closed, more=uses)
    for module, place in _modules_with_effects(graph):
        if module in kept:
            continue
        reason = f"it runs {place}, whose effect a worker may rely on"
        for cut in loaders_of(graph, module, cuts, kept):
            found.setdefault(cut, Objection(reason, unsafe=True, kind="effect"))
            closed.discard(cut.gate)
        kept = graph.reach(closed=closed, more=uses)
    return found


def _modules_with_effects(graph: Graph) -> list[tuple[int, str]]:
    """Each one's node and the place of its first effect, in the order in which they loaded."""
    found = []
    for file, modules in graph.modules_of.items():
        line = graph.code.files[file].first_effect
        if line is not None:
            found += [(module, f"{file}:{line}") for module in modules if module != graph.script]
    return sorted(found)


def loaders_of(
    graph: Graph, module: int, cuts: Sequence[Name | StatementNode], kept: set[int]
) -> list[Name | StatementNode]:
    """The cuts that lead to `module`. The one that first loaded it is enough, if it is known."""
    leading = graph.leading_to([module], kept)
    loaders = [cut for cut in cuts if cut.node in leading]
    for each in ancestry(graph.trace, module):
        loaded = graph.trace.modules[each]
        if loaded.parent == graph.script:
            return [cut for cut in loaders if _holds_line(cut, loaded.line)] or loaders
    return loaders


def _holds_line(cut: Name | StatementNode, line: int) -> bool:
    facts = cut.line if isinstance(cut, Name) else cut.facts
    return facts.line <= line <= facts.end_line
