"""Add up what became of the files of all the jobs that one command runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from importweight.model.changed_files import ChangedFiles


@dataclass
class FileTally:
    files: ChangedFiles


_tally: ContextVar[FileTally | None] = ContextVar("tally", default=None)


@contextmanager
def tallying_files() -> Iterator[FileTally]:
    """Counts every job that ends inside the block. Of nested blocks, only the innermost does."""
    tally = FileTally(ChangedFiles())
    token = _tally.set(tally)
    try:
        yield tally
    finally:
        _tally.reset(token)


def add_to_tally(files: ChangedFiles) -> None:
    if tally := _tally.get():
        tally.files = tally.files.followed_by(files)
