"""What the kernel says each live worker holds, and a job's result, for the test to read."""

import json
import multiprocessing
from pathlib import Path

_sizes = {}


def _private_mib(pid):
    rows = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(row.split()[1]) for row in rows if row.startswith("RssAnon:")) / 1024


def weigh():
    """Call it once every worker has made a result. Only the first call counts."""
    if not _sizes:
        workers = sorted(multiprocessing.active_children(), key=lambda each: each.pid)
        _sizes.update(parent=_private_mib("self"), workers=[_private_mib(w.pid) for w in workers])


def report(result):
    Path("outcome.json").write_text(json.dumps({**_sizes, "result": result}))
