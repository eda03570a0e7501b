"""What is known of a job's processes, and of the loaders and pools that start them."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

from importweight.capture.live import events
from importweight.capture.recording import CodeFrame
from importweight.model.live import Kind, Part, Purpose
from importweight.model.machine import StartMethod
from importweight.model.trace import Entry
from importweight.probe import kinds


class Sample(NamedTuple):
    """Bytes are -1 where the system cannot measure them."""

    private: int = -1
    commit: int = -1
    shared: int = -1
    copied: int = 0
    time: float = 0.0

    def most(self, other: "Sample") -> "Sample":
        return Sample._make(map(max, self, other))

    def exceeds(self, other: "Sample", margin: int) -> bool:
        return self.private > other.private + margin or self.commit > other.commit + margin

    @property
    def size(self) -> int:
        """For ranking samples of one system, whichever figures it measures."""
        return max(self.private, self.commit)


class Progress(NamedTuple):
    """What a worker weighed when it had made this many results."""

    results: int
    weight: Sample


@dataclass(frozen=True)
class ReportedFault:
    """A failure, with the process that reported it and when we read that."""

    event: events.Failed
    process: "Process"
    factory: "WorkerFactory | None"
    at: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class WorkerFactory:
    """A loader, pool or executor, or a line that makes plain processes."""

    parent: "Process"
    number: int
    kind: Kind | None = None
    """None for one that makes ranks, or has started nothing."""
    method: StartMethod = "spawn"
    declared: int = 1
    prefetch: int = 0
    dataset: str = ""
    recycles: bool = False
    frames: list[CodeFrame] = field(default_factory=list)
    children: list["Child"] = field(default_factory=list)
    submitted: int = 0
    kept: int = 0
    """The most results that one call collects."""
    payload_bytes: int = 0
    payload: list[Part] = field(default_factory=list)
    descriptor_limit: int = 0
    loader_workers: int | None = None
    """The `num_workers` of a DataLoader, known from when it is made."""
    dataset_id: str = ""
    steps: events.StepsTimed | None = None

    @property
    def row(self) -> kinds.WorkerKind:
        return kinds.kind_named(self.kind or "")

    @property
    def makes_workers(self) -> bool:
        """A process that starts others is a rank, and so are those made beside it."""
        ranks = (child.process.children for child in self.children if child.process)
        return bool(self.kind and self.children) and not (self.kind == "Process" and any(ranks))

    @property
    def makes_ranks(self) -> bool:
        return bool(self.children) and not self.makes_workers


@dataclass(eq=False)
class Child:
    """A process as its parent saw it. `process` is its own account, once it has given one."""

    factory: WorkerFactory
    number: int
    started_at: float
    purpose: Purpose | None = None
    blocked_seconds: float = 0.0
    process: "Process | None" = None
    alive_with: list["Child"] | None = None
    """All that its parent had running once it was started. None while it is being started."""
    stopped: bool = False
    status: int | None = None
    failed_at: float | None = None


@dataclass(eq=False)
class Process:
    pid: int
    executable: str = ""
    directory: str = ""
    ranks: int = 1
    """What its launcher told it."""
    program: events.MainProgram | None = None
    path: tuple[str, ...] = ()
    factories: dict[int, WorkerFactory] = field(default_factory=dict)
    children: dict[int, Child] = field(default_factory=dict)
    child: Child | None = None
    traced: bool = False
    state: events.WorkerState = "starting"
    changed_at: float = field(default_factory=time.monotonic)
    booted_at: float | None = None
    results: int = 0
    progress: list[Progress] = field(default_factory=list)
    """The readings that it took as it delivered a result. Not every result has one."""
    last: Sample = field(default_factory=Sample)
    peak: Sample = field(default_factory=Sample)
    outside: Sample = field(default_factory=Sample)
    """The most that was seen from outside."""
    at_rest: Sample | None = None
    """A server's worker with its app loaded, without what loading it took for a moment."""
    result: events.FirstResult | None = None
    keeps_back: bool = False
    entries: list[Entry] = field(default_factory=list)
    bulk: list[events.BulkSeen] = field(default_factory=list)
    parent_pid: int = 0
    rank: str = ""
    is_forked: bool = False
    born_at: float = 0.0
    seen_at: float = 0.0
    """When it was last known to be alive."""
    launched: dict[int, list[CodeFrame]] = field(default_factory=dict)
    """Where it started each process that multiprocessing did not."""
    arguments: str | None = None
    """Its command line, if it lived to be looked at. It stays out of the Trace."""
    loader_modules: dict[str, str] = field(default_factory=dict)
    """Those that it has imported and that define a loader, each with its file."""
    is_setting_up: bool = False
    """A loader of its has started workers, and it has not yet asked for a batch."""
    existing_loaders: tuple[events.ExistingLoader, ...] = ()
    """Those that it had when it last asked a new iterator for a batch."""
    preloads: tuple[str, ...] = ()
    would_train: bool = False
    """It was held where a training step would have begun."""
    globals: set[str] | None = None
    """The user's globals that hold something, each as `module:name`."""
    inherited: events.Inherited | None = None
    batches: events.BatchesTimed | None = None
    cpus: tuple[int, ...] = ()
    """Those that it may run on, where the system tells."""
    shared_read: list[CodeFrame] | None = None
    """Where it read a file that it shares with its parent."""

    @property
    def first(self) -> Sample | None:
        """Its weight at its first result."""
        return self.progress[0].weight if self.progress else None
