"""The answer of `why`, for a terminal and as Markdown."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rich.console import RenderableType
from rich.segment import Segment, Segments
from rich.style import Style

from importweight.model.incomplete import describe_failure
from importweight.model.report import Link
from importweight.model.sizes import format_seconds, format_size
from importweight.model.why import Removal, Route, Why
from importweight.model.wording import count, place, series
from importweight.render.markdown import document
from importweight.render.markup import code, escape
from importweight.render.terminal import Terminal

_INDENT = "    "
_ORIGINS = {
    "script": "The script loads it",
    "interpreter": "The interpreter loads it before the script starts",
    "fork": "A forked worker inherits it",
    "entries": "The worker loads it to receive its entries",
    "work": "The worker loads it while working",
}


def render_text(why: Why, terminal: Terminal) -> Iterator[RenderableType]:
    text = terminal.text
    if why.failure:
        yield text(describe_failure(why.failure), "bold red")
    yield text(_headline(why), "bold")
    if lead := _lead(why):
        yield from (text(""), text(lead))
    # Laid out here, since rich takes seconds over the thousands of lines of a large project.
    yield Segments(segment for route in why.routes for segment in _route(route, terminal))
    if not why.routes and why.chain:
        yield Segments(_arrowed(_first_steps(why), terminal))
    if advice := list(_advice(why)):
        yield from map(text, ["", *advice])


def render_markdown(why: Why) -> str:
    def chain(steps: list[str]) -> str:
        return " → ".join(map(code, steps))

    routes = [
        f"- {code(place(r.file, r.line))} {code(r.statement)}\n  - {chain(_steps(r.chain))}"
        for r in why.routes
    ]
    return document(
        [
            f"**{escape(describe_failure(why.failure))}**" if why.failure else "",
            f"**{escape(_headline(why))}**",
            escape(_lead(why)),
            "\n".join(routes) or chain(_first_steps(why)),
            *map(escape, _advice(why)),
        ]
    )


def _route(route: Route, terminal: Terminal) -> Iterator[Segment]:
    where = terminal.text(place(route.file, route.line)).plain
    statement = terminal.text(route.statement).plain
    first, *rest = textwrap.wrap(
        statement, terminal.width, initial_indent=" " * (len(where) + 4),
        subsequent_indent=_INDENT * 2, break_long_words=False, break_on_hyphens=False,
    ) or [""]  # fmt: skip
    yield Segment(f"  {where}", Style(bold=True))
    yield Segment("\n".join([f"  {first.lstrip()}", *rest, ""]))
    yield from _arrowed(_steps(route.chain), terminal)


def _arrowed(steps: list[str], terminal: Terminal) -> Iterator[Segment]:
    """Wrapped between steps, so that every line starts with an arrow."""
    lines: list[str] = []
    for step in (terminal.text(f"→ {each}").plain for each in steps):
        if lines and len(f"{lines[-1]} {step}") <= terminal.width:
            lines[-1] += f" {step}"
        else:
            lines.append(_INDENT + step)
    for line in lines:
        yield from (Segment(line, Style(dim=True)), Segment.line())


def _headline(why: Why) -> str:
    worker = f"A worker of {why.script}"
    if why.state == "loaded":
        cost = f"{format_size(why.own.size(why.metric))} {why.metric}"
        modules, seconds = count(why.modules, "module"), format_seconds(why.own.seconds)
        return f"{worker} loads {why.module}: {modules}, {cost}, {seconds}."
    if why.state == "failed" and not why.chain:
        return f"{worker} looks for {why.module}, which is not installed, and does not load it."
    if why.state == "failed":
        return f"{worker} tries to import {why.module}, and that fails."
    if not why.complete:
        return f"{worker} had not loaded {why.module} when the measurement ended."
    return f"{worker} does not load {why.module}."


def _lead(why: Why) -> str:
    if why.routes:
        verb = "leads" if len(why.routes) == 1 else "lead"
        return f"{count(len(why.routes), 'line')} of yours {verb} there:"
    if why.chain and why.origin:
        return f"None of your module-level lines leads there. {_ORIGINS[why.origin]}:"
    return ""


def _steps(chain: Sequence[Link]) -> list[str]:
    """Each module as the line where it imports the next, or by name if the next is its package."""
    steps = [place(link.file, link.line) or last.module for last, link in pairwise(chain)]
    return [*steps, *(link.module for link in chain[-1:])]


def _first_steps(why: Why) -> list[str]:
    starts = (place(link.file, link.line) for link in why.chain[:1] if link.file)
    return [*starts, *_steps(why.chain)]


def _advice(why: Why) -> Iterator[str]:
    if why.must_go:
        yield f"To be rid of it, {_removal(why, why.must_go)}"
    if why.must_go_in_script:
        start = "Or, in the script alone," if why.must_go else "To be rid of it,"
        yield f"{start} {_removal(why, why.must_go_in_script)}"
    if why.routes and why.kept_by == "interpreter":
        yield f"Deferring these lines would not help. {_ORIGINS[why.origin or why.kept_by]}."
    if why.routes and why.kept_by == "entries":
        yield "Deferring these lines would not rid a worker of it: its entries need it."
    if why.deferred_in:
        yield (
            f"It is imported only in a function or under the guard, in {series(why.deferred_in)}. "
            "A worker pays for it only if it calls such a function."
        )
    if why.suggestions:
        yield f"Did you mean {' or '.join(why.suggestions)}?"
    elif why.state == "absent":
        yield "No loaded module has a similar name. `importweight SCRIPT --tree` lists them all."


def _removal(why: Why, removal: Removal) -> str:
    places = [place(each.file, each.line) for each in removal.lines]
    together = {1: "", 2: " both"}.get(len(places), " all")
    saving = f"{format_size(removal.saves.size(why.metric))} a worker"
    return f"{series(places, len(places))} must{together} go. That saves {saving}."
