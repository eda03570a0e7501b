"""The main command, and the probe alone, against a plain worker start."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import PLAIN_WORKER, TOOL, Row, median_ratio, run_command, scratch

PAIRS = 9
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

    def wall(command: list[str]) -> float:
        return run_command(folder, command).seconds

    def cpu(command: list[str]) -> float:
        """As the worker itself read it, on the script's last line."""
        run_command(folder, command)
        return float((folder / "cpu").read_text())

    ratio = median_ratio(lambda: wall(ours), lambda: wall(plain), PAIRS)
    yield f"{name}: main command / plain worker start", ratio, target
    ratio = median_ratio(lambda: cpu(ours), lambda: cpu(plain), PAIRS)
    yield f"{name}: CPU time of the probed worker / plain", ratio, 1.05
