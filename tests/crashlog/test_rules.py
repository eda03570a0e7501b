"""The rules on composed logs: other systems, other libraries, and look-alikes."""

import random
import textwrap

import pytest
from crashlog import composed, damage
from crashlog.composed import EXITED, IMPORTING, LOGS, PAGING, RERUN, traceback, windows

from importweight.crashlog.explain import explain_text

CHANGES = {**damage.ON_THE_WAY, **damage.IN_THE_REPORT, **damage.FOLDS}
# That line is how a traceback is known to be whole, and all that some logs have.
del CHANGES["first line lost"]


def codes(log):
    return [finding.code for finding in explain_text(log).findings]


@pytest.mark.parametrize(("code", "name"), [(code, name) for code in LOGS for name in LOGS[code]])
def test_first_finding(code, name):
    firsts = {
        how: (codes(change(LOGS[code][name])) or [None])[0] for how, change in CHANGES.items()
    }
    assert {how: first for how, first in firsts.items() if first != code} == {}


def verdict(log):
    explanation = explain_text(log)
    findings = [(each.code, each.confidence) for each in explanation.findings[:1]]
    return explanation.outcome, findings


def wrapped(log, width):
    """As a mail program or a narrow page does it, at spaces."""
    options = {"break_long_words": False, "break_on_hyphens": False}
    return "\n".join(textwrap.fill(line, width, **options) for line in log.splitlines())


@pytest.mark.parametrize("code", LOGS)
def test_a_wrapped_line_reads_as_an_unwrapped_one(code):
    for name, log in LOGS[code].items():
        if name not in ("rich", "pytest", "notebook", "source near the error"):  # Laid out to fit.
            for width in range(30, 90, 3):
                assert verdict(wrapped(log, width)) == verdict(log), (name, width)


def test_nnunets_lost_workers_are_first_put_down_to_memory():
    assert "memory" in explain_text(LOGS["worker-died"]["nnU-Net"]).findings[0].candidates[0]


@pytest.mark.parametrize(
    "log",
    [
        LOGS["memory-limit"]["an error that cannot be sent"],
        "Tip: raise ulimit if you ever see received 0 items of ancdata\n",
        traceback(RERUN, "FileNotFoundError: [Errno 2] No such file: '/srv/lab/fit.py'"),
        traceback(IMPORTING, "torch.OutOfMemoryError: XPU out of memory."),
        windows(
            composed.LOADING, "RuntimeError: Couldn't open shared file mapping, error code: <5>"
        ),
        traceback([".multiprocessing/synchronize.py:__init__"], "OSError: No space left on device"),
    ],
    ids=range(6),
)
def test_a_sign_with_another_meaning_is_not_certain(log):
    findings = explain_text(log).findings
    assert findings
    assert "certain" not in [finding.confidence for finding in findings]


def test_signal_9_is_not_presented_as_proof():
    first, second = explain_text(composed.killed("Killed")).findings
    assert (first.confidence, second.code) == ("likely", "copy-on-read")
    assert "cannot tell" in first.cause
    assert len(first.candidates) > 1
    confirmed = composed.killed("Killed") + "Out of memory: Killed process 7 (python)\n"
    assert explain_text(confirmed).findings[0].confidence == "certain"


def test_a_loaders_worker_is_not_thought_to_have_returned():
    from_loader = explain_text(LOGS["sender-gone"]["reset"]).findings[0]
    from_queue = explain_text(LOGS["sender-gone"]["by name"]).findings[0]
    assert "does not say why" in from_loader.cause
    assert "killed" in from_loader.candidates[0]
    assert "returned" in from_queue.candidates[0]


def test_memory_at_import_names_its_factors_and_no_guard():
    frames = [
        *RERUN,
        "fit.py:<module>:from nlp import tags",
        "nlp/__init__.py:<module>:import transformers",
        "+transformers/__init__.py:<module>:import tensorflow",
        "+tensorflow/__init__.py:<module>:from . import core",
    ]
    log = "Epoch 1\nEpoch 2\n" + windows(frames, PAGING) + EXITED
    for text in (log, damage.markdown(log)):
        explanation = explain_text(text)
        assert codes(text)[1:] == ["optional-backend", "deferrable-import", "worker-respawn"]
        assert not any("guard" in finding.message for finding in explanation.findings)
        assert [(step.module, step.file) for step in explanation.chain] == [
            ("nlp", "fit.py"),
            ("transformers", "nlp/__init__.py"),
            ("tensorflow", "transformers/__init__.py"),
        ]
        assert "exited unexpectedly" in explanation.fallout[0].text


