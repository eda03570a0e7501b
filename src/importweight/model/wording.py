"""Small pieces of English that messages share."""

import re
from collections.abc import Sequence

_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def series(items: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, cut short after `most` items."""
    shown = list(items) if len(items) <= most else [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""


def printable(text: str) -> str:
    """`text` without the characters that would steer a terminal. Tabs and newlines stay."""
    return _CONTROL.sub("?", text)


def shell_word(word: str) -> str:
    """`word` as one argument for sh, cmd and PowerShell alike, where such a spelling exists."""
    if re.fullmatch(r"[\w@+=:,./-]+|[A-Za-z]:\\[\w.\\-]*", word):
        return word
    if re.search(r'["$`!]', word):
        return "'" + word.replace("'", "'\\''") + "'"
    return f'"{word}"'
