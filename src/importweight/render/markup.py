"""Putting arbitrary text into Markdown so that it stays text."""

import re

from importweight.model.wording import printable


def escape(text: str) -> str:
    """Prose on one line, fit for a paragraph or a table cell."""
    flat = " ".join(printable(text).split())
    flat = flat.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_\[\]|~#$@])", r"\\\1", flat)


def code(text: str, *, in_table: bool = False) -> str:
    flat = " ".join(printable(text).split())
    fence = "`" * (_longest_backticks(flat) + 1)
    pad = " " if "`" in flat else ""
    span = f"{fence}{pad}{flat}{pad}{fence}"
    return span.replace("|", "\\|") if in_table else span


def block(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
