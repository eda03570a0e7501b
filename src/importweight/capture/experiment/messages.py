"""The messages that we and a job's probes exchange, as files in one folder."""

import marshal
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from importweight.capture.recording import CodeFrame, read_frames
from importweight.model.experiment import Findings
from importweight.model.machine import StartMethod

_MARSHAL_VERSION = 2  # Every supported Python reads it.


class Message(Struct, frozen=True, tag_field="type", tag=str.lower):
    pid: int


class Greeting(Message, frozen=True):
    """A Python of the job has loaded the probe."""

    executable: str
    directory: str
    ranks: int
    """As many as its launcher has told it of."""


class Place(Message, frozen=True):
    """The job is starting workers of a loader, pool or line that it has not started before."""

    name: str
    kind: str
    runs: str
    place: str
    """As lean_workers.py names it. Empty for a loader."""
    count: int
    """How many workers it declares, or 0."""
    method: StartMethod
    frames: list[str | int | None]
    script: str
    main_file: str | None
    main_module: str
    arguments: tuple[str, ...]
    search_path: list[str]
    packages: set[str]
    """Those that the parent has loaded, outside the standard library."""
    is_persistent: bool
    alive: list[str]
    """The earlier places whose workers are still there."""
    has_loaders: bool
    """True if the job may yet start a DataLoader."""

    @property
    def callers(self) -> list[CodeFrame]:
        return read_frames(map(str, self.frames))


class Started(Message, frozen=True):
    place: str
    count: int


class SharedArray(Struct, frozen=True, array_like=True):
    size: int
    is_writable: bool


class Payload(Message, frozen=True):
    place: str
    size: int
    """Without the `arrays`."""
    arrays: list[SharedArray]
    sent: set[str]


class Other(Message, frozen=True):
    """The job has started a rank or a Manager."""

    runs: str
    is_rank: bool


class Stopped(Message, frozen=True):
    """The job was about to train, and all its loaders have now started."""


class Alive(Message, frozen=True):
    """A trial worker has begun."""


class Finished(Message, frozen=True):
    findings: Findings
    weight: tuple[int, int, int]
    seconds: float


class Threw(Message, frozen=True):
    """The user's code has raised an exception in a trial worker."""

    findings: Findings


class Broken(Message, frozen=True):
    """Our own code has."""

    error: str


class Rank(Message, frozen=True):
    """A trial worker has begun to train, or to start workers of its own."""


class Forked(Message, frozen=True):
    """A trial worker comes from a fork server that has imported the script."""


_Any = Greeting | Place | Started | Payload | Other | Stopped
_FromWorker = Alive | Finished | Threw | Broken | Rank | Forked


class Mailbox:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def new_messages(self) -> list[Message]:
        """Oldest first. Each is returned once."""
        found: list[Message] = []
        for name in sorted(os.listdir(self.folder)):
            if name.startswith("news-") and not name.endswith(".part"):
                path = self.folder / name
                try:
                    data = path.read_bytes()
                    path.unlink()
                except PermissionError:
                    # Windows shows a file's new name while the renaming still holds it open.
                    # The later messages wait with it for the next look, to keep their order.
                    break
                found.append(msgspec.convert(marshal.loads(data), _Any | _FromWorker))
        return found

    def write(self, name: str, value: object) -> None:
        staged = self.folder / f"{name}.part"
        staged.write_bytes(marshal.dumps(value, _MARSHAL_VERSION))  # type: ignore[arg-type]
        staged.replace(self.folder / name)
