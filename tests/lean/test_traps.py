"""Programs that were written to break `lean`. Each trial compares only two results."""

from importlib import import_module
from pkgutil import iter_modules

import pytest
from lean import traps
from support.lean_programs import JOB

pytestmark = pytest.mark.slow

THEMES = [import_module(f"lean.traps.{each.name}") for each in iter_modules(traps.__path__)]
PROGRAMS = [
    pytest.param(program, id=name)
    for theme in THEMES
    for name, program in getattr(theme, "PROGRAMS", {}).items()
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_output_stays_the_same(project, monkeypatch, program):
    program.write(project, monkeypatch)
    report = project.report("lean", "--write", "--results", "2", *JOB)
    assert report["written"] or not program.skipped
    program.check(project)
