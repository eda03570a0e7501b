"""Ask workers to describe their state, and read what they wrote."""

import marshal
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from importweight.capture.process.workspace import workspace
from importweight.model.state import WorkerState


@dataclass(frozen=True)
class StateRequest:
    folder: Path
    salt: int
    """Workers that are compared share it. Without it, a digest tells nothing of its value."""
    modules: Collection[str] | None = None
    """Describe only these."""
    roots: Sequence[tuple[str, str]] | None = None
    """Also find what these modules' names use."""
    watch: Sequence[str] = ()
    """Describe only these keys, and note what changes each."""
    like: WorkerState | None = None
    """An earlier description of the same worker, which says where to watch closely."""

    @property
    def environment(self) -> dict[str, str]:
        return {"PYTHONHASHSEED": str(self.salt)}

    def settings(self) -> dict[str, object]:
        like = self.like or WorkerState({})
        return {
            "folder": str(self.folder),
            "modules": None if self.modules is None else set(self.modules),
            "roots": None if self.roots is None else list(self.roots),
            "watch": list(self.watch),
            "used": [key for key in self.watch if key in like.used or key[0] == ":"],
            "own": set(like.own),
        }

    def collect(self, suffix: str) -> dict[str, Any]:
        """What each worker wrote, by its name. The files are then removed."""
        found = {}
        for path in sorted(self.folder.glob(f"*.{suffix}")):
            with suppress(OSError, EOFError, ValueError, TypeError):
                found[path.stem] = marshal.loads(path.read_bytes())
            path.unlink()
        return found

    def states(self) -> dict[str, WorkerState]:
        return {
            name: msgspec.convert(each, WorkerState) for name, each in self.collect("state").items()
        }


@contextmanager
def state_requests() -> Iterator[StateRequest]:
    # The next command clears a workspace away if we are killed. No job runs in this one.
    with workspace({"files": "keep"}) as folder:
        yield StateRequest(folder.resolve(), 1 + int.from_bytes(os.urandom(3)))
