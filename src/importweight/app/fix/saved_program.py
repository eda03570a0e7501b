"""Replay the program that a saved trace describes, so that edits can be compared with it."""

import os
from dataclasses import replace
from pathlib import Path

from importweight.capture.replay.inspection import PLAIN_WORKERS
from importweight.capture.replay.launch import Variation
from importweight.capture.replay.measure import replay
from importweight.capture.watcher import Watcher
from importweight.config.request import Request
from importweight.model.errors import UsageError
from importweight.model.trace import WORK, Entry, Trace
from importweight.rewrite.writing import read_measured


def replay_saved(trace: Trace, request: Request, watcher: Watcher) -> tuple[Request, Trace]:
    """`request` holds the flags, which outrank what the trace says."""
    target = trace.target
    if target.file is None or not os.path.isdir(target.root):
        raise UsageError(
            "The trace's script is not on this machine, or it had none. Name the script instead."
        )
    root = Path(target.root)
    for source in trace.sources:
        if source.digest:
            read_measured(root, source)
    request = replace(
        request,
        script=None
        if target.module
        else str(root / target.file)
        if (root / target.file).exists()
        else target.label,
        module=target.module,
        args=request.args or target.args,
        python=request.python or trace.python.executable,
        directory=Path(target.directory if os.path.isdir(target.directory) else root),
    )
    # What a live worker imported while it worked, it needs.
    worked = sorted({trace.modules[e.imported].name for e in trace.edges if e.importer == WORK})
    failed = {module.name for module in trace.modules if module.failed}
    needed = [Entry(name, role="runtime", guessed=True) for name in worked if name not in failed]
    entries = None if request.entries or not trace.knows_entries else (*trace.entries, *needed)
    return request, replay(
        request, watcher, Variation(environment=PLAIN_WORKERS, entries=entries)
    ).trace
