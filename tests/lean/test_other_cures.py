"""Threads, data and start-up: each is read from inside real workers."""

import ast
import os
import sys

import pytest
from support.lean_programs import JOB, install
from support.projects import mib

TRAIN = """
    import multiprocessing, os, sys

    import numpy

    HELD = []

    def hold(array):
        HELD.append(array)

    def work(index):
        {work}

    def run(array):
        with multiprocessing.get_context("spawn").Pool(2, hold, (array,)) as pool:
            print(pool.map(work, range(2), 1))

    if __name__ == "__main__":
        {main}
"""
SUM = "return float(HELD[0][index::997].sum()), HELD[0].flags.f_contiguous, type(HELD[0]).__name__"
IS_MAPPED = "return HELD[0].base is not None and not HELD[0].flags.owndata and type(getattr(HELD[0].base, 'base', None)).__name__ == 'mmap'"
AS_NATIVE_CODE_SEES = (
    "read = ctypes.CDLL('ucrtbase' if os.name == 'nt' else None).getenv; read.restype = ctypes.c_char_p; "
    "value = read(b'OPENBLAS_NUM_THREADS'); return value and value.decode()"
)
NUMBERS = "numpy.arange(4 << 20, dtype='float64')"  # 32 MiB
MAPPED = "numpy.load('rows.npy', mmap_mode='r')"


def write(project, work, *main):
    project.write(train=TRAIN.format(work=work, main="; ".join(main)))
    assert project.python("-c", f"import numpy; numpy.save('rows.npy', {NUMBERS})").status == 0
    return project


def cure(report, name):
    return next(each for each in report["groups"][0]["cures"] if each["name"] == name)


def cured_like_plain(project, **options):
    plain = project.python("train.py", env={"LEAN_WORKERS": "0"})
    cured = project.python("train.py", **options)
    assert plain.status == 0, plain.err
    assert cured.out == plain.out, cured.err


def change_work(project, old, new):
    """An edit inside a function leaves the cures as they are."""
    return project.write(train=project.read("train.py").replace(old, new).encode())


@pytest.mark.posix
def test_a_large_array_is_shared_and_a_worker_that_writes_has_its_own(project):
    writes = "before = float(HELD[0][5]); HELD[0][5] = 5; HELD[0][6 + index] = -1; return before"
    write(project, writes, f"array = {NUMBERS}", "run(array)", "print(array[5:9])")
    report = project.report("lean", "--write", *JOB)
    assert mib(report, cure(report, "data")["saves"]) == pytest.approx(32, abs=2)
    cured_like_plain(project)
    assert change_work(project, writes, IS_MAPPED).python("train.py").out.startswith("[True, True]")


@pytest.mark.slow
def test_every_layout_and_every_change_arrives_as_in_a_plain_worker(project):
    arrays = [
        f"{NUMBERS}.reshape(2048, -1).T",
        f"{NUMBERS}[::2]",
        f"{NUMBERS}.astype('>f8')",
        MAPPED,
        f"{MAPPED}[12345:]",
        f"{MAPPED}[::3]",
        f"numpy.asarray({MAPPED})[7:]",
    ]
    changed = [f"array = {NUMBERS}", "run(array)", "array[997] = 0.5", "run(array)"]
    loop = f"[run(each) for each in ({', '.join(arrays)})]"
    write(project, SUM, loop, *changed)
    assert project.report("lean", "--write", *JOB)["written"]
    # The trial saw one place, so let the later pools count as that place too.
    choices = project.read("lean_workers.ini").replace("kind = pool", "kind = loader")
    project.write({"lean_workers.ini": choices.encode()})
    cured_like_plain(project)


@pytest.mark.linux
@pytest.mark.slow
def test_a_large_memmap_travels_as_its_file_unless_that_was_replaced(project):
    def make(name, last):
        return f"numpy.memmap({name!r}, 'u1', 'w+', shape=300 << 20)[-1] = {last}"

    work = "return int(HELD[0][-1]), HELD[0].size"
    swap = "len(sys.argv) > 1 and os.replace('other', 'rows')"
    mapped = "array = numpy.memmap('rows', mode='r')[12345:]"
    write(project, work, make("rows", 1), make("other", 2), mapped, swap, "run(array)")
    assert project.report("lean", "--write", *JOB)["written"]
    right = f"{[(1, (300 << 20) - 12345)] * 2}\n"
    assert project.python("train.py").out == right
    assert project.python("train.py", "replace").out == right
    change_work(project, work, "return '/rows' in open('/proc/self/maps').read()")
    assert project.python("train.py").out == "[True, True]\n"


