"""What a trial of lean workers showed. The fields are those of `lean --format json`."""

from typing import Literal

from msgspec import Struct

from importweight.model.cost import Cost, Metric
from importweight.model.findings import Finding
from importweight.model.machine import Python, StartMethod
from importweight.model.report import SCHEMA, Projection
from importweight.model.trace import Failure

LEAN_FILE = "lean_workers.py"
CHOICES_FILE = "lean_workers.ini"
MADE_BY = b"Made by `importweight lean --write`."

Cure = Literal["threads", "data", "start"]
"""Those beside skipping imports."""
ResultVerdict = Literal["same", "different", "unrepeatable", "empty"]
"""`different` if that left nothing to cure. Results that are `unrepeatable` between plain workers,
or `empty`, prove little or nothing."""


def is_first_version(runtime: bytes) -> bool:
    """That version kept the project's choices in lean_workers.py itself."""
    return MADE_BY in runtime and CHOICES_FILE.encode() not in runtime


class SkippedImport(Struct, frozen=True):
    module: str
    """The module that holds the import, or the script's file name."""
    statement: str
    file: str
    line: int
    saves: Cost
    """What a worker would load again if only this import were not skipped."""


class OwnLine(Struct, frozen=True):
    file: str
    line: int | None


class KeptImport(SkippedImport, frozen=True):
    """Here `saves` is what this import alone costs."""

    reason: str
    kept_by: OwnLine | None = None
    """The user's line that `reason` speaks of."""


class TriedCure(Struct, frozen=True):
    name: Literal["imports"] | Cure
    is_on: bool
    saves: Cost
    """In each worker. For `start`, the seconds are those of all the workers together."""
    refusal: str = ""
    """Why it is off, if the trial refused it."""


class RemainingPart(Struct, frozen=True):
    """A large part of what stays in a lean worker."""

    package: str
    cost: Cost
    file: str | None
    line: int | None
    """The user's line that holds it. Null for what every worker of this kind needs."""
    reason: str
    remedy: str = ""
    """The edit by hand that would free it."""


class LeanGroup(Struct, frozen=True, kw_only=True):
    """The workers of one loader, pool or line."""

    kind: str
    file: str | None
    line: int | None
    count: int
    is_lasting: bool
    """True if its workers stay alive while those of other groups work."""
    before: Cost
    after: Cost
    is_before_measured: bool = True
    """False if a plain worker's copy of its arrays was too large to try, and is only added."""
    start_seconds_before: float
    start_seconds_after: float
    """Until all of them have imported the script. It is worked out from the time of one."""
    results: ResultVerdict | None
    compared: int
    cures: tuple[TriedCure, ...] = ()
    skipped: tuple[SkippedImport, ...] = ()
    kept: tuple[KeptImport, ...] = ()
    parts: tuple[RemainingPart, ...] = ()
    windows_thread_bytes: int = 0
    """On another system: an estimate of what `threads` saves a worker on Windows with 16 CPUs."""
    writable_array_bytes: int = 0
    """Shared arrays that Windows charges to each worker, because they can be written."""


class CountEdit(Struct, frozen=True):
    """A lower number of workers."""

    setting: str | None
    """As the user writes it, such as `workers=1` or `--jobs 1`. Null if it was not found."""
    number: int
    file: str | None
    line: int | None
    """With `file`, where to write it. Both are null for the command line."""
    ends_persistence: bool = False
    """True if `persistent_workers` must go too, which torch refuses without workers."""
    needs_new_trial: bool = False
    """True if the edit changes code that workers run at import, which outdates the trial."""


class LeanProjection(Struct, frozen=True):
    """The whole job, with the workers that are alive at once."""

    before: Projection
    after: Projection


class LeanReport(Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    complete: bool
    failure: Failure | None = None
    diagnoses: tuple[Finding, ...] = ()
    """What `explain` read in the output of a job that failed."""
    command: str
    python: Python
    start_method: StartMethod
    metric: Metric
    before: Cost
    after: Cost
    """Both are a real worker's at its first result, with the seconds that it took to get there.

    They and the next four fields describe the heaviest group.
    """
    results: ResultVerdict | None = None
    """Null if there was no lean worker to compare."""
    compared: int = 0
    skipped: tuple[SkippedImport, ...] = ()
    kept: tuple[KeptImport, ...] = ()
    groups: tuple[LeanGroup, ...] = ()
    may_have_more_groups: bool = False
    """True if the job failed or was stopped between these and its first training step."""
    projection: LeanProjection | None = None
    fewer_workers: tuple[CountEdit, ...] = ()
    """If the job does not fit, the settings with which it would."""
    is_worth_writing: bool = False
    starts: int = 1
    """How often the job was started."""
    new_files: tuple[str, ...] = ()
    """What the job made during the trial, and is still there."""
    written: bool = False
    files: tuple[str, ...] = ()
    imported_by: str | None = None
    """The file that has the line which imports lean_workers.py."""
