"""What only a real job can show: its groups of workers, what they were sent, and what failed."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from importweight.model.cost import Cost
from importweight.model.findings import Finding
from importweight.model.machine import StartMethod
from importweight.probe import kinds
from importweight.probe.live import servers

SERVERS = tuple(servers.SERVERS)
"""Their workers return no results. They are weighed once their app is loaded."""
WORKER_KINDS = tuple(each.name for each in kinds.KINDS if each.role != kinds.RANK)
if TYPE_CHECKING:
    Kind = str
else:
    Kind = Literal[(*WORKER_KINDS, *SERVERS, "unknown")]
Purpose = Literal["preparing", "checking"]
"""Why workers did not end the run: they prepare data, or do Lightning's sanity check."""


def _is_in_task(path: str) -> bool:
    """A pool's first task is weighed with its payload, under these two roots."""
    return path.partition(".")[0].partition("[")[0] in ("function", "arguments")


class Part(Struct, frozen=True):
    """An attribute of what a worker is sent, such as `dataset.data`."""

    path: str
    bytes: int
    tensors: int = 0
    """These go to shared memory, and are not among the bytes."""
    mapped: bool = False
    is_array: bool = False
    """True if most of its bytes are those of NumPy arrays."""

    @property
    def is_in_task(self) -> bool:
        return _is_in_task(self.path)


class Phases(Struct, frozen=True):
    """A worker's imports, by when they ran."""

    script: Cost
    unpickling: Cost
    work: Cost


class Results(Struct, frozen=True):
    """What a group's workers sent back. The sizes are those of the largest first result."""

    count: int
    bytes: int
    tensors: int
    tensor_bytes: int
    at_once: int
    """How many can be on their way together, or have been asked for."""
    kept: bool
    """True if the parent surely holds that many together, as in `Pool.map`."""


class Pace(Struct, frozen=True):
    """A loader's mean times for one batch, without the time spent in line for a CPU."""

    result_seconds: float
    """What a worker takes to make it."""
    step_seconds: float
    """The parent's time between batches, when it is not waiting."""
    waiting_share: float
    """The share of the parent's time in which it waited for a batch."""
    enough_workers: int
    """The fewest that keep the parent fed, given CPUs and memory for them."""
    result_cpu_seconds: float = 0.0
    step_cpu_seconds: float = 0.0
    receive_seconds: float = 0.0
    """The part of a step that goes to taking the batch over from a worker."""


class Advice(Struct, frozen=True):
    """The `num_workers` to give a loader, in each rank."""

    file: str | None
    line: int | None
    num_workers: int
    bound: Literal["pace", "cpus", "memory"]
    """What rules out more. With `pace`, 0 means that the loader is faster without workers."""
    pace: Pace


class ForkServer(Struct, frozen=True):
    """The process from which `forkserver` forks workers. They share its pages."""

    private_bytes: int
    imports_script: bool
    preloads: tuple[str, ...] = ()
    """The modules that the job told it to import."""


class PreloadTrial(Struct, frozen=True):
    """A second run of the job, in which the fork server imported the workers' libraries."""

    worker: Cost | None
    """None if that run failed."""
    server_bytes: int = 0


class Growth(Struct, frozen=True):
    """Workers were still growing steadily at their last reading."""

    per_result: Cost
    """What one result adds to a worker, and the seconds that the worker takes for it."""


class SharedRead(Struct, frozen=True):
    """A line at which forked workers read a file that was open before the fork."""

    file: str | None
    line: int | None


class UnseenLoader(Struct, frozen=True):
    """A loader that may start workers after the point at which the job was stopped."""

    file: str | None = None
    line: int | None = None
    counted_workers: int = 0
    """Its workers, if they are in the total because they will be alive beside the running ones."""


class Group(Struct, frozen=True, kw_only=True):
    """The workers that were made at one line, in all ranks."""

    kind: Kind
    file: str | None
    line: int | None
    count: int
    """The most that were alive at once."""
    started: int
    start_method: StartMethod
    worker: Cost
    """Their mean at the first result, and the seconds from being started to it."""
    peak: Cost
    """The mean of their heaviest readings."""
    startup_seconds: float
    imports: Phases | None
    payload_bytes: int
    payload: tuple[Part, ...]
    results: Results | None
    descriptor_limit: int | None = None
    """The limit on open files, where each tensor that is sent takes one."""
    restarts: int = 0
    """How often a loader, or the line, started all its workers anew."""
    recycles: bool = False
    """A Pool with `maxtasksperchild`."""
    copied_bytes: int = 0
    """The pages of its parent that a forked worker came to own."""
    longest: str | None = None
    """The longest list or dict that a worker holds, if one is long."""
    purpose: Purpose | None = None
    """`preparing` for a pool that prepares data, `checking` for Lightning's sanity check."""
    pace: Pace | None = None
    fork_server: ForkServer | None = None
    blocked_seconds: float = 0.0
    """How long the parent took to start one, and could start no other."""
    growth: Growth | None = None
    abandoned: int = 0
    """The idle workers of this line's earlier pools or loaders, when it last made one."""
    cpus: int | None = None
    """How many CPUs they may run on between them. Known on Linux only."""

    @property
    def row(self) -> kinds.WorkerKind:
        return kinds.kind_named(self.kind)

    @property
    def is_loader(self) -> bool:
        return self.row.role == kinds.LOADER

    @property
    def result_descriptors(self) -> int:
        results = self.results
        return results.tensors * results.at_once if results and self.descriptor_limit else 0

    @property
    def surely_lacks_descriptors(self) -> bool:
        if not (self.results and self.descriptor_limit):
            return False
        needed = self.result_descriptors if self.results.kept else self.results.tensors
        return needed >= self.descriptor_limit


FaultKind = Literal[
    "large-payload",
    "unpicklable",
    "device-tensor",
    "descriptor-limit",
    "sender-gone",
    "missing-in-worker",
    "worker-timeout",
]


class Fault(Struct, frozen=True):
    """A failure that the probe saw happen, or stopped the job short of."""

    kind: FaultKind
    file: str | None
    line: int | None
    path: str = ""
    name: str = ""
    """The class, function or global at fault."""
    group: int | None = None
    case: str = ""
    """Which narrower cause it is, where the error told."""

    @property
    def is_in_payload(self) -> bool:
        """True if it lies in what a worker is started with, and not in a task or a result."""
        return self.case != "result" and not _is_in_task(self.path)


class Job(Struct, frozen=True):
    ranks: int
    workers: int
    """Those alive at once in a rank, of every group."""
    parent: Cost
    """A rank, with its share of the launcher, fork servers, Managers and unknown children."""
    worker: Cost
    """The mean of those workers."""
    groups: tuple[Group, ...] = ()
    stopped_early: bool = False
    faults: tuple[Fault, ...] = ()
    diagnoses: tuple[Finding, ...] = ()
    """What `explain` read in the output of a job that failed."""
    shared_memory_bytes: int = 0
    """The most shared memory that one of its processes held. The job pays for it once."""
    unseen_loaders: tuple[UnseenLoader, ...] = ()
    unset_globals: tuple[Fault, ...] = ()
    """Those that a worker's code reads and only the parent has set, though no worker failed."""
    has_new_default: bool = False
    """Its workers start by forkserver only because that is the default from Python 3.14."""
    shared_reads: tuple[SharedRead, ...] = ()
    traced_group: int | None = None
    """The position among `groups` of the one whose imports the Trace holds."""
    preload_trial: PreloadTrial | None = None
