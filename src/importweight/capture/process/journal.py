"""Read the journal in which the probe notes each change to a file."""

import io
import marshal
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from importweight.model.changed_files import ChangedFiles
from importweight.probe.files.journal import ENTRIES, FOLDER, SWITCH, Journal


class FileStatus(Struct, frozen=True):
    size: int
    mtime: int
    mode: int


class _Note(Struct, frozen=True, tag_field="kind", tag=str.lower):
    id: str
    pid: int
    parent: int


class Store(_Note, frozen=True):
    """A folder was made, to hold the files that are set aside."""

    path: str


class Move(_Note, frozen=True):
    """A file or folder was renamed, or set aside. Nothing old was at `target`."""

    source: str
    target: str
    before: FileStatus
    makes_way: bool = False
    """We moved it ourselves, since an old file or folder needed its place."""


class Make(_Note, frozen=True):
    """A folder or a link was made."""

    path: str


class Remove(_Note, frozen=True):
    """A file that the process had made itself was removed, or an empty folder was."""

    path: str
    before: FileStatus


class Open(_Note, frozen=True):
    """`empty` and `continue` are for a file that the process had made itself."""

    path: str
    purpose: Literal["create", "empty", "continue", "append", "edit"]
    before: FileStatus | None


class Restamp(_Note, frozen=True):
    """A time or a mode was set. A `Close` follows."""

    path: str
    before: FileStatus


class Stop(_Note, frozen=True):
    """The job went on, and noted no more."""


class Undone(_Note, frozen=True):
    """What these processes did up to here has been put back. None stands for all of them."""

    pids: list[int] | None
    files: ChangedFiles


class Sequel(_Note, frozen=True):
    of: str
    """The id of the entry that this one follows on."""


class Cancelled(Sequel, frozen=True):
    """The change was not made after all."""


class Write(Sequel, frozen=True):
    offset: int
    size: int
    """With any gap that it leaves after the file's end."""
    sample: bytes
    """How the bytes begin."""


class Emptied(Sequel, frozen=True):
    """Noted afterwards, unlike the rest: until then the file may still hold the job's bytes."""


class Resize(Sequel, frozen=True):
    size: int


class Save(Sequel, frozen=True):
    """The bytes from `offset` on were copied, before they were written over."""

    offset: int
    copy: str


class Expose(Sequel, frozen=True):
    """The job asked for the descriptor, and may since have written without a note."""


class Close(Sequel, frozen=True):
    after: FileStatus


Note = (Store | Move | Make | Remove | Open | Restamp | Stop | Undone) | (
    Cancelled | Write | Emptied | Resize | Save | Expose | Close
)


def start_journal(folder: Path) -> None:
    (folder / FOLDER).mkdir()
    (folder / FOLDER / ENTRIES).touch()
    (folder / FOLDER / SWITCH).touch()


def read_journal(journal: Journal) -> list[Note]:
    found, data = [], io.BytesIO(journal.read())
    with suppress(EOFError):
        while True:
            found.append(marshal.load(data))
    return msgspec.convert(found, list[Note])


def outstanding(entries: list[Note], pids: Collection[int] | None) -> list[Note]:
    """What happened and is not yet undone. With `pids`, what they and their children did."""
    failed = {each.of for each in entries if isinstance(each, Cancelled)}
    kept: list[Note] = []
    for entry in entries:
        if isinstance(entry, Undone):
            undone = {each.id for each in _made_by(kept, entry.pids)}
            kept = [each for each in kept if each.id not in undone]
        elif entry.id not in failed and not isinstance(entry, Cancelled | Store):
            kept.append(entry)
    return _made_by(kept, pids)


def _made_by(entries: list[Note], pids: Collection[int] | None) -> list[Note]:
    """A write belongs to the process that opened the file, which a fork may have handed on."""
    if pids is None:
        return entries
    found, ids = [], set()
    for entry in entries:
        is_theirs = entry.of in ids if isinstance(entry, Sequel) else _is_among(entry, pids)
        if is_theirs:
            found.append(entry)
            ids.add(entry.id)
    return found


def _is_among(entry: Note, pids: Collection[int]) -> bool:
    return entry.pid in pids or entry.parent in pids
