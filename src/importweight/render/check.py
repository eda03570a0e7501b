"""The result of `check` as plain text and as Markdown. Neither needs rich, which starts slowly."""

import textwrap
from collections.abc import Iterator

from importweight.model.check import Cause, Check, ScriptCheck
from importweight.model.incomplete import describe_failure
from importweight.model.sizes import format_size
from importweight.model.wording import place, printable, series

_MARKS = {"within": "ok", "over": "OVER", "unknown": "?"}


def outcome(script: ScriptCheck) -> str:
    if not script.passed:
        return "over budget" if script.complete else "incomplete"
    if open_ones := [each.setting for each in script.budgets if each.verdict == "unknown"]:
        return f"within budget, {series(open_ones)} not judged"
    return "within budget" if script.budgets else "measured"


def basis(script: ScriptCheck) -> str:
    cached = ", cached" if script.cached else ""
    return (
        f"Python {script.python.short_version}, {script.platform}, {script.metric} memory{cached}"
    )


def chain(cause: Cause) -> str:
    """The user's lines, then the libraries that they lead through."""
    steps: list[str] = []
    for link, following in zip(cause.chain, [*cause.chain[1:], None], strict=False):
        steps += [place(link.file, link.line)] if link.file else []
        steps += [] if following and following.file else [link.module]
    return " -> ".join(steps)


def weight(cause: Cause) -> str:
    return f"{format_size(cause.size_bytes)}{' through ' if cause.chain else ''}{chain(cause)}"


def render_text(check: Check, width: int = 80) -> str:
    return printable("\n".join("\n".join(_text(each, width)) + "\n" for each in check.scripts))


def render_markdown(check: Check) -> str:
    from importweight.render.markdown import document

    return document(paragraph for script in check.scripts for paragraph in _markdown(script))


def _text(script: ScriptCheck, width: int) -> Iterator[str]:
    def fill(text: str, first: str = "") -> str:
        return textwrap.fill(
            text, width, initial_indent=first, subsequent_indent=" " * len(first),
            break_long_words=False, break_on_hyphens=False,
        )  # fmt: skip

    yield f"{script.script}: {outcome(script)} ({basis(script)})"
    yield script.python.executable
    if script.failure:
        yield fill(describe_failure(script.failure))
    for budget in script.budgets:
        yield fill(budget.message, f"  {_MARKS[budget.verdict]:<4} {budget.setting:<10}  ")
    for cause in script.causes:
        yield ""
        yield f"{place(cause.file, cause.line) or 'Outside your code'}: {cause.statement}".rstrip()
        yield fill(weight(cause), "  ")
        yield fill(cause.cure, "  ")
    if script.causes and (script.notes or script.next_command):
        yield ""
    yield from map(fill, script.notes)
    if script.next_command:
        yield f"Next: {script.next_command}"


def _markdown(script: ScriptCheck) -> Iterator[str]:
    from importweight.render.markdown import cell, table
    from importweight.render.markup import code, escape

    yield f"### {escape(script.script)}: {outcome(script)}"
    if failure := script.failure:
        where = place(failure.file, failure.line)
        yield f"**Incomplete{where and f', at {code(where)}'}:** {escape(failure.message)}"
    budgets = [
        [cell(b.setting), "**over**" if b.verdict == "over" else b.verdict, escape(b.message)]
        for b in script.budgets
    ]
    yield table(["Budget", "Verdict", "Measured"], budgets)
    causes = [
        [
            format_size(cause.size_bytes),
            *map(cell, (place(cause.file, cause.line), cause.statement, chain(cause))),
            escape(cause.cure),
        ]
        for cause in script.causes
    ]
    yield table(["Size", "Line", "Statement", "Chain", "Cure"], causes, right=1)
    yield from map(escape, script.notes)
    yield f"Next: {code(script.next_command)}" if script.next_command else ""
    yield f"{escape(basis(script))}. Measured in {code(script.python.executable)}."
