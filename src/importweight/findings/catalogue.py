"""The cure for each finding code. Measured findings and `explain` both take theirs from here."""

from importweight.model.findings import Code

GUARD = '`if __name__ == "__main__":`'
_WORKERS_SKIP = '`if __name__ != "__mp_main__":`'
ENLARGE_PAGING_FILE = (
    "To make room at once, enlarge the paging file. Press Win+R and run `sysdm.cpl`. Go to "
    "Advanced, Performance Settings, Advanced, Change. Untick the automatic size, choose Custom "
    "size on a drive with free space, and raise both sizes. Press Set, and restart Windows."
)
_LEAN = "Put `importweight lean --write --` before your command."
GPU_COUNTS_AS_COMMIT = (
    "On Windows, GPU memory counts as commit too, so the parent will grow once it trains. A "
    "smaller batch or model leaves more for the workers, but does not shrink their imports."
)
NEW_DEFAULT = (
    "If this code worked on an older Python, the likely reason is that Python 3.14 changed the "
    "default start method on Linux from `fork` to `forkserver`."
)
FORK_AS_BEFORE = (
    'To start workers as before, call `multiprocessing.set_start_method("fork")` first thing under '
    "the guard. That is safe only while the parent has no threads and has not used CUDA."
)
_SLOW_START = "To start faster, load models and heavy libraries on first use."
_HEALTH_CHECK = (
    "Give workers longer with `--timeout-worker-healthcheck 60`, or "
    "`timeout_worker_healthcheck=60` in `uvicorn.run` (uvicorn 0.37 or newer)."
)

