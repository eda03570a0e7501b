"""A Picture as a Mermaid flowchart, which a pull request draws by itself."""

import re
from collections.abc import Iterable, Iterator

from importweight.model.picture import Arrow, Box, Picture
from importweight.render import captions
from importweight.render.captions import CUT, FAINT, GAINED, INK, LOST, MUTED, NEEDED

# Mermaid reads labels as Markdown and as HTML, so only what means nothing in either stays.
_UNSAFE = re.compile(r"[^\w .,:/()+'…-]|(?<![^\W_])_|_(?![^\W_])|:(?![\d ])|(?<=www)\.")
_SETTINGS = "---\nconfig:\n  flowchart:\n    wrappingWidth: 360\n---\n"


def render_mermaid(picture: Picture, *, heading: bool = True) -> str:
    direction = "LR" if captions.is_wide(picture) else "TD"
    return _SETTINGS + "\n  ".join([f"flowchart {direction}", *_lines(picture, heading)]) + "\n"


def _lines(picture: Picture, heading: bool) -> Iterator[str]:
    ids = {box.name: f"n{number}" for number, box in enumerate(picture.boxes)}
    for box in picture.boxes:
        label = _label([captions.shorten(box.name), *captions.box_details(box)])
        yield ids[box.name] + (f"[{label}]" if box.kind == "package" else f"([{label}])")
    for arrow in picture.arrows:
        words = list(captions.arrow_label(arrow))
        label = f"|{_label(words)}|" if words else ""
        yield f"{ids[arrow.importer]} {_shaft(arrow)}{label} {ids[arrow.imported]}"
    top = [captions.title(picture), captions.subtitle(picture), *captions.warnings(picture)]
    yield f"legend[{_label([*(top if heading else []), *_legend(picture)])}]"
    yield f"style legend fill:#ffffff,color:{MUTED},stroke:{FAINT},font-size:12px"
    for box in picture.boxes:
        yield f"style {ids[box.name]} {_box_style(picture, box)}"
    for number, arrow in enumerate(picture.arrows):
        colour = {"gained": GAINED, "lost": LOST}.get(arrow.change or "", arrow.cuts and CUT)
        if colour:
            width = 4 if arrow.heavy else 2 if arrow.loads else 1
            yield f"linkStyle {number} stroke:{colour},stroke-width:{width}px"
        elif arrow.heavy:  # In the theme's own colour, since the page may be dark.
            yield f"linkStyle {number} stroke-width:4px"


def _label(rows: Iterable[str]) -> str:
    escaped = (_UNSAFE.sub(lambda found: f"#{ord(found[0])};", row) for row in rows if row)
    return '"' + "<br>".join(escaped) + '"'


def _shaft(arrow: Arrow) -> str:
    if arrow.heavy or (arrow.change == "gained" and arrow.loads):
        return "==>"
    return "-->" if arrow.loads and arrow.change != "lost" else "-.->"


def _box_style(picture: Picture, box: Box) -> str:
    fill, ink = captions.colours(picture, box)
    needed = box.needed is not None
    border = {"gained": GAINED, "lost": LOST}.get(box.change or "", INK if box.heavy else FAINT)
    share = 0 if box.kind == "others" else (abs(box.growth) or box.size) / captions.scale(picture)
    styles = [
        f"fill:{fill}",
        f"color:{ink}",
        f"stroke:{NEEDED if needed else border}",
        f"stroke-width:{3 if needed or box.heavy else 1}px",
        f"font-size:{14 + 16 * min(share, 0.5) ** 0.5:.0f}px",
    ]
    if box.change == "lost":
        styles.append("stroke-dasharray:5 3")
    return ",".join(styles)


def _legend(picture: Picture) -> list[str]:
    if picture.before is not None:
        return ["Orange: gained or heavier", "Blue: lost or lighter", "Rounded: your module"]
    return [
        "Darker: costs more",
        "Rounded: your module",
        "Thick: heaviest chain",
        "Pink: cut by the plan",
        "Dotted: already loaded",
        "Blue border: needed",
    ]
