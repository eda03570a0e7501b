"""The programs that were written to break `lean` must not break `fix` either.

A program's later edit is left out: after `fix`, noticing that is the job of `check`.
"""

import pytest
from lean.test_what_stays import QUICK, SLOW
from lean.traps import corners, effects, indirect, unreadable, wakes
from support.lean_programs import loads

PROGRAMS = {**QUICK, **SLOW}
for theme in (corners, effects, indirect, unreadable, wakes):
    PROGRAMS.update(theme.PROGRAMS)


def fix_and_compare(project):
    """The output of the edited program, or None if `fix` left it as it was."""
    script = project.read("train.py")
    report = project.report("fix", "train.py", "--write")
    if not report["written"]:
        assert project.read("train.py") == script
        return None
    edited = project.python("train.py")
    (project.root / "train.py").write_text(script)
    plain = project.python("train.py")
    assert (plain.status, bool(plain.out)) == (0, True), plain.err
    assert (edited.status, edited.out) == (0, plain.out), report["diff"] + edited.err
    return edited


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_output_stays_the_same(project, monkeypatch, name):
    PROGRAMS[name].write(project, monkeypatch)
    fix_and_compare(project)


def test_what_only_the_parent_needs_is_skipped(project, monkeypatch):
    QUICK["a helper seeds at import"].write(project, monkeypatch)
    assert loads(fix_and_compare(project), "charts") == 1
