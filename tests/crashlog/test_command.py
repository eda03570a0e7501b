"""`importweight explain` as a user runs it."""

import json
import re
import subprocess
import sys

import pytest
from crashlog.composed import EXITED, IMPORTING, LOGS, PAGING, windows

CRASH = windows(IMPORTING, PAGING) + EXITED


def explain(*arguments, log=""):
    command = [sys.executable, "-m", "importweight", "explain", *map(str, arguments)]
    return subprocess.run(command, input=log, capture_output=True, encoding="utf-8")


def test_text_ends_with_the_next_command(tmp_path):
    (tmp_path / "crash.log").write_text(CRASH, "utf-16")
    done = explain(tmp_path / "crash.log")
    assert done.returncode == 0
    assert "memory-limit (certain) at fit.py:14" in done.stdout
    assert "\nTry: importweight lean --write -- python D:\\lab\\fit.py\n" in done.stdout
    assert done.stdout.endswith("Next: importweight D:\\lab\\fit.py --workers 2\n")


def test_json():
    result = json.loads(explain("-", "--format", "json", log=CRASH).stdout)
    assert (result["schema"], result["workers"]) == (1, 2)
    assert result["chain"][0] == {"module": "cv2", "file": "fit.py", "line": 14, "importer": None}
    assert result["findings"][0].keys() >= {"code", "severity", "file", "line", "message", "saves"}


def test_no_worker_problem_is_a_success():
    done = explain("-", log=LOGS[None]["a rank's GPU is full"])
    assert done.returncode == 0
    assert "no worker problem" in done.stdout
    assert "CUDA out of memory" in done.stdout


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_log_cannot_steer_the_terminal_or_the_page(form):
    noise = " \x1b]0;title\x07\x1b[2J\x9b1m\u202e&#27;[2J ``` [bold]"
    output = explain("-", "--format", form, log=windows(IMPORTING, PAGING + noise)).stdout
    assert "[bold]" in output
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", output)
    assert form == "text" or "````text" in output


def test_wrong_files_get_status_2(tmp_path):
    with (tmp_path / "huge.log").open("wb") as file:
        file.truncate(2**30 + 1)
    for path, reason in [("-", "empty"), (tmp_path, "Cannot read"), (file.name, "limit of 1 GiB")]:
        done = explain(path)
        assert (done.returncode, done.stdout) == (2, "")
        assert reason in done.stderr
