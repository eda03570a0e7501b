"""In a parent: notice each new place that starts workers, and start trial workers for it.

The job's own workers start as usual, but wait before they import anything. The parent so comes to
rest by itself, waiting for a result. Meanwhile a thread of ours starts copies of the place's first
process, one at a time, as the supervisor asks.
"""

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LOKY = ("loky.backend.spawn", "joblib.externals.loky.backend.spawn")
_WORKER_PARTS = (
    "conversation",
    "trial_worker",
    "names",
    "state",
    "process_state",
    "digests",
    "objects_in_c",
)
_SHARED_PARTS = ("system", "tracer", "hooks", "lazy", "watch", "contents")


class HeldPlace:
    def __init__(self, name: str, process: "Any") -> None:
        self.name = name
        # Starting a process makes it drop its arguments, so keep a copy from before.
        self.template = _copy(process)
        self.processes: "list[Any]" = []
        self.preparation: "dict[str, Any]" = {}
        """The first worker's script, folder and path. The parent may have moved on, or ended."""

    def is_alive(self) -> bool:
        return any(each._popen and each.is_alive() for each in self.processes)


def _copy(process: "Any") -> "Any":
    copy = object.__new__(type(process))
    vars(copy).update(vars(process))
    return copy


class Places:
    def __init__(self, job: "Any") -> None:
        self.job = job
        self.known: "dict[object, HeldPlace]" = {}
        self.local = _thread._local()  # Holds the ticket of the process that a thread is starting.
        self.lock = vars(_thread)["RLock"]()
        self.starter = 0  # The thread that started the newest place's workers.
        self.unclosed: "list[Any]" = []
        self.trial_workers: "list[Any]" = []

    def pending(self) -> "list[HeldPlace]":
        places = list(self.known.values())
        return [place for place in places if not self.job.has("released-" + place.name)]

    def has_announced(self, loader: int) -> bool:
        """A place gets its first process only after the supervisor has been told of it."""
        known: "list[Any]" = list(self.known.items())
        return any(key[1] == loader and place.processes for key, place in known)

    def named(self, name: str) -> HeldPlace:
        return next(place for place in list(self.known.values()) if place.name == name)

    def wait_for_trials(self) -> None:
        for place in self.pending():
            self.job.read("released-" + place.name)

    def ticket_for(self, process: "Any", method: str) -> "dict[str, Any] | None":
        """What tells a new process to wait for its place's trial. None if it is no worker."""
        job, kinds = self.job, self.job.probe.kinds
        kind, runs = kinds.kind_of(process), job.runtime.what_runs(process)
        if kind.role in (kinds.MANAGER, kinds.RANK):
            job.send("other", runs=runs, is_rank=kind.role == kinds.RANK)
            return None
        loader = _loader_that_starts() if kind.role == kinds.LOADER else None
        where, count = job.runtime.place_of(process)
        # A loader is iterated at many lines, and is the same loader at each.
        key = (runs, where if loader is None else job.probe.training.identity(loader))
        if key not in self.known:
            place = self.known[key] = HeldPlace(f"{os.getpid()}-{len(self.known)}", process)
            if loader is not None:
                where, count = "", loader.num_workers
                tasks = job.probe.conversation.batches_to_try(job, loader, kind)
                job.write("tasks-" + place.name, tasks)
            frames = job.probe.training.made_at(loader) or job.live.frames()
            details = {"kind": kind.name, "runs": runs, "place": where, "count": count}
            details["is_persistent"] = bool(getattr(loader, "persistent_workers", False))
            self.announce(place, method, frames, details)
        place = self.known[key]
        place.processes.append(process)
        job.send("started", place=place.name, count=len(place.processes))
        return {"place": place.name, "number": len(place.processes), "kind": kind.name}

    def announce(self, place: HeldPlace, method: str, frames: "Any", details: "Any") -> None:
        job, main = self.job, sys.modules["__main__"]
        if len(self.known) == 1:
            # Compiled here, so that no worker weighs more for having done it.
            for name in (*_SHARED_PARTS, *_WORKER_PARTS):
                job.probe.code(name)
            _thread.start_new_thread(self.serve, ())
            __import__("atexit").register(self.wait_for_trials)
        self.starter = _thread.get_ident()
        original = getattr(sys.modules.get("multiprocessing.process"), "ORIGINAL_DIR", None)
        file = getattr(main, "__file__", None)
        job.send(
            "place",
            name=place.name,
            method=method,
            frames=frames,
            script=job.runtime.script_name(),
            main_file=file and os.path.join(original or os.getcwd(), file),
            main_module=getattr(getattr(main, "__spec__", None), "name", ""),
            arguments=[str(each) for each in sys.argv[1:]],
            search_path=[entry for entry in sys.path if isinstance(entry, str)],
            packages=job.runtime.loaded_packages(),
            alive=self.still_alive(),
            has_loaders=job.probe.user_modules.may_make_a_loader(job.live),
            **details,
        )
        if method == "fork":  # Forked workers share the parent's imports, so the trial ends here.
            job.live.hold()

    def still_alive(self) -> "list[str]":
        """The places whose workers are there beside those of a new one."""
        training = self.job.probe.training
        known: "list[Any]" = list(self.known.items())
        if training.is_stopping():  # We start the new one now. The job would, after an epoch.
            return [place.name for key, place in known if training.keeps_its_workers(key[1])]
        return [place.name for _, place in known if place.is_alive()]

    def serve(self) -> None:
        job, number = self.job, 0
        while True:
            number += 1
            ticket = job.read(f"start-{os.getpid()}-{number}")
            process = _copy(self.named(ticket["place"]).template)
            self.local.ticket = dict(ticket, began=time.time(), runs=job.runtime.what_runs(process))
            try:
                self.trial_workers.append(process._Popen(process))
            except Exception:
                job.send("threw", findings={"error": __import__("traceback").format_exc()})

    def send(
        self, reduction: "Any", data: "Any", process: "Any", pipe: "Any", plain: "Any"
    ) -> None:
        """Every worker gets its work as a lean one does, so that none is too large to start."""
        ticket = data.get("importweight_trial")
        if ticket is None:
            plain(data, pipe)
            plain(process, pipe)
            return
        place = self.named(ticket["place"])
        place.preparation = place.preparation or data
        if "number" not in ticket:
            data = dict(place.preparation, importweight_trial=ticket)
        try:
            parcel = self.job.runtime.Parcel(reduction, process, shares=True)
        except Exception:
            parcel = None
        if parcel is None:
            plain(process, pipe)  # It raises the job's own error, as its user knows it.
            raise RuntimeError("importweight cannot pickle what this worker is sent")
        if ticket.get("number") == 1:
            sizes = {"size": parcel.bytes.tell(), "arrays": parcel.arrays}
            sent = sorted(parcel.sent - {""})
            self.job.send("payload", place=ticket["place"], sent=sent, **sizes)
        parcel.send(data, {"start": True}, pipe)


