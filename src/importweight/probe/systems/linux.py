"""This process's memory, threads and libraries on Linux."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_getpid, _pread = os.getpid, os.pread
_PAGE = os.sysconf("SC_PAGE_SIZE")
_POOLS = ("openblas", "mkl", "gomp", "iomp", "libomp", "blis")
# These kernels leave up to two pages for each CPU uncounted in statm, on each CPU that was used.
_APPROXIMATE_KERNELS = ((6, 2), (6, 15))
_FEW_CPUS = 16


def _is_statm_approximate() -> bool:
    numbers = os.uname().release.replace("-", ".").split(".")[:2]
    release = tuple(int(each) for each in numbers if each.isdecimal())
    oldest, newest = _APPROXIMATE_KERNELS
    return oldest <= release <= newest and (os.cpu_count() or 1) > _FEW_CPUS


def _sum_of_maps(*names: bytes) -> "list[int]":
    """Exact, since the kernel walks the page tables, and so far slower than statm."""
    for source in ("smaps_rollup", "smaps"):
        try:
            with open("/proc/self/" + source, "rb") as file:
                rows = [row.split() for row in file if row.startswith(names)]
        except OSError:
            continue
        return [sum(int(row[1]) for row in rows if row[0] == name) * 1024 for name in names]
    return []


class LinuxMeter:
    def __init__(self, probe: "Any") -> None:
        self.statm = probe.stream.Descriptor("/proc/self/statm", os.O_RDONLY)
        self.schedule = probe.stream.Descriptor("/proc/self/schedstat", os.O_RDONLY)
        self.text: "bytes | None" = None
        self.last = (0, 0, 0)
        self.is_approximate = _is_statm_approximate()
        self.missed_private = self.missed_shared = 0  # What statm last left out.

    def read(self) -> "tuple[int, int, int]":
        """Private, commit and shared bytes; -1 for what the system cannot measure."""
        private, commit, shared = self.read_statm()
        exact = _sum_of_maps(b"Rss:", b"Anonymous:") if self.is_approximate else None
        if exact:
            resident, anonymous = exact
            self.missed_private = anonymous - private
            self.missed_shared = resident - anonymous - shared
        return private + self.missed_private, commit, shared + self.missed_shared

    def estimate(self) -> "tuple[int, int, int]":
        """Always quick. It is what `read` gives, unless statm is approximate."""
        if not self.is_approximate:
            return self.read_statm()
        private, commit, shared = self.read_statm()
        return private + self.missed_private, commit, shared + self.missed_shared

    def read_statm(self) -> "tuple[int, int, int]":
        statm = self.statm
        # Reading at an offset does a file no harm, so its identity is checked only on a failure.
        for is_doubted in (_getpid() != statm.pid, True):
            try:
                text = _pread(statm.get() if is_doubted else statm.number, 128, 0)
                if text != self.text:
                    _, resident, shared, _, _, data, _ = text.split()
                    files = int(shared) * _PAGE
                    self.last = (int(resident) * _PAGE - files, int(data) * _PAGE, files)
                    self.text = text
                break
            except (OSError, ValueError):
                continue
        return self.last

    def read_forked(self) -> "tuple[int, int, int]":
        """The same, without the pages that a forked process still shares with its parent."""
        private, commit, shared = self.read()
        return min([private, *_sum_of_maps(b"Private_Dirty:")]), commit, shared

    def queued_seconds(self) -> float:
        """How long the main thread has waited for a CPU. 0 where the kernel does not count it."""
        try:
            return int(_pread(self.schedule.get(), 128, 0).split()[1]) / 1e9
        except (OSError, ValueError, IndexError):
            return 0.0

    def threads(self) -> int:
        try:
            return len(os.listdir("/proc/self/task"))
        except OSError:
            return 0

    def libraries(self, new_threads: bool) -> "list[str]":
        """Loaded libraries that could explain new threads."""
        if not new_threads:
            return []
        try:
            with open("/proc/self/maps", "rb") as file:
                names = {row.rpartition(b"/")[2] for row in file if b".so" in row}
        except OSError:
            return []
        decoded = sorted(os.fsdecode(name.strip()) for name in names)
        return [name for name in decoded if any(pool in name for pool in _POOLS)]


Meter = LinuxMeter
