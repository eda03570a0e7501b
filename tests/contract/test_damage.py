"""Damaged traces and probe records end in a message, never in a traceback of ours."""

import copy
import json
import random
import sys
from collections import Counter

import pytest
from support.jobs import script
from support.projects import GUARD, REPOSITORY, heavy

import importweight
from importweight import UsageError
from importweight.capture import records
from importweight.capture.live import job
from importweight.capture.live.command import Command
from importweight.capture.live.roster import Roster
from importweight.capture.watcher import Watcher
from importweight.cli import execute
from importweight.storage.traces import LARGEST_TRACE, decode_trace

FIXTURES = REPOSITORY / "tests" / "fixtures" / "v1"
ODD = [
    None,
    -1,
    0,
    1,
    7,
    -3,
    10**6,
    2**62,
    -(2**62),
    10**400,
    1e308,
    "",
    "a.b",
    "train.py",
    "__mp_main__",
    "\x1b[2J",
    [],
    {},
]
COMMANDS = [
    [],
    ["--tree", "--format", "markdown"],
    ["why", "big"],
    ["diff", "t.json"],
    ["graph", "-o", "g.dot"],
    ["graph", "-o", "g.html"],
]


def places(value, path=()):
    yield path
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, child in children:
        yield from places(child, (*path, key))


def damage(document, chance):
    """One field, chosen so that the long lists of modules and edges do not crowd the rest out."""
    document = copy.deepcopy(document)
    top = chance.choice(
        [*document, *["sources"] * 6, *["job", "modules"] * 3 * bool(document["job"])]
    )
    *path, last = chance.choice(list(places(document[top], (top,))))
    holder = document
    for key in path:
        holder = holder[key]
    alike = [each for each in ODD if type(each) is type(holder[last])]
    if chance.random() < 0.15:
        del holder[last]
    else:
        holder[last] = chance.choice(alike if alike and chance.random() < 0.9 else ODD)
    return document


@pytest.mark.parametrize("file", ["trace.json", "live-trace.json"])
@pytest.mark.slow
def test_a_trace_with_a_wrong_field(project, monkeypatch, file, seeds):
    monkeypatch.chdir(project.root)
    document, statuses = json.loads((FIXTURES / file).read_text()), set()
    for seed in seeds(120):
        chance = random.Random(seed)
        project.write({"t.json": json.dumps(damage(document, chance))})
        statuses.add(execute([*chance.choice(COMMANDS), "t.json"]))
    assert {0, 2} <= statuses <= {0, 2, 3}


def test_a_trace_whose_script_is_not_its_main_file(project):
    document = json.loads((FIXTURES / "trace.json").read_text())
    document["modules"][-1][0] = "__mp_main__"
    assert project.write({"t.json": json.dumps(document)}).report("t.json")["complete"]


@pytest.mark.parametrize("size", [0, -1, -(2**40)])
@pytest.mark.parametrize("file", ["trace.json", "live-trace.json"])
def test_a_worker_of_no_size_passes_no_budget(project, file, size):
    document = json.loads((FIXTURES / file).read_text())
    arguments = ["check", "t.json", "--max-worker", "1MiB"]
    assert project.write({"t.json": json.dumps(document)}).run(*arguments).status == 1
    worker = (document["job"] or document)["worker"]
    worker["commit_bytes" if document["job"] else "private_bytes"] = size
    result = project.write({"t.json": json.dumps(document)}).run(*arguments)
    assert (result.status, "damaged trace" in result.flat) == (2, True)


def test_a_trace_with_wrong_bytes(seeds):
    data = (FIXTURES / "trace.json").read_bytes()
    for seed in seeds(200):
        chance = random.Random(seed)
        at = chance.randrange(len(data) - 2)
        with pytest.raises(UsageError, match=r"t\.json is"):
            decode_trace(
                data[:at] + chance.choice([b"", b"\0" + chance.randbytes(9) + data[at:]]), "t.json"
            )


def test_the_limits_on_size_and_nesting(project):
    with (project.root / "big.json").open("wb") as file:
        file.truncate(LARGEST_TRACE + 1)
    project.write({"deep.json": '{"format":"importweight-trace","x":' + "[" * 200_000})
    for name, words in (("big.json", "limit"), ("deep.json", "damaged")):
        result = project.run(name)
        assert (result.status, words in result.flat) == (2, True)


def test_a_number_of_workers_that_no_float_holds(project):
    result = project.run(FIXTURES / "trace.json", "--workers", "9" * 400)
    assert (result.status, "Workers must be" in result.flat) == (2, True)


def test_a_pickle_is_not_run(project):
    result = project.write({"t.trace": b"cos\nmkdir\n(S'ran'\ntR."}).run("t.trace")
    assert (result.status, (project.root / "ran").exists()) == (2, False)


def damage_records(monkeypatch, seed, rate):
    """A record's kind and its place among its kind decide its fate, however the reads fall."""
    read, seen = records.RecordReader.of_process, Counter()

    def damaged(reader, pid):
        found = read(reader, pid)
        for record in (each for each in found if each != ["done"]):
            seen[key := (reader, pid, record[0])] += 1
            chance = random.Random(f"{seed} {record[0]} {seen[key]}")
            if chance.random() < rate:
                at = chance.randrange(len(record))
                odd = str(chance.choice([*ODD, "nan", "end"]))
                record[at : at + chance.choice([1, 1, 9])] = [odd]
        return found

    monkeypatch.setattr(records.RecordReader, "of_process", damaged)


def test_a_lazy_name_whose_line_is_damaged(project, monkeypatch):
    split = records.split_records

    def damaged(data):
        found = split(data)
        for at in reversed([at for at, each in enumerate(found) if each[0] == "begin"]):
            found.insert(at + 1, ["lazy", found[at][1], "no number", "package", "name"])
        return found

    monkeypatch.setattr(records, "split_records", damaged)
    assert project.write(train="import json" + GUARD).measure().failure.kind == "records"


def test_a_negative_limit_on_descriptors_is_damage():
    roster = Roster()
    roster.feed([(1, [["result", "8", "0", "0", "-1"]])])
    assert roster.damaged
    assert roster.processes[0].result is None


@pytest.mark.slow
def test_a_replay_with_damaged_records(project, monkeypatch, seeds):
    project.write(big=heavy(3), train="import json, big\nX = big.size()" + GUARD)
    complete = set()
    for seed in seeds(15):
        with monkeypatch.context() as patch:
            damage_records(patch, seed, 0.2)
            complete.add(importweight.analyze(project.measure()).complete)
    assert False in complete


@pytest.mark.slow
@pytest.mark.posix
def test_a_live_job_with_damaged_records(project, monkeypatch, seeds):
    """One worker with one task, so that no race decides which records there are."""
    project.write(work="", train=script("p = mp.Pool(1)\np.apply(abs, [1])\np.close()\np.join()"))
    command = Command((sys.executable, "train.py"), "spawn", None, 20, None, project.root)
    complete = set()
    for seed in seeds(8):
        with monkeypatch.context() as patch:
            damage_records(patch, seed, 0.1)
            try:
                complete.add(importweight.analyze(job.capture(command, Watcher()).trace).complete)
            except UsageError:
                complete.add(False)
    assert False in complete
