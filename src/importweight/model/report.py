"""The Report: the answers drawn from a Trace. Its fields are those of `--format json`."""

from typing import Literal

from msgspec import Struct

from importweight.model.cost import Cost, Metric
from importweight.model.findings import Finding
from importweight.model.live import Advice, Group, UnseenLoader
from importweight.model.machine import Python, StartMethod
from importweight.model.trace import Failure

SCHEMA = 1

Verdict = Literal["fits", "tight", "exceeds", "unknown"]
Style = Literal["skip", "local", "lazy"]
LimitSource = Literal["limit", "ram", "cgroup", "commit"]


class Worker(Cost, frozen=True):
    shared_bytes: int | None
    modules: int


class Projection(Struct, frozen=True):
    workers: int
    ranks: int
    parent_bytes: int
    total_bytes: int
    limit_bytes: int
    limit_source: LimitSource
    max_workers: int
    verdict: Verdict
    workers_source: Literal["given", "cpus", "job"]
    worker_bytes: int
    shared_bytes: int
    """The shared memory in the total. Under commit, only that of a real job counts."""
    reserve_bytes: int
    """Swap, or room for the paging file to grow. A job that needs it is tight."""
    paging_file_bytes: int | None
    """The paging file that would hold the job, where today's does not."""
    cpus: int | None = None
    """Those that a rank may use."""


class Link(Struct, frozen=True):
    """A step of a chain: `module` is imported at `file`:`line`."""

    module: str
    file: str | None
    line: int | None


class Share(Struct, frozen=True):
    """A package's part in what a line saves or loads."""

    package: str
    own: Cost
    through: tuple[str, ...]
    """The first-party modules and other packages between the line and this one."""


class Import(Struct, frozen=True):
    file: str
    line: int
    statement: str
    modules: tuple[str, ...]
    loaded: Cost
    """What came in while the line ran."""
    saves: Cost
    """What a worker no longer pays without the line."""
    heaviest: tuple[Share, ...] = ()
    kept_by: str | None = None
    """What else makes the worker load the bulk of this import."""
    bypassed: bool = False
    """After the plan, the worker no longer runs this file."""
    needed_package: str | None = None
    """What the entries need of this line's weight, if they can do without its own module."""


class Work(Struct, frozen=True):
    """A module-level statement that is not an import."""

    file: str
    line: int
    statement: str
    own: Cost
    loaded: Cost
    saves: Cost


class Package(Struct, frozen=True):
    name: str
    distribution: str | None
    version: str | None
    own: Cost
    chain: tuple[Link, ...]
    modules: int
    first_party: bool


class Edit(Struct, frozen=True):
    file: str
    line: int
    action: Literal["defer", "move", "guard"]
    """`defer` is for an import, `move` for another statement, and `guard` adds a guard."""
    description: str
    saves: Cost
    """What the plan would lose without this edit."""
    names: tuple[str, ...] = ()
    """For `defer`: the imported modules or `module.name`s that move."""
    lines: tuple[int, ...] = ()
    """For `move` and `guard`: the statements that workers no longer run."""
    risk: str | None = None


class Refusal(Struct, frozen=True):
    file: str
    line: int
    reason: str
    saves: Cost | None
    unsafe: bool
    """True if `fix --unsafe` would make the edit."""
    statement: str = ""
    kind: str = ""
    """Like refusals share it, or else their reason."""


class Plan(Struct, frozen=True):
    edits: tuple[Edit, ...]
    refused: tuple[Refusal, ...]
    worker: Cost
    verified: bool = False
    max_workers: int = 0
    certain: bool = False
    """If false, the entries are in doubt, and `worker` and `max_workers` are a best case."""
    doubt: str | None = None
    """What could not be seen, if the plan is not certain."""
    style: Style = "skip"
    local_worker: Cost | None = None
    """From `fix` alone: a worker after `fix --style local`, where that is notably lighter."""
    lean_worker: Cost | None = None
    """An estimate of a worker after `lean`, where that is clearly lighter than the plan's."""
    lean_library: str | None = None
    """Without an estimate: a heavy library that a worker needs, of which `lean` may skip a part."""


class FloorPart(Struct, frozen=True):
    """What an entry adds to the floor, beyond the parts before it."""

    entry: str
    holds: Cost
    package: str
    """The package that brings the most of it."""
    file: str | None
    """With `line`, the user's line through which most of it comes."""
    line: int | None


class Report(Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    complete: bool
    failure: Failure | None
    """Why the measurement ended early, if it is not `complete`."""
    mode: Literal["replay", "live"]
    script: str
    start_method: StartMethod
    default_start_method: StartMethod
    python: Python
    platform: str
    entries: tuple[str, ...]
    metric: Metric
    worker: Worker
    floor: Cost | None
    """The interpreter and the entries' modules. Null if no entry is known."""
    projection: Projection
    imports: tuple[Import, ...]
    statements: tuple[Work, ...]
    packages: tuple[Package, ...]
    plan: Plan
    findings: tuple[Finding, ...]
    groups: tuple[Group, ...] = ()
    """For a real job: its workers, by the line that made them."""
    notes: tuple[str, ...]
    """What the figures cannot show."""
    floor_parts: tuple[FloorPart, ...] = ()
    floor_dll_bytes: int = 0
    """On Windows: the writable data of the DLLs that a worker needs, which no cure reaches."""
    candidates: tuple[str, ...] = ()
    """Datasets of which a worker may be sent one. They are not counted."""
    advice: tuple[Advice, ...] = ()
    """One for each loader whose pace was measured."""
    unseen_loaders: tuple[UnseenLoader, ...] = ()
    """Their workers were not weighed. Only `counted_workers` are in the projection."""


class FixReport(Report, frozen=True, kw_only=True):
    diff: str
    files: tuple[str, ...]
    written: bool
    checked: Literal["nothing", "state", "results"] = "nothing"
    """How far workers with and without the edits were compared. `results` includes their state."""
    results: Literal["same", "unrepeatable"] | None = None
