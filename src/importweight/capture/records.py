"""Read the record files of a job's processes as they grow."""

import os
from collections.abc import Iterator
from pathlib import Path

Record = list[str]


class RecordReader:
    def __init__(self, folder: Path, stream: str = "records") -> None:
        self._folder = folder / stream
        self._offsets: dict[str, int] = {}

    def new_records(self) -> Iterator[tuple[int, list[Record]]]:
        """Each process id with the whole records that it wrote since the last call."""
        try:
            names = os.listdir(self._folder)
        except OSError:
            return
        for name in filter(str.isdecimal, names):
            offset = self._offsets.get(name, 0)
            try:
                with open(self._folder / name, "rb") as file:
                    file.seek(offset)
                    data = file.read()
            except OSError:
                continue
            whole, end, _ = data.rpartition(b"\x1e")
            if end:
                self._offsets[name] = offset + len(whole) + 1
                yield int(name), split_records(whole)


def read_records(folder: Path, pid: int) -> list[Record]:
    """All the whole records of one process."""
    try:
        whole = (folder / "records" / str(pid)).read_bytes().rpartition(b"\x1e")[0]
    except OSError:
        return []
    return split_records(whole) if whole else []


def split_records(data: bytes) -> list[Record]:
    return [record.split("\x1f") for record in data.decode("utf-8", "replace").split("\x1e")]
