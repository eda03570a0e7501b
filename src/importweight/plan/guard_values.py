"""Would a new guard leave each worker the values that the parent has when it starts them?"""

from dataclasses import dataclass, field

from importweight.graph.nodes import StatementNode
from importweight.model.experiment import Observation, State, Watched
from importweight.model.trace import SCRIPT
from importweight.plan.lost_writes import WorkReads, describe_key
from importweight.plan.objections import Objection
from importweight.plan.plain_skips import GENERATORS, GIVEN_BY_PARENT, reseeds_generators
from importweight.plan.planner import Planner

_FOLDER = ":the current folder"
# A spawned worker is given these by its parent.
_INHERITED = (*GIVEN_BY_PARENT, ":$", ":the umask", ":a resource limit", ":the CPUs")
# Libraries add to these as they are used, in a worker as in the parent.
_REGISTRIES = (":the import hooks", ":an abstract class's members", ":a reducer for workers")
# A worker computes the same without these, so they are kept only where that is easy.
_ONLY_SHOWN = (":the root logger", ":the encoding of its output", ":a signal handler")
_DRAWS = ("random:", "numpy.random", "torch:rand", "torch:normal")


@dataclass
class Verdict:
    """With neither field, the guard is right as it is."""

    needed: dict[int, str] = field(default_factory=dict)
    """Lines that must stay at module level, each with the reason."""
    refusal: Objection | None = None


@dataclass(frozen=True)
class SetUp:
    """The parent, at the point where it would start workers."""

    watched: Watched
    statements: dict[str, StatementNode]
    """By the names that they have among the writers."""


class WorkerValues:
    """A worker of the guarded script, with what its work may read."""

    def __init__(self, state: State, observation: Observation) -> None:
        self.state, self._reads = state, WorkReads(observation, state)
        self.may_draw = any(key.startswith(_DRAWS) for key in observation.read)

    def keys_to_watch(self) -> list[str]:
        """The settings of the process, and all the values that the work may read."""
        keys = (key for key in self.state.digests if key.startswith(":") or key in self._reads)
        return sorted(key for key in keys if not key.startswith((*_INHERITED, *_REGISTRIES)))


def judge_values(planner: Planner, parent: SetUp, before: WorkerValues, after: Watched) -> Verdict:
    """`before` and `after` are workers of the guarded script, on either side of the set-up."""
    judge = _ValueJudge(planner, parent, before)
    for key in before.keys_to_watch():
        value = parent.watched.digests.get(key)
        if value is not None and not value == before.state.digest(key) == after.digests.get(key):
            judge.account_for(key)
    return judge.verdict


class _ValueJudge:
    def __init__(self, planner: Planner, parent: SetUp, worker: WorkerValues) -> None:
        self.graph, self.guarding = planner.graph, planner.guarding
        self.parent, self.worker = parent, worker
        self.verdict = Verdict()

    def account_for(self, key: str) -> None:
        """Find the lines to keep so that `key` is the same in a worker, or else refuse."""
        what = describe_key(key)
        writers = self._writers(key)
        moved = [step for step in writers if step in self.guarding.required]
        module = key.partition(":")[0]
        is_own = module == SCRIPT or module in self.graph.code.modules
        if key.startswith(GENERATORS) and reseeds_generators(self.graph.trace):
            return
        if key in self.parent.watched.memos and not is_own:
            return  # A library fills its cache again when it needs it.
        if key.startswith(_ONLY_SHOWN):
            self._keep(self._for_effect(moved), what)
        elif key.startswith(GENERATORS):
            # A line that seeds stays. One that draws only moves the generator on.
            if self.worker.may_draw:
                self._keep(self._for_effect(moved), what)
        elif key == _FOLDER and moved:
            reason = "changes the current folder, and spawned workers would start in the new one"
            self._refuse(moved[0], reason)
        elif moved:
            self._keep(moved, what)
            for step in self.guarding.parent_only.intersection(moved):
                self._refuse(step, f"changes {what}, which workers read and would not see change")
        elif is_own:
            self._account_for_repeating(what, writers)

    def _account_for_repeating(self, what: str, writers: list[StatementNode]) -> None:
        """A line that stays has come to another result. It may lack a seed that was moved."""
        line = writers[-1] if writers else None
        seeds = []
        for key in filter(lambda key: key.startswith(GENERATORS), self.parent.watched.digests):
            for step in self._for_effect(self._writers(key)):
                if step in self.guarding.required and line and step.facts.line < line.facts.line:
                    seeds.append(step)
        self._keep(seeds, "a random generator")
        self._refuse(line, f"would run again in each worker, with another result for {what}")

    def _writers(self, key: str) -> list[StatementNode]:
        """The script's statements during which the user's code changed `key`."""
        changes = self.parent.watched.writers.get(key, [])
        return [self.parent.statements[name] for writers in changes for name in writers]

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
