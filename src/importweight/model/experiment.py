"""What a trial worker was asked to do, and what it saw.

A piece of a worker's state has a key: `module:name`, `module:Class.attribute`, or `:name` for the
process itself. A digest is a number that is equal for equal values.
"""

from typing import NamedTuple

from msgspec import Struct

from importweight.model.cost import Cost
from importweight.model.trace import Entry, Trace


class ImportKey(NamedTuple):
    """`from module import name`, or `import module`, at the top level of the module `holder`."""

    holder: str
    module: str
    name: str


class Global(NamedTuple):
    module: str
    name: str


class WorkUse(NamedTuple):
    """A global that the work can name. An empty `name` stands for the module itself."""

    module: str
    name: str
    file: str
    line: int
    """With `file`, the user's last line on the way there."""
    sent: str
    """Where no line of the user's leads there: the argument and the class or function sent."""


class ImportUse(NamedTuple):
    """A global that is named by code which ran while a module was being imported."""

    line: int
    root: str
    """Where that module's own body names it, the first part of the dotted name. Else empty."""
    module: str
    name: str


class OwnCode(NamedTuple):
    module: str
    line: int
    """The first of the function, or of its decorators."""


class Star(NamedTuple):
    holder: str
    module: str


class Observation(Struct, frozen=True):
    """What the code of a plain worker names."""

    used: list[WorkUse]
    at_import: dict[str, list[ImportUse]]
    standard: set[str]
    """The modules of the standard library."""
    stars: list[Star]
    skippable: list[tuple[ImportKey, str]]
    """The imports that gave something for which a stand-in can pass, each with its home module."""
    read: set[str]
    """The keys that the work may read."""
    words: set[str]
    """Every name and short text in the code that the work reaches."""
    own_words: set[str]
    expected: set[str]
    """The modules that the work looks for, and does not import itself."""
    lookups: set[tuple[str, int]] = set()
    """The user's files and lines from which the work can come to names that no code spells out."""
    work_code: list[OwnCode] = []
    """The user's functions that the work can reach."""
    import_code: dict[str, list[OwnCode]] = {}
    """Those that ran, by the module that was being imported."""
    unread_attributes: dict[str, set[str]] = {}
    """The attributes of classes in `State.unread`, by the imports whose code has such a name."""
    reads_files: set[str] = set()
    """The modules that opened or looked for a file, or listed a folder, as they were imported."""
    reads_variables: set[str] = set()
    """Those that asked for an environment variable."""
    sets_variable: dict[str, set[str]] = {}
    """By variable, those that set or removed it, even if that changed nothing."""
    changes_folder: set[str] = set()
    calls_c: set[str] = set()
    """Those that took a function from a C library, through ctypes."""
    sets_in_c: set[str] = set()
    """Those that called such a function of the system's for its effect."""
    draws: set[str] = set()
    """Those that drew, or with another setting could, from a generator that the user has seeded."""
    could_write: dict[str, set[str]] = {}
    """For each module that a setting can reach, the keys that its body could change."""
    uses_job_files: set[str] = set()
    """The modules that made a new file, or opened one of the project's, as they were imported."""
    native_calls: dict[str, set[str]] = {}
    """For a module, the keys of the native functions by which its import may change something."""
    uses_data_of: dict[str, set[str]] = {}
    """For a module, the user's other modules whose data it used as it was imported."""


class State(Struct, frozen=True):
    digests: dict[str, int]
    homes: dict[str, str]
    """For an object that several modules hold, the key under which it has its digest."""
    stand_ins: set[str]
    late: set[str] = set()
    """The modules that the worker lacked, and loaded only to describe them."""
    unmade: dict[str, str] = {}
    """For a name that a descriptor makes when it is first read, and for that one, its key."""
    unread: dict[str, set[int]] = {}
    """For a key, the ids of the objects in it that could change without changing its digest."""
    cached_functions: set[str] = set()
    """Those of these keys that are a library's function whose cached answers cannot be changed."""
    left_to_run: dict[str, set[str]] = {}
    """For a module whose import left code to run later, the modules that this code names."""
    loggers_of_libraries: set[str] = set()
    """The loggers with settings whose name begins with a module's, loaded or not."""

    def digest(self, key: str) -> int | None:
        return self.digests.get(self.homes.get(key, key))


class Watch(Struct, frozen=True):
    """Asks a plain worker which of the skipped modules change these keys."""

    keys: list[str]
    also: list[str]
    """Keys that are only to be read at the end."""
    skipped: dict[str, str]
    """Each skipped module, with the part of the program to which it belongs."""


class Watched(Struct, frozen=True):
    digests: dict[str, int | None]
    without_skipped: dict[str, int | None]
    """The same, without what is registered for the classes of skipped modules."""
    writers: dict[str, list[list[str]]]
    """For each change of a key, the skipped modules that ran just then."""
    code: set[str]
    """The keys that hold a function or a class."""
    memos: set[str]
    """The keys that are filled by the code which reads them."""
    readers: dict[str, list[str]] = {}
    """For each key, the functions of its module that name it."""


class Result(Struct, frozen=True):
    parts: list[int]
    is_empty: bool
    error: str
    """The traceback, if the task raised an exception."""


class Findings(Struct, frozen=True):
    """What a trial worker reports when it has done its tasks."""

    results: list[Result] = []
    modules: set[str] = set()
    sent: set[str] = set()
    """The classes and functions in its tasks."""
    entries: list[Entry] = []
    """The classes and functions that it was given, with its first task."""
    boot_seconds: float = 0.0
    thread_libraries: list[str] = []
    variables: list[str] = []
    """The variables that set a number of threads, as far as it had them."""
    observation: Observation | None = None
    state: State | None = None
    woken_state: State | None = None
    """That of the user's modules, and in a pool of its libraries, once it was made to wake."""
    watched: Watched | None = None
    touched: ImportKey | None = None
    """The skipped import that woke it. For a class, the key has no module."""
    unwakeable: ImportKey | None = None
    """The skipped import that raised `error` when it was made late."""
    error: str = ""


class WorkerRun(Struct, frozen=True):
    findings: Findings
    trace: Trace
    weight: Cost
    """At its first result, with the seconds that it took to get there."""
    has_failed: bool = False
    is_rank: bool = False


class Experiment(Struct, frozen=True):
    """What one trial worker is to do."""

    results: int = 0
    """How many to make, or 0 for those of a few seconds."""
    observe: bool = False
    describe: bool = False
    standard_modules: list[str] = []
    """To import before it describes its state."""
    watch: Watch | None = None
    edited: dict[str, bytes] = {}
    """By path, the source that it runs in place of a file's own."""
