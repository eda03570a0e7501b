"""Run commands in turn, and compare what they took."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

Row = tuple[str, float, float | None]
TOOL = (sys.executable, "-m", "importweight")
EMPTY_TYPER = (sys.executable, "-c", "import typer; typer.run(lambda: None)")
# What a spawned worker does before its first task. It ends at once, as ours does.
WORKER = """
import multiprocessing.spawn, os
multiprocessing.spawn.prepare({"init_main_from_path": os.path.abspath("train.py")})
print(open("/proc/self/statm").read(), flush=True)
"""
PLAIN_WORKER = WORKER + "os._exit(0)"


class Usage(NamedTuple):
    seconds: float
    peak_mib: float
    output: str
    cpu_seconds: float


def run_command(folder: Path, command: Sequence[object], **variables: str) -> Usage:
    # An installed copy has its bytecode, and a checkout must be allowed to write it.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    environment.update(IMPORTWEIGHT_PYTHON=sys.executable, **variables)
    words = list(map(str, command))
    started = time.perf_counter()
    with subprocess.Popen(
        words, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(words)} failed:\n{output[-2000:]}")
    seconds = time.perf_counter() - started
    return Usage(seconds, usage.ru_maxrss / 1024, output, usage.ru_utime + usage.ru_stime)


def median_ratio(ours: Callable[[], float], baseline: Callable[[], float], pairs: int) -> float:
    """After a warm-up of each, in turn, so that a change in the machine's load hits both."""
    ours(), baseline()
    return statistics.median(ours() / baseline() for _ in range(pairs))


@contextmanager
def scratch(sample: str | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "project")
        if sample:
            shutil.copytree(Path(__file__).parents[1] / "samples" / sample, folder)
        folder.mkdir(exist_ok=True)
        yield folder
