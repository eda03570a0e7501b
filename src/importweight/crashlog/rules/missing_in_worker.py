"""A class, function or global that the parent has and a fresh worker lacks."""

import re
from collections.abc import Iterator

from importweight.crashlog.reader.failures import Failure
from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.stacks import RUNS_SCRIPT, SERVES
from importweight.crashlog.rules import signs
from importweight.crashlog.rules.suspicion import Suspicion, evidence
from importweight.model.explanation import Confidence

_NAME = re.compile(r"(?:attribute|name|named) '([\w.]{1,80})'")
_LOOKUP = "can't get attribute|module '[^']{1,80}' has no attribute|no module named"
_TO_MODULE = "Move it to a .py file and import it from there."
_TO_TOP = "Define it at module level, outside the guard, or in a module of its own."


def find(log: Log) -> Iterator[Suspicion]:
    for failure in log.failures:
        if found := _judge(failure, log):
            confidence, cause, cure = found
            marker = failure.stack.find(signs.UNPICKLES | SERVES | RUNS_SCRIPT)
            shown = evidence(failure, marker)
            yield Suspicion("missing-in-worker", confidence, cause, cure, shown, failure.stack.own)


def _judge(failure: Failure, log: Log) -> tuple[Confidence, str, str] | None:
    stack = failure.stack
    named = _NAME.search(failure.message)
    name = f"`{named[1]}`" if named else "a class or function"
    if failure.says(_LOOKUP) and _was_receiving(failure, log):
        if failure.says("no module named"):
            cause = f"A worker cannot import {name}, the module of an object that it was sent."
            return "certain", cause, "Make that module importable by name from `sys.path`."
        confidence: Confidence = "certain" if stack.frames else "likely"
        if log.processes.interactive or failure.says("built-in|BuiltinImporter"):
            cause = f"A worker cannot find {name}, which exists only in a notebook or console."
            return confidence, cause, _TO_MODULE
        cause = f"A worker cannot find {name}, which importing its module does not define."
        return confidence, cause, _TO_TOP
    unreadable = failure.kind in ("FileNotFoundError", "OSError") and stack.own is None
    if unreadable and stack.find(RUNS_SCRIPT):
        cause = "A worker has no script to import: the code came from a console or a pipe."
        return "certain", cause, "Save the code as a .py file and run that."
    at_work = failure.kind == "NameError" and stack.in_worker and not stack.starting
    method = log.processes.start_method
    if at_work and method != "fork" and not failure.says("did you (mean|forget)"):
        cause = (
            f"A worker has no global {name}. If only guarded code sets it, a spawned worker never "
            "gets it; if nothing does, this is an ordinary bug."
        )
        cure = "Pass the value as an argument, or set it at module level or in an initializer."
        return "likely" if method == "spawn" else "possible", cause, cure
    return None


def _was_receiving(failure: Failure, log: Log) -> bool:
    """Loading a plain file prints the same messages, in a worker too."""
    stack = failure.stack
    if not stack.frames:
        return failure.says("mp_main") or (log.processes.parallel and failure.says("'main'"))
    frame = stack.innermost(signs.UNPICKLES)
    return frame is not None and (stack.tangled or not stack.importing or frame is stack.frames[-1])
