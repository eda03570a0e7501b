"""`importweight lean` on real jobs: its figures, its screen, and what it writes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.lean_programs import JOB, TRAIN, TRAINER, install, library, loads
from support.projects import MIB, clean_environment, heavy, mib
from support.waiting import wait_until

DATA = """
    import big
    {more}

    def plot():
        return big.size()

    def load(index):
        return {result}
"""
CHECK = ("check", "train.py", "--max-worker", "30MiB")
FIRST_VERSION = Path(__file__).parents[1] / "fixtures/lean-v1/lean_workers.txt"


@pytest.fixture
def job(project, monkeypatch):
    def write(more="", result="index", libraries=None, **modules):
        install(project, monkeypatch, **(libraries or {}))
        files = {"train": TRAIN, "trainer": TRAINER, "data": DATA.format(more=more, result=result)}
        return project.write(**{**files, **modules})

    return write


def lean(project, *flags, words=JOB, **options):
    return project.report("lean", *flags, *words, **options)


def rows(report, table="skipped"):
    return [(each["file"], each["line"], each["statement"]) for each in report[table]]


def saved(report):
    return mib(report, report["before"]) - mib(report, report["after"])


def test_a_trial_starts_the_job_once_and_changes_nothing(job):
    project = job(
        train=TRAIN.replace(
            "def main():\n", "def main():\n        open('starts', 'a').write('x')\n"
        )
    )
    report = lean(project)
    assert rows(report) == [("data.py", 1, "import big"), ("train.py", 4, "import trainer")]
    assert saved(report) == pytest.approx(60, abs=2)
    assert (report["results"], report["compared"], report["written"]) == ("same", 6, False)
    assert (project.read("starts"), report["new_files"]) == ("x", ["starts"])
    assert not (project.root / "lean_workers.py").exists()
    (group,) = report["groups"]
    assert (group["kind"], group["file"], group["line"], group["count"]) == (
        "Pool",
        "train.py",
        8,
        1,
    )


def test_after_write_the_job_and_every_measurement_are_lean(job, python):
    project = job()
    script = project.read("train.py")
    assert lean(project, "--write", words=("--", python, "train.py"))["written"]
    added = [row for row in project.read("train.py").splitlines() if row not in script.splitlines()]
    assert [": import lean_workers  #" in row for row in added] == [True]
    assert loads(project.python("train.py", python=python), "big") == 1
    assert loads(project.python("train.py", python=python, env={"LEAN_WORKERS": "0"}), "big") == 2
    replay = project.report("train.py", "--python", python)
    live = project.report("run", "--results", "4", "--", python, "train.py")
    assert mib(replay, replay["worker"]) < 30
    assert mib(live, live["worker"]) < 30


def test_the_script_still_runs_where_it_cannot_find_lean_workers(job):
    project = job()
    lean(project, "--write")
    # Many jobs copy their code into the folder of a run.
    project.write({f"run/{path.name}": path.read_bytes() for path in project.root.glob("[dt]*.py")})
    copy = project.python("run/train.py")
    assert (copy.status, copy.out) == (0, project.python("train.py").out)


def test_a_kept_import_shows_its_own_cost_and_the_line_that_keeps_it(job):
    tweak = f"import needed\n{heavy(3)}needed.SCALE = 2\n"
    project = job(
        "import needed, tweak", "needed.SCALE", needed=f"{heavy(30)}SCALE = 1\n", tweak=tweak
    )
    report = lean(project)
    assert rows(report, "kept") == [("data.py", 2, "import tweak")]
    assert mib(report, report["kept"][0]["saves"]) == pytest.approx(3, abs=1)
    assert report["kept"][0]["reason"] == "`needed.SCALE = 2` has an effect"
    assert report["kept"][0]["kept_by"] == {"file": "tweak.py", "line": 7}


def test_after_write_each_line_number_is_that_of_the_edited_script(job):
    train = TRAIN.replace(
        "    def main", "    import big\n    data.SCALE = big.size()\n\n    def main"
    )
    project = job(train=train.replace("    import big", "    HOME = 'runs'\n    import big"))
    (group,) = lean(project, "--write")["groups"]
    lines = ["", *project.read("train.py").splitlines()]
    assert "Pool(1)" in lines[group["line"]]
    assert [lines[each["line"]] for each in group["skipped"] if each["file"] == "train.py"] == [
        "import trainer"
    ]
    assert [lines[each["line"]] for each in group["parts"]] == ["data.SCALE = big.size()"]


def test_a_trial_shows_its_progress_where_there_is_no_terminal(job):
    tool = """if True:
        import sys, importweight.cli, importweight.render.progress as progress
        progress._LOG_SECONDS = 0.01
        importweight.cli.main(["lean", "--format", "json", "--", sys.executable, "train.py"])
    """
    result = job().python("-c", tool)
    assert result.json["complete"]
    assert " s: Waiting for the job to start workers\n" in result.err
    assert "\r" not in result.err


@pytest.mark.slow
def test_an_import_that_cannot_be_made_late_stays_with_its_exception(job):
    early = library(
        "early", more="import sys\nassert not hasattr(sys.modules['data'], 'load'), 'too late'\n"
    )
    report = lean(job("import early", libraries={"early": early}))
    assert rows(report, "kept") == [("data.py", 2, "import early")]
    assert "AssertionError: too late" in report["kept"][0]["reason"]
    assert saved(report) == pytest.approx(60, abs=2)


@pytest.mark.slow
def test_a_cut_that_changes_only_the_results_is_found_and_dropped(job):
    peek = "import sys\ndef sees(name):\n    return name[::-1] in vars(sys)['modu' + 'les']\n"
    libraries = {"plugin": library("plugin"), "peek": peek}
    report = lean(job("import plugin, peek", "peek.sees('nigulp')", libraries))
    assert rows(report, "kept") == [("data.py", 2, "import plugin")]
    assert report["kept"][0]["reason"] == "without it, the results differ"
    assert saved(report) == pytest.approx(60, abs=2)


@pytest.mark.parametrize(
    ("result", "verdict", "said"),
    [
        ("__import__('os').getpid()", "unrepeatable", "only the parts that do repeat"),
        ("None", "empty", "sent nothing to compare"),
    ],
)
@pytest.mark.slow
def test_results_that_prove_nothing_are_not_called_the_same(job, result, verdict, said):
    project = job(result=result)
    assert lean(project)["results"] == verdict
    text = project.run("lean", *JOB).flat
    assert said in text
    assert "are the same" not in text


@pytest.mark.slow
def test_pins_hold_and_the_users_choices_outlast_a_second_write(job):
    project = job(
        "import other\n    import third  # importweight: keep",
        libraries={n: library(n) for n in ("other", "third")},
    )
    lean(project, "--write")
    text = project.read("lean_workers.ini").replace("threads = on", "threads = off")
    pin = "imports =\n    data: import other  # Needed in epoch 3.\n"
    project.write({"lean_workers.ini": text.replace("imports =\n", pin).encode()})
    report = lean(project, "--write")
    assert [each["reason"] for each in report["kept"]] == ["it is pinned"] * 2
    assert pin in project.read("lean_workers.ini")
    assert "threads = off" in project.read("lean_workers.ini")
    assert project.read("train.py").count("import lean_workers") == 1
    result = project.python("train.py")
    assert [loads(result, name) for name in ("big", "other", "third")] == [1, 2, 2]


def test_the_first_versions_file_is_named_and_its_pins_are_carried_over(job):
    project = job("import other", libraries={"other": library("other")})
    project.write(
        lean_workers=FIRST_VERSION.read_bytes(),
        train=TRAIN.replace("import trainer", "import trainer, lean_workers"),
    )
    for command in (["train.py"], ["run", *JOB]):
        assert "from an earlier importweight" in project.run(*command).flat
    result = project.run("lean", "--write", *JOB)
    assert "from an earlier importweight" not in result.flat
    choices = project.read("lean_workers.ini")
    assert "    data: import other  # Needed in epoch 3.\n" in choices
    assert "    data: from csv import reader, writer as w\n" in choices
    after = project.python("train.py")
    assert (loads(after, "big"), loads(after, "other")) == (1, 2)


@pytest.mark.slow
def test_two_scripts_keep_their_own_choices(job):
    project = job(
        "def total(n):\n        return big.size()", stats=TRAIN.replace("data.load", "data.total")
    )
    for script in ("train.py", "stats.py"):
        lean(project, "--write", words=("--", sys.executable, script))
    train, stats = project.python("train.py"), project.python("stats.py")
    assert (loads(train, "big"), loads(stats, "big"), loads(stats, "charts")) == (1, 2, 1)
    assert "lean_workers:" not in train.err + stats.err


@pytest.mark.parametrize(
    "obstacle", ["foreign", "read-only", pytest.param("link", marks=pytest.mark.posix)]
)
def test_what_cannot_be_written_is_refused_before_the_job_starts(job, obstacle):
    project = job(
        train=TRAIN.replace("def main():\n", "def main():\n        open('started', 'w').close()\n")
    )
    path = project.root / "lean_workers.py"
    data = b"MINE = 1\n" if obstacle == "foreign" else FIRST_VERSION.read_bytes()
    if obstacle == "link":
        path.symlink_to(project.write(elsewhere=data).root / "elsewhere.py")
    else:
        path.write_bytes(data)
        path.chmod(0o444 if obstacle == "read-only" else 0o644)
    result = project.run("lean", "--write", *JOB)
    assert result.status == 2
    assert "--launch" in result.flat
    assert path.read_bytes() == data
    assert not (project.root / "started").exists()


def test_the_undo_works_for_a_script_in_a_package(job):
    project = job(__init__="")
    script = project.read("train.py")
    assert "delete the line that imports lean_workers" in project.run("lean", "--write", *JOB).flat
    assert loads(project.python("train.py"), "big") == 1
    kept = [row for row in project.read("train.py").splitlines() if "lean_workers" not in row]
    assert "\n".join(kept).split() == script.split()


@pytest.mark.slow
@pytest.mark.posix
def test_a_launcher_in_a_virtual_environment_is_never_edited(job):
    project = job()
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True
    )
    python = project.root / ".venv/bin/python"
    text = f"#!{python}\nimport sys\nsys.path.insert(0, {str(project.root)!r})\nfrom train import main\nif __name__ == '__main__':\n    main()\n"
    launcher = project.write({".venv/bin/acme-train": text}).root / ".venv/bin/acme-train"
    launcher.chmod(0o755)
    report = lean(project, "--write", words=("--", str(launcher)))
    assert report["files"] == ["lean_workers.py", "lean_workers.ini", "train.py"]
    assert launcher.read_text() == text
    assert loads(project.python(python=launcher), "big") == 1


def test_nothing_is_written_for_a_small_saving(job):
    project = job(result="big.size()", trainer="def fit(results):\n    print(list(results))\n")
    result = project.run("lean", "--write", *JOB)
    assert "nothing was written" in result.flat
    assert "big: the work may use it (data.py:8)" in result.flat
    assert "nothing more can be saved" in result.flat
    assert not (project.root / "lean_workers.py").exists()


@pytest.mark.posix
def test_forked_workers_have_nothing_to_save(job):
    project = job(train=TRAIN.replace('"spawn"', '"fork"'))
    result = project.run("lean", "--write", *JOB)
    assert "nothing to save" in result.flat
    assert "Next: importweight lean --write --start-method spawn --" in result.flat
    assert not (project.root / "lean_workers.py").exists()


def test_a_job_that_fails_is_incomplete(project):
    report = lean(project.write(train="raise SystemExit(5)\n"), "--start-method", "spawn", status=3)
    assert (report["complete"], report["results"], report["start_method"]) == (False, None, "spawn")


LOADERS = """
    import multiprocessing, torch
    from torch.utils.data import DataLoader

    class Endless(DataLoader):
        def __iter__(self):
            self.iterator = super().__iter__()
            yield from self.iterator

    class Slow(list):
        def __iter__(self):
            __import__("time").sleep(0.3)
            return super().__iter__()

    if __name__ == "__main__":
        multiprocessing.set_start_method("spawn")
        train = Endless([1.0, 2.0], num_workers=1)
        validate = Endless([3.0, 4.0], sampler=Slow([0, 1]), num_workers=2)
        for batch in train:
            {step}
