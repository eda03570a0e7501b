"""In a forked worker: notice that it reads a file that was open before the fork.

All processes that inherit an open file share one position in it, so their reads disturb each other.
That the position moved would not show who moved it, since a parent may read its own input while
its workers run. So the worker's calls are watched, until its first result.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_io = sys.modules["_io"]
_OPENERS = (_io.open, getattr(_io, "open_code", None), os.open)
_STANDARD_STREAMS = 3


class SharedFileWatch:
    def __init__(self, live: "Any") -> None:
        self.live = live
        self.descriptors = {each for each in _open_descriptors() if _is_readable_file(each)}
        # A job that runs under a profiler keeps it.
        if self.descriptors and sys.getprofile() is None:
            sys.setprofile(self.see)

    def stop(self) -> None:
        if sys.getprofile() == self.see:
            sys.setprofile(None)

    def see(self, frame: "Any", event: str, function: "Any") -> None:
        if event != "c_call":
            return
        if function in _OPENERS:
            # A file that the worker opens for itself may get the number of one that it has closed.
            self.descriptors = set(filter(_is_readable_file, self.descriptors))
        elif _descriptor_moved_by(function) in self.descriptors:
            self.stop()
            self.live.events.send("shared-file", *self.live.frames(frame))


def _open_descriptors() -> "list[int]":
    try:
        return [each for each in map(int, os.listdir("/dev/fd")) if each >= _STANDARD_STREAMS]
    except OSError:
        return []


def _is_readable_file(descriptor: int) -> bool:
    """Not a pipe, a socket or a log. Reading at an offset leaves the position as it is."""
    try:
        return os.fstat(descriptor).st_size > 0 and bool(os.pread(descriptor, 1, 0))
    except OSError:
        return False


def _descriptor_moved_by(method: "Any") -> "int | None":
    file = getattr(method, "__self__", None)
    if not (issubclass(type(file), _io._IOBase) and method.__name__.startswith(("read", "seek"))):
        return None
    if method.__name__ in ("readable", "seekable"):
        return None
    try:
        return int(file.fileno())  # type: ignore[union-attr]
    except (OSError, ValueError, AttributeError):  # It is closed, or only in memory.
        return None
