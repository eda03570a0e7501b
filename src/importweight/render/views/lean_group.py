"""What a trial of `lean` showed for one loader, pool or line."""

import textwrap
from collections.abc import Iterator, Sequence

from importweight.model.cost import Cost
from importweight.model.lean import KeptImport, LeanGroup, LeanReport, SkippedImport, TriedCure
from importweight.model.sizes import MIB
from importweight.render.blocks import Block, Column, Sentence, Span, Table, Words, literal
from importweight.wording import count, format_seconds, format_size, place

_MOST_ROWS = 4
_LONGEST_STATEMENT = 50
_NOTABLE_SECONDS = 0.1
_COLUMNS = (Column("Size", is_figure=True), Column("What"), Column("Why", joined_by="\n"))


def group_blocks(
    group: LeanGroup, report: LeanReport, earlier: Sequence[LeanGroup], everything: bool
) -> Iterator[Block]:
    view = _GroupView(group, report, None if everything else _MOST_ROWS)
    yield from view.summary()
    if not everything and any(_outline(each) == _outline(group) for each in earlier[-1:]):
        yield Sentence("Its cures, and the parts that stay, are as above.")
        return
    if report.is_worth_writing:
        yield from view.cures()
        yield from view.imports(
            "It skips these. The figures overlap: each is for that line alone.",
            group.skipped,
        )
    yield from view.imports("These imports stay, although the work does not name them:", group.kept)
    yield from view.parts()


def _outline(group: LeanGroup) -> tuple[object, ...]:
    """What a screen says of a group, without the figures."""
    return (
        [(cure.name, cure.is_on, cure.refusal) for cure in group.cures],
        {(each.file, each.line) for each in group.skipped},
        {(each.file, each.line) for each in group.kept},
        [part.package for part in group.parts],
        group.writable_array_bytes,
    )


class _GroupView:
    def __init__(self, group: LeanGroup, report: LeanReport, most: int | None) -> None:
        self.group, self.report, self.most = group, report, most

    def size(self, cost: Cost) -> str:
        return format_size(cost.size(self.report.metric))

    def summary(self) -> Iterator[Block]:
        group = self.group
        where = f" at {place(group.file, group.line)}" if group.file else ""
        weight = f"{self.size(group.before)} each"
        is_cured = self.report.is_worth_writing and group.results not in (None, "different")
        if is_cured and self.size(group.after) != self.size(group.before):
            weight += f", now {self.size(group.after)}"
        yield Sentence(f"{group.kind}{where}, {count(group.count, 'worker')}: {weight}.", "strong")
        if not group.is_before_measured:
            yield Sentence(
                "A plain worker's arrays were too large to copy, so their size is added."
            )
        if group.kind == "joblib":
            yield Sentence(
                "joblib's workers never import the script, and it already limits their threads "
                "and shares large arrays. So no cure applies."
            )
        if proof := _proof(group):
            yield Sentence(proof, "" if group.results == "same" else "warning")

    def cures(self) -> Iterator[Block]:
        rows = [row for cure in self.group.cures if (row := self._cure(cure))]
        if rows:
            yield Table(_COLUMNS, rows)

    def _cure(self, cure: TriedCure) -> list[Words] | None:
        group, saves = self.group, self.size(cure.saves)
        if cure.refusal:
            return ["", f"{cure.name}: not used", Span(cure.refusal, "quiet")]
        if not cure.is_on:
            return None
        if cure.name == "imports":
            return [saves, f"saved by skipping {count(len(group.skipped), 'import')}", ""]
        if cure.name == "start":
            is_notable = cure.saves.seconds >= _NOTABLE_SECONDS
            seconds = format_seconds(cure.saves.seconds)
            return [seconds, "saved by starting side by side", ""] if is_notable else None
        if cure.name == "data":
            return self._data(saves, cure)
        return self._threads(saves, cure)

    def _threads(self, saves: str, cure: TriedCure) -> list[Words] | None:
        remark = ""
        if estimate := self.group.windows_thread_bytes:
            remark = f"on Windows with 16 CPUs, that saves an estimated {format_size(estimate)}"
        if cure.saves.size(self.report.metric) >= MIB:
            return [saves, "saved by fewer native threads", Span(remark, "quiet")]
        return ["", "workers start fewer native threads", Span(remark, "quiet")] if remark else None

    def _data(self, saves: str, cure: TriedCure) -> list[Words] | None:
        remark = ""
        if writable := self.group.writable_array_bytes:
            remark = (
                f"Windows still charges each worker {format_size(writable)}, unless the arrays "
                "are read-only. If nothing writes to them, set `array.flags.writeable = False` "
                "before the workers start"
            )
        is_notable = remark or cure.saves.size(self.report.metric) >= MIB
        return [saves, "saved by sharing arrays", Span(remark, "quiet")] if is_notable else None

    def imports(self, title: str, imports: Sequence[SkippedImport]) -> Iterator[Block]:
        if not imports:
            return
        yield Sentence(title)
        rows: list[list[Words]] = []
        for each in imports[: self.most]:
            statement = each.statement
            if self.most:
                statement = textwrap.shorten(statement, _LONGEST_STATEMENT, placeholder=" …")
            line = [literal(place(each.file, each.line), "strong"), Span("  "), literal(statement)]
            reason = _why_kept(each) if isinstance(each, KeptImport) else ""
            rows.append([self.size(each.saves), line, Span(reason, "quiet")])
        yield Table(_COLUMNS, rows)
        if len(imports) > len(rows):
            yield Sentence(f"… and {len(imports) - len(rows)} more; --all lists them.", "quiet")

    def parts(self) -> Iterator[Block]:
        parts = self.group.parts
        if parts:
            yield Sentence("The largest parts that stay:")
        rows: list[list[Words]] = []
        for part in parts:
            where = f" ({place(part.file, part.line)})" if part.file else ""
            what = [literal(part.package, "strong"), Span(f": {part.reason}{where}")]
            rows.append([self.size(part.cost), what, Span(part.remedy, "quiet")])
        if rows:
            yield Table(_COLUMNS, rows)
        if not (self.group.kept or any(part.remedy for part in parts)):
            yield Sentence("The work needs the rest, so nothing more can be saved.")


def _why_kept(kept: KeptImport) -> str:
    where = f" ({place(kept.kept_by.file, kept.kept_by.line)})" if kept.kept_by else ""
    return kept.reason + where


def _proof(group: LeanGroup) -> str:
    state = "the state that the work uses"
    if group.results == "same":
        results = "Its 1 result is" if group.compared == 1 else f"{group.compared} results are"
        return f"{results} the same as a plain worker's" + (
            f", and so is {state}." if group.skipped else "."
        )
    if group.results == "unrepeatable":
        return (
            f"Even plain workers give other results each time. Of {count(group.compared, 'result')}"
            f", only the parts that do repeat were compared, and {state}."
        )
    if group.results == "empty":
        return f"These workers sent nothing to compare, so only {state} was compared."
    return ""
