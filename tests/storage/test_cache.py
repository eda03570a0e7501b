"""Each way in which a cached measurement goes stale, and the ways in which it must not."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.budgets import HEAVY, LIGHT, ROOMY, WORK, check, make_venv, write_job
from support.projects import Project, heavy

from importweight.app.measuring import caching
from importweight.storage.cache import FOLDER

OPTIONAL = "try:\n    import {}\nexcept ImportError:\n    pass\n"


def warm(project, work="", **options):
    """Fill the cache with a pass."""
    project.write(work=work + WORK)
    assert check(project, **options).passed
    assert check(project, **options).cached
    return project


def replayed(project, **options):
    return not check(project, **options).cached


@pytest.fixture
def job(project):
    return write_job(project)


@pytest.fixture
def libraries(job):
    return make_venv(job.root / ".venv")


@pytest.mark.parametrize("files", [{"train.py": HEAVY}, {"work.py": heavy(60) + WORK}])
def test_stale_when_a_loaded_file_changes(job, files):
    assert not check(warm(job).write(files)).passed


def test_stale_when_a_file_changes_but_keeps_its_size_and_time(job):
    path = warm(job, heavy(10)).root / "work.py"
    before = path.stat()
    job.write(work=heavy(60) + WORK)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not check(job).passed


def test_stale_when_a_loaded_file_is_deleted(job):
    (warm(job).root / "work.py").unlink()
    assert not check(job).complete


def test_stale_when_a_library_changes(job, libraries):
    (libraries / "library.py").write_text("")
    warm(job, "import library\n")
    (libraries / "library.py").write_text(heavy(60))
    assert not check(job).passed


def test_stale_when_an_optional_library_is_installed_or_removed(job, libraries):
    (libraries / "hub.py").write_text(OPTIONAL.format("backend"))
    warm(job, "import hub\n")
    (libraries / "backend").mkdir()
    (libraries / "backend" / "__init__.py").write_text(heavy(60))
    assert not check(job).passed
    shutil.rmtree(libraries / "backend")
    assert check(job).passed


@pytest.mark.parametrize("name", ["sitecustomize.py", "hook.pth", "plugin-1.0.dist-info/METADATA"])
def test_stale_when_the_environment_gains(job, libraries, name):
    warm(job)
    (libraries / name).parent.mkdir(exist_ok=True)
    (libraries / name).write_text("")
    assert replayed(job)


@pytest.mark.parametrize(
    ("work", "new"),
    [
        ("import colorsys\n", "colorsys.py"),
        ("import parts.base\n", "parts/__init__.py"),
        ("import parts.base\n", "parts/base/__init__.py"),
        (OPTIONAL.format("parts.extra"), "parts/extra.py"),
    ],
    ids=["shadows the library", "makes a package", "shadows a module", "was missing"],
)
def test_stale_when_a_module_appears(job, work, new):
    warm(job.write({"parts/base.py": ""}), work)
    assert not check(job.write({new: heavy(60)})).passed


def test_stale_when_a_file_that_no_worker_loads_names_a_new_entry(job):
    main = "def main():\n    import launch\n\n\nif __name__ == '__main__':\n    main()\n"
    warm(job.write(train=main, launch=""), entries=[])
    assert not check(
        job.write(launch=LIGHT.replace("work import task", "tables import size as task"))
    ).passed


def test_stale_when_a_file_read_at_import_changes(job):
    work = "with open('backend.txt') as file:\n    __import__(file.read())\n"
    warm(job.write({"backend.txt": "json"}), work)
    assert not check(job.write({"backend.txt": "tables"})).passed


def test_stale_when_a_folder_listed_at_import_changes(job):
    work = "import os\nfor name in os.listdir('enabled'):\n    __import__(name)\n"
    warm(job.write({"enabled/json": ""}), work)
    assert not check(job.write({"enabled/tables": ""})).passed


def test_stale_when_the_interpreter_differs(job):
    warm(job)
    make_venv(job.root / ".venv")
    result = check(job)
    assert not result.cached
    assert ".venv" in result.python.executable


def test_stale_when_the_environment_is_made_anew(job, libraries):
    warm(job)
    with (job.root / ".venv" / "pyvenv.cfg").open("a") as file:
        file.write("prompt = other\n")
    assert replayed(job)


@pytest.mark.posix
def test_stale_when_a_shim_leads_elsewhere(job, tmp_path):
    for name in "ab":
        make_venv(tmp_path / name)
    shim, choice = tmp_path / "shim", tmp_path / "choice"
    shim.write_text(f'#!/bin/sh\nexec "{tmp_path}/$(cat "{choice}")/bin/python" "$@"\n')
    shim.chmod(0o755)
    choice.write_text("a")
    warm(job, python=shim)
    choice.write_text("b")
    assert replayed(job, python=shim)


def test_stale_when_the_call_or_the_settings_differ(job):
    warm(job, "import sys\nif '--tables' in sys.argv:\n    import tables\n")
    assert not check(job, args=["--tables"]).passed
    assert not check(job, entries=["tables:size"]).passed
    assert not replayed(job)
    assert replayed(job.write({"importweight.toml": ROOMY + "timeout = 99\n"}))


def test_stale_when_our_version_differs(job, monkeypatch):
    warm(job)
    monkeypatch.setattr(caching, "__version__", "99")
    assert replayed(job)


@pytest.mark.parametrize(
    "condition", ["os.environ.get('USE_TABLES')", "'USE_TABLES' in dict(os.environ)"]
)
def test_stale_when_a_variable_that_was_read_differs(job, monkeypatch, condition):
    warm(job, f"import os\nif {condition}:\n    import tables\n")
    monkeypatch.setenv("USE_TABLES", "1")
    assert not check(job).passed


@pytest.mark.parametrize("name", ["PYTHONOPTIMIZE", "MALLOC_ARENA_MAX", "NUMBA_NUM_THREADS"])
def test_stale_when_a_variable_of_native_code_differs(job, monkeypatch, name):
    warm(job)
    monkeypatch.setenv(name, "2")
    assert replayed(job)


@pytest.mark.parametrize(
    "edit",
    ["open('report.py', 'a').write('#')", "os.path.exists('report.py') and os.remove('report.py')"],
)
def test_a_file_that_changes_during_the_replay_is_not_trusted(job, edit):
    job.write(train=f"import os, report\n{edit}\n{LIGHT}")
    check(job)
    assert replayed(job)


def test_a_failed_measurement_is_not_kept(job):
    check(job.write(work="raise OSError('the share is offline')"))
    assert replayed(job)


def test_unrelated_changes_cost_no_replay(job, monkeypatch):
    warm(job).write({"README.md": "", "notes/new.py": ""}, evaluate=heavy(60), tables="")
    job.write(train=LIGHT)  # As git does when it puts a file back.
    monkeypatch.setenv("GIT_INDEX_FILE", "elsewhere")
    assert not replayed(job, max_worker="1g")


def test_a_cached_failure_still_names_its_line(job):
    first, second = (check(job.write(train=HEAVY)) for _ in range(2))
    assert second.cached
    assert second.causes == first.causes != ()


def test_it_holds_no_value_of_a_variable(job, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "swordfish")
    warm(job, "import os\nTOKEN = os.environ['API_TOKEN']\n")
    kept = b"".join(path.read_bytes() for path in (job.root / FOLDER).iterdir())
    assert b"API_TOKEN" in kept
    assert b"swordfish" not in kept


@pytest.mark.posix
def test_git_does_not_see_it(job):
    subprocess.run(["git", "init", "-q"], cwd=warm(job).root, check=True)
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=job.root, text=True)
    assert "train.py" in status
    assert FOLDER not in status


def test_damage_is_a_miss(job):
    expected = check(job.write(train=HEAVY)).causes[0].line
    (path,) = (job.root / FOLDER).glob("*.entry")
    whole = path.read_bytes()
    lighter = whole.replace(b'"worker":{"private_bytes":', b'"worker":{"private_bytes":-', 1)
    for damaged in (b"", b"\xff" * 99, whole[:-99], lighter):
        path.write_bytes(damaged)
        result = check(job)
        assert (result.cached, result.causes[0].line) == (False, expected)


def test_a_cache_that_cannot_be_written_only_costs_time(job):
    assert check(job.write({FOLDER: "a file in its place"})).passed


def test_runs_at_once_agree_and_leave_one_entry(job):
    job.write(train=HEAVY)
    with ThreadPoolExecutor() as threads:
        assert set(threads.map(lambda _: job.start("check").status, range(2))) == {1}
    assert "cached" in job.run("check").out
    assert len(os.listdir(job.root / FOLDER)) == len([".gitignore", "CACHEDIR.TAG", "entry"])


def test_no_cache_neither_reads_nor_writes(job):
    assert job.run("check", "--no-cache").status == 0
    assert not (job.root / FOLDER).exists()
    assert replayed(warm(job), cache=False)


def test_stale_when_a_variable_appears_that_the_script_looks_through_them_for(job, monkeypatch):
    warm(job, "import os\nif any(name.startswith('JOB_') for name in os.environ): import tables\n")
    monkeypatch.setenv("JOB_ID", "1")
    assert not check(job).passed


@pytest.mark.parametrize(
    "test",
    [
        "os.path.exists('local')",
        "os.access('local', os.R_OK)",
        "pathlib.Path('local').is_file()",
        "glob.glob('local')",
    ],
)
def test_stale_when_a_file_appears_that_was_only_tested_for(job, python, test):
    libraries = make_venv(job.root / ".venv", python)
    (libraries / "early.pth").write_text("import pathlib\n")  # As an editable install does.
    warm(job, f"import glob, os, pathlib\nif {test}:\n    import tables\n")
    assert not check(job.write({"local": ""})).passed


def test_watching_those_tests_leaves_them_as_they_were(job, python):
    work = """\
