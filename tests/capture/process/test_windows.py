"""What only Windows has. These also run under Wine."""

import os
import subprocess
import sys
import time
import venv

import psutil
import pytest
from support.images import write_dll
from support.leftovers import is_gone
from support.projects import GUARD, MIB, REPOSITORY, Project, clean_environment, heavy, mib, row

from importweight.capture.experiment.messages import Alive, Mailbox
from importweight.capture.process.system import system
from importweight.probe.experiment import job

pytestmark = pytest.mark.windows

UNTOUCHED = """
    import ctypes
    allocate = ctypes.WinDLL("kernel32").VirtualAlloc
    allocate.restype = ctypes.c_void_p
    RESERVED = allocate(None, ctypes.c_size_t(300 << 20), 0x2000, 4)
    COMMITTED = allocate(None, ctypes.c_size_t(200 << 20), 0x3000, 4)
"""


def test_untouched_commit_is_charged_to_its_line(project):
    project.write(hog=UNTOUCHED, train="import string\nimport hog\ndef main(): hog" + GUARD)
    report = project.report()
    assert (report["metric"], report["projection"]["limit_source"]) == ("commit", "commit")
    assert mib(report, row(report, 2)["saves"]) == pytest.approx(200, abs=2)
    assert mib(report, row(report, 1)["saves"]) < 2
    assert mib(report, row(report, 5, "hog.py", "statements")["own"]) == pytest.approx(200, abs=2)
    assert (report["worker"]["private_bytes"] or 0) < 100 * MIB


def test_numpys_thread_pool_is_found(project):
    project.write(train="import numpy" + GUARD)
    report = project.report("train.py", "--verify", env={"OPENBLAS_NUM_THREADS": "2"})
    (found,) = [each for each in report["findings"] if each["code"] == "native-threads"]
    assert (found["line"], "OPENBLAS_NUM_THREADS=1" in found["message"]) == (1, True)
    assert mib(report, found["saves"]) > 20


def test_a_dlls_writable_section_is_charged_to_its_import(project):
    write_dll(
        project.root / "kernels.dll", {".nv_fatb": (40 * MIB, True), ".rdata": (30 * MIB, False)}
    )
    project.write(cuda="import ctypes, os\nDLL = ctypes.WinDLL(os.path.abspath('kernels.dll'))")
    report = project.write(train="import cuda" + GUARD).analyze()
    (found,) = [each for each in report["findings"] if each["code"] == "writable-sections"]
    assert "kernels.dll 40 MiB" in found["message"]
    assert "CUDA 11.7" in found["message"]
    assert mib(report, row(report, 1)["loaded"]) == pytest.approx(40, abs=3)


def test_a_venv_redirector_with_spaces_and_accents_and_a_cp1252_pipe(tmp_path):
    project = Project(tmp_path / "mon projet é 训练")
    venv.create(project.root / ".venv")
    project.write({"données.py": heavy(30)}, helper="import données\nprint('→ 训练')")
    project.write(train="import helper\ndef main(): helper" + GUARD)
    report = project.report(env={"PYTHONIOENCODING": ""})
    assert ".venv" in report["python"]["executable"]
    assert mib(report, row(report, 1, "helper.py")["saves"]) == pytest.approx(30, abs=2)
    result = project.run("train.py", env={"PYTHONIOENCODING": ""})
    assert (result.status, "-> donn" in result.out) == (0, True)


def test_a_conda_environment_gets_its_dll_folders(tmp_path):
    (tmp_path / "conda-meta").mkdir()
    path = system.environment(str(tmp_path / "python.exe"))["PATH"].split(os.pathsep)
    assert str(tmp_path / "Library" / "bin") in path


