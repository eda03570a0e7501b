"""Measure a plan and the switches, for `fix` and for `--verify`."""

from pathlib import Path

from importweight.advice import native_threads, optional_backend
from importweight.advice.report import make_report
from importweight.analysis.graph import Graph
from importweight.analysis.plan import Rules
from importweight.analysis.projection import choose_metric
from importweight.analysis.savings import Savings
from importweight.cli.progress import watching
from importweight.cli.subject import Subject
from importweight.fixes.again import replay_saved
from importweight.fixes.trials import run_trials
from importweight.fixes.verify import verify
from importweight.fixes.writing import Change
from importweight.model.errors import UsageError
from importweight.model.report import Report
from importweight.model.trace import Trace

_FIRST_LAZY = (3, 15)


def verified_report(
    subject: Subject, trace: Trace, rules: Rules, *, threads: bool = False
) -> tuple[Report, Path, tuple[Change, ...]]:
    """The report, the project's root, and the changes that were proven there."""
    request = subject.request
    with watching() as watcher:
        if subject.saved:
            request, trace = replay_saved(trace, request, watcher)
        if rules.lazy and trace.python.release < _FIRST_LAZY:
            raise UsageError(
                f"`lazy import` needs Python 3.15, and {trace.python.executable} is "
                f"{trace.python.short_version}. Leave out --style, or change --python."
            )
        savings = Savings(Graph(trace))
        metric = choose_metric(trace, subject.question.metric)
        proven = verify(request, savings, metric, rules, watcher)
        switches: list[tuple[str, ...]] = [(each,) for each in optional_backend.switches(trace)]
        switches += [native_threads.switches(trace)] if threads else []
        trials = run_trials(request, trace, switches, watcher)
    report = make_report(savings, subject.question, proven.planner, proven.worker, trials)
    return report, Path(trace.target.root), proven.changes
