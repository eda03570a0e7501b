"""The main use: what a worker costs, whether N fit, and which line to change."""

from importweight.app.measuring.scripts import ChosenScript
from importweight.app.measuring.traces import measure_script
from importweight.model.report import Report
from importweight.model.trace import Trace
from importweight.render.progress import analysing


def report_on(script: ChosenScript, *, verify: bool = False) -> tuple[Report, Trace]:
    """With `verify`, the plan and the switches are measured too."""
    trace = measure_script(script, "findings.report", "render.terminal", "render.views.report")
    if verify:
        from importweight.app.fix.command import verified_report
        from importweight.plan.planner import Rules

        return verified_report(script, trace, Rules(), threads=True)[0], trace
    from importweight.findings.report import report_of

    with analysing():
        return report_of(trace, script.question), trace
