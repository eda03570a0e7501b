"""Which line, or which file, a finding names."""

import pytest
from crashlog.composed import EXITED, HANDLER, LOGS, SCRIPT, WAITING, traceback
from crashlog.provoked import Case, provoke
from support.interpreters import find_python

from importweight.crashlog.explain import explain_text

BUS = "RuntimeError: DataLoader worker (pid 7) is killed by signal: Bus error."
HANDLES = "ValueError: need at most 63 handles, got a sequence of length 70\n"


def blamed(log):
    finding = explain_text(log).findings[0]
    return finding.file, finding.line


def test_not_the_line_that_a_signal_interrupted():
    log = traceback([*SCRIPT, "net.py:forward", "+torch/nn/linear.py:forward", HANDLER], BUS)
    assert blamed(log) == (None, None)
    assert not any("net.py" in quote.text for quote in explain_text(log).findings[0].evidence)
    assert blamed(log + EXITED) == ("fit.py", 11)


def test_not_the_line_of_an_unrelated_error():
    bus = "ERROR: Unexpected bus error encountered in worker.\n"
    assert blamed(bus + traceback(["cache.py:read"], "KeyError: 1")) == (None, None)
    assert blamed(bus + traceback(WAITING, "KeyboardInterrupt")) == (None, None)


def test_not_the_standard_library_of_a_frozen_program():
    def frozen(*files, source=""):
        frames = (f'  File "{file}", line 5, in run\n{source}' for file in files)
        return "".join(["Traceback (most recent call last):\n", *frames, HANDLES])

    assert blamed(frozen("threading.py", "asyncio\\events.py")) == (None, None)
    assert blamed(frozen("tool.py", "contextlib.py")) == ("tool.py", 5)
    assert blamed(frozen("code/fit.py", source="    pool.map(f, x)\n")) == ("code/fit.py", 5)


@pytest.mark.parametrize("version", ["3.6", "3.11", "3.15"])
@pytest.mark.parametrize("module", ["queue", "socket"])
def test_the_file_that_hides_a_standard_module(module, version):
    case = Case("shadowed-module", "spawn.Queue()", files=((f"{module}.py", "SIZE = 1\n"),))
    log = provoke(case, find_python(version))
    finding = explain_text(log).findings[0]
    assert (finding.code, finding.line) == (case.code, None), log
    assert finding.file.rpartition("/")[2] == f"{module}.py"
    assert f"Rename `{module}.py`" in finding.cure


@pytest.mark.parametrize(("own", "codes"), [("signal", ["shadowed-module"]), ("signals", [])])
def test_a_name_that_a_library_misses_counts_only_if_the_hiding_file_exists(own, codes):
    log = (
        "Process SpawnProcess-1:\nTraceback (most recent call last):\n"
        '  File "/env/lib/python3.11/site-packages/psutil/_psposix.py", line 52, in <module>\n'
        "AttributeError: module 'signal' has no attribute 'Signals'\n"
    )
    findings = explain_text(log, own_modules=[own]).findings
    assert [each.code for each in findings if each.code == "shadowed-module"] == codes


def test_a_hiding_file_that_ran_is_named_by_its_path():
    assert blamed(LOGS["shadowed-module"]["its own code fails"])[0].endswith("queue.py")
