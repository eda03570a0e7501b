"""Find the temporary folders of runs that were killed, and finish what those runs left undone."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

PREFIX = "iw-"  # It is short: sockets are made under it, and their paths are limited to 104 bytes.
_OWNER = "owner"


def sign(folder: Path) -> None:
    (folder / _OWNER).write_bytes(_signature())


def clear_abandoned() -> None:
    """A folder that is in any doubt stays."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
            with suppress(OSError):
                if _is_signed(folder):
                    _clear_if_abandoned(folder)


def _is_signed(folder: Path) -> bool:
    owner = folder / _OWNER
    if folder.is_symlink() or not owner.is_file():
        return False
    with owner.open("rb") as file:
        return file.read(1024) == _signature()


def _clear_if_abandoned(folder: Path) -> None:
    # Every command looks for such folders, and few find one. These are slow to import.
    from importweight.capture.process.put_back import clear_away
    from importweight.capture.process.system import system

    if system.is_abandoned(folder):
        clear_away(folder)


def _signature() -> bytes:
    """Machines may share a temporary folder, and one cannot see another's claims."""
    from socket import gethostname

    return f"importweight on {sys.platform} at {gethostname()}\n".encode(errors="replace")
