"""What is known of a job's processes, and of the loaders and pools that start them."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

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


class Sighting(NamedTuple):
    """A fault, as the probe reported it."""

    kind: str
    subject: str
    detail: str
    """A name, or a traceback, which may hold data and so stays out of the Trace."""
    process: "Process"
    factory: "WorkerFactory | None"
    at: float
    case: str = ""


@dataclass(eq=False)
class WorkerFactory:
    """A loader, pool or executor, or a line that makes plain processes."""

    parent: "Process"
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
    steps: tuple[float, ...] = ()
    """A count, then the parent's seconds in all: stepping, receiving, waiting, passed, on a CPU."""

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
    program: list[str] = field(default_factory=list)
    """The main file, the main module, and the arguments."""
    path: list[str] = field(default_factory=list)
    factories: dict[str, WorkerFactory] = field(default_factory=dict)
    children: dict[str, Child] = field(default_factory=dict)
    child: Child | None = None
    traced: bool = False
    state: str = "starting"
    changed_at: float = field(default_factory=time.monotonic)
    booted_at: float | None = None
    first: Sample | None = None
    """At its first result."""
    last: Sample = field(default_factory=Sample)
    peak: Sample = field(default_factory=Sample)
    outside: Sample = field(default_factory=Sample)
    """The most that was seen from outside."""
    at_rest: Sample | None = None
    """A server's worker with its app loaded, without what loading it took for a moment."""
    results: int = 0
    result: tuple[int, int, int] = (0, 0, 0)
    """The bytes, tensors and tensor bytes of its first result."""
    descriptor_limit: int = 0
    keeps_back: bool = False
    entries: list[Entry] = field(default_factory=list)
    bulk: list[tuple[int, str]] = field(default_factory=list)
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
    has_torch: bool = False
    would_train: bool = False
    """It was held where a training step would have begun."""
    globals: set[str] | None = None
    """The script's names that hold something other than None."""
    inherited: tuple[int, bool] | None = None
    """If it was forked: the bytes that it began with, and whether the script was among them."""
    batches: tuple[float, ...] = ()
    """A count, then a worker's seconds in all: making batches, and on a CPU."""
