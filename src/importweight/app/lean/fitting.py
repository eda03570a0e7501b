"""Whether a job's groups of workers fit together, and which settings would make them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import structs

from importweight.app.lean.handing_over import own_sources
from importweight.app.lean.places import TriedPlace
from importweight.app.lean.trial import JobTrial
from importweight.graph.projection import Question, project
from importweight.model.cost import Cost, Metric
from importweight.model.lean import CountEdit, LeanGroup
from importweight.model.live import Job
from importweight.model.report import Projection
from importweight.probe import kinds
from importweight.source.worker_count import (
    CallingFrame,
    CountSetting,
    Surroundings,
    find_count_setting,
)


def project_job(trial: JobTrial, groups: Sequence[LeanGroup], *, is_lean: bool) -> Projection:
    assert trial.machine is not None
    metric = trial.machine.metric
    alive = _alive_at_once(groups, metric, is_lean)
    count = sum(group.count for group in alive)

    def mean(of: Metric) -> int:
        return sum(_total(group, of, is_lean) for group in alive) // max(count, 1)

    parents = [each.parent for each in trial.places if each.parent]
    parent = max(parents, key=lambda cost: cost.size(metric))
    job = Job(trial.ranks, count, parent, Cost(mean("private"), mean("commit"), 0.0))
    trace = structs.replace(trial.places[-1].proof.plain.trace, job=job)
    return project(trace, Question(limit=trial.command.limit))


def _total(group: LeanGroup, metric: Metric, is_lean: bool) -> int:
    return group.count * (group.after if is_lean else group.before).size(metric)


def _alive_at_once(groups: Sequence[LeanGroup], metric: Metric, is_lean: bool) -> list[LeanGroup]:
    """The groups that stay alive, and the heaviest of those that come and go."""
    passing = [group for group in groups if not group.is_lasting]
    heaviest = max(passing, key=lambda group: _total(group, metric, is_lean), default=None)
    return [group for group in groups if group.is_lasting or group is heaviest]


def fewer_workers(
    trial: JobTrial, groups: Sequence[LeanGroup], *, is_lean: bool
) -> tuple[CountEdit, ...]:
    """Lower the highest settings until the job fits. Empty if it fits now, or never would."""
    if project_job(trial, groups, is_lean=is_lean).verdict == "fits":
        return ()
    dials = [_Dial(trial, *pair) for pair in zip(trial.places, groups, strict=True)]
    for at, dial in enumerate(dials):
        dial.allow_for_factor(trial, later=dials[at + 1 :])
    for most in reversed(range(max(dial.value for dial in dials))):
        fewer = [dial.group_with(most) for dial in dials]
        if project_job(trial, fewer, is_lean=is_lean).verdict == "fits":
            edits = (dial.edit(most) for dial in dials if dial.lowered(most) < dial.value)
            return tuple(dict.fromkeys(edits))
    return ()


class _Dial:
    """The setting that decides the number of one group's workers."""

    def __init__(self, trial: JobTrial, tried: TriedPlace, group: LeanGroup) -> None:
        self.tried, self.group, self.kind = tried, group, kinds.kind_named(group.kind)
        self.setting = _find_setting(trial, tried, self.kind.count_argument)
        written = self.setting.value if self.setting else None
        self.value = min(written or group.count, group.count)
        self.workers_each = -(-group.count // self.value)

    def allow_for_factor(self, trial: JobTrial, later: Sequence["_Dial"]) -> None:
        """A limit to the number of CPUs may have hidden that the library multiplies the setting."""
        assert trial.machine is not None
        if not self.setting or self.group.count < trial.machine.cpus:
            return
        # Where one of two branches multiplies it, as for validation, only one group takes that.
        is_shared = any(each.setting == self.setting for each in later)
        if self.setting.is_always_multiplied or not is_shared:
            self.workers_each = max(self.workers_each, self.setting.factor)

    def lowered(self, most: int) -> int:
        """Only a loader can do without workers."""
        return min(self.value, max(most, 0 if self.kind.role == kinds.LOADER else 1))

    def group_with(self, most: int) -> LeanGroup:
        count = min(self.lowered(most) * self.workers_each, self.group.count)
        return structs.replace(self.group, count=count)

    def edit(self, most: int) -> CountEdit:
        number, setting = self.lowered(most), self.setting
        ends_persistence = number == 0 and self.tried.place.is_persistent
        if setting is None:
            return CountEdit(None, number, self.group.file, self.group.line, ends_persistence)
        text = f"{setting.before_number}{number}"
        needs_trial = setting.is_at_top_level and bool(self.tried.workers.cuts)
        return CountEdit(text, number, setting.file, setting.line, ends_persistence, needs_trial)


def _find_setting(trial: JobTrial, tried: TriedPlace, argument: str) -> CountSetting | None:
    assert trial.setting is not None
    own_files = list(own_sources(tried, trial.setting.project).values())
    surroundings = Surroundings(own_files, trial.command.words, trial.command.directory)
    callers = list(_callers(trial, tried))
    return find_count_setting(argument, tried.workers.count, callers, surroundings)


def _callers(trial: JobTrial, tried: TriedPlace) -> Iterator[CallingFrame]:
    assert trial.setting is not None
    setting = trial.setting
    for frame in reversed(tried.place.callers):
        own = setting.locate([frame])
        path = Path(setting.target.directory, frame.file)
        source = setting.project.read(path, path.stem)
        if source:
            yield CallingFrame(source, frame.line, is_own=own is not None)
