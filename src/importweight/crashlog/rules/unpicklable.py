"""Something sent to or from a worker that pickle cannot take."""

import re
from collections.abc import Iterator

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.stacks import Stack, places
from importweight.crashlog.rules import signs
from importweight.crashlog.rules.suspicion import Suspicion, evidence
from importweight.findings.catalogue import cure_for
from importweight.model.explanation import Confidence

_REFUSED = (
    "(can't|cannot|could not) pickle|(cannot|can't|not) be (pickled|serialized)|not picklable"
    "|can't get local object|no default reduce|only be shared between processes through inherit"
    "|cannot be passed between processes|cannot serialize '|pickling .{0,80} (disallowed|not supp)"
    "|refusing to serialize|created in a fork context is being shared"
)
_RELAYS = places("pool:get", "pool:next", "_base:__get_result", "parallel:_return_or_raise")
_NAME = re.compile(
    r"(?:pickle|local object) (?:local object )?(?:<(?:function|class) )?'?"
    r"((?!local )[\w.<>]{1,100}?)(?:'| objects| at 0x)"
)
_PICKLING_ERRORS = ("TypeError", "AttributeError", "PicklingError", "NotImplementedError")
_REBUILDING_ERRORS = ("TypeError", "AttributeError", "RecursionError", "KeyError")
_KEEPING = re.compile(r"dump|sav(?:e|ing)|copy|clone|cache|checkpoint|serializ|pickle[.r(]", re.I)
_SENDING = re.compile(r"loader|pool|executor|\bprocess\(|worker", re.I)
_UNBUILT = "An object was pickled for another process, which could not rebuild it."


def find(log: Log) -> Iterator[Suspicion]:
    for failure in log.failures:
        frame = failure.stack.own
        if failure.says(signs.MEMORY_ERROR_UNSENT):
            continue
        if confidence := _confidence(failure):
            named = _NAME.search(failure.message)
            what = f"`{named[1]}`" if named else "an object"
            cause = f"What is sent between processes holds {what}, which cannot be pickled."
            cure = cure_for("unpicklable", _case(failure))
            shown = evidence(failure, signs.sending(failure))
            yield Suspicion("unpicklable", confidence, cause, cure, shown, frame)
        elif _from_rebuilding(failure) and (marker := signs.receiving(failure)):
            cure = cure_for("unpicklable", "rebuilding")
            shown = evidence(failure, marker)
            yield Suspicion("unpicklable", "likely", _UNBUILT, cure, shown, frame)


def _from_rebuilding(failure: LoggedError) -> bool:
    return failure.kind in _REBUILDING_ERRORS and not failure.says(signs.NOT_FOUND)


def _confidence(failure: LoggedError) -> Confidence | None:
    stack, refused = failure.stack, failure.says(_REFUSED)
    if signs.sending(failure) or failure.unsent:
        if refused:
            return "certain"
        raised_by_pickling = failure.kind in (*_PICKLING_ERRORS, "RecursionError")
        return "likely" if raised_by_pickling and not stack.tangled else None
    if not refused:
        return None
    if failure.chained and failure.says("could not pickle the task"):
        return "possible"  # joblib says so whatever went wrong, and the error before it says what.
    if stack.innermost(_RELAYS | signs.LAUNCHES):
        return "likely"
    return _without_senders_frames(stack)


def _without_senders_frames(stack: Stack) -> Confidence | None:
    """People trim the middle of a traceback. Saving and copying pickle too, and say so."""
    nearest = filter(None, (stack.own, *stack.below_own))
    if any(_KEEPING.search(f"{frame.function} {frame.source}") for frame in nearest):
        return None
    return "likely" if any(_SENDING.search(frame.source) for frame in stack.frames) else "possible"


def _case(failure: LoggedError) -> str:
    if failure.says("not the same object as"):
        return "redefined"
    if failure.says("lambda|local object|<locals>|<function|<class"):
        return "local"
    if failure.says("fork context"):
        return "context"
    if failure.says("through inheritance"):
        return "inherited"
    return ""
