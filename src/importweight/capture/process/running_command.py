"""Start a command, keep its output, and end it with all that it started."""

import os
import subprocess
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from importweight.capture.process.interrupts import uninterrupted
from importweight.capture.process.listing import ProjectListing, list_project, unnoted_changes
from importweight.capture.process.membership import MARK, Membership
from importweight.capture.process.put_back import put_back
from importweight.capture.process.stopping import await_end, kill_job
from importweight.capture.process.system import system
from importweight.capture.process.tally import add_to_tally
from importweight.capture.process.trackers import with_trackers_off
from importweight.model.changed_files import ChangedFiles
from importweight.model.errors import UsageError
from importweight.model.sizes import MIB
from importweight.probe.files.journal import Journal

KEPT_OUTPUT = MIB


class RunningCommand:
    """A running command. Leaving the `with` block ends it, and runs none of its handlers.

    The files that it changed are then put back, and `files` says which they were.
    """

    def __init__(
        self,
        command: list[str],
        folder: Path,
        directory: Path,
        environment: dict[str, str],
        *,
        runs_users_code: bool = True,
    ) -> None:
        self.files = ChangedFiles()
        self._folder, self._directory = folder, directory
        self._listing = None
        if runs_users_code and Journal(str(folder)).is_on():
            self._listing = list_project(directory, folder)
            environment = with_trackers_off(environment, folder / "tmp")
        self._ending: set[psutil.Process] | None = None
        self._output: deque[bytes] = deque()
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        try:
            self._start(command, folder, directory, environment)
        except KeyboardInterrupt:
            if self._reader.ident:
                self.__exit__()
            raise

    @uninterrupted
    def _start(
        self, command: list[str], folder: Path, directory: Path, environment: dict[str, str]
    ) -> None:
        elders = psutil.pids()
        private = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder / "tmp"))
        try:
            self._tree = tree = system.ProcessTree(
                command,
                folder,
                cwd=directory,
                env={**environment, **private, MARK: str(folder), "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise UsageError(f"Cannot start {command[0]}: {error.strerror}. Check it.") from None
        self._membership = Membership(tree.members, str(folder), tree.born, elders)
        self._membership.add(tree.root.pid)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    @uninterrupted
    def __exit__(self, *error: object) -> None:
        try:
            self.kill()
            await_end(self._ending or set())
        finally:
            self._tree.root.kill()
            self._tree.root.wait()
            self._tree.close()
        if self._listing:
            self._put_files_back(self._listing)
        self._reader.join(timeout=1)

    def _put_files_back(self, before: ProjectListing) -> None:
        noted = put_back(self._folder)
        after = list_project(self._directory, self._folder)
        self.files = noted.followed_by(unnoted_changes(before, after, noted))
        add_to_tally(self.files)

    @property
    def status(self) -> int | None:
        return self._tree.status()

    @property
    def output(self) -> str:
        """The end of what the job printed."""
        return b"".join(list(self._output))[-KEPT_OUTPUT:].decode("utf-8", "replace")

    def wait(self, timeout: float) -> None:
        """Return when nothing can print any more, or after `timeout` seconds."""
        self._reader.join(min(timeout, threading.TIMEOUT_MAX))

    def alive(self, search: bool = False) -> list[psutil.Process]:
        return self._membership.search() if search else self._membership.known()

    @uninterrupted
    def kill(self) -> None:
        """Begin to end them all. A large process takes a while to die, and this does not wait."""
        if self._ending is None:
            self._ending = kill_job(self._membership)

    def _read_output(self) -> None:
        pipe = self._tree.root.stdout
        assert pipe is not None
        kept = 0
        with pipe, suppress(OSError):
            while chunk := os.read(pipe.fileno(), 1 << 16):
                self._output.append(chunk)
                kept += len(chunk)
                while kept - len(self._output[0]) > KEPT_OUTPUT:
                    kept -= len(self._output.popleft())
