"""Cutting lines into headers, frames, exceptions and plain text, wherever in a line they start."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from importweight.crashlog.reader.frames import LoggedFrame, new_frame
from importweight.crashlog.reader.layouts import dumped_frame
from importweight.crashlog.reader.lines import LogLine
from importweight.model.explanation import Quote

_LONGEST_TEXT = 2000
_LONGEST_QUOTE = 240
_MOST_PER_LINE = 2000
_MOST_NAMES = 16

_LANDMARK = re.compile(
    r"(?P<header>Traceback \(most(?: recent(?: call(?: last\):?)?)?)?)"
    r"|(?P<link>During handling of the(?: above|$)|The above exception was)"
    r'|File ?"{1,2}(?P<file>[^"]{0,400})"{1,2}, ?line (?P<line>\d{1,7})'
    r"(?:,? in(?: (?!File )(?P<function>[\w<>.*\\]{1,100}))?)?"
)
_PATH = r"(?P<file>(?:[A-Za-z]:)?[^\s:\"'(][^:\"]{0,300}?\.py|<[\w .-]{1,80}>)"
_FUNCTION = r"(?P<function>[\w<>.]{1,100})"
# IPython 8, its cells, IPython 7, then rich and pytest.
_OTHER_FRAMES = tuple(
    map(
        re.compile,
        (
            rf"File {_PATH}:(?P<line>\d{{1,7}})(?:,? in ?{_FUNCTION}?|$)",
            rf"(?P<file>(?:Cell|Input) In ?\[\d{{1,6}}\])(?:, line (?P<line>\d{{1,7}}))?"
            rf"(?:, in (?!<){_FUNCTION})?",
            rf"{_PATH} in(?: {_FUNCTION}?(?:\(.*)?)?$",
            rf"{_PATH}:(?P<line>\d{{1,7}}):? in {_FUNCTION}$",
        ),
    )
)
_LISTING = re.compile(r"(?P<current>-{1,8}> ?|❱ {0,6})?(?P<line>\d{1,6})(?: +│?|$)")
# These are known anywhere in a line. Any other is known by its place: see `endings`.
_SUFFIX = re.compile(
    r"Error|Exception|Interrupt|SystemExit|BrokenProcessPool|RemoteTraceback|KilledWorker"
)
_NAME_BEFORE = re.compile(r"[\w.]{0,120}")
_CLASS = re.compile(r"[A-Z][A-Za-z]*$")
_KEYWORD_BEFORE = re.compile(r"\b(?:raise|except|class|import|Caught) $")
_REASON = re.compile(r"Reason: ['\"]{0,2}([A-Za-z]{1,60})\(")


class Token(Struct, frozen=True):
    kind: Literal["header", "link", "frame", "raised", "reason", "listing", "dumped", "text"]
    """A `reason` is why a pool could not send a result; a `listing` is a numbered source line;
    `dumped` is a frame that faulthandler printed, innermost first."""
    line: int
    text: str = ""
    name: str = ""
    """The exception's class."""
    frame: LoggedFrame | None = None
    source_line: int | None = None
    """For the listing's line that was running: its number."""
    leading: bool = True
    """False if other text stands before it on its line."""


def looks_eaten(lines: list[LogLine]) -> bool:
    """Whether Markdown has swallowed `<module>` and underscores."""
    return any(line.text.endswith((", in", ", in init", ", in iter")) for line in lines)


def tokenize(line: LogLine, *, eaten: bool) -> Iterator[Token]:
    text = line.text.strip()
    if not text:
        yield Token("text", line.number)
        return
    if dumped := dumped_frame(text):
        shown = quote(line.number, text)
        frame = new_frame(dumped[1], int(dumped[2]), dumped[3], shown, eaten=eaten)
        yield Token("dumped", line.number, frame=frame)
        return
    at = 0
    for found in islice(_LANDMARK.finditer(text), _MOST_PER_LINE):
        before, at = text[at : found.start()], found.end()
        if found["header"] and re.fullmatch(r"\w+ +", before):  # IPython names the exception here.
            yield Token("header", line.number, name=before.strip())
            continue
        yield from split_at_exceptions(line.number, before)
        if found["header"]:
            yield Token("header", line.number)
        elif found["link"]:
            yield Token("link", line.number)
        else:
            yield _frame(found, line.number, eaten)
    if at == 0 and (whole := _whole_line(line.number, text, eaten)):
        yield whole
    else:
        yield from split_at_exceptions(line.number, text[at:])


