"""Real failures on old and new interpreters, as printed and as damaged."""

import importlib.util
import io
import os
import random

import pytest
from crashlog import damage
from crashlog.provoked import CASES, OTHER_CASES, TORCH_CASES, marked_line, provoke
from hypothesis import given, settings
from hypothesis import strategies as st
from support.interpreters import find_python

from importweight.crashlog.explain import explain_stream, explain_text


def runnable(cases):
    return {name: case for name, case in cases.items() if os.name == "posix" or not case.posix_only}


RUNNABLE = runnable(CASES)


def first_code(explanation):
    return explanation.findings[0].code if explanation.findings else None


@pytest.mark.parametrize("version", ["3.6", "3.11", "3.15"])
@pytest.mark.parametrize("name", RUNNABLE)
def test_names_the_cause_and_the_line(name, version):
    log = provoke(CASES[name], find_python(version))
    assert "Traceback" in log
    assert_explained(CASES[name], log)


@pytest.mark.parametrize("name", runnable(OTHER_CASES))
def test_other_layouts_and_directions(name):
    assert_explained(OTHER_CASES[name], provoke(OTHER_CASES[name]))


def assert_explained(case, log):
    explanation = explain_text(log)
    assert first_code(explanation) == case.code, log
    if line := marked_line(case):
        finding = explanation.findings[0]
        assert (finding.file.rpartition("/")[2], finding.line) == ("job.py", line)


@pytest.mark.posix
@pytest.mark.parametrize("name", TORCH_CASES)
@pytest.mark.slow
def test_dataloader_failures(name):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("torch is not installed")
    log = provoke(TORCH_CASES[name])
    assert first_code(explain_text(log)) == TORCH_CASES[name].code, log


@pytest.mark.parametrize("version", ["3.6", "3.11", "3.15"])
def test_chain_of_workers_that_fail_together(version):
    log = provoke(CASES["memory at import"], find_python(version))
    explanation = explain_text(log)
    assert [step.module for step in explanation.chain] == ["reports", "reports.tables", "atlas"]
    places = [(step.file, step.line) for step in explanation.chain]
    assert places[0] == ("job.py", marked_line(CASES["memory at import"]))
    # How the workers' output interleaves is up to the scheduler, and may part a frame from its text.
    if log.count("line 3, in <module>\n    import atlas") == 3:
        assert places[1:] == [("reports/__init__.py", 1), ("reports/tables.py", 3)]
    assert explanation.command.endswith(" --workers 3")


def one_of(table):
    return st.sampled_from(sorted(table))


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    name=one_of(RUNNABLE),
    terminal=one_of(damage.IN_THE_TERMINAL),
    way=one_of(damage.ON_THE_WAY),
    report=one_of(damage.IN_THE_REPORT),
    encoding=one_of(damage.ENCODINGS),
    newline=one_of(["\n", "\r\n"]),
)
def test_damage_leaves_the_cause(name, terminal, way, report, encoding, newline):
    log = damage.IN_THE_TERMINAL[terminal](provoke(CASES[name]))
    if way != "json lines":
        log = damage.IN_THE_REPORT[report](damage.ON_THE_WAY[way](log))
    else:
        log = damage.ON_THE_WAY[way](log)
    saved = log.replace("\n", newline).encode(encoding, "replace")
    assert first_code(explain_stream(io.BytesIO(saved), "log")) == CASES[name].code


@pytest.mark.parametrize("fold", damage.FOLDS)
@pytest.mark.parametrize("name", RUNNABLE)
def test_folded_lines_leave_the_cause(name, fold):
    log = damage.FOLDS[fold](provoke(CASES[name]))
    assert first_code(explain_text(log)) == CASES[name].code, log


@pytest.mark.parametrize(
    "name", ["no guard", "function under the guard", "global under the guard", "lambda"]
)
def test_interleaving_leaves_the_cause(name):
    for seed in range(25):
        log = damage.interleaved([provoke(CASES[name])] * (2 + seed % 5), random.Random(seed))
        assert first_code(explain_text(log)) == CASES[name].code, log