def test_the_job_object_ends_the_tree_even_if_we_are_killed(project):
    script = "import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(600)"
    project.write(train=script + GUARD)
    command = [sys._base_executable, "-m", "importweight", "train.py"]
    paths = os.pathsep.join(sys.path)
    env = clean_environment(PYTHONPATH=paths, TEMP=str(project.root), TMP=str(project.root))
    tool = subprocess.Popen(command, cwd=project.root, env=env)
    while tool.poll() is None and not ((project.root / "pid").exists() and project.read("pid")):
        time.sleep(0.05)
    tool.kill()
    tool.wait()
    pid, deadline = int(project.read("pid")), time.monotonic() + 30
    while not is_gone(pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert is_gone(pid)


def test_a_section_that_a_module_makes_is_charged_to_its_line_and_a_file_is_not(project):
    project.write({"data.bin": bytes(30 * MIB)}, block="import mmap\nB = mmap.mmap(-1, 90 << 20)")
    project.write(view="import mmap\nF = open('data.bin', 'r+b')\nV = mmap.mmap(F.fileno(), 0)")
    report = project.write(train="import block\nimport view" + GUARD).analyze()
    assert mib(report, row(report, 1)["loaded"]) == pytest.approx(90, abs=2)
    assert mib(report, row(report, 2)["loaded"]) < 2


def test_a_batch_file_that_passes_its_arguments_on(project):
    project.write({"shims/python.bat": f'@echo off\r\n"{sys.executable}" %*\r\n'.encode()})
    project.write(big=heavy(30), train="import big" + GUARD)
    report = project.analyze(python=str(project.root / "shims" / "python.bat"))
    assert mib(report, row(report, 1)["loaded"]) == pytest.approx(30, abs=2)


def test_a_job_that_windows_will_not_confine_is_not_run(project, monkeypatch):
    monkeypatch.setattr(system._kernel, "AssignProcessToJobObject", lambda job, process: 0)
    before = psutil.Process().children()
    project.write(train="open('ran', 'w')" + GUARD)
    result = project.run("run", "--", sys.executable, "train.py")
    assert (result.status, "refused it a Job Object" in result.flat) == (2, True)
    assert not (project.root / "ran").exists()
    assert set(psutil.Process().children()) <= set(before)


SYSTEM_POOL = """
    import ctypes, threading
    from importweight.probe.systems.windows import Meter
    meter, kernel = Meter(None), ctypes.WinDLL("kernel32")
    before, all_before, started = meter.threads(), meter.count_threads(), threading.Semaphore(0)
    work = ctypes.WINFUNCTYPE(ctypes.c_uint32, ctypes.c_void_p)(lambda _: started.release() or 0)
    kernel.QueueUserWorkItem(work, None, 0)
    started.acquire()
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    print(meter.threads() - before, meter.count_threads() > meter.threads())
"""


def test_the_threads_of_the_systems_own_pool_are_not_counted(project):
    assert project.write(pool=SYSTEM_POOL).python("pool.py").out == "1 True\n"


def test_a_classic_console_is_sent_no_escape_codes(project):
    """A pipe has no virtual terminal either, so rich takes it for one when colour is forced."""
    trace = REPOSITORY / "tests" / "fixtures" / "v1" / "trace.json"
    result = project.run(trace, env={"FORCE_COLOR": "1", "NO_COLOR": "", "TERM": ""})
    assert (result.status, "train.py" in result.out, "\x1b" in result.out) == (0, True, False)


def _hold_as_a_renaming_does(path):
    """A handle with the right to delete, beside which Python cannot open the file."""
    import _winapi

    delete, share_all = 0x10000, 7
    handle = _winapi.CreateFile(str(path), delete, share_all, 0, _winapi.OPEN_EXISTING, 0, 0)
    with pytest.raises(PermissionError):
        path.read_bytes()
    return lambda: _winapi.CloseHandle(handle)


def test_messages_from_a_job_wait_in_order_for_one_that_is_being_renamed(tmp_path):
    mailbox = Mailbox(tmp_path)
    for pid in (1, 2, 3):
        mailbox.write(f"news-{pid}", {"type": "alive", "pid": pid})
    let_go = _hold_as_a_renaming_does(tmp_path / "news-2")
    assert mailbox.new_messages() == [Alive(1)]
    let_go()
    assert mailbox.new_messages() == [Alive(2), Alive(3)]


def test_a_job_waits_for_a_message_that_is_being_renamed(tmp_path, monkeypatch):
    Mailbox(tmp_path).write("released", {"threads": 1})
    let_go = _hold_as_a_renaming_does(tmp_path / "released")
    monkeypatch.setattr(job, "_sleep", lambda seconds: let_go())
    tried = job.TriedJob.__new__(job.TriedJob)
    tried.folder = str(tmp_path)
    assert tried.read("released") == {"threads": 1}
