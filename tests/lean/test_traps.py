"""Programs that were written to break `lean`. Each trial compares only two results."""

import pytest
from lean.traps import (
    corners,
    effects,
    everyday,
    handover,
    hidden,
    loaders,
    settings,
    unreadable,
    wakes,
    workers,
)
from support.lean_programs import JOB

pytestmark = pytest.mark.slow

PROGRAMS = [
    pytest.param(program, id=name)
    for theme in (
        corners,
        effects,
        everyday,
        handover,
        hidden,
        loaders,
        settings,
        unreadable,
        wakes,
        workers,
    )
    for name, program in theme.PROGRAMS.items()
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_output_stays_the_same(project, monkeypatch, program):
    program.write(project, monkeypatch)
    report = project.report("lean", "--write", "--results", "2", *JOB)
    assert report["written"] or not program.skipped
    program.check(project)
