"""What the caller of a measurement hears while it runs, and gets when it ends."""

from dataclasses import dataclass

from importweight.model.experiment import Findings
from importweight.model.trace import Trace


class Watcher:
    """Hears about a measurement while it runs. This one ignores it all."""

    def progress(self, text: str) -> None:
        """`text` says what is happening now."""

    def idle(self) -> None:
        """The job has started, and we have time to spare."""


@dataclass
class Outcome:
    trace: Trace
    output: str
    reached_end: bool = False
    saved_source: int = 0
    """Bytes of source that this run compiled and the next need not."""
    unsaved_source: int = 0
    error: str = ""
    """The exception that ended the run, on one line."""
    lean: bytes = b""
    """What the project's lean_workers.py would send to a new worker."""
    failed_import: int | None = None
    """The position of the parent's import that failed."""
    findings: Findings | None = None
    """The answer to a replay's inspection."""
