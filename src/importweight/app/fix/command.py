"""Make the plan's edits, after measuring what they save."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import asdict

from importweight.app.fix.real_workers import RealWorkers, each_kind_of_worker, explaining_failures
from importweight.app.fix.saved_program import replay_saved
from importweight.app.fix.verification import Verified, verify
from importweight.app.measuring.scripts import ChosenScript
from importweight.app.measuring.traces import measure_script
from importweight.capture.experiment.held_job import hold_job
from importweight.capture.live.command import Command
from importweight.capture.replay.inspection import PLAIN_WORKERS
from importweight.capture.replay.launch import Variation
from importweight.capture.replay.measure import replay
from importweight.capture.watcher import Watcher
from importweight.config.request import Request
from importweight.findings.detectors import native_threads, optional_backend
from importweight.findings.evidence import Trial
from importweight.findings.report import make_report
from importweight.graph.graph import Graph
from importweight.graph.projection import choose_metric
from importweight.graph.savings import Savings
from importweight.model.errors import UsageError
from importweight.model.report import FixReport, Report
from importweight.model.trace import Entry, Target, Trace
from importweight.plan.planner import Rules
from importweight.render.progress import analysing, watching
from importweight.rewrite.writing import write_all
from importweight.storage.traces import check_trace_destination, save_trace

_FIRST_LAZY = (3, 15)


@dataclass(frozen=True)
class _Proof:
    request: Request
    savings: Savings
    verified: Verified


def fix_script(
    script: ChosenScript, rules: Rules, *, write: bool, job: Command | None = None
) -> tuple[FixReport, Trace]:
    """With `job`, the entries come from that command, and its first results are compared too."""
    script = replace(script, request=replace(script.request, reads_whole=rules.style != "skip"))
    is_repeatable = False
    if job:
        check_trace_destination(script.options.save)
        proof, is_repeatable = _prove_on_job(script, rules, job)
        trace = proof.savings.graph.trace
        if script.options.save:
            save_trace(trace, script.options.save)
        report, proven = _report_on(script, proof, threads=False), proof.verified
    else:
        trace = measure_script(script)
        report, proven = verified_report(script, trace, rules)
    if write:
        write_all(Path(trace.target.root), proven.changes)
    is_tried = bool(job and proven.changes)
    result = FixReport(
        **{**asdict(report), "complete": report.plan.verified},
        diff="".join(change.diff() for change in proven.changes),
        files=tuple(change.file for change in proven.changes),
        written=write and bool(proven.changes),
        checked="results" if is_tried else "state" if proven.is_compared else "nothing",
        results=None if not is_tried else "same" if is_repeatable else "unrepeatable",
    )
    return result, trace


def verified_report(
    script: ChosenScript, trace: Trace, rules: Rules, *, threads: bool = False
) -> tuple[Report, Verified]:
    request = script.request
    with watching() as watcher:
        if script.saved:
            request, trace = replay_saved(trace, request, watcher)
        elif trace.is_lean:
            trace = replay(request, watcher, Variation(environment=PLAIN_WORKERS)).trace
        proof = _prove(script, request, trace, rules, watcher)
    return _report_on(script, proof, threads=threads), proof.verified


def _prove_on_job(script: ChosenScript, rules: Rules, command: Command) -> tuple[_Proof, bool]:
    """Also whether plain workers repeat their results. An edit that one kind refuses is dropped."""
    entries: tuple[Entry, ...] = ()
    is_repeatable = True
    with watching() as watcher, hold_job(command, watcher) as job, explaining_failures(job):
        for workers in each_kind_of_worker(job):
            seen = workers.trace(entries)
            _check_script(script, seen.target)
            request, trace = replay_saved(seen, script.request, watcher)
            proof = _prove(script, request, trace, rules, watcher, workers)
            entries, rules = trace.entries, proof.verified.planner.rules
            if proof.verified.changes and not workers.has_repeatable_results():
                is_repeatable = False
    return proof, is_repeatable


def _check_script(script: ChosenScript, target: Target) -> None:
    named, run = script.request.script, Path(target.root, target.file or "")
    if named and run != (script.request.directory / named).resolve():
        raise UsageError(f"The job's workers run {target.file}, not {named}. Name that script.")


def _prove(
    script: ChosenScript,
    request: Request,
    trace: Trace,
    rules: Rules,
    watcher: Watcher,
    real_workers: RealWorkers | None = None,
) -> _Proof:
    if rules.style == "lazy" and trace.python.release < _FIRST_LAZY:
        raise UsageError(
            f"`lazy import` needs Python 3.15, and {trace.python.executable} is "
            f"{trace.python.short_version}. Leave out --style, or change --python."
        )
    savings = Savings(Graph(trace))
    _check_only(savings.graph, rules)
    metric = choose_metric(trace, script.question.metric)
    return _Proof(request, savings, verify(request, savings, metric, rules, watcher, real_workers))


def _report_on(script: ChosenScript, proof: _Proof, *, threads: bool) -> Report:
    """The switches that the report suggests are measured too."""
    trace, proven = proof.savings.graph.trace, proof.verified
    switches: list[tuple[str, ...]] = [(each,) for each in optional_backend.switches(trace)]
    switches += [native_threads.switches(trace)] if threads else []
    with watching() as watcher:
        trials = _run_trials(proof.request, trace, switches, watcher)
    with analysing():
        return make_report(proof.savings, script.question, proven.planner, proven.worker, trials)


def _check_only(graph: Graph, rules: Rules) -> None:
    for file, line in rules.only:
        if (file, line) not in graph.lines and (file, line) not in graph.steps:
            raise UsageError(
                f"No import or statement that workers run starts at {file}:{line}. Give --only a "
                "place as the report spells it."
            )


def _run_trials(
    request: Request, trace: Trace, switches: Iterable[tuple[str, ...]], watcher: Watcher
) -> tuple[Trial, ...]:
    trials = []
    for variables in filter(None, switches if trace.complete else ()):
        environment = {**dict(each.split("=") for each in variables), **PLAIN_WORKERS}
        after = replay(request, watcher, Variation(environment=environment, entries=trace.entries))
        saves = (trace.worker - after.trace.worker).for_report()
        trials.append(Trial(variables, saves if after.trace.complete else None))
    return tuple(trials)
