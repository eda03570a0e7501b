"""Messages that look like failures and are none."""

from collections.abc import Iterator

from msgspec.structs import replace

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.transcript import new_transcript
from importweight.model.explanation import Quote

LEAKED = r"There appear to be \d+ leaked"
_WARNINGS = {
    LEAKED: "The warning about leaked objects on line {line} is harmless in itself. It says that "
    "a process ended without cleaning up, and not why.",
    r"current process just got forked, after parallelism": "The warning from tokenizers on line "
    "{line} is harmless. Set `TOKENIZERS_PARALLELISM=false` to silence it.",
}


def in_cleanup(failure: LoggedError) -> bool:
    """Python ignored it, as a finalizer shut down workers that were no longer needed."""
    crashed = failure.says("killed by signal: (?!terminated)")
    return failure.ignored and failure.stack.handling_workers and not crashed


def without_cleanup(log: Log) -> Log:
    """The log as if those errors had not been printed."""
    ignored = list(filter(in_cleanup, log.failures))
    if not ignored:
        return log
    lines = {line for failure in ignored for line in _lines_of(failure, log)}
    return replace(
        log,
        failures=tuple(failure for failure in log.failures if not in_cleanup(failure)),
        transcript=new_transcript([t for t in log.transcript.tokens if t.line not in lines]),
        processes=replace(
            log.processes,
            exits=tuple(each for each in log.processes.exits if each.quote.line not in lines),
        ),
    )


def _lines_of(failure: LoggedError, log: Log) -> range:
    # Two lines stand before the frames: the notice that Python ignores the error, and the header.
    first, last = failure.stack.frames[0].quote.line - 2, failure.quote.line
    # What follows the error may be another failure, unless it is the folded end of this one.
    if failure.says("killed by signal"):
        following = (each for each in log.transcript.tokens if last < each.line <= last + 2)
        last = next((each.line for each in following if each.text.endswith("Terminated.")), last)
    return range(first, last + 1)


def notes(log: Log, quoted: set[Quote]) -> Iterator[str]:
    """`quoted` is the evidence of the findings, which is not harmless wherever it was raised."""
    ignored = (f for f in log.failures if in_cleanup(f) and f.quote not in quoted)
    if failure := next(ignored, None):
        yield (
            f"The error on line {failure.quote.line} is harmless. It came while workers that were "
            "no longer needed were being shut down, and Python ignored it."
        )
    for words, note in _WARNINGS.items():
        if found := log.transcript.says(words):
            yield note.format(line=found.line)
