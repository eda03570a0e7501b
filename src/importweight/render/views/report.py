"""The main report: the verdict, the user's lines, what to do, and the caveats."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from importweight.findings.verdict import describe_total, describe_unseen
from importweight.model.findings import Finding
from importweight.model.report import Import, Refusal, Report
from importweight.model.trace import Trace
from importweight.render.blocks import (
    GAP,
    Block,
    Column,
    Heading,
    Items,
    Listing,
    Sentence,
    Span,
    Table,
    Tone,
    Unbroken,
    Words,
    literal,
)
from importweight.render.views import groups, summary
from importweight.render.views.pace import describe_advice
from importweight.render.views.tree import render_tree
from importweight.wording import count, describe_failure, format_seconds, format_size, place, series

VERDICT_TONES: dict[str, Tone] = {
    "fits": "good",
    "tight": "warning",
    "exceeds": "bad",
    "unknown": "warning",
}
SEVERITY_TONES: dict[str, Tone] = {"error": "bad", "warning": "warning", "note": "note"}


class Room(NamedTuple):
    """How many rows each list may have."""

    imports: int = 10_000
    edits: int = 10_000
    refusals: int = 10_000
    findings: int = 10_000
    caveats: int = 10_000
    idle_imports: int = 10_000


class Commands(NamedTuple):
    """What the user could run next."""

    fix: str
    run: str = ""
    lean: str = ""
    lack_arguments: bool = False
    """`run` and `lean` start the real job, whose arguments a replay need not have been given."""


_SCREEN = Room(imports=4, edits=4, refusals=2, findings=3, caveats=2, idle_imports=2)


def room_for(form: str, everything: bool) -> Room:
    return Room() if everything else _SCREEN if form == "text" else Room(imports=12)


def report_blocks(
    report: Report, commands: Commands, room: Room, tree: Trace | None = None
) -> Iterator[Block]:
    if tree:
        yield from (Listing("\n".join(render_tree(tree, report.metric)), title="Import tree"), GAP)
    yield from opening(report)
    if report.failure:
        yield Sentence(describe_failure(report.failure), "bad")
    has_no_workers = report.projection.workers_source == "job" and not report.projection.workers
    if report.mode == "live" and (has_no_workers or not report.groups):
        yield finding_items(report.findings)
        return
    yield from _verdict(report)
    yield from _lines(report, room)
    yield from (GAP, *_plan(report, room))
    findings = summary.other_findings(report)
    shown = _findings_shown(findings, room)
    yield finding_items(shown)
    yield from _next(report, commands)
    yield from _caveats(report, room, [each for each in findings if each not in shown])


def _findings_shown(findings: Sequence[Finding], room: Room) -> Sequence[Finding]:
    if room == _SCREEN:  # There, a note earns its lines only once a saving has been measured.
        findings = [each for each in findings if each.severity != "note" or each.saves]
    return findings[: room.findings]


def _caveats(report: Report, room: Room, left_out: list[Finding]) -> Iterator[Block]:
    """The notes that there is room for, and what --all would add."""
    most = room.caveats
    if report.unseen_loaders:
        most -= 1  # They are told beside the total, and count as a caveat.
    notes = report.notes[:most]
    if notes:
        yield GAP
    for note in notes:
        yield Sentence(f"Note: {note}")
    rest: list[str] = list(dict.fromkeys(each.code for each in left_out))
    if hidden := len(report.notes) - len(notes):
        rest.insert(0, count(hidden, "more note"))
    if rest:
        yield Sentence(f"--all adds: {', '.join(rest)}.", "quiet")


def _verdict(report: Report) -> Iterator[Block]:
    tone = VERDICT_TONES[report.projection.verdict]
    is_in_doubt = tone == "good" and (report.unseen_loaders or summary.keeps_growing(report))
    yield Sentence(summary.verdict(report), "warning" if is_in_doubt else tone)
    yield Sentence(describe_total(report.projection))
    if unseen := describe_unseen(report.unseen_loaders):
        yield Sentence(unseen, "warning")
    yield from (Sentence(describe_advice(each), "strong") for each in report.advice)
    details = (summary.worker(report), groups.fork_server(report), summary.floor(report))
    yield from map(Sentence, filter(None, [*details, summary.dll_floor(report)]))


def _lines(report: Report, room: Room) -> Iterator[Block]:
    if (table := _groups(report)).rows:
        yield from (GAP, table)
    rows, together = summary.saving_set(report)
    if rows:
        title = f"These {len(rows)} lines save {format_size(together)} together, and little alone:"
        yield from (GAP, Sentence(title), _set(report, rows[: 2 * room.imports]))
        if rest := rows[2 * room.imports :]:
            yield Sentence(f"  … and {len(rest)} more; --all lists them.")
    if (table := _imports(report, room)).rows:
        yield from (GAP, table)


def _plan(report: Report, room: Room) -> Iterator[Block]:
    edits = report.plan.edits
    # The lines above show what a skipped import is, so one sentence can name them all.
    is_plain = report.plan.style == "skip" and len(edits) > 1
    if is_plain and all(each.action == "defer" and not each.risk for each in edits):
        places = series([place(each.file, each.line) for each in edits], 2 * room.edits)
        yield Sentence(f"Let workers skip {places}.", "strong")
    else:
        yield from edit_blocks(report, room.edits)
    if outcome := summary.outcome(report):
        yield Sentence(outcome, "" if not edits else "good" if report.plan.certain else "warning")
    yield from refusal_blocks(report, room.refusals)
    if other := summary.other_cure(report):
        yield Sentence(other)


def _next(report: Report, commands: Commands) -> Iterator[Block]:
    # A saving that is certain comes before one that only a trial can show.
    is_sure = report.plan.edits and report.plan.certain
    reminder = []
    if commands.lack_arguments:
        reminder.append(Sentence("Add the job's usual arguments at the end."))
    if commands.lean and (report.plan.lean_worker or (report.plan.lean_library and not is_sure)):
        yield Unbroken("Next: ", commands.lean)
        if not report.plan.certain and commands.run:
            yield Unbroken("Or, to weigh a real worker: ", commands.run)
        yield from reminder
    elif report.complete and not report.plan.certain and commands.run:
        yield Unbroken("Next: ", commands.run)
        yield from reminder
    elif report.plan.edits:
        yield Unbroken("Next: ", commands.fix)


def opening(report: Report) -> Iterator[Block]:
    yield from (Heading(summary.heading(report)), Unbroken("", report.python.executable, "quiet"))
    yield GAP


def edit_blocks(report: Report, most: int) -> Iterator[Block]:
    edits = sorted(report.plan.edits, key=lambda edit: -edit.saves.size(report.metric))
    rows: list[tuple[Words, Words]] = []
    for edit in edits[:most]:
        risk = f" (unsafe: {edit.risk})" if edit.risk else ""
        rows.append((literal(place(edit.file, edit.line), "strong"), edit.description + risk))
    yield Items(rows)
    if len(edits) > most:
        yield Sentence(f"… and {count(len(edits) - most, 'smaller edit')}.")


def refusal_blocks(report: Report, most: int) -> Iterator[Block]:
    """Like refusals are listed once, under the one that would save the most."""
    alike: dict[tuple[str, bool], list[Refusal]] = defaultdict(list)
    for each in sorted(
        report.plan.refused, key=lambda e: -e.saves.size(report.metric) if e.saves else -inf
    ):
        alike[each.kind or each.reason, each.unsafe].append(each)
    rows: list[tuple[Words, Words]] = []
    for first, *others in list(alike.values())[:most]:
        saving = f", {summary.size(report, first.saves)}" if first.saves else ""
        places = series([place(each.file, each.line) for each in others], 3)
        more = f" The same goes for {count(len(others), 'more line')}: {places}." if others else ""
        words = [
            Span("Unsafe: " if first.unsafe else "Not changed: "),
            Span(first.statement, is_code=True, is_quoted=True),
            Span(" (" if first.statement else "("),
            literal(place(first.file, first.line)),
            Span(f"{saving}): {first.reason}.{more}"),
        ]
        rows.append(("", words))
    yield Items(rows)
    if len(alike) > most:
        yield Sentence(f"… and {len(alike) - most} more reasons; --all lists them.")


def finding_items(findings: Iterable[Finding]) -> Items:
    rows: list[tuple[Words, Words]] = []
    for finding in findings:
        where = place(finding.file, finding.line)
        code = Span(finding.code, SEVERITY_TONES[finding.severity])
        rows.append(
            ("", [code, Span(where and " at "), literal(where), Span(f": {finding.message}")])
        )
    return Items(rows)


def _groups(report: Report) -> Table:
    columns = [Column(title.capitalize(), is_figure=True) for title in groups.TITLES[:-1]]
    columns += [Column("Made at"), Column("Details", joined_by="\n")]
    rows: list[list[Words]] = []
    for group in report.groups:
        where, what = groups.origin(group)
        origin = [literal(where, "strong"), Span(f"  {what}" if where else what)]
        rows.append(
            [*groups.figures(report, group), origin, Span(groups.details(report, group), "quiet")]
        )
    return Table(columns, rows, groups.TITLES)


def _set(report: Report, rows: list[Import]) -> Table:
    columns = [Column("Line"), Column("Statement"), Column("Behind it", joined_by="\n")]
    cells: list[list[Words]] = [
        [
            literal(place(row.file, row.line), "strong"),
            literal(row.statement),
            Span(summary.behind(report, row), "quiet"),
        ]
        for row in rows
    ]
    return Table(columns, cells)


def _imports(report: Report, room: Room) -> Table:
    columns = [Column(title, is_figure=True) for title in ("Saves", "Time", "Loaded")]
    columns += [
        Column("Line"),
        Column("Statement", joined_by="  "),
        Column("Behind it", joined_by="\n"),
    ]
    rows: list[list[Words]] = [
        [
            summary.size(report, row.saves),
            format_seconds(row.saves.seconds) if row.saves.seconds >= 0.05 else "",
            summary.size(report, row.loaded),
            literal(place(row.file, row.line), "strong"),
            literal(row.statement),
            Span(summary.remark(report, row), "quiet"),
        ]
        for row in summary.notable_imports(report, room.imports, room.idle_imports)
    ]
    return Table(columns, rows, ("saves", "", "loaded", "line"))
