"""Say what a change did to a worker."""

from msgspec.structs import replace

from importweight.app.measuring.scripts import ChosenScript
from importweight.app.measuring.traces import measure_script
from importweight.app.revisions.at_revision import find_base, measure_base
from importweight.app.revisions.checkouts import measure_both
from importweight.findings.comparability import find_warnings
from importweight.model.diff import Diff
from importweight.model.picture import Picture
from importweight.render.progress import analysing
from importweight.review.change_picture import outline_change
from importweight.review.diff import compare
from importweight.review.worker_picture import View


def diff_scripts(old: ChosenScript | str, new: ChosenScript, view: View) -> tuple[Diff, Picture]:
    """`old` is another script or trace, or else the name of a git revision of `new`."""
    if isinstance(old, str):
        base = find_base(new, old)
        after = measure_script(new, may_recall=True)
        before = measure_base(new, after, base)
    else:
        before, after = measure_both(old, new)
    with analysing():
        diff = compare(before, after, new.question, find_warnings(before, after))
        picture = outline_change(before, after, diff.metric, view)
    if isinstance(old, str):
        diff = replace(diff, old=replace(diff.old, revision=old))
    return diff, replace(picture, warnings=diff.warnings)