"""


@pytest.mark.slow
def test_a_loader_that_starts_late_is_counted_beside_one_that_keeps_its_workers(project):
    report = lean(project.write(train=LOADERS.format(step="torch.nn.Linear(1, 1)(batch)")))
    assert [group["count"] for group in report["groups"]] == [1, 2]
    assert report["projection"]["before"]["workers"] == 3
    assert not report["may_have_more_groups"]


@pytest.mark.slow
def test_a_job_that_fails_before_it_trains_may_have_more_workers(project):
    screen = project.write(train=LOADERS.format(step="raise KeyError")).run("lean", *JOB).flat
    assert "any workers that it starts later were neither tried nor counted" in screen


def test_joblibs_workers_are_weighed_and_get_no_cure(project):
    work = "joblib.Parallel(2)(joblib.delayed(abs)(n) for n in range(8))"
    result = project.write(train=f"import joblib\nprint({work})").run("lean", "--write", *JOB)
    assert (result.status, "So no cure applies" in result.flat) == (0, True)
    assert not (project.root / "lean_workers.py").exists()


def test_work_that_cannot_be_pickled_fails_at_once(job):
    report = lean(job(train=TRAIN.replace("Pool(1)", "Pool(1, lambda: 0)")), status=3)
    assert [each["code"] for each in report["diagnoses"]] == ["unpicklable"]


@pytest.mark.posix
def test_ctrl_c_prints_what_is_known(job):
    # The second worker to import the script says so, and then takes its time.
    slow = "import os, time\nif os.path.exists(os.environ['SIGN']):\n    os.mkfifo(os.environ['SIGN'] + '2')\n    time.sleep(60)\n"
    project = job(
        "import slow",
        "slow.os.mkfifo(slow.os.environ['SIGN']) if index == 0 else 1",
        {"slow": slow},
    )
    sign = project.root.parent / "sign"
    command = [sys.executable, "-m", "importweight", "lean", *JOB]
    with subprocess.Popen(
        command,
        cwd=project.root,
        env=clean_environment(SIGN=str(sign)),
        stdout=subprocess.PIPE,
        text=True,
        # A test run in the background ignores the signal, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(sign.with_name("sign2").exists)
        process.send_signal(signal.SIGINT)
        text = process.communicate()[0]
    assert process.returncode == 130
    assert "The trial was interrupted." in text
    assert "One plain worker takes" in text


def test_launch_gives_the_job_its_input_and_status_and_reuses_the_trial(job):
    project = job(train=TRAIN + "        raise SystemExit(int(input()))\n")
    sources = {path: path.read_bytes() for path in project.root.glob("*.py")}
    for path in project.root.parent.rglob("*.py"):  # A file newer than the trial is not trusted.
        os.utime(path, (1e9, 1e9))
    first, second = (project.start("lean", "--launch", *JOB, input=b"9\n") for _ in range(2))
    assert (first.status, second.status) == (9, 9)
    assert first.out == second.out == "".join(f"{n}\n" for n in range(6))
    assert loads(first, "big") == loads(second, "big") == 1
    assert "as tried before" in second.flat
    assert "as tried before" not in first.flat
    assert {path: path.read_bytes() for path in project.root.glob("*.py")} == sources
    project.write(data=DATA.format(more="", result="-index"))
    assert "as tried before" not in project.start("lean", "--launch", *JOB, input=b"0\n").flat


def test_the_report_names_lean_where_fix_cannot_reach(job):
    project = job()
    text = project.run("train.py").flat
    assert "importweight lean --" in text
    assert "usual arguments" in text
    assert "usual arguments" not in project.run("train.py", "--", "--fold", "1").flat


def test_the_report_names_lean_for_a_library_of_which_a_worker_uses_a_part(job):
    libraries = {
        "acme/__init__.py": "from acme import ops\n__version__ = '1'\n",
        "acme/ops.py": heavy(30),
        "big": heavy(0),
        "charts": heavy(0),
    }
    project = job("import acme", "acme.__version__", libraries)
    text = project.run("train.py").flat
    assert "the parts of acme that a worker never uses" in text
    assert "Next: importweight lean --" in text
    assert saved(lean(project)) == pytest.approx(30, abs=2)


@pytest.mark.slow
def test_another_version_of_a_library_makes_workers_import_it(job):
    record = {
        "big-1.0.dist-info/METADATA": "Name: big\nVersion: 1.0\n",
        "big-1.0.dist-info/RECORD": "big.py,,\n",
    }
    project = job(libraries=record)
    lean(project, "--write")
    assert loads(project.python("train.py"), "big") == 1
    site = project.root.parent / "site"
    (site / "big-1.0.dist-info").rename(site / "big-1.1.dist-info")
    result = project.python("train.py")
    assert loads(result, "big") == 2
    assert "big is no longer version 1.0" in result.err


@pytest.mark.slow
@pytest.mark.linux
def test_the_vision_sample_comes_down_to_torch_alone(project, frameworks_python):
    project.copy_sample("vision").write(bare="import torch\n")
    folder = "datasets.ImageFolder(folder, augment)"
    both = f"{folder} + datasets.FakeData(16, (3, 48, 48), 2, augment)"
    project.write(train=project.read("train.py").replace(folder, both))
    plain = project.python("train.py", python=frameworks_python)
    report = lean(project, "--write", words=("--", frameworks_python, "train.py"))
    assert report["results"] == "same"
    floor, _ = project.real_worker("bare.py", python=frameworks_python)
    assert mib(report, report["after"]) <= 1.05 * floor / MIB
    assert plain.out.count("loss") == 8
    cured = project.python("train.py", python=frameworks_python)
    assert cured.out == plain.out
    assert "lean_workers:" not in cured.err


def test_a_lookup_that_keeps_every_import_is_named(job):
    project = job()
    project.write(data=DATA.format(more="", result="__import__('gib'[::-1]).__name__"))
    text = project.run("lean", *JOB).flat
    assert "since it looks up modules or globals by names that it works out (data.py:" in text


def test_check_notices_each_way_in_which_the_saving_is_lost(job):
    project = job()
    lean(project, "--write")
    assert project.run(*CHECK).status == 0
    assert project.run(*CHECK, env={"LEAN_WORKERS": "0"}).status == 1
    forbid = ("check", "train.py", "--forbid", "big")
    assert project.run(*forbid).status == 0
    result = project.write(data=DATA.format(more="", result="big.size()")).run(*forbid)
    assert result.status == 1
    assert "the work in data.py may now use something that is skipped" in result.flat
    result = project.write(data=DATA.format(more="SIZE = 3", result="index")).run(*CHECK)
    assert result.status == 1
    assert "the top level of data.py has changed" in result.flat


@pytest.mark.slow
def test_check_notices_a_change_that_only_the_parent_runs(job):
    project = job()
    lean(project, "--write")
    assert project.run(*CHECK).status == 0
    assert project.write(trainer="import absent\n").run(*CHECK).status == 3


def test_check_names_lean_where_fix_cannot_meet_the_budget(job):
    result = job().run(*CHECK)
    assert result.status == 1
    assert "Next: importweight lean " in result.flat


def test_check_does_not_name_lean_for_a_server(job):
    project = job()
    project.run("run", "--save", "job.json", *JOB)
    assert "Next: importweight lean " in project.run("check", "job.json", *CHECK[2:]).flat
    project.write({"job.json": project.read("job.json").replace('"Pool"', '"uvicorn"')})
    result = project.run("check", "job.json", *CHECK[2:])
    assert result.status == 1
    assert "importweight lean" not in result.flat
