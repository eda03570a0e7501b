"""Other profilers beside us: their time, and their worst error on what a line saves.

The truth is a plain worker with that line taken out. An error is a percentage of the whole
worker: of its time for the tools that give only time, and else of its memory.
"""

import json
import os
import re
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.timing import PLAIN_WORKER, TOOL, WORKER, Row, median_ratio, run_command, scratch

MODULES = ("torch", "scipy.stats", "trainer")
PAIRS = 3
PYTHON = sys.executable
Shares = list[float]


def run() -> Iterator[Row]:
    # The last two must end normally to write their files, and so must their baseline.
    tools: dict[str, tuple[list[str], str, Callable[[Path, str], Shares], int]] = {
        "importweight": ([*TOOL, "train.py", "--format", "json"], PLAIN_WORKER, _ours, 1),
        "-X importtime": (
            [PYTHON, "-Ximporttime", "-c", PLAIN_WORKER],
            PLAIN_WORKER,
            _importtime,
            0,
        ),
        "pyinstrument": (
            [PYTHON, "-m", "pyinstrument", "-r", "json", "-o", "out.json", "worker.py"],
            WORKER,
            _pyinstrument,
            0,
        ),
        "memray": (
            [PYTHON, "-m", "memray", "run", "-qf", "-o", "out.bin", "worker.py"],
            WORKER,
            _memray,
            1,
        ),
    }
    with scratch("trainer") as folder:
        (folder / "worker.py").write_text(WORKER)
        without = [_weigh(folder, module) for module in MODULES]
        whole = _weigh(folder, None)
        for name, (command, baseline, read, unit) in tools.items():
            yield f"{name} / plain worker", _ratio(folder, command, baseline), None
            claims = read(folder, run_command(folder, command).output)
            truths = [1 - each[unit] / whole[unit] for each in without]
            error = max(abs(claim - truth) for claim, truth in zip(claims, truths, strict=True))
            yield f"{name}: worst error, % of {('time', 'memory')[unit]}", 100 * error, None


def _ratio(folder: Path, command: list[str], baseline: str) -> float:
    return median_ratio(
        lambda: run_command(folder, command).seconds,
        lambda: run_command(folder, [PYTHON, "-c", baseline]).seconds,
        PAIRS,
    )


def _weigh(folder: Path, without: str | None) -> tuple[float, float]:
    """Seconds and private bytes."""
    lines = "".join("\n" if module == without else f"import {module}\n" for module in MODULES)
    (folder / "train.py").write_text(lines + "if __name__ == '__main__':\n    pass\n")
    runs = [run_command(folder, [PYTHON, "-c", PLAIN_WORKER]) for _ in range(PAIRS)]
    _, resident, shared, *_ = map(int, runs[-1].output.splitlines()[-2].split())
    private = (resident - shared) * os.sysconf("SC_PAGE_SIZE")
    return statistics.median(each.seconds for each in runs), private


def _ours(folder: Path, output: str) -> Shares:
    report = json.loads(output)
    rows = {row["line"]: row["saves"] for row in report["imports"] if row["file"] == "train.py"}
    whole = report["worker"]["private_bytes"]
    return [rows[line]["private_bytes"] / whole for line in range(1, len(MODULES) + 1)]


def _importtime(folder: Path, output: str) -> Shares:
    tops = {name: int(total) for total, name in re.findall(r"\| +(\d+) \| (\S+)", output)}
    return [tops[module] / sum(tops.values()) for module in MODULES]


def _pyinstrument(folder: Path, output: str) -> Shares:
    root = json.loads((folder / "out.json").read_text())["root_frame"]

    def find(frame: Any) -> Any:
        if frame["file_path"].endswith("train.py"):
            return frame
        return next(filter(None, map(find, frame["children"])), None)

    seconds: Counter[str] = Counter()
    for frame in find(root)["children"]:
        seconds[re.split(r"[/.]", frame["file_path_short"])[0]] += frame["time"]
    return [seconds[module.partition(".")[0]] / root["time"] for module in MODULES]


def _memray(folder: Path, output: str) -> Shares:
    import memray

    sizes: Counter[int] = Counter()
    for record in memray.FileReader(folder / "out.bin").get_high_watermark_allocation_records():
        lines = [line for _, file, line in record.stack_trace() if file.endswith("/train.py")]
        sizes[lines[0] if lines else 0] += record.size
    return [sizes[line] / sizes.total() for line in range(1, len(MODULES) + 1)]
