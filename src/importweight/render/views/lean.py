"""The result of `lean`: the whole job, each group of workers, and one next step."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

from importweight.findings.verdict import describe_fit
from importweight.model.lean import CHOICES_FILE, LEAN_FILE, CountEdit, LeanProjection, LeanReport
from importweight.model.machine import StartMethod
from importweight.probe import kinds
from importweight.render.blocks import GAP, Block, Heading, Sentence, Unbroken
from importweight.render.views.lean_group import group_blocks
from importweight.wording import (
    count,
    describe_failure,
    format_seconds,
    format_size,
    place,
    series,
    shell_word,
)

_LIMITS = {
    "limit": "The limit is {}.",
    "ram": "{} is available.",
    "cgroup": "The cgroup has room for {}.",
    "commit": "{} more can be reserved.",
}


@dataclass(frozen=True)
class LeanOptions:
    """The options that the user gave, which a next command must repeat."""

    start_method: StartMethod | None = None
    results: int | None = None
    timeout: float | None = None
    limit: str | None = None
    write: bool = False
    everything: bool = False

    def command(self, job: str, *, write: bool, start_method: StartMethod | None = None) -> str:
        words = ["importweight", "lean", *(["--write"] if write else [])]
        values = {
            "--start-method": start_method or self.start_method,
            "--results": self.results,
            "--timeout": self.timeout and f"{self.timeout:g}",
            "--limit": self.limit,
        }
        for flag, value in values.items():
            words += [flag, shell_word(str(value))] if value else []
        return f"{' '.join(words)} -- {job}"


def lean_blocks(report: LeanReport, request: LeanOptions) -> Iterator[Block]:
    yield from _findings(report, request)
    yield GAP
    yield from _next_step(report, request)


def launch_blocks(report: LeanReport, request: LeanOptions, is_recalled: bool) -> Iterator[Block]:
    if is_recalled:
        before, after = (format_size(c.size(report.metric)) for c in (report.before, report.after))
        yield Sentence(f"importweight: lean workers, as tried before: {before} each, now {after}.")
    elif report.complete:
        yield from (*_findings(report, request), GAP)
    else:
        yield from lean_blocks(report, request)


def _findings(report: LeanReport, request: LeanOptions) -> Iterator[Block]:
    python = report.python.short_version
    yield Heading(f"{report.command} · Python {python} · {report.start_method}")
    yield GAP
    if report.failure:
        yield Sentence(describe_failure(report.failure), "bad")
        if report.failure.kind != "starts-workers":
            yield from (Sentence(finding.message) for finding in report.diagnoses[:1])
        if not report.groups and (size := report.before.size(report.metric)):
            yield Sentence(f"One plain worker takes {format_size(size)}. No cure is proven yet.")
    elif not report.groups:
        yield Sentence(
            "The workers are forked and share the parent's imports, so there is nothing to save."
        )
    if report.projection:
        yield from _whole_job(report, report.projection)
    for at, group in enumerate(report.groups):
        yield GAP
        yield from group_blocks(group, report, report.groups[:at], request.everything)


def _whole_job(report: LeanReport, projection: LeanProjection) -> Iterator[Block]:
    before, after = projection.before, projection.after
    workers = count(before.workers, "worker")
    job = f"{before.ranks} ranks of {workers}" if before.ranks > 1 else f"The parent and {workers}"
    plain, lean = format_size(before.total_bytes), format_size(after.total_bytes)
    need = f"{job} need at least {plain}"
    if report.is_worth_writing and lean != plain:
        need = f"{job} needed at least {plain}, and lean they need {lean}"
    now = after if report.is_worth_writing else before
    limit = _LIMITS[now.limit_source].format(format_size(now.limit_bytes))
    fit = describe_fit(now)
    if now.max_workers > before.max_workers and before.verdict != "fits":
        fit += f" Before, {before.max_workers or 'none'} could."
    yield Sentence(f"{need}. {limit} {fit}", "good" if now.verdict == "fits" else "bad")
    yield Sentence(_starting(report))
    if report.may_have_more_groups:
        yield Sentence(
            "The job did not come to a training step, so any workers that it starts later "
            "were neither tried nor counted."
        )


def _starting(report: LeanReport) -> str:
    slowest = max(report.groups, key=lambda group: group.start_seconds_before)
    plain, lean = map(format_seconds, (slowest.start_seconds_before, slowest.start_seconds_after))
    text = f"They take about {plain} to start."
    if report.is_worth_writing and lean != plain:
        text = f"They took about {plain} to start, and now take {lean}."
    trains = any(kinds.kind_named(group.kind).role == kinds.LOADER for group in report.groups)
    return f"{text} The parent will grow as it trains." if trains else text


def _next_step(report: LeanReport, request: LeanOptions) -> Iterator[Block]:
    if report.failure:
        yield from _after_failure(report, request)
    elif not report.groups:
        yield from _after_fork(report, request)
    elif report.is_worth_writing and not report.written:
        yield Unbroken("Nothing was written. Next: ", request.command(report.command, write=True))
    else:
        yield from _what_was_written(report)
        assert report.projection is not None
        now = report.projection.after if report.is_worth_writing else report.projection.before
        if now.verdict != "fits":
            yield Sentence(f"Next: {_fewer_workers(report)}", "strong")
        elif report.written:
            yield from _start_the_job(report, request)
        else:
            yield Sentence("The job fits as it is, so there is nothing to do.", "strong")


def _start_the_job(report: LeanReport, request: LeanOptions) -> Iterator[Block]:
    spawns_anyway = report.python.default_start_method(sys.platform) == "spawn"
    if spawns_anyway or request.start_method != "spawn":
        yield Unbroken("Next: ", report.command)
        return
    yield Sentence(
        "Commit those files, for Windows and macOS. Here the job runs as before, so this command "
        "trains it with lean workers, and keeps what it writes."
    )
    yield Unbroken(
        "Next: ", f"importweight run -v --start-method spawn --results all -- {report.command}"
    )


def _what_was_written(report: LeanReport) -> Iterator[Block]:
    if not report.is_worth_writing:
        written = "" if report.written else ", so nothing was written"
        yield Sentence(f"No cure saves these workers as much as 2%{written}.")
    if report.written:
        yield Sentence(f"Wrote {series(report.files)}.", "strong")
        yield Sentence(
            f"To undo that, delete the line that imports lean_workers from {report.imported_by}. "
            f"Once no script has that line, delete {LEAN_FILE} and {CHOICES_FILE}."
        )


def _after_failure(report: LeanReport, request: LeanOptions) -> Iterator[Block]:
    failure = report.failure
    assert failure is not None
    if failure.kind == "starts-workers" and failure.file:
        python = shell_word(report.python.executable)
        yield Sentence('It needs an `if __name__ == "__main__":` guard. Add that, and try again.')
        yield Unbroken(
            "Next: ", f"importweight fix {shell_word(failure.file)} --write --python {python}"
        )
    else:
        yield Sentence("Nothing was written.")


def _after_fork(report: LeanReport, request: LeanOptions) -> Iterator[Block]:
    if request.start_method == "spawn":
        yield Sentence(
            f"The job itself asks for {report.start_method}. To prepare it for Windows and macOS, "
            "have it ask for spawn, or for nothing."
        )
        return
    yield Sentence("With spawn, lean prepares the project for Windows and macOS.")
    yield Unbroken(
        "Next: ", request.command(report.command, write=request.write, start_method="spawn")
    )


def _fewer_workers(report: LeanReport) -> str:
    if not report.fewer_workers:
        return "free some memory, since the job does not fit even with the fewest workers."
    edits = " and ".join(map(_count_edit, report.fewer_workers))
    if report.written and any(each.needs_new_trial for each in report.fewer_workers):
        return f"{edits}, so that the job fits. Workers run that line, so then run this again."
    return f"{edits}, so that the job fits."


def _count_edit(edit: CountEdit) -> str:
    where = f"at {place(edit.file, edit.line)}" if edit.file else "on the command line"
    if edit.setting is None:
        return f"start {count(edit.number, 'worker')} {where if edit.file else 'only'}"
    also = " (with persistent_workers=False)" if edit.ends_persistence else ""
    return f"set {edit.setting} {where}{also}"
