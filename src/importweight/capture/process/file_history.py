"""Follow a journal, to learn where each file came from, where it is now, and who wrote to it."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath

from importweight.capture.process import journal
from importweight.capture.process.journal import FileStatus, Note, Save


@dataclass(eq=False)
class Item:
    """A file, a link or a folder. Items form a tree, so that a folder moves with all it holds."""

    origin: str | None
    """Where it was before the job. None if it came later."""
    name: str = ""
    parent: "Item | None" = None
    children: dict[str, "Item"] = field(default_factory=dict)
    vacated: set[str] = field(default_factory=set)
    """The names whose first owners have left this folder."""
    is_made: bool = False
    """The job was seen to make it."""
    was_moved: bool = False
    left: str | None = None
    """The path that it last moved away from."""
    makes_way: bool = False
    removed: FileStatus | None = None
    before: FileStatus | None = None
    """How it was before the job first changed it in place."""
    saves: list[Save] = field(default_factory=list)
    most_size: int = 0
    """The most that the job's own writes can have made of it."""
    was_written: bool = False
    is_edited: bool = False
    """It was opened in a way that can write over its old bytes."""
    first_appended: bytes = b""
    """How the job's bytes begin, past the old end."""
    openings: set[tuple[str, int]] = field(default_factory=set)
    last_seen: FileStatus | None = None
    """How the job left it, if it has closed it."""
    is_exposed: bool = False
    is_shared: bool = False
    """Someone other than the job's Python code has written to it."""

    @property
    def path(self) -> str:
        names, item = [], self
        while item.parent is not None:
            names.append(item.name)
            item = item.parent
        return os.path.join(*reversed(names))

    def compare(self, now: FileStatus) -> None:
        """Note whether the file holds more, or something else, than the job put there."""
        if not stat.S_ISREG(now.mode):
            return
        if self.openings:
            # Native code may fill a file that began empty. No other is ever cut on a guess.
            may_grow = self.is_exposed and not (self.before and self.before.size)
            self.is_shared |= now.size > self.most_size and not may_grow
        elif self.last_seen:
            self.is_shared |= (now.size, now.mtime) != (self.last_seen.size, self.last_seen.mtime)


class FileHistory:
    def __init__(self, entries: Iterable[Note]) -> None:
        self.items: list[Item] = []
        self.went_on = False
        """The job ran on after its last note."""
        self._top = Item(origin="")
        self._opened: dict[str, Item] = {}
        for entry in entries:
            self._follow(entry)

    def at(self, path: str) -> Item:
        """What the journal has not mentioned has been in its folder all along."""
        item = self._top
        for name in PurePath(path).parts:
            key = os.path.normcase(name)
            if key not in item.children:
                is_old = item.origin is not None and key not in item.vacated
                origin = os.path.join(item.origin or "", name) if is_old else None
                self._add(Item(origin), item, name)
            item = item.children[key]
        return item

    def move(self, item: Item, target: str, makes_way: bool = False) -> None:
        item.was_moved, item.makes_way, item.left = True, makes_way, item.path
        self._detach(item)
        self._attach(item, self.at(os.path.dirname(target)), os.path.basename(target))

    def remove(self, item: Item, status: FileStatus) -> None:
        item.removed = status
        self._detach(item)

    def make(self, path: str) -> Item:
        item = Item(origin=None, is_made=True)
        self._add(item, self.at(os.path.dirname(path)), os.path.basename(path))
        return item

    def is_present(self, item: Item) -> bool:
        while item.parent is not None:
            if item.parent.children.get(os.path.normcase(item.name)) is not item:
                return False
            item = item.parent
        return True

    def _follow(self, entry: Note) -> None:
        match entry:
            case journal.Move():
                item = self.at(entry.source)
                item.compare(entry.before)
                self.move(item, entry.target, entry.makes_way)
            case journal.Make():
                self.make(entry.path)
            case journal.Remove():
                self.remove(self.at(entry.path), entry.before)
            case journal.Open(before=None):
                self._begin(entry, self.make(entry.path))
            case journal.Open() | journal.Restamp():
                self._reopen(entry)
            case journal.Stop():
                self.went_on = True
            case journal.Sequel() if entry.of in self._opened:
                _follow_opening(self._opened[entry.of], entry)

    def _reopen(self, entry: journal.Open | journal.Restamp) -> None:
        item, before = self.at(entry.path), entry.before
        assert before is not None
        item.compare(before)
        is_first = not item.openings and item.last_seen is None
        if is_first:
            item.before = before
        if not item.openings:
            item.most_size = before.size
        if isinstance(entry, journal.Open) and entry.purpose == "edit":
            item.is_edited = True
        self._begin(entry, item)

    def _begin(self, entry: Note, item: Item) -> None:
        self._opened[entry.id] = item
        item.openings.add((entry.id, entry.pid))

    def _add(self, item: Item, parent: Item, name: str) -> None:
        self.items.append(item)
        self._attach(item, parent, name)

    def _attach(self, item: Item, parent: Item, name: str) -> None:
        item.parent, item.name = parent, name
        parent.children[os.path.normcase(name)] = item

    def _detach(self, item: Item) -> None:
        assert item.parent is not None
        key = os.path.normcase(item.name)
        item.parent.children.pop(key, None)
        item.parent.vacated.add(key)


def _follow_opening(item: Item, entry: journal.Sequel) -> None:
    # A forked child has the file open too, which shows only when it uses it.
    opening = (entry.of, entry.pid)
    item.openings.add(opening)
    match entry:
        case journal.Write():
            item.was_written = True
            item.most_size += entry.size
            _sample(item, entry.offset, entry.sample)
        case journal.Emptied():
            item.most_size = 0
        case journal.Resize():
            item.was_written = True
            item.most_size = max(item.most_size, entry.size)
            _sample(item, entry.size, b"")
        case journal.Save():
            item.saves.append(entry)
        case journal.Expose():
            item.is_exposed = True
        case journal.Close():
            item.compare(entry.after)
            item.openings.discard(opening)
            item.last_seen = entry.after
            item.most_size = max(item.most_size, entry.after.size)


def _sample(item: Item, offset: int, data: bytes) -> None:
    """What the job wrote from `offset` on replaces what was known of that part."""
    if item.before is None:
        return
    known = offset - item.before.size
    if known == 0:
        item.first_appended = data
    else:
        item.first_appended = item.first_appended[: max(known, 0)]
