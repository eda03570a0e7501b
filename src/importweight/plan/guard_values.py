"""Would a new guard leave each worker the values that the parent has when it starts them?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from importweight.graph.nodes import StatementNode
from importweight.model.state import WorkerState
from importweight.model.trace import DATA_LOADER, SCRIPT
from importweight.plan.comparison import Difference, is_used
from importweight.plan.objections import Objection
from importweight.plan.planner import Planner

_FOLDER = ":the current folder"
_GENERATOR = ":the generator of"
# A spawned worker is given these by its parent.
_INHERITED = (":$", ":sys.path", ":sys.argv")
# A DataLoader's worker sets these for itself.
_SET_BY_LOADER = (_GENERATOR, ":torch's threads")
# A worker computes the same without these, so they are kept only where that is easy.
_ONLY_SHOWN = (":the root logger", ":a logger's level", ":the standard streams")


@dataclass
class Verdict:
    """With neither field, the guard is right as it is."""

    needed: dict[int, str] = field(default_factory=dict)
    """Lines that must stay at module level, each with the reason."""
    refusal: Objection | None = None


def keys_to_watch(worker: WorkerState) -> list[str]:
    """The settings of the process, and all the values that the work may read."""
    watched = (key for key in worker.digests if key.startswith(":") or is_used(key, worker))
    return sorted(key for key in watched if not key.startswith(_INHERITED))


def judge_values(
    planner: Planner, parent: WorkerState, before: WorkerState, after: WorkerState
) -> Verdict:
    """`before` and `after` are workers of the edited script, on either side of the set-up."""
    judge = _ValueJudge(planner, parent, before)
    for key in keys_to_watch(before):
        value = parent.digests.get(key)
        if value is not None and not value == before.digests[key] == after.digests.get(key):
            judge.account_for(key)
    return judge.verdict


class _ValueJudge:
    def __init__(self, planner: Planner, parent: WorkerState, worker: WorkerState) -> None:
        self.graph, self.guarding = planner.graph, planner.guarding
        self.parent, self.worker = parent, worker
        self.verdict = Verdict()

    def account_for(self, key: str) -> None:
        """Find the lines to keep so that `key` is the same in a worker, or else refuse."""
        what = Difference(key, ()).what
        writers = self._writers(key)
        moved = [step for step in writers if step in self.guarding.required]
        if key.startswith(_SET_BY_LOADER) and DATA_LOADER in self.graph.trace.entries:
            return
        if key.startswith(_ONLY_SHOWN):
            self._keep(self._for_effect(moved), what)
        elif key.startswith(_GENERATOR):
            # A line that seeds stays. One that draws only moves the generator on.
            if is_used(key, self.worker):
                self._keep(self._for_effect(moved), what)
        elif key == _FOLDER and moved:
            reason = "changes the current folder, and spawned workers would start in the new one"
            self._refuse(moved[0], reason)
        elif moved:
            self._keep(moved, what)
            for step in self.guarding.parent_only.intersection(moved):
                self._refuse(step, f"changes {what}, which workers read and would not see change")
        elif key.partition(":")[0] in self.worker.own:
            self._account_for_repeating(what, writers)

    def _account_for_repeating(self, what: str, writers: list[StatementNode]) -> None:
        """A line that stays has come to another result. It may lack a seed that was moved."""
        line = writers[-1] if writers else None
        seeds = []
        for key in filter(lambda key: key.startswith(_GENERATOR), self.parent.digests):
            for step in self._for_effect(self._writers(key)):
                if step in self.guarding.required and line and step.facts.line < line.facts.line:
                    seeds.append(step)
        self._keep(seeds, "a random generator")
        self._refuse(line, f"would run again in each worker, with another result for {what}")

    def _writers(self, key: str) -> list[StatementNode]:
        """The script's statements during which the user's code changed `key`."""
        found = []
        for change in self.parent.changes:
            if change.key == key and change.by_own_code and (step := self._statement(change.stack)):
                found.append(step)
        return found

    def _statement(self, stack: Sequence[tuple[str, int]]) -> StatementNode | None:
        line = next((line for module, line in stack if module == SCRIPT), 0)
        found = self.graph.statement_at(self.graph.trace.target.file or "", line)
        return found if isinstance(found, StatementNode) else None

    def _for_effect(self, steps: list[StatementNode]) -> list[StatementNode]:
        return [step for step in steps if step.facts.is_for_effect]

    def _keep(self, steps: list[StatementNode], what: str) -> None:
        for step in steps:
            if step not in self.guarding.parent_only:
                reason = f"it changes {what}, which a worker may rely on"
                self.verdict.needed.setdefault(step.facts.line, reason)

    def _refuse(self, step: StatementNode | None, reason: str) -> None:
        subject = "this line" if step else "an import"
        self.verdict.refusal = self.verdict.refusal or Objection(
            f"no guard is added, because {subject} {reason}",
            unsafe=True,
            line=step.facts.line if step else None,
        )
