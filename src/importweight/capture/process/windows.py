"""Windows: the commit limit, the paging file, and a Job Object around the process tree."""

import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psutil

from importweight.capture.process.paging import Volume, read_paging_file
from importweight.model.machine import Machine

assert sys.platform == "win32"

import winreg  # noqa: E402

from importweight.probe.systems.windows import WindowsMeter  # noqa: E402

_SIZE, _DWORD, _HANDLE = ctypes.c_size_t, ctypes.c_uint32, ctypes.c_void_p
_MEMORY_KEY = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management"
_CONDA_FOLDERS = ("", r"Library\mingw-w64\bin", r"Library\usr\bin", r"Library\bin", "Scripts")
_CREATE_SUSPENDED = 0x4
_PROCESS_SET_QUOTA_AND_TERMINATE = 0x101
_KILL_ON_CLOSE, _DIE_ON_UNHANDLED_EXCEPTION = 0x2000, 0x400
_BREAKAWAY_OK = 0x800  # A daemon may ask to leave the job.
_PROCESS_QUERY_AND_READ = 0x410
_LIFELINE = "lifeline"
_PROCESS_LIST, _EXTENDED_LIMITS = 3, 9
_CRASHES = {0xC0000005: "an access violation", 0xC00000FD: "a stack overflow"}

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = _HANDLE


class _Performance(ctypes.Structure):
    """PERFORMANCE_INFORMATION, in pages."""

    _fields_ = (
        ("size", _DWORD),
        ("commit_total", _SIZE),
        ("commit_limit", _SIZE),
        ("commit_peak", _SIZE),
        ("physical_total", _SIZE),
        ("physical_available", _SIZE),
        ("cache_and_kernel", _SIZE * 4),
        ("page_size", _SIZE),
        ("counts", _DWORD * 3),
    )


class _BasicLimits(ctypes.Structure):
    """JOBOBJECT_BASIC_LIMIT_INFORMATION"""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", _DWORD),
        ("working_set", _SIZE * 2),
        ("processes", _DWORD),
        ("affinity", _SIZE),
        ("classes", _DWORD * 2),
    )


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

    _fields_ = (("basic", _BasicLimits), ("io", ctypes.c_uint64 * 6), ("memory", _SIZE * 4))


class _ProcessList(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST"""

    _fields_ = (("assigned", _DWORD), ("listed", _DWORD), ("pids", _SIZE * 4096))


def environment(python: str) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name != "__PYVENV_LAUNCHER__"}
    # The script's output goes to our pipe, where cp1252 would fail on what a console can print.
    variables["PYTHONIOENCODING"] = variables.get("PYTHONIOENCODING") or "utf-8"
    prefix = Path(python).parent
    if (prefix / "conda-meta").is_dir():  # Its DLLs are found only on an activated PATH.
        folders = [str(prefix / folder) for folder in _CONDA_FOLDERS]
        variables["PATH"] = os.pathsep.join([*folders, variables.get("PATH", "")])
    return variables


def describe_status(status: int) -> str | None:
    """Words for an exit status that means a crash."""
    code = status & 0xFFFFFFFF
    return _CRASHES.get(code, f"status {code:#x}") if 0xC0000000 <= code < 0xD0000000 else None


def weigh(process: psutil.Process) -> tuple[int | None, int | None]:
    """Private and commit bytes of another process."""
    return None, process.memory_info().vms


def weigh_shared_memory(process: psutil.Process) -> int:
    """The sections backed by the paging file that another process holds."""
    with _opened(process.pid, _PROCESS_QUERY_AND_READ) as handle:
        return WindowsMeter(None, handle).shared_commit()


def read_machine() -> Machine:
    info = _Performance(ctypes.sizeof(_Performance))
    if not _kernel.K32GetPerformanceInfo(ctypes.byref(info), info.size):
        raise ctypes.WinError(ctypes.get_last_error())
    page = info.page_size
    paging = max(info.commit_limit - info.physical_total, 0) * page
    return Machine(
        cpus=os.cpu_count() or 1,
        available_bytes=info.physical_available * page,
        commit_bytes=max(info.commit_limit - info.commit_total, 0) * page,
        paging_file=read_paging_file(_setting(), paging, info.physical_total * page, _volume),
    )


def _setting() -> list[str] | None:
    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _MEMORY_KEY) as key:
            value = winreg.QueryValueEx(key, "PagingFiles")[0]
    except OSError:
        return None
    return [value] if isinstance(value, str) else list(value or ())


def _volume(letter: str) -> Volume:
    drive = os.environ.get("SYSTEMDRIVE", "C:") if letter == "?" else f"{letter}:"
    try:
        usage = shutil.disk_usage(drive + os.sep)
    except OSError:
        return Volume(0, 0)
    return Volume(usage.total, usage.free)


def claim(folder: Path) -> int:
    """Show that `folder` is in use for as long as the returned descriptor is open."""
    return os.open(folder / _LIFELINE, os.O_RDWR | os.O_CREAT)


def is_abandoned(folder: Path) -> bool:
    """True if `folder` was claimed, and no longer is. Raises OSError if that is unknown."""
    try:
        os.unlink(folder / _LIFELINE)
    except PermissionError:  # Windows does not remove a file that is open.
        return False
    (folder / _LIFELINE).touch()  # We may be killed too, before we have cleared it away.
    return True


class JobObject:
    """A command and all that it starts. Windows ends them if we die, by closing the job."""

    def __init__(self, command: list[str], folder: Path, **options: Any) -> None:
        with ExitStack() as undoing:
            self._job = _HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
            undoing.callback(self.close)
            flags = _KILL_ON_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION | _BREAKAWAY_OK
            limits = _Limits(_BasicLimits(flags=flags))
            _checked(
                _kernel.SetInformationJobObject(
                    self._job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
                )
            )
            # Suspended, or a venv's redirector could start the interpreter outside the job. In a
            # group of its own, so that Ctrl-C does not run the script's handlers.
            flags = _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
            self.root = undoing.enter_context(
                subprocess.Popen(command, creationflags=flags, **options)
            )
            undoing.callback(self.root.kill)
            with _opened(self.root.pid, _PROCESS_SET_QUOTA_AND_TERMINATE) as handle:
                _checked(_kernel.AssignProcessToJobObject(self._job, handle))
            process = psutil.Process(self.root.pid)
            self.born = process.create_time()
            process.resume()
            undoing.pop_all()

    def status(self) -> int | None:
        return self.root.poll()

    def members(self) -> list[int]:
        found = _ProcessList()
        _kernel.QueryInformationJobObject(
            self._job, _PROCESS_LIST, ctypes.byref(found), ctypes.sizeof(found), None
        )
        return list(found.pids[: found.listed])

    def close(self) -> None:
        _kernel.CloseHandle(self._job)


def _checked(result: int | None) -> int:
    """A job that could not be ended for certain is not started."""
    if not result:
        code = ctypes.get_last_error()
        reason = ctypes.FormatError(code).strip(" .\r\n")
        raise ctypes.WinError(code, f"Windows refused it a Job Object ({reason})")
    return result


@contextmanager
def _opened(pid: int, access: int) -> Iterator[ctypes.c_void_p]:
    handle = _kernel.OpenProcess(access, 0, pid)
    if not handle:
        raise ctypes.WinError(ctypes.get_last_error())
    try:
        yield _HANDLE(handle)
    finally:
        _kernel.CloseHandle(_HANDLE(handle))


ProcessTree = JobObject