def _loader_that_starts() -> "Any":
    frame: "Any" = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_name == "__init__" and "loader" in frame.f_code.co_varnames:
            loader = frame.f_locals.get("loader")
            if hasattr(loader, "_index_sampler"):
                return loader
        frame = frame.f_back
    return None


def install(job: "Any") -> None:
    places, live = Places(job), job.live
    job.places = places
    for patch, names in (
        (_patch_starting, live.in_families("process")),
        (_patch_default_method, live.in_families("context")),
        (_patch_preparation, (*live.in_families("spawn"), *_LOKY)),
        (_patch_sending, live.in_families("reduction")),
        (_patch_connections, live.in_families("connection")),
        (_patch_conditions, ("threading",)),
        (_patch_sharer, live.in_families("resource_sharer")),
    ):
        live.after_loading(names, patch, places)


def _patch_starting(module: "Any", places: Places) -> None:
    job, family = places.job, module.__name__.partition(".")[0]

    def probed(process: "Any") -> None:
        # A process that is still importing the script may start none, and `start` says so.
        if process._popen is not None or getattr(module.current_process(), "_inheriting", False):
            return start(process)  # type: ignore[no-any-return]
        if job.member and job.member.is_trial:
            job.member.report_rank()
        context = sys.modules[family + ".context"]._default_context
        default = (context._actual_context or context._default_context)._name
        method = getattr(process, "_start_method", None) or default
        if method not in ("fork", "forkserver"):  # joblib's own methods start a new Python too.
            method = "spawn"
        with places.lock:
            ticket = places.ticket_for(process, method)
        places.local.ticket = ticket
        try:
            start(process)
        except BaseException:
            if ticket:  # There is nothing to try, so let the job end with its own error.
                job.write("released-" + ticket["place"], {})
            raise
        finally:
            places.local.ticket = None

    start = job.live.wrap(module.BaseProcess, "start", probed)


def _patch_default_method(module: "Any", places: Places) -> None:
    # Not set_start_method, which would fail a script that calls it too.
    method = places.job.probe.settings["start_method"]
    if method:
        module._default_context._default_context = module._concrete_contexts[method]


def _patch_preparation(module: "Any", places: Places) -> None:
    def probed(*args: "Any", **kwargs: "Any") -> "Any":
        ticket = getattr(places.local, "ticket", None)
        return dict(original(*args, **kwargs), importweight_trial=ticket)

    original = places.job.live.wrap(module, "get_preparation_data", probed)


def _patch_sending(module: "Any", places: Places) -> None:
    """The runtime is loaded only once a process is being started."""

    def probed(value: "Any", *args: "Any", **kwargs: "Any") -> None:
        module.dump = plain
        places.job.runtime.intercept(module, lambda *parts: places.send(module, *parts))
        module.dump(value, *args, **kwargs)

    plain = places.job.live.wrap(module, "dump", probed)
    module.has_lean_workers = True  # So the project's own lean_workers.py leaves it alone.


def _patch_connections(module: "Any", places: Places) -> None:
    def probed_close(connection: "Any") -> None:
        """A parent closes a worker's end of a pipe, but trial workers still need it."""
        if places.pending():
            places.unclosed.append(connection)
        else:
            close(connection)

    close = places.job.live.wrap(module._ConnectionBase, "close", probed_close)
    _outlast_trials(module._ConnectionBase, "poll", places)


def _patch_conditions(module: "Any", places: Places) -> None:
    _outlast_trials(module.Condition, "wait", places)


def _outlast_trials(owner: "Any", name: str, places: Places) -> None:
    """A wait for a result must not time out merely because the workers are being tried."""

    def probed(*args: "Any", **kwargs: "Any") -> "Any":
        has_come = original(*args, **kwargs)
        timeout = [*args[1:], *kwargs.values(), 0][0]
        is_for_result = timeout and _thread.get_ident() == places.starter
        while not has_come and is_for_result and places.pending():
            has_come = original(*args, **kwargs)
        return has_come

    original = places.job.live.wrap(owner, name, probed)


def _patch_sharer(module: "Any", places: Places) -> None:
    """A tensor in a task is fetched from the parent once. Each trial worker needs it too."""

    class Lasting(dict):  # type: ignore[type-arg]
        def pop(self, key: "Any") -> "Any":  # type: ignore[override]
            if places.pending():
                return self[key][0], lambda: None
            return dict.pop(self, key)

    module._resource_sharer._cache = Lasting()
