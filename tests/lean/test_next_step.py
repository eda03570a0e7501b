"""`lean` ends in one next step, and taking that step does what it said."""

import re
import shlex
import sys

import pytest
from support.lean_programs import JOB, install, library
from support.projects import MIB

WORK = """
    import argparse
    import json
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    import big
    import farm
    {top}

    def load(index):
        return big.size()

    def main(batch=3):
        {main}

    if __name__ == "__main__":
        main()
"""
# It starts twice as many workers as it is asked for, under other names than the pool's own.
FARM = """
    import multiprocessing

    class Farm:
        def __init__(self, batch=1, hands=2):
            self.batch, self.hands = batch, hands

        def run(self, work):
            return _spread(work, self.batch, self.hands * 2)

    def _spread(work, chunk, size):
        with multiprocessing.Pool(size) as pool:
            return pool.map(work, range(8), chunk)

    def serve(works):
        processes = []
        for work in works:
            processes.append(multiprocessing.Process(target=work, args=(0,)))
            processes[-1].start()
        for process in processes:
            process.join()

    def serve_many(work, copies):
        serve([work for _ in range(copies)])
"""
POOL = "multiprocessing.Pool({}).map(load, range(8))"
FLAG = "p = argparse.ArgumentParser(); p.add_argument('-j', '--jobs', type=int, default=3); "
SPAWN = ("--start-method", "spawn")


@pytest.fixture
def job(project, monkeypatch):
    def write(main, top="", **files):
        install(project, monkeypatch, farm=FARM, big=library("big", 100))
        return project.write(files, train=WORK.format(main=main, top=top))

    return write


def words_of(result):
    """The arguments of the importweight command that a screen ends in."""
    return shlex.split(next_step(result), posix=sys.platform != "win32")[1:]


def next_step(result):
    (step,) = re.findall(r"Next: (.*)", " ".join(result.out.split()))
    return step


@pytest.mark.parametrize(
    ("main", "more", "step"),
    [
        (POOL.format(3), (), "set processes=2 at train.py:14"),
        ("n = 3; " + POOL.format("n"), (), "set n=2 at train.py:14"),
        (
            "list(ProcessPoolExecutor(3).map(load, range(8)))",
            (),
            "set max_workers=2 at train.py:14",
        ),
        ("farm.Farm(batch=2, hands=2).run(load)", (), "set hands=1 at train.py:14"),
        ("farm.Farm(batch=2).run(load)", (), "set hands=1 at train.py:14"),
        ("farm.serve_many(load, copies=3)", (), "set copies=2 at train.py:14"),
        (FLAG + POOL.format("p.parse_args().jobs"), (), "set --jobs 2 on the command line"),
        (
            FLAG + POOL.format("p.parse_args().jobs"),
            ("--jobs=4",),
            "set --jobs=2 on the command line",
        ),
        (
            POOL.format("json.load(open('conf.json'))['data']['readers']"),
            (),
            'set "readers": 2 at conf.json:2',
        ),
    ],
)
def test_the_count_is_spelled_as_the_user_spells_it(job, main, more, step):
    project = job(main, **{"conf.json": '{"data": {"batch": 3,\n"readers": 3}}'})
    result = project.run("lean", *SPAWN, "--limit", "400MiB", *JOB, *more)
    assert next_step(result) == f"{step}, so that the job fits."


def test_the_job_fits_with_the_count_that_is_given(job):
    project = job("farm.Farm(hands=3).run(load)")
    (edit,) = project.report("lean", *SPAWN, "--limit", "650MiB", *JOB)["fewer_workers"]
    assert edit["setting"] == "hands=2"
    project.write(train=project.read("train.py").replace("hands=3", edit["setting"]))
    report = project.report("lean", *SPAWN, "--limit", "650MiB", *JOB)
    now = report["projection"]["before"]
    assert (now["workers"], now["verdict"], report["fewer_workers"]) == (4, "fits", [])
    assert now["total_bytes"] + 2 * now["worker_bytes"] > 650 * MIB


def test_an_edit_that_outdates_the_trial_says_so(job):
    top = "import charts; WORKERS = 3"
    project = job("charts.size(); " + POOL.format("WORKERS"), top)
    step = next_step(project.run("lean", "--write", *SPAWN, "--limit", "420MiB", *JOB))
    line = int(re.match(r"set WORKERS=2 at train.py:(\d+)", step)[1])
    assert "WORKERS = 3" in project.read("train.py").splitlines()[line - 1]
    assert step.endswith("then run this again.")


def test_a_missing_guard_ends_in_the_command_that_adds_it(project):
    project.write(train="import multiprocessing as mp\n\nprint(mp.Pool(1).map(abs, [-1], 1))\n")
    guarded = project.run(*words_of(project.run("lean", *SPAWN, *JOB)))
    assert guarded.status == 0
    assert project.run(*words_of(guarded)).status == 0


@pytest.mark.linux
def test_a_project_that_is_prepared_for_windows_ends_in_a_run_with_lean_workers(job):
    project = job("charts.size(); " + POOL.format(1), "import charts")
    ran = project.run(*words_of(project.run("lean", "--write", *SPAWN, *JOB)))
    assert (ran.status, "This is the lean worker" in ran.flat) == (0, True)
