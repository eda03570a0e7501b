"""Assembling tokens into failures: each exception with the frames that led to it."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from importweight.crashlog.reader.frames import LoggedFrame, with_owner_settled
from importweight.crashlog.reader.stacks import Stack, new_stack
from importweight.crashlog.reader.tokens import Token, quote
from importweight.model.explanation import Quote

_MESSAGE_LINES = 4
_MESSAGE_LENGTH = 240
_LONGEST_PAUSE = 60
"""Lines without a frame after which a traceback that never ended is given up."""
_MOST_STRAYS = 100
_FARTHEST_STRAY = 12
_FOLDED_LINES = 4
"""How far apart two lines that were printed together may be, once the first is folded."""


class LoggedError(Struct, frozen=True):
    kind: str
    """The exception's class. Empty if the traceback is cut off before it."""
    message: str
    squeezed: str
    quote: Quote
    stack: Stack
    chained: bool = False
    """Raised while the failure before it was being handled."""
    ignored: bool = False
    """Raised in a finalizer or at exit, as objects were cleaned up."""
    unsent: bool = False
    """The reason that a pool gave for not sending a result."""
    stray: bool = False
    """Loose text among interleaved exceptions, which may be the message of one."""
    mentioned: bool = False
    """Named in the middle of a sentence, with no traceback."""

    def says(self, pattern: str) -> bool:
        """Search the message, blind to case and to what folding and Markdown change."""
        return _compiled(pattern).search(self.squeezed) is not None


def bare_message(lines: list[Token]) -> LoggedError:
    """Nothing shows that it was raised: it may be advice, or a question."""
    text = " ".join(token.text for token in lines)
    shown = quote(lines[0].line, text)
    return LoggedError("", text, squeeze(text), shown, new_stack(()), mentioned=True)


def squeeze(text: str) -> str:
    return re.sub(r"[\s_*`\\]+", "", text).lower()


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub("[ _]", "", pattern).lower())


@dataclass
class _Ending:
    token: Token
    lines: list[str]
    stray: bool = False

    def take(self, text: str) -> bool:
        """Add a line to the message. False if the message ended before it."""
        # Narrow folding makes many lines of a short message.
        is_long = len(self.lines) > _MESSAGE_LINES and sum(map(len, self.lines)) > _MESSAGE_LENGTH
        if is_long or text.startswith("```"):
            return False
        if text:
            self.lines.append(text)
            return True
        # A blank line ends a message, unless that has yet to begin.
        return len(self.lines) == 1 and self.lines[0].endswith(":")


