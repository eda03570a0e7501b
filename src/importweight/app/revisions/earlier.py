"""Find what a worker weighed before: in the baseline, or by measuring a git revision."""

from dataclasses import replace
from pathlib import Path

from importweight.app.measuring.scripts import ChosenScript
from importweight.budget.baseline import weight_of
from importweight.budget.judge import steadying_variables
from importweight.model.baseline import Earlier
from importweight.model.cost import Metric
from importweight.model.errors import NoSuchScript, UsageError
from importweight.model.trace import Failure, Trace
from importweight.storage.baselines import BASELINE_FILE, load_baseline
from importweight.storage.git import Revision, find_commit, has_changes
from importweight.wording import describe_failure


def baseline_path(script: ChosenScript) -> Path:
    return script.home / BASELINE_FILE


def update_command(script: ChosenScript) -> str:
    options = script.options
    if options.directory and not (options.source or options.module):
        options = replace(options, source=str(options.directory))
    return options.command_line("check --update-baseline")


def recorded_weight(script: ChosenScript, trace: Trace, metric: Metric) -> Earlier:
    key = weight_of(script.name, trace, metric).key
    records = load_baseline(baseline_path(script)).workers
    return Earlier(next((each for each in records if each.key == key), None))


def committed_weight(
    script: ChosenScript, today: Trace, metric: Metric, base: str | None
) -> Earlier:
    """At `base`. Without one, HEAD stands in for the record that the baseline lacks."""
    from importweight.app.revisions.at_revision import find_base

    if base is None:
        return _at_head(script, today, metric)
    try:
        return _at(find_base(script, base), script, today, metric)
    except NoSuchScript:
        return Earlier(why_not=f"the script is new since {base}.")


def _at_head(script: ChosenScript, today: Trace, metric: Metric) -> Earlier:
    """Trouble with HEAD is no error, or it would block the very commit that mends it."""
    from importweight.app.revisions.at_revision import repository_of

    repository, choice = repository_of(script), ""
    try:
        if not (repository and (commit := find_commit(repository, "HEAD"))):
            reason = "there is no git commit to compare with."
        elif not has_changes(repository):  # As in CI, where the growth is committed already.
            reason, choice = "nothing has changed since HEAD.", "Give --base REV, or "
        else:
            head = Revision(repository, "HEAD", commit)
            earlier = _at(head, script, today, metric, may_recall=True)
            if earlier.failure is None:
                return earlier
            reason = f"HEAD could not be measured. {earlier.failure.message}"
    except NoSuchScript:
        reason = "the script is new since HEAD."
    except UsageError as error:
        reason = f"HEAD could not be measured. {error}"
    return Earlier(
        why_not=f"there is no baseline for {today.platform} with Python "
        f"{today.python.short_version}, and {reason} {choice}{'add' if choice else 'Add'} a "
        f"baseline with `{update_command(script)}`."
    )


def _at(
    revision: Revision, script: ChosenScript, today: Trace, metric: Metric, may_recall: bool = False
) -> Earlier:
    from importweight.app.revisions.at_revision import measure_base

    trace = measure_base(script, today, revision, steadying_variables(metric), may_recall)
    if trace.failure is None:
        return Earlier(weight_of(script.name, trace, metric), revision.name)
    # Its file and line are the revision's, so they must not mark a line of the working tree.
    failure = Failure(trace.failure.kind, f"At {revision.name}: {describe_failure(trace.failure)}")
    return Earlier(why_not=f"{revision.name} could not be measured.", failure=failure)
