"""A class, function or global that the parent has and a fresh worker lacks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.stacks import RUNS_SCRIPT, SERVES
from importweight.crashlog.rules import signs
from importweight.crashlog.rules.suspicion import Suspicion, evidence
from importweight.findings.catalogue import cure_for
from importweight.model.explanation import Confidence

_NAME = re.compile(r"(?:attribute|name|named) '([\w.]{1,80})'")
# A worker that has imported a script calls it __mp_main__.
_NO_SCRIPT = "built-in|BuiltinImporter|module '__main__' has no"


class _Missing(NamedTuple):
    confidence: Confidence
    cause: str
    case: str
    """Which of the catalogue's cures applies."""


def find(log: Log) -> Iterator[Suspicion]:
    for failure in log.failures:
        if missing := _judge(failure, log):
            stack = failure.stack
            shown = evidence(failure, stack.find(signs.UNPICKLES | SERVES | RUNS_SCRIPT))
            cure = cure_for("missing-in-worker", missing.case)
            yield Suspicion(
                "missing-in-worker", missing.confidence, missing.cause, cure, shown, stack.own
            )


def _judge(failure: LoggedError, log: Log) -> _Missing | None:
    if failure.says(signs.NOT_FOUND) and _was_receiving(failure, log):
        return _in_what_was_sent(failure, log)
    if failure.stack.find(RUNS_SCRIPT):
        return _at_module_level(failure)
    return _at_work(failure, log)


def _name_in(failure: LoggedError) -> str:
    named = _NAME.search(failure.message)
    return f"`{named[1]}`" if named else "a class or function"


def _in_what_was_sent(failure: LoggedError, log: Log) -> _Missing:
    name = _name_in(failure)
    if failure.says("no module named"):
        cause = f"A worker cannot import {name}, the module of an object that it was sent."
        return _Missing("certain", cause, "module")
    confidence: Confidence = "certain" if failure.stack.frames else "likely"
    if log.processes.interactive or failure.says(_NO_SCRIPT):
        cause = f"A worker cannot find {name}, which exists only in a notebook or console."
        return _Missing(confidence, cause, "console")
    cause = f"A worker cannot find {name}, which importing its module does not define."
    return _Missing(confidence, cause, "")


def _at_module_level(failure: LoggedError) -> _Missing | None:
    """The parent got past this line, or it would have started no worker."""
    name = _name_in(failure)
    if failure.kind == "NameError":
        cause = f"Module-level code uses {name}, which the parent has and a worker does not."
        return _Missing("likely", cause, "module level")
    if failure.kind == "ModuleNotFoundError":
        cause = f"A worker cannot import {name}, although its parent got past that line."
        return _Missing("likely", cause, "module")
    return None


def _at_work(failure: LoggedError, log: Log) -> _Missing | None:
    stack, method = failure.stack, log.processes.start_method
    if failure.kind != "NameError" or not stack.in_worker or stack.starting:
        return None
    # A forked worker has all the parent's globals, and Python's own hint points to a typo.
    if method == "fork" or failure.says("did you (mean|forget)"):
        return None
    cause = (
        f"A worker has no global {_name_in(failure)}. If only guarded code sets it, a spawned "
        "worker never gets it; if nothing does, this is an ordinary bug."
    )
    return _Missing("likely" if method == "spawn" else "possible", cause, "global")


def _was_receiving(failure: LoggedError, log: Log) -> bool:
    """Loading a plain file prints the same messages, in a worker too."""
    stack = failure.stack
    if not stack.frames:
        return failure.says("mp_main") or (log.processes.parallel and failure.says("'main'"))
    frame = stack.innermost(signs.UNPICKLES)
    return frame is not None and (stack.tangled or not stack.importing or frame is stack.frames[-1])
