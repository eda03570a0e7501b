"""Ask a replayed worker for what a trial worker of a real job reports, and read its answer."""

import marshal
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from importweight.model.experiment import Experiment, Findings

PLAIN_WORKERS = {"LEAN_WORKERS": "0"}
"""The environment that turns a project's lean_workers.py off."""

# Workers that are compared must hash alike. Without this number, a digest tells nothing of a value.
_HASH_SEED = str(1 + int.from_bytes(os.urandom(3)))


@dataclass(frozen=True)
class Inspection:
    experiment: Experiment
    roots: Sequence[tuple[str, str]] = ()
    """The modules and names from which the work starts."""
    late_modules: Sequence[str] = ()
    """Those that the work may import. They are described too."""
    statements: Mapping[int, str] = field(default_factory=dict)
    """By line, the script's statements to watch, each with its name among the writers."""
    own_modules: Collection[str] = ()
    """What these do while a watched statement runs is put down to that statement."""
    is_parent: bool = False
    """Stop where the script would start workers or train, and report there."""

    @property
    def environment(self) -> dict[str, str]:
        return {"PYTHONHASHSEED": _HASH_SEED}

    def settings(self) -> dict[str, object]:
        watch = self.experiment.watch
        if watch:
            statements = {name: name for name in self.statements.values()}
            watch = msgspec.structs.replace(watch, skipped={**watch.skipped, **statements})
        return {
            **msgspec.structs.asdict(self.experiment),
            "watch": watch and msgspec.structs.asdict(watch),
            "roots": list(self.roots),
            "late_modules": list(self.late_modules),
            "statements": dict(self.statements),
            "own_modules": list(self.own_modules),
            "is_parent": self.is_parent,
        }


def read_findings(folder: Path) -> Findings | None:
    """None if the worker did not get as far as to write them all."""
    try:
        written = marshal.loads((folder / "findings").read_bytes())
    except (OSError, EOFError, ValueError):
        return None
    return msgspec.convert(written, Findings)
