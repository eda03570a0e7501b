"""Patch what starts workers and gives them tasks, so that `factories` hears of it."""

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(live: "Any") -> None:
    parent = live.parent = live.probe.factories.Parent(live)
    loky = ("loky.backend.spawn", "joblib.externals.loky.backend.spawn")
    for patch, names in (
        (_patch_processes, live.in_families("process")),
        (_patch_context, live.in_families("context")),
        (_patch_preparation, (*live.in_families("spawn"), *loky)),
        (_patch_fork_server, live.in_families("forkserver")),
        (_patch_pool, live.in_families("pool")),
        (_patch_executor, ("concurrent.futures.process",)),
    ):
        live.after_loading(names, patch, parent)
    for kind in parent.kinds.KINDS:
        if kind.loader_class:
            live.after_loading(
                (kind.loader_class.partition(":")[0],), _patch_loader, (parent, kind)
            )


def _patch_processes(module: "Any", parent: "Any") -> None:
    live, base = parent.live, module.BaseProcess
    family = module.__name__.partition(".")[0]
    stopped = set()

    def probed_init(self: "Any", *args: "Any", **kwargs: "Any") -> None:
        init(self, *args, **kwargs)
        parent.factory(self)

    def probed_start(self: "Any") -> None:
        if self._popen is not None or getattr(module.current_process(), "_inheriting", False):
            return start(self)  # type: ignore[no-any-return]
        method = getattr(self, "_start_method", None) or _default_start_method(family)
        with parent.lock():
            factory = parent.find_factory(self)
            live.local.ticket = parent.announce(factory, method, family)
            serial = parent.serials[id(self)] = live.local.ticket[1]
            live.local.first_of = factory if factory.started == 1 else None
        try:
            start(self)
        finally:
            live.local.ticket = live.local.first_of = None
            homes = filter(None, map(sys.modules.get, live.in_families("process")))
            children = [each for home in homes for each in list(getattr(home, "_children", ()))]
            alive = [parent.serials.get(id(each), 0) for each in children]
            live.events.send("started", serial, time.time(), *alive)

    def probed_kill(self: "Any") -> None:
        if self._popen is not None and self.exitcode is None:
            live.events.send("killed", parent.serials.get(id(self), 0))
        kill(self)

    def probed_terminate(self: "Any") -> None:
        stopped.add(parent.serials.get(id(self)))
        live.events.send("stopped", parent.serials.get(id(self), 0))
        terminate(self)

    def probed_join(self: "Any", *args: "Any", **kwargs: "Any") -> None:
        join(self, *args, **kwargs)
        serial = parent.serials.get(id(self))
        if serial and serial not in stopped and self.exitcode:
            stopped.add(serial)
            live.events.send("died", serial, self.exitcode)

    init = live.wrap(base, "__init__", probed_init)
    start = live.wrap(base, "start", probed_start)
    terminate = live.wrap(base, "terminate", probed_terminate)
    join = live.wrap(base, "join", probed_join)
    if hasattr(base, "kill"):
        kill = live.wrap(base, "kill", probed_kill)


def _patch_context(module: "Any", parent: "Any") -> None:
    # Not set_start_method, which would fail a script that calls it too.
    method = parent.live.probe.settings["start_method"]
    if method:
        module._default_context._default_context = module._concrete_contexts[method]


def _patch_fork_server(module: "Any", parent: "Any") -> None:
    """To measure what a preload saves, put it in place of whatever list the job sets."""
    modules = parent.live.probe.settings.get("preload")

    def probed(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        self.set_forkserver_preload(list(modules))
        return original(self, *args, **kwargs)

    if modules:
        original = parent.live.wrap(module.ForkServer, "ensure_running", probed)


def _patch_preparation(module: "Any", parent: "Any") -> None:
    def probed(*args: "Any", **kwargs: "Any") -> "Any":
        ticket = getattr(parent.live.local, "ticket", None)
        return dict(original(*args, **kwargs), importweight=ticket)

    original = parent.live.wrap(module, "get_preparation_data", probed)


def _patch_loader(module: "Any", argument: "tuple[Any, Any]") -> None:
    parent, kind = argument

    def probed(self: "Any", *args: "Any", **kwargs: "Any") -> None:
        factory = parent.factory(self)
        factory.is_loader = True
        original(self, *args, **kwargs)
        given = str(getattr(self, kind.count_argument, 0))  # It may be None, or NumPy's integer.
        workers = int(given) if given.isdecimal() else 0
        dataset = id(getattr(self, "dataset", None))
        parent.live.events.send("loader", factory.number, workers, dataset, *factory.frames)

    parent.live.events.send("torch", module.__name__, module.__file__)
    loader_class = getattr(module, kind.loader_class.partition(":")[2])
    original = parent.live.wrap(loader_class, "__init__", probed)


def _patch_pool(module: "Any", parent: "Any") -> None:
    def watch(name: str) -> None:
        def probed(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
            owner = self if hasattr(module, "Worker") else self._inqueue
            parent.live.submitting = parent.factory(owner)
            result = original(self, *args, **kwargs)
            if result is not None and not isinstance(self, module.ThreadPool):
                parent.submit(owner, _results(name, result, args), name == "_map_async")
            return result

        original = parent.live.wrap(module.Pool, name, probed)

    for name in ("_map_async", "apply_async", "imap", "imap_unordered"):
        watch(name)


def _results(name: str, result: "Any", args: "Any") -> int:
    if name == "_map_async":
        return -(-len(result._value) // result._chunksize) if result._chunksize > 0 else 0
    if name != "apply_async" and args[1:] and type(args[1]) in (list, tuple, range):
        return int(-(-len(args[1]) // (args[2] if args[2:] else 1)))
    return 1


def _patch_executor(module: "Any", parent: "Any") -> None:
    def probed_init(self: "Any", *args: "Any", **kwargs: "Any") -> None:
        init(self, *args, **kwargs)
        parent.factory(self._call_queue)

    def probed_submit(*args: "Any", **kwargs: "Any") -> "Any":
        if args[0]._call_queue is not None:
            parent.live.submitting = parent.factory(args[0]._call_queue)
            parent.submit(args[0]._call_queue, 1, False)
        return submit(*args, **kwargs)

    init = parent.live.wrap(module.ProcessPoolExecutor, "__init__", probed_init)
    submit = parent.live.wrap(module.ProcessPoolExecutor, "submit", probed_submit)


def _default_start_method(family: str) -> "Any":
    context = sys.modules[family + ".context"]._default_context
    return (context._actual_context or context._default_context)._name
