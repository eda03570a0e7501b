"""A Picture as DOT. Nodes have numbers for names, so foreign text is only ever in labels."""

import math
import re
import textwrap
from collections.abc import Iterator

import graphviz

from importweight.model.picture import Arrow, Box, Picture
from importweight.render import captions
from importweight.render.captions import CUT, FAINT, GAINED, INK, LOST, MUTED, NEEDED, RAMP
from importweight.wording import format_size

# An SVG is laid out with one system's font and read with another's. These two are equally wide.
_FONT = "Verdana,DejaVu Sans,sans-serif"
_PAD = "\N{NO-BREAK SPACE}"  # SVG drops an ordinary one.


def render_dot(picture: Picture) -> str:
    dot = graphviz.Digraph("imports")
    dot.attr(fontname=_FONT, bgcolor="white", pad="0.15", nodesep="0.3", ranksep="0.26")
    dot.attr(label=f"<{_legend(picture)}>", labelloc="b", tooltip=" ")
    if captions.is_wide(picture):
        dot.attr(rankdir="LR", nodesep="0.15")
    dot.attr("node", fontname=_FONT, shape="box")
    dot.attr("edge", fontname=_FONT, fontsize="11", arrowsize="0.7")
    ids = {box.name: f"n{number}" for number, box in enumerate(picture.boxes)}
    # A graph has one label, so the title belongs to a cluster around everything.
    with dot.subgraph(name="cluster_worker") as worker:
        worker.attr(label=f"<{_heading(picture)}>", labelloc="t", peripheries="0")
        for box in picture.boxes:
            worker.node(ids[box.name], **_box(picture, box))
        for arrow in picture.arrows:
            worker.edge(ids[arrow.importer], ids[arrow.imported], **_arrow(arrow))
    return str(dot.source)


def _escape(text: str) -> str:
    """For an HTML-like label, in which Graphviz still expands `\\N` and its kin."""
    plain = re.sub("[\ufffe\uffff]", "?", text).replace("\\", "\\\\")
    return re.sub(r"""[&<>"'\[\]]""", lambda found: f"&#{ord(found[0])};", plain)


def _font(text: str, size: float, colour: str, bold: bool = False) -> str:
    content = f"<b>{_escape(text)}</b>" if bold else _escape(text)
    return f'<font point-size="{size:.0f}" color="{colour}">{content}</font>'


def _rows(rows: list[str], padding: int = 0) -> str:
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="{padding}">{cells}</table>'


def _box(picture: Picture, box: Box) -> dict[str, str]:
    fill, ink = captions.colours(picture, box)
    weight = 0 if box.kind == "others" else abs(box.growth) or box.size
    extent = math.sqrt(min(weight / captions.scale(picture), 0.5))
    size = (14 if box.heavy else 12) + 20 * extent
    rows = [_font(captions.shorten(box.name), size, ink, bold=box.heavy or bool(box.change))]
    rows += [_font(each, max(size * 0.75, 10), ink) for each in captions.box_details(box)]
    return {
        "label": f"<{_rows(rows)}>",
        "style": _box_style(box),
        "fillcolor": fill,
        "color": _border_colour(box),
        "penwidth": _border_width(box),
        "peripheries": "1" if box.needed is None else "2",
        "width": f"{0.7 + 2.8 * extent:.2f}",
        "height": f"{0.3 + 1.2 * extent:.2f}",
        "margin": "0.12,0.09" if box.heavy else "0.12,0.05",
    }


def _box_style(box: Box) -> str:
    styles = ["filled"]
    if box.kind != "package":
        styles.append("rounded")
    if box.change == "lost" or box.kind in ("others", "origin"):
        styles.append("dashed")
    return ",".join(styles)


def _border_colour(box: Box) -> str:
    """A box may earn several. The one that the reader can act on comes first."""
    if box.cuts:
        return CUT
    if box.needed is not None:
        return NEEDED
    if box.change == "gained":
        return GAINED
    if box.change == "lost":
        return LOST
    return INK if box.heavy else FAINT


def _border_width(box: Box) -> str:
    if box.heavy or box.cuts or box.change:
        return "2"
    return "1" if box.needed is None else "1.5"


