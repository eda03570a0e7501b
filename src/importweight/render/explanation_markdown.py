"""An Explanation as Markdown, fit to paste as the reply to a bug report."""

from collections.abc import Iterator

from importweight.model.explanation import Explanation
from importweight.render import explanation_parts as parts
from importweight.render.markup import block, code, escape


def render_explanation_markdown(explanation: Explanation) -> str:
    return "\n\n".join(_paragraphs(explanation)) + "\n"


def _paragraphs(explanation: Explanation) -> Iterator[str]:
    if not explanation.findings:
        yield f"**{parts.NO_PROBLEM}**"
        if explanation.other_errors:
            yield _rows(parts.quote_rows(explanation.other_errors))
        yield from map(escape, explanation.notes)
        return
    first, *others = explanation.findings
    yield f"**{escape(parts.heading(first))}**"
    yield _prose(first.cause)
    yield _rows(parts.quote_rows(first.evidence))
    if first.candidates:
        yield parts.CANDIDATES
        yield "\n".join(f"{n}. {_prose(reason)}" for n, reason in enumerate(first.candidates, 1))
    if explanation.chain:
        yield from (parts.CHAIN, _rows(parts.chain_rows(explanation.chain)))
    if explanation.fallout:
        yield from (parts.FALLOUT, _rows(parts.quote_rows(explanation.fallout)))
    yield f"**Cure:** {_prose(first.cure)}"
    if others:
        yield parts.OTHERS
        yield "\n".join(f"- {escape(parts.heading(f))}: {_prose(f.message)}" for f in others)
    yield from map(escape, explanation.notes)
    if explanation.command:
        yield from ("To measure it:", block(explanation.command, "sh"))


def _rows(rows: list[tuple[str, str]]) -> str:
    return block("\n".join(f"{label} {content}" for label, content in rows), "text")


def _prose(text: str) -> str:
    """Messages mark code with backticks. All the rest is escaped."""
    spans = []
    for index, span in enumerate(text.split("`")):
        before, after = " " * span.startswith(" "), " " * span.endswith(" ")
        spans.append(code(span) if index % 2 else f"{before}{escape(span)}{after}")
    return "".join(spans)
