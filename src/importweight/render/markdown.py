"""The main report as Markdown, for a pull request or a job summary."""

from collections.abc import Iterable, Iterator, Sequence

from importweight.model.findings import Finding
from importweight.model.report import Report
from importweight.model.sizes import format_seconds
from importweight.model.wording import place
from importweight.render import groups, summary
from importweight.render.markup import block, code, escape

_MOST_IMPORTS = 12


def render_report(report: Report, tree: str = "") -> str:
    return document(_report(report, tree))


def document(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def table(titles: Sequence[str], rows: Sequence[Sequence[str]], right: int = 0) -> str:
    """The cells must be escaped already. The first `right` columns hold figures."""
    rule = ["---:" if column < right else "---" for column in range(len(titles))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [titles, rule, *rows]) if rows else ""


def cell(text: str) -> str:
    return code(text, in_table=True) if text else ""


def render_findings(findings: Iterable[Finding]) -> str:
    lines = []
    for finding in findings:
        where = f" at {code(place(finding.file, finding.line))}" if finding.file else ""
        lines.append(f"- **{finding.code}**{where}: {escape(finding.message)}")
    return "\n".join(lines)


def render_plan(report: Report) -> Iterator[str]:
    plan = report.plan
    yield "\n".join(f"- {code(place(e.file, e.line))}: {escape(e.description)}" for e in plan.edits)
    yield escape(summary.outcome(report))
    yield render_refusals(report)


def render_refusals(report: Report) -> str:
    return "\n".join(
        f"- {'Unsafe' if each.unsafe else 'Refused'}, {code(place(each.file, each.line))}"
        f"{f' ({summary.size(report, each.saves)})' if each.saves else ''}: {escape(each.reason)}"
        for each in report.plan.refused
    )


def _report(report: Report, tree: str) -> Iterator[str]:
    yield f"### {escape(summary.heading(report))}"
    yield (report.failure and f"**{escape(summary.failure(report))}**") or ""
    if report.mode == "live" and not report.groups:
        yield render_findings(report.findings)
        return
    yield f"**{escape(summary.verdict(report))}** {escape(summary.worker(report))}"
    made = [
        [
            *groups.figures(report, group),
            f"{cell(groups.origin(group)[0])} {groups.origin(group)[1]}",
            escape(groups.details(report, group)),
        ]
        for group in report.groups
    ]
    yield table([*map(str.capitalize, groups.TITLES), "Details"], made, right=3)
    rows = [
        [
            summary.size(report, row.saves),
            format_seconds(row.saves.seconds),
            summary.size(report, row.loaded),
            cell(place(row.file, row.line)),
            cell(row.statement),
            escape(summary.remark(report, row)),
        ]
        for row in summary.notable_imports(report, _MOST_IMPORTS)
    ]
    yield table(["Saves", "Time", "Loaded", "Line", "Statement", "Behind it"], rows, right=3)
    yield from render_plan(report)
    yield render_findings(summary.other_findings(report))
    yield f"{escape(' '.join(report.notes))} Measured in {code(report.python.executable)}."
    yield tree and f"<details><summary>Import tree</summary>\n\n{block(tree)}\n\n</details>"
