"""List a project before and after a job, to name the files that changed without a note."""

import os
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from importweight.model.changed_files import ChangedFiles

_MOST_ENTRIES = 3000  # A project may hold a data set. Those nearest to its top are looked at.
_MOST_IN_A_FOLDER = 500


@dataclass(frozen=True)
class ProjectListing:
    files: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The size and time of each."""
    folders: dict[str, bool] = field(default_factory=dict)
    """Whether each was listed whole."""

    def lacks(self, path: str) -> bool:
        """Whether it is certain that the path was not there."""
        if path in self.files or path in self.folders:
            return False
        parent = os.path.dirname(path)
        if parent in self.folders:
            return self.folders[parent]
        return parent != path and self.lacks(parent)


def list_project(root: Path, workspace: Path) -> ProjectListing:
    listing, ours = ProjectListing(), str(workspace.resolve())
    pending = deque([str(root.resolve())])
    while pending and len(listing.files) + len(listing.folders) < _MOST_ENTRIES:
        folder = pending.popleft()
        if folder == ours or os.path.exists(os.path.join(folder, "pyvenv.cfg")):
            continue
        with suppress(OSError):
            pending += _list_folder(folder, listing)
    return listing


def _list_folder(folder: str, listing: ProjectListing) -> list[str]:
    """Returns the folders inside it, but for hidden ones and bytecode."""
    inner: list[str] = []
    with os.scandir(folder) as entries:
        for number, entry in enumerate(entries):
            if number == _MOST_IN_A_FOLDER:
                return inner
            if not entry.is_dir(follow_symlinks=False):
                # Windows updates what a folder says of a file only now and then.
                status = os.lstat(entry.path)
                listing.files[entry.path] = (status.st_size, status.st_mtime_ns)
            elif not entry.name.startswith(".") and entry.name != "__pycache__":
                listing.folders[entry.path] = False
                inner.append(entry.path)
    listing.folders[folder] = True
    return inner


def unnoted_changes(
    before: ProjectListing, after: ProjectListing, noted: ChangedFiles
) -> ChangedFiles:
    explained = {path for each in noted.kept_both for path in (each.path, each.other)}
    new = [path for path in after.files if before.lacks(path)]
    changed = [
        path
        for path, status in before.files.items()
        if after.lacks(path) or after.files.get(path, status) != status
    ]
    return ChangedFiles(
        new=tuple(sorted(set(new) - explained)),
        left_changed=tuple(sorted(set(changed) - explained - set(noted.put_back))),
    )
