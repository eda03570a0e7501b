"""The report as one HTML file that needs nothing beside it."""

import base64
import gzip
import hashlib
import re
from importlib.resources import files

import jinja2
import msgspec

from importweight.findings.verdict import describe_total
from importweight.model.exploration import Exploration
from importweight.model.report import Report
from importweight.render.views import groups, summary
from importweight.wording import (
    count,
    describe_failure,
    describe_metric,
    format_seconds,
    format_size,
    place,
    printable,
)

_SCRIPTS = (
    "elements.js",
    "wiring.js",
    "fit.js",
    "whatif.js",
    "icicle.js",
    "search.js",
    "packages.js",
    "start.js",
)
# Messages put code between backticks. Only those at the edge of a word count, since the code may
# be a user's line with backticks of its own.
_QUOTED_CODE = re.compile(r"(?<![^\s(])`(.+?)`(?![^\s.,:;)])", re.DOTALL)


def render_page(report: Report, exploration: Exploration, next_command: str) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(
        size=format_size,
        seconds=format_seconds,
        counted=count,
        metric=describe_metric,
        pieces=_pieces,
    )
    style, script = _read("page.css"), "\n".join(map(_read, _SCRIPTS))
    return environment.from_string(_read("page.html")).render(
        report=report,
        exploration=exploration,
        next_command=next_command,
        summary=summary,
        groups=groups,
        place=place,
        describe_failure=describe_failure,
        describe_total=describe_total,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}",
        data=_pack(report, exploration),
    )


def _pieces(message: str) -> list[str]:
    """Words and code in turn, starting with words."""
    return _QUOTED_CODE.split(message)


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _source(text: str) -> str:
    """A content security policy's name for this inline text."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _pack(report: Report, exploration: Exploration) -> str:
    """Compressed, which keeps the page small and leaves no character that could end its element."""
    data = {
        **msgspec.structs.asdict(exploration),
        "projection": report.projection,
        "complete": report.complete,
        "certain": report.plan.certain,
    }
    return base64.b64encode(gzip.compress(msgspec.json.encode(data), 4, mtime=0)).decode()
