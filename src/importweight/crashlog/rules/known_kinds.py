"""The kinds of failure that one message shows, given the frames that it was raised at.

Of the rows of one code that fit a log, the surest counts, and then the first. A sign is `certain`
only if nothing else is known to bring it about.
"""

from importweight.crashlog.reader.stacks import RUNS_SCRIPT, SERVES, places
from importweight.crashlog.rules import conditions as only
from importweight.crashlog.rules import last_words, signs
from importweight.crashlog.rules.kinds import Kind, Printed, Raised

_IN_WORKER = SERVES | RUNS_SCRIPT
_PINS = places("pin_memory:pin_memory", "dataloader:pin_memory_batch")
_MOVES_TENSOR = places("reductions:reduce_tensor", "reductions:rebuild_cuda_tensor")
_OPENS_SOCKET = places(
    "resource_sharer:_start", "managers:_run_server", "forkserver:ensure_running"
)

_CUDA_NOT_STARTED = (
    "cuda (runtime )?error.{0,12} initialization error|cudaErrorInitializationError"
    "|cuda_error_not_initialized|cuda initialized before forking"
)
_TOO_MANY_FILES = "too many open files|errno 24]|too many fds|filedescriptor out of range in select"
_SHARED_UNOPENED = "unable to open shared memory object"
_ANOTHER_REASON = "no such file|no space left|permission denied|read-only|file exists"
_OVER_4_GIB = "larger than 4 ?gi?b|'i' format requires -2147483648"
_UNREADABLE = "^(FileNotFound|OS)Error"
# What the readers of video, zip, gzip, HDF5 and TLS say of bytes from the wrong position.
_GARBLED = (
    "invalid data found when processing input|bad crc-32|bad magic number for file header"
    "|error -3 while decompressing|crc check failed|wrong b-tree signature|bad record mac"
)
_NO_THREAD = (
    r"blas_?thread_?init: (?:pthread_?create|RLIMIT)|libgomp: Thread creation failed"
    r"|OMP: Error #(?:34|136)\b|Thread \S{1,40} creation via pthread_create\(\) failed"
    r"|ThreadPoolBuildError \{ kind: IOError"
)
_NO_BUFFER = (
    r"OpenBLAS(?: error)?: (?:Memory allocation|malloc failed)|OMP: Error #111"
    r"|BLAS : Program is Terminated\. Because you tried to allocate too many"
)
_ALLOCATION_FAILED = (
    r"instance of '(?:std::|St9)bad_alloc|LLVM ERROR: out of memory"
    r"|memory allocation of \d+ bytes failed|cannot allocate memory for thread-local"
    r"|Fatal Python error: .{0,80}(?:MemoryError|[Oo]ut of memory|memory allocation failed)"
)
# A list of processes shows the same arguments, but after the interpreter's name.
_WORKERS_ARGUMENTS_REJECTED = (
    r"(?i:(?:unrecognized|unknown|unexpected|invalid|no such) (?:extra |command line )?"
    r"(?:arg|option|choice|command|flag|param|value))(?:(?!spawn_main|python).){0,100}?"
    r"(?:--multiprocessing-fork|\b(?:parent_pid|tracker_fd)=\d"
    r"|from multiprocessing\.\w+ import main)"
)

_COPIED = "The Dataset or argument is pickled whole for each worker, and"
_POOLS = "Numerical libraries start a thread for each CPU in every process, and"

