"""The kinds of process that multiprocessing starts. A new kind of loader or pool is one row here.

A server's workers are known by who starts them, and have their own table in `servers`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

# The roles that a kind can have.
LOADER = "loader"  # Its workers make batches of a Dataset.
POOL = "pool"  # Its workers are sent one task after another.
PROCESS = "process"  # It runs one function, which may send anything or nothing.
MANAGER = "manager"  # It serves shared objects, and there is one however many workers there are.
RANK = "rank"  # It runs the whole program, and starts workers of its own.
OTHER = "other"  # It has no row: a server's worker, or a Python that subprocess started.

_BILLIARD_RESULT = 1


def _is_batch(message: object) -> bool:
    """A batch comes with its number. A worker also answers when it starts or begins an epoch."""
    return type(message) is tuple and type(message[0]) is int


def _is_pool_result(message: object) -> bool:
    """billiard sends pairs that begin with their type, since it also says when it takes a task."""
    if type(message) is tuple and len(message) == 2:
        return bool(message[0] == _BILLIARD_RESULT)
    return True


def _is_executor_result(message: object) -> bool:
    """An executor's worker says goodbye with its process id."""
    return type(message) is not int


def _is_anything(message: object) -> bool:
    return True


def _whole(message: "Any") -> object:
    return message


def _batch(message: "Any") -> object:
    """torchdata sends a batch together with its worker's number and state."""
    data = message[1]
    return data[0] if type(data) is tuple and len(data) == 3 else data


def _returned(message: "Any") -> object:
    """A pool's message ends in a pair: whether the task succeeded, and what it returned."""
    while len(message) == 2:  # billiard wraps it in another pair.
        message = message[1]
    return message[2][1]


def _loader_task(number: int, indices: object) -> object:
    return number, indices


def _never(release: "tuple[int, ...]") -> bool:
    return False


class WorkerKind:
    """One row of the table."""

    def __init__(
        self,
        name: str,
        role: str,
        *,
        targets: "tuple[str, ...]" = (),
        loops: "tuple[str, ...]" = (),
        is_result: "Callable[[object], bool]" = _is_anything,
        value_of: "Callable[[Any], object]" = _whole,
        task_for: "Callable[[int, object], object]" = _loader_task,
        count_argument: str = "",
        count_attribute: str = "",
        loader_class: str = "",
        runtime: str = "",
        imports_script: bool = True,
        has_own_pickler: bool = False,
        shown_by: str = "",
        counts_all_cpus: "Callable[[tuple[int, ...]], bool]" = _never,
        is_limited_on_windows: "Callable[[tuple[int, ...]], bool]" = _never,
        limits_its_default: bool = False,
    ) -> None:
        # For a pool with a `runtime`, this is also the name of the class that the user calls.
        self.name = name
        self.role = role
        # What such a Process runs, as `package:name`. It may be defined anywhere in the package.
        self.targets = targets
        # The functions in which a worker takes its tasks and sends its results.
        self.loops = loops
        # Tells a result from the other messages that those functions send.
        self.is_result = is_result
        # Takes what the user's code made out of a result's message.
        self.value_of = value_of
        # For a loader, the message that asks for the batch with this number and these indices.
        self.task_for = task_for
        # The argument with which the user sets the number of workers.
        self.count_argument = count_argument
        # Where the object that starts the workers keeps that number.
        self.count_attribute = count_attribute
        # For a loader, the class that the user makes, as `module:name`.
        self.loader_class = loader_class
        # The module that every such worker needs, whatever it is sent.
        self.runtime = runtime
        # False if its workers never run the main script, which then needs no guard.
        self.imports_script = imports_script
        # True if its results go through a pickler that copies tensors and takes nearly anything.
        self.has_own_pickler = has_own_pickler
        # The module that stands for this kind among the entries that are found in the source.
        self.shown_by = shown_by or runtime
        # For a Python release: does its default count even the CPUs that the job may not run on?
        self.counts_all_cpus = counts_all_cpus
        # For a Python release: does it wait for all its workers in one call, which Windows limits?
        self.is_limited_on_windows = is_limited_on_windows
        # True if its default stays within that limit. Otherwise it fails on a large machine.
        self.limits_its_default = limits_its_default


