"""A worker that ended without a reason in the log, and what the reason may be."""

from collections.abc import Iterator

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.stacks import places
from importweight.crashlog.rules import last_words, signs
from importweight.crashlog.rules.suspicion import Suspicion, evidence
from importweight.crashlog.rules.worker_timeout import server_deaths
from importweight.findings.catalogue import cure_for

_MEMORY = "it ran out of memory, or was killed for that"
_NATIVE = "native code crashed, or called exit"
_GUARD = "the script starts workers from module-level code"
_CELL = "its class or function exists only in the notebook or console"
_UNANSWERED = "uvicorn killed it for not answering the health check within 5 seconds"
_LOST = "it raised an error that went to another stream"


def find(log: Log) -> Iterator[Suspicion]:
    crash = log.processes.ended("crash") if log.processes.parallel else None
    if _has_other_reason(log, crashed=crash is not None):
        return
    if cut := next(filter(signs.payload_cut_short, log.failures), None):
        yield from _parent_failed(cut)
        return
    noticed = [f for f in log.failures if signs.reports_death(f) or signs.pipe_broke(f)]
    if not noticed and not crash:
        return
    site = log.crash_site
    quotes = {crash, last_words.before_abort(log), site.quote if site else None}
    if noticed:
        quotes.update(evidence(noticed[-1]))
    shown = tuple(sorted(filter(None, quotes), key=lambda quote: (quote.line, quote.text)))
    cause, candidates = _reasons(log, noticed)
    cure = cure_for("worker-died", "at line" if site else "")
    yield Suspicion("worker-died", "certain", cause, cure, shown, site, candidates)


def _has_other_reason(log: Log, *, crashed: bool) -> bool:
    """The log does say why workers ended, although it is none of the findings."""
    if last_words.foreign_reason(log):
        return True
    errors = list(filter(signs.is_own_error, log.failures))
    if not errors:
        return False
    if any(error.stack.in_worker or error.kind == "KeyboardInterrupt" for error in errors):
        return True
    # A parent that fails takes its workers with it: they are told to stop, or die in its clean-up.
    if log.processes.ended("stopped"):
        return True
    deaths = list(filter(signs.reports_death, log.failures))
    if deaths:
        return all(death.ignored for death in deaths)
    return not crashed


def find_in_server(log: Log) -> Iterator[Suspicion]:
    """uvicorn reports every end of a worker in the same words, also when it was the killer."""
    if deaths := server_deaths(log):
        yield Suspicion(
            "worker-died",
            "certain",
            "One of uvicorn's workers ended, and the log does not say why.",
            cure_for("worker-died", "uvicorn"),
            (deaths[-1].quote,),
            candidates=(_MEMORY, _UNANSWERED, _NATIVE),
        )


def _reasons(log: Log, noticed: list[LoggedError]) -> tuple[str, tuple[str, ...]]:
    processes = log.processes
    if processes.ended("crash"):
        return "A worker crashed in native code, and the log does not say why.", (
            "a library failed on one input, as decoders do on a damaged file",
            "a library's threads or handles did not survive a fork",
            "an allocation failed",
        )
    if processes.ended("stopped"):
        return "A worker was told to stop, and the log does not say by whom.", (
            "a scheduler, a launcher or a person ended the job",
            "a watchdog for low memory",
        )
    if any(failure.stack.find(signs.LAUNCHES | places("reduction:dump")) for failure in noticed):
        return "A worker ended as it started, and its own error is not in the log.", (
            _CELL if processes.interactive else _GUARD,
            "it ran out of memory while importing",
            "its Dataset or arguments are too large",
        )
    cause = "A worker ended, and the log does not say why."
    is_spawned = processes.start_method == "spawn"
    if is_spawned and processes.interactive:
        return cause, (_CELL, _MEMORY, _LOST, _NATIVE)
    if is_spawned:
        return cause, (_MEMORY, _GUARD, _LOST, _NATIVE)
    if processes.interactive:
        return cause, (_MEMORY, _NATIVE, _LOST, _CELL)
    return cause, (_MEMORY, _NATIVE, _LOST)


def _parent_failed(failure: LoggedError) -> Iterator[Suspicion]:
    """The child's half of a failed start. A pickle that stops midway suggests a large one."""
    lead = "A new worker did not receive all of its Dataset or arguments, and the parent's error is"
    shown = evidence(failure, failure.stack.find(signs.UNPICKLES))
    large = Suspicion(
        "large-payload",
        "possible",
        f"{lead} not in the log. They may be too large to send.",
        cure_for("large-payload"),
        shown,
    )
    unpicklable = Suspicion(
        "unpicklable",
        "possible",
        f"{lead} not in the log. They may hold something that cannot be pickled.",
        cure_for("unpicklable", "unnamed"),
        shown,
    )
    yield from (large, unpicklable) if failure.says("truncated") else (unpicklable, large)
