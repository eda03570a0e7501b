"""A job whose workers `lean --write` has rid of one heavy library."""

import os
import sys

from support.budgets import TRAIN, WORK
from support.projects import Project, heavy

LIBRARY_MIB = 60


def write_lean_job(project, monkeypatch):
    libraries = Project(project.root.parent / "libraries").write(tables=heavy(LIBRARY_MIB))
    monkeypatch.setenv("PYTHONPATH", str(libraries.root), prepend=os.pathsep)
    project.write(train=TRAIN.format(imports="import tables", body="tables.size()"), work=WORK)
    job = ("--", sys.executable, "train.py")
    assert project.report("lean", "--write", "--start-method", "spawn", *job)["written"]
    return project
