"""This process's memory, threads and libraries on macOS, which has no commit."""

import ctypes
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_getpid = os.getpid
_RUSAGE_INFO_V0 = 0
_PROC_PIDTASKINFO = 4
_POOLS = ("openblas", "mkl", "gomp", "iomp", "libomp", "blis")


class Usage(ctypes.Structure):
    """rusage_info_v0"""

    _fields_ = (
        ("uuid", ctypes.c_uint8 * 16),
        ("counters", ctypes.c_uint64 * 6),
        ("resident_size", ctypes.c_uint64),
        ("phys_footprint", ctypes.c_uint64),
        ("times", ctypes.c_uint64 * 2),
    )


class Task(ctypes.Structure):
    """proc_taskinfo"""

    _fields_ = (
        ("sizes_and_times", ctypes.c_uint64 * 6),
        ("counters", ctypes.c_int32 * 9),
        ("threadnum", ctypes.c_int32),
        ("scheduling", ctypes.c_int32 * 2),
    )


class MacMeter:
    def __init__(self, probe: "Any", library: str = "/usr/lib/libSystem.B.dylib") -> None:
        self.system = ctypes.PyDLL(library)
        self.system._dyld_get_image_name.restype = ctypes.c_char_p

    def read(self, pid: int = 0) -> "tuple[int, int, int]":
        """Private, commit and shared bytes; -1 for what the system cannot measure."""
        usage = Usage()
        if self.system.proc_pid_rusage(pid or _getpid(), _RUSAGE_INFO_V0, ctypes.byref(usage)):
            return -1, -1, -1
        return usage.phys_footprint, -1, max(usage.resident_size - usage.phys_footprint, 0)

    read_forked = estimate = read

    def threads(self) -> int:
        task = Task()
        nothing = ctypes.c_uint64(0)
        self.system.proc_pidinfo(
            _getpid(), _PROC_PIDTASKINFO, nothing, ctypes.byref(task), ctypes.sizeof(task)
        )
        return int(task.threadnum)

    def libraries(self, new_threads: bool) -> "list[str]":
        """Loaded libraries that could explain new threads."""
        images = range(self.system._dyld_image_count() if new_threads else 0)
        paths = [os.fsdecode(self.system._dyld_get_image_name(each) or b"") for each in images]
        names = map(os.path.basename, paths)
        return [name for name in names if any(pool in name for pool in _POOLS)]


Meter = MacMeter
