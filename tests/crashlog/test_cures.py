"""A cure names the switch of the framework, the system or the Python that failed."""

import pytest
from crashlog.composed import FEEDING, IMPORTING, LOGS, PAGING, traceback, windows
from crashlog.provoked import CASES, Case, provoke
from support.interpreters import find_python

from importweight.crashlog.explain import explain_text

NO_MAPPING = "RuntimeError: unable to mmap 64 bytes from file </torch_4_5>: Cannot allocate memory"
REDEFINED = "_pickle.PicklingError: Can't pickle <class 'a.B'>: it's not the same object as a.B"


@pytest.mark.parametrize(
    ("log", "switch"),
    [
        (LOGS["unsafe-fork"]["under a server that suspects memory"], '("spawn")'),
        (LOGS["frozen-program"]["click"], "freeze_support()"),
        (LOGS["missing-in-worker"]["Celery"], "--pool=solo"),
        (LOGS["worker-timeout"]["uvicorn"], "--timeout-worker-healthcheck"),
        (LOGS["worker-timeout"]["gunicorn"], "--timeout 120"),
        (LOGS["memory-limit"]["Ray's summary"], "num_cpus"),
        (LOGS["memory-limit"]["Ray's exception"], "num_cpus"),
        (LOGS["threads-forbidden"]["OpenBLAS"], "seccomp"),
        (traceback(FEEDING, NO_MAPPING), "vm.max_map_count"),
        (traceback(FEEDING, REDEFINED), "reload"),
        (LOGS["device-tensor"]["at the start"], "on the CPU"),
        (LOGS["socket-path-limit"]["the last line alone"], "TMPDIR"),
        (LOGS["shared-memory-manager"]["no answer"], "No firm cure"),
        (LOGS["inherited-handle"]["an archive"], "in each worker"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_the_switch_is_named_and_nothing_else_is_suspected(log, switch):
    (finding,) = explain_text(log).findings
    assert switch in finding.cure


def test_rays_kill_is_certain_and_its_count_is_not_the_jobs():
    explanation = explain_text(LOGS["memory-limit"]["Ray's summary"])
    assert (explanation.findings[0].confidence, explanation.workers) == ("certain", None)


@pytest.mark.parametrize(
    ("typed", "job"),
    [
        ("", "D:\\lab\\fit.py"),
        ("D:\\lab>python fit.py -c a.json\n", "fit.py -c a.json"),
        ("PS D:\\lab> python fit.py small --data D:\\sets\n", "fit.py small --data D:\\sets"),
        ('D:\\lab>python fit.py --name "first try"\n', 'fit.py --name "first try"'),
        ("I ran python fit.py and it broke\n", "fit.py"),
    ],
)
def test_error_1455_gets_lean_and_then_the_paging_file(typed, job):
    finding = explain_text(typed + windows(IMPORTING, PAGING)).findings[0]
    assert finding.cure.index("importweight lean") < finding.cure.index("sysdm.cpl")
    assert finding.cure_command == f"importweight lean --write -- python {job}"


@pytest.mark.parametrize(
    ("code", "name"),
    [("memory-limit", "at work"), ("native-threads", "OpenMP"), ("large-payload", "child first")],
)
def test_lean_is_the_first_cure_where_it_helps(code, name):
    finding = explain_text(LOGS[code][name]).findings[0]
    assert finding.cure.startswith("Put `importweight lean --write --`")
    assert finding.cure_command.startswith("importweight lean --write -- python ")


def test_lean_is_not_offered_where_it_cannot_help():
    table = traceback([*IMPORTING[:-2], "fit.py:<module>:TABLE = load()"], "MemoryError")
    for log in (table, LOGS["memory-limit"]["Ray's summary"], LOGS["unpicklable"]["rich"]):
        assert explain_text(log).findings[0].cure_command is None


def test_on_windows_the_gpu_is_said_to_count():
    cure = explain_text(windows(IMPORTING, PAGING)).findings[0].cure
    assert "GPU memory counts as commit" in cure
    assert "the parent will grow" in cure


def test_the_paging_file_is_offered_only_when_it_ran_out():
    assert "sysdm.cpl" in explain_text(LOGS["shared-memory-limit"]["Windows"]).findings[0].cure
    assert "sysdm.cpl" in explain_text(LOGS[None]["1455 in one process"]).notes[-1]
    finding = explain_text(traceback(IMPORTING, "MemoryError")).findings[0]
    assert "paging" not in finding.cure
    assert "GPU" not in finding.cure
    assert '`if __name__ != "__mp_main__":`' in finding.cure


def guarded(*lines):
    return "if __name__ == '__main__':\n" + "".join(f"    {line}\n" for line in lines)


LAMBDA = Case("unpicklable", guarded("mp.Process(target=lambda: 1).start()"))
NEW_DEFAULT = {
    "a lambda as the target": (LAMBDA, True),
    "no guard": (Case("missing-guard", "w = mp.Process(target=print); w.start(); w.join()"), True),
    "a lambda as a task, which fork pickles too": (
        Case("unpicklable", guarded("with mp.Pool(1) as pool: pool.apply(lambda: 1)")),
        False,
    ),
    "spawn by name": (CASES["lambda"], False),
    "spawn by name, in the worker": (CASES["global under the guard"], False),
}


@pytest.mark.linux
@pytest.mark.parametrize("name", NEW_DEFAULT)
def test_the_new_default_start_method_is_named_where_it_matters(name):
    case, matters = NEW_DEFAULT[name]
    log = provoke(case, find_python("3.15"))
    finding = explain_text(log).findings[0]
    assert finding.code == case.code, log
    assert ("Python 3.14" in finding.cause, '("fork")' in finding.cure) == (matters, matters), log


@pytest.mark.linux
def test_an_older_python_is_not_blamed_for_a_forkserver():
    case = LAMBDA._replace(source="mp.set_start_method('forkserver')\n" + LAMBDA.source)
    assert "3.14" not in explain_text(provoke(case, find_python("3.11"))).findings[0].message
