"""Measuring leaves every old file as it was, and loses nothing that another program writes."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from textwrap import dedent

import psutil
import pytest
from support.leftovers import is_gone
from support.projects import GUARD, MIB, clean_environment
from support.waiting import wait_until

from importweight.capture.process.put_back import put_back
from importweight.capture.process.running_command import RunningCommand
from importweight.capture.process.workspace import starter, workspace

OLD = {"train.log": b"epoch 1\n", "history.csv": b"loss\n", "out/best.pt": b"trained"}
CARELESS = """
import logging, os, shutil, sys, time
logging.basicConfig(filename="history.csv")
logging.warning("started")
log = open("train.log", "w")
shutil.rmtree("out")
os.mkdir("out")
"""
# The script waits in the middle of its imports, until the test has had its turn.
PAUSE = """
import os, time
open("paused", "w").close()
while not os.path.exists("resume"):
    time.sleep(0.01)
"""


def contents(project, names=OLD):
    return {name: (project.root / name).read_bytes() for name in names}


def names_in(project):
    files = (path for path in project.root.rglob("*") if path.is_file())
    return {path.relative_to(project.root).as_posix() for path in files if path.suffix != ".pyc"}


@contextmanager
def paused(project, *arguments):
    """importweight as a process, with its job at PAUSE. It has a temporary folder of its own."""
    temporary = project.root.parent / "temporary"
    temporary.mkdir(exist_ok=True)
    with subprocess.Popen(
        [sys.executable, "-m", "importweight", *(arguments or ["train.py"])],
        cwd=project.root,
        env=clean_environment(TMPDIR=str(temporary)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as tool:
        try:
            wait_until((project.root / "paused").exists)
            yield tool
        finally:
            (project.root / "resume").touch()
            tool.errors = tool.communicate()[1]


@pytest.mark.parametrize("ending", ["", "1 / 0", "os._exit(3)"])
def test_old_files_are_put_back_however_the_script_ends(project, python, ending):
    project.write(OLD, train=CARELESS + ending + GUARD)
    result = project.run("train.py", "--python", python)
    assert contents(project) == OLD
    assert names_in(project) == {*OLD, "train.py"}
    assert "Files: put back history.csv and 2 more.\n" in result.err


def test_they_are_put_back_after_a_timeout(project):
    project.write(OLD, train=CARELESS + "time.sleep(600)" + GUARD)
    assert project.run("train.py", "--timeout", "1").status == 3
    assert contents(project) == OLD


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "train.py", "--max-worker", "1GiB"],
        ["why", "logging", "train.py"],
        ["fix", "train.py"],
        ["run", "--", sys.executable, "train.py"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_each_command_puts_them_back_and_says_so(project, arguments):
    result = project.write(OLD, train=CARELESS + GUARD).run(*arguments)
    assert contents(project) == OLD
    assert "Files: put back history.csv and 2 more." in result.err


def test_all_lists_what_was_put_back_what_is_new_and_what_was_unfinished(project):
    script = "open('out/words.txt', 'w').write('all')\npart = open('part.bin', 'w')"
    result = project.write(OLD, train=CARELESS + script + GUARD).run("train.py", "--all")
    assert result.err.splitlines()[1:] == [
        "  put back: history.csv",
        "  put back: out/best.pt",
        "  put back: train.log",
        "  new: out/words.txt",
        "  unfinished, so removed: part.bin",
    ]
    assert names_in(project) == {*OLD, "train.py", "out/words.txt"}


def test_a_script_that_writes_only_temporary_files_and_bytecode_gets_no_line(project):
    script = "import data, os, tempfile\ntempfile.mkstemp()\nopen(os.devnull, 'w').write('x')"
    assert project.write(data="", train=script + GUARD).run("train.py").err == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        "open('big', 'wb').write(b'new')",
        "open('big', 'ab').write(b'new')",
        "with open('big', 'r+b') as file: file.seek(5 << 20); file.write(b'new')",
        "with open('big', 'wb') as file: file.seek(999); file.write(b'new')",
        "os.remove('big')",
        "os.truncate('big', 0)",
        "open('part', 'w').close(); os.replace('part', 'big')",
    ],
)
def test_a_large_file_is_never_copied(project, change):
    data = os.urandom(MIB) * 8
    count = "import psutil\nprint('wrote', psutil.Process().io_counters().write_bytes >> 22)"
    script = f"import os\n{change}\n{'' if sys.platform == 'darwin' else count}{GUARD}"
    big = project.write({"big": data}, train=script).root / "big"
    number = big.stat().st_ino
    result = project.run("train.py", "--verbose")
    assert big.read_bytes() == data
    assert big.stat().st_ino == number
    assert "wrote 0" in result.err or sys.platform == "darwin"


@pytest.mark.posix
def test_a_file_comes_back_whose_folder_moved_while_its_removal_waited(project):
    script = """
        import os, sys
        folder = os.open("out", os.O_RDONLY)
        def move_first(frame, event, argument):  # As another process does that has the journal.
            if event == "call" and frame.f_code.co_name == "__enter__":
                sys.setprofile(None)
                os.rename("out", "moved")
        sys.setprofile(move_first)
        os.unlink("best.pt", dir_fd=folder)
        assert os.listdir("moved") == []
    """
    project.write(OLD, train=dedent(script) + GUARD)
    assert project.run("train.py").status == 0
    assert contents(project) == OLD


@pytest.mark.posix
def test_a_file_comes_back_that_was_renamed_while_open_and_then_cut(project):
    script = """
        import os
        with open("train.log", "ab") as log:
            os.rename("train.log", "moved.log")
            os.rename("history.csv", "train.log")
            log.truncate(2)
    """
    project.write(OLD, train=dedent(script) + GUARD)
    assert project.run("train.py").status == 0
    assert contents(project) == OLD


@pytest.mark.posix
def test_links_and_modes_come_back(project):
    script = "import os\nopen('latest', 'w').write('x')\nos.remove('latest')\nos.symlink('out', 'latest')\nos.chmod('history.csv', 0o400)"
    project.write(OLD, train=script + GUARD)
    (project.root / "latest").symlink_to("out/best.pt")
    mode = (project.root / "history.csv").stat().st_mode
    project.measure()
    assert contents(project) == OLD
    assert os.readlink(project.root / "latest") == "out/best.pt"
    assert (project.root / "history.csv").stat().st_mode == mode


@pytest.mark.slow
def test_numpy_and_torch_save_over_nothing(project):
    old = {"a.npy": b"one", "b.pt": b"two", "c.pt": b"three", "d.bin": b"four", "e.npz": b"five"}
    script = """
