"""What a worker gets from its parent and should not, and what it lacks and should have."""

import os
import re

import pytest
from support.jobs import finding, run, script
from support.projects import MIB, codes, heavy

SPAWN = ("--start-method", "spawn")
FORK = ("--start-method", "fork")
FRAMES = """
    import multiprocessing as mp, os
    FILE = open("frames.bin", "rb", buffering=0)

    def reopen():
        global FILE
        FILE.close()
        FILE = open("frames.bin", "rb", buffering=0)

    def frame(n):
        return {read}

    if __name__ == "__main__":
        mp.Pool(2{initializer}).map(frame, {tasks}, 1)
"""
PLUGIN = """
    import importlib.util, multiprocessing as mp, sys

    if __name__ == "__main__":
        spec = importlib.util.spec_from_file_location("_plugin", "extras/steps.py")
        plugin = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(plugin)
        mp.Pool(1).map(plugin.shout, ["a"])
"""


def frames(project, read="FILE.seek(n), FILE.read(1)", initializer="", tasks="range(8)"):
    train = FRAMES.format(read=read, initializer=initializer, tasks=tasks)
    return project.write({"frames.bin": b"line\n" * 99}, train=train)


@pytest.mark.posix
def test_a_file_that_was_opened_before_the_fork(project, python):
    found = finding(run(frames(project), *FORK, python=python), "inherited-handle")
    assert (found["file"], found["line"]) == ("train.py", 10)


@pytest.mark.posix
@pytest.mark.parametrize(
    "variation",
    [
        {"initializer": ", reopen"},
        {"read": "os.pread(FILE.fileno(), 1, n)"},
        {"read": "len(n)", "tasks": "FILE"},
    ],
    ids=["opened again", "read at an offset", "only the parent reads"],
)
def test_a_file_whose_position_workers_do_not_share(project, variation):
    assert "inherited-handle" not in codes(run(frames(project, **variation), *FORK))


@pytest.mark.linux
@pytest.mark.parametrize(("cpu", "is_found"), [("cpus[0]", True), ("cpus[n]", False)])
def test_workers_that_are_bound_to_one_cpu(project, cpu, is_found):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    head = f"def bind(n): cpus = sorted(os.sched_getaffinity(0)); os.sched_setaffinity(0, [{cpu}])"
    body = "jobs = [mp.Process(target=bind, args=[n]) for n in (0, 1)]\n[j.start() for j in jobs]; jobs[0].join()"
    report = run(project.write(train=script(body, head)))
    assert ("workers-on-one-core" in codes(report)) == is_found


@pytest.mark.parametrize("flags", [[], pytest.param(["--results", "all"], marks=pytest.mark.slow)])
def test_a_module_that_exists_only_in_the_parent(project, python, flags):
    project.write({"extras/steps.py": "def shout(text): pass"}, train=PLUGIN)
    found = finding(run(project, *SPAWN, *flags, python=python, status=3), "missing-in-worker")
    assert found["message"].startswith("_plugin exists only in the parent")
    assert found["line"] == 7


@pytest.mark.parametrize(
    ("use", "severity"), [("config.RATES['a']", "error"), ("RATES.get('a')", "warning")]
)
def test_a_dict_that_only_the_guarded_code_fills(project, python, use, severity):
    head = f"import config; from config import RATES\ndef rate(n): return {use}"
    body = "RATES['a'] = 1\nmp.Pool(1).map(rate, [1])"
    project.write(config="import os\nRATES = {}", train=script(body, head))
    report = run(project, *SPAWN, python=python, status=3 if severity == "error" else 0)
    found = finding(report, "missing-in-worker")
    assert (found["severity"], found["file"], found["line"]) == (severity, "config.py", 2)
    assert "Only the parent fills RATES" in found["message"]


@pytest.mark.parametrize(
    ("work", "is_found"),
    [
        ("return RATES.get(n)", True),
        ("return RATES.setdefault(n, 2) if n > 1 else RATES.get(n)", False),
        ("return n", False),
    ],
    ids=["read", "a cache", "not read"],
)
def test_a_dict_of_the_scripts_counts_only_if_the_work_just_reads_it(project, work, is_found):
    body = "RATES['a'] = 1\nmp.Pool(1).map(rate, [1])"
    project.write(train=script(body, f"RATES = {{}}\ndef rate(n): {work}"))
    assert ("missing-in-worker" in codes(run(project, *SPAWN))) == is_found


def with_library(project, tmp_path, library, first_line="pass"):
    site = tmp_path / "site-packages"
    site.mkdir(exist_ok=True)
    (site / "imaging.py").write_text(library)
    body = f"{first_line}\nimport tiles\nmp.Pool(2).map(tiles.cut, range(9), 1)"
    project.write(tiles="import imaging\ndef cut(n): pass", train=script(body, "pass"))
    return {"PYTHONPATH": str(site)}


@pytest.mark.linux
@pytest.mark.slow
def test_the_advice_to_preload_saves_what_it_measured(project, tmp_path, python):
    flags = ("--start-method", "forkserver")
    report = run(project, *flags, python=python, env=with_library(project, tmp_path, heavy(30)))
    found = finding(report, "forkserver-preload")
    assert found["saves"]["private_bytes"] == pytest.approx(30 * MIB, rel=0.1)
    line = re.search(r"`multiprocessing(\.set_forkserver_preload.*?)`", found["message"])[1]
    # A large module of the standard library may be worth naming too, by the Python's version.
    assert re.fullmatch(r'\.set_forkserver_preload\(\["__main__", .*"imaging".*\]\)', line)
    env = with_library(project, tmp_path, heavy(30), f"mp{line}")
    after = run(project, *flags, python=python, env=env)
    promised = report["groups"][0]["worker"]["private_bytes"] - found["saves"]["private_bytes"]
    assert after["groups"][0]["worker"]["private_bytes"] == pytest.approx(promised, abs=MIB)
    assert "forkserver-preload" not in codes(after)


@pytest.mark.linux
def test_a_preload_that_breaks_the_job_is_not_advised(project, tmp_path):
    library = heavy(30) + "import os\nHOME = os.getpid()"
    env = with_library(project, tmp_path, library)
    project.write(tiles="import imaging, os\ndef cut(n): assert imaging.HOME == os.getpid()")
    report = run(project, "--start-method", "forkserver", env=env)
    assert "forkserver-preload" not in codes(report)


@pytest.mark.linux
def test_spawned_workers_get_a_note_that_promises_no_figure(project, tmp_path):
    report = run(project, *SPAWN, env=with_library(project, tmp_path, heavy(30)))
    found = finding(report, "forkserver-preload")
    assert (found["severity"], found["saves"]) == ("note", None)
    assert 'set_start_method("forkserver")' in found["message"]