import os, pickle, shutil
class Holder:
    stat = os.stat
assert Holder().stat(".") == os.stat(path=".")
assert pickle.loads(pickle.dumps(os.stat)) is os.stat
assert os.name == "nt" or (os.stat in os.supports_fd and shutil.rmtree.avoids_symlink_attacks)
"""
    warm(job, work, python=python)


@pytest.mark.posix
@pytest.mark.parametrize(
    "choice",
    [
        "(pathlib.Path('current').resolve() / 'name').read_text()",
        "open('current/name').read()",
        "open('current/../name').read()",
        "os.path.basename(os.path.dirname(os.readlink('current')))",
    ],
)
def test_stale_when_a_link_is_repointed(job, choice):
    for name in ("json", "tables"):
        job.write({f"sets/{name}/name": name, f"sets/{name}/inner/name": name})
    link = job.root / "current"
    link.symlink_to("sets/json/inner")
    warm(job, f"import os, pathlib\n__import__({choice})\n")
    link.unlink()
    link.symlink_to("sets/tables/inner")
    assert not check(job).passed


def test_stale_when_a_file_of_the_repository_changes_above_the_project(project):
    project.write({".git/HEAD": "", "backend.txt": "json"})
    job = write_job(Project(project.root / "services" / "trainer"))
    warm(job, "__import__(open('../../backend.txt').read())\n")
    project.write({"backend.txt": "tables"})
    assert not check(job).passed


def test_a_worker_that_looks_at_too_many_files_is_not_kept(job):
    job.write(work=f"import os\n[os.path.exists(str(n)) for n in range(6000)]\n{WORK}")
    assert check(job).passed
    assert replayed(job)
