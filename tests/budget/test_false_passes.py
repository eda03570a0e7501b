"""Jobs that break a budget in ways that one replayed worker does not show by itself."""

import sys

import pytest
from msgspec.structs import replace
from support.budgets import check, verdicts, write_job
from support.lean_jobs import LIBRARY_MIB, write_lean_job
from support.projects import MIB, heavy

import importweight

TASK = "import importlib\n{top}\n\n\ndef task(number):\n    {body}\n    return number\n"


@pytest.fixture
def lean_job(project, monkeypatch):
    return write_lean_job(project, monkeypatch)


@pytest.mark.slow
def test_the_parent_of_lean_workers_is_counted_as_a_plain_worker(lean_job, monkeypatch):
    plain_total = check(lean_job, "train.py", workers=0, max_total="1g").budgets[0].measured_bytes
    assert plain_total > LIBRARY_MIB * MIB
    budget = {"workers": 1, "max_total": f"{LIBRARY_MIB} MiB", "max_worker": "30 MiB"}
    result = check(lean_job, "train.py", **budget)
    assert result.cached
    assert verdicts(result) == {"max-worker": "within", "max-total": "over"}
    assert "for the parent" in result.budgets[1].message
    assert check(lean_job, "train.py", workers=1, max_total="40 MiB").causes == ()

    lean = lean_job.report("train.py", "--save", "lean.json")["projection"]
    assert not check(lean_job, "lean.json", **budget).passed
    monkeypatch.setenv("LEAN_WORKERS", "0")
    plain = lean_job.report("train.py")["projection"]
    assert lean["parent_bytes"] == pytest.approx(plain["worker_bytes"], abs=2 * MIB)
    assert lean["worker_bytes"] < plain["worker_bytes"] - (LIBRARY_MIB - 5) * MIB


def test_a_lean_trace_without_the_parent_passes_no_total(lean_job):
    trace = replace(lean_job.measure(), plain_worker=None)
    importweight.save_trace(trace, lean_job.root / "old.json")
    result = lean_job.run("check", "old.json", "--workers", "1", "--max-total", "1g")
    assert result.status == 2
    assert "lacks the parent's cost" in result.flat


@pytest.mark.slow
@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("", 'importlib.import_module("tables")'),
        ("from importlib import import_module as load", 'load(name="tables").size()'),
        ("", '__import__("tables")'),
        ('BACKEND = "tables"', "importlib.import_module(BACKEND)"),
        ("", 'importlib.import_module(".grid", "kit")'),
    ],
)
def test_an_import_by_a_call_in_a_task_is_forbidden_too(project, top, body):
    write_job(project).write({"kit/__init__.py": "", "kit/grid.py": "import tables\n"})
    result = check(project.write(work=TASK.format(top=top, body=body)), forbid=["tables"])
    assert verdicts(result) == {"max-worker": "over", "tables": "over"}


def test_a_name_relative_to_the_tasks_package_is_followed(project):
    task = TASK.format(top="", body='importlib.import_module(".grid", __package__)')
    write_job(project).write({"kit/__init__.py": "", "kit/jobs.py": task, "kit/grid.py": heavy(1)})
    result = check(project, entries=["kit.jobs:task"], forbid=["kit.grid"])
    assert verdicts(result)["kit.grid"] == "over"
    assert [(cause.file, cause.line) for cause in result.causes] == [("kit/jobs.py", 6)]


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("def import_module(name): pass", 'import_module("tables")'),
        ('def parent_only(): importlib.import_module("tables")', "pass"),
        ("", 'importlib.import_module("json", "tables")'),
    ],
)
def test_what_only_looks_like_such_an_import_passes(project, top, body):
    write_job(project).write(work=TASK.format(top=top, body=body))
    result = check(project, forbid=["tables"])
    assert result.passed
    assert result.budgets[1].message == "The measured worker did not import tables."


@pytest.mark.parametrize(
    "body",
    [
        'if number: importlib.import_module("tables")',
        "if number: from tables import size",
        'name = "json"\n    if number: name = "tables"\n    importlib.import_module(name)',
    ],
)
def test_a_pass_names_the_branch_that_would_import_the_module(project, body):
    write_job(project).write(work=TASK.format(top="", body=body))
    result = check(project, forbid=["tables"])
    line = 6 + body.count("\n")
    assert result.passed
    assert result.budgets[1].message.endswith(f"One that reaches work.py:{line} may.")


SENDS_AN_OBJECT = """
    import multiprocessing
    from work import task
    if __name__ == "__main__":
        import tables
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.map(task, [tables.size] * 4, 1)
"""


def test_a_pass_says_that_arguments_were_not_seen_and_its_way_to_see_them_works(project):
    write_job(project, SENDS_AN_OBJECT, settings='script = "train.py"\nforbid = ["tables"]\n')
    result = project.run("check")
    assert result.status == 0
    assert "No worker imports" not in result.flat
    assert "may still import tables to unpickle an object that they are sent" in result.flat
    assert project.run("run", "--save", "job.json", "--", sys.executable, "train.py").status == 0
    real = project.run("check", "job.json", "--forbid", "tables", "--forbid", "wave")
    assert real.status == 1
    assert "was not run" not in real.flat
