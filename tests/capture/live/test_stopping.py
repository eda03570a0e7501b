"""How a job ends, what it leaves, and what a trace may hold."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support.jobs import WORK, run, script
from support.leftovers import is_gone
from support.projects import GUARD, clean_environment, codes, mib, row

HANDLERS = """
    import atexit, multiprocessing as mp, os, signal, tempfile, time
    from multiprocessing import shared_memory

    def work(n):
        open(f"pid{{os.getpid()}}", "w").close()
        {work}

    def save(*args):
        open("saved", "w").close()

    if __name__ == "__main__":
        open(f"pid{{os.getpid()}}", "w").close()
        atexit.register(save)
        signal.signal(signal.SIGTERM, save)
        segment, lock = shared_memory.SharedMemory(create=True, size=99), mp.Lock()
        names = [tempfile.mkstemp()[1], "/dev/shm/" + segment.name]
        open("names", "w").write("\\n".join([*names, "/dev/shm/sem." + (lock._semlock.name or "/")[1:]]))
        try:
            mp.Pool(2).map(work, range(8))
        finally:
            save()
"""


def assert_nothing_left(project):
    pids = [int(path.name[3:]) for path in project.root.glob("pid*")]
    assert len(pids) > 1
    assert all(map(is_gone, pids))
    assert not any(map(os.path.exists, project.read("names").split("\n")))
    assert not (project.root / "saved").exists()


@pytest.mark.parametrize(
    ("work", "flags", "kind"),
    [
        ("pass", [], None),
        ("time.sleep(600)", ["--timeout", "12" if os.name == "nt" else "3"], "timeout"),
        ("raise ValueError", [], "exception"),
        ("os._exit(9)", [], "crash"),
        pytest.param(
            "x = [b'x' * (9 << 20) for _ in range(200)]; time.sleep(60)",
            ["--limit", "600MiB"],
            "memory",
            marks=pytest.mark.posix,
        ),
    ],
)
def test_no_handler_runs_and_nothing_is_left(project, work, flags, kind):
    project.write(train=HANDLERS.format(work=work))
    report = run(project, "--start-method", "spawn", *flags, status=3 if kind else 0)
    assert (report["failure"] or {}).get("kind") == kind
    assert (report["projection"]["verdict"] == "fits") == (kind is None)
    assert_nothing_left(project)


@pytest.mark.posix
def test_the_count_of_a_job_stopped_for_memory_comes_with_a_warning(project):
    project.write(train=HANDLERS.format(work="x = b'x' * (700 << 20); time.sleep(60)"))
    run(project, "--start-method", "spawn", "--limit", "600MiB", "--save", "job.json", status=3)
    assert "It was still growing" in project.run("job.json", "--limit", "90GiB").flat


@pytest.mark.posix
def test_ctrl_c_ends_the_job_and_no_bystander(project):
    project.write(train=HANDLERS.format(work="time.sleep(600)"))
    options = {"cwd": project.root, "env": clean_environment()}
    with subprocess.Popen(
        [sys.executable, "-c", "input()"], stdin=subprocess.PIPE, **options
    ) as other:
        tool = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "importweight",
                "run",
                "--start-method",
                "spawn",
                "--",
                sys.executable,
                "train.py",
            ],
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
        while tool.poll() is None and len(list(project.root.glob("pid*"))) < 3:
            time.sleep(0.02)
        job = psutil.Process(tool.pid).children(recursive=True)
        tool.send_signal(signal.SIGINT)
        assert tool.wait() == 130
        assert other.poll() is None
        other.communicate(b"\n")
    assert all(is_gone(process.pid) for process in job)
    assert_nothing_left(project)


def test_results_lets_the_job_go_on(project):
    body = "for n in mp.Pool(2).imap(abs, range(40)): open(f'step{n}', 'w').close()"
    report = run(project.write(work="", train=script(body)), "--results", "3")
    assert report["groups"][0]["results"]["count"] == 6
    assert 1 <= len(list(project.root.glob("step*"))) <= 4
    assert run(project, "--results", "all")["complete"]
    assert (project.root / "trained").exists()


@pytest.mark.parametrize(
    ("body", "words"), [("pass", "before it ended"), ("time.sleep(600)", "--timeout")]
)
def test_a_job_without_workers_is_told_so(project, body, words):
    project.write(work="", train=script(body))
    result = project.run(
        "run", "--timeout", "9" if os.name == "nt" else "2", "--", sys.executable, "train.py"
    )
    assert (result.status, "no workers" in result.flat, words in result.flat) == (3, True, True)
    assert "room for" not in result.flat


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "after `--`"),
        (["--", "train.py"], "Put `python` before"),
        (["--", sys.executable, "-I", "train.py"], "-I"),
        (["--", sys.executable, "-W", "ignore", "-uS", "train.py"], "-S"),
        (["--results", "0", "--", sys.executable, "train.py"], "--results"),
        pytest.param(
            ["--", "sh", "-c", f"{sys.executable} -E -c pass"],
            "nothing was measured",
            marks=pytest.mark.posix,
        ),
    ],
)
def test_a_job_that_cannot_be_watched_is_an_error(project, arguments, words):
    result = project.write(work="", train=script("pass")).run("run", *arguments)
    assert (result.status, words in result.flat) == (2, True)
    assert not (project.root / "trained").exists()


def test_the_job_sees_nothing_of_us(project, python):
    head = "import builtins\ndef seen(): return builtins.SITE, [m for m in ('torch', 'json', 'numpy') if m in sys.modules], sys.path"
    body = "mp.set_start_method('spawn')\nwith mp.Pool(1) as pool: open('out', 'w').write(repr([seen(), pool.apply(seen), sys.argv]))"
    project.write(
        {"site/sitecustomize.py": "import builtins\nbuiltins.SITE = 1"}, train=script(body, head)
    )
    env = {
        "PYTHONPATH": os.pathsep.join(
            filter(None, [str(project.root / "site"), os.getenv("PYTHONPATH")])
        )
    }
    assert project.python("train.py", "-x", python=python, env=env).status == 0
    plain = project.read("out")
    (project.root / "out").unlink()
    flags = ["--results", "all", "--start-method", "spawn"]
    run(project, *flags, command=["train.py", "-x"], python=python, env=env)
    assert project.read("out") == plain


def test_a_trace_holds_no_values(project):
    head = "def work(data): raise KeyError(os.environ['TOKEN'], data)"
    body = "secret = 'hun' + 'ter2'\nmp.Pool(1, len, [{secret: secret * 999}]).apply(work, [{secret: [secret] * 99999}])"
    project.write(train=script(body, head))
    for flags in ([], ["--results", "all"]):
        flags += ["--start-method", "spawn", "--save", "job.json"]
        report = run(project, *flags, env={"TOKEN": "hunter2"}, status=3)
        assert report["groups"][0]["payload"]
        assert "hunter2" not in project.read("job.json")


@pytest.mark.slow
def test_a_crash_is_read_as_explain_would(project):
    project.write(
        train="import multiprocessing as mp\nmp.get_context('spawn').Pool(2).map(abs, [1])"
    )
    for flags in ([], ["--results", "all"]):
        first = run(project, *flags, status=3)["findings"][0]
        assert (first["code"], first["file"], first["line"]) == ("missing-guard", "train.py", 2)


def test_a_pool_whose_worker_died_does_not_hang_to_the_end(project):
    project.write(work="", train=script("mp.Pool(1).apply(os._exit, [7])"))
    report = run(project, "--results", "all", status=3)
    assert "status 7" in report["failure"]["message"]


def test_a_module_started_by_a_wrapper(project):
    project.write(
        {"app/__init__.py": "", "app/train.py": script("mp.Pool(2).map(work.weigh, range(8))")}
    )
    project.write(
        work=WORK,
        outer="import subprocess, sys\nsubprocess.run([sys.executable, '-m', 'app.train'])" + GUARD,
    )
    report = run(project, "--start-method", "spawn", command=["outer.py"])
    assert (report["groups"][0]["file"], report["projection"]["ranks"]) == ("app/train.py", 1)
    assert mib(report, row(report, 2, "app/train.py")["loaded"]) == pytest.approx(30, abs=2)
    assert "missing-guard" not in codes(report)
