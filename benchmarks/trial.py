"""What the trial of `lean` costs, against the plain job's way to its first batch."""

import ctypes
import json
import os
import resource
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from benchmarks.large import OWN_PEAK
from benchmarks.timing import TOOL, Row, run_command, scratch

_ADOPT_ORPHANS = 36  # prctl's PR_SET_CHILD_SUBREAPER
_STEP = "    for images, labels in loader:\n"
_END_AT_ONCE = """\
        import multiprocessing, os
        for worker in multiprocessing.active_children():
            worker.kill()
        os._exit(0)
"""


def run() -> Iterator[Row]:
    python = os.environ["IMPORTWEIGHT_TEST_FRAMEWORKS"]
    # The trial kills its job, so nobody would collect those processes' CPU time unless we did.
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1)
    with scratch("vision") as folder:
        yield from _compare("`samples/vision`", folder, python)
        spec = find_spec("networkx")
        assert spec and spec.origin
        shutil.copytree(Path(spec.origin).parent, folder / "networkx")
        with (folder / "pictures.py").open("a") as file:
            file.write("\nimport networkx\n\n\ndef graph():\n    return networkx.Graph()\n")
        yield from _compare("with networkx as own code", folder, python)


def _compare(name: str, folder: Path, python: str) -> Iterator[Row]:
    script = (folder / "train.py").read_text()
    (folder / "first.py").write_text(script.replace(_STEP, _STEP + _END_AT_ONCE))
    plain = min(_cpu_seconds(folder, [python, "first.py"])[0] for _ in range(3))
    command = [TOOL[0], "-c", OWN_PEAK, "lean", "--format", "json", "--", python, "train.py"]
    trial, output = min(_cpu_seconds(folder, command) for _ in range(2))
    report, end = json.JSONDecoder().raw_decode(output[output.index("{") :])
    assert report["skipped"], output[:end]
    yield f"{name}: CPU time of the trial / of the job's first batch", trial / plain, 4
    yield f"{name}: our peak memory, in MiB", int(output.split()[-1]) / 1024, 400


def _cpu_seconds(folder: Path, command: Sequence[str]) -> tuple[float, str]:
    """Of the command and all that it starts, with its output."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = run_command(folder, command).output
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, output
