"""Set a file aside, on its own volume, before the job removes or replaces it."""

import errno
import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Bound now, because file_hooks replaces some of them.
_access, _link, _lstat, _mkdir = os.access, os.link, os.lstat, os.mkdir
_rename, _rmdir, _stat, _unlink = os.rename, os.rmdir, os.stat, os.unlink
_MOST_OWN = 1000  # To remember more would inflate the worker. The rest are set aside like any file.
_LONGEST_NAME = 50
_FOLDER = -1  # In place of a size.


def look(path: str) -> "os.stat_result | None":
    try:
        return _lstat(path)
    except (OSError, ValueError):
        return None


def identity(status: "os.stat_result") -> "tuple[int, int]":
    return status.st_dev, status.st_ino


def is_same(first: "os.stat_result", second: "os.stat_result") -> bool:
    """Some network drives give every file the number 0."""
    return bool(first.st_ino) and identity(first) == identity(second)


class Aside:
    """Each method but `remember` is called with the journal held, and with resolved paths."""

    def __init__(self, probe: "Any", journal: "Any") -> None:
        self.journal = journal
        self.status_of = probe.journal.status_of
        self.store_name: str = probe.settings["store_name"]
        self._own: "dict[tuple[int, tuple[int, int]], int]" = {}

    def remember(self, status: "os.stat_result", size: int) -> None:
        """This process made the file, and has put `size` bytes in it."""
        if status.st_ino:
            self._own[os.getpid(), identity(status)] = size
        if len(self._own) > _MOST_OWN:
            del self._own[next(iter(self._own))]

    def is_own(self, status: "os.stat_result") -> bool:
        size = self._own.get((os.getpid(), identity(status)))
        if stat.S_ISDIR(status.st_mode):
            return size == _FOLDER
        return size is not None and status.st_size <= size  # Any more bytes are another's.

    def make(self, path: str, plain: "Any") -> None:
        """A folder or a link."""
        self.journal.attempt(plain, "make", path=path)
        status = look(path)
        if status is not None and stat.S_ISDIR(status.st_mode):
            self.remember(status, _FOLDER)

    def remove(self, path: str, status: "os.stat_result", plain: "Any") -> None:
        if self.is_own(status):
            self._drop(path, status, plain)
        elif sys.platform == "win32" and not status.st_mode & stat.S_IWRITE:
            plain()  # Windows refuses to remove a read-only file, and would let us rename it.
        else:
            self.set_aside(path, status)

    def remove_folder(self, path: str, status: "os.stat_result", plain: "Any") -> None:
        """The folder itself is kept where that can be done: another job may be working in it."""
        if not (self.is_own(status) or _has_entries(path)):
            try:
                self.set_aside(path, status)
                return
            except OSError:
                pass  # A container's file system does not rename the folders of its image.
        self._drop(path, status, plain)

    def rename(self, source: str, target: str, plain: "Any", replaces: bool) -> None:
        moved, replaced = look(source), look(target)
        if moved is None or source == target:
            plain()
        elif replaced is None or not replaces:
            self._move(source, target, moved, plain)
        elif is_same(moved, replaced) and source.lower() == target.lower():
            self._move(source, target, moved, plain)  # Only the name's case changes.
        elif is_same(moved, replaced) or _refuses_replacing(moved, target, replaced):
            plain()
        elif self.is_own(replaced):
            self._move(source, target, moved, plain)
            self._forget(replaced)
        else:
            self._replace(source, target, moved, replaced, plain)

    def _replace(
        self, source: str, target: str, moved: "Any", replaced: "Any", plain: "Any"
    ) -> None:
        # A link leaves the file in place, so that a reader never finds its name missing.
        kept = self.set_aside(target, replaced, by_link=stat.S_ISREG(replaced.st_mode))
        try:
            self._move(source, target, moved, plain)
        except OSError:
            is_linked = look(target) is not None
            undo = (lambda: _unlink(kept)) if is_linked else (lambda: _rename(kept, target))
            self._move(kept, target, replaced, undo)
            raise

    def set_aside(self, path: str, status: "os.stat_result", by_link: bool = False) -> str:
        """Returns where the file now is. It keeps its name, for a person who has to find it."""
        name = os.urandom(6).hex() + "-" + os.path.basename(path)[-_LONGEST_NAME:]
        failure = OSError(errno.EACCES, os.strerror(errno.EACCES))
        for folder in _writable_folders_above(path):
            store = os.path.join(folder, self.store_name)
            kept = os.path.join(store, name)
            try:
                if look(store) is None:
                    self.journal.note("store", path=store)
                    _mkdir(store, 0o700)
            except OSError as error:
                failure = error
                continue
            try:
                self._move(path, kept, status, _keeping(path, kept, by_link))
                return kept
            except OSError as error:
                failure = error
                if error.errno != errno.EXDEV:  # One volume may be mounted in several places.
                    break
        raise OSError(failure.errno, failure.strerror, path, getattr(failure, "winerror", None))

    def _move(self, source: str, target: str, status: "os.stat_result", action: "Any") -> None:
        self.journal.move(action, source, target, before=self.status_of(status))

    def _drop(self, path: str, status: "os.stat_result", action: "Any") -> None:
        self.journal.attempt(action, "remove", path=path, before=self.status_of(status))
        self._forget(status)

    def _forget(self, status: "os.stat_result") -> None:
        """The system may give its number to another file."""
        self._own.pop((os.getpid(), identity(status)), None)


def _keeping(path: str, kept: str, by_link: bool) -> "Any":
    def keep() -> None:
        if by_link:
            try:
                return _link(path, kept)
            except OSError:
                pass  # Some file systems have no hard links.
        return _rename(path, kept)

    return keep


def _refuses_replacing(moved: "os.stat_result", target: str, replaced: "os.stat_result") -> bool:
    """Whether the system would refuse, though it would not once the target was set aside."""
    is_folder = stat.S_ISDIR(replaced.st_mode)
    if sys.platform == "win32":
        return is_folder or not replaced.st_mode & stat.S_IWRITE
    return is_folder != stat.S_ISDIR(moved.st_mode) or (is_folder and _has_entries(target))


def _has_entries(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is not None
    except OSError:
        return True


def _writable_folders_above(path: str) -> "list[str]":
    """Those on its volume, outermost first: there the job neither sees nor removes what we keep.

    The temporary folder would not do, since some systems empty it when they start.
    """
    found: "list[str]" = []
    folder = os.path.dirname(path)
    volume = _stat(folder).st_dev
    while folder != path and _is_on(volume, folder):
        if _access(folder, os.W_OK):
            found.insert(0, folder)
        path, folder = folder, os.path.dirname(folder)
    return found


def _is_on(volume: int, folder: str) -> bool:
    status = look(folder)
    return status is not None and status.st_dev == volume