@pytest.mark.posix
@pytest.mark.slow
def test_a_full_disk_gives_a_plain_copy_and_a_killed_job_leaves_no_file(project, tmp_path):
    import resource

    write(
        project,
        SUM,
        f"run({NUMBERS})",
        "sys.stdout.flush()",
        "len(sys.argv) > 1 and os.kill(os.getpid(), 9)",
    )
    assert project.report("lean", "--write", *JOB)["written"]
    cured_like_plain(
        project, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20,) * 2)
    )
    folder = tmp_path / "temporary"
    folder.mkdir()
    assert project.python("train.py", "die", env={"TMPDIR": str(folder)}).status == -9
    assert os.listdir(folder) == []


def test_a_worker_gets_its_share_of_threads_and_the_parent_keeps_all(project):
    work = "return int(numpy.arange(index + 2).sum())"
    write(
        project,
        work,
        "run(numpy.ones(1 << 21))",
        "print(repr(os.environ.get('OPENBLAS_NUM_THREADS')))",
    )
    report = project.report("lean", "--write", *JOB)
    assert cure(report, "threads")["is_on"]
    # numpy's OpenBLAS would keep 8 of 16 threads in each of the two workers.
    assert report["groups"][0]["windows_thread_bytes"] == (
        8 * 35 << 20 if sys.platform == "linux" else 0
    )
    # A program that the worker starts first, as `platform` does, must not end the cure.
    change_work(project, work, f"os.system('exit'); import ctypes; {AS_NATIVE_CODE_SEES}")
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    for variables, expected in [
        ({}, [[str(max(cpus // 2, 1))] * 2, None]),
        ({"OPENBLAS_NUM_THREADS": "3"}, [["3"] * 2, "3"]),
        ({"OMP_NUM_THREADS": "3"}, [[None] * 2, None]),
    ]:
        lines = project.python("train.py", env=variables).out.splitlines()
        assert list(map(ast.literal_eval, lines)) == expected


MEETING = """
    import multiprocessing, os, sys, time

    if __name__ != "__main__" and os.environ.get("MEET") == "die":
        os._exit(3)
    if __name__ != "__main__" and os.environ.get("MEET"):
        # Each worker waits, as it imports this, until the other has come as far.
        open("here%d" % os.getpid(), "w").close()
        while sum(name.startswith("here") for name in os.listdir()) < 2:
            time.sleep(0.01)

    import big, pool

    def plot():
        return big.size()

    if __name__ == "__main__":
        context = multiprocessing.get_context("spawn")
        rows = [str(n) for n in range(100000)]
        workers = pool.start(context, rows)
        for each in workers:
            each.join()
        print([each.exitcode for each in workers])
"""
# A library that starts its own workers, as those for environments and augmentation do.
POOL = """
    def work(rows, queue):
        queue.put(len(rows))

    def start(context, rows):
        start.queue = context.Queue()
        workers = [context.Process(target=work, args=(rows, start.queue)) for _ in range(2)]
        for each in workers:
            each.start()
        return workers
"""


def test_workers_start_side_by_side_and_one_that_dies_hangs_nothing(project, monkeypatch):
    install(project, monkeypatch, pool=POOL)
    project.write(train=MEETING)
    assert cure(project.report("lean", "--write", *JOB), "start")["is_on"]
    assert project.python("train.py", env={"MEET": "yes"}, timeout=120).out == "[0, 0]\n"
    assert project.python("train.py", env={"MEET": "die"}, timeout=120).out == "[3, 3]\n"


@pytest.mark.slow
@pytest.mark.posix
def test_the_memmap_sample_trains_although_no_plain_worker_can_start(project):
    import resource

    report = project.copy_sample("memmap_dataset").report("lean", "--write", *JOB)
    assert mib(report, report["before"]) - mib(report, report["after"]) == pytest.approx(
        5120, abs=20
    )
    # Linux counts a private mapping as data, so there is room for one, and not for pickling it.
    limit = (8 << 30,) * 2
    result = project.python(
        "train.py", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, limit)
    )
    assert result.out == "rows: 64\n", result.err
