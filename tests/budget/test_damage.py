"""However settings and baselines are damaged, `check` and `init` answer or raise UsageError."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.budgets import HEAVY, check, write_job
from support.projects import Project

import importweight
from importweight.app.measuring.caching import find_slot
from importweight.app.measuring.options import Options
from importweight.app.measuring.scripts import find_scripts
from importweight.budget.baseline import update_baseline
from importweight.config.editing import add_settings
from importweight.config.settings import find_settings
from importweight.render.markdown import write_markdown
from importweight.render.terminal import plain_text
from importweight.render.views.check import check_blocks
from importweight.storage.baselines import BASELINE_FILE, load_baseline

SETTINGS = b"""\
[tool.importweight]
workers = 8
timeout = 30
max-total = "6 GiB"
forbid = ["tables"]
python = "./env"

[[tool.importweight.scripts]]
script = "train.py"
args = ["-v"]
entries = ["work:task"]
max-worker = "50MB"
max-growth = "10%"
"""
VALUES = (
    *(b"0", b"-1", b"1e999", b"nan", b"9" * 5000, b"0x" + b"f" * 5000, b"true", b"null"),
    *(b'""', b'"\\u0000"', b'"\\ud800"', b'"~"', b'"/"', b'"' + b"a" * 5000 + b'"', b"2031-02-03"),
    *(b"[]", b"[1]", b'[""]', b"[[]]", b"[{}]", b"{}", b"[" * 5000, b"\xff"),
)
seeded = settings(max_examples=100, derandomize=True, database=None, deadline=None)


@st.composite
def damaged(draw, data, separator):
    lines = data.splitlines()
    for _ in range(draw(st.integers(1, 2))):
        at = draw(st.integers(0, len(lines) - 1))
        line, cut = lines[at], draw(st.integers(0, len(lines[at])))
        key, comma = line.partition(separator)[0], b"," * line.endswith(b",")
        revalued = key + separator + draw(st.sampled_from(VALUES)) + comma
        noisy = line[:cut] + draw(st.binary(max_size=3)) + line[cut:]
        other = draw(st.sampled_from(lines))
        lines[at] = draw(st.sampled_from([revalued, revalued, noisy, other, line[:cut], b""]))
    return b"\n".join(lines)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """With a saved trace, so that no example waits for a replay."""
    project = write_job(Project(tmp_path_factory.mktemp("job").resolve()), HEAVY)
    assert project.run("check", "--update-baseline").status == 1
    importweight.save_trace(project.measure(), project.root / "trace.json")
    (project.root / "importweight.toml").unlink()
    project.baseline = (project.root / BASELINE_FILE).read_bytes()
    return project


def judge(job):
    with suppress(importweight.UsageError):
        result = importweight.check_budget("trace.json", directory=job.root)
        assert plain_text(check_blocks(result))
        assert write_markdown(check_blocks(result))


def test_the_undamaged_files_are_judged(job):
    job.write({"pyproject.toml": SETTINGS, BASELINE_FILE: job.baseline})
    assert len(check(job, "trace.json").budgets) == 4


@seeded
@given(damaged(SETTINGS, b" = "))
def test_damaged_settings(job, data):
    judge(job.write({"pyproject.toml": data, BASELINE_FILE: job.baseline}))
    with suppress(importweight.UsageError):
        for script in find_scripts(Options(directory=job.root)):
            assert script.name
            find_slot(script, {})
    with suppress(importweight.UsageError):
        find_settings(job.root)
        add_settings(job.root / "pyproject.toml", {"script": "new.py", "max-worker": "1g"})


@seeded
@given(st.data())
def test_damaged_baseline(job, data):
    judge(
        job.write(
            {"pyproject.toml": SETTINGS, BASELINE_FILE: data.draw(damaged(job.baseline, b": "))}
        )
    )
    whole = job.write({"whole.json": job.baseline}).root / "whole.json"
    with suppress(importweight.UsageError):
        update_baseline(job.root / BASELINE_FILE, load_baseline(whole).workers)
        assert json.loads((job.root / BASELINE_FILE).read_bytes())["workers"]
