"""Time and memory of `importweight explain` on very large and very awkward logs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZE = 200_000_000
STEP = "2031-02-03 04:05:06 INFO epoch 3 step 1200/9000 loss 0.4312 lr 3.0e-04 812.4 samples/s\n"
FRAME = '  File "/srv/job/data.py", line 12, in <module>\n    import tables\n'
HANDLED = f"Traceback (most recent call last):\n{FRAME}ValueError: skipped a damaged sample\n"
CRASH = """
Traceback (most recent call last):
  File "/usr/lib/python3.11/multiprocessing/spawn.py", line 246, in prepare
  File "/srv/job/train.py", line 4, in <module>
    import trainer
MemoryError
"""
LOGS = {
    "training log": (STEP, "utf-8"),
    "UTF-16 log": (STEP, "utf-16-le"),
    "legacy code page": ("époque terminée, précision améliorée à 0,93\n", "cp1252"),
    "tracebacks throughout": (HANDLED, "utf-8"),
    "one endless traceback": (FRAME, "utf-8"),
    "one line": ("a", "utf-8"),
    "one line of near matches": ('File "xError Error: [0; &amp <span import a.py", line ', "utf-8"),
    "blank lines": ("\n", "utf-8"),
}


def run() -> list[tuple[str, float, float]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "crash.log")
        for name, (unit, encoding) in LOGS.items():
            _write(path, unit, encoding)
            seconds, mebibytes = _measure(path)
            rows.append((f"explain, 200 MB, {name}: seconds", seconds, 5.0))
            rows.append((f"explain, 200 MB, {name}: peak MiB", mebibytes, 200.0))
    return rows


def _write(path: Path, unit: str, encoding: str) -> None:
    block = (unit * (1_000_000 // len(unit))).encode(encoding)
    with path.open("wb") as file:
        for _ in range(-(-SIZE // len(block))):
            file.write(block)
        file.write(CRASH.encode(encoding))


def _measure(path: Path) -> tuple[float, float]:
    command = [sys.executable, "-m", "importweight", "explain", str(path), "--format", "json"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - started
    codes = [finding["code"] for finding in json.loads(output)["findings"]]
    if codes[:1] != ["memory-limit"]:
        raise RuntimeError(f"explain missed the crash at the end of the log: {codes}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