def test_the_cure_for_memory_suits_the_statement():
    table = windows([*RERUN, "fit.py:<module>:TABLE = load()"], "MemoryError")
    assert "module-level statement" in explain_text(table).findings[0].cure
    rows = (line.replace('"', '""') for line in windows(IMPORTING, PAGING).splitlines())
    exported = "".join(f'{number},"{row}"\n' for number, row in enumerate(rows))
    assert "importing what only the parent uses" in explain_text(exported).findings[0].cure


def test_a_reason_outside_the_workers_is_quoted():
    explanation = explain_text(LOGS[None]["a time limit"])
    assert "TIME LIMIT" in explanation.other_errors[0].text
    assert "scheduler" in explanation.notes[0]


def test_a_cuda_library_suggests_writable_sections():
    error = PAGING + '. Error loading "C:\\torch\\lib\\{}.dll" or one of its dependencies.'
    assert "writable-sections" in codes(windows(IMPORTING, error.format("cudnn_adv_infer64_8")))
    assert "writable-sections" not in codes(windows(IMPORTING, error.format("shm")))


def test_a_message_holds_none_of_the_logs_data():
    log = traceback(composed.DUMPING, "TypeError: cannot pickle 'Session' object: token hunter2")
    (finding,) = explain_text(log).findings
    assert "`Session`" in finding.message
    assert "hunter2" not in finding.message
    assert "hunter2" in finding.evidence[-1].text


@pytest.mark.parametrize(
    ("head", "command"),
    [
        ("", "importweight D:\\lab\\fit.py"),
        ("D:\\lab>python fit.py --num-workers 6\n", "importweight fit.py --workers 6"),
        (
            "python setup.py install\n{'num_workers': 12}\n",
            "importweight D:\\lab\\fit.py --workers 12",
        ),
        ("try num_workers=0\n", "importweight D:\\lab\\fit.py"),
    ],
)
def test_the_command_is_filled_in_from_the_log(head, command):
    assert explain_text(head + windows(IMPORTING, PAGING)).command == command


def test_only_plain_arguments_reach_the_command():
    assert explain_text("$ python fit.py --lr 0.1\n" + EXITED).command.endswith("fit.py --lr 0.1")
    assert explain_text("$ python fit.py --lr 1; rm x\n" + EXITED).command.endswith("python fit.py")


def test_paths_are_relative_to_a_given_root():
    assert explain_text(EXITED, root="/srv").findings[0].file == "lab/fit.py"


def test_ranks_are_read_apart():
    one = damage.ON_THE_WAY["rank"](traceback(composed.SCRIPT, "MemoryError"))
    other = damage.ON_THE_WAY["slurm"](traceback(composed.DUMPING[2:], "KeyboardInterrupt"))
    pairs = zip(one.splitlines(True), other.splitlines(True), strict=True)
    assert "large-payload" not in codes("".join(b + a for a, b in pairs))


def test_a_notebook_pasted_with_its_links():
    log = (
        "Cell In[2], line 1\n----> 1 next(batches)\n\n"
        "File [~/lib/python3.9/multiprocessing/reduction.py:60](file:///reduction.py#line=59), "
        "in dump(obj)\n\nBrokenPipeError: [Errno 32] Broken pipe\n"
    )
    (finding,) = explain_text(log).findings
    assert (finding.code, finding.file) == ("worker-died", "Cell In[2]")
    assert "notebook" in finding.candidates[0]


def test_branches_of_interleaved_workers_keep_their_importers():
    stem = [*RERUN, "fit.py:<module>:import hub"]
    logs = [
        windows([*stem, f"+hub/{file}.py:<module>:import {to}", f"+{to}/core.py:<module>"], PAGING)
        for file, to in [("text", "nltk"), ("text", "nltk"), ("audio", "librosa")]
    ]
    for seed in range(20):
        explanation = explain_text(damage.interleaved(logs, random.Random(seed)))
        assert explanation.workers == 3
        assert {(step.importer, step.module, step.file) for step in explanation.chain} == {
            (None, "hub", "fit.py"),
            ("hub", "nltk", "hub/text.py"),
            ("hub", "librosa", "hub/audio.py"),
        }
