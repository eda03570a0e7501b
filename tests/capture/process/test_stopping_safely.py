"""However we end, the job ends too, and nothing else does."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from support.jobs import run, script
from support.leftovers import is_gone
from support.projects import GUARD, clean_environment
from support.waiting import wait_until

from importweight.capture.process.running_command import RunningCommand
from importweight.capture.process.workspace import workspace

pytestmark = pytest.mark.posix

BUSY = """
    import multiprocessing as mp, os, time

    def work(n):
        open(f"pid{os.getpid()}", "w").close()
        time.sleep(600 * n)

    if __name__ == "__main__":
        try:
            result = mp.get_context("fork").Pool(12).map_async(work, range(12), 1)
            while not result.ready():
                print("waiting")
                time.sleep(0.005)
        finally:
            open("saved", "w").close()
"""
COMMAND_LINE = ["-m", "importweight", "run", "--", sys.executable, "train.py"]
API = [
    "-c",
    "import sys, importweight.capture.live.job as j; j.capture(j.Command((sys.executable, 'train.py')), j.Watcher())",
]


@pytest.fixture
def started():
    """Processes that a test caused to exist. Those that it leaves are ended."""
    processes = []
    yield processes
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def start_busy_job(project, started, arguments):
    project.write(train=BUSY)
    (project.root / "temp").mkdir()
    tool = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=project.root,
        env=clean_environment(TMPDIR=str(project.root / "temp")),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    started.append(psutil.Process(tool.pid))
    wait_until(lambda: len(list(project.root.glob("pid*"))) == 12)
    started += started[0].children(recursive=True)
    return tool


def leftovers(project, started):
    files = [*project.root.glob("saved"), *project.root.glob("temp/*")]
    return files + [each for each in started if not is_gone(each.pid)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "name"), [(COMMAND_LINE, "SIGINT"), (COMMAND_LINE, "SIGTERM"), (API, "SIGINT")]
)
def test_a_held_key_does_not_interrupt_the_stopping(project, started, arguments, name):
    tool = start_busy_job(project, started, arguments)
    while tool.poll() is None:
        tool.send_signal(getattr(signal, name))
        time.sleep(0.002)
    errors = tool.communicate()[1]
    assert leftovers(project, started) == []
    if arguments is not API:
        assert tool.returncode == 130
        assert re.fullmatch(rb"Files: pid\d+ and 11 more are new.\n", errors)


def test_an_interrupt_during_an_ordinary_stop_comes_after_it(project, monkeypatch):
    suspend = psutil.Process.suspend

    def interrupted(process):
        suspend(process)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(psutil.Process, "suspend", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            pytest.raises(KeyboardInterrupt),
            workspace({}) as folder,
            RunningCommand(["sh", "-c", "sleep 600 & wait"], folder, folder, os.environ) as job,
        ):
            wait_until(lambda: len(job.alive(search=True)) == 2)
            processes = job.alive()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert [is_gone(each.pid) for each in processes] == [True, True]
    assert not folder.exists()


def test_when_we_are_killed_the_guard_ends_the_job(project, started):
    tool = start_busy_job(project, started, COMMAND_LINE)
    tool.kill()
    tool.communicate()
    wait_until(lambda: all(is_gone(each.pid) for each in started))
    assert leftovers(project, started) == []


HELD = """
    import sys
    from importweight.probe.live.live import Live
    from importweight.probe.loader import Probe
    live = Live(Probe(sys.argv[1]))
    print("held", flush=True)
    live.hold()
    print("went on")
"""


def hold_in(project, folder, started):
    """It has a session of its own, with one bystander in its group."""
    command = ["sh", "-c", 'sleep 600 >/dev/null & echo $!; exec "$@"', "sh", sys.executable]
    held = subprocess.Popen(
        [*command, project.write(held=HELD).root / "held.py", folder],
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    started += [psutil.Process(held.pid), psutil.Process(int(held.stdout.readline()))]
    assert held.stdout.readline() == b"held\n"
    return held


def test_a_held_process_that_nobody_will_kill_ends_only_itself(project, started):
    code = "from importweight.capture.process.workspace import workspace\nwith workspace(dict(results=1)) as f: input(f'{f}\\n')"
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=clean_environment(TMPDIR=str(project.root)),
    ) as supervisor:
        held = hold_in(project, supervisor.stdout.readline().decode().strip(), started)
        supervisor.kill()
    assert (held.communicate()[0], held.returncode) == (b"", 1)
    assert not is_gone(started[-1].pid)


def test_a_held_process_that_was_not_the_jobs_goes_on(project, started):
    with workspace({"results": 1}) as folder:
        held = hold_in(project, folder, started)
    assert (held.communicate()[0], held.returncode) == (b"went on\n", 0)


SERVER = """
    read -r line < requests
    "$1" -c 'import time; time.sleep(600)' &
    echo $$ $! $("$1" -c "$2") > served.part
    mv served.part served
    wait
"""
DETACHING = "import subprocess as s, sys; print(s.Popen([sys.executable, '-c', 'import time; time.sleep(600)'], stdout=s.DEVNULL, start_new_session=True).pid)"


def test_a_shared_daemon_is_spared_with_all_that_it_started(project, started):
    """The server does as tmux does: it detaches, and starts programs when it is asked to."""
    detach = f"import subprocess as s, sys; s.Popen(['sh', 'server.sh', sys.executable, {DETACHING!r}], start_new_session=True)"
    body = (
        f"import subprocess\nsubprocess.run([sys.executable, '-c', {detach!r}])\n"
        "open('requests', 'w').write('start\\n')\n"
        "while not os.path.exists('served'): time.sleep(0.01)\n"
        "mp.Pool(1).apply(abs, [1])"
    )
    os.mkfifo(project.root / "requests")
    project.write({"server.sh": SERVER}, work="", train=script(body))
    run(project)
    pids = list(map(int, project.read("served").split()))
    started += [psutil.Process(pid) for pid in pids if not is_gone(pid)]
    assert [each.pid for each in started if each.status() != psutil.STATUS_STOPPED] == pids
    assert len(pids) == 3


@pytest.mark.linux
def test_the_leader_keeps_its_id_until_the_job_has_been_stopped():
    with workspace({}) as folder:
        command = ["sh", "-c", "echo $$; exit 7"]
        with RunningCommand(command, folder, folder, os.environ) as job:
            wait_until(lambda: job.status is not None and job.output)
            leader = psutil.Process(int(job.output))
            assert (job.status, leader.status()) == (7, psutil.STATUS_ZOMBIE)
        assert (job.status, leader.is_running()) == (7, False)


def test_without_waitid_the_session_is_still_ended(project, monkeypatch):
    monkeypatch.delattr(os, "waitid", raising=False)
    code = "import os\nos.system('sleep 600 & echo $! > pid')\nos._exit(7)"
    assert "status 7" in project.write(train=code + GUARD).measure().failure.message
    assert is_gone(int(project.read("pid")))


def test_a_process_that_psutil_cannot_read_is_still_ended(project, monkeypatch):
    def fail(process):
        raise SystemError("returned a result with an exception set")

    monkeypatch.setattr(psutil.Process, "environ", fail)
    monkeypatch.setattr(psutil.Process, "cmdline", fail)
    body = "open('pid', 'w').write(str(os.getpid()))\nmp.Pool(1).apply(abs, [1])"
    assert run(project.write(work="", train=script(body)), "--start-method", "spawn")["complete"]
    assert is_gone(int(project.read("pid")))
