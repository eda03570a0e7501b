"""What changed between two measurements, for a terminal and as Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from importweight.model.diff import NOTABLE_CHANGE, Diff, PackageChange
from importweight.model.picture import Picture
from importweight.model.sizes import format_seconds, format_size
from importweight.model.verdict import describe_need, describe_reserve
from importweight.model.wording import count, place, series
from importweight.render.captions import signed_size
from importweight.render.markdown import cell, document, table
from importweight.render.markup import block, code, escape
from importweight.render.mermaid import render_mermaid
from importweight.render.terminal import Terminal
from importweight.render.text import VERDICT_STYLES, grid

_ORIGINS = {
    "interpreter": "the interpreter",
    "fork": "inherited",
    "entries": "the entries",
    "work": "while working",
}


def render_text(diff: Diff, terminal: Terminal, most: int) -> Iterator[RenderableType]:
    text = terminal.text
    yield text(_heading(diff), "bold")
    for warning in diff.warnings:
        yield text(warning, "yellow" if diff.complete else "bold red")
    yield from (text(""), text(_worker(diff), "bold"))
    yield text(_fit(diff), VERDICT_STYLES[diff.new.projection.verdict] if diff.complete else "")
    for title, changes in _sections(diff):
        shown, rest = _split(diff, changes, most)
        yield from (text(""), text(title, "bold"))
        rows = [
            [text(_size(diff, each)), text(_package(each)), text(_way(each), "dim")]
            for each in shown
        ]
        yield from [grid(terminal, rows, right=1)] if rows else []
        yield from [text(f"  {_remainder(diff, rest, bool(shown))}", "dim")] if rest else []
    if lines := _lines(diff)[:most]:
        yield from (text(""), text("By line", "bold"))
        yield grid(
            terminal,
            [
                [text(signed_size(size)), Text.assemble(text(where, "bold"), text(f"  {source}"))]
                for where, source, size in lines
            ],
            right=1,
        )
    if not _sections(diff) and diff.complete:
        yield text("No package was gained or lost.")


def render_markdown(diff: Diff, picture: Picture, most: int) -> str:
    return document(_markdown(diff, picture, most))


def _markdown(diff: Diff, picture: Picture, most: int) -> Iterator[str]:
    yield f"### {escape(_heading(diff))}"
    yield from (f"> **Warning:** {escape(warning)}" for warning in diff.warnings)
    yield f"**{escape(_worker(diff))}** {escape(_fit(diff))}"
    yield "\n".join(
        f"- {signed_size(size)}: {code(where)} {source and code(source)}"
        for where, source, size in _lines(diff)[:most]
    )
    for title, changes in _sections(diff):
        shown, rest = _split(diff, changes, most)
        yield f"#### {title}"
        rows = [[_size(diff, each), cell(_package(each)), cell(_way(each))] for each in shown]
        yield table(["Change", "Package", "Through"], rows, right=1)
        yield escape(_remainder(diff, rest, bool(shown))) if rest else ""
    if any(box.change for box in picture.boxes):
        yield block(render_mermaid(picture, heading=False), "mermaid")
    elif not _sections(diff) and diff.complete:
        yield "No package was gained or lost."


def _heading(diff: Diff) -> str:
    scripts = " → ".join(dict.fromkeys([diff.old.script, diff.new.script]))
    return f"{scripts} · {diff.metric} memory"


def _worker(diff: Diff) -> str:
    old, new = diff.old.worker, diff.new.worker
    sizes = " → ".join(format_size(each.size(diff.metric)) for each in (old, new))
    seconds = " → ".join(format_seconds(each.seconds) for each in (old, new))
    subject = "One worker" if diff.complete else "One worker, as far as it got"
    return f"{subject}: {sizes} ({signed_size(diff.change.size(diff.metric))}), {seconds}."


def _fit(diff: Diff) -> str:
    old, new = diff.old.projection, diff.new.projection
    room = (
        f"Workers that fit{' a rank' * (new.ranks > 1)}: {old.max_workers:,} → {new.max_workers:,}."
    )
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


def _lines(diff: Diff) -> list[tuple[str, str, int]]:
    """Each line behind a notable gain or loss, with its text and the sum of its packages."""
    sizes: Counter[tuple[str, str]] = Counter()
    for each in (*diff.gained, *diff.lost, *diff.changed):
        size = each.change.size(diff.metric)
        key = place(each.file, each.line) + " (old)" * (size < 0), each.statement or ""
        # A package that merely changed may stand behind a line that did not.
        if each.file and (key in sizes or each not in diff.changed):
            sizes[key] += size
    lines = [(*key, size) for key, size in sizes.items() if abs(size) >= NOTABLE_CHANGE]
    return sorted(lines, key=lambda line: -abs(line[2]))
