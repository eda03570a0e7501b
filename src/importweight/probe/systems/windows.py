"""This process's memory, threads and DLLs on Windows."""

import ctypes
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

assert sys.platform == "win32"

_SIZE, _DWORD, _POINTER = ctypes.c_size_t, ctypes.c_uint32, ctypes.c_void_p
_SELF = _POINTER(-1)
_MEM_COMMIT, _MEM_PRIVATE, _MEM_IMAGE = 0x1000, 0x20000, 0x1000000
_WRITABLE = 0x04 | 0x08 | 0x40 | 0x80  # read-write and write-copy, executable or not
_SNAPSHOT_PROCESSES, _SNAPSHOT_THREADS = 2, 4
_THREAD_QUERY_INFORMATION, _THREAD_START_ADDRESS = 0x40, 9
_SECTION_STEP = 1 << 20
_LONGEST_PATH = 2048


class Counters(ctypes.Structure):
    """PROCESS_MEMORY_COUNTERS_EX2. Older systems know it only as far as private_usage."""

    _fields_ = (
        ("size", _DWORD),
        ("page_faults", _DWORD),
        ("peak_working_set", _SIZE),
        ("working_set", _SIZE),
        ("quotas", _SIZE * 4),
        ("pagefile_usage", _SIZE * 2),
        ("private_usage", _SIZE),
        ("private_working_set", _SIZE),
        ("shared_commit", ctypes.c_uint64),
    )


class Region(ctypes.Structure):
    """MEMORY_BASIC_INFORMATION"""

    _fields_ = (
        ("base", _SIZE),
        ("allocation_base", _SIZE),
        ("allocation_protect", _DWORD),
        ("size", _SIZE),
        ("state", _DWORD),
        ("protect", _DWORD),
        ("type", _DWORD),
    )


class ProcessEntry(ctypes.Structure):
    """PROCESSENTRY32W"""

    _fields_ = (
        ("size", _DWORD),
        ("usage", _DWORD),
        ("pid", _DWORD),
        ("heap", _SIZE),
        ("module", _DWORD),
        ("threads", _DWORD),
        ("rest", _DWORD * 3),
        ("name", ctypes.c_wchar * 260),
    )


class ThreadEntry(ctypes.Structure):
    """THREADENTRY32"""

    _fields_ = (
        ("size", _DWORD),
        ("usage", _DWORD),
        ("id", _DWORD),
        ("pid", _DWORD),
        ("rest", _DWORD * 3),
    )