import numpy, pathlib, torch
numpy.save("a", numpy.arange(9999))
torch.save(torch.ones(3), "b.pt")
torch.serialization.save(obj=1, f=pathlib.Path("c.pt"))
numpy.ones(3).tofile("d.bin")
numpy.savez("e", numpy.ones(3))
assert torch.load("b.pt").sum() == 3 and numpy.load("a.npy")[-1] == 9998
"""
    assert project.write(old, train=script + GUARD).measure().complete
    assert contents(project, old) == old
    assert names_in(project) == {*old, "train.py"}


def test_a_log_that_the_script_only_writes_is_no_input_of_the_cache(project):
    project.write(OLD, train="open('train.log', 'w').close()" + GUARD)
    check = ["check", "train.py", "--max-worker", "1GiB"]
    for path in [*project.root.rglob("*"), project.root]:
        os.utime(path, (1e9, 1e9))
    assert "put back train.log" in project.run(*check).err
    project.write({"train.log": b"epoch 1\nepoch 2\n"})
    assert project.run(*check).err == ""


def test_a_file_that_native_code_changed_is_named(project):
    script = "import sqlite3\nsqlite3.connect('runs.db').execute('create table runs (loss)')"
    result = project.write({"runs.db": b""}, train=script + GUARD).run("train.py")
    assert "native code or another program changed runs.db" in result.err


def test_a_small_file_that_changed_through_a_map_is_kept_in_both_versions(project):
    script = "import mmap, time\nfile = open('train.log', 'r+b')\nview = mmap.mmap(file.fileno(), 0)\nview[:5] = b'EPOCH'\nview.flush()"
    project.write(OLD, train=script + GUARD)
    os.utime(project.root / "train.log", (1e9, 1e9))
    assert "Kept both" in project.run("train.py").err
    assert project.read("train.log.before-importweight") == "epoch 1\n"


def test_the_stand_ins_behave_like_what_they_replace(project, python):
    script = """
        import io, os, pickle, shutil, typing
        class Holder:
            opener, remover = open, os.remove
        class Raw(io.FileIO, io.RawIOBase):
            pass
        with Holder().opener("new.txt", "w") as file:
            assert (file.name, file.mode) == ("new.txt", "w")
            assert isinstance(file.buffer.raw, io.FileIO)
        with open("new.txt", "rb", 0) as file:
            assert isinstance(file, io.FileIO) and not isinstance(file, Raw)
        open("new.txt", "w", encoding="cp437").write("closed at once, though a codec had to load")
        assert os.path.getsize("new.txt")
        Holder().remover("new.txt")
        assert pickle.loads(pickle.dumps([open, os.remove, io.FileIO])) == [io.open, os.remove, io.FileIO]
        assert shutil.rmtree.avoids_symlink_attacks == (os.name == "posix")
    """
    assert project.write(train=dedent(script) + GUARD).measure(python=python).failure is None


@pytest.mark.slow
@pytest.mark.parametrize("change", ["open('train.log', 'w')", "open('train.log', 'a')"])
@pytest.mark.parametrize("mode", ["ab", "r+b"])
def test_a_log_that_another_job_holds_open_loses_nothing(project, change, mode):
    script = f"log = {change}\nprint('#' * 20, file=log, flush=True)"
    project.write(OLD, train=script + PAUSE + GUARD)
    with open(project.root / "train.log", mode, buffering=0) as log:
        log.seek(0, os.SEEK_END)
        with paused(project):
            log.write(b"epoch 2\n")
        log.write(b"epoch 3\n")
    lines = project.read("train.log").replace("#", "").split()
    assert " ".join(lines) == "epoch 1 epoch 2 epoch 3"


@pytest.mark.parametrize(
    "change", ["log = open('train.log', 'w')", "import os; os.remove('train.log'); log = None"]
)
def test_both_are_kept_if_another_job_writes_to_the_name(project, change):
    later = "print('#' * 20, file=log, flush=True)"
    project.write(OLD, train=change + PAUSE + later + GUARD)
    with paused(project) as tool, open(project.root / "train.log", "ab") as log:
        log.write(b"epoch 2\n")
    assert project.read("train.log").startswith("epoch 2\n")
    assert project.read("train.log.before-importweight") == "epoch 1\n"
    assert "The earlier version is train.log.before-importweight." in tool.errors


def test_a_checkpoint_that_another_job_saves_meanwhile_stays(project):
    project.write(
        OLD, train=CARELESS + "open('out/best.pt', 'w').write('untrained')" + PAUSE + GUARD
    )
    with paused(project):
        project.write({"out/best.pt": b"better", "out/last.pt": b"last"})
    assert project.read("out/best.pt") == "better"
    assert project.read("out/last.pt") == "last"
    assert project.read("out/best.pt.before-importweight") == "trained"


@pytest.mark.posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_they_are_put_back_when_we_are_interrupted_or_killed(project, name):
    project.write(OLD, train=CARELESS + PAUSE + GUARD)
    with paused(project) as tool:
        tool.send_signal(getattr(signal, name))
        wait_until(lambda: not any((project.root.parent / "temporary").iterdir()))
    assert contents(project) == OLD


def test_the_next_command_puts_them_back_if_nobody_else_could(project):
    project.write(OLD, train=CARELESS + PAUSE + GUARD, other=GUARD)
    with paused(project, "fix", "train.py") as tool:
        processes = [psutil.Process(tool.pid), *psutil.Process(tool.pid).children(recursive=True)]
        for process in processes:
            process.suspend()
        for process in reversed(processes):
            process.kill()
        wait_until(lambda: all(is_gone(process.pid) for process in processes))
    assert project.read("train.log") == ""
    temporary = project.root.parent / "temporary"
    result = project.start("other.py", env={"TMPDIR": str(temporary)})
    assert contents(project) == OLD
    assert "Files: put back" in result.err
    assert list(temporary.iterdir()) == []


TRAINING = """
import multiprocessing, os
if __name__ == "__main__":
    os.remove("history.csv")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for step in range(6):
            pool.apply(abs, [step])
            open("out/best.pt", "w").write("step")
    print(os.environ.get("WANDB_MODE"))
