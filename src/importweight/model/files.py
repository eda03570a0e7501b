"""Writing a file whole or not at all."""

import os
import stat
from pathlib import Path

from importweight.model.errors import UsageError


def stage(path: Path, data: bytes) -> Path:
    """Write `data` beside `path`, with its mode and owner, ready to be renamed over it."""
    staged = path.with_name(f".importweight-{os.urandom(6).hex()}.tmp")
    try:
        with staged.open("xb") as file:
            if path.exists():
                _copy_permissions(path, staged)
            file.write(data)
    except BaseException:
        staged.unlink(missing_ok=True)
        raise
    return staged


def write_whole(path: Path, data: bytes) -> None:
    """Replace the file at `path`, or the one that it links to, in one step."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A pipe or a device must not be renamed over.
            return
        target = path.resolve()
        staged = stage(target, data)
        try:
            os.replace(staged, target)
        finally:
            staged.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Check the folder's permissions and free space."
        ) from None


def _copy_permissions(source: Path, destination: Path) -> None:
    status = source.stat()
    if hasattr(os, "chown") and os.geteuid() == 0:
        os.chown(destination, status.st_uid, status.st_gid)
    os.chmod(destination, stat.S_IMODE(status.st_mode))
