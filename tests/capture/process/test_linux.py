"""The machine's limits, read from fixture files and set as rlimits."""

import os

import pytest
from support.jobs import finding, script
from support.projects import GUARD, MIB, codes, heavy

pytestmark = pytest.mark.linux

MEMINFO = "MemAvailable: 8192000 kB\nSwapFree: 1024000 kB\nCommitLimit: 4096000 kB\nCommitted_AS: 1024000 kB"


def machine(project, cgroup="0::/\n", **files):
    from importweight.capture.process.linux import read_machine

    groups = {f"sys/fs/cgroup/{name}": str(text) for name, text in files.items()}
    project.write({"proc/meminfo": MEMINFO, "proc/self/cgroup": cgroup, **groups})
    found = read_machine(project.root)
    return (
        found.available_bytes / MIB,
        found.available_source,
        found.swap_bytes / MIB,
        found.commit_bytes,
    )


def test_ram_and_swap(project):
    assert machine(project, **{"memory.max": "max"}) == (8000, "ram", 1000, None)


def test_the_tightest_v2_ancestor_binds_and_its_cache_is_free(project):
    files = {
        "a/b/memory.max": 4000 * MIB,
        "a/b/memory.current": 100 * MIB,
        "a/memory.max": 2000 * MIB,
        "a/memory.current": 900 * MIB,
        "a/memory.stat": f"anon 5\ninactive_file {300 * MIB}\nactive_file {100 * MIB}\n",
        "a/memory.swap.max": 0,
    }
    assert machine(project, "0::/a/b\n", **files) == (1500, "cgroup", 0, None)


def test_v1_in_a_container_wins_over_an_empty_v2_line(project):
    files = {
        "memory/memory.limit_in_bytes": 1000 * MIB,
        "memory/memory.usage_in_bytes": 400 * MIB,
        "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {100 * MIB}\n",
        "memory/memory.memsw.limit_in_bytes": 1200 * MIB,
        "memory/memory.memsw.usage_in_bytes": 400 * MIB,
    }
    assert machine(project, "4:memory:/docker/abc\n0::/\n", **files) == (700, "cgroup", 200, None)


def test_commit_binds_only_under_strict_overcommit(project):
    project.write({"proc/sys/vm/overcommit_memory": "2\n"})
    assert machine(project)[3] == 3000 * MIB


def test_the_throttling_limit_binds_too(project):
    files = {"memory.max": 4000 * MIB, "memory.high": 1000 * MIB, "memory.current": 100 * MIB}
    assert machine(project, **files)[:2] == (900, "cgroup")


def test_v1_tells_the_limits_of_ancestors_that_cannot_be_seen(project):
    stat = f"hierarchical_memory_limit {1000 * MIB}\nhierarchical_memsw_limit {1200 * MIB}\n"
    files = {
        "memory/memory.limit_in_bytes": 2**63 - 4096,
        "memory/memory.usage_in_bytes": 400 * MIB,
        "memory/memory.memsw.usage_in_bytes": 400 * MIB,
        "memory/memory.stat": stat,
    }
    assert machine(project, "4:memory:/\n", **files) == (600, "cgroup", 200, None)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_ulimit_is_named_when_an_import_fails_under_it(project, name):
    import resource

    def limit():
        resource.setrlimit(getattr(resource, name), (700 * MIB,) * 2)

    project.write(train="import mmap\nBLOCK = mmap.mmap(-1, 900 << 20, mmap.MAP_PRIVATE)" + GUARD)
    assert "memory-limit" not in codes(project.report("train.py", "--workers", "1"))
    report = project.report("train.py", "--workers", "1", preexec_fn=limit, status=3)
    assert "lets each process map 700 MiB" in finding(report, "memory-limit")["message"]


def test_the_default_count_is_that_of_a_real_pool_on_one_cpu(project, python):
    confined = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    project.write(train=script("with mp.Pool() as pool: print(len(pool._pool))", "pass"))
    real = int(project.python("train.py", python=python, **confined).out)
    report = project.report("train.py", "--python", python, **confined)
    assert report["projection"]["workers"] == real


# Stands in for a kernel whose statm lags, by as much as 16 MiB.
LAGGING = """
    import os
    read, named = os.pread, os.uname()
    def pread(*arguments):
        size, resident, *rest = read(*arguments).split()
        return b" ".join([size, b"%d" % (int(resident) // 4096 * 4096), *rest])
    os.pread, os.cpu_count = pread, lambda: 128
    os.uname = lambda: type(named)([*named[:2], os.environ["RELEASE"], *named[3:]])
"""


@pytest.mark.parametrize(("release", "exact"), [("6.8.0-51-generic", True), ("6.16.1", False)])
def test_a_lagging_statm_is_corrected_on_the_kernels_that_have_one(project, python, release, exact):
    project.write({"site/sitecustomize.py": LAGGING}, big=heavy(8), train="import big" + GUARD)
    code = (
        "import importweight, os, sys; os.environ['PYTHONPATH'] = 'site'\n"
        "print(importweight.analyze(importweight.measure('train.py', python=sys.argv[1])).imports[0].loaded.private_bytes)"
    )
    loaded = int(project.python("-c", code, python, env={"RELEASE": release}).out)
    assert (loaded / MIB == pytest.approx(8, abs=1)) == exact
