"""macOS: RAM is the limit, and there is no commit."""

import os
import shutil
from contextlib import suppress
from functools import cache

import psutil

from importweight.capture.process.posix import (
    ProcessTree,
    claim,
    describe_status,
    environment,
    is_abandoned,
)
from importweight.model.machine import Machine
from importweight.probe.systems.macos import MacMeter

__all__ = [
    "ProcessTree",
    "claim",
    "describe_status",
    "environment",
    "is_abandoned",
    "read_machine",
    "weigh",
    "weigh_shared_memory",
]

_SWAP_FOLDERS = ("/System/Volumes/VM", "/private/var/vm")  # Since macOS 10.15, and before it.


def weigh(process: psutil.Process) -> tuple[int | None, int | None]:
    """Private and commit bytes of another process, measured as the probe measures its own."""
    footprint = _meter().read(process.pid)[0]
    if footprint < 0:
        raise (psutil.AccessDenied if process.is_running() else psutil.NoSuchProcess)(process.pid)
    return footprint, None


def weigh_shared_memory(process: psutil.Process) -> int:
    """macOS gives no figure for it apart from the rest."""
    return 0


def read_machine() -> Machine:
    return Machine(
        cpus=os.cpu_count() or 1,
        available_bytes=psutil.virtual_memory().available,
        swap_bytes=psutil.swap_memory().free + _room_for_swap(),
    )


@cache
def _meter() -> MacMeter:
    return MacMeter(None)


def _room_for_swap() -> int:
    """macOS makes swap files as it needs them, while their volume has room."""
    for folder in _SWAP_FOLDERS:
        with suppress(OSError):
            return shutil.disk_usage(folder).free
    return 0
