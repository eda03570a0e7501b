"""The failures that only a real job shows, each beside its cure."""

import json
import sys

import pytest
from support.jobs import finding, run, script
from support.projects import MIB, codes

linux = pytest.mark.linux
SPAWN = ("--start-method", "spawn")
TORCH = "import torch; from torch.utils.data import DataLoader"
HOLDER = "class Holder:\n    def __init__(self, **parts): vars(self).update(parts)\ndef use(dataset): pass"


def sending(value):
    return script(f"p = mp.Process(target=use, args=[{value}]); p.start(); p.join()", HOLDER)


def assert_cured(project):
    report = run(project, "--results", "all", command=["cured.py"])
    assert [each for each in report["findings"] if each["severity"] != "note"] == []


@linux
@pytest.mark.slow
def test_a_5_gib_memmap_is_diagnosed_under_a_3_gib_cap(project):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))

    report = run(project.copy_sample("memmap_dataset"), status=3, preexec_fn=cap)
    found = report["findings"][0]
    assert (found["code"], found["file"], found["line"]) == ("large-payload", "train.py", 32)
    assert "dataset.data is 5.0 GiB" in found["message"]
    part = report["groups"][0]["payload"][0]
    assert (part["path"], part["bytes"]) == ("dataset.data", pytest.approx(5 << 30, abs=1024))
    assert report["projection"]["parent_bytes"] < 500 * MIB
    assert_cured(project)


@linux
@pytest.mark.parametrize("flags", [[], ["--results", "all"]])
@pytest.mark.slow
def test_a_pool_of_tensors_is_stopped_before_it_hangs(project, flags):
    report = run(project.copy_sample("tensor_pool"), *flags, command=["main.py"], status=3)
    found = finding(report, "descriptor-limit")
    assert (found["severity"], found["file"], found["line"]) == ("error", "main.py", 18)
    assert "3,000; the limit is 1,024" in found["message"]
    if flags:
        assert_cured(project)


@linux
@pytest.mark.parametrize("flags", [[], ["--results", "all"]])
@pytest.mark.slow
def test_a_sender_that_ends_too_soon(project, flags):
    report = run(project.copy_sample("early_sender"), *flags, command=["main.py"], status=3)
    found = finding(report, "sender-gone")
    assert (found["file"], found["line"]) == ("main.py", 14)
    assert "sender-gone" not in codes(run(project, *flags, command=["cured.py"]))


def test_a_payload_is_weighed_by_attribute(project, python):
    value = "Holder(size=3, inner=Holder(blob=b'x' * (40 << 20)), names=[str(n) * 9 for n in range(99999)])"
    report = run(project.write(train=sending(value)), *SPAWN, python=python)
    (group,) = report["groups"]
    sizes = {part["path"]: part["bytes"] / MIB for part in group["payload"]}
    assert sizes["dataset.inner.blob"] == pytest.approx(40, abs=0.1)
    assert 4 < sizes["dataset.names"] < 6
    assert group["payload_bytes"] / MIB == pytest.approx(sum(sizes.values()), abs=0.1)
    assert finding(report, "large-payload")["severity"] == "warning"


def test_an_array_is_stopped_short_of_the_limit(project):
    project.write(train=sending("Holder(data=__import__('numpy').zeros(200 << 20, 'uint8'))"))
    report = run(project, *SPAWN, "--limit", "600MiB", status=3)
    assert "dataset.data is 200 MiB" in finding(report, "large-payload")["message"]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("Holder(a=1, steps=[abs, lambda x: x])", "dataset.steps[1] holds a lambda"),
        (
            "Holder(db=Holder(lock=__import__('threading').Lock()))",
            "dataset.db.lock holds a _thread.lock",
        ),
        ("Holder(file=open(__file__))", "dataset.file holds a _io.TextIOWrapper"),
    ],
)
def test_what_cannot_be_pickled_is_named(project, python, value, words):
    report = run(project.write(train=sending(value)), *SPAWN, python=python, status=3)
    found = finding(report, "unpicklable")
    assert (words in found["message"], found["line"]) == (True, 6)


def test_a_lambda_given_to_a_pool(project):
    report = run(project.write(work="", train=script("mp.Pool(1).map(lambda x: x, [1])")), status=3)
    assert "function holds a lambda" in finding(report, "unpicklable")["message"]


@pytest.mark.parametrize(
    ("guarded", "use"),
    [
        ("def gone(n): pass", "mp.Pool(2).map(gone, [1])"),
        ("class gone: pass", "p = mp.Process(target=id, args=[gone()]); p.start(); p.join()"),
        ("gone = 1", "mp.Pool(2).map(read, [1])"),
    ],
)
def test_what_exists_only_under_the_guard(project, python, guarded, use):
    text = f"import multiprocessing as mp\ndef read(n): return gone\nif __name__ == '__main__':\n    {guarded}\n    {use}"
    report = run(project.write(train=text), *SPAWN, python=python, status=3)
    found = finding(report, "missing-in-worker")
    assert (found["line"], found["message"].startswith("gone exists only")) == (4, True)


