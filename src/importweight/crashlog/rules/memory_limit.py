"""Exceptions that show workers needing more commit or RAM together than there is."""

from collections.abc import Iterator

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.stacks import RUNS_SCRIPT, SERVES, STARTS
from importweight.crashlog.rules import signs
from importweight.crashlog.rules.module_level_work import module_level_statement
from importweight.crashlog.rules.suspicion import Suspicion, evidence
from importweight.findings.catalogue import cure_for
from importweight.model.explanation import Confidence

_DLL_NOT_LOADED = "dll load failed|winerror 1114|error loading .{0,300}dll"
_LARGER_THAN_ANY_MACHINE = "allocate [0-9.]+ [tpe]ib"


def find(log: Log) -> Iterator[Suspicion]:
    for failure in log.failures:
        stack = failure.stack
        if stack.in_worker and stack.importing:
            if signs.out_of_memory(failure) or failure.says(_DLL_NOT_LOADED):
                yield _at_import(failure, log)
            continue
        if not signs.out_of_memory(failure) or _has_another_reason(failure):
            continue
        if found := _who_ran_out(failure, log):
            confidence, cause = found
            shown = evidence(failure, stack.find(SERVES | signs.LAUNCHES))
            cure = cure_for("memory-limit")
            yield Suspicion("memory-limit", confidence, cause, cure, shown, stack.own)


def _has_another_reason(failure: LoggedError) -> bool:
    stack = failure.stack
    if failure.says(_LARGER_THAN_ANY_MACHINE):
        return True  # No number of workers explains that.
    was_sharing = failure.says("shared event") or stack.innermost(signs.SHARES)
    if was_sharing and signs.paging_file_full(failure):
        return True  # That is `shared-memory-limit`.
    was_copying = signs.sending(failure) is not None or stack.starting
    return was_copying and failure.kind == "MemoryError"  # That is `large-payload`.


def _who_ran_out(failure: LoggedError, log: Log) -> tuple[Confidence, str] | None:
    """None if nothing suggests that the job had workers."""
    stack, paging = failure.stack, signs.paging_file_full(failure)
    if stack.in_worker:
        return (
            "likely",
            "A worker ran out of memory at its work. All workers draw on the same memory.",
        )
    if stack.find(signs.LAUNCHES):
        return "likely", "The system had no memory left to start another worker."
    if paging and not stack.frames:
        return "likely", (
            "Windows ran out of commit (RAM plus the paging file). The usual reason is that each "
            "worker repeats the script's imports."
        )
    if not stack.whole and (stack.importing or (paging and not stack.own)):
        return "likely" if log.processes.parallel else "possible", (
            "A process ran out of memory. The start of its traceback is missing, so the log "
            "cannot tell whether it was one of several workers."
        )
    if log.processes.parallel:
        return (
            "possible",
            "The parent ran out of memory in a job whose workers hold their share of it.",
        )
    return None


def _at_import(failure: LoggedError, log: Log) -> Suspicion:
    stack = failure.stack
    paging = next(filter(signs.paging_file_full, log.failures), None)
    confidence: Confidence
    if signs.out_of_memory(failure):
        confidence = "certain"
        what = "commit (RAM plus the paging file)" if paging else "memory"
        cause = (
            f"{_failed_workers(log)} ran out of {what} while importing. Each worker repeats the "
            "script's imports."
        )
    else:
        confidence = "likely"
        cause = (
            "A worker could not load a DLL while importing. When the parent has loaded the same "
            "DLL, the usual reason is that the workers have used up RAM and the paging file."
        )
    # The outermost line is the one to change: all the others are below it.
    frame = next((frame for frame in stack.frames if frame.first_party), None)
    marker = stack.find(RUNS_SCRIPT) or stack.find(STARTS | SERVES)
    quotes = dict.fromkeys(item.quote for item in (marker, frame, failure, paging) if item)
    shown = tuple(sorted(quotes, key=lambda quote: quote.line))
    is_work = frame is not None and not stack.tangled and frame == module_level_statement(stack)
    cure = cure_for("memory-limit", "statement" if is_work else "")
    return Suspicion("memory-limit", confidence, cause, cure, shown, frame)


def _failed_workers(log: Log) -> str:
    processes = log.processes
    if processes.workers_source == "failed" and (processes.workers or 0) > 1:
        return f"{processes.workers} workers"
    return "A worker"
