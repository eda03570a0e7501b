"""What became of the files that the user's code changed while we measured it."""

from msgspec import Struct


class KeptBoth(Struct, frozen=True):
    """Another program wrote to `path` meanwhile, so that it could not simply be put back."""

    path: str
    other: str
    """The version that is not at `path`."""


class ChangedFiles(Struct, frozen=True):
    """Paths are absolute and sorted. Bytecode and the job's temporary files are left out."""

    put_back: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    """Files that the job made, and that are still there."""
    unfinished: tuple[str, ...] = ()
    """New files that a stopped process still had open. They were removed."""
    kept_both: tuple[KeptBoth, ...] = ()
    left_changed: tuple[str, ...] = ()
    """Files that native code or another program wrote to, and that stay as they now are."""

    def __bool__(self) -> bool:
        return any((self.put_back, self.new, self.unfinished, self.kept_both, self.left_changed))

    def followed_by(self, later: "ChangedFiles") -> "ChangedFiles":
        """A file that one run made and the next one rewrote is new, and nothing else."""
        new = {*self.new, *later.new}
        return ChangedFiles(
            put_back=tuple(sorted({*self.put_back, *later.put_back} - new)),
            new=tuple(sorted(new)),
            unfinished=tuple(sorted({*self.unfinished, *later.unfinished} - new)),
            kept_both=tuple(dict.fromkeys([*self.kept_both, *later.kept_both])),
            left_changed=tuple(sorted({*self.left_changed, *later.left_changed} - new)),
        )
