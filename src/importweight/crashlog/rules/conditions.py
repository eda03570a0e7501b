"""What a row of `known_kinds` may ask of an error or of the log, beyond words and frames."""

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.stacks import RUNS_SCRIPT
from importweight.crashlog.rules import last_words, signs


def job_has_workers(log: Log) -> bool:
    return log.processes.parallel


def a_worker_died(log: Log) -> bool:
    return any(map(signs.reports_death, log.failures))


def threads_are_allowed(log: Log) -> bool:
    return not log.transcript.says(last_words.THREADS_FORBIDDEN)


def without_frames(error: LoggedError, log: Log) -> bool:
    return not error.stack.frames


def in_worker(error: LoggedError, log: Log) -> bool:
    return error.stack.in_worker


def in_job_with_workers(error: LoggedError, log: Log) -> bool:
    return log.processes.parallel


def in_parent_of_workers(error: LoggedError, log: Log) -> bool:
    return log.processes.parallel and not error.stack.in_worker


def in_forked_worker(error: LoggedError, log: Log) -> bool:
    """Or in one of which the log does not say how it was started."""
    return error.stack.in_worker and log.processes.start_method != "spawn"


def while_sending(error: LoggedError, log: Log) -> bool:
    return error.unsent or signs.sending(error) is not None


def no_memory_to_send(error: LoggedError, log: Log) -> bool:
    return signs.is_memory_error(error) and while_sending(error, log)


def no_memory_to_receive(error: LoggedError, log: Log) -> bool:
    stack = error.stack
    # Unpickling imports modules too, and then it is they that take the memory.
    unpickling = not stack.importing and stack.innermost(signs.UNPICKLES) is not None
    return signs.is_memory_error(error) and stack.in_worker and unpickling


def while_sending_to_live_worker(error: LoggedError, log: Log) -> bool:
    """Windows uses the same words for a pipe whose reader has died."""
    starting = [each for each in log.failures if each.stack.starting and not signs.sending(each)]
    return while_sending(error, log) and not any(map(signs.is_own_error, starting))


def no_commit_to_share(error: LoggedError, log: Log) -> bool:
    return signs.lacks_commit_to_share(error)


def before_script(error: LoggedError, log: Log) -> bool:
    """In a new worker that had not yet reached the script's first line."""
    return error.stack.own is None and error.stack.find(RUNS_SCRIPT) is not None


def by_celery_itself(error: LoggedError, log: Log) -> bool:
    """Not by a task that it called."""
    frames = error.stack.frames
    return bool(frames) and frames[-1].function == "fasttracetask"
