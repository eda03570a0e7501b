"""A server that kills its own workers because they do not answer in time."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.transcript import folded
from importweight.crashlog.rules import signs
from importweight.crashlog.rules.suspicion import Suspicion
from importweight.findings.catalogue import cure_for
from importweight.model.explanation import Quote

_MOST_DEATHS = 100


class ServerDeath(NamedTuple):
    quote: Quote
    had_started: bool
    """Whether the worker had finished importing the app."""


def find(log: Log) -> Iterator[Suspicion]:
    early = [death.quote for death in server_deaths(log) if not death.had_started]
    if early:
        yield Suspicion(
            "worker-timeout",
            "likely" if len(early) > 1 else "possible",
            "A child process of uvicorn died before it began to serve, and printed no error. If "
            "one dies about every 5 seconds, that is uvicorn's health check: it kills a worker "
            "that is still busy with slow imports.",
            cure_for("worker-timeout", "uvicorn"),
            tuple(early[:2]),
            candidates=(
                "the health check, if the deaths are evenly spaced",
                "a kill for lack of memory while importing (see `dmesg`)",
                "a crash in native code while importing",
            ),
        )


def server_deaths(log: Log) -> list[ServerDeath]:
    """The ends of uvicorn's workers that no traceback and no orderly shutdown accounts for."""
    if any(signs.is_own_error(f) and f.stack.in_worker for f in log.failures):
        return []

    def workers_that(words: str) -> set[str]:
        return {found[1] for found in log.transcript.matches(folded(rf"{words} \[(\d+)\]"))}

    started = workers_that("Started server process")
    finished = workers_that("Finished server process")
    deaths = log.transcript.matches(folded(r"Child process \[(\d+)\] died"))
    return [
        ServerDeath(log.transcript.quote_at(found), found[1] in started)
        for found in islice(deaths, _MOST_DEATHS)
        if found[1] not in finished
    ]
