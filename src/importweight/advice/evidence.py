"""All that the rules of the catalogue may look at."""

from dataclasses import dataclass

from importweight.analysis.plan import Planner
from importweight.analysis.projection import Question
from importweight.model.cost import Cost, Metric
from importweight.model.report import Import, Plan, Projection, Work
from importweight.model.sizes import format_size
from importweight.model.trace import Trace


@dataclass(frozen=True)
class Trial:
    """A second replay with some environment variables set. `saves` is None if it failed."""

    variables: tuple[str, ...]
    saves: Cost | None


@dataclass(frozen=True)
class Evidence:
    trace: Trace
    question: Question
    metric: Metric
    projection: Projection
    planner: Planner
    plan: Plan
    imports: tuple[Import, ...]
    statements: tuple[Work, ...]
    trials: tuple[Trial, ...]

    def size(self, cost: Cost) -> str:
        return format_size(cost.size(self.metric))

    def trial(self, variables: tuple[str, ...]) -> Trial | None:
        return next((each for each in self.trials if each.variables == variables), None)
