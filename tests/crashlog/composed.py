"""Logs written for failures that a test cannot provoke. The causes are model-labelled."""

WINDOWS = "C:\\Python310\\lib\\"
LINUX = "/usr/lib/python3.10/"


def traceback(frames, error, lib=LINUX):
    """A frame is `file:function`, or `file:function:source`. `+` marks an installed package,
    `.` the standard library, and anything else is the user's file."""
    separator = "\\" if lib == WINDOWS else "/"
    folders = {"+": f"{lib}site-packages/", ".": lib}
    lines = ["Traceback (most recent call last):"]
    for number, frame in enumerate(frames, 10):
        file, function, *source = frame.split(":")
        project = "D:/lab/" if lib == WINDOWS else "/srv/lab/"
        path = folders[file[0]] + file[1:] if file[0] in folders else project + file
        lines.append(f'  File "{path.replace("/", separator)}", line {number}, in {function}')
        lines.append(f"    {source[0] if source else 'call()'}")
    return "\n".join([*lines, error, ""])


def windows(frames, error):
    return traceback(frames, error, WINDOWS)


SCRIPT = ["fit.py:<module>", "fit.py:main"]
SPAWNED = [".multiprocessing/spawn.py:spawn_main", ".multiprocessing/spawn.py:_main"]
RERUN = [*SPAWNED, ".multiprocessing/spawn.py:prepare", ".runpy.py:_run_code"]
IMPORTING = [*RERUN, "fit.py:<module>:import cv2", "+cv2/__init__.py:<module>:import _cv2"]
LOADING = ["+torch/utils/data/_utils/worker.py:_worker_loop", "sets.py:__getitem__"]
WAITING = [*SCRIPT, "+torch/utils/data/dataloader.py:_try_get_data"]
STARTING = [*SCRIPT, ".multiprocessing/process.py:start"]
DUMPING = [*STARTING, ".multiprocessing/reduction.py:dump"]
FEEDING = [".multiprocessing/queues.py:_feed", ".multiprocessing/reduction.py:dumps"]
RECEIVING = [*WAITING, "+torch/multiprocessing/reductions.py:rebuild_storage_fd"]
RANK = ["+torch/multiprocessing/spawn.py:_wrap", "fit.py:train"]
EXITED = traceback(WAITING, "RuntimeError: DataLoader worker (pid(s) 41, 42) exited unexpectedly")
HANDLING = "\nDuring handling of the above exception, another exception occurred:\n\n"
DLL = "ImportError: DLL load failed while importing _cv2: "
PAGING = "OSError: [WinError 1455] The paging file is too small for this operation to complete"
GPU = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB"


def killed(signal):
    return traceback(
        WAITING, f"RuntimeError: DataLoader worker (pid 7) is killed by signal: {signal}."
    )


