"""What a report says of a trace from Windows, whose pipes are small and whose DLLs cost memory."""

import json

import pytest
from support.jobs import finding, run, script
from support.projects import MIB, codes, heavy

KIB = 1024


@pytest.fixture
def trace(project):
    body = "mp.Pool(2).map(work.cut, range(9), 1); plots.size()"
    work = "import compute\ndef cut(n): compute.size()"
    project.write(work=work, compute=heavy(3), plots=heavy(3))
    project.write(train=script(body, "import work, plots"))
    run(project, "--start-method", "spawn", "--save", "job.json")
    return json.loads(project.read("job.json"))


def save(project, trace, platform):
    project.write({"job.json": json.dumps({**trace, "platform": platform})})


def test_a_small_payload_already_fills_the_pipe_on_windows(project, trace):
    trace["job"]["groups"][0].update(payload_bytes=20 * KIB, blocked_seconds=3, startup_seconds=3)
    save(project, trace, "linux")
    assert "serial-start" not in codes(project.report("job.json"))
    save(project, trace, "win32")
    message = finding(project.report("job.json"), "serial-start")["message"]
    assert "more than the 4 KiB" in message
    assert "importweight lean --write --" in message


def test_the_dlls_that_the_work_needs_are_part_of_the_floor(project, trace):
    names = [module[0] for module in trace["modules"]]
    sections = {".data": 500 * MIB, ".nv_fatb": 90 * MIB}
    trace["libraries"] = [
        {"module": names.index(name), "name": f"{name}.dll", "sections": sections}
        for name in ("compute", "plots")
    ]
    save(project, trace, "win32")
    screen = project.run("job.json", "--metric", "commit").flat
    assert "Of each worker, 500 MiB is writable data in DLLs" in screen
    assert screen.index("No cure reaches") < screen.index("made at")