"""


def test_what_training_writes_stays_and_what_came_before_is_put_back(project):
    project.write(OLD, train=TRAINING)
    result = project.run("run", "--results", "3", "--", sys.executable, "train.py")
    assert contents(project) == {**OLD, "out/best.pt": b"step"}
    assert result.err.startswith("The job will train.")


def test_a_job_that_runs_to_its_end_is_the_real_one(project):
    project.write(OLD, train=TRAINING)
    result = project.run("run", "--results", "all", "-v", "--", sys.executable, "train.py")
    assert not (project.root / "history.csv").exists()
    assert "None" in result.err


def test_trackers_are_turned_off(project, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "online")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://tracking.invalid")
    names = "WANDB_MODE", "COMET_START_ONLINE", "NEPTUNE_MODE", "MLFLOW_TRACKING_URI"
    script = f"import os\nprint(*map(os.environ.get, {names}))"
    result = project.write(train=script + GUARD).run("train.py", "--verbose")
    assert "disabled 0 offline file:" in result.err


ONE_WORKER = """
import os, subprocess, sys, time
open("made", "w").write("by the parent")
os.remove("history.csv")
work = "import os; open('made', 'w').close(); os.remove('train.log'); os.mkdir('new'); open('new/file', 'w').close()"
worker = subprocess.Popen([sys.executable, "-c", sys.argv[1] + ";" + work])
worker.wait()
print(worker.pid)
time.sleep(600)
"""


@pytest.mark.parametrize("remove_new", [True, False])
def test_one_worker_is_undone_while_its_parent_lives(project, remove_new):
    project.write(OLD, parent=ONE_WORKER)
    with workspace({"results": 0, "start_method": None, "roots": []}) as folder:
        (folder / "events").mkdir()
        start = starter(folder, "live")
        command = [sys.executable, "-c", start + "; import parent", start]
        with RunningCommand(command, folder, project.root, clean_environment()) as job:
            wait_until(lambda: job.output.endswith("\n"))
            put_back(folder, [int(job.output)], remove_new=remove_new)
            assert project.read("made") == "by the parent"
            assert project.read("train.log") == "epoch 1\n"
            assert (project.root / "new").exists() != remove_new
            assert not (project.root / "history.csv").exists()
    assert contents(project) == OLD
    new = ["made"] if remove_new else ["made", "new/file"]
    assert job.files.new == tuple(str(project.root / name) for name in new)
    assert job.files.put_back == tuple(str(project.root / n) for n in ["history.csv", "train.log"])
