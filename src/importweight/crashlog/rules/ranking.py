"""Run the rules on a log, and put causes before their fallout."""

from collections.abc import Iterator
from typing import get_args

from msgspec.structs import replace

from importweight.crashlog.reader.log import Log, with_bare_messages
from importweight.crashlog.rules import (
    cut_off,
    harmless,
    memory_limit,
    missing_guard,
    missing_in_worker,
    module_level_work,
    sender_gone,
    shadowed_module,
    signals,
    unpicklable,
    worker_died,
    worker_timeout,
)
from importweight.crashlog.rules.known_kinds import KNOWN_KINDS
from importweight.crashlog.rules.suspicion import Suspicion
from importweight.model.explanation import Confidence
from importweight.model.findings import Code

# At equal confidence the earlier code wins, because it can bring about the later ones.
_PRECEDENCE: tuple[Code, ...] = (
    "frozen-program",
    "shadowed-module",
    "threads-forbidden",
    "unsafe-fork",
    "socket-path-limit",
    "missing-guard",
    "worker-count",
    "cuda-in-worker",
    "device-tensor",
    "missing-in-worker",
    "unpicklable",
    "native-threads",
    "large-payload",
    "memory-limit",
    "shared-memory-limit",
    "descriptor-limit",
    "shared-memory-manager",
    "module-level-work",
    "worker-timeout",
    "inherited-handle",
)
_MOST_FOLDED_LINES = 4


def find_causes(log: Log) -> tuple[list[Suspicion], Log]:
    """The causes, most likely first, and the log with the errors that they were drawn from."""
    causes = _ranked_causes(log)
    if causes or log.failures:
        return causes, log
    # People paste a message without its exception's name, and it may be folded over some lines.
    for lines in range(1, _MOST_FOLDED_LINES + 1):
        bare = with_bare_messages(log, lines)
        if causes := _ranked_causes(bare):
            return causes, replace(log, failures=bare.failures)
    return [], log


def one_for_each_code(suspicions: list[Suspicion]) -> list[Suspicion]:
    first: dict[Code, Suspicion] = {}
    for suspicion in suspicions:
        first.setdefault(suspicion.code, suspicion)
    return list(first.values())


def _ranked_causes(log: Log) -> list[Suspicion]:
    mentions = {failure.quote for failure in log.failures if failure.mentioned}

    def is_hearsay(suspicion: Suspicion) -> bool:
        """An error that a sentence merely names proves nothing."""
        return mentions.issuperset(suspicion.evidence)

    def rank(suspicion: Suspicion) -> tuple[int, bool]:
        return get_args(Confidence).index(suspicion.confidence), is_hearsay(suspicion)

    found = []
    for suspicion in sorted(_apply_rules(log), key=lambda each: _PRECEDENCE.index(each.code)):
        if suspicion.confidence == "certain" and is_hearsay(suspicion):
            suspicion = replace(suspicion, confidence="likely")
        found.append(suspicion)
    if found and all(map(is_hearsay, found)):
        found += worker_died.find_in_server(log)
    found.sort(key=rank)

    # That a process is gone is the finding only when nothing says why.
    serious = harmless.without_cleanup(log)
    if not found:
        found = _unexplained_ends(serious)
    elif found[0].confidence == "possible":
        found = [*sender_gone.find(serious), *found]
    return one_for_each_code(found)


def _apply_rules(log: Log) -> Iterator[Suspicion]:
    for kind in KNOWN_KINDS:
        yield from kind.find(log)
    yield from shadowed_module.find(log)
    yield from missing_guard.find(log)
    yield from missing_in_worker.find(log)
    yield from unpicklable.find(log)
    yield from memory_limit.find(log)
    yield from module_level_work.find(log)
    yield from signals.find(log)
    yield from worker_timeout.find(log)


def _unexplained_ends(log: Log) -> list[Suspicion]:
    for find in (sender_gone.find, worker_died.find, worker_died.find_in_server, cut_off.find):
        if found := list(find(log)):
            return found
    return []
