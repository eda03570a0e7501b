"""A temporary copy of a git revision, in which its code can run."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from importweight.model.errors import UsageError
from importweight.model.sizes import MIB
from importweight.storage.cache import FOLDER
from importweight.storage.git import (
    Revision,
    find_commit,
    git,
    git_command,
    git_names,
    list_remotes,
)
from importweight.storage.large_files import WITHOUT_LFS, replace_pointers
from importweight.storage.partial_clones import require_files

_LARGEST_COPIED = MIB
_SUBMODULE_MODE = "160000"
# With these, git writes a plain and whole index, and nothing beside it in the user's repository.
_PLAIN_INDEX = (
    *("-c", "core.splitIndex=false"),
    *("-c", "core.sparseCheckout=false"),
    *("-c", "core.fsmonitor="),
    *("-c", f"core.hooksPath={os.devnull}"),
)


@dataclass(frozen=True)
class Absent:
    """Parts of a revision that were never downloaded. A script may well run without them."""

    paths: tuple[Path, ...]
    """Large files or a submodule's folder, in the copy."""
    command: str
    """It downloads them."""


@dataclass(frozen=True)
class RevisionCopy:
    folder: Path
    absent: tuple[Absent, ...]


@contextmanager
def copy_of(revision: Revision) -> Iterator[RevisionCopy]:
    """The revision's files, with those of the checkout that git ignores."""
    try:
        temporary = tempfile.TemporaryDirectory(prefix="iw-base-", ignore_cleanup_errors=True)
    except OSError as error:
        raise UsageError(f"Cannot make a temporary folder: {error}. Set TMPDIR.") from None
    with temporary as folder:
        copy = Path(folder).resolve() / (revision.repository.name or "repository")
        try:
            absent = _fill(copy, revision)
        except OSError as error:
            raise UsageError(
                f"Cannot copy {revision.name} to {folder}: {error}. Make room there, or set TMPDIR."
            ) from None
        yield RevisionCopy(copy, tuple(absent))


def _fill(copy: Path, revision: Revision) -> list[Absent]:
    repository = revision.repository
    _write_tracked_files(copy, revision)
    absent = _fill_submodules(copy, revision)
    if pointers := replace_pointers(copy, repository):
        command = git_command(repository, "lfs", "fetch", _remote(repository), revision.commit)
        absent.append(Absent(tuple(pointers), command))
    _lend_ignored(copy, repository)
    return absent


def _write_tracked_files(copy: Path, revision: Revision) -> None:
    """`git archive` would leave out what is marked export-ignore, and a worktree is registered."""
    repository = revision.repository
    left_out = require_files(revision)
    index = _start_repository(copy, repository, revision.commit)
    git(repository, *_PLAIN_INDEX, "read-tree", revision.commit, index=index)
    names = "".join(
        f"{name}\0" for name in git_names(copy, "ls-files", "-z") if name not in left_out
    )
    write = ("checkout-index", f"--prefix={copy.as_posix()}/", "-z", "--stdin")
    git(repository, *_PLAIN_INDEX, *WITHOUT_LFS, *write, index=index, given=names)


def _fill_submodules(copy: Path, revision: Revision) -> list[Absent]:
    absent = []
    for entry in git_names(copy, "ls-files", "--stage", "-z"):
        details, _, name = entry.partition("\t")
        mode, pinned, _stage = details.split()
        if mode != _SUBMODULE_MODE:
            continue
        submodule = revision.repository / name
        if not os.path.exists(submodule / ".git"):
            continue  # It is empty in the checkout too.
        if find_commit(submodule, pinned):
            absent += _fill(copy / name, Revision(submodule, revision.name, pinned))
        else:
            command = git_command(submodule, "fetch", _remote(submodule), pinned)
            absent.append(Absent((copy / name,), command))
    return absent


def _remote(repository: Path) -> str:
    return next(iter(list_remotes(repository)), "origin")


def _start_repository(copy: Path, repository: Path, commit: str) -> Path:
    """Code may look for `.git`, or ask git for its commit. Returns the path of the new index."""
    copy.mkdir(exist_ok=True)
    hashing = ["--object-format=sha256"] if len(commit) == 64 else []
    git(copy, "init", "--quiet", "--template=", *hashing)
    objects = repository / git(repository, "rev-parse", "--git-path", "objects")
    (copy / ".git/objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
    git(copy, *_PLAIN_INDEX, "update-ref", "--no-deref", "HEAD", commit)
    return copy / ".git" / "index"


def _lend_ignored(copy: Path, repository: Path) -> None:
    """Built extensions, a generated version file and data belong to the environment."""
    flags = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    for name in git_names(repository, "ls-files", *flags):
        theirs, ours = repository / name, copy / name
        # The checkout's bytecode could pass for that of the revision's source.
        is_derived = not {"__pycache__", FOLDER}.isdisjoint(name.split("/"))
        if is_derived or os.path.lexists(ours) or os.path.realpath(ours) != str(ours):
            continue
        with suppress(OSError):  # Its folder may be new, and Windows may forbid links.
            if theirs.is_file() and (os.name == "nt" or theirs.stat().st_size <= _LARGEST_COPIED):
                shutil.copy2(theirs, ours)
            else:
                ours.symlink_to(theirs, target_is_directory=theirs.is_dir())
