"""Writing files whole or not at all."""

import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path

from importweight.model.errors import UsageError


def write_whole(path: Path, data: bytes) -> None:
    """Replace the file at `path`, or the one that it links to, in one step."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A pipe or a device must not be renamed over.
        else:
            replace_files([(path.resolve(), data)])
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Check the folder's permissions and free space."
        ) from None


def replace_files(files: Sequence[tuple[Path, bytes]]) -> None:
    """Give every file its new contents, or leave all as they were and raise."""
    staged: list[Path] = []
    try:
        _replace_all(files, staged)
        _remove(staged)
    except BaseException:  # An interrupt may also come while they are being removed.
        _remove(staged)
        raise


def _replace_all(files: Sequence[tuple[Path, bytes]], staged: list[Path]) -> None:
    replacements = [(path, _stage(path, data, staged)) for path, data in files]
    undoing: list[tuple[Path, Path | None]] = []
    try:
        for path, new in replacements:
            # The old contents are staged too, so that undoing needs no free space.
            if len(files) > 1:
                old = _stage(path, path.read_bytes(), staged) if path.exists() else None
                undoing.append((path, old))
            os.replace(new, path)
    except BaseException:
        for path, old in undoing:
            if old is None:
                path.unlink(missing_ok=True)
            elif path.read_bytes() != old.read_bytes():
                os.replace(old, path)
        raise


def _remove(staged: list[Path]) -> None:
    for path in staged:
        if os.path.lexists(path):
            path.unlink()


def _copy_permissions(source: Path, destination: Path) -> None:
    status = source.stat()
    if sys.platform != "win32" and os.geteuid() == 0:
        os.chown(destination, status.st_uid, status.st_gid)
    os.chmod(destination, stat.S_IMODE(status.st_mode))


def _stage(path: Path, data: bytes, staged: list[Path]) -> Path:
    """Write `data` beside `path`, with its mode and owner, ready to be renamed over it."""
    beside = path.with_name(f".importweight-{os.urandom(6).hex()}.tmp")
    staged.append(beside)  # Before it exists, so that no interrupt can come in between.
    with beside.open("xb") as file:
        if path.exists():
            _copy_permissions(path, beside)
        file.write(data)
    return beside


def check_writable(path: Path | None) -> None:
    """Refuse a hopeless or harmful destination before the wait, not after."""
    if path is None:
        return
    if path.suffix.lower() in (".py", ".pyw", ".toml"):
        raise UsageError(f"{path} would overwrite source or settings. Name a .json file.")
    if os.path.isdir(path):
        raise UsageError(f"{path} is a folder. Name a file.")
    if not os.path.isdir(path.parent):
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
