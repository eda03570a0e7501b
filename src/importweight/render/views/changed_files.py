"""Say what became of the files that the user's code changed."""

from pathlib import Path

from importweight.model.changed_files import ChangedFiles
from importweight.wording import count, printable

_MOST_NAMED = 2
_MOST_KEPT_BOTH = 5


def files_lines(files: ChangedFiles, everything: bool = False) -> list[str]:
    """One line, or none if nothing changed. With `everything`, a line for each file follows.

    A file that was kept in two versions gets a sentence either way, since the user must choose.
    """
    kinds = [
        ("put back", files.put_back),
        ("new", files.new),
        ("unfinished, so removed", files.unfinished),
        ("left as native code or another program changed it", files.left_changed),
    ]
    clauses = _clauses(files)
    lines = [f"Files: {'; '.join(clauses)}."] if clauses else []
    if everything:
        lines += [f"  {label}: {_shown(path)}" for label, paths in kinds for path in paths]
    named = files.kept_both if everything else files.kept_both[:_MOST_KEPT_BOTH]
    for each in named:
        lines.append(
            f"Kept both: something else wrote {_shown(each.path)} meanwhile. "
            f"The earlier version is {_shown(each.other)}."
        )
    if rest := len(files.kept_both) - len(named):
        lines.append(f"Kept both versions of {count(rest, 'more file')} in the same way.")
    return lines


def _clauses(files: ChangedFiles) -> list[str]:
    clauses = []
    if files.put_back:
        clauses.append(f"put back {_named(files.put_back)}")
    if files.new:
        clauses.append(f"{_named(files.new)} {'is' if len(files.new) == 1 else 'are'} new")
    if files.unfinished:
        clauses.append(f"removed {_named(files.unfinished)}, new and unfinished")
    if files.left_changed:
        changed = _named(files.left_changed)
        clauses.append(f"training, native code or another program changed {changed}, not put back")
    return clauses


def _named(paths: tuple[str, ...]) -> str:
    if len(paths) > _MOST_NAMED:
        return f"{_shown(paths[0])} and {len(paths) - 1:,} more"
    return " and ".join(map(_shown, paths))


def _shown(path: str) -> str:
    here = Path.cwd().resolve()
    if Path(path).is_relative_to(here):
        path = Path(path).relative_to(here).as_posix()
    return printable(path).replace("\n", "?")
