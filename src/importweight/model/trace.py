"""The Trace: one measured worker, with all that is needed to analyse it anywhere."""

from typing import Literal

from msgspec import Struct

from importweight.model.cost import Cost
from importweight.model.facts import Reexport, SourceFile
from importweight.model.live import Fault, Job
from importweight.model.machine import Machine, Python, StartMethod

FORMAT = "importweight-trace"
VERSION = 1
SCRIPT = "__mp_main__"

# Importers that are not modules. Any other importer is an index into Trace.modules.
INTERPRETER = -1
ENTRIES = -2
WORK = -3


def package_name(module: str) -> str:
    return "__main__" if module == SCRIPT else module.partition(".")[0]


class Target(Struct, frozen=True):
    """What was measured."""

    root: str
    label: str
    """The script as it was typed, `-m` and a module, or the command of a live job."""
    file: str | None = None
    """The main file, relative to the root."""
    module: str | None = None
    args: tuple[str, ...] = ()
    directory: str = ""


class Entry(Struct, frozen=True, omit_defaults=True):
    module: str
    name: str | None = None
    role: Literal["entry", "payload", "runtime", "rank", "candidate"] = "entry"
    """A payload travels inside an entry. A runtime is the library that runs the worker. Of several
    candidates a worker may be sent any one, so none is counted.
    """
    guessed: bool = False

    def __str__(self) -> str:
        return f"{self.module}:{self.name}" if self.name else self.module


JOBLIB = Entry("joblib", role="runtime", guessed=True)
DATA_LOADER = Entry("torch.utils.data", role="runtime", guessed=True)


class Module(Struct, frozen=True, array_like=True):
    """A module and its first importer, which comes earlier in Trace.modules."""

    name: str
    parent: int
    line: int
    own: Cost
    file: str | None = None
    first_party: bool = False
    failed: bool = False


class Edge(Struct, frozen=True, array_like=True, gc=False):
    importer: int
    imported: int
    line: int
    dynamic: bool = False
    name: str = ""
    """The name in `from m import name` that leads to `imported`."""


class StatementCost(Struct, frozen=True, array_like=True):
    """The part of a first-party module's own cost that one of its statements ran up."""

    module: int
    line: int
    own: Cost


class Distribution(Struct, frozen=True, array_like=True):
    package: str
    name: str
    version: str


class ThreadPool(Struct, frozen=True):
    """Threads that appeared while a module loaded."""

    module: int
    threads: int
    libraries: tuple[str, ...] = ()


class Library(Struct, frozen=True):
    """A DLL, and the writable sections that Windows charges to every process that loads it."""

    module: int
    name: str
    sections: dict[str, int]


class Frame(Struct, frozen=True):
    file: str
    line: int


class Doubt(Struct, frozen=True):
    """A reason why the source does not show all that workers are sent."""

    kind: Literal["no-workers", "unfollowed", "by-name", "library", "alternatives"]
    file: str | None = None
    line: int | None = None
    name: str = ""


class InnerImport(Struct, frozen=True):
    """An import inside a function that the entries run."""

    module: str
    name: str
    file: str
    line: int
    text: str
    always: bool
    """False if it stands behind a branch. Only the others are measured."""


FailureKind = Literal[
    "exception",
    "syntax",
    "missing-module",
    "entry",
    "input",
    "exit",
    "crash",
    "timeout",
    "memory",
    "starts-workers",
    "skipped",
    "records",
    "no-workers",
    "stopped",
    "unsafe-skip",
]


class Failure(Struct, frozen=True):
    """Why a measurement ended early."""

    kind: FailureKind
    message: str
    file: str | None = None
    line: int | None = None


class PlainWorker(Struct, frozen=True):
    """The same worker without lean_workers.py. It imports all that the parent does."""

    cost: Cost
    shared_bytes: int | None
    packages: dict[str, Cost]
    """The own cost of each top-level package."""


class Trace(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    mode: Literal["replay", "live"] = "replay"
    start_method: StartMethod = "spawn"
    target: Target
    python: Python
    platform: str
    machine: Machine
    entries: tuple[Entry, ...]
    worker: Cost
    shared_bytes: int | None
    module_count: int
    modules: tuple[Module, ...]
    edges: tuple[Edge, ...]
    statements: tuple[StatementCost, ...] = ()
    sources: tuple[SourceFile, ...] = ()
    """Private: importweight's own notes on your files, whose fields change between releases."""
    takings: tuple[Reexport, ...] = ()
    """Private too: the names that one file of the project takes from another."""
    distributions: tuple[Distribution, ...] = ()
    thread_pools: tuple[ThreadPool, ...] = ()
    libraries: tuple[Library, ...] = ()
    search_path: tuple[str, ...] = ()
    misses: tuple[str, ...] = ()
    """Modules that were looked for and not found."""
    on_demand: tuple[str, ...] = ()
    """What a package imports when it is first named, whether or not that has happened."""
    homes: dict[str, str] = {}
    """The names that a lazy package has imported, each with the module that defines it."""
    variables: tuple[str, ...] = ()
    """The names of the environment variables that were read."""
    opened: tuple[str, ...] = ()
    """Files of the project that code opened to read, whether or not they existed.

    This and `listed` are noted only for the cache.
    """
    listed: tuple[str, ...] = ()
    """Folders of the project that code listed."""
    uncached_source_bytes: int = 0
    """Source that every worker compiles anew, because its bytecode cannot be saved."""
    skipped: tuple[int, ...] = ()
    """Lines of an unguarded script that were not run."""
    starts_workers: Frame | None = None
    failure: Failure | None = None
    job: Job | None = None
    doubts: tuple[Doubt, ...] | None = None
    """None if the source was not searched for them."""
    sent_at: dict[str, Frame] = {}
    """For each entry that the source shows, the line that hands it over."""
    inner_imports: tuple[InnerImport, ...] = ()
    unpicklable: tuple[Fault, ...] = ()
    """The lambdas and local functions that the source gives to workers."""
    plain_worker: PlainWorker | None = None
    """Only in a replay of a lean worker."""
    lean_outdated: str = ""
    """Why the project's lean workers would not skip their imports, in words for the user."""

    @property
    def parent(self) -> Cost:
        """A replay starts no parent, so it counts one as a worker that skips nothing."""
        if self.job:
            return self.job.parent
        return self.plain_worker.cost if self.plain_worker else self.worker

    @property
    def knows_entries(self) -> bool:
        """True if they came from a real job, from the user, or from source that shows them all."""
        if self.job and any(group.count for group in self.job.groups):
            return bool(self.known_entries)
        return self.doubts == () or any(not entry.guessed for entry in self.entries)

    @property
    def is_lean(self) -> bool:
        """True if lean_workers.py was at work before the worker ran the script."""
        found = (m.name == "lean_workers" and m.parent == INTERPRETER for m in self.modules)
        return self.start_method != "fork" and any(found)

    @property
    def complete(self) -> bool:
        return self.failure is None

    @property
    def known_entries(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.role == "entry")

    @property
    def main_source(self) -> SourceFile | None:
        return next((each for each in self.sources if each.file == self.target.file), None)

    def package_costs(self) -> dict[str, Cost]:
        """The own cost of each top-level package."""
        costs: dict[str, Cost] = {}
        for module in self.modules:
            package = package_name(module.name)
            costs[package] = costs[package] + module.own if package in costs else module.own
        return costs

    def label(self, index: int) -> str:
        """A module's name as its author knows it."""
        module = self.modules[index]
        if module.name != SCRIPT:
            return module.name
        return self.target.module or (module.file or SCRIPT).rpartition("/")[2]
