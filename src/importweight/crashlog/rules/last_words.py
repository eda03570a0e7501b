"""What native code and schedulers print as they end a process, where several rules need it."""

from importweight.crashlog.reader.log import Log
from importweight.model.explanation import Quote

FORK_ABORTED = (
    r"in another thread when fork\(\) was called|objc_?initializeAfterForkError"
    r"|process has forked and you cannot use this CoreFoundation|crashed on child side of fork"
)
THREADS_FORBIDDEN = (
    r"(?:pthread_?create|Thread creation|OMP: System error).{0,80} Operation not permitted"
    r"|ThreadPoolBuildError.{0,60} code: 1,"
)
WORKER_TIMED_OUT = r"WORKER TIMEOUT \(pid"
# Docker and the kernel print the same names in settings, and with a count of 0 or with `false`.
_KILLED_FOR_MEMORY = (
    r"(?<!\b0\s)(?:oom[-_]kill(?:er|ed)?|OOMKilled)\b(?!-disable|\W{1,4}(?:0|[Ff]alse)\b)"
    r"|[Oo]ut of memory: Kill|TERM_MEMLIMIT"
    r"|(?i:exceeded (?:\d+% |job |step )?memory (?:limit|budget))|: Out Of Memory$"
)
_FOREIGN = (
    r"CANCELLED AT .{0,60}DUE TO (?:TIME LIMIT|PREEMPTION|NODE FAILURE)|TERM_RUNLIMIT"
    r"|job killed: walltime|Watchdog caught collective operation timeout"
)


def killed_for_memory(log: Log) -> Quote | None:
    return log.transcript.says(_KILLED_FOR_MEMORY)


def killed_for_another_reason(log: Log) -> Quote | None:
    return log.transcript.says(f"{_FOREIGN}|{FORK_ABORTED}|{WORKER_TIMED_OUT}")


def foreign_reason(log: Log) -> Quote | None:
    """A reason for the job's end that has nothing to do with its workers."""
    return log.transcript.says(_FOREIGN)


def before_abort(log: Log) -> Quote | None:
    return log.transcript.find(r"^what\(\):|panicked at|Check failed: |Assertion .{1,200} failed")
