"""The writable sections of a DLL, which Windows charges to every process that loads it."""

import mmap
import os

from importweight.model.sizes import MIB
from importweight.model.trace import Library

_WRITABLE, _SHARED = 0x80000000, 0x10000000


def read_library(module: int, path: str) -> Library | None:
    """None if the DLL cannot be read, or has under a MiB of such sections."""
    import pefile

    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            image = pefile.PE(data=data, fast_load=True)
    except (OSError, ValueError, pefile.PEFormatError):
        return None
    sections: dict[str, int] = {}
    for section in image.sections:
        if section.Characteristics & (_WRITABLE | _SHARED) == _WRITABLE:
            name = section.Name.rstrip(b"\0").decode("ascii", "replace")
            sections[name] = sections.get(name, 0) + section.Misc_VirtualSize
    if sum(sections.values()) < MIB:
        return None
    return Library(module, os.path.basename(path), sections)
