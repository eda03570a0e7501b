"""What changed between two measurements."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from importweight.findings.verdict import describe_need, describe_reserve, has_ample_room
from importweight.model.diff import NOTABLE_CHANGE, Diff, PackageChange
from importweight.model.picture import Picture
from importweight.render.blocks import (
    GAP,
    Block,
    Column,
    Heading,
    Listing,
    Sentence,
    Table,
    literal,
)
from importweight.render.captions import signed_size
from importweight.render.mermaid import render_mermaid
from importweight.render.views.report import VERDICT_TONES
from importweight.wording import count, describe_metric, format_seconds, format_size, place, series

_ORIGINS = {
    "interpreter": "the interpreter",
    "fork": "inherited",
    "entries": "the entries",
    "work": "while working",
}


def diff_blocks(diff: Diff, picture: Picture, most: int) -> Iterator[Block]:
    yield Heading(_heading(diff))
    yield from (Sentence(each, "warning" if diff.complete else "bad") for each in diff.warnings)
    yield from (GAP, Sentence(_worker(diff), "strong"))
    yield Sentence(_fit(diff), VERDICT_TONES[diff.new.projection.verdict] if diff.complete else "")
    size = Column("Change", is_figure=True)
    for title, changes in _sections(diff):
        shown, rest = _split(diff, changes, most)
        yield from (GAP, Heading(title, 2))
        yield Table(
            [size, Column("Package"), Column("Through")],
            [[_size(diff, e), literal(_package(e)), literal(_way(e), "quiet")] for e in shown],
        )
        if rest:
            yield Sentence(f"  {_remainder(diff, rest, bool(shown))}", "quiet")
    if lines := _lines(diff)[:most]:
        yield from (GAP, Heading("By line", 2))
        yield Table(
            [size, Column("Line"), Column("Statement", joined_by="  ")],
            [
                [signed_size(line.size), literal(line.where, "strong"), literal(line.text)]
                for line in lines
            ],
        )
    if any(box.change for box in picture.boxes):
        yield Listing(render_mermaid(picture, heading=False), "mermaid")
    if not _sections(diff) and diff.complete:
        yield Sentence("No package was gained or lost.")


def _heading(diff: Diff) -> str:
    scripts = " → ".join(dict.fromkeys([diff.old.script, diff.new.script]))
    revisions = f" · {diff.old.revision} → working tree" if diff.old.revision else ""
    return f"{scripts}{revisions} · {describe_metric(diff.metric)}"


def _worker(diff: Diff) -> str:
    old, new = diff.old.worker, diff.new.worker
    sizes = " → ".join(format_size(each.size(diff.metric)) for each in (old, new))
    seconds = " → ".join(format_seconds(each.seconds) for each in (old, new))
    subject = "One worker" if diff.complete else "One worker, as far as it got"
    return f"{subject}: {sizes} ({signed_size(diff.change.size(diff.metric))}), {seconds}."


def _fit(diff: Diff) -> str:
    old, new = diff.old.projection, diff.new.projection
    label = "Workers that fit a rank" if new.ranks > 1 else "Workers that fit"
    room = f"{label}: {old.max_workers:,} → {new.max_workers:,}."
    if all(has_ample_room(each, each.max_workers) for each in (old, new)):
        room = "Memory is not the limit, before or after."
    parts = [room if diff.complete else "How many fit is unknown.", describe_need(new)]
    return " ".join(filter(None, [*parts, describe_reserve(new)]))


def _sections(diff: Diff) -> list[tuple[str, Sequence[PackageChange]]]:
    sections = {"Gained": diff.gained, "Lost": diff.lost, "Changed": diff.changed}
    return [(title, changes) for title, changes in sections.items() if changes]


def _split(
    diff: Diff, changes: Sequence[PackageChange], most: int
) -> tuple[Sequence[PackageChange], Sequence[PackageChange]]:
    """Those that get a row, and the rest. Light ones get one only where all can."""
    heavy = sum(abs(each.change.size(diff.metric)) >= NOTABLE_CHANGE for each in changes)
    rows = len(changes) if len(changes) <= most else min(heavy, most)
    return changes[:rows], changes[rows:]


def _remainder(diff: Diff, rest: Sequence[PackageChange], after_rows: bool) -> str:
    size = signed_size(sum(each.change.size(diff.metric) for each in rest))
    packages = count(len(rest), "lighter package" if after_rows else "light package")
    return f"{packages}, {size}: {series([each.name for each in rest], 3)}."


def _size(diff: Diff, change: PackageChange) -> str:
    return signed_size(change.change.size(diff.metric))


def _package(change: PackageChange) -> str:
    versions = dict.fromkeys(filter(None, [change.old_version, change.new_version]))
    return f"{change.name} {' → '.join(versions)}".rstrip()


def _way(change: PackageChange) -> str:
    start = place(change.file, change.line) or _ORIGINS.get(change.origin, "")
    return " → ".join(filter(None, [start, *change.through]))


class _LineChange(NamedTuple):
    where: str
    text: str
    size: int
    """The sum of the packages that it brought or took."""


def _lines(diff: Diff) -> list[_LineChange]:
    """Each line behind a notable gain or loss."""
    sizes: Counter[tuple[str, str]] = Counter()
    for each in (*diff.gained, *diff.lost, *diff.changed):
        size = each.change.size(diff.metric)
        where = place(each.file, each.line)
        if size < 0:
            where += " (old)"  # A loss is explained by a line of the earlier version.
        key = where, each.statement or ""
        # A package that merely changed may stand behind a line that did not.
        if each.file and (key in sizes or each.line_differs or each not in diff.changed):
            sizes[key] += size
    lines = [_LineChange(where, text, size) for (where, text), size in sizes.items()]
    notable = [line for line in lines if abs(line.size) >= NOTABLE_CHANGE]
    return sorted(notable, key=lambda line: -abs(line.size))
