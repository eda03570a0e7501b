"""Put back the files that a job's processes changed, once those processes are dead."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from importweight.capture.process.file_history import FileHistory
from importweight.capture.process.interrupts import uninterrupted
from importweight.capture.process.journal import (
    Note,
    Store,
    Undone,
    outstanding,
    read_journal,
)
from importweight.capture.process.removal import remove_folder
from importweight.capture.process.tally import add_to_tally
from importweight.capture.process.undoing import Undoing
from importweight.model.changed_files import ChangedFiles
from importweight.probe.files.journal import Journal


@uninterrupted
def put_back(
    folder: Path, pids: Collection[int] | None = None, *, remove_new: bool = False
) -> ChangedFiles:
    """Undo what the job in the workspace `folder` did to files.

    With `pids`, undo only what those processes and their children did. The rest of the job may
    then be alive, but must not have touched the same files since. Without, the result covers the
    whole job, with what earlier calls did. `remove_new` also removes the files that they made.
    """
    journal = Journal(str(folder))
    if not journal.exists():
        return ChangedFiles()
    with journal:  # Two commands may find the same abandoned workspace.
        notes = read_journal(journal)
        files = _undo(journal, notes, pids, remove_new, folder)
    if pids is not None:
        return files
    whole = ChangedFiles()
    for earlier in notes:
        if isinstance(earlier, Undone):
            whole = whole.followed_by(earlier.files)
    return whole.followed_by(files)


def _undo(
    journal: Journal,
    notes: list[Note],
    pids: Collection[int] | None,
    remove_new: bool,
    folder: Path,
) -> ChangedFiles:
    stores = {each.path for each in notes if isinstance(each, Store)}
    history = FileHistory(outstanding(notes, pids))
    # Our own moves are noted as theirs, so that whoever finishes for us finds them too.
    author = min(pids) if pids else 0
    files = Undoing(history, journal, author, stores, folder).run(remove_new)
    if pids is None:
        for store in stores:
            with suppress(OSError):  # It stays if it holds a file that we could not put back.
                os.rmdir(store)
    with suppress(OSError):
        undone = None if pids is None else list(pids)
        journal.note("undone", pids=undone, files=msgspec.to_builtins(files))
    return files


def clear_away(folder: Path) -> None:
    """Remove a workspace whose job is dead. Its journal must not go before it has been used."""
    add_to_tally(put_back(folder))
    remove_folder(folder)
