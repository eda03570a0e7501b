"""Open files for the job to write, so that what it writes can be undone and told from others'."""

import _io
import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Bound now, because file_hooks replaces some of them.
_access, _chmod, _fstat, _lseek, _open = os.access, os.chmod, os.fstat, os.lseek, os.open
_getpid, _FileIO = os.getpid, _io.FileIO
_WRITING = os.O_WRONLY | os.O_RDWR
_REMOVED_ON_CLOSE = getattr(os, "O_TEMPORARY", 0)
_SMALL = 1 << 20  # A file up to this size is copied whole, in case it is written to past us.
_PIECE = 1 << 20
_SAMPLE = 64


class Writing:
    def __init__(self, probe: "Any", journal: "Any", aside: "Any") -> None:
        self.journal, self.aside = journal, aside
        self.status_of = probe.journal.status_of
        self.look, self.is_same = probe.aside.look, probe.aside.is_same
        self.path_to_reopen = probe.paths.path_to_reopen

    def open(self, path: str, flags: int, plain: "Any") -> "tuple[int, Handle | None] | None":
        """Called with the journal held. It leaves a pipe or a device unopened, and returns None.

        `plain` opens the file with the flags that it is given, and returns the descriptor.
        """
        found = self.look(path)
        if found is None:
            # Another program may make the file in this instant, and must not lose its bytes.
            return self._open(path, flags & ~os.O_TRUNC, plain, "create", None)
        if stat.S_ISDIR(found.st_mode):
            return plain(flags), None  # Now, before another process can put a file in its place.
        if not stat.S_ISREG(found.st_mode):
            return None
        if flags & os.O_EXCL or not _access(path, os.W_OK):
            return plain(flags), None  # It fails, in the system's own words.
        if self.aside.is_own(found):
            purpose = "empty" if flags & os.O_TRUNC else "continue"
            return self._open(path, flags, plain, purpose, found)
        if flags & os.O_TRUNC and found.st_size:
            return self._open_in_its_place(path, flags, plain, found)
        # An empty file stays where it is, since processes may be using it as a lock.
        purpose = "append" if flags & os.O_APPEND or not found.st_size else "edit"
        return self._open(path, flags & ~os.O_TRUNC, plain, purpose, found)

    def _open_in_its_place(
        self, path: str, flags: int, plain: "Any", found: "os.stat_result"
    ) -> "tuple[int, Handle | None]":
        try:
            self.aside.set_aside(path, found)
        except OSError:
            # Windows does not rename a file that is open. The job writes to a scratch file.
            scratch = os.path.join(self.journal.folder, os.urandom(8).hex())
            return _open(scratch, flags | os.O_CREAT, 0o600), None
        opened = self._open(path, flags & ~os.O_TRUNC | os.O_CREAT, plain, "create", None)
        try:
            _chmod(path, stat.S_IMODE(found.st_mode))
        except OSError:
            pass  # Some file systems have no modes.
        return opened

    def _open(
        self, path: str, flags: int, plain: "Any", purpose: str, found: "os.stat_result | None"
    ) -> "tuple[int, Handle]":
        before = found and self.status_of(found)
        id, descriptor = self.journal.attempt(
            lambda: plain(flags), "open", path=path, purpose=purpose, before=before
        )
        return descriptor, Handle(self, id, path, descriptor, flags, purpose)


class Handle:
    """One opening of a file. It is told of each write before the write is made."""

    def __init__(
        self, writing: Writing, id: str, path: str, descriptor: int, flags: int, purpose: str
    ) -> None:
        self.writing, self.id, self.path, self.descriptor = writing, id, path, descriptor
        self.pid = _getpid()
        self.opened = _fstat(descriptor)
        self.appends = bool(flags & os.O_APPEND)
        self.is_own = purpose in ("create", "empty", "continue")
        self.is_exposed = False
        self.old_size = 0 if purpose == "create" else self.opened.st_size
        self.end = self.old_size  # Where the file ends if nobody else writes to it.
        self.unsaved = 0 if self.is_own else self.old_size  # The old bytes that have no copy yet.
        if self.is_own:
            writing.aside.remember(self.opened, self.end)
        if purpose == "empty":
            self._note("emptied")
        if purpose == "edit" and self.unsaved <= _SMALL:
            self._save(0, self.unsaved)
            self.unsaved = 0

    def is_current(self) -> bool:
        """The descriptor may have been closed behind our back, and given to another file."""
        try:
            status = _fstat(self.descriptor)
        except OSError:
            return False
        return (status.st_dev, status.st_ino) == (self.opened.st_dev, self.opened.st_ino)

    def before_write(self, data: "Any") -> None:
        with memoryview(data) as view:
            size = view.nbytes
            sample = view.cast("B")[:_SAMPLE].tobytes() if size and view.c_contiguous else b""
        position = _lseek(self.descriptor, 0, os.SEEK_CUR)
        is_at_end = position == self.end and not (self.is_exposed or self.old_size)
        gap = 0 if self.appends else max(position - self.end, 0)
        self._grow(max(self.end, (self.end if self.appends else position) + size))
        if is_at_end or self.appends:
            # Another program may have appended since our last write. Its lines must survive.
            position = _lseek(self.descriptor, 0, os.SEEK_END)
        self._save(position, min(position + size, self.unsaved))
        self._note("write", offset=position, size=gap + size, sample=sample)

    def before_truncate(self, size: int) -> None:
        self._save(size, min(_fstat(self.descriptor).st_size, self.unsaved))
        self._note("resize", size=size)
        self._grow(size)

    def expose(self) -> None:
        """Code that has the descriptor can write past us, as numpy does."""
        if not self.is_exposed:
            self.is_exposed = True
            self._note("expose")

    def close(self, plain: "Any") -> None:
        if not self.writing.journal.is_on():
            plain()
            return
        # If another of the job's processes changed the file between our look at it and our note,
        # that change would pass for another program's.
        with self.writing.journal:
            self._close_and_note(plain)

    def _close_and_note(self, plain: "Any") -> None:
        try:
            last = _fstat(self.descriptor)
        finally:
            plain()
        # Windows and network drives settle a file's time only as it is closed.
        settled = self.writing.look(self.path)
        if settled is not None and (settled.st_dev, settled.st_ino) == (last.st_dev, last.st_ino):
            last = settled
        if self.is_exposed:
            self._grow(last.st_size)
        self._note("close", after=self.writing.status_of(last))

    def _grow(self, end: int) -> None:
        self.end = end
        if self.is_own and self.pid == _getpid():
            self.writing.aside.remember(self.opened, end)

    def _save(self, start: int, end: int) -> None:
        """Copy the old bytes that are about to be written over."""
        if start >= end or not self.writing.journal.is_on():
            return
        copy = os.path.join(self.writing.journal.folder, os.urandom(8).hex())
        path = self.writing.path_to_reopen(self.descriptor, self.path)
        with _FileIO(path) as source, open(copy, "xb") as target:
            source.seek(start)
            for position in range(start, end, _PIECE):
                target.write(source.read(min(end - position, _PIECE)))
        self._note("save", offset=start, copy=copy)

    def _note(self, kind: str, **fields: object) -> None:
        if self.writing.journal.is_on():
            self.writing.journal.note(kind, of=self.id, **fields)


def will_write(flags: int) -> bool:
    return bool(flags & (_WRITING | os.O_CREAT | os.O_TRUNC)) and not flags & _REMOVED_ON_CLOSE