@dataclass
class _Group:
    """One traceback, or several that were printed at the same time."""

    chained: bool = False
    ignored: bool = False
    inside_headless: bool = False
    """It is printed as the message of an exception whose own traceback lost its head."""
    headers: int = 0
    raised: int = 0
    last_line: int = 0
    listening: bool = False
    """The last exception's message may go on."""
    frames: list[LoggedFrame] = field(default_factory=list)
    imports: list[tuple[int, str]] = field(default_factory=list)
    endings: list[_Ending] = field(default_factory=list)

    @property
    def lacks_head(self) -> bool:
        return self.inside_headless or (bool(self.frames) and not self.headers)

    def is_over(self, token: Token) -> bool:
        """Whether `token` begins the next group."""
        if token.kind not in ("header", "frame", "raised"):
            return False
        pause = token.line - self.last_line
        if self.last_line and pause > _LONGEST_PAUSE:
            return True
        if token.kind == "raised":
            is_near, is_tangle = pause <= 3, self.headers > 1
            if is_tangle and is_near:
                return False  # Interleaving doubles and splits names, so they cannot be counted.
            if not is_tangle and not is_near and not token.leading:
                return True  # Prose below a traceback that was cut off.
        return self.raised >= max(self.headers, 1)  # Each traceback has had its exception.

    def add(self, token: Token) -> None:
        if token.kind == "header":
            self.headers += 1
        elif token.frame:
            self.frames.append(token.frame)
        elif token.kind in ("raised", "reason"):
            if token.kind == "raised":
                self.raised += 1
            self.endings.append(_Ending(token, [token.text]))
            if self.headers > 1 and "import " in token.text and "Import" not in token.name:
                self.imports.append((len(self.frames), token.text))
        elif token.kind == "text":
            self._add_text(token)
            return
        elif token.source_line and self.frames:
            self.frames[-1] = replace(self.frames[-1], line=token.source_line, source=token.text)
        self.last_line = token.line
        self.listening = token.kind in ("raised", "reason")

    def _add_text(self, token: Token) -> None:
        text, pause = token.text, token.line - self.last_line
        if self.listening:
            self.listening = self.endings[-1].take(text)
        elif self.frames and not self.frames[-1].source and pause <= _FOLDED_LINES:
            # A table's export leaves a quote or a comma after the frame, which is no source.
            self.frames[-1] = replace(self.frames[-1], source=text if text.strip('",;') else "")
        may_be_tangle = self.headers != 1 and bool(self.frames)
        if may_be_tangle and text and pause < _FARTHEST_STRAY:
            self._add_loose_text(token)

    def _add_loose_text(self, token: Token) -> None:
        """In a tangle, a frame's source and an exception's message may stand far from them."""
        if "import " in token.text:
            self.imports.append((len(self.frames), token.text))
        elif 0 < len(self.endings) < _MOST_STRAYS and not self.listening:
            named = replace(token, name=self.endings[-1].token.name)
            self.endings.append(_Ending(named, [token.text], stray=True))

    def failures(self) -> list[LoggedError]:
        # One process runs a module's line once, so a repeat betrays a tangle that lost its head.
        modules = [(f.path, f.line) for f in self.frames if f.function == "module" and f.path]
        tangled = self.headers > 1 or (not self.headers and len(set(modules)) < len(modules))
        frames = list(map(with_owner_settled, self.frames))
        whole = self.headers > 0 and not self.inside_headless
        stack = new_stack(frames, tangled=tangled, whole=whole, imports=self.imports)
        if self.frames and not self.endings:
            return [LoggedError("", "", "", self.frames[-1].quote, stack, self.chained)]
        return [self._failure(ending, stack) for ending in self.endings]

    def _failure(self, ending: _Ending, stack: Stack) -> LoggedError:
        token, message = ending.token, " ".join(ending.lines)
        shown = quote(token.line, message if token.text.endswith(":") else token.text)
        return LoggedError(
            token.name,
            message,
            squeeze(message),
            shown,
            stack,
            chained=self.chained,
            ignored=self.ignored,
            unsent=token.kind == "reason",
            stray=ending.stray,
            mentioned=not (token.leading or self.frames),
        )


def assemble(tokens: Iterable[Token]) -> list[LoggedError]:
    """The failures of one stream, in order."""
    groups = [_Group()]
    linked, ignored_at = False, -_FOLDED_LINES
    for token in tokens:
        if token.kind == "link":
            linked, groups[-1].listening = True, False
            continue
        if token.kind == "dumped":
            continue
        if groups[-1].is_over(token):
            before = groups[-1]
            inside = token.line == before.last_line and before.lacks_head
            groups.append(_Group(chained=linked, inside_headless=inside))
        if token.kind == "header" and token.line - ignored_at <= _FOLDED_LINES:
            groups[-1].ignored, ignored_at = True, -_FOLDED_LINES
        if token.text.startswith(("Exception ignored", "Error in atexit")):
            ignored_at = token.line
        linked = linked and token.kind not in ("header", "frame")
        groups[-1].add(token)
    return _with_outer_frames([failure for group in groups for failure in group.failures()])


def _with_outer_frames(failures: list[LoggedError]) -> list[LoggedError]:
    """A handled exception's traceback starts at its `try`. The next one shows the way there."""
    for index in range(len(failures) - 1, 0, -1):
        inner, outer = failures[index - 1], failures[index]
        if not outer.chained or inner.stack.tangled or outer.stack.tangled:
            continue
        frames = outer.stack.frames
        if inner.stack.frames and len(frames) < 500 and not inner.stack.in_worker:
            first = inner.stack.frames[0]
            same = [
                at
                for at, frame in enumerate(frames)
                if (frame.path, frame.function) == (first.path, first.function)
            ]
            if same:
                joined = new_stack(frames[: same[-1]] + inner.stack.frames, whole=True)
                failures[index - 1] = replace(inner, stack=joined)
    return failures
