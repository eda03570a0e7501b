"""The result of `fix`, for a terminal and as Markdown."""

from collections.abc import Iterator

from rich.console import RenderableType

from importweight.model.findings import Finding
from importweight.model.fix import FixReport
from importweight.model.sizes import format_seconds
from importweight.model.verdict import NO_ENTRY
from importweight.model.wording import series
from importweight.render import markdown, summary
from importweight.render.markup import block, escape
from importweight.render.terminal import Terminal
from importweight.render.text import render_edits, render_findings, render_refusals

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_LISTED = 10_000


def render_fix(report: FixReport, terminal: Terminal, write: str) -> Iterator[RenderableType]:
    """`write` is the command that would apply the diff."""
    text = terminal.text
    yield text(summary.heading(report), "bold")
    yield terminal.command("", report.python.executable, "dim")
    yield text("")
    if report.diff:
        yield terminal.verbatim(report.diff, lambda line: _DIFF_STYLES.get(line[:1], ""))
    if report.failure and not report.plan.verified:
        yield text(summary.failure(report), "bold red")
    yield from render_edits(report, terminal, _LISTED)
    yield text(_outcome(report), "green" if report.files else "")
    yield from render_refusals(report, terminal, _LISTED)
    yield from render_findings(_switches(report), terminal)
    if any(refusal.unsafe for refusal in report.plan.refused):
        yield text("--unsafe makes the unsafe edits too.", "dim")
    if report.files and not report.entries:
        yield text(NO_ENTRY, "dim")
    if report.written:
        yield text(f"Wrote {series(report.files, _LISTED)}.", "bold")
    elif report.files:
        yield terminal.command("Nothing was written. Next: ", write)


def render_fix_markdown(report: FixReport) -> str:
    return markdown.document(
        [
            f"### {escape(summary.heading(report))}",
            "" if report.plan.verified else escape(summary.failure(report)),
            f"**{escape(_outcome(report))}**",
            report.diff and block(report.diff, "diff"),
            markdown.render_refusals(report),
            markdown.render_findings(_switches(report)),
        ]
    )


def _switches(report: FixReport) -> list[Finding]:
    return [finding for finding in report.findings if finding.code == "optional-backend"]


def _outcome(report: FixReport) -> str:
    before, after = (
        f"{summary.size(report, cost)} and {format_seconds(cost.seconds)}"
        for cost in (report.worker, report.plan.worker)
    )
    if not report.files:
        return f"No edit to make. One worker: {before}." if report.complete else "No edit was made."
    if report.failure:
        return f"The script now starts under spawn. One worker, measured: {after}."
    floor = ""
    # An edit in an entry's own module moves the floor too.
    if report.floor and report.plan.worker.size(report.metric) > (
        report.floor.size(report.metric) - summary.NOTABLE
    ):
        floor = f" The floor is {summary.size(report, report.floor)}."
    return f"One worker, measured: {before} before, {after} after.{floor}"
