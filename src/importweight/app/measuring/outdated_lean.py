"""Tell the user when a project's lean workers need `lean --write` again, and why."""

import sys
from contextlib import suppress
from pathlib import Path

from importweight.model.lean import LEAN_FILE, is_first_version
from importweight.model.trace import Trace
from importweight.wording import printable

_AGAIN = "Run `importweight lean --write` on the job again."


def tell_of_outdated_lean(trace: Trace) -> None:
    if trace.lean_outdated:
        _tell(f"Workers would make all their imports, because {trace.lean_outdated}. {_AGAIN}")
    if trace.target.file:
        tell_of_first_version(Path(trace.target.root, trace.target.file).parent)


def tell_of_first_version(folder: Path) -> None:
    with suppress(OSError):
        if is_first_version((folder / LEAN_FILE).read_bytes()):
            _tell(
                f"{LEAN_FILE} is from an earlier importweight. It can change a job's results, so "
                f"its savings are not counted on. {_AGAIN} That keeps its pins."
            )


def _tell(text: str) -> None:
    """On standard error, so that every command says it in every format."""
    print(f"importweight: {printable(text)}", file=sys.stderr)
