"""Bring each file of a job's history back to where and how it was.

No step destroys bytes unless the history shows that the job wrote them. Each move is noted in the
journal like the job's own, so the work can be taken up again if we are killed in the middle of it.
"""

import errno
import itertools
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from importweight.capture.process.file_history import FileHistory, Item
from importweight.capture.process.journal import FileStatus
from importweight.model.changed_files import ChangedFiles, KeptBoth
from importweight.probe.files.journal import Journal, status_of

KEPT_MARK = "before-importweight"
_BUSY_SECONDS = 3.0


class Undoing:
    def __init__(
        self,
        history: FileHistory,
        journal: Journal,
        author: int,
        stores: Collection[str],
        workspace: Path,
    ) -> None:
        self._history, self._journal, self._author = history, journal, author
        self._stores, self._workspace = stores, os.path.join(workspace.resolve(), "")
        self._patience = _BUSY_SECONDS
        self._put_back: set[str] = set()
        self._unfinished: set[str] = set()
        self._left_changed: set[str] = set()
        self._kept_both: list[KeptBoth] = []

    def run(self, remove_new: bool) -> ChangedFiles:
        for item in self._present():
            self._inspect(item)
        for item in self._present():
            if item.before:
                self._undo_edits(item, item.before)
        self._bring_all_home()
        for item in self._present():
            if item.makes_way and item.left:
                with self._or_leaving(item.left, item):
                    self._merge(item, item.left)
        for item in sorted(self._present(), key=_depth, reverse=True):
            if item.origin is None:
                with self._or_leaving(item.left or item.path, item):
                    self._settle_new(item, remove_new)
        return self._summary()

    def _present(self) -> list[Item]:
        return [item for item in self._history.items if self._history.is_present(item)]

    def _inspect(self, item: Item) -> None:
        now = _status(item.path)
        if now is None or now == item.before:
            return
        item.compare(now)
        if self._history.went_on and item.openings and (item.is_exposed or item.saves):
            item.is_shared = True  # Training may have written to it, which no size would show.

    # Files that were changed in place.

    def _undo_edits(self, item: Item, before: FileStatus) -> None:
        path, now = item.path, _status(item.path)
        if now is None or (now == before and not item.was_written):
            return
        name = item.origin or path
        try:
            if not stat.S_ISREG(now.mode):
                if item.origin and stat.S_ISDIR(now.mode):
                    os.chmod(path, stat.S_IMODE(before.mode))
            elif self._is_only_ours(item, before, now):
                self._restore_in_place(item, before, now)
            elif item.saves and (item.was_written or item.is_exposed):
                self._restore_beside(item, before)
            else:
                self._left_changed.add(name)
        except OSError:
            self._left_changed.add(name)

    def _restore_in_place(self, item: Item, before: FileStatus, now: FileStatus) -> None:
        name = item.origin or item.path
        self._retrying(lambda: _restore(item, before, item.path))
        if item.origin and (item.was_written or item.saves or now.size != before.size):
            self._put_back.add(name)
        # Native code had its descriptor, and may have overwritten bytes that we did not save.
        if item.is_edited and item.is_exposed and not _is_saved_whole(item, before):
            self._left_changed.add(name)

    def _restore_beside(self, item: Item, before: FileStatus) -> None:
        """Another program has written to it too, so the old bytes come back in a copy."""
        name = item.origin or item.path
        copy = _free_name(name)
        shutil.copyfile(item.path, copy)
        _restore(item, before, copy)
        self._kept_both.append(KeptBoth(name, copy))

    def _is_only_ours(self, item: Item, before: FileStatus, now: FileStatus) -> bool:
        if item.is_shared or (now.size < before.size and not item.saves):
            return False
        if item.is_edited and not item.was_written:
            # Whoever changed it did so past us, as through a map, and may be another program.
            return now.size == before.size and now.mtime == before.mtime
        if item.saves or now.size == before.size or (item.is_exposed and not before.size):
            return True
        # A program that writes at its own position goes over what the job appended.
        with open(item.path, "rb") as file:
            file.seek(before.size)
            return item.first_appended.startswith(file.read(len(item.first_appended)))

    # Files and folders that were moved, replaced or removed.

    def _bring_all_home(self) -> None:
        old = [each for each in self._history.items if each.was_moved or each.removed]
        # A folder goes first, since it takes what it holds along.
        for item in sorted(old, key=lambda each: len(PurePath(each.origin or "").parts)):
            if item.origin is None:
                continue
            with self._or_leaving(item.origin, item):
                if item.removed:
                    self._remake_folder(item, item.origin, item.removed)
                elif item.path != item.origin and os.path.lexists(item.path):
                    self._bring_home(item, item.origin)

    def _remake_folder(self, item: Item, home: str, status: FileStatus) -> None:
        if not stat.S_ISDIR(status.mode):
            return
        if os.path.lexists(home):
            occupant = self._history.at(home)
            if occupant.origin is None and _is_folder(home):
                occupant.origin = home
            elif occupant.origin != home:
                self._move_out_of_the_way(occupant)
        if not os.path.lexists(home):
            os.makedirs(home)
            self._history.make(home).origin = home
        os.chmod(home, stat.S_IMODE(status.mode))

    def _bring_home(self, item: Item, home: str) -> None:
        is_listed = not (self._is_aside(item) and _is_folder(item.path))
        is_respelled = item.path.lower() == home.lower() and _is_same(item.path, home)
        if os.path.lexists(home) and not is_respelled:
            occupant = self._history.at(home)
            if occupant.origin is not None or _is_folder(home) or _is_folder(item.path):
                self._move_out_of_the_way(occupant)
            elif _is_jobs_own(occupant) or _is_second_link(item.path, home):
                self._remove(occupant)
            else:
                self._keep_beside(item, home)
                return
        os.makedirs(os.path.dirname(home), exist_ok=True)
        self._move(item, home)
        if is_listed:
            self._put_back.add(home)

    def _move_out_of_the_way(self, item: Item) -> None:
        beside = os.path.join(os.path.dirname(item.path), f".importweight-{os.urandom(6).hex()}")
        self._move(item, beside, makes_way=True)

    def _merge(self, item: Item, wanted: str) -> None:
        """Something new had to make way for something old. What it holds is kept if it fits."""
        if item.origin is not None or not os.path.lexists(item.path):
            return
        if not os.path.lexists(wanted):
            self._move(item, wanted)
        elif _is_folder(item.path) and _is_folder(wanted):
            for name in os.listdir(item.path):
                child = self._history.at(os.path.join(item.path, name))
                self._merge(child, os.path.join(wanted, name))
            self._remove(item)
        elif not self._remove_if_jobs_own(item):
            self._keep_beside(self._history.at(wanted), wanted)
            self._put_back.discard(wanted)
            self._move(item, wanted)

    def _remove_if_jobs_own(self, item: Item) -> bool:
        if _is_folder(item.path):
            inside = [os.path.join(item.path, name) for name in os.listdir(item.path)]
            removed = [self._remove_if_jobs_own(self._history.at(each)) for each in inside]
            if not all(removed):
                return False
        elif not _is_jobs_own(item):
            return False
        self._remove(item)
        return True

    def _keep_beside(self, item: Item, home: str) -> None:
        """The other program's version keeps the name, since that program may still be using it."""
        self._move(item, _free_name(home))
        self._kept_both.append(KeptBoth(home, item.path))

    # What the job made.

    def _settle_new(self, item: Item, remove_new: bool) -> None:
        path = item.path
        if not os.path.lexists(path) or _is_bytecode(path):
            return
        if self._is_aside(item):
            self._settle_discarded(item)
        elif _is_folder(path):
            if remove_new and item.is_made and not os.listdir(path):
                self._remove(item)
        elif _is_jobs_own(item) and (remove_new or item.openings):
            self._remove(item)
            if not remove_new:
                self._unfinished.add(path)

    def _settle_discarded(self, item: Item) -> None:
        """The job removed something that was new. It may have been another program's."""
        assert item.left is not None
        has_a_place = os.path.isdir(os.path.dirname(item.left)) and self._is_users(item.left)
        if _is_jobs_own(item) or not has_a_place or _is_folder(item.path):
            self._remove(item)
        elif os.path.lexists(item.left):
            self._keep_beside(item, item.left)
        else:
            self._move(item, item.left)

    # Single steps.

    def _move(self, item: Item, target: str, makes_way: bool = False) -> None:
        source = item.path
        before = status_of(os.lstat(source))
        fields = {"pid": self._author, "parent": 0, "before": before, "makes_way": makes_way}

        def rename() -> None:
            self._retrying(lambda: os.rename(source, target))

        try:
            self._journal.move(rename, source, target, **fields)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            rename()  # A full temporary folder must not keep a file from going back.
        self._history.move(item, target, makes_way)

    def _remove(self, item: Item) -> None:
        path, status = item.path, os.lstat(item.path)
        if stat.S_ISDIR(status.st_mode):
            os.rmdir(path)
        else:
            if sys.platform == "win32" and stat.S_ISREG(status.st_mode):
                os.chmod(path, stat.S_IWRITE)
            self._retrying(lambda: os.unlink(path))
        self._history.remove(item, FileStatus(**status_of(status)))

    def _retrying(self, action: Callable[[], object]) -> None:
        """Windows takes a moment to close a dead process's files, and a virus scanner's."""
        while True:
            try:
                action()
                return
            except PermissionError:
                if sys.platform != "win32" or self._patience <= 0:
                    raise
            time.sleep(0.05)
            self._patience -= 0.05

    @contextmanager
    def _or_leaving(self, home: str, item: Item) -> Iterator[None]:
        """One file that will not move must not hold up the others."""
        try:
            yield
        except OSError:
            if item.path == home or not os.path.lexists(item.path):
                self._left_changed.add(home)
                return
            if item.origin and self._is_aside(item):
                with suppress(OSError):
                    self._move(item, _free_name(home))
            self._kept_both.append(KeptBoth(home, item.path))

    def _is_aside(self, item: Item) -> bool:
        return os.path.dirname(item.path) in self._stores

    def _is_users(self, path: str) -> bool:
        return not path.startswith(self._workspace) and not _is_bytecode(path)

    def _summary(self) -> ChangedFiles:
        made = [item.path for item in self._present() if item.is_made and item.origin is None]
        replacing = {each.path for each in self._kept_both}
        new = {path for path in made if os.path.lexists(path) and not _is_folder(path)}
        return ChangedFiles(
            put_back=self._listed(self._put_back),
            new=self._listed(new - replacing),
            unfinished=self._listed(self._unfinished),
            kept_both=tuple(each for each in self._kept_both if self._is_users(each.path)),
            left_changed=self._listed(self._left_changed),
        )

    def _listed(self, paths: set[str]) -> tuple[str, ...]:
        return tuple(sorted(filter(self._is_users, paths)))


