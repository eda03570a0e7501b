"""The temporary folder through which we and the probe talk."""

import marshal
import os
import sys
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from importweight.capture.interpreter import PROBE
from importweight.capture.process.interrupts import handling_interrupts, uninterrupted
from importweight.capture.process.journal import start_journal
from importweight.capture.process.leftovers import PREFIX, clear_abandoned, sign
from importweight.capture.process.put_back import clear_away
from importweight.capture.process.system import system
from importweight.model.errors import UsageError

_MARSHAL_VERSION = 2  # Every supported Python reads it.


def workspace(settings: Mapping[str, object]) -> AbstractContextManager[Path]:
    """The files that a probe started in it changes are put back.

    The setting "files" changes that: with "keep" they all stay, and with "keep-from-training" those
    stay that the job writes once it may have taken a training step.
    """
    return _Workspace({"files": "put-back", **settings})


class _Workspace:
    def __init__(self, settings: Mapping[str, object]) -> None:
        ours = {"probe": str(PROBE), "store_name": f".importweight-{os.urandom(6).hex()}"}
        self._settings = marshal.dumps({**settings, **ours}, _MARSHAL_VERSION)
        self._protects_files = settings["files"] != "keep"
        self._undoing = ExitStack()

    def __enter__(self) -> Path:
        try:
            self._undoing.enter_context(handling_interrupts())
            clear_abandoned()
            return self._make()
        except BaseException as error:
            self.__exit__()
            if isinstance(error, OSError):
                raise UsageError(f"Cannot make a temporary folder: {error}. Set TMPDIR.") from None
            raise

    @uninterrupted
    def __exit__(self, *error: object) -> None:
        self._undoing.close()

    @uninterrupted
    def _make(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX))
        if sys.platform == "win32":
            # The Store's Python may write to a private copy of TEMP. Others need its real path.
            folder = folder.resolve()
        claim = self._undoing.enter_context(ExitStack())
        self._undoing.callback(clear_away, folder)
        with suppress(OSError):  # Some file systems have no named pipes.
            # Windows cannot remove an open file. Elsewhere the claim must outlast the folder.
            holder = self._undoing if sys.platform == "win32" else claim
            holder.callback(os.close, system.claim(folder))
            sign(folder)
        (folder / "records").mkdir()
        (folder / "tmp").mkdir()
        (folder / "settings").write_bytes(self._settings)
        if self._protects_files:
            start_journal(folder)
        return folder


def starter(folder: Path, name: str) -> str:
    """Source that runs the probe's file `name`, and leaves no name behind."""
    return (
        f"(lambda scope, file: (exec(compile(file.read(), '<frozen importlib._bootstrap>', 'exec'),"
        f" scope), file.close(), scope['start']({str(folder)!a}, {name!a})))"
        f"({{'__name__': 'importlib._bootstrap'}}, open({str(PROBE / 'loader.py')!a}, 'rb'))"
    )
