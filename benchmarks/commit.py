"""What 8 workers commit with torch for Windows, under Wine with 16 CPUs."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, run_command, scratch

_WINE = Path(__file__).parents[1] / "scripts" / "wine.sh"
_WORKERS = 8


def run() -> Iterator[Row]:
    python = f"Z:{os.environ['IMPORTWEIGHT_WINE']}/py/python.exe"
    with scratch("vision") as folder:
        command = [_WINE, "python", "-m", "importweight", "lean", "--format", "json"]
        command += ["--", python, "train.py"]
        output = run_command(folder, command, IMPORTWEIGHT_SIXTEEN_CPUS="1").output
    report, _ = json.JSONDecoder().raw_decode(output[output.index("{") :])
    plain, lean = (_WORKERS * report[each]["commit_bytes"] / 2**20 for each in ("before", "after"))
    yield "The commit of 8 plain workers of `samples/vision`, in MiB", plain, None
    yield "The commit of 8 lean ones", lean, None
