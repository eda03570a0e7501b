"""How a command ends: the files that it saves, and its status."""

import os
from pathlib import Path

import typer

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


def finish(complete: bool) -> None:
    if not complete:
        raise typer.Exit(Status.INCOMPLETE)