# "" is a code's cure wherever nothing more is known. The others are for narrower cases.
CURES: dict[Code, dict[str, str]] = {
    "memory-limit": {
        "": f"{_LEAN} It stops workers importing what only the parent uses, gives them fewer "
        "native threads, and lets them share large NumPy arrays. To skip an import by hand, put "
        f"it under {_WORKERS_SKIP}. Else start fewer workers.",
        "ray": "Run fewer tasks or actors at once on each node: ask for more for each, as in "
        "`@ray.remote(num_cpus=2)` or `@ray.remote(memory=BYTES)`. Else make each load less, or "
        "use a node with more memory.",
        "statement": "Every worker repeats this module-level statement. Run it only where its "
        "result is needed, in a function; else start fewer workers.",
        "plan": "Make the plan's edits, after which {most} fit.",
        "plan and fewer": "Make the plan's edits, and use at most {workers}.",
        "fewer": "Use at most {workers}.",
        "none fit": "Even one worker and its parent need {size}: free some memory, or use no "
        "workers.",
    },
    "deferrable-import": {
        "": f"If only the parent uses it, leave the import where it is, under {_WORKERS_SKIP}, so "
        "that workers skip it. `importweight fix` does that.",
        "edit": "{edit}: that {saving}.",
    },
    "missing-guard": {
        "": f"Move that code under {GUARD}. `num_workers=0` only hides it.",
        "has guard": "Move it under the guard on line {line}.",
        "not run": f"Put its work under {GUARD}, or measure it as it is with --run-all.",
    },
    "module-level-work": {
        "": "Move it under the guard, or into a cached function that its users call.",
        "movable": "Move it under the guard.",
        "fixed": "Build it in a function under functools.lru_cache, and call that where it is "
        "needed.",
        "needed": "The entries read {name}, so it cannot go under the guard. To pay less, keep the "
        "data in a file that each worker maps, or in one shared tensor.",
    },
    "native-threads": {
        "by hand": "Set `{switches}` before the job starts.",
        "": f"{_LEAN} It limits the workers' threads, and the parent keeps its own. To limit "
        "every process, set `{switches}` before the job starts. In `worker_init_fn` it is too "
        "late.",
        "every pool": f"{_LEAN} It limits the workers' threads, and the parent keeps its own. To "
        "limit every process, set `OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MKL_NUM_THREADS=1` "
        "before the job starts. In `worker_init_fn` it is too late.",
    },
    "optional-backend": {"": "If the job does not use {backend}, set `{switch}`."},
    "writable-sections": {
        "": "If the library was built for CUDA before 11.7, install a build for CUDA 11.7 or "
        "newer.",
        "not cuda": "Only a worker that does not import it avoids that.",
    },
    "worker-respawn": {
        "": "Pass `persistent_workers=True` (torch 1.7 or newer). Workers of all loaders then stay "
        "alive together, so run this again to see that they fit.",
        "pool": "Make the {kind} once, and keep it.",
    },
    "large-payload": {
        "by hand": "Send a path and open the file in the worker, or put the data in one tensor or "
        "NumPy array that workers are started with.",
        "": f"{_LEAN} Workers then share a large NumPy array or `numpy.memmap` through a file. "
        "For other data, send a path and open the file in the worker, or put the data in one "
        "tensor, which is shared. A smaller batch does not shrink what a worker starts with.",
        "mapped": f"{_LEAN} Workers then map the file themselves. Or keep only its path, open it "
        "in the worker, and drop it in `__getstate__`.",
    },
    "unpicklable": {
        "": "Create it in the worker: open handles on first use, and drop them in `__getstate__`. "
        "A guard does not help.",
        "local": "Use a function or class defined at the top level of a module, with "
        "`functools.partial` for its arguments. A guard does not help.",
        "redefined": "Its name now stands for something else. Do not reload or redefine it while "
        "its objects are in use, and give a decorator `functools.wraps`.",
        "context": "Make locks and queues with the same `get_context()` that starts the workers.",
        "inherited": "Hand it over when the worker starts (`initargs`), or use a Manager's.",
        "rebuilding": "Make it survive `pickle.loads(pickle.dumps(it))`. The usual culprits are an "
        "exception whose `__init__` takes other arguments than it passes on, and a `__getattr__` "
        "that needs state.",
        "unnamed": "The parent's traceback names it. Use top-level functions, and open handles "
        "in the worker.",
    },
    "missing-in-worker": {
        "": "Define it at module level, outside the guard, or in a module of its own; or pass it "
        "to the worker.",
        "console": "Move it to a module, in a .py file, and import it from there.",
        "no script": "Save the code as a .py file, and run that with plain `python`.",
        "module": "Make that module importable by name, whatever the current folder, and without "
        "guarded code.",
        "module level": "Move that code under the guard too, or set the name outside it.",
        "global": "Pass the value as an argument, or set it at module level or in an initializer.",
        "celery": "Start Celery's worker with `--pool=solo`, which runs one task at a time, or "
        "with `--pool=threads`. For several processes, start several such workers.",
    },
    "descriptor-limit": {
        "": "Send NumPy arrays or one stacked tensor, clone the batches that you keep, or raise "
        "`ulimit -n`. The `file_system` sharing strategy helps only sometimes.",
        "unclosed": "Close files and pools when done with them. Send NumPy arrays or one stacked "
        "tensor, clone the batches that you keep, or raise `ulimit -n`.",
        "at start": "Keep NumPy arrays in the Dataset, and make tensors of them in `__getitem__`. "
        'Or call `torch.multiprocessing.set_sharing_strategy("file_system")`, which hands over '
        "names instead.",
        "payload": "Stack them into one tensor, or keep arrays.",
        "mappings": "Send NumPy arrays or one tensor, and clone batches that you keep. Or raise "
        "the limit on mappings, as with `sudo sysctl -w vm.max_map_count=1048576` (on the host, "
        "for a container). `ulimit -n` does not change it.",
    },
    "shared-memory-limit": {
        "": "Keep fewer batches in flight, with a lower `prefetch_factor` or fewer workers, or "
        "start a new container with a larger `--shm-size`.",
        "windows": "Keep fewer batches in flight, with a lower `prefetch_factor` or fewer workers. "
        "`importweight lean` leaves them more room, by making each worker lighter.",
    },
    "sender-gone": {
        "": "Keep the sender alive until its tensors are received, as with an Event, or send "
        "NumPy arrays.",
        "recycled": "Return arrays, or drop maxtasksperchild.",
    },
    "copy-on-read": {"": "Keep such data in one NumPy array or buffer."},
    "cuda-in-worker": {
        "": "Keep CUDA out of Datasets and module-level code: move batches to the GPU in the "
        "parent.",
        "forked": "Keep CUDA out of Datasets and module-level code: move batches to the GPU in the "
        "parent. If workers must use it, start them with `spawn`.",
    },
    "worker-count": {
        "": "Start at most 60 workers, whatever the number of CPUs.",
        "nested": "Use workers at one level only: make the inner pool or DataLoader a plain loop.",
    },
    "worker-died": {
        "": "Save the workers' standard error too (`2>&1`), and set `PYTHONFAULTHANDLER=1` so that "
        "a crash prints its frames.",
        "at line": "Run this line on the same input without workers, to tell a bad input from a "
        "bad fork.",
        "uvicorn": "Look for an out-of-memory kill in `dmesg`, and set `PYTHONFAULTHANDLER=1` so "
        "that a crash prints its frames. If neither shows anything, it is the health check. "
        f"{_HEALTH_CHECK}",
    },
    "worker-timeout": {
        "": f"Raise the server's time limit for its workers. {_SLOW_START}",
        "uvicorn": f"{_HEALTH_CHECK} {_SLOW_START}",
        "gunicorn": "Give workers longer with `--timeout 120`. If the app is slow to import, "
        "`--preload` imports it once, before the workers start.",
    },
    "unsafe-fork": {
        "": 'Start workers with `spawn`: call `multiprocessing.set_start_method("spawn")` under '
        'the guard, or pass `multiprocessing_context="spawn"` to a DataLoader. For a server that '
        "can only fork, `OBJC_DISABLE_INITIALIZE_FORK_SAFETY=YES` turns the check off, but the "
        "child may then hang or crash.",
    },
    "frozen-program": {
        "": f"Call `multiprocessing.freeze_support()` first thing under {GUARD}, before the "
        "arguments are parsed, and build the program again.",
    },
    "shadowed-module": {
        "": "Rename `{file}`, and change your own imports of it. If it is a folder, rename that.",
    },
    "serial-start": {
        "": f"{_LEAN} It sends the data another way, so that workers start together. Or pass a "
        "path and read the file in the worker.",
        "process": "Pass a path and read the file in the worker, or send the data through a Queue "
        "once all have been started.",
    },
    "threads-forbidden": {
        "": "Update the container runtime: Docker before 20.10.10 forbids the call (`clone3`) with "
        "which newer images start threads. One run with `--security-opt seccomp=unconfined`, "
        "which turns that filter off, confirms it. Fewer threads or workers do not help.",
    },
    "worker-growth": {
        "": "Find the cache or list that each task adds to, and give it a limit, as with "
        "`functools.lru_cache(maxsize=...)`. Or replace workers as they go, with "
        "`maxtasksperchild` or `max_tasks_per_child`.",
        "loader": "Find the cache or list that each sample adds to, and give it a limit. Without "
        "`persistent_workers`, the growth begins anew in each epoch.",
    },
    "workers-pile-up": {
        "": "Make it once and keep it, or close each one after use, as a `with` block does.",
        "loader": "Drop the old loader and its iterator before the next is made, or leave out "
        "`persistent_workers`.",
    },
    "workers-on-one-core": {
        "": "An OpenMP library usually does that: unset `OMP_PROC_BIND` and `GOMP_CPU_AFFINITY`, "
        "and set `KMP_AFFINITY=disabled`. Or call `os.sched_setaffinity(0, range(os.cpu_count()))` "
        "in `worker_init_fn` or the pool's initializer.",
    },
    "forkserver-preload": {
        "": "Under the guard, before any worker starts, call "
        "`multiprocessing.set_forkserver_preload({modules})`.",
        "spawn": "Under the guard, and not on Windows, call "
        '`multiprocessing.set_start_method("forkserver")` and '
        "`multiprocessing.set_forkserver_preload({modules})`. Change any `spawn` that your code "
        "asks for to `forkserver` too.",
    },
    "inherited-handle": {
        "": "Open it in each worker, on first use or in `worker_init_fn`, and not before the "
        "workers start.",
    },
    "device-tensor": {
        "": "Keep the tensors of a Dataset, a task and a result on the CPU, and move each batch "
        "to the device in the parent.",
    },
    "socket-path-limit": {
        "": "Set `TMPDIR` to a short path, such as `/tmp`, before the job starts.",
    },
    "shared-memory-manager": {
        "": "No firm cure is known. Fewer workers, or NumPy arrays in place of many small "
        "tensors, give the manager less to do. On Linux, torch needs no manager unless your code "
        'calls `set_sharing_strategy("file_system")`. `num_workers=0` avoids it.',
    },
}


def cure_for(code: Code, case: str = "", **facts: object) -> str:
    return CURES[code][case].format(**facts)