@linux
@pytest.mark.slow
def test_tensors_in_a_payload_are_counted_past_the_limit(project):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))\n"
    text = sending("Holder(rows=[__import__('torch').ones(2) for _ in range(900)])")
    report = run(project.write(train=limit + text), *SPAWN, status=3)
    message = finding(report, "descriptor-limit")["message"]
    assert ("dataset.rows holds 900 tensors" in message, "256" in message) == (True, True)


@linux
@pytest.mark.slow
def test_batches_against_shared_memory_and_restarts(project):
    body = "loader = DataLoader([torch.ones(1 << 18)] * 8, batch_size=4, num_workers=1, prefetch_factor=3, persistent_workers=bool(sys.argv[1:]))\nfor _ in 'ab': list(loader)"
    project.write(train=script(body, TORCH))
    report = run(project, *SPAWN, "--results", "all", "--save", "job.json")
    (group,) = report["groups"]
    assert (group["count"], group["started"]) == (1, 2)
    assert finding(report, "worker-respawn")["saves"]["seconds"] == group["startup_seconds"]
    assert "shared-memory-limit" not in codes(report)
    trace = json.loads(project.read("job.json"))
    trace["machine"]["shared_memory_bytes"] = 64 * MIB
    project.write({"job.json": json.dumps(trace)})
    message = finding(project.report("job.json", "--workers", "8"), "shared-memory-limit")[
        "message"
    ]
    assert message.startswith("24 batches of 4.0 MiB are on their way at once, 96 MiB")
    cured = run(project, *SPAWN, "--results", "all", command=["train.py", "persistent"])
    assert "worker-respawn" not in codes(cured)


@pytest.mark.slow
@linux
@pytest.mark.parametrize(
    ("names", "copies"),
    [("[str(n) * 9 for n in range(900_000)]", True), ("bytes(range(256)) * (1 << 18)", False)],
)
def test_reading_a_long_list_copies_it_under_fork(project, names, copies):
    head = "def read(dataset):\n    for _ in dataset[::1 if type(dataset) is list else 999]: pass\n    return b'x' * (70 << 20)"
    body = f"names = {names}\np = mp.Process(target=read, args=[names]); p.start(); p.join()"
    report = run(
        project.write(train=script(body, head)), "--start-method", "fork", "--results", "all"
    )
    assert ("copy-on-read" in codes(report)) == copies
    assert not copies or "reading dataset" in finding(report, "copy-on-read")["message"]


@pytest.mark.parametrize("pool", ["mp.Pool(1)", "futures.ProcessPoolExecutor(1)"])
def test_a_result_that_is_held_back_must_still_be_picklable(project, pool):
    head = "from concurrent import futures\ndef count(n): return dict(default=lambda: 0)"
    project.write(train=script(f"list({pool}.map(count, [1]))", head))
    assert project.python("train.py").status == 1
    found = finding(run(project, *SPAWN, status=3), "unpicklable")
    assert "result holds a lambda" in found["message"]


def test_a_result_may_hold_the_builtins(project):
    head = "def load(n):\n    exec('rate = 0.1', cfg := {})\n    return cfg"
    project.write(train=script("mp.Pool(1).map(load, [1])", head))
    assert run(project, *SPAWN)["complete"]


def test_an_initializer_that_raises_is_named_with_its_line(project):
    project.write(train=script("mp.Pool(1, start).map(abs, [1])", "def start(): open('absent')"))
    failure = run(project, *SPAWN, status=3)["failure"]
    assert (failure["line"], "FileNotFoundError" in failure["message"]) == (2, True)


def test_a_parent_that_runs_out_of_memory_while_it_pickles(project):
    head = "class Scans:\n    def __reduce__(self): return bytes, (bytearray(2 ** 60),)"
    project.write(train=script("mp.Process(target=id, args=[Scans()]).start()", head))
    for flags in ([], ["--results", "all"]):
        result = project.run("run", *SPAWN, *flags, "--", sys.executable, "train.py")
        assert "large-payload at train.py:5" in result.flat
        assert "0 workers" not in result.flat


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "can_be_shared"),
    [("numpy.zeros(40 << 20, 'uint8')", True), ("bytes(40 << 20)", False)],
)
def test_lean_is_the_cure_only_for_a_payload_of_arrays(project, data, can_be_shared):
    project.write(train="import numpy\n" + sending(f"Holder(data={data})"))
    message = finding(run(project, *SPAWN), "large-payload")["message"]
    assert ("importweight lean --write --" in message) == can_be_shared


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("_share_filename_: only available on CPU", "device-tensor"),
        ("this codec is only available on CPU", "unpicklable"),
    ],
)
def test_a_tensor_on_a_device_is_named_as_explain_names_it(project, error, code):
    tensor = f"class Tensor:\n    def __reduce__(self): raise RuntimeError({error!r})"
    body = "p = mp.Process(target=use, args=[Holder(mean=Tensor())]); p.start(); p.join()"
    project.write(train=script(body, f"{HOLDER}\n{tensor}"))
    report = run(project, *SPAWN, "--save", "job.json", status=3)
    assert [each["code"] for each in report["findings"]] == [code]
    assert "dataset.mean holds" in finding(report, code)["message"]
    assert "for the parent. The workers could not be weighed." in project.run("job.json").flat
