"""Find the modules that a worker took from another copy of the project than the one measured."""

import json
import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from importweight.config.key_depth import refuse_deep_keys
from importweight.config.relocation import Relocation
from importweight.config.request import find_repository
from importweight.config.settings import PYPROJECT
from importweight.model.errors import UsageError
from importweight.model.trace import Module, Trace
from importweight.storage.text import read_text
from importweight.wording import plain_distribution

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)


class Stray(NamedTuple):
    """A module that the worker took from another checkout of the project."""

    module: Module
    relocation: Relocation
    """What makes the worker take it from this one."""


def find_in_other_checkout(trace: Trace) -> Stray | None:
    """A module from outside that the project has in the same place, and how to get that one."""
    root = Path(trace.target.root)
    tops = dict.fromkeys([find_repository(root), root])
    standard = [each for each in trace.search_path if os.path.isfile(f"{each}/os.py")]
    for module, file in _outsiders(trace):
        if _is_installed(file) or any(map(Path(module.file or "").is_relative_to, standard)):
            continue
        depth = module.name.count(".")  # The folders of its packages, which no checkout starts in.
        if file.name.startswith("__init__."):
            depth += 1
        for top in (each for each in tops if not file.is_relative_to(each)):
            for other in reversed(file.parents[depth:]):
                twin = top / file.relative_to(other)
                if os.path.isfile(twin) and not twin.samefile(file):
                    return Stray(module, Relocation(other, top))
    return _find_in_inner_worktree(trace)


def _find_in_inner_worktree(trace: Trace) -> Stray | None:
    """A git worktree inside the project's folder passes for a part of the project."""
    root = Path(trace.target.root)
    top, repository_of = find_repository(root), cache(find_repository)
    for module in (each for each in trace.modules if each.first_party):
        file = root / (module.file or "")
        other = repository_of(file.parent)
        if other != top and _is_worktree(other) and os.path.isfile(top / file.relative_to(other)):
            return Stray(module, Relocation(other, top))
    return None


def _is_worktree(folder: Path) -> bool:
    """Its `.git` is a file, as a submodule's is, but names a folder that has a `commondir`."""
    with suppress(*_UNREADABLE):
        named = (folder / ".git").read_text("utf-8").removeprefix("gitdir:").strip()
        return os.path.isfile(folder / named / "commondir")
    return False


def find_installed_copy(trace: Trace) -> Module | None:
    """A module that `pip install .`, or a wheel of the project, copied into the environment."""
    root = Path(trace.target.root)
    installed = [(module, file) for module, file in _outsiders(trace) if _is_installed(file)]
    ours = {*_named_in_pyproject(root), *_installed_from(find_repository(root), trace)}
    packages = {d.package for d in trace.distributions if plain_distribution(d.name) in ours}
    return next((m for m, _ in installed if m.name.partition(".")[0] in packages), None)


def _outsiders(trace: Trace) -> Iterator[tuple[Module, Path]]:
    """The outermost modules with a file that is not the project's, each with its real path."""
    with_file = {module.name for module in trace.modules if module.file}
    for module in trace.modules:
        is_outermost = module.name.rpartition(".")[0] not in with_file
        if is_outermost and module.file and os.path.isabs(module.file) and not module.first_party:
            yield module, Path(os.path.realpath(module.file))


def _is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


def _named_in_pyproject(root: Path) -> Iterator[str]:
    with suppress(*_UNREADABLE, UsageError, RecursionError):
        text = read_text(root / PYPROJECT).content
        refuse_deep_keys(text, root / PYPROJECT)
        document = tomllib.loads(text)
        yield plain_distribution(document["project"]["name"])


def _installed_from(repository: Path, trace: Trace) -> Iterator[str]:
    """The distributions whose installer noted that it built them from a folder of `repository`."""
    for folder in trace.search_path:
        for note in Path(folder).glob("*.dist-info/direct_url.json"):
            with suppress(*_UNREADABLE):
                origin = json.loads(note.read_bytes())
                if "dir_info" in origin and f"{origin['url']}/".startswith(
                    f"{repository.as_uri()}/"
                ):
                    yield plain_distribution(note.parent.name.partition("-")[0])
