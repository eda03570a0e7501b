"""What the system or the Python version adds to a cause and to its cure."""

from msgspec.structs import replace

from importweight.crashlog.command import lean_command
from importweight.crashlog.reader.log import Log
from importweight.crashlog.rules import signs
from importweight.crashlog.rules.suspicion import Suspicion
from importweight.findings.catalogue import (
    ENLARGE_PAGING_FILE,
    FORK_AS_BEFORE,
    GPU_COUNTS_AS_COMMIT,
    NEW_DEFAULT,
    cure_for,
)

_CURED_BY_LEAN = (
    cure_for("memory-limit"),
    cure_for("native-threads", "every pool"),
    cure_for("large-payload"),
    cure_for("shared-memory-limit", "windows"),
)
_NEVER_UNDER_FORK = ("missing-guard", "missing-in-worker", "module-level-work")
# Tasks and results are pickled under `fork` too. What a worker is started with is not.
_PICKLED = ("unpicklable", "large-payload")


def with_circumstances(suspicion: Suspicion, log: Log) -> Suspicion:
    if suspicion.cure in _CURED_BY_LEAN:
        suspicion = replace(suspicion, cure_command=lean_command(log.processes))
    cause, cure = suspicion.cause, suspicion.cure
    if _used_up_commit(suspicion, log):
        return replace(suspicion, cure=f"{cure} {GPU_COUNTS_AS_COMMIT} {ENLARGE_PAGING_FILE}")
    if log.processes.new_default and _fork_avoids(suspicion, log):
        return replace(suspicion, cause=f"{cause} {NEW_DEFAULT}", cure=f"{cure} {FORK_AS_BEFORE}")
    return suspicion


def _used_up_commit(suspicion: Suspicion, log: Log) -> bool:
    if suspicion.code == "shared-memory-limit":
        return any(map(signs.lacks_commit_to_share, log.failures))
    return suspicion.code == "memory-limit" and any(map(signs.paging_file_full, log.failures))


def _fork_avoids(suspicion: Suspicion, log: Log) -> bool:
    if suspicion.code not in _PICKLED:
        return suspicion.code in _NEVER_UNDER_FORK
    stacks = (failure.stack for failure in log.failures if failure.quote in suspicion.evidence)
    return any(stack.starting or stack.find(signs.LAUNCHES) for stack in stacks)
