"""Workers that together need more commit or RAM than there is."""

from collections.abc import Iterator

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.stacks import RUNS_SCRIPT, SERVES, STARTS
from importweight.crashlog.rules import last_words, signs
from importweight.crashlog.rules.module_level_work import module_level_statement
from importweight.crashlog.rules.suspicion import Suspicion, evidence
from importweight.findings.catalogue import cure_for
from importweight.model.explanation import Confidence

_CURE = cure_for("memory-limit")
_AT_MODULE_LEVEL = cure_for("memory-limit", "statement")


def find(log: Log) -> Iterator[Suspicion]:
    if words := last_words.killed_by_ray(log):
        cause = "Ray killed workers because their node was running out of memory."
        cure = cure_for("memory-limit", "ray")
        yield Suspicion("memory-limit", "certain", cause, cure, (words,), measurable=False)
    for failure in log.failures:
        yield from _from_exception(failure, log)
    if log.processes.parallel and (words := last_words.allocation_failed(log)):
        cause = "Native code could not get memory and ended a process of a job with workers."
        yield Suspicion("memory-limit", "likely", cause, _CURE, (words,))
    yield from _from_signal(log)


def _from_exception(failure: LoggedError, log: Log) -> Iterator[Suspicion]:
    stack = failure.stack
    exhausted = signs.out_of_memory(failure)
    if stack.in_worker and stack.importing:
        if exhausted or failure.says("dll load failed|winerror 1114|error loading .{0,300}dll"):
            yield _at_import(failure, log, exhausted)
        return
    # No number of workers explains one array that is larger than any machine.
    if not exhausted or failure.says("allocate [0-9.]+ [tpe]ib"):
        return
    paging = signs.paging_file_full(failure)
    if paging and (failure.says("shared event") or stack.innermost(signs.SHARES)):
        return
    if failure.kind == "MemoryError" and (signs.sending(failure) or stack.starting):
        return
    confidence: Confidence = "likely"
    if stack.in_worker:
        cause = "A worker ran out of memory at its work. All workers draw on the same memory."
    elif stack.find(signs.LAUNCHES):
        cause = "The system had no memory left to start another worker."
    elif paging and not stack.frames:
        cause = (
            "Windows ran out of commit (RAM plus the paging file). The usual reason is that each "
            "worker repeats the script's imports."
        )
    elif not stack.whole and (stack.importing or (paging and not stack.own)):
        confidence = "likely" if log.processes.parallel else "possible"
        cause = (
            "A process ran out of memory. The start of its traceback is missing, so the log "
            "cannot tell whether it was one of several workers."
        )
    elif log.processes.parallel:
        confidence = "possible"
        cause = "The parent ran out of memory in a job whose workers hold their share of it."
    else:
        return
    shown = evidence(failure, stack.find(SERVES | signs.LAUNCHES))
    yield Suspicion("memory-limit", confidence, cause, _CURE, shown, stack.own)


def _at_import(failure: LoggedError, log: Log, exhausted: bool) -> Suspicion:
    stack, processes = failure.stack, log.processes
    several = processes.workers_source == "failed" and (processes.workers or 0) > 1
    who = f"{processes.workers} workers" if several else "A worker"
    paging = next(filter(signs.paging_file_full, log.failures), None)
    what = "commit (RAM plus the paging file)" if paging else "memory"
    cause = f"{who} ran out of {what} while importing. Each worker repeats the script's imports."
    if not exhausted:
        cause = (
            "A worker could not load a DLL while importing. When the parent has loaded the same "
            "DLL, the usual reason is that the workers have used up RAM and the paging file."
        )
    # The outermost line is the one to change: all the others are below it.
    frame = next((frame for frame in stack.frames if frame.first_party), None)
    marker = stack.find(RUNS_SCRIPT) or stack.find(STARTS | SERVES)
    quotes = [*(item.quote for item in (marker, frame, failure, paging) if item)]
    shown = tuple(sorted(dict.fromkeys(quotes), key=lambda quote: quote.line))
    confidence: Confidence = "certain" if exhausted else "likely"
    is_work = frame is not None and not stack.tangled and frame == module_level_statement(stack)
    cure = _AT_MODULE_LEVEL if is_work else _CURE
    return Suspicion("memory-limit", confidence, cause, cure, shown, frame)


def _from_signal(log: Log) -> Iterator[Suspicion]:
    killed, killer = log.processes.ended("killed"), last_words.killed_for_memory(log)
    shown = tuple(dict.fromkeys(filter(None, (killed, killer))))
    senders = (last_words.foreign_reason, last_words.fork_aborted, last_words.worker_timed_out)
    if not shown or (not killer and any(sender(log) for sender in senders)):
        return
    parallel = log.processes.parallel
    who = "A process of the job" if parallel else "A process, in a log that shows no workers,"
    if killer:
        cause = f"{who} was killed for lack of memory."
        yield Suspicion("memory-limit", "certain" if parallel else "possible", cause, _CURE, shown)
        return
    yield Suspicion(
        "memory-limit",
        "likely" if parallel else "possible",
        f"{who} was killed by signal 9. That usually means that memory ran out, but the log "
        "cannot tell who sent the signal.",
        f"Look for an out-of-memory kill in `dmesg` or the scheduler's record. {_CURE}",
        shown,
        candidates=(
            "the kernel's out-of-memory killer, or a container's or scheduler's memory limit",
            "a scheduler's time limit, or preemption",
            "a person or a watchdog",
        ),
    )
