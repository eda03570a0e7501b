"""The Log: all that the rules may know of a crash."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice, pairwise, takewhile

from msgspec import Struct
from msgspec.structs import replace

from importweight.crashlog.reader.endings import tokenize_stream
from importweight.crashlog.reader.excerpt import Excerpt
from importweight.crashlog.reader.failures import LoggedError, assemble, bare_message
from importweight.crashlog.reader.frames import LoggedFrame
from importweight.crashlog.reader.lines import LogLine, clean_lines
from importweight.crashlog.reader.processes import LoggedJob, read_processes
from importweight.crashlog.reader.tokens import Token, looks_eaten
from importweight.crashlog.reader.transcript import Transcript, new_transcript

_MOST_FAILURES = 600
_LAST_LINES = 10


class Log(Struct, frozen=True):
    failures: tuple[LoggedError, ...]
    """In order, without those that only repeat another."""
    transcript: Transcript
    processes: LoggedJob
    crash_site: LoggedFrame | None
    """The user's innermost line in the thread that faulthandler saw crash."""
    shortened: bool
    """True if some errors in the middle of the log went unread."""
    own_modules: frozenset[str] = frozenset()
    """Those in the folder that the job was started from. A saved log does not tell them."""


def read_log(excerpt: Excerpt) -> Log:
    lines = clean_lines(excerpt)
    eaten = looks_eaten(lines)
    lines_by_stream: dict[str, list[LogLine]] = {}
    for line in lines:
        lines_by_stream.setdefault(line.stream, []).append(line)
    streams = [list(tokenize_stream(each, eaten=eaten)) for each in lines_by_stream.values()]
    found = [assemble(tokens) for tokens in streams]
    everything = _ends([failure for failures in found for failure in failures])
    originals = [failure for failures in found for failure in _without_relays(failures)]
    every_token = [token for tokens in streams for token in tokens]
    transcript = new_transcript(every_token)
    return Log(
        tuple(_without_titles(_ends(originals))),
        transcript,
        read_processes(everything, transcript),
        _crash_site(every_token),
        excerpt.dropped_errors or len(originals) > _MOST_FAILURES,
    )


def with_bare_messages(log: Log, lines: int) -> Log:
    """The log's end alone, with each run of so many `lines` of plain text taken for an error."""
    last = log.transcript.tokens[-_LAST_LINES:]
    texts = [token for token in last if token.kind == "text"]
    bare = [bare_message(texts[start : start + lines]) for start in range(len(texts) - lines + 1)]
    return replace(log, failures=tuple(bare), transcript=new_transcript(list(last)))


def _crash_site(tokens: list[Token]) -> LoggedFrame | None:
    onward = dropwhile(lambda token: not token.text.startswith("Current thread 0x"), tokens)
    spoken = (token for token in islice(onward, 1, None) if token.frame or token.text)
    dump = takewhile(lambda token: token.kind == "dumped", spoken)
    return next((token.frame for token in dump if token.frame and token.frame.first_party), None)


def _ends(failures: list[LoggedError]) -> list[LoggedError]:
    ordered = sorted(failures, key=lambda failure: failure.quote.line)
    half = _MOST_FAILURES // 2
    return ordered if len(ordered) <= _MOST_FAILURES else ordered[:half] + ordered[-half:]


def _without_relays(failures: list[LoggedError]) -> Iterator[LoggedError]:
    """A parent raises its worker's exception again, under frames that say nothing of the cause."""
    yield from failures[:1]
    for before, failure in pairwise(failures):
        same = before.kind == failure.kind and before.quote.text[:40] == failure.quote.text[:40]
        if not (same and failure.chained and before.stack.frames):
            yield failure


def _without_titles(failures: list[LoggedError]) -> Iterator[LoggedError]:
    """A report's title and prose name errors without the frames that decide their meaning."""
    reported = not all(failure.mentioned for failure in failures)
    framed = {_opening(failure) for failure in failures if failure.stack.frames}
    for failure in failures:
        repeats = not failure.stack.frames and _opening(failure) in framed
        repeats = repeats or (failure.mentioned and reported)
        if not repeats and failure.kind != "RemoteTraceback":
            yield failure


def _opening(failure: LoggedError) -> tuple[str, str]:
    return failure.kind, re.sub(r"\W", "", failure.quote.text.partition(":")[2])[:12]
