"""Version 1 traces, saved on Linux and under Wine, open whole on every system and in every release."""

import json

import msgspec
import pytest
from support.projects import REPOSITORY, codes, edits

import importweight

FIXTURES = REPOSITORY / "tests" / "fixtures" / "v1"


def is_within(stored, loaded):
    if isinstance(stored, dict):
        return all(is_within(value, loaded[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) <= len(loaded) and all(map(is_within, stored, loaded))
    return stored == loaded


@pytest.mark.parametrize(
    ("file", "platform", "metric", "mode"),
    [("trace.json", "linux", "private", "replay"), ("live-trace.json", "win32", "commit", "live")],
)
def test_it_opens_whole_and_gives_its_report(project, file, platform, metric, mode):
    loaded = json.loads(msgspec.json.encode(importweight.load_trace(FIXTURES / file)))
    stored = json.loads((FIXTURES / file).read_text())
    for module in stored["modules"]:
        assert module.pop() == []  # This last column is no longer read, and holds nothing.
    assert is_within(stored, loaded)
    report = project.report(FIXTURES / file, "--workers", "8", "--limit", "200MiB")
    assert (report["platform"], report["metric"], report["mode"]) == (platform, metric, mode)
    assert (edits(report), codes(report)[0]) == ([("train.py", 3, "defer")], "memory-limit")
    assert report["imports"][0]["saves"][f"{metric}_bytes"] == pytest.approx(40 << 20, rel=0.02)


@pytest.mark.linux
def test_loading_reserves_little_memory(project):
    """Windows charges what is reserved, and our users have none to spare."""
    load = f"""if True:
        import resource
        from importweight import load_trace
        size = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (size + (16 << 20),) * 2)
        print(load_trace({str(FIXTURES / "trace.json")!r}).mode, load_trace("/dev/stdin").mode)
    """
    result = project.python("-c", load, input=(FIXTURES / "live-trace.json").read_bytes())
    assert result.out == "replay live\n", result.err
