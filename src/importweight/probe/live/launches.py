"""See the processes that are started without multiprocessing: by `os.fork` or by `subprocess`."""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class BuiltinStandIn:
    """Like the function of `os` that it replaces, it pickles and never becomes a method."""

    __module__ = "os"

    def __init__(self, name: str, probed: "Any") -> None:
        self.__name__ = self.__qualname__ = name
        self.probed = probed

    def __call__(self, *args: "Any", **kwargs: "Any") -> "Any":
        return self.probed(*args, **kwargs)

    def __reduce__(self) -> str:
        return self.__name__


def install(live: "Any") -> None:
    live.after_loading(("subprocess",), _patch_subprocess, live)
    if hasattr(os, "fork"):
        _patch_fork(live)
    __import__("atexit").register(_report_weight, live)


def _report_weight(live: "Any") -> None:
    """A child may be gone before it has been looked at from outside."""
    if not live.worker and live.greeted == live.getpid():
        read = live.meter.read_forked if live.is_forked else live.meter.read
        live.events.send("weight", time.time(), *read())


def _patch_subprocess(module: "Any", live: "Any") -> None:
    def probed(self: "Any", *args: "Any", **kwargs: "Any") -> None:
        original(self, *args, **kwargs)
        live.events.send("launched", self.pid, *live.frames())

    original = live.wrap(module.Popen, "_execute_child", probed)


def _patch_fork(live: "Any") -> None:
    workers: "dict[int, int]" = {}

    def probed() -> "Any":
        caller = str(sys._getframe(2).f_globals.get("__name__", ""))
        if getattr(live.local, "ticket", None) or caller.partition(".")[0] in live.families:
            return fork()
        kind = live.probe.servers.kind_of_caller(live)
        return fork_worker(kind) if kind else fork_unknown()

    def fork_worker(kind: str) -> "Any":
        with live.parent.lock():
            ticket = live.parent.announce(live.parent.server_factory(kind), "fork")
        pid = fork()
        if pid == 0:
            live.probe.worker.begin(live, ticket, True)
            live.worker.phase("work")
            return pid
        workers[pid] = ticket[1]
        for gone in [each for each in workers if not _exists(each)]:
            del workers[gone]
        live.events.send("started", ticket[1], time.time(), *workers.values())
        return pid

    def fork_unknown() -> "Any":
        pid = fork()
        if pid:
            live.events.send("launched", pid, *live.frames())
        else:
            live.worker = None
            live.greet(forked=True)
            _report_weight(live)
        return pid

    def probed_exit(status: int) -> None:
        try:
            if live.is_forked:
                _report_weight(live)
        finally:
            leave(status)

    fork, leave = vars(os)["fork"], os._exit
    vars(os).update(fork=BuiltinStandIn("fork", probed), _exit=BuiltinStandIn("_exit", probed_exit))


def _exists(pid: int) -> bool:
    try:
        os.getpgid(pid)
    except OSError:
        return False
    return True
