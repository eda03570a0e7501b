"""Find the files of a commit that a partial clone, such as a blobless one, has not downloaded."""

from pathlib import Path

from importweight.model.errors import UsageError
from importweight.storage.git import GitRefused, Revision, git, git_command, git_names
from importweight.wording import series

_SHORT_DIGEST = 12


def require_files(revision: Revision) -> set[str]:
    """Raises UsageError if the clone lacks a file that a copy of the revision needs.

    Returns the absent files that it does not need: a sparse checkout does without them too.
    """
    repository = revision.repository
    try:
        files = _files_of(repository, revision.commit)
    except GitRefused:
        raise _refusal(revision, "the list of files") from None
    objects = git(
        repository, "rev-list", "--objects", "--no-walk", "--missing=print", revision.commit, "--"
    )
    missing = {line[1:] for line in objects.split("\n") if line.startswith("?")}
    absent = {name for name, digest in files.items() if digest in missing}
    if needed := absent and absent - _outside_checkout(repository):
        raise _refusal(revision, series(sorted(needed)))
    return absent


def _files_of(repository: Path, commit: str) -> dict[str, str]:
    """The digest of each file's content."""
    files = {}
    for entry in git_names(repository, "ls-tree", "-r", "-z", commit):
        details, _, name = entry.partition("\t")
        _mode, _kind, digest = details.split()
        files[name] = digest
    return files


def _outside_checkout(repository: Path) -> set[str]:
    """The tracked files that a sparse checkout leaves out."""
    entries = git_names(repository, "ls-files", "-t", "-z")
    return {entry.removeprefix("S ") for entry in entries if entry.startswith("S ")}


def _refusal(revision: Revision, what: str) -> UsageError:
    # To count the lines of every file, git downloads all that it lacks, in one request.
    empty_tree = git(revision.repository, "hash-object", "-t", "tree", "--stdin")
    command = git_command(
        revision.repository, "diff", "--shortstat", empty_tree, revision.commit[:_SHORT_DIGEST]
    )
    return UsageError(
        f"This clone lacks {what} of {revision.name}, and importweight downloads nothing. "
        f"Get what is absent with `{command}`."
    )
