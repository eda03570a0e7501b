"""The main command, and the probe alone, against a plain worker start."""

import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import PLAIN_WORKER, TOOL, Row, run_command, scratch

PAIRS = 15
# The sample, the variable that names its interpreter, a line to add to it, and the target.
STACKS = {
    "allennlp_chain": ("allennlp_chain", "IMPORTWEIGHT_TEST_ALLENNLP", "", 1.25),
    "current stack": ("trainer", "IMPORTWEIGHT_TEST_TENSORFLOW", "import tensorflow\n", 1.10),
}
CLOCK = "with open('cpu', 'w') as file: file.write(str(__import__('time').process_time()))\n"


def run() -> Iterator[Row]:
    for name, (sample, variable, extra, target) in STACKS.items():
        if not (python := os.environ.get(variable)):
            print(f"Left out {name}: {variable} names no interpreter.", file=sys.stderr)
            continue
        with scratch(sample) as folder:
            for file, text in (("metrics.py", extra), ("train.py", CLOCK)):
                (folder / file).write_text((folder / file).read_text() + text)
            yield from _compare(name, folder, python, target)


def _compare(name: str, folder: Path, python: str, target: float) -> Iterator[Row]:
    ours, plain = [*TOOL, "train.py", "--python", python], [python, "-c", PLAIN_WORKER]

    def measure(command: list[str]) -> tuple[float, float]:
        """The command's time, and the CPU time that the worker read on the script's last line."""
        return run_command(folder, command).seconds, float((folder / "cpu").read_text())

    pairs = [(measure(ours), measure(plain)) for _ in range(PAIRS + 1)][1:]
    wall, cpu = (statistics.median(a[at] / b[at] for a, b in pairs) for at in (0, 1))
    yield f"{name}: main command / plain worker start", wall, target
    yield f"{name}: CPU time of the probed worker / plain", cpu, 1.05