def _arrow(arrow: Arrow) -> dict[str, str]:
    colour, width, style = (MUTED, 1.2, "solid") if arrow.loads else (FAINT, 1.0, "dotted")
    if arrow.heavy:
        colour, width, style = INK, 4.0, "solid"
    if arrow.cuts:
        colour, width, style = CUT, max(width, 2.2), "dashed"
    if arrow.change:
        colour = GAINED if arrow.change == "gained" else LOST
        if arrow.loads:
            width, style = 2.2, "solid" if arrow.change == "gained" else "dashed"
    ink = MUTED if colour == FAINT else colour
    strong = arrow.heavy or bool(arrow.cuts)
    rows = [
        _font(f"{_PAD}{e}{_PAD}", 12 if strong else 10, ink, strong)
        for e in captions.arrow_label(arrow)
    ]
    return {
        **({"label": f"<{_rows(rows)}>"} if rows else {}),
        "color": colour,
        "penwidth": str(width),
        "style": style,
        "weight": "30" if arrow.heavy else "3" if arrow.loads else "1",
    }


def _heading(picture: Picture) -> str:
    rows = [_font(captions.title(picture), 18, INK, bold=True)]
    if subtitle := captions.subtitle(picture):
        rows.append(_font(subtitle, 13, MUTED))
    for warning in captions.warnings(picture):
        rows += [_font(line, 12, GAINED, bold=True) for line in textwrap.wrap(warning, 80)]
    return _rows(rows, padding=2)


def _legend(picture: Picture) -> str:
    rows = [_shades(picture), _boxes_key(picture), _arrows_key(picture)]
    tables = [
        f'<table border="0" cellspacing="4" cellpadding="2"><tr>{"".join(row)}</tr></table>'
        for row in rows
    ]
    return _rows(tables)


def _cell(text: str, attributes: str = "", ink: str = MUTED) -> str:
    return f"<td {attributes}>{_font(f'{_PAD}{text}{_PAD}', 10, ink)}</td>"


def _shades(picture: Picture) -> Iterator[str]:
    if picture.before is not None:
        yield _cell("gained or heavier", f'bgcolor="{captions.GAINED_FILL}"', INK)
        yield _cell("lost or lighter", f'bgcolor="{captions.LOST_FILL}"', INK)
        yield _cell("unchanged", f'bgcolor="{captions.BLANK}"', INK)
        return
    yield _cell("its own memory:")
    bounds = [format_size(round(share * picture.worker)) for share in captions.SHARES]
    labels = [f"under {bounds[0]}", *(f"from {bound}" for bound in bounds)]
    for fill, label in zip(RAMP, labels, strict=True):
        yield _cell(label, f'bgcolor="{fill}"', "#ffffff" if fill == RAMP[-1] else INK)


def _boxes_key(picture: Picture) -> Iterator[str]:
    yield _cell("your module", f'border="1" style="rounded" color="{MUTED}"')
    yield _cell("package", f'border="1" color="{MUTED}"')
    if any(box.needed is not None for box in picture.boxes):
        yield _cell("needed by the entries", f'border="2" color="{NEEDED}"', NEEDED)


def _arrows_key(picture: Picture) -> Iterator[str]:
    arrows = picture.arrows
    keys = [
        (any(each.heavy for each in arrows), _stroke(INK, 4, 1), "heaviest chain"),
        (any(each.cuts for each in arrows), _stroke(CUT, 3, 3), "cut by the plan"),
        (any(each.change == "gained" for each in arrows), _stroke(GAINED, 2, 1), "new import"),
        (any(each.change == "lost" for each in arrows), _stroke(LOST, 2, 3), "import gone"),
        (True, _stroke(MUTED, 1, 1), "loads it"),
        (not all(each.loads for each in arrows), _stroke(FAINT, 1, 5), "already loaded"),
    ]
    return (sample + _cell(meaning, 'align="left"') for used, sample, meaning in keys if used)


def _stroke(colour: str, thickness: int, dashes: int) -> str:
    """A sample of a line, made of cells, since no glyph for one looks the same in every font."""
    width = 27 // (2 * dashes - 1)
    size = f'fixedsize="true" width="{width}" height="{thickness}"'
    cells = f"<td {size}></td>".join([f'<td {size} bgcolor="{colour}"></td>'] * dashes)
    table = '<table border="0" cellspacing="0" cellpadding="0" fixedsize="true"'
    return f'<td>{table} width="27" height="{thickness}"><tr>{cells}</tr></table></td>'
