"""The main report for a terminal: the verdict, the user's lines, and the next command."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from importweight.model.findings import Finding
from importweight.model.report import Report
from importweight.model.sizes import format_seconds
from importweight.model.wording import count, place
from importweight.render import groups, summary
from importweight.render.terminal import SEVERITY_STYLES, Terminal

VERDICT_STYLES = {"fits": "green", "tight": "yellow", "exceeds": "bold red", "unknown": "yellow"}
_NARROW = 60
_MOST_IMPORTS, _MOST_EDITS, _MOST_REFUSALS, _MOST_FINDINGS = 4, 4, 2, 3


def render_report(
    report: Report, terminal: Terminal, next_command: str, everything: bool = False
) -> Iterator[RenderableType]:
    """Without `everything`, long lists are cut so that the report fits a screen."""
    text = terminal.text

    def most(number: int) -> int:
        return 10_000 if everything else number

    yield text(summary.heading(report), "bold")
    yield terminal.command("", report.python.executable, "dim")
    yield text("")
    if report.failure:
        yield text(summary.failure(report), "bold red")
    if report.mode == "live" and not report.groups:
        yield from render_findings(report.findings, terminal)
        return
    yield text(summary.verdict(report), VERDICT_STYLES[report.projection.verdict])
    yield text(summary.worker(report))
    yield from _groups(report, terminal)
    yield from _imports(report, terminal, most(_MOST_IMPORTS))
    yield text("")
    yield from render_edits(report, terminal, most(_MOST_EDITS))
    if outcome := summary.outcome(report):
        yield text(outcome, "green" if report.plan.edits else "")
    yield from render_refusals(report, terminal, most(_MOST_REFUSALS))
    findings = summary.other_findings(report)
    if not everything:  # A note earns its lines only once a saving has been measured.
        findings = [each for each in findings if each.severity != "note" or each.saves]
    shown = findings[: most(_MOST_FINDINGS)]
    yield from render_findings(shown, terminal)
    rest = dict.fromkeys(each.code for each in summary.other_findings(report) if each not in shown)
    notes = [*report.notes, *([f"--all adds: {', '.join(rest)}."] if rest else [])]
    yield text(" ".join(notes), "dim")
    if next_command:
        yield terminal.command("Next: ", next_command)


def render_edits(report: Report, terminal: Terminal, most: int) -> Iterator[RenderableType]:
    text = terminal.text
    edits = sorted(report.plan.edits, key=lambda edit: -edit.saves.size(report.metric))
    rows = [
        (text(place(edit.file, edit.line), "bold"), text(edit.description + _risk(edit.risk)))
        for edit in edits[:most]
    ]
    if rows:
        yield grid(terminal, rows)
    if len(edits) > most:
        yield text(f"… and {count(len(edits) - most, 'smaller edit')}.")


def render_refusals(report: Report, terminal: Terminal, most: int) -> Iterator[RenderableType]:
    refused = sorted(
        report.plan.refused,
        key=lambda each: -each.saves.size(report.metric) if each.saves else -inf,
    )
    for refusal in refused[:most]:
        saving = f", {summary.size(report, refusal.saves)}" if refusal.saves else ""
        where = place(refusal.file, refusal.line)
        kind = "Unsafe" if refusal.unsafe else "Refused"
        yield terminal.text(f"{kind} ({where}{saving}): {refusal.reason}.")
    if len(refused) > most:
        yield terminal.text(f"… and {len(refused) - most} more refused; --all lists them.")


def render_findings(findings: Iterable[Finding], terminal: Terminal) -> Iterator[RenderableType]:
    for finding in findings:
        where = place(finding.file, finding.line)
        code = terminal.text(finding.code, SEVERITY_STYLES[finding.severity])
        yield Text.assemble(code, terminal.text(f"{where and ' at '}{where}: {finding.message}"))


def grid(terminal: Terminal, rows: Sequence[Sequence[Text]], right: int = 0) -> RenderableType:
    """Aligned columns, of which the first `right` hold figures and the last wraps."""
    if terminal.width < _NARROW:
        return Text("\n").join(Text(" ").join(filter(None, row)) for row in rows)
    table = Table.grid(padding=(0, 2))
    for column in range(len(rows[0]) - 1):
        figures = column < right
        table.add_column(justify="right" if figures else "left", no_wrap=figures, overflow="fold")
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return Padding(table, (0, 0, 0, 2), expand=False)


def _risk(risk: str | None) -> str:
    return f" (unsafe: {risk})" if risk else ""


def _groups(report: Report, terminal: Terminal) -> Iterator[RenderableType]:
    text = terminal.text
    rows = [[text(title, "dim") for title in groups.TITLES]]
    for group in report.groups:
        where, what = groups.origin(group)
        line = Text.assemble(text(where and f"{where}  ", "bold"), text(what))
        if details := groups.details(report, group):
            line = Text.assemble(line, text(f"\n{details}", "dim"))
        rows.append([*map(text, groups.figures(report, group)), line])
    if report.groups:
        yield text("")
        yield grid(terminal, rows, right=3)


def _imports(report: Report, terminal: Terminal, most: int) -> Iterator[RenderableType]:
    text = terminal.text
    rows = [[text(title, "dim") for title in ("saves", "", "loaded", "line")]]
    for row in summary.notable_imports(report, most):
        line = Text.assemble(text(place(row.file, row.line), "bold"), text(f"  {row.statement}"))
        if remark := summary.remark(report, row):
            line = Text.assemble(line, text(f"\n{remark}", "dim"))
        seconds = format_seconds(row.saves.seconds) if row.saves.seconds >= 0.05 else ""
        figures = (summary.size(report, row.saves), seconds, summary.size(report, row.loaded))
        rows.append([*map(text, figures), line])
    if rows[1:]:
        yield text("")
        yield grid(terminal, rows, right=3)
