"""A figure is promised only where the entries are known."""

import msgspec
import pytest
from support.projects import GUARD, heavy, mib, row

import importweight
from importweight.model.trace import Distribution

LIBRARIES = {
    "site-packages/torch/__init__.py": heavy(20),
    "site-packages/torch/utils/__init__.py": "",
    "site-packages/torch/utils/data.py": "class Dataset: pass\nclass DataLoader: pass",
    "site-packages/server/__init__.py": heavy(15) + "def run(app, workers): pass",
    "site-packages/big.py": heavy(30),
    "importweight.toml": "",
}
# The stand-in must come before the real torch, which takes seconds to import.
HEAD = "import sys; sys.path.insert(0, 'site-packages')\nimport big\nfrom torch.utils.data import DataLoader\n"
CLIPS = "from torch.utils.data import Dataset\nclass Clips(Dataset):\n    def __getitem__(self, i): return i\n"


def job(project, body, head=HEAD, **modules):
    script = f"{head}def main(config):\n    big.size()\n    {body}\nif __name__ == '__main__':\n    main(input())\n"
    return project.write(LIBRARIES, train=script, **{"data": CLIPS, **modules})


@pytest.mark.slow
def test_a_hidden_loader_is_a_best_case_in_every_output(project):
    job(project, "import data\n    config.fit(data)")
    report = project.report("train.py", "--save", "t.json")
    assert (report["plan"]["certain"], report["entries"]) == (False, ["data:Clips"])
    assert mib(report, report["worker"]) - mib(report, report["plan"]["worker"]) == pytest.approx(
        30, abs=2
    )
    assert (
        project.run("graph", "t.json", "-o", "a.mmd").status
        == project.run("graph", "t.json", "-o", "a.html").status
        == 0
    )
    outputs = [
        project.run("t.json", "--limit", "150MiB", "--workers", "3").flat,
        project.run("t.json", "--format", "markdown", "--limit", "100MiB", "--workers", "3").flat,
        project.run("fix", "train.py").flat,
        project.run("check", "t.json", "--max-worker", "1g").flat,
        project.read("a.html"),
    ]
    for text in outputs:
        assert (
            "best case" in text.lower(),
            "importweight run" in text,
            "and room for" in text,
        ) == (True, True, False)
    assert "Best case" in project.read("a.mmd")
    first = project.run("check", "t.json", "--max-worker", "1g").out.splitlines()[0]
    assert "could not see where the workers are made" in first


def test_init_does_not_turn_a_guess_into_a_setting(project):
    result = job(project, "config.fit()").run("init", "train.py")
    assert result.out.startswith("This budget is a best case")
    assert "importweight run" in result.flat
    assert "entries" not in project.read("importweight.toml")
    assert project.report("train.py", "--entry", "data:Clips")["plan"]["certain"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("conf/data.yaml", "data:\n  _target_: loading.make\n"),
        ("run.json", '{"loader": "loading.make"}'),
        ("run.toml", 'loader = "loading:make"'.encode("utf-16")),
    ],
)
def test_a_configuration_file_leads_to_the_dataset(project, file, text):
    loading = "import torch, data\ndef make(): return torch.utils.data.DataLoader(data.Clips())"
    report = (
        job(project, "build(config)", loading=loading, other=CLIPS).write({file: text}).analyze()
    )
    assert (report["plan"]["certain"], report["entries"]) == (False, ["data:Clips"])


def test_alternatives_are_offered_and_not_counted(project):
    extra = heavy(40) + CLIPS
    body = "import data, other\n    DataLoader(data.Clips() if config else other.Clips())"
    report = job(project, body, other=extra).analyze()
    assert (report["plan"]["certain"], report["candidates"]) == (
        False,
        ["data:Clips", "other:Clips"],
    )
    assert "other" not in [each["name"] for each in report["packages"]]


def test_no_plan_goes_below_the_server(project):
    head = "import sys; sys.path.append('site-packages')\nimport big, server\n"
    report = job(project, "server.run('api:app', workers=2)", head, api="app = 1").analyze()
    assert (report["entries"], report["plan"]["certain"]) == (["api:app"], False)
    assert [edit["names"] for edit in report["plan"]["edits"]] == [["big"]]