def _restore(item: Item, before: FileStatus, path: str) -> None:
    """Give the file at `path` the item's old bytes, time and mode."""
    if item.saves or os.path.getsize(path) != before.size:
        if not os.access(path, os.W_OK):
            os.chmod(path, stat.S_IRUSR | stat.S_IWUSR)
        with open(path, "r+b") as file:
            for save in reversed(item.saves):
                file.seek(save.offset)
                with open(save.copy, "rb") as copy:
                    shutil.copyfileobj(copy, file)
            file.truncate(before.size)
    with suppress(PermissionError):  # Only its owner may set these.
        os.utime(path, ns=(os.stat(path).st_atime_ns, before.mtime))
        os.chmod(path, stat.S_IMODE(before.mode))


def _is_saved_whole(item: Item, before: FileStatus) -> bool:
    return any(not each.offset and os.path.getsize(each.copy) >= before.size for each in item.saves)


def _is_jobs_own(item: Item) -> bool:
    return item.is_made and not item.is_shared


def _free_name(path: str) -> str:
    """The mark goes last, so that a job that resumes from `*.pt` does not pick the file up."""
    numbered = (f"{path}.{KEPT_MARK}-{number}" for number in itertools.count(2))
    names = itertools.chain([f"{path}.{KEPT_MARK}"], numbered)
    return next(name for name in names if not os.path.lexists(name))


def _status(path: str) -> FileStatus | None:
    try:
        return FileStatus(**status_of(os.lstat(path)))
    except OSError:
        return None


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_same(first: str, second: str) -> bool:
    return os.path.lexists(second) and os.path.samestat(os.lstat(first), os.lstat(second))


def _is_second_link(first: str, second: str) -> bool:
    return os.lstat(first).st_nlink > 1 and _is_same(first, second)


def _is_bytecode(path: str) -> bool:
    return "__pycache__" in PurePath(path).parts


def _depth(item: Item) -> int:
    return item.path.count(os.sep)
