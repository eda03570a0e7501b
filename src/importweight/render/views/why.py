"""The answer of `why`."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from importweight.model.report import Link
from importweight.model.why import Removal, Why
from importweight.render.blocks import GAP, Block, Column, Sentence, Span, Table, literal
from importweight.wording import (
    count,
    describe_failure,
    describe_metric,
    format_seconds,
    format_size,
    place,
    series,
)

_ORIGINS = {
    "script": "The script loads it",
    "interpreter": "The interpreter loads it before the script starts",
    "fork": "A forked worker inherits it",
    "entries": "The worker loads it to receive its entries",
    "work": "The worker loads it while working",
}


def why_blocks(why: Why) -> Iterator[Block]:
    if why.failure:
        yield Sentence(describe_failure(why.failure), "bad")
    yield Sentence(_headline(why), "strong")
    if lead := _lead(why):
        yield from (GAP, Sentence(lead))
    yield Table(
        [Column("Line"), Column("Statement", joined_by="  "), Column("Chain", joined_by="\n  ")],
        [
            [
                literal(place(r.file, r.line), "strong"),
                literal(r.statement),
                _arrowed(_steps(r.chain)),
            ]
            for r in why.routes
        ],
    )
    if not why.routes and why.chain:
        yield Sentence([Span("    "), _arrowed(_first_steps(why))])
    if advice := list(_advice(why)):
        yield from (GAP, *map(Sentence, advice))


def _arrowed(steps: list[str]) -> Span:
    return literal(" ".join(f"→ {step}" for step in steps), "quiet")


def _headline(why: Why) -> str:
    worker = f"A lean worker of {why.script}" if why.is_lean else f"A worker of {why.script}"
    if why.state == "loaded":
        cost = f"{format_size(why.own.size(why.metric))} of {describe_metric(why.metric)}"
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
        yield "No edit to those imports would rid a worker of it, because its work needs it."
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
