"""Complete measurements, kept for as long as nothing that they depend on changes.

An entry is one file of two lines: a checksum, and the trace with all that it depends on. It is
replaced whole, so two runs at once cannot mix theirs, and any doubt is a miss.
"""

import os
import subprocess
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from importweight.model.errors import UsageError
from importweight.model.trace import Trace
from importweight.storage.dependencies import Dependencies, find_dependencies, is_unchanged
from importweight.storage.files import write_whole
from importweight.storage.traces import LARGEST_TRACE
from importweight.storage.variables import digest_variables

FOLDER = ".importweight_cache"
_MOST_ENTRIES = 32
_MARKERS = {".gitignore": "*\n", "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n"}
_WHO_ARE_YOU = "import sys; print(ascii(sys.executable))"


@dataclass(frozen=True)
class Slot:
    """Where one request's measurement is kept."""

    path: Path
    python: str
    conditions: str
    overrides: Mapping[str, str]


class CacheEntry(msgspec.Struct, frozen=True):
    conditions: str
    salt: str
    environment: str
    """A salted digest of the variables that the worker read."""
    dependencies: Dependencies
    trace: Trace


def recall(slot: Slot) -> CacheEntry | None:
    """The slot's entry, if a replay now would measure the same."""
    entry = _read_entry(slot.path)
    if entry is None or entry.conditions != slot.conditions:
        return None
    if entry.environment != digest_variables(entry.trace.variables, slot.overrides, entry.salt):
        return None
    if is_unchanged(entry.dependencies) and _leads_to(slot.python, entry.trace):
        return entry
    return None


def remember(slot: Slot, trace: Trace, since: float) -> None:
    """`since` is when the replay began. A cache that cannot be written only costs time."""
    with suppress(OSError, UnicodeError, UsageError):
        dependencies = find_dependencies(trace, slot.python, since) if trace.complete else None
        if dependencies is None:
            slot.path.unlink(missing_ok=True)
            return
        salt = os.urandom(16).hex()
        environment = digest_variables(trace.variables, slot.overrides, salt)
        entry = CacheEntry(slot.conditions, salt, environment, dependencies, trace)
        data = msgspec.json.encode(entry)
        write_entry(slot.path, b"%d\n%b" % (zlib.crc32(data), data))
        _prune(slot.path.parent)


def _read_entry(path: Path) -> CacheEntry | None:
    try:
        with path.open("rb") as file:
            checksum = int(file.readline(LARGEST_TRACE))
            data = file.readline(LARGEST_TRACE)
        if checksum != zlib.crc32(data):
            return None
        return msgspec.json.decode(data, type=CacheEntry)
    except (OSError, ValueError, RecursionError):
        return None


def _leads_to(command: str, trace: Trace) -> bool:
    """A shim such as pyenv's stays the same while the Python behind it changes, so ask it."""
    if os.path.normcase(command) == os.path.normcase(trace.python.executable):
        return True
    try:
        done = subprocess.run(
            [command, "-c", _WHO_ARE_YOU], input=b"", capture_output=True, timeout=60
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return ascii(trace.python.executable).encode() in done.stdout.splitlines()


def make_folder(folder: Path) -> None:
    """With the files that tell git and backup programs to pass it by."""
    folder.mkdir(exist_ok=True)
    for name, text in _MARKERS.items():
        with suppress(FileExistsError), (folder / name).open("x") as file:
            file.write(text)


def write_entry(path: Path, data: bytes) -> None:
    make_folder(path.parent)
    write_whole(path, data)


def _prune(folder: Path) -> None:
    entries = sorted(folder.glob(f"{'[0-9a-f]' * 32}.entry"), key=os.path.getmtime)
    for path in entries[:-_MOST_ENTRIES]:
        path.unlink()