class WindowsMeter:
    def __init__(self, probe: "Any", process: "Any" = _SELF) -> None:
        # Our own handle on the DLL: prototypes set on ctypes.windll would reach the script.
        self.kernel = ctypes.WinDLL("kernel32")
        self.kernel.CreateToolhelp32Snapshot.restype = self.kernel.OpenThread.restype = _POINTER
        self.ntdll = ctypes.WinDLL("ntdll")
        self.kernel.VirtualQueryEx.argtypes = (_POINTER, _SIZE, _POINTER, _SIZE)
        self.process = process
        self.size = ctypes.sizeof(Counters)
        if not self.counters().working_set:
            self.size = Counters.private_working_set.offset
        self.handles: "set[int]" = set()
        self.all_threads = self.system_threads = 0
        # A replay has no parent, so it made its sections itself, as every worker would.
        self.owns_sections = probe is not None and not probe.is_live
        self.sections_at_start = self.walk()[1] if self.owns_sections else 0
        self.sections = self.shared_when_walked = 0

    def counters(self) -> Counters:
        counters = Counters(self.size)
        self.kernel.K32GetProcessMemoryInfo(self.process, ctypes.byref(counters), self.size)
        return counters

    def read(self) -> "tuple[int, int, int]":
        """Private, commit and shared bytes; -1 for what the system cannot measure."""
        counters = self.counters()
        commit, shared = counters.private_usage, counters.shared_commit
        moved = self.owns_sections and abs(shared - self.shared_when_walked) >= _SECTION_STEP
        if moved or not commit:
            walked, sections = self.walk()
            commit, self.shared_when_walked = commit or walked, shared
            self.sections = max(sections - self.sections_at_start, 0) if self.owns_sections else 0
        commit += self.sections
        private = counters.private_working_set
        return (private, commit, counters.working_set - private) if private else (-1, commit, -1)

    read_forked = estimate = read

    def shared_commit(self) -> int:
        """Sections backed by the paging file. Windows charges each once, and to no process."""
        return int(self.counters().shared_commit or self.walk()[1])

    def walk(self) -> "tuple[int, int]":
        """Add up the committed regions: the process's own, and sections that have no file.

        Wine leaves PrivateUsage unwritten, and older systems have no SharedCommitUsage.
        """
        region, process, query = Region(), self.process, self.kernel.VirtualQueryEx
        pointer, size = ctypes.byref(region), ctypes.sizeof(region)
        address = own = sections = 0
        while query(process, address, pointer, size):
            if region.state == _MEM_COMMIT:
                writable = region.protect & _WRITABLE
                if region.type == _MEM_PRIVATE or (region.type == _MEM_IMAGE and writable):
                    own += region.size
                elif writable and not self.has_file(region.base):
                    sections += region.size
            address = region.base + region.size
        return own, sections

    def has_file(self, address: int) -> bool:
        name = ctypes.create_unicode_buffer(_LONGEST_PATH)
        name_of = self.kernel.K32GetMappedFileNameW
        return bool(name_of(self.process, _POINTER(address), name, len(name)))

    def threads(self) -> int:
        """Without Windows' own pool, whose threads load DLLs in parallel and then linger."""
        count = self.count_threads()
        if count != self.all_threads:  # Listing them means reading those of every process.
            self.all_threads = count
            self.system_threads = sum(map(self.starts_in_ntdll, self.list_threads()))
        return count - self.system_threads

    def list_threads(self) -> "list[int]":
        snapshot = _POINTER(self.kernel.CreateToolhelp32Snapshot(_SNAPSHOT_THREADS, 0))
        thread, pid = ThreadEntry(ctypes.sizeof(ThreadEntry)), self.kernel.GetCurrentProcessId()
        ids = []
        found = self.kernel.Thread32First(snapshot, ctypes.byref(thread))
        while found:
            if thread.pid == pid:
                ids.append(thread.id)
            found = self.kernel.Thread32Next(snapshot, ctypes.byref(thread))
        self.kernel.CloseHandle(snapshot)
        return ids

    def starts_in_ntdll(self, thread: int) -> bool:
        handle = _POINTER(self.kernel.OpenThread(_THREAD_QUERY_INFORMATION, 0, thread))
        if not handle:
            return False
        start, region = _SIZE(), Region()
        self.ntdll.NtQueryInformationThread(
            handle, _THREAD_START_ADDRESS, ctypes.byref(start), ctypes.sizeof(start), None
        )
        self.kernel.CloseHandle(handle)
        self.kernel.VirtualQueryEx(_SELF, start.value, ctypes.byref(region), ctypes.sizeof(region))
        return bool(region.allocation_base == self.ntdll._handle)

    def count_threads(self) -> int:
        snapshot = _POINTER(self.kernel.CreateToolhelp32Snapshot(_SNAPSHOT_PROCESSES, 0))
        process = ProcessEntry(ctypes.sizeof(ProcessEntry))
        pid = self.kernel.GetCurrentProcessId()
        found = self.kernel.Process32FirstW(snapshot, ctypes.byref(process))
        while found and process.pid != pid:
            found = self.kernel.Process32NextW(snapshot, ctypes.byref(process))
        self.kernel.CloseHandle(snapshot)
        return int(process.threads) if found else 0

    def libraries(self, new_threads: bool) -> "list[str]":
        """The DLLs loaded since the last call."""
        handles, needed = (_SIZE * 4096)(), _DWORD()
        self.kernel.K32EnumProcessModules(
            _SELF, handles, ctypes.sizeof(handles), ctypes.byref(needed)
        )
        loaded = handles[: needed.value // ctypes.sizeof(_SIZE)]
        new = [handle for handle in loaded if handle not in self.handles]
        self.handles.update(new)
        path = ctypes.create_unicode_buffer(_LONGEST_PATH)
        name_of = self.kernel.GetModuleFileNameW
        return [path.value for handle in new if name_of(_POINTER(handle), path, len(path))]


Meter = WindowsMeter
