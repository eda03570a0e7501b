"""Start in every process of a real job, and patch multiprocessing as its modules load."""

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_exit, _sleep = os._exit, time.sleep
_FAMILIES = ("multiprocessing", "multiprocess", "billiard")  # The last two are copies of the first.
_RECURSION_FACTOR = 1.2  # Watching modules load adds a frame to every level of a chain of imports.


def main(probe: "Any") -> None:
    live = Live(probe)
    live.greet()
    for name in ("parent", "worker", "transfer", "servers", "launches", "pace"):
        getattr(probe, name).install(live)
    live.watch_loading()


class Live:
    """What the patches of one process share."""

    def __init__(self, probe: "Any") -> None:
        self.probe = probe
        probe.is_live = True
        self.events = probe.stream.Stream(probe.directory, "events")
        self.results: int = probe.settings["results"]  # 0 for all of them
        self.families = _FAMILIES
        self.has_loader = self.forbids_training = self.is_forked = False
        self.worker: "Any" = None
        self.submitting: "Any" = None  # The pool that was last given work.
        self.getpid = os.getpid
        self.local = _thread._local()
        self.patches: "dict[str, list[Any]]" = {}
        self._meter: "Any" = None

    @property
    def meter(self) -> "Any":
        self._meter = self._meter or self.probe.system.Meter(self.probe)
        return self._meter

    def greet(self, forked: bool = False) -> None:
        self.events.pending.clear()
        self.is_forked = forked
        names = ("LOCAL_RANK", "LOCAL_WORLD_SIZE")
        rank, size = (int(v) if v.isdecimal() else 0 for v in (os.getenv(n, "") for n in names))
        self.greeted = self.getpid()
        self.events.send("hello", sys.executable, os.getcwd(), max(rank + 1, size))
        self.events.send("origin", os.getppid(), os.getenv(names[0], ""), int(forked), time.time())

    def in_families(self, module: str) -> "tuple[str, ...]":
        return tuple(family + "." + module for family in self.families)

    def after_loading(self, names: "tuple[str, ...]", patch: "Any", argument: object) -> None:
        for name in names:
            self.patches.setdefault(name, []).append((patch, argument))

    def watch_loading(self) -> None:
        bootstrap: "Any" = sys.modules["_frozen_importlib"]
        original, patches = bootstrap._find_and_load, self.patches

        def _find_and_load(name: str, *args: "Any", **kwargs: "Any") -> "Any":
            wanted = name in patches and name not in sys.modules
            module = original(name, *args, **kwargs)
            if wanted:
                self.apply(name)
            return module

        bootstrap._find_and_load = _find_and_load
        sys.setrecursionlimit(int(sys.getrecursionlimit() * _RECURSION_FACTOR))
        self.apply_to_loaded()

    def apply_to_loaded(self) -> None:
        for name in [name for name in self.patches if name in sys.modules]:
            self.apply(name)

    def apply(self, name: str) -> None:
        for patch, argument in self.patches.pop(name, ()):
            try:
                patch(sys.modules[name], argument)
            except (AttributeError, KeyError):
                pass  # Another module of that name.

    @staticmethod
    def wrap(owner: "Any", name: str, probed: "Any") -> "Any":
        """Put `probed` in place of a function, and return the function."""
        original = getattr(owner, name)
        for attribute in ("__name__", "__qualname__", "__module__", "__doc__"):
            setattr(probed, attribute, getattr(original, attribute))
        probed.__wrapped__ = original
        setattr(owner, name, probed)
        return original

    @staticmethod
    def frames(frame: "Any" = None) -> "list[object]":
        """File, line and function of each caller, outermost first."""
        found: "list[object]" = []
        frame = frame or sys._getframe(1)
        while frame is not None and len(found) < 300:
            found[:0] = (frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
            frame = frame.f_back
        return found

    @staticmethod
    def rlimit(name: str) -> int:
        """A soft limit of this process, or 0 if it has none."""
        if sys.platform == "win32":
            return 0
        resource = __import__("resource")
        return max(int(resource.getrlimit(getattr(resource, name))[0]), 0)

    def descriptor_limit(self) -> int:
        """How many files may be open, if each tensor that is sent takes one. Else 0."""
        sharing = sys.modules.get("torch.multiprocessing")
        counts = sharing is not None and sharing.get_sharing_strategy() == "file_descriptor"
        return self.rlimit("RLIMIT_NOFILE") if counts else 0

    def fault(self, kind: str, *fields: object) -> None:
        """Report a failure. A job that is to stop at once stops here, before any handler runs."""
        self.events.send("fault", kind, *fields)
        if self.results == 1:
            self.hold()

    def hold(self) -> None:
        """Wait to be killed, for as long as there is a supervisor or a guard to do it.

        They remove the folder after they have ended the job. A process that outlives that is not
        the job's: it only inherited our variables, as under a tmux server, and so it goes on.
        """
        lifeline = os.path.join(self.probe.directory, "lifeline")
        while True:
            try:
                _sleep(1)
                if not os.path.isdir(self.probe.directory):
                    return
                # On Windows the Job Object ends an abandoned job.
                if sys.platform != "win32" and _is_abandoned(lifeline):
                    _exit(1)
            except BaseException:
                pass


def _is_abandoned(pipe: str) -> bool:
    """The supervisor and its guard keep this pipe open for writing until they have removed it."""
    descriptor = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.read(descriptor, 1) == b"" and os.path.exists(pipe)
    except BlockingIOError:
        return False
    finally:
        os.close(descriptor)