def test_a_function_handed_to_the_projects_own_pool(project):
    pools = "import multiprocessing\ndef each(fn, items):\n    return multiprocessing.Pool().map(fn, items)"
    head = HEAD + "from pools import each\ndef work(n): return big.size()\n"
    report = job(project, "each(work, [1])", head, pools=pools).analyze()
    assert (report["entries"], report["plan"]["certain"]) == (["__mp_main__:work"], True)
    assert ["big"] not in [edit["names"] for edit in report["plan"]["edits"]]


@pytest.mark.parametrize(("value", "is_needed"), [("big.size()", False), ("big.Table()", True)])
@pytest.mark.slow
def test_a_constructor_runs_in_the_parent_and_what_it_keeps_travels(project, value, is_needed):
    data = f"{CLIPS}    def __init__(self):\n        import big\n        self.value = {value}\n"
    report = job(project, "import data\n    DataLoader(data.Clips())", data=data).analyze()
    assert (mib(report, report["worker"]) - mib(report, report["floor"]) < 5) == is_needed


def test_only_a_line_whose_own_module_is_needed_says_so(project):
    head = HEAD.replace("import big", "import model") + "import data\n"
    data = "import big\n" + CLIPS.replace("return i", "return big.size()")
    job(project, "DataLoader(data.Clips())", head, model="import big", data=data)
    report = project.report("train.py", "--save", "t.json")
    assert (row(report, 2)["kept_by"], row(report, 2)["needed_package"]) == ("data.py:1", "big")
    part = report["floor_parts"][-1]
    assert (part["entry"], part["file"], part["line"]) == ("data:Clips", "data.py", 1)
    text = project.run("t.json").flat
    assert "the worker needs big, through data.py:1" in text
    assert "30 MiB for Clips (big, needed by data.py:1)" in text


def test_imports_inside_an_entry_count_or_are_listed(project):
    task = "def work(n):\n    helper()\n    if n:\n        import rare\ndef helper():\n    import big\n"
    script = "import multiprocessing, task\nif __name__ == '__main__':\n    multiprocessing.Pool().map(task.work, [])"
    project.write(train=script, task=task, big=heavy(30), rare=heavy(30))
    result = project.run("check", "train.py", "--forbid", "big", "--forbid", "rare")
    assert (result.status, "task.py:6: import big" in result.flat) == (1, True)
    assert "behind a branch: `import rare` (task.py:4)" in result.flat
    report = project.analyze()
    assert 30 < mib(report, report["floor"]) < 55
    assert "may import rare" in " ".join(report["notes"])


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("DataLoader([], num_workers=2, collate_fn=lambda batch: batch)", [6]),
        ("def pad(batch): pass\n    DataLoader([], num_workers=2, collate_fn=pad)", [7]),
        ("import multiprocessing\n    multiprocessing.Pool().map(lambda n: n, [])", [7]),
        ("DataLoader([], collate_fn=lambda batch: batch)", []),
        ("import multiprocess\n    multiprocess.Pool().map(lambda n: n, [])", []),
        ("DataLoader(sorted([], key=lambda n: n), num_workers=2)", []),
    ],
)
@pytest.mark.slow
def test_a_function_that_cannot_be_pickled(project, body, lines):
    findings = job(project, body).analyze()["findings"]
    assert [each["line"] for each in findings if each["code"] == "unpicklable"] == lines


@pytest.mark.posix
@pytest.mark.parametrize("name", ["acme-train", "acme.cli:main"])
def test_a_console_script(project, name):
    files = {
        "acme/__init__.py": "",
        "acme/cli.py": "import big\ndef main(): big.size()",
        "lib/acme-1.dist-info/entry_points.txt": "[console_scripts]\nacme-train = acme.cli:main\n",
    }
    options = {"env": {"PYTHONPATH": str(project.root / "lib")}}
    report = project.write(files, big=heavy(30)).report(name, **options)
    assert mib(report, row(report, 1, "acme/cli.py")["saves"]) == pytest.approx(30, abs=1)
    result = project.run("acme-test", **options)
    assert (result.status, "no console script" in result.flat) == (2, True)


def test_a_torch_newer_than_those_tested_gets_a_note(project):
    trace = project.write(train=GUARD).measure()
    newer = msgspec.structs.replace(trace, distributions=(Distribution("torch", "torch", "9.0.1"),))
    assert "torch 9.0.1 is newer" in " ".join(importweight.analyze(newer).notes)
