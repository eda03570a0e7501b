"""Fixtures, and the rule that CI may skip nothing that it was set up to run."""

import os
import sys

import pytest
from support.interpreters import find_python
from support.projects import UNSET, Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve() / "project")


@pytest.fixture(params=os.environ.get("IMPORTWEIGHT_TEST_VERSIONS", "this").split())
def python(request):
    """Each interpreter that the probe is to be tested on."""
    return sys.executable if request.param == "this" else find_python(request.param)


@pytest.fixture
def allennlp_python():
    """An interpreter with the libraries of samples/allennlp_chain."""
    return os.environ.get("IMPORTWEIGHT_TEST_ALLENNLP") or pytest.skip(
        "needs IMPORTWEIGHT_TEST_ALLENNLP: see scripts/build-pythons.sh"
    )


@pytest.fixture
def frameworks_python():
    """An interpreter with the libraries of tests/frameworks/requirements.txt."""
    return os.environ.get("IMPORTWEIGHT_TEST_FRAMEWORKS") or pytest.skip(
        "needs IMPORTWEIGHT_TEST_FRAMEWORKS: see scripts/build-pythons.sh"
    )


@pytest.fixture
def seeds():
    """The seeds of a property test: as many as it asks for, times IMPORTWEIGHT_TEST_MORE."""
    return lambda count: range(count * int(os.environ.get("IMPORTWEIGHT_TEST_MORE", "1")))


@pytest.fixture(autouse=True)
def our_own_python(monkeypatch):
    for name in UNSET:
        monkeypatch.delenv(name, raising=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("IMPORTWEIGHT_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped where nothing may be: {report.longrepr}"
    return report


def pytest_itemcollected(item):
    if "python" in item.fixturenames:
        item.add_marker("versions")


def pytest_collection_modifyitems(config, items):
    """Tests marked for other systems are left out, so a skip always means a missing tool."""
    foreign = [item for item in items if not _runs_here(item)]
    config.hook.pytest_deselected(items=foreign)
    items[:] = [item for item in items if _runs_here(item)]
    # The longest go first, so that a parallel run does not end with one process at work.
    items.sort(key=lambda item: not {"frameworks_python", "allennlp_python"} & {*item.fixturenames})


def _runs_here(item):
    marks = {mark.name for mark in item.iter_markers()} & {"linux", "posix", "windows"}
    here = {"win32": {"windows"}, "linux": {"linux", "posix"}}.get(sys.platform, {"posix"})
    return marks <= here
