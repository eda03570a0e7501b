"""The frames and messages that more than one rule goes by."""

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.frames import LoggedFrame
from importweight.crashlog.reader.stacks import STARTS, places
from importweight.crashlog.reader.windows import PAGING_FILE

PICKLES = places(
    "reduction:dump",
    "reduction:dumps",
    "queues:_feed",
    "pool:_handle_tasks",
    "connection:send",
    "connection:_send_bytes",
    "process:_sendback_result",
    "_memmapping_reducer:__call__",
)
RECEIVES = places("queues:get", "connection:recv")
UNPICKLES = RECEIVES | places(
    "spawn:_main", "process_executor:_process_worker", "popen_loky_posix:module"
)
REBUILDS_TENSOR = places(
    "reductions:rebuild_storage_fd",
    "reductions:rebuild_storage_filename",
    "resource_sharer:detach",
    "resource_sharer:get_connection",
)
SHARES_TENSOR = places("storage:_share_fd_cpu_", "storage:_new_shared", "reductions:reduce_storage")
SHARES = SHARES_TENSOR | places(
    "shared_memory:__init__",
    "synchronize:__init__",
    "heap:__init__",
    "_memmapping_reducer:__call__",
)
LAUNCHES = places(
    "process:start",
    "popen_fork:_launch",
    "popen_spawn_posix:_launch",
    "popen_spawn_win32:__init__",
    "popen_forkserver:_launch",
)
_WAITS = places(
    "connection:_recv_bytes", "connection:recv_bytes", "connection:poll", "connection:wait",
    "threading:wait", "synchronize:__enter__",
)  # fmt: skip
NOT_FOUND = "can't get attribute|module '[^']{1,80}' has no attribute|no module named"
_PIPES = ("BrokenPipeError", "ConnectionResetError", "ConnectionRefusedError", "EOFError")
_DEATH = (
    r"worker \(pid.{0,400}\) (exited unexpectedly|is killed)|terminated abruptly"
    "|was unexpectedly terminated|worker exited prematurely|subprocesses has abruptly died"
    "|process [0-9]+ terminated with (signal|exit code)|worker died unexpectedly"
    "|task has failed to un-serialize|background workers? (died|(are|is) no longer alive)"
)
PAGING_FILE_FULL = "|".join(["(error|errno|code)[:<]{0,2}1455", *PAGING_FILE])
_EXHAUSTED = (
    "cannot allocate memory|can't allocate memory|not enough (memory|storage)|bad_alloc"
    "|failed to map segment|cannot map zero-fill|winerror (8|14|1450)]|insufficient memory"
)
GPU_FULL = (
    "(cuda|hip|xpu|npu|mps backend)( error:)? out of memory|cudaErrorMemoryAllocation|cupy.cuda"
    "|cuda_error_out_of_memory|cu(blas|dnn)_status_alloc_failed|cuda runtime error .2."
    "|^torch.(cuda.)?OutOfMemoryError"
)
# NumPy's own MemoryError had the built-in's name, so pickle refused to send it to the parent.
MEMORY_ERROR_UNSENT = "can't pickle <class .{0,60}MemoryError|same object as builtins.MemoryError"


def sending(failure: LoggedError) -> LoggedFrame | None:
    """The frame that was pickling something for another process."""
    return failure.stack.find(PICKLES)


def receiving(failure: LoggedError) -> LoggedFrame | None:
    """The frame that was unpickling what another process sent, whatever code that called."""
    stack = failure.stack
    if stack.importing or stack.tangled or stack.find(REBUILDS_TENSOR | _WAITS):
        return None
    return stack.find(RECEIVES | places("spawn:_main") if stack.starting else RECEIVES)


def paging_file_full(failure: LoggedError) -> bool:
    return failure.says(PAGING_FILE_FULL)


def lacks_commit_to_share(failure: LoggedError) -> bool:
    """Windows refused shared memory, which the paging file backs."""
    if failure.says("couldn't (open shared file mapping|map view of shared file)"):
        return not failure.says("error code: <2>")
    sharing = failure.stack.find(SHARES) is not None or failure.says("shared event")
    return sharing and paging_file_full(failure)


def on_gpu(failure: LoggedError) -> bool:
    return failure.says(GPU_FULL)


def is_memory_error(failure: LoggedError) -> bool:
    return failure.kind.endswith("MemoryError") and not failure.stray and not on_gpu(failure)


def out_of_memory(failure: LoggedError) -> bool:
    """Of host memory, in any process."""
    if on_gpu(failure) or failure.says("shared (file|memory)|unable to mmap"):
        return False
    return is_memory_error(failure) or paging_file_full(failure) or failure.says(_EXHAUSTED)


def reports_death(failure: LoggedError) -> bool:
    """A parent noticed that a worker is gone."""
    return failure.kind in ("KilledWorker", "TerminatedWorkerError") or failure.says(_DEATH)


def payload_cut_short(failure: LoggedError) -> bool:
    """A new worker's pipe ended before its Dataset or target had arrived."""
    cut = failure.says("ran out of input|pickle data was truncated")
    return cut and failure.stack.starting and failure.stack.innermost(STARTS) is not None


def pipe_broke(failure: LoggedError) -> bool:
    """The process at the other end of one of multiprocessing's pipes is gone."""
    stack = failure.stack
    if failure.kind == "PermissionError" or failure.says("winerror (5|6|87)]"):
        return stack.find(places("reduction:duplicate", "reduction:steal_handle")) is not None
    piped = PICKLES | LAUNCHES | REBUILDS_TENSOR | places("connection:_recv_bytes")
    return failure.kind in _PIPES and stack.innermost(piped) is not None


def is_fallout(failure: LoggedError) -> bool:
    """An error that follows from another process's end, whatever ended that."""
    return (
        reports_death(failure)
        or payload_cut_short(failure)
        or pipe_broke(failure)
        or failure.kind in ("Empty", "ChildFailedError")
        or failure.says("pin memory thread exited|can only test a child process")
    )


def is_own_error(failure: LoggedError) -> bool:
    return bool(failure.kind) and not failure.stray and not is_fallout(failure)
