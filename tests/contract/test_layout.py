"""Rules about the source as a whole, beside the layers that import-linter holds."""

import ast
from collections import Counter
from pathlib import Path
from typing import get_args

from support.projects import REPOSITORY

from importweight.capture.interpreter import PROBE
from importweight.findings.catalogue import CURES
from importweight.findings.report import _DETECTORS
from importweight.model.findings import Code
from importweight.probe.loader import Probe


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_bytes()) for path in (REPOSITORY / "src").rglob("*.py"))
    names = Counter(n.name for tree in trees for n in ast.walk(tree) if isinstance(n, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_every_code_has_its_cure():
    assert {code for code, cases in CURES.items() if cases[""]} == set(get_args(Code))


def test_every_detector_is_run():
    files = (REPOSITORY / "src/importweight/findings/detectors").glob("[a-z]*.py")
    run = {detector.__name__.rpartition(".")[2] for detector in _DETECTORS}
    assert run == {path.stem for path in files}


def test_the_probe_finds_each_of_its_files_by_its_bare_name():
    probe = Probe.__new__(Probe)
    probe.settings = {"probe": str(PROBE)}
    files = sorted(PROBE.rglob("[a-z]*.py"))
    assert [Path(probe.source(path.stem)) for path in files] == files
