"""How a command ends: what it saves and prints, and its status."""

import os
import sys
from pathlib import Path

from importweight.model.errors import Status, UsageError
from importweight.model.trace import Trace
from importweight.model.tracefile import save_trace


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


def save(trace: Trace, path: Path | None) -> None:
    if path is not None:
        save_trace(trace, path)


def print_document(text: str) -> None:
    """Print JSON, Markdown or a diff. A pipe gets UTF-8, whatever the system's code page."""
    if sys.stdout.isatty():
        sys.stdout.write(text)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode("utf-8", "replace"))


def finish(complete: bool) -> None:
    if not complete:
        sys.exit(Status.INCOMPLETE)
