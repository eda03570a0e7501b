"""Prove a plan on a copy: plan, try the edits, drop those that fail, and plan again."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from importweight.app.fix.edit_trial import EditTrial, PlainWorkers
from importweight.app.fix.edited_workers import EditedWorkers
from importweight.app.fix.guard_trial import GuardTrial
from importweight.app.fix.real_workers import RealWorkers
from importweight.app.search.comparison import PlainWorkerFailed
from importweight.capture.watcher import Watcher
from importweight.config.request import Request
from importweight.graph.savings import Savings
from importweight.model.cost import Cost, Metric
from importweight.model.errors import UsageError
from importweight.plan.planner import Planner, Rules
from importweight.rewrite.writing import Change


@dataclass(frozen=True)
class Verified:
    planner: Planner
    changes: Sequence[Change]
    worker: Cost | None
    """As measured after the changes. None if even that run was incomplete."""
    is_compared: bool = False


def verify(
    request: Request,
    savings: Savings,
    metric: Metric,
    rules: Rules,
    watcher: Watcher,
    real_workers: RealWorkers | None = None,
) -> Verified:
    """With `real_workers`, the edits must also leave their results as they are."""
    trace, plain_workers = savings.graph.trace, PlainWorkers()
    with closing(GuardTrial(request, watcher)) as guard_trial:
        while (planner := Planner(savings, metric, rules)).cuts:
            workers = EditedWorkers(request, planner, watcher)
            trial = EditTrial(workers, plain_workers, real_workers)
            try:
                dropped = trial.object_to_running()
                if not dropped and (better := guard_trial.better_rules(workers)):
                    rules = better
                    continue
                dropped = dropped or trial.object_to_differences()
            except PlainWorkerFailed as error:
                why = error.traceback.strip().rpartition("\n")[2] or "it died"
                raise UsageError(
                    f"A second worker failed where the first did not ({why}), so the edits cannot "
                    "be checked. No file was changed. Make the script start every time."
                ) from None
            if not dropped:
                is_compared = not planner.required or guard_trial.has_compared
                changes = workers.changes(planner.cuts)
                return Verified(planner, changes, trial.edited.weight, is_compared)
            rules = replace(rules, dropped={**rules.dropped, **dropped})
    return Verified(planner, (), trace.worker if trace.complete else None)
