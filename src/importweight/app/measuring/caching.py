"""Name the place in the cache for a measurement, by all that the user chose for it."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace

from importweight import __version__
from importweight.app.measuring.scripts import ChosenScript
from importweight.capture.process.system import system
from importweight.config.interpreter import find_interpreter
from importweight.storage.cache import FOLDER, Slot


def find_slot(script: ChosenScript, overrides: Mapping[str, str]) -> Slot | None:
    """`overrides` are the variables that the replay is given on top of ours."""
    if script.saved or script.options.no_cache:
        return None
    request, root = script.request, script.request.root
    python = find_interpreter(request.python, request.configured_python, root)
    directory = request.directory.resolve()
    # All of a request counts, except how it named the interpreter and when it would give up.
    program = replace(
        request, directory=directory, python=python, configured_python=None, timeout=0, limit=None
    )
    name = _digest(program, sorted(overrides.items()))
    path = request.script and os.path.realpath(directory / request.script)
    limit = system.read_machine().process_limit_bytes
    conditions = _digest(name, __version__, script.settings, path, _cpus(), limit)
    return Slot(root / FOLDER / f"{name}.entry", python, conditions, overrides)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _cpus() -> int | None:
    """Native libraries start a thread for each."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
