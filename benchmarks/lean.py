"""Lean workers against plain ones: their pace, their start, and what the runtime itself weighs."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.timing import TOOL, Row, median_ratio, run_command, scratch

DATA = """
import time

import numpy
import scipy.stats

STEP = 3


def preview(image):
    return scipy.stats.describe(image)


def shade(red, green):
    return max(red, green) / (min(red, green) + 1)


class Items:
    def __init__(self, kind):
        self.kind = kind
        self.rows = numpy.ones((4096, 2048) if kind == "array" else (200, 200))

    def __len__(self):
        return 1600

    def __getitem__(self, index):
        if self.kind == "python":
            return sum(shade(abs(n), STEP) for n in range(4000))
        if self.kind == "matrices":
            return float(sum((self.rows @ self.rows)[0, 0] for _ in range(3)))
        return float(self.rows[index % 8 :: 8].sum())
"""
LOADER = """
import json, sys, time
from torch.utils.data import DataLoader
from data import Items

if __name__ == "__main__":
    loader = DataLoader(Items(sys.argv[1]), 16, num_workers=2, multiprocessing_context="spawn")
    times = [time.perf_counter() for _ in loader]
    print(json.dumps(times[-1] - times[4]))
"""
# Each worker waits for two seconds as it imports, as it would for a slow disk or a virus scanner.
SLOW_START = """
import multiprocessing, sys, time

time.sleep(2 if __name__ != "__main__" else 0)

def ready(rows, queue):
    with open("/proc/self/status") as status:
        queue.put(next(int(row.split()[1]) for row in status if row.startswith("RssAnon:")))

if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    queue, rows, began = context.Queue(), list(range(50000)), time.perf_counter()
    count = int(sys.argv[1])
    with context.Pool(count, ready, (rows, queue)) as pool:
        first = pool.map_async(abs, range(count))
        sizes = [queue.get() for _ in range(count)]
        print([time.perf_counter() - began, sizes[0] / 1024])
        first.wait()
"""
_PACES = (
    ("python", "pure Python", 0.99),
    ("matrices", "that multiplies matrices", 0.97),
    ("array", "that reads a shared array", 0.97),
)


def run() -> Iterator[Row]:
    with scratch() as folder:
        (folder / "data.py").write_text(DATA)
        (folder / "train.py").write_text(LOADER)
        _write_lean(folder, "array")
        for kind, words, least in _PACES:
            ratio = median_ratio(
                lambda kind=kind: _last_line(folder, kind, is_lean=True),
                lambda kind=kind: _last_line(folder, kind, is_lean=False),
                5,
            )
            yield f"A Dataset {words}: time for an epoch, lean / plain", ratio, 1 / least
    with scratch() as folder:
        (folder / "train.py").write_text(SLOW_START)
        _write_lean(folder, "8")
        one, lean, plain = (
            [_last_line(folder, count, is_lean=is_lean) for _ in range(3)]
            for count, is_lean in (("1", False), ("8", True), ("8", False))
        )
    alone = median(seconds for seconds, _ in one)
    yield "Until 8 lean workers are ready / one", median(s for s, _ in lean) / alone, 1.3
    yield "Until 8 plain workers are ready / one", median(s for s, _ in plain) / alone, None
    added = median(size for _, size in lean) - median(size for _, size in plain)
    yield "What lean_workers.py adds to a worker, in MiB", added, 1


def _write_lean(folder: Path, argument: str) -> None:
    run_command(folder, [*TOOL, "lean", "--write", "--", sys.executable, "train.py", argument])
    assert (folder / "lean_workers.ini").exists(), "lean found nothing to write"


def _last_line(folder: Path, argument: str, *, is_lean: bool) -> Any:
    command = [sys.executable, "train.py", argument]
    output = run_command(folder, command, LEAN_WORKERS=str(int(is_lean))).output
    return json.loads(output.splitlines()[-1])
