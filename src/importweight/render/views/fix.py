"""The result of `fix`."""

from collections.abc import Iterator

from importweight.model.report import FixReport
from importweight.render.blocks import Block, Listing, Sentence, Unbroken
from importweight.render.views import summary
from importweight.render.views.report import (
    Commands,
    edit_blocks,
    finding_items,
    opening,
    refusal_blocks,
)
from importweight.wording import describe_failure, format_seconds, series

_ALL = 10_000


def fix_blocks(report: FixReport, commands: Commands) -> Iterator[Block]:
    """`commands.fix` would apply the diff."""
    yield from (*opening(report), Listing(report.diff, "diff"))
    if report.failure and not report.plan.verified:
        # That failure says that the work was not run, but trying a guard may have run the set-up.
        is_unguarded = report.failure.kind == "skipped"
        words = "The script has no guard." if is_unguarded else describe_failure(report.failure)
        yield Sentence(words, "bad")
    yield from edit_blocks(report, _ALL)
    yield Sentence(_outcome(report), "good" if report.files and report.plan.certain else "")
    yield from map(Sentence, _checks(report) if report.files else ())
    yield from refusal_blocks(report, _ALL)
    if other := summary.other_cure(report):
        yield Sentence(other)
    if not report.plan.lean_worker and any(
        refusal.kind == "lean" for refusal in report.plan.refused
    ):
        yield Sentence("With `importweight lean`, a worker loads such a name only if it uses it.")
    yield finding_items(each for each in report.findings if each.code == "optional-backend")
    if any(refusal.unsafe for refusal in report.plan.refused):
        yield Sentence(
            "--only FILE:LINE makes one unsafe edit, and --unsafe makes them all.", "quiet"
        )
    is_doubted = bool(report.files) and not report.plan.certain
    if is_doubted:
        yield Sentence(summary.best_case(report), "warning")
        yield Unbroken("To weigh a real one: ", commands.run)
    if report.written:
        yield Sentence(f"Wrote {series(report.files, _ALL)}.", "strong")
        if any(edit.action == "guard" for edit in report.plan.edits):
            yield Sentence("Its workers can now start, and `lean` can try to make them lighter.")
            if commands.lack_arguments:
                yield Sentence("Add the job's usual arguments at the end.")
            yield Unbroken("Next: ", commands.lean)
    elif report.files:
        yield Unbroken("Nothing was written. Next: ", commands.fix)


def _checks(report: FixReport) -> Iterator[str]:
    if report.plan.style != "skip":
        yield "This style changes when the parent imports. Compare a short run."
    if report.checked == "nothing":
        yield (
            "Checked only that a worker starts: without a guard, there is no plain one to compare."
        )
    elif report.checked == "state" and any(edit.action == "guard" for edit in report.plan.edits):
        yield "Ran the script's set-up, and compared what its work reads with a worker's values."
    elif report.checked == "state":
        yield "Compared a worker's state with and without the edits. --trial compares results too."
    elif report.results == "same":
        yield (
            "Compared a worker's state with and without the edits. The job's first results are "
            "the same."
        )
    else:
        yield (
            "Compared a worker's state with and without the edits. The job's first results differ "
            "from run to run even without them, so they prove nothing."
        )


def _outcome(report: FixReport) -> str:
    before, after = (
        f"{summary.size(report, cost)} and {format_seconds(cost.seconds)}"
        for cost in (report.worker, report.plan.worker)
    )
    if not report.files:
        return f"No edit to make. One worker: {before}." if report.complete else "No edit was made."
    if report.failure:
        return f"The script now starts under spawn. One worker, measured: {after}."
    if not report.plan.certain:
        return f"The script's imports, measured: {before} before, {after} after."
    floor = ""
    # An edit in an entry's own module moves the floor too.
    if report.floor and report.plan.worker.size(report.metric) > (
        report.floor.size(report.metric) - summary.NOTABLE
    ):
        floor = f" Its own work needs {summary.size(report, report.floor)}."
    return f"One worker, measured: {before} before, {after} after.{floor}"
