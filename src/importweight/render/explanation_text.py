"""An Explanation for a terminal: the cause, its evidence, the cure, and the next command."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table

from importweight.model.explanation import Explanation
from importweight.render import explanation_parts as parts
from importweight.render.terminal import SEVERITY_STYLES, Terminal


def explanation_blocks(explanation: Explanation, terminal: Terminal) -> Iterator[RenderableType]:
    text = terminal.text
    if not explanation.findings:
        yield text(parts.NO_PROBLEM, "bold")
        if explanation.other_errors:
            yield _rows(parts.quote_rows(explanation.other_errors), terminal)
        yield from map(text, explanation.notes)
        return
    first, *others = explanation.findings
    if job := parts.job_line(explanation):
        yield text(f"{job}\n")
    yield text(parts.heading(first), SEVERITY_STYLES[first.severity])
    yield text(first.cause)
    yield _rows(parts.quote_rows(first.evidence), terminal)
    if first.candidates:
        yield text(f"\n{parts.CANDIDATES}")
        yield _rows([(f"{n}.", reason) for n, reason in enumerate(first.candidates, 1)], terminal)
    if explanation.chain:
        yield text(f"\n{parts.CHAIN}")
        # A folded path could be neither clicked nor copied.
        for module, where in parts.chain_rows(explanation.chain):
            yield terminal.command(f"  {module} ", where, "")
    if explanation.fallout:
        yield text(f"\n{parts.FALLOUT}")
        yield _rows(parts.quote_rows(explanation.fallout), terminal)
    yield text(f"\nCure: {first.cure}")
    if others:
        yield text(f"\n{parts.OTHERS}")
        yield _rows([("-", f"{parts.heading(f)}: {f.message}") for f in others], terminal)
    yield text("")
    yield from map(text, explanation.notes)
    if explanation.command:
        yield terminal.command("Next: ", explanation.command)


def _rows(rows: list[tuple[str, str]], terminal: Terminal) -> RenderableType:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(overflow="fold")
    grid.add_column(overflow="fold")
    for label, content in rows:
        grid.add_row(terminal.text(label), terminal.text(content))
    return Padding(grid, (0, 0, 0, 2), expand=False)