IPYTHON_7 = """\
---------------------------------------------------------------------------
BrokenPipeError                           Traceback (most recent call last)
<ipython-input-9-5e1f0c> in <module>
----> 1 batch = next(iter(loader))

~\\miniconda3\\lib\\multiprocessing\\process.py in start(self)
    111         _cleanup()
--> 112         self._popen = self._Popen(self)

~\\miniconda3\\lib\\multiprocessing\\reduction.py in dump(obj, file, protocol)
     59     '''Replacement for pickle.dump() using ForkingPickler.'''
---> 60     ForkingPickler(file, protocol).dump(obj)

BrokenPipeError: [Errno 32] Broken pipe
"""
IPYTHON_SOURCE = """\
KeyError                                  Traceback (most recent call last)
Cell In[3], line 2
----> 2 fit(loader)

File ~/env/lib/python3.12/site-packages/guard/checks.py:80, in verify(state)
     78     raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")
     79     # RuntimeError: received 0 items of ancdata
---> 80     state["fold"]

KeyError: 'fold'
"""
RICH = """\
╭───────────── Traceback (most recent call last) ─────────────╮
│ /srv/lab/fit.py:31 in <module>                              │
│                                                             │
│ ❱ 31 │   trainer.fit(model)                                 │
│                                                             │
│ /usr/lib/python3.10/multiprocessing/reduction.py:60 in dump │
│ ❱ 60 │   ForkingPickler(file, protocol).dump(obj)           │
╰─────────────────────────────────────────────────────────────╯
TypeError: cannot pickle 'Environment' object
"""
PYTEST = """\
tests/test_sets.py:14: in test_batches
    next(iter(loader))
/usr/lib/python3.10/multiprocessing/reduction.py:60: in dump
    ForkingPickler(file, protocol).dump(obj)
E   AttributeError: Can't get local object 'test_batches.<locals>.collate'
"""
TORCHRUN = """\
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
============================================================
fit.py FAILED
  rank      : 1 (local_rank: 1)
  exitcode  : {} (pid: 5150)
"""
OBJC = (
    "objc[88]: +[NSNumber initialize] may have been in progress in another thread when fork() "
    "was called. Crashing instead.\n"
)
GUNICORN_KILLED = "[7] [ERROR] Worker (pid:88) was sent SIGKILL! Perhaps out of memory?\n"
RAY = (
    "(raylet) node_manager.cc:1: {} Workers (tasks / actors) killed due to memory pressure (OOM), "
    "{} Workers crashed due to other reasons at node (ID: 1f)\n"
)
CELERY = ["+billiard/pool.py:workloop", "+celery/app/trace.py:_fast_trace_task"]
UNPACKING = "ValueError: not enough values to unpack (expected 3, got 0)"
HANDLER = "+torch/utils/data/_utils/signal_handling.py:handler"
FINALIZER = ["+torch/utils/data/dataloader.py:__del__"]


def uvicorn(*events):
    """An event is a format for the line, and a process id."""
    return "".join(f"INFO:     {words.format(f'[{pid}]')}\n" for words, pid in events)


DIED, STARTED = "Child process {} died", "Started server process {}"


def ignored(frames, error):
    return "Exception ignored in: <function Loader.__del__ at 0x1>\n" + traceback(frames, error)


AT_EXIT = [".multiprocessing/util.py:_exit_function", HANDLER]
TERMINATED = "RuntimeError: DataLoader worker (pid 7) is killed by signal: Terminated."
BAD_CRC = "zipfile.BadZipFile: Bad CRC-32 for file '17.png'"
NATIVE_IMPORT = "+engine/native.py:<module>:raise ImportError(report)"
# The library's message holds the traceback of the import that it tried.
NESTED_IMPORT = "ImportError: " + windows([NATIVE_IMPORT], DLL + "The paging file is too small")


def headless(frames):
    return windows(frames, "").partition("\n")[2].rstrip() + "\n"


