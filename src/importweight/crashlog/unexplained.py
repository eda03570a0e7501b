"""A log with no finding: whether it clears the workers, and what else can be said of it."""

from collections.abc import Iterator

from importweight.crashlog.reader.endings import is_built_in
from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.log import Log
from importweight.crashlog.rules import harmless, last_words, signs
from importweight.findings.catalogue import ENLARGE_PAGING_FILE, NEW_DEFAULT
from importweight.model.explanation import Outcome, Quote

# A count of zero and the name of a measurement, as in `error: 0.31`, report no failure.
_TROUBLE = (
    r"(?i)\b(?<!\bno )(?<!\b0 )(?:error|fatal|critical|fail(?:ed|ure)|abort(?:ed|ing)?"
    r"|panic(?:ked)?|crash(?:ed|ing)?|died|killed|terminated?|segmentation fault|core dumped"
    r"|timed out|cannot|unable to|traceback|out of memory|denied|not permitted"
    r"|exit(?:ed with)? (?:code|status):? -?[1-9]\d*)\b(?![ \w]{0,6}[:=] ?(?:0\b|\d+\.\d))"
)
_ABOUT_A_FILE = "errno (2|13|20|21|28)]"


def outcome_of(log: Log) -> Outcome:
    """`log` holds no harmless errors."""
    if last_words.foreign_reason(log):
        return "other-cause"
    errors = _errors(log)
    if errors and _is_ordinary(errors[-1]):
        crash = log.processes.ended("crash")
        crashed_later = crash and crash.line > errors[-1].quote.line and not log.processes.parallel
        return "unknown" if crashed_later else "other-cause"
    failed = any(not _is_measurement(failure) for failure in log.failures)
    return "unknown" if failed or trouble(log) else "no-failure"


def trouble(log: Log) -> Quote | None:
    """A line outside the tracebacks that speaks of a failure."""
    if log.processes.exits:
        return log.processes.exits[-1].quote
    return log.transcript.find(_TROUBLE) or log.transcript.says(harmless.LEAKED)


def notes(log: Log, outcome: Outcome) -> Iterator[str]:
    errors = _errors(log)
    if last_words.foreign_reason(log):
        yield "The job was ended from outside its workers, by the scheduler or a watchdog."
    elif any(error.says("dataloader timed out") for error in errors):
        yield "A batch came late, and the log cannot tell why. `importweight run` watches workers."
    elif log.failures and not log.failures[-1].kind:
        yield "The last traceback is cut off before its error. Pass the whole log if you can."
    elif any(error.stack.in_worker for error in errors):
        yield from _of_a_workers_error(log, outcome)
    elif any(map(signs.on_gpu, errors)):
        yield "The GPU ran out of memory outside the workers. A smaller batch or model helps."
    elif any(map(signs.out_of_memory, errors)):
        yield "Memory ran out in a process that is no worker, and the log shows no workers."
        if any(map(signs.paging_file_full, errors)):
            yield "On Windows, GPU memory counts as commit too, so a smaller batch or model helps."
            yield ENLARGE_PAGING_FILE
    elif outcome == "unknown":
        yield "Run the job once without workers. If it fails in the same way, they are not why."


def _of_a_workers_error(log: Log, outcome: Outcome) -> Iterator[str]:
    yield "A worker raised this error, but nothing shows that it comes from using workers."
    if outcome == "unknown":
        yield (
            "Run the job once without workers. If the error goes, look for a global that only the "
            "parent sets, or a connection or file that was opened before the workers started."
        )
        if log.processes.new_default:
            yield NEW_DEFAULT


def _errors(log: Log) -> list[LoggedError]:
    return [f for f in log.failures if signs.is_own_error(f) and not _is_measurement(f)]


def _is_measurement(failure: LoggedError) -> bool:
    """Such as `MeanAbsoluteError: 0.31` in a line of progress."""
    return not failure.stack.frames and failure.says(r"^[a-z.]+:-?[0-9]+[.][0-9]")


def _is_ordinary(error: LoggedError) -> bool:
    """Whether the error would be the same in a program without workers."""
    stack = error.stack
    if error.kind == "KeyboardInterrupt" or signs.on_gpu(error) or signs.out_of_memory(error):
        return bool(stack.frames) or signs.on_gpu(error)
    if stack.own is None or stack.handling_workers:
        return False
    if not stack.in_worker:
        return True
    if error.says(_ABOUT_A_FILE):
        return True
    # A library may fail in a worker for what it inherited, and None may be a global left unset.
    return not (_came_from_library(error) or error.says("NoneType"))


def _came_from_library(error: LoggedError) -> bool:
    stack = error.stack
    if stack.below_own:
        return True
    # Native code leaves no frame. It raises a general error, or one of its own.
    is_raised_here = stack.own is not None and stack.own.source.startswith("raise")
    is_specific = is_built_in(error.kind) and error.kind not in ("RuntimeError", "OSError")
    return not (is_raised_here or is_specific)
