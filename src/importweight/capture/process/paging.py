"""Read Windows' `PagingFiles` setting: how far can the paging files grow?"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from importweight.model.machine import PagingFile
from importweight.model.sizes import GIB, MIB

# A path, and for a custom size the first and the largest number of MiB.
_ENTRY = re.compile(r"\s*(?P<drive>.):.*?(?:\s+\d+\s+(?P<most>\d+))?\s*")


@dataclass(frozen=True)
class Volume:
    total_bytes: int
    free_bytes: int


def read_paging_file(
    setting: list[str] | None, size: int, ram: int, volume_of: Callable[[str], Volume]
) -> PagingFile:
    """`size` is that of all paging files now. `volume_of` takes a drive letter, or `?`."""
    entries = [_ENTRY.fullmatch(line) for line in setting or () if line.strip()]
    matches = [match for match in entries if match]
    if setting is None or len(matches) < len(entries):
        return PagingFile("unknown", size, size)
    if not matches:
        return PagingFile("none", size, size)
    allowed = free = 0
    for match in matches:
        volume, maximum = volume_of(match["drive"]), int(match["most"] or 0) * MIB
        allowed += maximum or _managed_maximum(ram, volume)
        free += volume.free_bytes
    maximum = max(size, min(allowed, size + free))
    if any(match["drive"] == "?" for match in matches):
        return PagingFile("automatic", size, maximum)
    if any(int(match["most"] or 0) for match in matches):
        return PagingFile("custom", size, maximum)
    return PagingFile("system-managed", size, maximum)


def _managed_maximum(ram: int, volume: Volume) -> int:
    """Windows grows a file to three times RAM or 4 GiB, but to an eighth of its volume at most."""
    return min(max(3 * ram, 4 * GIB), volume.total_bytes // 8)
