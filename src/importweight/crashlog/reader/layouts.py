"""Tracebacks with an order of their own: pytest's long form, and faulthandler's."""

import re
from collections.abc import Iterable, Iterator

_Numbered = tuple[int, str]

_RULE = re.compile(r"(?:_ ){10}|_{3,200} .{1,300} _{3}")
_ENTRY_END = re.compile(r"(\S{1,300}\.py):(\d{1,7}):(?: \w{1,80})? ?")
_DEFINITION = re.compile(r" {4,40}(?:async )?def (\w{1,100})\(")
_LONGEST_ENTRY = 400
_DUMPED = re.compile(r' {0,8}File "([^"]{1,400})", line (\d{1,7}) in (\S{1,100})')


def with_pytest_frames(lines: Iterable[_Numbered]) -> Iterator[_Numbered]:
    """pytest lists a function, then the error, and only then the frame. Put the frame first."""
    entry: list[_Numbered] | None = None
    for number, text in lines:
        if _RULE.match(text) or (entry and len(entry) > _LONGEST_ENTRY):
            yield from entry or ()
            entry = []
        elif entry is None:
            yield number, text
        elif end := _ENTRY_END.fullmatch(text):
            is_listing = any(source.startswith(">  ") for _, source in entry)
            yield from _reordered(entry, end) if is_listing else [*entry, (number, text)]
            entry = []
        else:
            entry.append((number, text))
    yield from entry or ()


def _reordered(entry: list[_Numbered], end: re.Match[str]) -> Iterator[_Numbered]:
    names = (found[1] for _, text in entry if (found := _DEFINITION.match(text)))
    shown = [(number, text) for number, text in entry if text.startswith((">  ", "E  "))]
    yield shown[0][0], f"{end[1]}:{end[2]}: in {next(names, '<module>')}"
    yield from shown


def dumped_frame(text: str) -> re.Match[str] | None:
    """faulthandler's frames lack a comma before `in`. The groups are file, line and function."""
    return _DUMPED.fullmatch(text)
