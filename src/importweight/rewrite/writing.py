"""Read the files that were measured, and replace all of them or none."""

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from importweight.model.errors import UsageError
from importweight.model.facts import SourceFile
from importweight.source.parsing import digest
from importweight.storage.files import replace_files
from importweight.wording import series


@dataclass(frozen=True)
class Change:
    file: str
    before: bytes
    after: bytes

    def diff(self) -> str:
        sides = (
            re.findall(r"[^\n]*\n|[^\n]+", decode_source(d)) for d in (self.before, self.after)
        )
        lines = difflib.unified_diff(next(sides), next(sides), f"a/{self.file}", f"b/{self.file}")
        ending = "\n\\ No newline at end of file\n"
        return "".join(line if line.endswith("\n") else line + ending for line in lines)

    def old_lines(self) -> dict[int, int]:
        """For each line that the change leaves as it was, its number before by its number after."""
        matcher = difflib.SequenceMatcher(
            None, self.before.splitlines(), self.after.splitlines(), autojunk=False
        )
        numbers = {}
        for old, new, length in matcher.get_matching_blocks():
            numbers.update({new + step: old + step for step in range(1, length + 1)})
        return numbers


def read_measured(root: Path, source: SourceFile) -> bytes:
    data = _read(root, source.file)
    if source.digest and digest(data) != source.digest:
        raise _changed(source.file)
    return data


def write_all(root: Path, changes: Iterable[Change]) -> None:
    files = [(check_destination(root, change), change.after) for change in changes]
    try:
        replace_files(files)
    except OSError as error:
        raise UsageError(
            f"Cannot write {series([path.name for path, _ in files])}: {error.strerror}. No file "
            "was changed. Check the folder's permissions and free space."
        ) from None


def check_destination(root: Path, change: Change) -> Path:
    path = (root / change.file).resolve()
    if not path.is_relative_to(root.resolve()):
        raise UsageError(f"{change.file} leads out of the project. No file was changed.")
    if _read(root, change.file) != change.before:
        raise _changed(change.file)
    if not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise UsageError(f"{change.file} is read-only. No file was changed. Make it writable.")
    return path


def _read(root: Path, file: str) -> bytes:
    try:
        return (root / file).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {root / file}: {error.strerror}. Measure again.") from None


def _changed(file: str) -> UsageError:
    return UsageError(
        f"{file} has changed since it was measured. No file was changed. Measure again."
    )
