"""The ways in which projects are laid out and started."""

import os

import pytest
from support.images import write_dll
from support.projects import GUARD, MIB, edits, heavy, mib, row

from importweight.capture.sections import read_library

USER = "def main(): big.size()" + GUARD
POOL = "import multiprocessing\nfrom .job import work\nmultiprocessing.Pool().map(work, [])\n"


def test_a_module_is_run_as_spawn_runs_it(project):
    project.write(
        {
            "pkg/__init__.py": "",
            "pkg/big.py": heavy(20),
            "pkg/train.py": "from . import big\n" + USER,
        }
    )
    report = project.analyze(None, module="pkg.train")
    assert edits(report) == [("pkg/train.py", 1, "defer")]


def test_a_packages_main_is_never_run_again(project):
    main = "open('ran', 'w')\nfrom . import big\n" + POOL
    project.write({"pkg/__init__.py": "", "pkg/__main__.py": main, "pkg/big.py": heavy(40)})
    report = project.write({"pkg/job.py": "def work(n): pass"}).analyze(None, module="pkg")
    assert (report["complete"], report["entries"]) == (True, ["pkg.job:work"])
    assert "pkg.big" not in str(report["packages"])
    assert not (project.root / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("package", ["__init__.py", "namespace.txt"])
def test_an_editable_src_layout_is_first_party(project, monkeypatch, package):
    monkeypatch.setenv("PYTHONPATH", str(project.root / "src"), prepend=os.pathsep)
    files = {f"src/lab/{package}": "", "src/lab/big.py": heavy(20), "pyproject.toml": ""}
    files["src/lab/data.py"] = "from lab import big\ndef plot(): big.size()\ndef work(): pass"
    project.write({**files, "scripts/train.py": "import lab.data" + GUARD})
    report = project.report(
        "fix", "scripts/train.py", "--style", "local", "--entry", "lab.data:work"
    )
    assert edits(report) == [("src/lab/data.py", 1, "defer")]


@pytest.mark.posix
def test_a_linked_script_finds_the_modules_beside_its_target(project):
    project.write({"code/big.py": heavy(20), "code/real.py": "import big\n" + USER, ".git/x": ""})
    (project.root / "train.py").symlink_to("code/real.py")
    assert edits(project.analyze()) == [("code/real.py", 1, "defer")]


@pytest.mark.posix
def test_a_linked_script_without_a_guard_is_not_run(project):
    project.write({"code/real.py": "open('ran', 'w')"})
    (project.root / "train.py").symlink_to("code/real.py")
    assert project.measure().failure.kind == "skipped"
    assert not (project.root / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "encode",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("    ", "\t").replace("import", "\fimport").encode(),
        lambda text: text.replace("utf-8", "latin-1").encode("latin-1"),
    ],
    ids=["bom", "crlf", "cr", "tabs", "latin-1"],
)
def test_a_script_reads_the_same_however_it_was_saved(project, encode):
    script = encode("# coding: utf-8\nNAME = 'é'\nimport big\n" + USER)
    report = project.write({"train.py": script}, big=heavy(20)).analyze()
    assert edits(report) == [("train.py", 3, "defer")]


def test_a_utf_16_script_is_named_as_such(project):
    failure = project.write({"train.py": GUARD.encode("utf-16")}).measure().failure
    assert (failure.kind, "UTF-16" in failure.message) == ("syntax", True)


def test_a_dynamically_imported_file_is_costed_by_line(project):
    project.write(plugin="X = 1\n" + heavy(20), train="__import__('plu' + 'gin')" + GUARD)
    report = project.analyze()
    assert mib(report, row(report, 2, "plugin.py", "statements")["own"]) == pytest.approx(20, abs=2)


def test_only_writable_sections_count(tmp_path):
    write_dll(tmp_path / "a.dll", {".nv_fatb": (90 * MIB, False), ".data": (8 * MIB, True)})
    assert read_library(0, str(tmp_path / "a.dll")).sections == {".data": 8 * MIB}
    (tmp_path / "b.dll").write_text("not a DLL")
    assert read_library(0, str(tmp_path / "b.dll")) is None
