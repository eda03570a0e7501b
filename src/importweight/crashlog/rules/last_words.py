"""What native code and schedulers print as they end a process, where Python raises nothing."""

from importweight.crashlog.reader.log import Log
from importweight.model.explanation import Quote

_KILLED_FOR_MEMORY = (
    r"oom[-_]kill|OOMKilled|[Oo]ut of memory: Kill|node running low on memory|TERM_MEMLIMIT"
    r"|(?i:exceeded (?:\d+% |job |step )?memory (?:limit|budget))|: Out Of Memory$"
)
_ALLOCATION_FAILED = (
    r"instance of '(?:std::|St9)bad_alloc|LLVM ERROR: out of memory"
    r"|memory allocation of \d+ bytes failed|cannot allocate memory for thread-local"
    r"|Fatal Python error: .{0,80}(?:MemoryError|[Oo]ut of memory|memory allocation failed)"
)
_FOREIGN = (
    r"CANCELLED AT .{0,60}DUE TO (?:TIME LIMIT|PREEMPTION|NODE FAILURE)|TERM_RUNLIMIT"
    r"|job killed: walltime|Watchdog caught collective operation timeout"
)


def killed_for_memory(log: Log) -> Quote | None:
    return log.transcript.find(_KILLED_FOR_MEMORY)


def allocation_failed(log: Log) -> Quote | None:
    return log.transcript.find(_ALLOCATION_FAILED)


def foreign_reason(log: Log) -> Quote | None:
    """A reason for the job's end that has nothing to do with its workers."""
    return log.transcript.find(_FOREIGN)


def before_abort(log: Log) -> Quote | None:
    return log.transcript.find(r"^what\(\):|panicked at|Check failed: |Assertion .{1,200} failed")
