"""Workers that grow or pile up as a job goes on, and the jobs that only look so."""

import re

import pytest
from support.jobs import finding, run, script
from support.projects import MIB, codes

ALL = ("--results", "all")
GROWING = """
KEPT = []
def decode(n):
    if {condition}:
        KEPT.append(b"x" * ({mib} << 20))
"""


def growing_job(condition="True", mib=1):
    head = GROWING.format(condition=condition, mib=mib)
    return script("with mp.Pool(1) as pool: list(pool.imap(decode, range(60)))", head)


@pytest.mark.parametrize("results", ["all", "40"])
def test_a_worker_that_grows_with_each_result(project, python, results):
    flags = ["--results", results, "--start-method", "spawn", "--limit", "600MiB"]
    report = run(project.write(train=growing_job()), *flags, "--save", "j.json", python=python)
    rate = report["groups"][0]["growth"]["per_result"][f"{report['metric']}_bytes"]
    assert rate == pytest.approx(MIB, rel=0.1)
    more = re.search(r"(\d+) more results", finding(report, "worker-growth")["message"])
    room = 600 * MIB - report["projection"]["total_bytes"]
    assert int(more[1]) == pytest.approx(room / MIB, rel=0.1)
    screen = project.run("j.json").flat
    assert "the job keeps growing" in screen
    assert "Memory is not the limit" not in screen


@pytest.mark.parametrize(
    ("condition", "mib"), [("n < 30", 2), ("n == 40", 60)], ids=["a full cache", "one step"]
)
def test_growth_that_ends_is_no_finding(project, condition, mib):
    report = run(project.write(train=growing_job(condition, mib)), *ALL)
    assert "worker-growth" not in codes(report)


def test_pools_that_pile_up(project):
    body = "kept = []\nfor _ in range(4):\n    kept.append(mp.Pool(2)); kept[-1].map(abs, range(39), 1)\n[(p.close(), p.join()) for p in kept]"
    report = run(project.write(work="", train=script(body)), *ALL)
    found = finding(report, "workers-pile-up")
    assert found["line"] == 6
    assert "6 idle workers" in found["message"]


@pytest.mark.parametrize(
    "body",
    [
        "for _ in range(4):\n    with mp.Pool(1) as pool: pool.map(abs, range(9))",
        "pools = [mp.Pool(1) for _ in range(4)]\n[pool.map(abs, range(9)) for pool in pools]",
        "pools = []\nfor _ in range(4):\n    pools.append(mp.Pool(1)); [pool.map(abs, range(30)) for pool in pools]",
    ],
    ids=["closed", "made together", "still used"],
)
def test_pools_that_are_closed_or_in_use_do_not_pile_up(project, body):
    assert "workers-pile-up" not in codes(run(project.write(work="", train=script(body)), *ALL))
