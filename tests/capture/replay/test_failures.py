"""Scripts that misbehave: a clear message, a partial report, and nothing left behind."""

import os
import signal
import subprocess
import sys
import tempfile
import time

import psutil
import pytest
from support.leftovers import is_gone
from support.projects import GUARD, clean_environment, heavy, mib, row

posix = pytest.mark.posix


@pytest.fixture(autouse=True)
def private_temporary_folder(tmp_path, monkeypatch):
    folder = tmp_path / "t"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not os.listdir(folder)


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("raise ValueError('bad rate')", "exception", "ValueError: bad rate"),
        ("import absent_library", "missing-module", "--python"),
        ("import sys; sys.exit(0)", "exit", "exited"),
        ("import os; os._exit(0)", "exit", "status 0"),
        ("import argparse; argparse.ArgumentParser().error('x')", "exit", "after `--`"),
        ("name = input('Name? ')", "input", "asked for input"),
        ("import time; time.sleep(600)", "timeout", "--timeout"),
        ("while True: pass", "timeout", "--timeout"),
        pytest.param("import ctypes; ctypes.string_at(0)", "crash", "SIGSEGV", marks=posix),
        pytest.param(
            "x = [b'x' * (9 << 20) for _ in range(300)]", "memory", "512 MiB", marks=posix
        ),
    ],
)
def test_a_failure_names_its_line_and_keeps_what_was_measured(project, line, kind, words):
    project.write(big=heavy(20), train=f"import big\n{line}" + GUARD)
    timeout = (8 if sys.platform == "win32" else 2) if kind == "timeout" else 60
    report = project.analyze(timeout=timeout, limit="512MiB")
    failure = report["failure"]
    assert (failure["kind"], failure["file"], failure["line"]) == (kind, "train.py", 2)
    assert words in failure["message"]
    assert (report["complete"], report["projection"]["verdict"] == "fits") == (False, False)
    assert mib(report, row(report, 1)["loaded"]) == pytest.approx(20, abs=2)


def test_a_hang_in_a_library_names_the_users_line_and_the_module(project):
    project.write(
        {"site-packages/slow.py": "import time\ntime.sleep(600)"}, helper="\n\nX = 1\nimport slow"
    )
    project.write(train="import sys; sys.path.append('site-packages')\nimport helper" + GUARD)
    failure = project.measure(timeout=8 if sys.platform == "win32" else 2).failure
    assert (failure.file, failure.line, "importing slow" in failure.message) == (
        "helper.py",
        2,
        True,
    )


@pytest.mark.parametrize("file", ["train", "helper"])
def test_a_syntax_error_names_its_place(project, file):
    project.write(train="import helper" + GUARD).write(**{file: "x = 1\ndef broken(:\n"})
    failure = project.measure().failure
    assert (failure.kind, failure.file, failure.line) == ("syntax", f"{file}.py", 2)


def test_a_wrong_entry_is_no_pass(project):
    trace = project.write(data="", train=GUARD).measure(entries=["data:Missing"])
    assert (trace.failure.kind, "data:Missing" in trace.failure.message) == ("entry", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "import os; os.chdir(os.path.dirname(os.getcwd()))",
        "print('x' * 30_000_000)",
        "import sys; sys.stdout.close(); sys.stderr = None",
        "import threading, time; threading.Thread(target=time.sleep, args=[600]).start()",
        "import atexit, os; atexit.register(os.mkdir, os.path.abspath('saved'))",
        "import tempfile; tempfile.mkdtemp(); tempfile.mkstemp()",
        "import os; os.write = os.getpid = None",
        pytest.param("import os; os.fork() or __import__('json')", marks=posix),
    ],
)
def test_odd_habits_do_not_spoil_the_measurement(project, line):
    report = project.write(big=heavy(20), train=f"{line}\nimport big" + GUARD).analyze()
    assert report["complete"], report["failure"]
    assert mib(report, row(report, 2)["loaded"]) == pytest.approx(20, abs=2)
    assert not (project.root / "saved").exists()


@posix
def test_records_never_land_in_a_file_that_reuses_our_descriptor(project):
    script = "import os\nos.closerange(0, 256)\nfiles = [open(f'own{n}', 'w') for n in range(9)]"
    # A new file that is still open is removed afterwards, so each gets a second name.
    script += "; [os.link(file.name, file.name + '-link') for file in files]\n"
    report = project.write(big=heavy(20), train=script + "import big" + GUARD).analyze()
    assert mib(report, row(report, 4)["loaded"]) == pytest.approx(20, abs=2)
    assert [path.read_text() for path in project.root.glob("own*")] == [""] * 9


SLEEPER = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
SPAWNING = """
import os, subprocess, sys, time
subprocess.Popen([sys.executable, "-c", {code!r}])
while not (os.path.exists("pid") and os.path.getsize("pid")):
    time.sleep(0.01)
"""
DAEMON = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {SLEEPER!r}], start_new_session=True)"


@pytest.mark.parametrize("ending", ["", "os._exit(1)"])
@pytest.mark.parametrize("code", [SLEEPER, DAEMON], ids=["child", "daemon"])
def test_no_process_is_left(project, code, ending):
    project.write(train=SPAWNING.format(code=code) + ending + GUARD).measure()
    assert is_gone(int(project.read("pid")))


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupt_ends_the_job_with_status_130(project, private_temporary_folder, name):
    project.write(train=SPAWNING.format(code=SLEEPER) + "time.sleep(600)" + GUARD)
    tool = subprocess.Popen(
        [sys.executable, "-m", "importweight", "train.py"],
        cwd=project.root,
        env=clean_environment(TMPDIR=str(private_temporary_folder)),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while tool.poll() is None and not ((project.root / "pid").exists() and project.read("pid")):
        time.sleep(0.01)
    job = psutil.Process(tool.pid).children(recursive=True)
    tool.send_signal(getattr(signal, name))
    assert (tool.communicate()[1], tool.returncode) == (b"Files: pid is new.\n", 130)
    assert [is_gone(process.pid) for process in job] == [True] * 3  # With the guard.


def test_an_interrupt_that_lands_in_a_finalizer_is_not_lost(project):
    tool = """if True:
        import importweight.cli, importweight.render.progress as progress
        class Unlucky:
            def __del__(self): raise KeyboardInterrupt
        progress._Progress.idle = lambda self: Unlucky()
        importweight.cli.main(["train.py", "--timeout", "30"])
    """
    project.write(train="import time\ntime.sleep(600)" + GUARD)
    result = project.python("-c", tool)
    assert (result.status, result.err) == (130, "")


def test_a_second_interrupt_while_the_lost_one_is_repeated_prints_nothing(project):
    tool = """if True:
        import signal, sys, importweight.cli, importweight.render.progress as progress
        def press_again(frame, event, _):
            if event == "call" and frame.f_code is sys.unraisablehook.__code__:
                signal.raise_signal(signal.SIGTERM)
        class Unlucky:
            def __del__(self):
                sys.setprofile(press_again)
                raise KeyboardInterrupt
        progress._Progress.idle = lambda self: Unlucky()
        importweight.cli.main(["train.py", "--timeout", "30"])
    """
    project.write(train="import time\ntime.sleep(600)" + GUARD)
    result = project.python("-c", tool)
    assert (result.status, result.err) == (130, "")