LOGS = {
    "device-tensor": {
        "at the start": traceback(
            [*DUMPING, "+torch/multiprocessing/reductions.py:reduce_storage"],
            "RuntimeError: _share_filename_: only available on CPU",
        ),
        "in a result": traceback(FEEDING, "RuntimeError: _share_fd_: only available on CPU"),
    },
    "socket-path-limit": {
        "the last line alone": "OSError: AF_UNIX path too long\n",
    },
    "shared-memory-manager": {
        "no answer": traceback(
            [*WAITING, "+torch/multiprocessing/reductions.py:rebuild_storage_filename"],
            "RuntimeError: Shared memory manager connection has timed out",
        ),
    },
    "inherited-handle": {
        "an archive": traceback([*LOADING, ".zipfile.py:_update_crc"], BAD_CRC),
        "a video": traceback(LOADING, "RuntimeError: Invalid data found when processing input"),
    },
    "unsafe-fork": {
        "a pool": OBJC + EXITED,
        "under a server that suspects memory": OBJC + GUNICORN_KILLED,
        "CoreFoundation": "The process has forked and you cannot use this CoreFoundation "
        "functionality safely. You MUST exec().\n",
    },
    "frozen-program": {
        "click": "Usage: tool [OPTIONS]\nError: No such option: --multiprocessing-fork\n" + EXITED,
        "a subcommand": "tool: error: argument action: invalid choice: 'tracker_fd=7'\n",
        "the tracker": "tool: error: unrecognized arguments: -B -S -I -c from "
        "multiprocessing.resource_tracker import main;main(5)\n",
    },
    "shadowed-module": {
        "its own code fails": traceback(
            [".multiprocessing/queues.py:<module>:from queue import Empty", "queue.py:<module>"],
            "KeyError: 'BROKER'",
        ),
    },
    "threads-forbidden": {
        "OpenBLAS": "OpenBLAS blas_thread_init: pthread_create failed for thread 3 of 4: Operation "
        "not permitted\nOpenBLAS blas_thread_init: RLIMIT_NPROC -1 current, -1 max\n",
        "OpenMP": "libgomp: Thread creation failed: Operation not permitted\n" + EXITED,
    },
    "worker-timeout": {
        "uvicorn": uvicorn((DIED, 11), (DIED, 12), (DIED, 13)),
        "gunicorn": "[7] [CRITICAL] WORKER TIMEOUT (pid:88)\n" + GUNICORN_KILLED,
    },
    "memory-limit": {
        "German, no number": windows(IMPORTING, DLL + "Die Auslagerungsdatei ist zu klein."),
        "a language we lack": windows(IMPORTING, DLL + "Sivutustiedosto on liian pieni."),
        "wrapped by the library": windows(IMPORTING[-1:], DLL + "The paging file is too small")
        + HANDLING
        + windows(IMPORTING, "ImportError: Failed to load the native runtime."),
        "with a handle error after": windows(IMPORTING, PAGING)
        + windows(
            [SPAWNED[0], ".multiprocessing/reduction.py:duplicate"],
            "PermissionError: [WinError 5] Access is denied",
        ),
        "with Errno 22 in the parent": windows(DUMPING, "OSError: [Errno 22] Invalid argument")
        + windows(IMPORTING, "MemoryError"),
        "while unpickling imports": windows(
            [*SPAWNED, "sets.py:<module>:import cv2"], "MemoryError"
        ),
        "shared object": traceback(
            IMPORTING, "ImportError: a.so: failed to map segment from shared"
        ),
        "at work": windows(
            LOADING, "numpy._core._exceptions._ArrayMemoryError: Unable to allocate"
        ),
        "fork": traceback(STARTING, "OSError: [Errno 12] Cannot allocate memory"),
        "signal 9, then a lost tensor": killed("Killed") + traceback(RECEIVING, "EOFError"),
        "scheduler": EXITED + "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.\n",
        "launcher": TORCHRUN.format(-9),
        "the last line alone": PAGING,
        "an error that cannot be sent": traceback(
            FEEDING,
            "_pickle.PicklingError: Can't pickle <class 'MemoryError'>: it's not the same object "
            "as builtins.MemoryError",
        ),
        "interleaved, with no head": headless([NATIVE_IMPORT]) * 2 + NESTED_IMPORT,
        "Ray's summary": RAY.format(12, 0),
        "Ray's exception": traceback(
            SCRIPT,
            "ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on "
            "memory.",
        ),
        "C++": "terminate called after throwing an instance of 'std::bad_alloc'\n" + EXITED,
        "Rust": "memory allocation of 4096 bytes failed\n" + killed("Aborted"),
        "an old scheduler": "error: Job 12 exceeded memory limit (9 > 8), being killed\n" + EXITED,
        "zsh": "zsh: killed     python fit.py\nThere appear to be 21 leaked semaphore objects\n",
        "system resources": windows(IMPORTING, "OSError: [WinError 1450] Insufficient resources"),
        "OpenCV": windows(LOADING, "cv2.error: OpenCV(4.8.0) (-4:Insufficient memory) Failed"),
    },
    "large-payload": {
        "header overflow": traceback(
            [*SCRIPT, ".multiprocessing/connection.py:_send_bytes"],
            "struct.error: 'i' format requires -2147483648 <= number <= 2147483647",
        ),
        "child first": windows(SPAWNED, "EOFError: Ran out of input")
        + windows(DUMPING, "MemoryError"),
        "in the child": windows(SPAWNED, "MemoryError")
        + windows(DUMPING, "BrokenPipeError: [Errno 32] Broken pipe"),
        "a Windows pipe": windows(
            [".multiprocessing/pool.py:worker", ".multiprocessing/connection.py:_get_more_data"],
            "AssertionError",
        ),
        "child alone": windows(SPAWNED, "_pickle.UnpicklingError: pickle data was truncated"),
    },
    "unpicklable": {
        "rich": RICH,
        "pytest": PYTEST,
        "child first": windows(SPAWNED, "EOFError: Ran out of input")
        + windows(DUMPING, "ValueError: ctypes objects containing pointers cannot be pickled"),
        "tail cut off": traceback(DUMPING, ""),
        "middle cut out": traceback(
            ["fit.py:<module>:for x in loader", "+lmdb/env.py:__reduce__"],
            "TypeError: cannot pickle 'Environment' object",
        ),
        "rebuilt without its state": windows(
            [*SPAWNED, "sets.py:__getattr__"], "RecursionError: maximum recursion depth exceeded"
        )
        + EXITED,
        "another context's lock": traceback(
            DUMPING, "RuntimeError: A SemLock created in a fork context is being shared"
        ),
        "in a library's words": traceback(DUMPING, "NotImplementedError: no state to save"),
    },
    "missing-guard": {
        "in a library's words": traceback(
            [*RERUN, "fit.py:<module>", "+lightning/launcher.py:launch"],
            'RuntimeError: guard the main function with an `if __name__ == "__main__"` clause.',
        ),
        "start method": traceback(
            [*RERUN, "fit.py:<module>", ".multiprocessing/context.py:set_start_method"],
            "RuntimeError: context has already been set",
        ),
        "tail cut off": traceback([*RERUN, "fit.py:<module>", STARTING[-1]], ""),
    },
    "missing-in-worker": {
        "Celery": windows(CELERY, UNPACKING),
        "a newer Celery": windows(
            CELERY, "RuntimeError: fast_trace_task: worker task registry is empty"
        ),
        "a changed folder": traceback(IMPORTING, "ModuleNotFoundError: No module named '_cv2'"),
        "set under the guard": traceback(
            [*RERUN, "fit.py:<module>:SIZE = args.size"], "NameError: name 'args' is not defined"
        ),
        "a debugger": traceback(
            [*STARTING, ".multiprocessing/spawn.py:get_preparation_data"],
            "AttributeError: module '__main__' has no attribute '__spec__'",
        ),
        "piped script": traceback(RERUN, "FileNotFoundError: [Errno 2] No such file: '/a/<stdin>'"),
    },
    "module-level-work": {
        "log file": windows([*RERUN, "fit.py:<module>:os.remove(LOG)"], "PermissionError: in use")
        + EXITED,
    },
    "descriptor-limit": {
        "a pool's result": traceback(
            [*SCRIPT, ".multiprocessing/pool.py:get"],
            "multiprocessing.pool.MaybeEncodingError: Error sending result: '[tensor([1.])]'. "
            "Reason: 'OSError(24, 'Too many open files')'",
        ),
        "ancdata": traceback(RECEIVING, "RuntimeError: received 0 items of ancdata"),
        "select": traceback(WAITING, "ValueError: filedescriptor out of range in select()"),
        "in the sender": traceback(FEEDING, "OSError: [Errno 24] Too many open files")
        + traceback(RECEIVING, "EOFError"),
    },
    "shared-memory-limit": {
        "write": traceback(FEEDING, "RuntimeError: unable to write to file </torch_41_9>") + EXITED,
        "Windows": windows(
            LOADING, "RuntimeError: Couldn't open shared file mapping: <t_1>, error code: <1455>"
        ),
        "a block of one's own": windows(
            [*LOADING, ".multiprocessing/shared_memory.py:__init__"], PAGING
        ),
        "joblib": traceback(
            ["+joblib/_memmapping_reducer.py:__call__"], "OSError: [Errno 28] No space left"
        )
        + HANDLING
        + traceback(
            [*SCRIPT, "+joblib/parallel.py:_return_or_raise"],
            "_pickle.PicklingError: Could not pickle the task to send it to the workers.",
        ),
        "bus error": killed("Bus error"),
        "the same, with no frames": "DataLoader worker (pid 7) is killed by signal: Bus error.\n",
    },
    "sender-gone": {
        "reset": traceback(RECEIVING, "ConnectionResetError: [Errno 104] Connection reset by peer"),
        "by name": traceback(
            [*SCRIPT, "+torch/multiprocessing/reductions.py:rebuild_storage_filename"],
            "RuntimeError: unable to open shared memory object </torch_4_1> in read-write mode: "
            "No such file or directory (2)",
        ),
    },
    "cuda-in-worker": {
        "old torch": traceback(LOADING, "RuntimeError: CUDA error: initialization error"),
        "no context left": traceback(LOADING, "RuntimeError: CUDA error: busy or unavailable"),
        "a tensor in the Dataset": windows(
            [*DUMPING, "+torch/multiprocessing/reductions.py:reduce_tensor"],
            "RuntimeError: cuda runtime error (801) : operation not supported",
        ),
        "pinned": traceback(
            ["+torch/utils/data/_utils/pin_memory.py:pin_memory"],
            "RuntimeError: cannot pin 'torch.cuda.FloatTensor' only dense CPU tensors can be",
        ),
        "a context each": windows([*RERUN, "fit.py:<module>:model.cuda()"], GPU),
    },
    "worker-count": {
        "handles": windows(
            [".multiprocessing/connection.py:_exhaustive_wait"],
            "ValueError: need at most 63 handles, got a sequence of length 66",
        ),
        "executor": windows(SCRIPT, "ValueError: max_workers must be <= 61"),
    },
    "native-threads": {
        "OpenMP": "libgomp: Thread creation failed: Resource temporarily unavailable\n" + EXITED,
        "Rust": "panicked at 'ThreadPoolBuildError { kind: IOError(Os { code: 11 }) }'\n" + EXITED,
        "buffers": "OpenBLAS error: Memory allocation still failed after 10 retries.\n" + EXITED,
    },
    "worker-died": {
        "no more said": EXITED,
        "nnU-Net": windows(
            [".threading.py:run", "+batchgenerators/augmenter.py:results_loop"],
            "RuntimeError: One or more background workers are no longer alive. Exiting.",
        ),
        "Docker says it was not memory": EXITED + '"OOMKilled": false,\n"oom_kill_disable": 1\n',
        "the kernel counts no kill": EXITED + "oom_kill 0\n",
        "a server's worker, later": uvicorn((STARTED, 11), (DIED, 11), (STARTED, 12), (DIED, 12)),
        "segmentation fault": killed("Segmentation fault"),
        "notebook": IPYTHON_7,
        "after a handled error": traceback(SCRIPT, "KeyError: 'cache'") + "training\n" + EXITED,
    },
    None: {
        "a damaged archive in a spawned worker": windows(LOADING, BAD_CRC),
        "a damaged archive in the parent": traceback(SCRIPT, BAD_CRC),
        "a socket of one's own": traceback(SCRIPT, "OSError: AF_UNIX path too long"),
        "descriptors for a subprocess": traceback(
            [*SCRIPT, ".subprocess.py:run"], "ValueError: bad value(s) in fds_to_keep"
        ),
        "a checkpoint fills /dev/shm": traceback(
            SCRIPT, "OSError: [Errno 28] No space left on device: '/dev/shm/last.pt'"
        ),
        "one process, and a traceback in a message": windows(
            [SCRIPT[0], NATIVE_IMPORT], NESTED_IMPORT
        ),
        "a bug in a Celery task": windows([*CELERY, "tasks.py:add"], UNPACKING),
        "an app that cannot be imported": traceback(
            [".multiprocessing/process.py:_bootstrap", "app.py:<module>"], "KeyError: 'PORT'"
        )
        + uvicorn((DIED, 11), (DIED, 12)),
        "a name that Python dropped": traceback(
            [*LOADING, "+old/compat.py:<module>"],
            "AttributeError: module 'collections' has no attribute 'Mapping'",
        ),
        "no fork on Windows": windows(
            [*SCRIPT, ".multiprocessing/popen_fork.py:_launch"],
            "AttributeError: module 'os' has no attribute 'fork'",
        ),
        "a finalizer": ignored([*FINALIZER, RECEIVING[-1]], "ConnectionResetError: [Errno 104]"),
        "1455 in one process": windows(["fit.py:<module>", "+torch/__init__.py:<module>"], PAGING),
        "the same under a title": f"{PAGING} on start\n\n" + windows(SCRIPT, PAGING),
        "saving a large file": traceback(
            [*SCRIPT, "+torch/serialization.py:_save"],
            "OverflowError: cannot serialize a bytes object larger than 4 GiB",
        ),
        "deep copy": traceback([*SCRIPT, ".copy.py:deepcopy"], "TypeError: cannot pickle 'lock'"),
        "a stale checkpoint": traceback(
            [*SCRIPT, "+torch/serialization.py:load"],
            "AttributeError: Can't get attribute 'Net' on <module '__main__' from 'fit.py'>",
        ),
        "a worker reads a cut file": traceback(LOADING, "EOFError: Ran out of input"),
        "a worker's disk is full": traceback(
            LOADING, "OSError: [Errno 28] No space left on device"
        ),
        "a worker's absurd array": traceback(LOADING, "MemoryError: Unable to allocate 7.28 TiB"),
        "a rank's GPU is full": traceback(RANK, GPU),
        "a rank's bug": traceback(SCRIPT, "KeyError: 'lr'") + TORCHRUN.format(1),
        "a server's sockets": traceback(SCRIPT, "OSError: [Errno 24] Too many open files"),
        "a subprocess": traceback([*SCRIPT, ".subprocess.py:run"], "MemoryError"),
        "a database": traceback([*SCRIPT, "+db/connection.py:send"], "TypeError: bytes expected"),
        "a closed stdout": traceback(SCRIPT, "BrokenPipeError: [Errno 32] Broken pipe"),
        "a download": traceback([*SCRIPT, ".ssl.py:read"], "ConnectionResetError: [Errno 104]"),
        "Ctrl-C": traceback(WAITING, "KeyboardInterrupt") + killed("Terminated"),
        "Ctrl-C at import": windows(IMPORTING, "KeyboardInterrupt"),
        "a missing package": traceback(SCRIPT, "ModuleNotFoundError: No module named 'cv2'"),
        "a time limit": "*** JOB 5 CANCELLED AT 04:05 DUE TO TIME LIMIT ***\n" + killed("Killed"),
        "a collective": "Watchdog caught collective operation timeout\n" + TORCHRUN.format(-6),
        "workers abort in the clean-up": traceback(SCRIPT, GPU)
        + "Exception ignored in: <function __del__>\n"
        + killed("Aborted"),
        "source near the error": IPYTHON_SOURCE,
        "a healthy run": "num_workers=8\nepoch 1 MeanAbsoluteError: 0.31\ndone, exit code 0\n",
    },
}