PLAIN_PROCESS = WorkerKind("Process", PROCESS)
KINDS = (
    WorkerKind(
        "DataLoader",
        LOADER,
        targets=("torch.utils.data:_worker_loop",),
        loops=("_worker_loop",),
        is_result=_is_batch,
        value_of=lambda message: message[1],
        count_argument="num_workers",
        count_attribute="_num_workers",
        loader_class="torch.utils.data.dataloader:DataLoader",
        runtime="torch.utils.data",
    ),
    # Its parent asks for no batch until every worker has answered a first message.
    WorkerKind(
        "StatefulDataLoader",
        LOADER,
        targets=("torchdata.stateful_dataloader:_worker_loop",),
        loops=("_worker_loop",),
        is_result=_is_batch,
        value_of=_batch,
        task_for=lambda number, indices: (number, (indices, False)),  # False: send no state.
        count_argument="num_workers",
        count_attribute="_num_workers",
        loader_class="torchdata.stateful_dataloader.stateful_dataloader:StatefulDataLoader",
        runtime="torchdata.stateful_dataloader",
    ),
    WorkerKind(
        "Pool",
        POOL,
        targets=(
            "multiprocessing.pool:worker",  # torch.multiprocessing.Pool is this one too.
            "multiprocess.pool:worker",
            "billiard.pool:Worker",
        ),
        loops=("worker", "workloop"),
        is_result=_is_pool_result,
        value_of=_returned,
        count_argument="processes",
        count_attribute="_processes",
        runtime="multiprocessing.pool",
        counts_all_cpus=lambda release: release < (3, 13),
        # Before 3.8 it polls its workers, and from 3.13 it waits for them in batches.
        is_limited_on_windows=lambda release: (3, 8) <= release < (3, 13),
    ),
    WorkerKind(
        "ProcessPoolExecutor",
        POOL,
        targets=("concurrent.futures:_process_worker",),
        loops=("_process_worker", "_sendback_result"),
        is_result=_is_executor_result,
        value_of=lambda message: message.result,
        count_argument="max_workers",
        count_attribute="_max_workers",
        runtime="concurrent.futures.process",
        counts_all_cpus=lambda release: release < (3, 13),
        is_limited_on_windows=lambda release: True,
        limits_its_default=True,
    ),
    WorkerKind(
        "joblib",
        POOL,
        targets=("joblib.externals.loky:_process_worker", "loky:_process_worker"),
        loops=("_process_worker", "_sendback_result"),
        is_result=_is_executor_result,
        value_of=lambda message: message.result,
        count_argument="n_jobs",
        count_attribute="_max_workers",
        imports_script=False,
        has_own_pickler=True,
        shown_by="joblib",
        is_limited_on_windows=lambda release: True,
        limits_its_default=True,
    ),
    WorkerKind(
        "Manager",
        MANAGER,
        targets=(
            "multiprocessing.managers:_run_server",
            "multiprocess.managers:_run_server",
            "billiard.managers:_run_server",
        ),
    ),
    WorkerKind("rank", RANK, targets=("torch.multiprocessing:_wrap",), count_argument="nprocs"),
    PLAIN_PROCESS,
)


def kind_of(process: "Any") -> WorkerKind:
    """The row for a Process that has not been started, by what it is to run."""
    for module, name in _names_of(getattr(process, "_target", None)):
        for kind in KINDS:
            if any(_is_target(target, module, name) for target in kind.targets):
                return kind
    return PLAIN_PROCESS


def kind_named(name: str) -> WorkerKind:
    """The row of that name. A name without a row gets one with the role OTHER."""
    for kind in KINDS:
        if kind.name == name:
            return kind
    return WorkerKind(name, OTHER)


def _names_of(target: object) -> "Iterator[tuple[str, str]]":
    """The module and name of a function, and of each class of an object that is called."""
    for each in (target, *type(target).__mro__):
        yield str(getattr(each, "__module__", "")), str(getattr(each, "__name__", ""))


def _is_target(target: str, module: str, name: str) -> bool:
    package, _, wanted = target.partition(":")
    return name == wanted and (module + ".").startswith(package + ".")
