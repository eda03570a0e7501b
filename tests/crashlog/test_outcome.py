"""What is said of a log with no finding, and of one that is a single message."""

import pytest
from crashlog.composed import (
    AT_EXIT,
    DIED,
    EXITED,
    FINALIZER,
    HANDLER,
    LOADING,
    LOGS,
    RAY,
    RECEIVING,
    SCRIPT,
    TERMINATED,
    ignored,
    traceback,
    uvicorn,
)

from importweight.crashlog.explain import explain_text
from importweight.render.markdown import write_markdown
from importweight.render.views.explanation import explanation_blocks

LEAKED = "UserWarning: resource_tracker: There appear to be 2 leaked semaphore objects\n"
STOPPED = "RuntimeError: DataLoader worker (pid 7) is killed by signal: {}."
HARMLESS = {
    "a lost tensor": LOGS[None]["a finalizer"],
    "a child's copy": ignored(FINALIZER, "AssertionError: can only test a child process"),
    "stopped by its loader": ignored([*FINALIZER, HANDLER], STOPPED.format("Terminated")),
    "stopped at exit": "Exception ignored in atexit callback: <function _exit_function>\n"
    + traceback(AT_EXIT, TERMINATED),
    "the same in an older Python, with shortened paths": "Error in atexit._run_exitfuncs:\n"
    + traceback(AT_EXIT, TERMINATED, lib=".../").replace("site-packages/", ""),
    "tokenizers": "The current process just got forked, after parallelism has already been used.",
}
OUTCOMES = {
    "no-failure": {
        "progress": LOGS[None]["a healthy run"],
        "counts of zero": "test error: 0.12\n40 passed, 0 failed\nno error\n",
        "the paging file's size": "RAM: 16 GB, paging file: 8 GB\n",
        "a list of processes": "unknown load\n41 python -c from multiprocessing.spawn import "
        "spawn_main; spawn_main(tracker_fd=5, pipe_handle=7) --multiprocessing-fork\n",
        "a supervisor's record": "unknown child adopted, parent_pid=41\n",
        **HARMLESS,
    },
    "other-cause": {
        "a bug in the parent": traceback(SCRIPT, "KeyError: 'lr'"),
        "the same, and a finalizer": traceback(SCRIPT, "KeyError: 1") + HARMLESS["a lost tensor"],
        "a bug in a Dataset": traceback(LOADING, "IndexError: list index out of range"),
        "a missing picture": traceback(
            [*LOADING, "+PIL/Image.py:open"], "FileNotFoundError: [Errno 2] No such file: 'a.png'"
        ),
        "a scheduler": LOGS[None]["a time limit"],
        "Ctrl-C": LOGS[None]["Ctrl-C"],
    },
    "unknown": {
        "native code": "loading\nSegmentation fault (core dumped)\n",
        "a launcher's words": "supervisor: FATAL gave up on trainer\n",
        "Ray": RAY.format(0, 2),
        "a server's worker retires": uvicorn(("Finished server process {}", 11), (DIED, 11)),
        "inside a pool": traceback([*SCRIPT, ".multiprocessing/pool.py:map"], "ValueError: odd"),
        "a library in a worker": traceback([*LOADING, "+db/cursor.py:run"], "db.SSLError: bad mac"),
        "native code in a worker": traceback(LOADING, "RuntimeError: decoder is in a bad state"),
        "None in a worker": traceback(LOADING, "TypeError: 'NoneType' object is not callable"),
        "no frames": "RuntimeError: something new\n",
        "cut off": traceback(SCRIPT, ""),
        "a crash after an error": traceback(SCRIPT, "KeyError: 1")
        + "Fatal Python error: Segmentation fault\n",
        "a leak": LEAKED,
        "a status alone": "Process finished with exit code 1\n",
    },
}


@pytest.mark.parametrize(("outcome", "name"), [(o, n) for o in OUTCOMES for n in OUTCOMES[o]])
def test_workers_are_cleared_only_by_another_cause_or_by_no_failure(outcome, name):
    explanation = explain_text(OUTCOMES[outcome][name])
    assert (explanation.outcome, explanation.findings) == (outcome, ())
    page = write_markdown(explanation_blocks(explanation))
    assert ("no worker problem" in page) == (outcome != "unknown")
    assert ("is not one that importweight knows" in page) == (outcome == "unknown")


def test_an_unknown_failure_is_quoted():
    (quote,) = explain_text(OUTCOMES["unknown"]["native code"]).other_errors
    assert (quote.line, quote.text) == (2, "Segmentation fault (core dumped)")


@pytest.mark.parametrize("log", [*HARMLESS.values(), LEAKED], ids=[*HARMLESS, "a leak"])
def test_a_harmless_message_is_called_so(log):
    assert "harmless" in explain_text(log).notes[0]


def test_a_finalizer_does_not_hide_a_real_failure():
    assert explain_text(EXITED + HARMLESS["a lost tensor"]).findings[0].code == "worker-died"
    for frames, error, code in [
        ([HANDLER], STOPPED.format("Killed"), "memory-limit"),
        (RECEIVING[-1:], "RuntimeError: received 0 items of ancdata", "descriptor-limit"),
    ]:
        explanation = explain_text(ignored([*FINALIZER, *frames], error))
        assert (explanation.findings[0].code, explanation.notes) == (code, ())


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("The paging file is too small", "memory-limit"),
        ("Die Auslagerungsdatei ist zu klein, um diesen Vorgang durchzuführen.", "memory-limit"),
        ("received 0 items of ancdata", "descriptor-limit"),
        ("Cannot re-initialize CUDA in forked subprocess", "cuda-in-worker"),
        ("daemonic processes are not allowed to have children", "worker-count"),
        ("DataLoader worker (pid(s) 5) exited unexpectedly", "worker-died"),
    ],
)
def test_one_line_with_one_meaning_is_enough(line, code):
    finding = explain_text(line).findings[0]
    assert (finding.code, finding.evidence[-1].text) == (code, line)
    assert finding.confidence != "possible"
