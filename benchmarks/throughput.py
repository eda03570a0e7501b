"""A DataLoader under `run --results all`, against the same job by itself."""

import sys

from benchmarks.timing import TOOL, Row, median_ratio, run_command, scratch

# Small, quick batches, so that anything done for each batch shows.
JOB = """
import time
from torch.utils.data import DataLoader
from data import ClipDataset

if __name__ == "__main__":
    loader = DataLoader(ClipDataset(48_000), 32, num_workers=2, multiprocessing_context="spawn")
    for step, batch in enumerate(loader):
        if step == 2:
            started = time.perf_counter()
        ended = time.perf_counter()
    with open("seconds", "w") as file:
        file.write(str(ended - started))
"""


def run() -> list[Row]:
    with scratch("trainer") as folder:
        (folder / "train.py").write_text(JOB)

        def seconds(*before: str) -> float:
            run_command(folder, [*before, sys.executable, "train.py"])
            return float((folder / "seconds").read_text())

        ratio = median_ratio(lambda: seconds(*TOOL, "run", "--results", "all", "--"), seconds, 7)
    return [("DataLoader: time for its batches under run / plain", ratio, 1 / 0.95)]
