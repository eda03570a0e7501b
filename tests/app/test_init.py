"""`init` writes a budget that `check` then passes, and changes nothing that was there."""

import sys
import tomllib

import pytest
import yaml
from msgspec.structs import replace
from support.budgets import HEAVY, LIGHT, WORK, check, make_venv, write_job
from support.projects import GUARD, heavy

import importweight
from importweight.config.editing import add_settings
from importweight.config.settings import load_settings
from importweight.model.live import Job

PYPROJECT = """\
# Kept.
[project]
name = "job"   # And this.

[tool.ruff]
line-length = 99
"""


@pytest.fixture
def job(project):
    (write_job(project).root / "importweight.toml").unlink()
    return project


def init(project, *arguments, **options):
    result = project.run("init", *arguments, **options)
    assert result.status == 0, result.flat
    return result


def written(project):
    return tomllib.loads(project.read("importweight.toml"))


def test_the_budget_passes_today_and_catches_a_heavy_import(job):
    result = init(job.write({"pyproject.toml": PYPROJECT}), "train.py", "--workers", "4")
    text = job.read("pyproject.toml")
    assert text.startswith(PYPROJECT)
    settings = tomllib.loads(text)["tool"]["importweight"]
    budgets = {"max-worker", "max-total", "max-growth"}
    assert settings.keys() == {"script", "entries", "workers", *budgets}
    assert settings["entries"] == ["work:task"]
    (repository,) = yaml.safe_load(result.out.split("\n\n")[-2])
    assert repository["hooks"][0]["entry"] == "importweight check"
    assert check(job.write(work=heavy(5) + WORK)).passed
    assert not check(job.write(train=HEAVY)).passed


def test_what_is_set_stays_and_shapes_the_rest(job):
    before = 'script = "train.py"\nworkers = 40  # all of them\nmax-worker = "1g"\n'
    result = init(job.write({"importweight.toml": before}), "--workers", "1")
    assert job.read("importweight.toml").startswith(before)
    assert "Left as they were: max-worker and workers" in result.flat
    assert "max-total" in written(job)
    assert check(job).passed


@pytest.mark.slow
def test_a_second_script_gets_a_budget_of_its_own(job):
    init(job.write(big=HEAVY), "train.py", "--workers", "2", "--ranks", "2")
    init(job, "big.py", "--workers", "3", "--ranks", "1", "--", "--fold", "1")
    first, second = load_settings(job.root / "importweight.toml").scripts
    assert (first.workers, first.ranks, first.args) == (2, 2, ())
    assert (second.workers, second.ranks, second.args) == (3, 1, ("--fold", "1"))
    assert importweight.check_budget(directory=job.root).passed


def test_a_failed_measurement_writes_nothing(job):
    result = job.write(train=f"import absent\n{LIGHT}").run("init", "train.py")
    assert (result.status, result.out) == (3, "")
    assert not (job.root / "importweight.toml").exists()


def test_a_project_below_the_top_of_its_repository(job):
    job.write({".git/HEAD": "", "lab/pyproject.toml": "", "lab/fit.py": GUARD})
    make_venv(job.root / "lab" / "env")
    result = init(job, "lab/fit.py", "--python", "lab/env")
    assert 'args: ["lab"]' in result.out
    assert result.out.endswith("Next: importweight check lab\n")
    assert "No entry is known" in result.out
    (checked,) = job.run("check", "lab", "--format", "json").json["scripts"]
    assert checked["python"]["executable"].startswith(str(job.root / "lab" / "env"))


@pytest.mark.slow
def test_a_real_jobs_trace_gives_entries_workers_and_ranks(job):
    trace = job.measure(entries=["tables:size"])
    # A real worker also holds its batches, which the replay of check never sees.
    worker = trace.worker.total([trace.worker] * 9)
    real = Job(ranks=2, workers=3, parent=worker, worker=worker)
    trace = replace(trace, mode="live", worker=worker, job=real)
    importweight.save_trace(trace, job.root / "live.json")
    init(job, "live.json")
    settings = written(job)
    assert (settings["script"], settings["entries"]) == ("train.py", ["tables:size"])
    assert (settings["workers"], settings["ranks"]) == (3, 2)
    assert "python" not in settings
    assert check(job).passed
    assert not check(job.write(tables=heavy(100))).passed


@pytest.mark.slow
def test_a_real_job_shows_an_entry_that_the_source_hides(job):
    hidden = LIGHT.replace("from work import task", "").replace("(task,", "(eval(TASK),")
    job.write(train=hidden.replace("pass", "TASK = '__import__(\"work\").task'"))
    command = ("--start-method", "spawn", "--", sys.executable, "train.py")
    ran = job.run("run", "--save", "job.json", *command)
    assert ran.status == 0, ran.flat
    init(job, "job.json")
    assert (written(job)["entries"], written(job)["workers"]) == (["work:task"], 2)
    assert not check(job.write(work=heavy(60) + WORK)).passed


def test_entries_that_the_settings_lack_are_pointed_out(job):
    importweight.save_trace(job.measure(entries=["tables:size"]), job.root / "old.json")
    job.write({"importweight.toml": 'script = "train.py"\nentries = ["work:task"]\n'})
    assert "The entries there lack tables:size" in init(job, "old.json").out
    assert written(job)["entries"] == ["work:task"]
    (job.root / "train.py").unlink()
    assert job.run("init", "old.json").status == 2


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[project]\nname = 'a'",
        "[tool.a]\nb = 1\n[project]\nname = 'a'\n[tool.c]\nd = 1\n",
        "[tool.importweight]\nscript = 'other.py'\n\n[tool.z]\na = 1\n",
        "[tool.importweight]\nranks = 2\n[[tool.importweight.scripts]]\nscript = 'other.py'\n[z]\n",
        "[[tool.importweight.scripts]]\nscript = './train.py'\n[tool.z]\n",
        "[tool.importweight]\nscripts = [{script = 'other.py'}]\n",
        "[tool]\nimportweight.ranks = 2\n",
        "[tool]\nimportweight = {ranks = 2}\n",
        "tool.black.line-length = 99\n[project]\nname = 'a'\n",
    ],
    ids=range(10),
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_any_layout_of_pyproject_keeps_its_meaning(project, text, encoding, newline):
    text = f"# Kept.\n{text}".replace("\n", newline)
    path = project.write({"pyproject.toml": text.encode(encoding)}).root / "pyproject.toml"
    add_settings(path, {"script": "train.py", "max-worker": "1g"})
    assert load_settings(path).of(project.root / "train.py", None).max_worker == 1 << 30
    after = path.read_bytes()
    assert after.startswith(f"# Kept.{newline}".encode(encoding))
    assert after.count(b"\n") == after.count(newline.encode())
    assert foreign(after.decode(encoding)) == foreign(text)


def foreign(text):
    document = tomllib.loads(text)
    return document | {"tool": document.get("tool", {}) | {"importweight": None}}


def test_an_interpreter_that_is_not_saved_is_told_of(job, tmp_path_factory):
    assert "its path was not saved" not in init(job, "train.py").flat
    make_venv(outside := tmp_path_factory.mktemp("outside") / "env")
    assert "set IMPORTWEIGHT_PYTHON" in init(job, "train.py", "--python", str(outside)).flat
    assert "python" not in written(job)
