"""Telling the exception that ends a traceback by where it stands, whatever it is called."""

import builtins
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from importweight.crashlog.reader.lines import LogLine
from importweight.crashlog.reader.tokens import Token, tokenize

_NAME_AND_MESSAGE = re.compile(
    r"(?P<module>[^\W\d][\w.<>]*\.)?(?P<name>[^\W\d]\w*)(?P<colon>:(?: |$))?"
)
_BUILT_IN = {
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, BaseException)
}


@dataclass
class _LastFrame:
    indent: int
    source: str | None = None


def tokenize_stream(lines: Iterable[LogLine], *, eaten: bool) -> Iterator[Token]:
    """The tokens of one process's lines."""
    frame: _LastFrame | None = None  # Set while a traceback waits for its exception.
    announced = ""
    for line in lines:
        indent = len(line.text) - len(line.text.lstrip())
        tokens = list(tokenize(line, eaten=eaten))
        if frame and (ending := _as_ending(line, indent, tokens, frame, announced)):
            tokens = ending
        for token in tokens:
            if token.kind == "header":
                announced = token.name
            frame = _frame_after(token, indent, frame)
        yield from tokens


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
    # A statement may take several lines. Anything else shows that the traceback was cut off.
    return frame if indent > frame.indent else None


def _as_ending(
    line: LogLine, indent: int, tokens: list[Token], frame: _LastFrame, announced: str
) -> list[Token] | None:
    """The line's tokens, if it names an exception that was not known by its name."""
    first = tokens[0] if tokens else None
    if first is None or first.kind != "text" or indent > frame.indent:
        return None
    found = _NAME_AND_MESSAGE.match(first.text)
    if found is None or not (found["colon"] or found[0] == line.text.strip()):
        return None
    if indent == frame.indent and frame.source is None and not found["colon"]:
        return None  # The indentation is lost, so this may be the frame's source.
    # Python prints a class's module, except for its own and the script's. IPython and rich print
    # none. A bare name needs a second sign, or `Epoch: 3` would end a traceback that was cut off.
    name = found["name"]
    is_raised = (frame.source or "").startswith("raise")
    if not (found["module"] or name in _BUILT_IN or name == announced or is_raised):
        return None
    # The message may name other exceptions, or hold a traceback of its own.
    message = [each.text for each in tokens if each.kind in ("text", "raised")]
    others = [each for each in tokens if each.kind not in ("text", "raised")]
    return [replace(first, kind="raised", name=name, text=" ".join(message)), *others]
