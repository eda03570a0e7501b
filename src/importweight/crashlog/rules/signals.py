"""What the signal that ended a process says about the reason."""

from collections.abc import Iterator

from importweight.crashlog.reader.log import Log
from importweight.crashlog.rules import last_words
from importweight.crashlog.rules.suspicion import Suspicion
from importweight.findings.catalogue import cure_for
from importweight.model.explanation import Confidence

_SENDERS_OF_SIGNAL_9 = (
    "the kernel's out-of-memory killer, or a container's or scheduler's memory limit",
    "a scheduler's time limit, or preemption",
    "a person or a watchdog",
)


def find(log: Log) -> Iterator[Suspicion]:
    yield from _killed(log)
    bus_error = log.processes.ended("bus")
    if bus_error and log.processes.parallel:
        cause = "A worker died of a bus error, as it does when batches in flight fill /dev/shm."
        cure = cure_for("shared-memory-limit")
        yield Suspicion("shared-memory-limit", "likely", cause, cure, (bus_error,))


def _killed(log: Log) -> Iterator[Suspicion]:
    killed = log.processes.ended("killed")
    killer = last_words.killed_for_memory(log)
    who = "A process of the job"
    if not log.processes.parallel:
        who = "A process, in a log that shows no workers,"

    confidence: Confidence
    candidates: tuple[str, ...]
    if killer:
        confidence, candidates = "certain", ()
        cause = f"{who} was killed for lack of memory."
    elif killed and not last_words.killed_for_another_reason(log):
        confidence, candidates = "likely", _SENDERS_OF_SIGNAL_9
        cause = (
            f"{who} was killed by signal 9. That usually means that memory ran out, but the log "
            "cannot tell who sent the signal: look in `dmesg` or the scheduler's record."
        )
    else:
        return
    if not log.processes.parallel:
        confidence = "possible"
    shown = tuple(dict.fromkeys(filter(None, (killed, killer))))
    cure = cure_for("memory-limit")
    yield Suspicion("memory-limit", confidence, cause, cure, shown, candidates=candidates)
