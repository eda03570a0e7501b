"""From a log to its Explanation."""

import re
from collections.abc import Iterable
from typing import IO

from msgspec.structs import replace

from importweight.crashlog import unexplained
from importweight.crashlog.chain import import_chain, short_path
from importweight.crashlog.command import measuring_command
from importweight.crashlog.reader.excerpt import excerpt_of_text, read_excerpt
from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.frames import slashed
from importweight.crashlog.reader.log import Log, read_log
from importweight.crashlog.rules import harmless, last_words, memory_factors, signs
from importweight.crashlog.rules.circumstances import with_circumstances
from importweight.crashlog.rules.ranking import find_causes, one_for_each_code
from importweight.crashlog.rules.suspicion import Suspicion
from importweight.model.explanation import Confidence, Diagnosis, Explanation, Outcome, Quote
from importweight.model.findings import Severity

_SEVERITIES: dict[Confidence, Severity] = {
    "certain": "error",
    "likely": "warning",
    "possible": "note",
}
_MOST_QUOTES = 3


def explain_text(
    text: str, root: str | None = None, own_modules: Iterable[str] = ()
) -> Explanation:
    """Explain a job's output. Paths are made relative to `root`, else to the script's folder."""
    log = read_log(excerpt_of_text(text))
    return _explain(replace(log, own_modules=frozenset(own_modules)), root)


def explain_stream(stream: IO[bytes], name: str) -> Explanation:
    """Explain a saved log in any encoding. Raises UsageError if it is empty, binary or huge."""
    return _explain(read_log(read_excerpt(stream, name)), None)


def _explain(log: Log, root: str | None) -> Explanation:
    root = slashed(root).rstrip("/") if root else log.processes.root
    causes, log = find_causes(log)
    if not causes:
        return _without_findings(log)

    first = with_circumstances(causes[0], log)
    others = causes[1:]
    chain = import_chain(log, root)
    if first.code == "memory-limit":
        others += memory_factors.find(log, chain, first)
    suspicions = one_for_each_code([first, *others])
    findings = tuple(_diagnosis(each, log, root, first=each is first) for each in suspicions)
    quoted = {quote for finding in findings for quote in finding.evidence}
    return replace(
        _of_job(log, "worker-problem", quoted),
        findings=findings,
        chain=chain,
        command=measuring_command(first.code, log.processes) if first.measurable else None,
        # If a death is all that is known, the errors that report it are no mere fallout.
        fallout=() if first.code == "worker-died" else _fallout(log, quoted),
    )


def _without_findings(log: Log) -> Explanation:
    serious = harmless.without_cleanup(log)
    outcome = unexplained.outcome_of(serious)
    explanation = _of_job(log, outcome, quoted=set())
    notes = list(explanation.notes)
    if not log.failures and outcome != "other-cause":
        notes.append(
            "It holds no traceback. If the job failed, save its standard error too (2>&1)."
        )
    notes += unexplained.notes(serious, outcome)
    other_errors = () if outcome == "no-failure" else _other_errors(serious)
    return replace(
        explanation, fallout=_fallout(log, set()), other_errors=other_errors, notes=tuple(notes)
    )


def _of_job(log: Log, outcome: Outcome, quoted: set[Quote]) -> Explanation:
    """What is said of every log. `quoted` is the evidence of its findings."""
    notes = list(harmless.notes(log, quoted))
    if log.shortened:
        notes.insert(0, "The log holds very many errors. Only the first and the last were read.")
    return Explanation(
        outcome=outcome,
        findings=(),
        chain=(),
        workers=log.processes.workers,
        workers_source=log.processes.workers_source,
        script=log.processes.script,
        command=None,
        fallout=(),
        other_errors=(),
        notes=tuple(notes),
    )


def _fallout(log: Log, quoted: set[Quote]) -> tuple[Quote, ...]:
    following = []
    for failure in log.failures:
        # `Empty` only says that the wait for a batch ended, and loose text may be no error at all.
        is_telling = failure.kind != "Empty" and not failure.stray
        if signs.is_fallout(failure) and is_telling and failure.quote not in quoted:
            following.append(failure)
    return _last_quotes(following)


def _diagnosis(suspicion: Suspicion, log: Log, root: str | None, *, first: bool) -> Diagnosis:
    frame = suspicion.frame or log.processes.caller
    ranked = "; ".join(suspicion.candidates)
    reasons = f" Most likely first: {ranked}." if ranked else ""
    return Diagnosis(
        code=suspicion.code,
        severity="error" if first else _SEVERITIES[suspicion.confidence],
        file=short_path(frame, root) if frame else None,
        line=frame.line if frame else None,
        message=f"{suspicion.cause}{reasons} {suspicion.cure}",
        confidence=suspicion.confidence,
        cause=suspicion.cause,
        cure=suspicion.cure,
        evidence=suspicion.evidence,
        candidates=suspicion.candidates,
        cure_command=suspicion.cure_command,
    )


def _last_quotes(failures: Iterable[LoggedError]) -> tuple[Quote, ...]:
    by_text = {re.sub(r"\d+", "", failure.quote.text): failure.quote for failure in failures}
    return tuple(sorted(by_text.values(), key=lambda quote: quote.line)[-_MOST_QUOTES:])


def _other_errors(log: Log) -> tuple[Quote, ...]:
    quotes = _last_quotes(filter(signs.is_own_error, log.failures))
    reason = last_words.foreign_reason(log)
    if not reason and not quotes:
        reason = unexplained.trouble(log)
    return (reason, *quotes) if reason and reason not in quotes else quotes
