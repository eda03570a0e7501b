"""What a job printed, searchable as one text: native libraries and launchers raise nothing."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from msgspec import Struct

from importweight.crashlog.reader.tokens import Token, quote
from importweight.model.explanation import Quote


class Transcript(Struct, frozen=True):
    text: str
    """Without frames, and without source that merely stands near a failing line."""
    starts: tuple[int, ...]
    tokens: tuple[Token, ...]

    def matches(self, pattern: str) -> Iterator[re.Match[str]]:
        return re.finditer(pattern, self.text, re.MULTILINE)

    def find(self, pattern: str) -> Quote | None:
        """The first line that matches."""
        found = re.search(pattern, self.text, re.MULTILINE)
        return self.quote_at(found) if found else None

    def says(self, phrase: str) -> Quote | None:
        """As `find`, but the log may fold a line wherever the pattern has a space or a dot."""
        return self.find(folded(phrase))

    def quote_at(self, found: re.Match[str]) -> Quote:
        token = self.tokens[bisect_right(self.starts, found.start()) - 1]
        return quote(token.line, token.text)


def folded(phrase: str) -> str:
    """A pattern for `phrase` on one line or on several. It must have no space inside a set."""
    # The space is lost where a line that was folded at it is taken for one cut in a word.
    return "(?s:" + phrase.replace(" ", r"(?:\s?)") + ")"


def new_transcript(tokens: list[Token]) -> Transcript:
    spoken = sorted(
        (
            token
            for token in tokens
            if token.text and (token.kind != "listing" or token.source_line)
        ),
        key=lambda token: token.line,
    )
    starts = accumulate((len(token.text) + 1 for token in spoken), initial=0)
    return Transcript("\n".join(token.text for token in spoken), tuple(starts), tuple(spoken))
