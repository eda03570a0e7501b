"""The journal in which a job's processes note each change to a file, before they make it.

All of them write to one file under one lock, so its order is the order of the changes.
capture/process/journal.py lists the kinds of entry.
"""

import _thread
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Bound now, because we replace some of them, and libraries such as gevent replace others.
_access, _close, _open, _unlink, _write = os.access, os.close, os.open, os.unlink, os.write
_getpid, _getppid, _lseek, _urandom = os.getpid, os.getppid, os.lseek, os.urandom
_ftruncate, _read = os.ftruncate, os.read
_RLock = vars(_thread)["RLock"]
_APPEND = os.O_RDWR | os.O_APPEND | getattr(os, "O_BINARY", 0)
_MARSHAL_VERSION = 2  # Every supported Python reads it.

FOLDER = "files"
ENTRIES = "journal"
SWITCH = "protected"
"""Changes are noted for as long as a file of this name is in `FOLDER`."""

if sys.platform == "win32":
    import errno
    import msvcrt
    from time import sleep as _sleep

    _LOCKED_BYTE = 2**31 - 2  # Windows lets nobody read a locked byte, so it is far past the end.

    def _lock(descriptor: int) -> None:
        _lseek(descriptor, _LOCKED_BYTE, 0)
        while True:
            try:
                return msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            except OSError as error:
                if error.errno != errno.EACCES:
                    raise
            _sleep(0.001)

    def _unlock(descriptor: int) -> None:
        _lseek(descriptor, _LOCKED_BYTE, 0)
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    _lockf, _LOCK, _UNLOCK = os.lockf, os.F_LOCK, os.F_ULOCK

    def _lock(descriptor: int) -> None:
        _lockf(descriptor, _LOCK, 0)

    def _unlock(descriptor: int) -> None:
        _lseek(descriptor, 0, 0)
        _lockf(descriptor, _UNLOCK, 0)


class _Turn:
    """One process's hold on the journal. A finalizer may ask for it again in the middle of one."""

    def __init__(self) -> None:
        self.among_threads = _RLock()
        self.depth = 0
        self.descriptor = -1


class Journal:
    """Inside `with journal:`, no other thread or process of the job changes a file."""

    def __init__(self, directory: str) -> None:
        self.folder = os.path.join(directory, FOLDER)
        self._entries = os.path.join(self.folder, ENTRIES)
        self._switch = os.path.join(self.folder, SWITCH)
        self._moving = os.path.join(self.folder, "moving")
        self._turns: "dict[int, _Turn]" = {}

    def exists(self) -> bool:
        return _access(self._entries, 0)

    def is_on(self) -> bool:
        return _access(self._switch, 0)

    def stop(self) -> None:
        """From now on, what any process of the job writes is meant to stay."""
        with self:
            if self.is_on():
                self.note("stop")
                _unlink(self._switch)

    def __enter__(self) -> None:
        turn = self._turn()
        turn.among_threads.acquire()
        try:
            if not turn.depth:
                # Opened anew each time, since a script may close every descriptor.
                turn.descriptor = _open(self._entries, _APPEND)
                try:
                    _lock(turn.descriptor)
                except OSError:
                    pass  # Some file systems have no locks.
        except BaseException:
            turn.among_threads.release()
            raise
        turn.depth += 1
        if turn.depth == 1 and _access(self._moving, 0):
            try:
                self._settle_unfinished_move()
            except BaseException:
                self.__exit__()
                raise

    def __exit__(self, *error: object) -> None:
        turn = self._turn()
        try:
            if turn.depth == 1:
                try:
                    _unlock(turn.descriptor)
                except OSError:
                    pass
                _close(turn.descriptor)
        finally:
            turn.depth -= 1
            turn.among_threads.release()

    def read(self) -> bytes:
        """To open and close the file a second time would release the lock."""
        with self:
            descriptor = self._turn().descriptor
            _lseek(descriptor, 0, os.SEEK_SET)
            return b"".join(iter(lambda: _read(descriptor, 1 << 20), b""))

    def note(self, kind: str, **fields: "Any") -> str:
        """Returns the entry's id. It raises OSError on a full disk, which stops the change."""
        entry = {"kind": kind, "id": _urandom(8).hex(), "pid": _getpid(), "parent": _getppid()}
        entry.update(fields)
        with self:
            _write_all(self._turn().descriptor, entry)
        return str(entry["id"])

    def attempt(self, action: "Any", kind: str, **fields: "Any") -> "tuple[str, Any]":
        """Note a change and make it. Returns the entry's id and the action's result."""
        with self:
            id = self.note(kind, **fields)
            try:
                return id, action()
            except Exception:
                self.note("cancelled", of=id)
                raise

    def move(self, action: "Any", source: str, target: str, **fields: "Any") -> None:
        """If we die in the middle, the next to hold the journal finds out whether it moved."""
        id = _urandom(8).hex()
        with self:
            descriptor = _open(self._moving, _APPEND | os.O_CREAT | os.O_TRUNC, 0o600)
            try:
                _write_all(descriptor, (id, source, target))
            finally:
                _close(descriptor)
            try:
                self.attempt(action, "move", id=id, source=source, target=target, **fields)
            except Exception:
                _unlink(self._moving)
                raise
            _unlink(self._moving)

    def _settle_unfinished_move(self) -> None:
        try:
            with open(self._moving, "rb") as file:
                id, source, target = marshal.loads(file.read())
        except (EOFError, ValueError):
            pass  # It died before it had noted the move.
        else:
            if not _has_moved(source, target):
                self.note("cancelled", of=id)
        _unlink(self._moving)

    def _turn(self) -> _Turn:
        """A forked child must not wait for a thread of its parent's."""
        pid = _getpid()
        return self._turns.get(pid) or self._turns.setdefault(pid, _Turn())


def _write_all(descriptor: int, value: "Any") -> None:
    data = marshal.dumps(value, _MARSHAL_VERSION)
    start = _lseek(descriptor, 0, os.SEEK_END)
    try:
        while data:
            data = data[_write(descriptor, data) :]
    except OSError:
        _ftruncate(descriptor, start)  # Half an entry would make all later ones unreadable.
        raise


def _has_moved(source: str, target: str) -> bool:
    if not os.path.lexists(source):
        return True
    # A file that is set aside by a link is in both places.
    return os.path.lexists(target) and os.path.samestat(os.lstat(source), os.lstat(target))


def status_of(result: "os.stat_result") -> "dict[str, int]":
    return {"size": result.st_size, "mtime": result.st_mtime_ns, "mode": result.st_mode}