def quote(line: int, text: str) -> Quote:
    text = " ".join(text.split())
    return Quote(line, text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def _frame(found: re.Match[str], number: int, eaten: bool) -> Token:
    line = found.groupdict().get("line")
    frame = new_frame(
        found["file"],
        int(line) if line else None,
        found["function"] or "",
        quote(number, found[0]),
        eaten=eaten,
    )
    return Token("frame", number, frame=frame)


def _whole_line(number: int, text: str, eaten: bool) -> Token | None:
    """The frames and source lines of tracebacks that the interpreter did not format itself."""
    if listing := _LISTING.match(text):
        running = int(listing["line"]) if listing["current"] else None
        source = text[listing.end() :][:_LONGEST_TEXT].strip(" │")
        return Token("listing", number, source, source_line=running)
    if len(text) < 800 and (".py" in text or text.startswith(("Cell", "Input", "<", "File <"))):
        for pattern in _OTHER_FRAMES:
            if found := pattern.match(text):
                return _frame(found, number, eaten)
    return None


def split_at_exceptions(number: int, text: str) -> Iterator[Token]:
    """Split text that holds no frame at each exception's name."""
    text = text.strip()
    if len(text) > _LONGEST_TEXT:
        # A pool prints the whole result, and only then why it could not be sent.
        text = f"{text[: _LONGEST_TEXT // 2]} ... {text[-_LONGEST_TEXT // 2 :]}"
    reason = _REASON.search(text)
    body = text[: reason.start()] if reason else text
    names = list(_exception_names(body))
    if before := body[: names[0][0] if names else len(body)].strip():
        yield Token("text", number, before)
    for start, name in names:
        leading = not re.search(r"[A-Za-z]{2}\W* $", body[max(0, start - 8) : start])
        yield Token("raised", number, body[start:], name, leading=leading)
    if reason:
        yield Token("reason", number, text[reason.start() :], reason[1])


def _exception_names(text: str) -> Iterator[tuple[int, str]]:
    """Where each reported exception starts, with its module, and its name.

    Interleaving glues names to each other and to source, as in `MemoryErrorfrom x import y`.
    """
    floor = 0
    for suffix in islice(_SUFFIX.finditer(text), _MOST_NAMES):
        backwards = _NAME_BEFORE.match(text[floor : suffix.start()][::-1])
        start = suffix.start() - (backwards.end() if backwards else 0)
        name = _CLASS.search(text, start, suffix.end())
        if name is None or name[0] == "Error":
            continue
        is_glued_to_a_word = name.start() > start and text[name.start() - 1] not in "._"
        if is_glued_to_a_word:
            start = name.start()
        after = text[suffix.end() :]
        if _is_only_named(text, start, name[0], after) or not _is_reported(name[0], after):
            continue
        yield start, name[0]
        floor = suffix.end()
        if re.match(r": [^:]", after):
            return  # The rest is the message, which may name other exceptions.


def _is_only_named(text: str, start: int, name: str, after: str) -> bool:
    """By source code that raises, catches or imports it, or by another error's message."""
    if after.startswith("'>") or text.startswith("builtins.", start):
        return True  # That is how pickle speaks of a class.
    before = text[max(0, start - 10) : start]
    # One worker's `import ` may run into another's error. Nobody imports a MemoryError.
    if after.startswith(": ") or re.fullmatch(r"(?!OutOf)\w+MemoryError", name):
        before = before.removesuffix("import ")
    is_operand = before.rstrip().endswith(("(", "[", "=")) and not after.startswith(":")
    return is_operand or bool(_KEYWORD_BEFORE.search(before)) or text.startswith("except ")


def _is_reported(name: str, after: str) -> bool:
    if re.match(r":|[`*\"']*$| +Traceback|[\w.]*(?:Error|Exception)", after):
        return True
    # A MemoryError has no message, so another worker's text may follow it at once.
    return name.endswith("MemoryError") and not re.match(r"[(),]| [a-z]", after)
