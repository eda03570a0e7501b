"""Kinds of failure that are only a message and its cure, and the search for them in a log.

The kinds themselves are the rows of `known_kinds`.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.frames import LoggedFrame
from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.stacks import RUNS_SCRIPT, SERVES, Places
from importweight.crashlog.rules.signs import PICKLES, REBUILDS_TENSOR, SHARES
from importweight.crashlog.rules.suspicion import Suspicion, evidence
from importweight.findings.catalogue import cure_for
from importweight.model.explanation import Confidence, Quote
from importweight.model.findings import Code

_SHOWS_WHO_FAILED = SERVES | RUNS_SCRIPT | PICKLES | REBUILDS_TENSOR | SHARES

_Found = tuple[tuple[Quote, ...], LoggedFrame | None]
"""The evidence, and the user's line."""


class Raised(NamedTuple):
    """An exception. It must meet every condition that is given."""

    confidence: Confidence
    says: str = ""
    """A pattern for its name and message, as `LoggedError.says` takes it."""
    at: Places = frozenset()
    """Its traceback passes through one of these."""
    when: Callable[[LoggedError, Log], bool] = lambda error, log: True

    def find(self, log: Log) -> _Found | None:
        """The first that fits. One that a sentence merely names comes last."""
        for error in sorted(log.failures, key=lambda error: error.mentioned):
            if error.says(self.says) and self.when(error, log):
                deciding = error.stack.find(self.at or _SHOWS_WHO_FAILED)
                if deciding or not self.at:
                    return evidence(error, deciding), error.stack.own
        return None


class Printed(NamedTuple):
    """Words that native code or a launcher prints, with no exception."""

    confidence: Confidence
    says: str
    """A pattern, as `Transcript.says` takes it."""
    when: Callable[[Log], bool] = lambda log: True

    def find(self, log: Log) -> _Found | None:
        words = log.transcript.says(self.says)
        return ((words,), None) if words and self.when(log) else None


class Kind(NamedTuple):
    code: Code
    cause: str
    shown_by: list[Raised | Printed]
    """Any one is enough."""
    case: str = ""
    """Which of the code's cures in the catalogue applies."""
    candidates: tuple[str, ...] = ()
    measurable: bool = True

    def find(self, log: Log) -> Iterator[Suspicion]:
        cure = cure_for(self.code, self.case)
        for sign in self.shown_by:
            if found := sign.find(log):
                shown, frame = found
                yield Suspicion(
                    self.code,
                    sign.confidence,
                    self.cause,
                    cure,
                    shown,
                    frame,
                    self.candidates,
                    measurable=self.measurable,
                )