KNOWN_KINDS = (
    Kind(
        "frozen-program",
        "The program is frozen into an executable, as by PyInstaller, and starts its workers by "
        "running itself again. Without `freeze_support()`, each takes the arguments that were "
        "meant for a worker as the program's own.",
        [Printed("certain", _WORKERS_ARGUMENTS_REJECTED)],
        measurable=False,
    ),
    Kind(
        "threads-forbidden",
        "The system forbids this process to start any thread. No limit was reached: the refusal is "
        "that of a sandbox, most often an old container runtime under a newer image.",
        [Printed("certain", last_words.THREADS_FORBIDDEN)],
        measurable=False,
    ),
    Kind(
        "unsafe-fork",
        "macOS aborted a forked worker. The worker used a system library, and those are not safe "
        "to use after a fork from a process with threads.",
        [Printed("certain", last_words.FORK_ABORTED)],
        measurable=False,
    ),
    Kind(
        "socket-path-limit",
        "The processes talk through a socket in the temporary folder. The path of a socket may "
        "have only about 100 characters, and this one has more.",
        [
            Raised("certain", "AF_UNIX path too long", at=_OPENS_SOCKET),
            Raised("likely", "AF_UNIX path too long", when=only.without_frames),
        ],
        measurable=False,
    ),
    Kind(
        "worker-count",
        "A worker tried to start workers of its own, which a daemonic process may not.",
        [Raised("certain", "daemonic processes are not allowed to have children")],
        case="nested",
    ),
    Kind(
        "worker-count",
        "The pool has more workers than Windows can wait for.",
        [Raised("certain", "need at most 6[0-9] handles|max_workers must be <= ?61")],
    ),
    Kind(
        "cuda-in-worker",
        "A forked worker used CUDA, which cannot be used again after a fork.",
        [
            Raised("certain", "cannot re-initialize cuda in forked"),
            Raised("likely", _CUDA_NOT_STARTED, when=only.in_worker),
            Printed("likely", r"what\(\): +CUDA error: initialization", when=only.a_worker_died),
            Printed("likely", "CUDA_ERROR_NOT_INITIAL", when=only.a_worker_died),
        ],
        case="forked",
    ),
    Kind(
        "cuda-in-worker",
        "A worker asked for a CUDA context of its own, and got none.",
        [Raised("likely", "busy or unavailable", at=_IN_WORKER)],
    ),
    Kind(
        "cuda-in-worker",
        "The Dataset returns tensors that are already on the GPU.",
        [Raised("likely", "cannot pin 'torch.cuda", at=_PINS)],
    ),
    Kind(
        "cuda-in-worker",
        "A tensor on the GPU could not be sent between processes.",
        [Raised("likely", "cuda (runtime )?error", at=_MOVES_TENSOR)],
    ),
    Kind(
        "cuda-in-worker",
        "A worker ran out of GPU memory. Each that uses the GPU holds its own context.",
        [Raised("likely", signs.GPU_FULL, at=_IN_WORKER)],
    ),
    Kind(
        "device-tensor",
        "A tensor on a device such as MPS or XPU was sent between processes. torch cannot do so.",
        [Raised("certain", "_share_(filename|fd)_(cpu_)?: only available on cpu")],
        measurable=False,
    ),
    Kind(
        "missing-in-worker",
        "Celery's prefork pool expects its workers to inherit the table of tasks. These were "
        "spawned, as they are on Windows, so their table is empty.",
        [
            Raised("certain", "worker task registry is empty"),
            Raised("certain", "expected 3, got 0|more than 0 values", when=only.by_celery_itself),
        ],
        case="celery",
        measurable=False,
    ),
    Kind(
        "missing-in-worker",
        "A worker has no script to import: the code came from a console, a debugger or a pipe.",
        [
            Raised("certain", "no attribute '__spec__'", at=places("spawn:get_preparation_data")),
            Raised("certain", f"{_UNREADABLE}.*<[a-z]+>", when=only.before_script),
        ],
        case="no script",
    ),
    Kind(
        "missing-in-worker",
        "A worker cannot open the script or its folder. Either the code came from no file, or that "
        "was moved or deleted while the job ran.",
        [Raised("likely", _UNREADABLE, when=only.before_script)],
        case="no script",
    ),
    Kind(
        "native-threads",
        f"{_POOLS} the system refused to start more.",
        [
            Printed("certain", _NO_THREAD, when=only.threads_are_allowed),
            Raised("possible", "errno 11]", at=signs.LAUNCHES),
            Raised("possible", "can't start new thread", when=only.in_job_with_workers),
        ],
        case="every pool",
    ),
    Kind(
        "native-threads",
        f"{_POOLS} one could not get the memory that it reserves for each.",
        [Printed("likely", _NO_BUFFER, when=only.threads_are_allowed)],
        case="every pool",
    ),
    Kind(
        "large-payload",
        f"{_COPIED} is over what pickle or the pipe can carry.",
        [
            Raised("certain", _OVER_4_GIB, when=only.while_sending),
            Raised("likely", "^AssertionError", at=places("connection:_get_more_data")),
            Raised("possible", _OVER_4_GIB, when=only.without_frames),
        ],
    ),
    Kind(
        "large-payload",
        f"{_COPIED} memory ran out while that copy was made or received.",
        [
            Raised("certain", when=only.no_memory_to_send),
            Raised("likely", at=signs.UNPICKLES, when=only.no_memory_to_receive),
        ],
    ),
    Kind(
        "large-payload",
        f"{_COPIED} the pipe refused it, as it does when the copy is too large.",
        [Raised("likely", "errno 22|winerror (87|1450)", when=only.while_sending_to_live_worker)],
    ),
    Kind(
        "memory-limit",
        "Ray killed workers because their node was running out of memory.",
        [
            Printed("certain", "node running low on memory"),
            # Ray prints this with a count of 0 too, when workers ended for other reasons.
            Printed("certain", r"\b[1-9]\d* Workers \(tasks / actors\) killed due to memory"),
        ],
        case="ray",
        measurable=False,
    ),
    Kind(
        "memory-limit",
        "A worker ran out of memory, and then could not send that error to its parent.",
        [Raised("likely", signs.MEMORY_ERROR_UNSENT)],
    ),
    Kind(
        "memory-limit",
        "Native code could not get memory and ended a process of a job with workers.",
        [Printed("likely", _ALLOCATION_FAILED, when=only.job_has_workers)],
    ),
    Kind(
        "shared-memory-limit",
        "Batches on their way from the workers filled /dev/shm.",
        [
            Raised("certain", "unable to (write to|resize) file </torch|allocate shared memory"),
            Raised("certain", "/torch_[0-9].{0,200} no space left"),
            Raised("certain", "no space left", at=signs.SHARES_TENSOR),
            Raised("likely", "no space left", at=signs.SHARES),
            Raised("likely", "no space left.{0,20} /dev/shm", when=only.in_job_with_workers),
        ],
    ),
    Kind(
        "shared-memory-limit",
        "Batches on their way from the workers used up RAM and the paging file.",
        [
            Raised("certain", signs.PAGING_FILE_FULL, when=only.no_commit_to_share),
            Raised("likely", when=only.no_commit_to_share),
        ],
        case="windows",
    ),
    Kind(
        "descriptor-limit",
        "Each tensor sent between processes holds a file descriptor, and a process ran out.",
        [
            Raised("certain", "received 0 items of ancdata"),
            Raised("certain", "communication with the workers is no longer"),
            Raised("certain", f"{_SHARED_UNOPENED}.*({_TOO_MANY_FILES})"),
            Raised("certain", _TOO_MANY_FILES, when=only.while_sending),
            Raised("certain", _TOO_MANY_FILES, at=signs.REBUILDS_TENSOR),
            Raised("likely", f"{_SHARED_UNOPENED}(?!.*({_ANOTHER_REASON}))"),
            Raised("possible", _TOO_MANY_FILES, when=only.without_frames),
        ],
    ),
    Kind(
        "descriptor-limit",
        "Each tensor sent between processes holds a memory mapping, and a process ran out of them. "
        "Linux often allows only 65,530, however much memory is free.",
        [Raised("likely", "unable to mmap [0-9]+ bytes from file <(/torch|filename not)")],
        case="mappings",
    ),
    Kind(
        "descriptor-limit",
        "Each tensor that a spawned worker starts with is handed over as a file descriptor, and "
        "one of those was closed or listed twice.",
        [Raised("likely", "bad value.s. in fds_to_keep", at=signs.LAUNCHES)],
        case="at start",
    ),
    Kind(
        "descriptor-limit",
        "A process ran out of file descriptors. Tensors received from workers, pools that are "
        "never closed and files left open all hold some; the log cannot tell which.",
        [
            Raised("likely", _TOO_MANY_FILES, when=only.in_parent_of_workers),
            Raised("possible", _TOO_MANY_FILES, when=only.in_worker),
        ],
        case="unclosed",
    ),
    Kind(
        "shared-memory-manager",
        "torch's shared-memory manager, a process that keeps track of the tensors which workers "
        "send, did not answer.",
        [
            Raised(
                "certain", "memory manager connection has timed|no response from torch_shm_manager"
            )
        ],
        measurable=False,
    ),
    Kind(
        "worker-timeout",
        "gunicorn killed a worker that was silent for too long, which is 30 seconds by default. A "
        "slow request does that, and in some versions a slow import of the app.",
        [Printed("certain", last_words.WORKER_TIMED_OUT)],
        case="gunicorn",
    ),
    Kind(
        "inherited-handle",
        "A worker read bytes that made no sense. If the error goes when there are no workers, they "
        "share a file or a connection that was opened before they started.",
        [Raised("possible", _GARBLED, when=only.in_forked_worker)],
        candidates=("forked workers move each other's position in one file", "the data is damaged"),
    ),
)
