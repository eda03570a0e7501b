"""Give a copy of a revision its Git LFS files, from those that the repository already holds.

Git LFS itself would download the others into the user's repository.
"""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from importweight.storage.git import git, git_names

WITHOUT_LFS = (
    *("-c", "filter.lfs.smudge="),
    *("-c", "filter.lfs.process="),
    *("-c", "filter.lfs.required=false"),
)
"""With these options, git writes a large file's pointer: a few lines that name its content."""

_LARGEST_POINTER = 1024
_POINTER = re.compile(rb"version \S+\s+oid sha256:([0-9a-f]{64})\s+size \d+\s*")


def replace_pointers(copy: Path, repository: Path) -> list[Path]:
    """Returns the files of `copy` that are still pointers, because their content is absent."""
    absent = []
    store = _find_store(repository)
    for file, digest in _pointers_to_replace(copy, repository):
        content = store / digest[:2] / digest[2:4] / digest
        if content.is_file():
            shutil.copyfile(content, file)  # Through a link, the script could damage the store.
        else:
            absent.append(file)
    return absent


def _pointers_to_replace(copy: Path, repository: Path) -> Iterator[tuple[Path, str]]:
    for name in git_names(copy, "ls-files", "-z", ":(attr:filter=lfs)"):
        digest = _digest_in(copy / name)
        # A checkout that was made without its large files is compared with a copy without them.
        if digest and not _digest_in(repository / name):
            yield copy / name, digest


def _digest_in(file: Path) -> str | None:
    """None unless the file is a pointer."""
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_POINTER:
        return None
    pointer = _POINTER.fullmatch(file.read_bytes())
    return pointer[1].decode() if pointer else None


def _find_store(repository: Path) -> Path:
    git_folder = repository / git(repository, "rev-parse", "--git-common-dir")
    return git_folder / git(repository, "config", "--default", "lfs", "lfs.storage") / "objects"
