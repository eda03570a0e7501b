"""Ask git about a repository, without changing anything in it or downloading anything."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from importweight.model.errors import UsageError
from importweight.wording import relative_path, shell_word

# Git sets these for a hook. They would outrank the folder that we name.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_READ_ONLY = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone downloads each object that it is asked for and lacks.
    "GIT_NO_LAZY_FETCH": "1",
    # An older git ignores that variable, so it is allowed no way to reach a remote.
    "GIT_ALLOW_PROTOCOL": "none",
}
_IN_CI = " In GitHub Actions, give actions/checkout `fetch-depth: 0`."
_LISTING = "`git log --oneline --decorate --all` shows the revisions that are here."


class GitRefused(UsageError):
    """Git ran, and ended with an error."""


@dataclass(frozen=True)
class Revision:
    repository: Path
    name: str
    """As the user typed it."""
    commit: str


def git(folder: Path, *arguments: str, index: Path | None = None, given: str = "") -> str:
    """What the command prints, with `given` as its input. `index` replaces the repository's."""
    environment = {k: v for k, v in os.environ.items() if k not in _HOOK_VARIABLES}
    environment |= _READ_ONLY
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=environment,
            input=os.fsencode(given),
            capture_output=True,
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot run git: {error}. Install it, and put it on PATH.") from None
    if done.returncode:
        reason = " ".join(done.stderr.decode("utf-8", "replace").split())
        raise GitRefused(f"git failed in {folder}: {reason.rstrip('.')}.")
    return os.fsdecode(done.stdout).removesuffix("\n")


def git_names(folder: Path, *arguments: str) -> list[str]:
    """The entries that a command prints when it is given `-z`."""
    return git(folder, *arguments).split("\0")[:-1]


def git_command(repository: Path, *arguments: str) -> str:
    """A command for the user to run in the current folder."""
    where = relative_path(repository, Path.cwd())
    folder = [] if where == "." else ["-C", where]
    return " ".join(map(shell_word, ["git", *folder, *arguments]))


def list_remotes(repository: Path) -> list[str]:
    """`origin` comes first."""
    return sorted(git(repository, "remote").split(), key=lambda remote: remote != "origin")


def find_revision(repository: Path, name: str) -> Revision:
    git(repository, "rev-parse", "--git-dir")  # If git distrusts the folder, it says what to do.
    if commit := find_commit(repository, name):
        return Revision(repository, name, commit)
    raise UsageError(_how_to_get(repository, name))


def find_commit(repository: Path, name: str) -> str | None:
    if name.startswith("-"):
        return None
    try:
        return git(repository, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
    except GitRefused:
        return None


def has_changes(repository: Path) -> bool:
    """True if a tracked file differs from HEAD, staged or not."""
    # To find a rename, git reads the old content, which a partial clone may lack.
    return bool(git(repository, "status", "--porcelain", "--untracked-files=no", "--no-renames"))


def _how_to_get(repository: Path, name: str) -> str:
    remotes = list_remotes(repository)
    is_shallow = git(repository, "rev-parse", "--is-shallow-repository") == "true"
    missing = f"This {'shallow clone' if is_shallow else 'repository'} has no revision {name!r}."
    for remote in remotes:
        if find_commit(repository, f"{remote}/{name}"):
            return f"{missing} Use `--base {shell_word(f'{remote}/{name}')}`."
    if is_shallow and not _can_be_fetched_alone(name):
        return f"{missing} Get the history with `git fetch --unshallow`.{_IN_CI}"
    if not (remotes and _is_plain_name(name)):
        return f"{missing} {_LISTING}"
    return f"{missing} {_how_to_fetch(name, remotes, is_shallow)}"


def _is_plain_name(name: str) -> bool:
    """True for a branch, a tag or a digest, and False for an expression such as `HEAD~2`."""
    return bool(re.fullmatch(r"\w[\w./+-]*", name)) and ".." not in name and name != "HEAD"


def _can_be_fetched_alone(name: str) -> bool:
    """A remote knows a commit only by its whole digest."""
    return _is_plain_name(name) and not re.fullmatch(r"[0-9a-f]{7,39}", name)


def _how_to_fetch(name: str, remotes: list[str], is_shallow: bool) -> str:
    remote = next((each for each in remotes if name.startswith(f"{each}/")), remotes[0])
    depth, in_ci = ("--depth=1 ", _IN_CI) if is_shallow else ("", "")
    fetch = f"git fetch {depth}{shell_word(remote)}"
    if re.fullmatch(r"[0-9a-f]{40,}", name):
        return f"Get it with `{fetch} {name}`.{in_ci}"
    branch = name.removeprefix(f"{remote}/")
    return (
        f"If {remote} has it, run `{fetch} {branch}:refs/remotes/{remote}/{branch}` and "
        f"use `--base {remote}/{branch}`.{in_ci or ' ' + _LISTING}"
    )
