"""Choose the user's interpreter among the environments at hand, without starting any."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from importweight.model.errors import UsageError

_PYTHONS = (
    ("Scripts/python.exe", "python.exe") if os.name == "nt" else ("bin/python", "bin/python3")
)


def find_interpreter(given: str | None, configured: str | None, root: Path) -> str:
    """The path is never resolved: following a venv's link would leave the venv."""
    if named := given or os.environ.get("IMPORTWEIGHT_PYTHON") or configured:
        return _named(named)
    for environment in _likely_environments(root):
        if found := _python_in(environment):
            return found
    if not _made_for_the_tool(Path(sys.prefix)):
        return sys.executable
    if found := _python_on_path():
        return found
    raise UsageError("Found no Python but importweight's own. Name your project's with --python.")


def _named(name: str) -> str:
    path = Path(os.path.abspath(os.path.expanduser(name)))
    found = _python_in(path) if path.is_dir() else find_program(os.path.expanduser(name))
    if found is None and not path.is_file():
        raise UsageError(
            f"No interpreter at {name}. Give --python the path of a python, or of its environment."
        )
    return os.path.abspath(found or path)


def find_program(name: str) -> str | None:
    """Before 3.12, `which` adds no .exe to a name with a folder in it."""
    return shutil.which(name) or (shutil.which(f"{name}.exe") if os.name == "nt" else None)


def _python_in(environment: Path) -> str | None:
    candidates = (environment / name for name in _PYTHONS)
    return next((str(path) for path in candidates if os.path.isfile(path)), None)


def _likely_environments(root: Path) -> Iterator[Path]:
    """An environment that the user activated outranks one that lies in the project."""
    in_project = [root / ".venv", root / "venv"]
    if active := os.environ.get("VIRTUAL_ENV"):
        if not _made_for_the_tool(Path(active)):
            yield Path(active)
        elif hidden := _venv_behind_pre_commit():
            # Only its prompt tells that it was activated, and is not merely on PATH.
            was_activated = "VIRTUAL_ENV_PROMPT" in os.environ
            if was_activated or not any(map(_python_in, in_project)):
                yield hidden
    if conda := os.environ.get("CONDA_PREFIX"):
        yield Path(conda)
    yield from in_project


def _venv_behind_pre_commit() -> Path | None:
    """pre-commit overwrites VIRTUAL_ENV, but the user's own venv is still next on PATH."""
    python = _python_on_path()
    if python is None:
        return None
    prefix = Path(python).parent.parent
    return prefix if (prefix / "pyvenv.cfg").exists() else None


def _python_on_path() -> str | None:
    """The first that is not in an environment made for importweight itself."""
    for folder in os.get_exec_path():
        if not folder or _made_for_the_tool(Path(folder).parent):
            continue
        for name in ("python", "python3"):
            if found := find_program(os.path.join(folder, name)):
                return os.path.abspath(found)
    return None


def _made_for_the_tool(prefix: Path) -> bool:
    """True for an environment of pre-commit, pipx, `uv tool` or `uvx`."""
    marks = (".install_state_v1", ".install_state_v2", "pipx_metadata.json", "uv-receipt.toml")
    return (
        any(os.path.exists(prefix / mark) for mark in marks)
        or prefix.name.startswith("py_env-")
        or any(re.fullmatch(r"(archive|environments)-v\d+", part) for part in prefix.parts)
    )
