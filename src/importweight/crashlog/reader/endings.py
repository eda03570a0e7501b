"""Telling the exception that ends a traceback by where it stands, whatever it is called."""

import builtins
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from importweight.crashlog.reader.lines import LogLine
from importweight.crashlog.reader.tokens import Token, split_at_exceptions, tokenize

_NAME = re.compile(r"(?P<module>[^\W\d][\w.<>]*\.)?(?P<name>[^\W\d]\w*)(?P<colon>:(?: |$))?")
_MOST_LINES_BETWEEN = 12
"""From a frame's source to the exception. A statement may take several lines, or be folded."""


@dataclass
class _LastFrame:
    indent: int
    source: str | None = None
    lines_since_source: int = 0


def tokenize_stream(lines: Iterable[LogLine], *, eaten: bool) -> Iterator[Token]:
    """The tokens of one process's lines."""
    frame: _LastFrame | None = None  # Set while a traceback waits for its exception.
    announced = ""
    for line in lines:
        text = line.text.strip()
        indent = len(line.text) - len(line.text.lstrip())
        tokens = list(tokenize(line, eaten=eaten))
        if not frame and not indent and tokens and _is_plain_listing(tokens[0]):
            # Away from any frame, this is a line that was folded just before a number.
            tokens = list(split_at_exceptions(line.number, text))
        elif frame and tokens and tokens[0].kind == "text":
            # A message, or the source that raises it, may name other exceptions.
            words = " ".join(each.text for each in tokens if each.kind in ("text", "raised"))
            others = [each for each in tokens if each.kind not in ("text", "raised")]
            if frame.source is None and re.fullmatch(r"raise [\w.]+\(.*\)", text):
                tokens = [Token("text", line.number, words), *others]
            elif name := _exception_in(text, indent, frame, announced):
                tokens = [Token("raised", line.number, words, name), *others]
        for token in tokens:
            if token.kind == "header":
                announced = token.name
            frame = _frame_after(token, indent, frame)
        yield from tokens


def _is_plain_listing(token: Token) -> bool:
    return token.kind == "listing" and token.source_line is None


def _frame_after(token: Token, indent: int, frame: _LastFrame | None) -> _LastFrame | None:
    if token.kind == "frame":
        return _LastFrame(indent)
    if frame is None or token.kind not in ("text", "listing"):
        return None
    if token.kind == "listing":
        return _LastFrame(frame.indent, token.text) if token.source_line else frame
    if not re.search(r"\w", token.text):
        return frame  # A blank line, carets or the edge of a box.
    if frame.source is None:
        return _LastFrame(frame.indent, token.text)
    if frame.lines_since_source == _MOST_LINES_BETWEEN:
        return None
    return _LastFrame(frame.indent, frame.source, frame.lines_since_source + 1)


def _exception_in(text: str, indent: int, frame: _LastFrame, announced: str) -> str | None:
    found = _NAME.match(text)
    if found is None or indent > frame.indent:
        return None
    if not found["colon"]:
        # A name alone may be source that has lost its indentation, or a word of prose.
        is_in_place = frame.lines_since_source == 0 and (frame.source or indent < frame.indent)
        if found[0] != text or not is_in_place:
            return None
    # Python prints a class's module, except for its own and the script's. IPython and rich print
    # none. A bare name needs a second sign, or `Epoch: 3` would end a traceback that was cut off.
    name = found["name"]
    is_raised = (frame.source or "").startswith("raise")
    if found["module"] or is_built_in(name) or name == announced or is_raised:
        return name
    return None


def is_built_in(exception: str) -> bool:
    found = getattr(builtins, exception, None)
    return isinstance(found, type) and issubclass(found, BaseException)
