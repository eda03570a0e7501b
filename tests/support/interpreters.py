"""Finding the interpreters that tests run user code on."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

VARIABLE = "IMPORTWEIGHT_TEST_PYTHONS"


def find_python(version: str) -> str:
    """The path of a Python `version`, such as "3.6". Skips the test if there is none."""
    found = _search(version)
    if found is None:
        pytest.skip(f"no Python {version}: put one on PATH or in {VARIABLE}")
    return found


@functools.cache
def _search(version):
    return next((path for path in _candidates(version) if _version_of(path) == version), None)


def _candidates(version):
    yield from filter(None, os.environ.get(VARIABLE, "").split(os.pathsep))
    yield sys.executable
    yield from filter(None, [shutil.which(f"python{version}")])
    versions = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv") / "versions"
    for pattern in ("bin/python", "python.exe"):
        yield from map(str, sorted(versions.glob(f"{version}.*/{pattern}")))


@functools.cache
def _version_of(path):
    """Asked, not read from the name: a pyenv shim exists even for versions that it cannot run."""
    command = [path, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
