"""Compare lighter workers with a plain one. `lean` and `fix` both prove their cuts with this.

A second plain worker tells noise from difference, and shows which import made each change.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from importweight.app.search.results import are_different
from importweight.model.experiment import Experiment, Watch, WorkerRun
from importweight.plan.cuts import Keep
from importweight.plan.lost_writes import WriteJudge, describe_key
from importweight.plan.unseen_effects import changers_of_other_packages, unseen_effects

Part = TypeVar("Part")


@dataclass(frozen=True)
class Difference:
    """Something is wrong with a lighter worker, and nothing says which cut is to blame."""

    outcome: str
    """It ends a sentence such as "Without it, ..."."""
    is_shown_by: Callable[[WorkerRun], bool]
    is_in_state: bool = False
    """True if a worker shows it only when it describes its state."""


@dataclass(frozen=True)
class LostState:
    """With neither field, the lighter worker has lost nothing that matters."""

    keeps: list[Keep] = field(default_factory=list)
    unexplained: Difference | None = None


class PlainWorkerFailed(Exception):
    def __init__(self, run: WorkerRun) -> None:
        errors = [run.findings.error, *(each.error for each in run.findings.results)]
        self.traceback = next(filter(None, errors), "")


class Comparison:
    """`run_plain` starts another worker like `plain`."""

    def __init__(self, plain: WorkerRun, run_plain: Callable[[Experiment], WorkerRun]) -> None:
        self.plain, self._run_plain = plain, run_plain
        self._second: WorkerRun | None = None
        self._harmless_keys: set[str] = set()
        self.ways_to_lost_writes: set[str] = set()
        """The names of what differs harmlessly, since this work does not read it."""

    @property
    def second(self) -> WorkerRun:
        """Another plain worker, which is started only if there has been none."""
        return self._second or self._run_again()

    def failure(self, lighter: WorkerRun) -> Difference | None:
        if not self._has_failed(lighter):
            return None
        error = _last_line(lighter.findings.error)
        outcome = f"the worker raises {error}" if error else "the worker fails"
        return Difference(outcome, self._has_failed)

    def lost_state(
        self, judge: WriteJudge, lighter: WorkerRun, *, has_results: bool = True
    ) -> LostState:
        """Without results to compare, a second plain worker runs only if something differs."""
        state = lighter.findings.state
        assert state is not None
        if unseen := unseen_effects(judge):
            return LostState(list(dict.fromkeys(unseen)))
        suspects = [key for key in judge.suspects(state) if key not in self._harmless_keys]
        late = judge.changed_by_waking(lighter.findings.woken_state)
        late = [key for key in late if key not in self._harmless_keys and key not in suspects]
        by_form = list(changers_of_other_packages(judge))
        # Unread keys are worth a look only if the second plain worker is still to run.
        if not (suspects or late) and (self._second or not has_results):
            return LostState(by_form)

        unread = judge.unread(state)
        watched = self._run_again(judge.watch(suspects, late, unread)).findings.watched
        assert watched is not None
        verdict = judge.judge(suspects, state, watched)
        self._harmless_keys.update(verdict.harmless)
        self.ways_to_lost_writes.update(judge.ways_to(verdict.harmless + unread, state, watched))
        # A change that was seen is the clearer reason, so it comes first.
        if keeps := verdict.keeps or by_form or list(judge.late_values(late, watched)):
            return LostState(list(dict.fromkeys(keeps)))
        self._harmless_keys.update(late)
        if not verdict.unexplained:
            return LostState()
        key = verdict.unexplained[0]
        expected = watched.without_skipped[key]

        def differs(run: WorkerRun) -> bool:
            return not run.findings.state or run.findings.state.digest(key) != expected

        outcome = f"{describe_key(key)} is different"
        return LostState(unexplained=Difference(outcome, differs, is_in_state=True))

    def other_results(self, lighter: WorkerRun) -> Difference | None:
        second = self.second

        def differs(run: WorkerRun) -> bool:
            return self._has_failed(run) or are_different(self.plain, second, run)

        if not differs(lighter):
            return None
        errors = [each.error for each in lighter.findings.results if each.error]
        outcome = f"a task raises {_last_line(errors[0])}" if errors else "the results differ"
        return Difference(outcome, differs)

    def _has_failed(self, lighter: WorkerRun) -> bool:
        has_fewer_results = len(lighter.findings.results) < len(self.plain.findings.results)
        return lighter.has_failed or lighter.is_rank or has_fewer_results

    def _run_again(self, watch: Watch | None = None) -> WorkerRun:
        run = self._run_plain(Experiment(len(self.plain.findings.results), watch=watch))
        if run.has_failed:
            raise PlainWorkerFailed(run)
        self._second = self._second or run
        return run


def find_culprit(
    difference: Difference, parts: Sequence[Part], run_with: Callable[[Sequence[Part]], WorkerRun]
) -> Part:
    """The last resort: halve the `parts`, to find the first with which the difference shows."""

    def shows_up_to(last: int) -> bool:
        return difference.is_shown_by(run_with(parts[: last + 1]))

    # It is known to show with all of them, so that is not tried again.
    return parts[bisect_left(range(len(parts) - 1), True, key=shows_up_to)]


def _last_line(traceback: str) -> str:
    return traceback.strip().rpartition("\n")[2]
