"""Choose the user's interpreter, and ask it about itself."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from importweight.capture.system import system
from importweight.model.errors import UsageError
from importweight.model.machine import Python

PROBE = Path(__file__).parent.parent / "probe"
OLDEST = (3, 6)
_ANSWER_SECONDS = 60
_OTHER = "Name CPython 3.6 or newer with --python."


@dataclass(frozen=True)
class Interpreter:
    command: str
    python: Python
    path: list[str]
    libraries: list[str]
    builtin: list[str]
    editable: dict[str, str]

    def parse(self, data: bytes) -> object:
        """The syntax tree of source that is too new for our own Python, if this one can read it."""
        if self.python.release <= sys.version_info[:2]:
            return None
        answer = _ask(self.command, ["-I", "-c", _script("parse")], data)
        found = re.search(r"^importweight tree (.*)$", answer, re.M)
        return json.loads(found[1]) if found else None


def find_interpreter(given: str | None, configured: str | None, root: Path) -> str:
    """The path is never resolved: following a venv's link would leave the venv."""
    if named := given or os.environ.get("IMPORTWEIGHT_PYTHON") or configured:
        return _named(named)
    candidates = [*_active_environments(), root / ".venv", root / "venv"]
    if found := next(filter(None, map(_python_in, candidates)), None):
        return found
    if not _made_for_the_tool(Path(sys.prefix)):
        return sys.executable
    if found := next(_pythons_on_path(), None):
        return found
    raise UsageError("Found no Python but importweight's own. Name your project's with --python.")


def identify(command: str) -> Interpreter:
    banner = _ask(command, ["-V"])
    version = re.search(r"^Python (\d+\.\d+\S*)", banner, re.M)
    if version is None:
        raise UsageError(f"{command} is not a Python interpreter. {_OTHER}")
    if "PyPy" in banner:
        raise UsageError(f"{command} is PyPy, which cannot be measured. {_OTHER}")
    if Python(command, version[1]).release < OLDEST:
        raise UsageError(f"{command} is Python {version[1]}, which is too old. {_OTHER}")
    answer = _ask(command, ["-c", _script("identify")])
    found = re.search(r"^importweight facts (.*)$", answer, re.M)
    if found is None:
        reason = answer.strip().rpartition("\n")[2][:200] or "it printed nothing"
        raise UsageError(f"{command} does not start ({reason}). {_OTHER}")
    facts = ast.literal_eval(found[1].strip())
    if facts["platform"] != sys.platform:
        raise UsageError(
            f"{command} is a Python for {facts['platform']}. Run importweight on that system."
        )
    python = Python(facts["executable"] or command, version[1])
    return Interpreter(
        command, python, facts["path"], facts["libraries"], facts["builtin"], facts["editable"]
    )


def _script(name: str) -> str:
    return (PROBE / f"{name}.py").read_text(encoding="utf-8")


def _ask(command: str, arguments: list[str], data: bytes = b"") -> str:
    try:
        done = subprocess.run(
            [command, *arguments],
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=system.environment(command),
            timeout=_ANSWER_SECONDS,
        )
    except OSError as error:
        reason = error.strerror
        raise UsageError(f"{command} is not a Python interpreter ({reason}). {_OTHER}") from None
    except subprocess.TimeoutExpired:
        raise UsageError(f"{command} did not answer in {_ANSWER_SECONDS} s. {_OTHER}") from None
    return done.stdout.decode("utf-8", "replace")


def _named(name: str) -> str:
    path = Path(os.path.abspath(os.path.expanduser(name)))
    found = _python_in(path) if path.is_dir() else shutil.which(os.path.expanduser(name))
    if found is None and not path.is_file():
        raise UsageError(
            f"No interpreter at {name}. Give --python the path of a python, or of its environment."
        )
    return os.path.abspath(found or path)


def _python_in(environment: Path) -> str | None:
    candidates = (environment / name for name in system.PYTHON_IN_ENVIRONMENT)
    return next((str(path) for path in candidates if os.path.isfile(path)), None)


def _active_environments() -> Iterator[Path]:
    if active := os.environ.get("VIRTUAL_ENV"):
        if not _made_for_the_tool(Path(active)):
            yield Path(active)
        elif hidden := next(_pythons_on_path(), None):
            # pre-commit overwrote the variable, but the user's own venv is still next on PATH.
            prefix = Path(hidden).parent.parent
            if (prefix / "pyvenv.cfg").exists():
                yield prefix
    if conda := os.environ.get("CONDA_PREFIX"):
        yield Path(conda)


def _pythons_on_path() -> Iterator[str]:
    for folder in filter(None, os.get_exec_path()):
        if not _made_for_the_tool(Path(folder).parent):
            candidates = (shutil.which(os.path.join(folder, n)) for n in ("python", "python3"))
            yield from map(os.path.abspath, filter(None, candidates))


def _made_for_the_tool(prefix: Path) -> bool:
    """True for an environment of pre-commit, pipx, `uv tool` or `uvx`."""
    marks = (".install_state_v1", ".install_state_v2", "pipx_metadata.json", "uv-receipt.toml")
    return (
        any(os.path.exists(prefix / mark) for mark in marks)
        or prefix.name.startswith("py_env-")
        or any(re.fullmatch(r"(archive|environments)-v\d+", part) for part in prefix.parts)
    )
