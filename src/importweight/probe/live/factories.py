"""In a process that starts others: what kind each is, where it was made, and who is alive."""

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAIN_THREAD = _thread.get_ident()
_RLock = vars(_thread)["RLock"]  # Bound now, because gevent replaces it.
_WORKERS_NEED = (
    "tracer",
    "hooks",
    "lazy",
    "watch",
    "contents",
    "payload",
    "user_modules",
    "shared_files",
)
_MOST_TRACED = 32
_DEFAULT_PREFETCH = 2
_MOST_SUBMISSIONS = 200000


class FactoryState:
    """A loader, pool or executor, or a line that makes plain processes."""

    def __init__(self, number: int, frames: "list[object]") -> None:
        self.number = number
        self.frames = frames
        self.kind: "Any" = None  # Its row in `kinds`, once it has started a process.
        self.method = self.purpose = self.dataset = ""
        self.prefetch = 0
        self.recycles = self.is_loader = False
        self.watch: "Any" = None
        self.weighed_task = False
        self.declared = 1
        self.started = self.submitted = 0


class Parent:
    def __init__(self, live: "Any") -> None:
        self.live = live
        self.kinds = live.probe.kinds
        self.pid = 0
        self.factories: "dict[object, tuple[Any, FactoryState]]" = {}
        self.serials: "dict[int, int]" = {}
        self.iterated: "dict[int, FactoryState]" = {}  # By the identity of a loader's iterator.
        self.count = 0
        self.has_introduced = self.is_setting_up = False
        self.locks: "dict[int, Any]" = {}

    def lock(self) -> "Any":
        """Threads may start processes at once. A forked child must not wait for its parent's."""
        return self.locks.setdefault(os.getpid(), _RLock())

    def factory(self, owner: "Any") -> FactoryState:
        """Known by identity, and forgotten with its owner. Frames stand for themselves."""
        with self.lock():
            return self.find_or_add(owner)

    def find_or_add(self, owner: "Any") -> FactoryState:
        if self.pid != os.getpid():
            self.pid = os.getpid()
            for _, factory in self.factories.values():
                factory.started = 0
            self.serials.clear()
            self.has_introduced = False
        key = owner if type(owner) is tuple else id(owner)
        if key not in self.factories:
            weak = sys.modules["_weakref"].ref
            watcher = owner is key or weak(owner, lambda _: self.factories.pop(key, None))
            self.count += 1
            frames = list(owner) if type(owner) is tuple else self.live.frames()
            self.factories[key] = (watcher, FactoryState(self.count, frames))
        return self.factories[key][1]

    def existing_loaders(self) -> "list[tuple[int, Any]]":
        """Each with the number of its factory."""
        known = list(self.factories.values())
        found = [(factory.number, owner()) for owner, factory in known if factory.is_loader]
        return [(number, loader) for number, loader in found if loader is not None]

    def server_factory(self, server: str) -> FactoryState:
        """A server may start workers from a thread of its own, while the user's line waits."""
        factory = self.factory((server,))
        if not factory.kind:
            factory.kind = self.kinds.kind_named(server)
            factory.frames = self.live.frames(sys._current_frames().get(_MAIN_THREAD))
        return factory

    def find_factory(self, process: "Any") -> FactoryState:
        """The loader, pool, server or line that is starting `process`."""
        kind = self.kinds.kind_of(process)
        server = self.live.probe.servers.kind_of_caller(self.live)
        starter = _local_of("self", kind.count_attribute) if kind.count_attribute else None
        if kind.role == self.kinds.LOADER and starter is not None:
            factory = self.loader_factory(kind, starter)
        elif hasattr(type(process._target), "workloop"):  # billiard's, which Celery builds on.
            factory = self.factory(process if starter is None else starter)
            factory.recycles = bool(process._target.maxtasks)
        elif server:
            return self.server_factory(server)
        elif kind.role == self.kinds.POOL:
            # A pool replaces workers from a thread that knows its queue of tasks, and not the pool.
            factory = self.factory(process._args[0])
            factory.recycles = bool(getattr(starter, "_maxtasksperchild", factory.recycles))
        else:
            factory = self.factory(tuple(self.factory(process).frames))
        if starter is not None and not factory.started:
            factory.declared = getattr(starter, kind.count_attribute)
        factory.kind = factory.kind or (self.kinds.kind_named(server) if server else kind)
        return factory

    def loader_factory(self, kind: "Any", iterator: "Any") -> FactoryState:
        """A loader makes a new iterator for each epoch, and that starts the workers."""
        loader = _local_of("loader", kind.count_attribute)
        factory = self.factory(iterator if loader is None else loader)
        factory.declared = getattr(iterator, kind.count_attribute)
        factory.prefetch = getattr(loader, "prefetch_factor", None) or _DEFAULT_PREFETCH
        factory.dataset = type(getattr(loader, "dataset", None)).__name__
        self.iterated[id(iterator)] = factory
        self.live.probe.first_request.await_it(self.live, iterator)
        return factory

    def announce(
        self, factory: FactoryState, method: str, family: str = "multiprocessing"
    ) -> "tuple[Any, ...]":
        """Returns the ticket by which the new process knows what it is."""
        live, events, kind = self.live, self.live.events, factory.kind
        if not self.has_introduced:
            self.introduce()
        if not factory.started:
            factory.method = method
            self.describe(factory)
        if not factory.started or kind.role == self.kinds.LOADER:
            factory.purpose = live.probe.prelude.purpose_of(live, kind)
            if factory.purpose:
                live.probe.prelude.forbid_training(live)
        factory.started += 1
        self.count += 1
        weight = live.meter.read()
        events.send("start", self.count, factory.number, factory.purpose, time.time(), *weight)
        # Workers that replace others import the same, so only the first round is traced.
        is_counted = kind.role not in (self.kinds.PROCESS, self.kinds.OTHER)
        is_replacement = is_counted and factory.started > factory.declared
        traced = not is_replacement and factory.started <= _MOST_TRACED
        return os.getpid(), self.count, kind.name, traced, factory.purpose, family

    def describe(self, factory: FactoryState) -> None:
        events, number = self.live.events, factory.number
        details = (factory.declared, factory.prefetch, factory.dataset, int(factory.recycles))
        events.add("factory", number, factory.kind.name, factory.method, *details, *factory.frames)
        if factory.method != "fork":  # A forked worker has all that its parent has.
            events.add("globals", *self.live.probe.user_modules.filled_globals(self.live))
        if factory.method == "forkserver":
            events.add("preloading", *_preloads())

    def introduce(self) -> None:
        live, main = self.live, sys.modules["__main__"]
        self.has_introduced = True
        if live.worker is not None and not live.worker.serves:
            live.worker.retire()
        module = getattr(getattr(main, "__spec__", None), "name", "")
        live.events.add("program", getattr(main, "__file__", None) or "", module, *sys.argv[1:])
        live.events.add("path", *[entry for entry in sys.path if isinstance(entry, str)])
        # Loaded here, so that no worker compiles them and a forked one shares them.
        for name in _WORKERS_NEED:
            getattr(live.probe, name)

    def submit(self, queue: "Any", results: int, kept: bool) -> None:
        factory = self.factory(queue)
        factory.submitted += 1
        if factory.submitted <= _MOST_SUBMISSIONS:
            self.live.events.send("submit", factory.number, results, int(kept))


def _preloads() -> "list[str]":
    """Until its module is loaded, nobody has changed the fork server's list."""
    server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
    return list(getattr(server, "_preload_modules", ["__main__"]))


def _local_of(name: str, attribute: str) -> "Any":
    """The variable `name` in the nearest method whose object has `attribute`."""
    frame: "Any" = sys._getframe(1)
    while frame is not None:
        if name in frame.f_code.co_varnames and not frame.f_code.co_filename.startswith("<"):
            variables = frame.f_locals
            if attribute in getattr(variables.get("self"), "__dict__", ()):
                return variables.get(name)
        frame = frame.f_back
    return None
