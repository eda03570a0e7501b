"""Refuse TOML that would take minutes to parse: a key costs the square of its number of parts."""

import re
from pathlib import Path

from importweight.model.errors import UsageError

MOST_KEY_PARTS = 32

# Each form may lack its end, so that no stretch of a broken file is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'''
      """ (?: [^"\\] | \\. | "(?!"") )*+ "{0,5}
    | '{3} (?: [^'] | '(?!'') )*+ '{0,5}
    | " (?: [^"\\\n] | \\. )*+ "?
    | ' [^'\n]*+ '?
    | \# [^\n]*+
    ''',
    re.VERBOSE | re.DOTALL,
)
_DEEP_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{MOST_KEY_PARTS}}}")


def refuse_deep_keys(text: str, path: Path) -> None:
    """Raises UsageError if a dotted key, such as `a.b.c`, has more parts than the limit."""
    without_texts = _STRING_OR_COMMENT.sub(_line_ends, text)
    if key := _DEEP_KEY.search(without_texts):
        line = without_texts.count("\n", 0, key.start()) + 1
        raise UsageError(
            f"{path}:{line} has a dotted key of more than {MOST_KEY_PARTS} parts, which is the "
            "limit. Shorten it, or put it in quotes."
        )


def _line_ends(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")
