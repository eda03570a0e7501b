"""The whole import tree for a terminal, by first importer."""

from collections.abc import Iterator

from importweight.graph.savings import loading_tree
from importweight.model.cost import Metric
from importweight.model.trace import ENTRIES, INTERPRETER, WORK, Trace
from importweight.wording import format_seconds, format_size, printable

_ROOTS = {INTERPRETER: "", ENTRIES: "(for the entries) ", WORK: "(while working) "}
_DEEPEST_INDENT = 60


def render_tree(trace: Trace, metric: Metric) -> Iterator[str]:
    tree = loading_tree(trace)

    def heaviest_last(node: int) -> list[int]:
        return sorted(tree.children.get(node, ()), key=lambda each: tree.total(each).size(metric))

    yield f"{'loaded':>9} {'own':>9} {'time':>7}  module"
    pending = [(node, 0) for root in reversed(_ROOTS) for node in heaviest_last(root)]
    while pending:
        node, depth = pending.pop()
        module, total = trace.modules[node], tree.total(node).for_report()
        if module.parent == INTERPRETER and not total.seconds:
            continue  # Part of the interpreter's own start.
        importer = trace.modules[module.parent] if module.parent >= 0 else None
        where = f"  {importer.file}:{module.line}" if importer and importer.first_party else ""
        name = _ROOTS.get(module.parent, "") + trace.label(node)
        if module.failed:
            name += " (failed)"
        yield printable(
            f"{format_size(total.size(metric)):>9} "
            f"{format_size(module.own.for_report().size(metric)):>9} "
            f"{format_seconds(total.seconds):>7}  {'  ' * min(depth, _DEEPEST_INDENT)}{name}{where}"
        )
        pending += [(child, depth + 1) for child in heaviest_last(node)]
