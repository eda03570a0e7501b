"""The words and shades of a Picture, the same in DOT and in Mermaid."""

from collections import Counter
from collections.abc import Iterator, Sequence

from importweight.model.picture import Arrow, Box, Picture
from importweight.model.sizes import MIB
from importweight.wording import count, describe_metric, format_size, printable

# Cost is one ramp that darkens, and the accents are from Okabe and Ito's palette. Each meaning
# also has a word or a line style, so none rests on hue.
RAMP = ("#fffbe6", "#fee9a8", "#fec45f", "#f58a2b", "#a63a05")
SHARES = (0.02, 0.05, 0.12, 0.25)
INK, MUTED, FAINT, BLANK = "#1b1f24", "#57606a", "#a8b0b9", "#f1f3f5"
NEEDED, CUT, GAINED, LOST = "#0072b2", "#b8397f", "#c24e00", "#0072b2"
GAINED_FILL, LOST_FILL = "#ffd9b3", "#dcefff"

_LONGEST_NAME, _LONGEST_WARNING, _MOST_LINES = 44, 300, 3
_WIDEST_ROW = 10


def signed_size(size: int) -> str:
    text = format_size(abs(size))
    return text if text == format_size(0) else f"{'+' if size > 0 else '-'}{text}"


def scale(picture: Picture) -> int:
    return max(picture.worker, picture.before or 0, 1)


def is_wide(picture: Picture) -> bool:
    """Whether so many boxes would stand side by side that it reads better from left to right."""
    importers = {arrow.imported: arrow.importer for arrow in picture.arrows if arrow.loads}

    def depth(name: str) -> int:
        above = {name}
        while (name := importers.get(name, name)) not in above:
            above.add(name)
        return len(above)

    return max(Counter(depth(box.name) for box in picture.boxes).values()) > _WIDEST_ROW


def colours(picture: Picture, box: Box) -> tuple[str, str]:
    """The fill, and the ink to write on it."""
    if picture.before is not None and box.change:
        grew = box.change == "gained" or (box.change == "changed" and box.growth > 0)
        return GAINED_FILL if grew else LOST_FILL, INK
    if picture.before is not None or box.kind in ("others", "origin"):
        return BLANK, MUTED
    fill = RAMP[sum(box.size >= share * scale(picture) for share in SHARES)]
    return fill, "#ffffff" if fill == RAMP[-1] else INK


def shorten(text: str, most: int = _LONGEST_NAME) -> str:
    flat = " ".join(printable(text).split()) or "?"
    return flat if len(flat) <= most else f"{flat[: most // 3]}…{flat[-(most * 2 // 3) :]}"


def title(picture: Picture) -> str:
    cost = f"{format_size(picture.worker)} of {describe_metric(picture.metric)}"
    so_far = " as far as it got" if picture.warnings and picture.before is None else ""
    return f"One worker of {shorten(picture.script)}{so_far}: {cost}"


def subtitle(picture: Picture) -> str:
    parts = []
    if picture.before is not None:
        growth = signed_size(picture.worker - picture.before)
        parts.append(f"It was {format_size(picture.before)} ({growth}).")
    if picture.floor is not None:
        parts.append(
            f"Its entries need "
            f"{'' if picture.is_certain else 'at least '}{format_size(picture.floor)}."
        )
    if picture.planned is not None and picture.is_certain:
        parts.append(f"The plan's cuts leave {format_size(picture.planned)}.")
    elif picture.planned is not None:
        parts.append(f"Best case after the plan's cuts: {format_size(picture.planned)}.")
        parts.append("`importweight run` weighs a real worker.")
    if picture.focus:
        parts.append(f"Focus: {shorten(picture.focus)}.")
    return " ".join(parts)


def warnings(picture: Picture) -> list[str]:
    return [shorten(each, _LONGEST_WARNING) for each in picture.warnings]


def box_details(box: Box) -> Iterator[str]:
    """What stands under the name."""
    if box.kind == "others":
        yield "and the interpreter"
    if box.change in ("gained", "lost"):
        yield (
            f"{box.change}, {signed_size(box.growth)}" if abs(box.growth) >= MIB / 4 else box.change
        )
    elif box.growth:
        yield f"{format_size(box.size)} ({signed_size(box.growth)})"
    elif box.size >= MIB / 2 or box.kind in ("package", "others"):
        yield format_size(box.size)
    if box.needed is not None:
        whole = box.size - box.needed < MIB
        yield "needed" if whole else f"{format_size(box.needed)} needed"
    if box.cuts:
        yield f"cut line {_numbers(box.cuts)}"


def arrow_label(arrow: Arrow) -> Iterator[str]:
    if arrow.file:
        yield shorten(arrow.file, 32) + (f":{_numbers(arrow.lines)}" if arrow.lines else "")
    if arrow.via:
        more = f" and {count(len(arrow.via) - 1, 'other')}" if arrow.via[1:] else ""
        yield f"via {shorten(arrow.via[0], 24)}{more}"
    if arrow.cuts:
        whole = len(arrow.cuts) == len(arrow.lines)
        yield "cut here" if whole else f"cut line {_numbers(arrow.cuts)}"


def _numbers(lines: Sequence[int]) -> str:
    shown = ", ".join(map(str, lines[:_MOST_LINES]))
    return f"{shown}, …" if len(lines) > _MOST_LINES else shown
