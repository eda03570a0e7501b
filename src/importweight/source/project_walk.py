"""Go through the files of a project, whether or not a worker loads them."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from importweight.source.project import Project

MOST_FILES = 50_000
_LARGEST_FILE = 2_000_000
_LARGE_FOLDER = 100
_SKIPPED = {"node_modules", "__pycache__", "site-packages", "build", "wandb", "mlruns"}


def project_files(root: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    """Breadth first, and not below a large folder without source in it: that one holds data."""
    pending = [root]
    for folder in islice(pending, MOST_FILES):
        try:
            with os.scandir(folder) as listing:
                children = list(islice(listing, MOST_FILES))
        except OSError:
            continue
        if folder != root and _is_an_environment(children):
            continue
        files = sorted(each.path for each in children if each.name.endswith(suffixes))
        yield from map(Path, files)
        if not _holds_data(children):
            pending += map(Path, filter(_may_hold_source, children))


def _is_an_environment(children: list[os.DirEntry[str]]) -> bool:
    return any(each.name in ("pyvenv.cfg", "conda-meta") for each in children)


def _holds_data(children: list[os.DirEntry[str]]) -> bool:
    return len(children) >= _LARGE_FOLDER and not any(e.name.endswith(".py") for e in children)


def _may_hold_source(entry: os.DirEntry[str]) -> bool:
    is_folder = entry.is_dir(follow_symlinks=False)
    return is_folder and not entry.name.startswith(".") and entry.name not in _SKIPPED


def read_small(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            return b""
        return path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return b""


def module_name(project: Project, path: Path) -> str:
    parts = path.relative_to(project.root).with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
