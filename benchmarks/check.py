"""A cached `check` of the trainer sample, against an empty typer program."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLE = Path(__file__).parents[1] / "samples" / "trainer"
EMPTY = "import typer\n\ntyper.run(lambda: None)\n"
SETTINGS = 'script = "train.py"\nworkers = 8\nmax-worker = "8 GiB"\nmax-growth = "10%"\n'
CHECK = ("-m", "importweight", "check")
PAIRS = 31


def run() -> list[tuple[str, float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(shutil.copytree(SAMPLE, Path(folder, "trainer")))
        (root / "importweight.toml").write_text(SETTINGS)
        (root / "empty.py").write_text(EMPTY)
        _time(root, *CHECK, "--update-baseline")
        if not json.loads(_time(root, *CHECK, "--format", "json")[1])["scripts"][0]["cached"]:
            raise RuntimeError("the second check did not come from the cache")
        ratios = [_time(root, *CHECK)[0] / _time(root, "empty.py")[0] for _ in range(PAIRS)]
    return [("cached check of trainer / empty typer program", statistics.median(ratios), 2.0)]


def _time(root: Path, *arguments: str) -> tuple[float, bytes]:
    # An installed copy has its bytecode, and a checkout must be allowed to write it.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=root, env=environment, stdout=subprocess.PIPE, check=True
    )
    return time.perf_counter() - started, done.stdout
