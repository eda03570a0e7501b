"""From a name that the user typed to the modules of a trace."""

import difflib
import re
from collections.abc import Iterable

from msgspec.structs import replace

from importweight.model.errors import UsageError
from importweight.model.report import Link
from importweight.model.trace import SCRIPT, Module, Trace
from importweight.review.grouping import is_within
from importweight.wording import plain_distribution, series


def resolve(trace: Trace, typed: str) -> str:
    """The module meant by a module's name, a first-party file or a distribution's name."""
    if any(is_within(module.name, typed) for module in trace.modules):
        return typed
    file = typed.replace("\\", "/").removeprefix("./")
    for module in trace.modules:
        if (module.first_party or module.name == SCRIPT) and module.file == file:
            return module.name
    owned = [
        each.package
        for each in trace.distributions
        if plain_distribution(each.name) == plain_distribution(typed)
    ]
    return max(owned, key=lambda name: len(modules_within(trace, name)), default=typed)


def modules_within(trace: Trace, name: str) -> list[int]:
    return [node for node, module in enumerate(trace.modules) if is_within(module.name, name)]


def find_similar(trace: Trace, typed: str) -> tuple[str, ...]:
    """Loaded modules that are spelt like `typed`, end in it, or would hold it."""
    loaded = {module.name for module in trace.modules if not module.failed} - {SCRIPT}
    spellings = {
        name.lower(): name for name in sorted(loaded) if name.count(".") == typed.count(".")
    }
    spellings.update(
        (each.name.lower(), each.package)
        for each in trace.distributions
        if each.package in loaded and each.name.lower() not in spellings
    )
    near = difflib.get_close_matches(typed.lower(), spellings, 3, cutoff=0.8)
    endings = sorted((name for name in loaded if name.endswith(f".{typed}")), key=_shortest)
    holders = sorted((name for name in loaded if typed.startswith(f"{name}.")), key=_shortest)
    found = [*(spellings[each] for each in near), *endings[:2], *holders[-1:]]
    return tuple(dict.fromkeys(found))


def require_loaded(trace: Trace, typed: str, option: str) -> str:
    name = resolve(trace, typed)
    if modules_within(trace, name):
        return name
    similar = find_similar(trace, typed)
    hint = f"It does load {series(similar)}." if similar else "Name a module that it loads."
    reached = "does not load" if trace.complete else "stopped without loading"
    raise UsageError(f"{option} {typed}: the worker {reached} that. {hint}")


class ShortPaths:
    """The short form of each file in a trace, worked out once however many chains name it."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        # Where several modules share a file, the first one speaks for it.
        self._modules = {module.file: module for module in reversed(trace.modules)}
        self._known: dict[str | None, str | None] = {}

    def of(self, file: str | None) -> str | None:
        if file not in self._known:
            module = self._modules.get(file)
            self._known[file] = short_path_of(self._trace, module) if module else file
        return self._known[file]

    def in_chain(self, chain: Iterable[Link]) -> tuple[Link, ...]:
        return tuple(replace(link, file=self.of(link.file)) for link in chain)


def short_path_of(trace: Trace, module: Module) -> str | None:
    """A third-party module's file, relative to its entry of `sys.path`."""
    if module.file is None:
        return None
    plain = module.file.replace("\\", "/")
    folders = (folder.replace("\\", "/").rstrip("/") + "/" for folder in trace.search_path)
    rests = [plain.removeprefix(each) for each in folders if each != "/" and plain.startswith(each)]
    if rests or module.first_party:
        return min(rests, key=len, default=module.file)
    # The trace of a real job has no search path, because that would give away PYTHONPATH.
    return _path_from_name(module) or _below_site_packages(module.file)


def _path_from_name(module: Module) -> str | None:
    """The end of its file that its name spells. None for a module loaded under another name."""
    *folders, base = (module.file or "").replace("\\", "/").split("/")
    names, stem = module.name.split("."), base.partition(".")[0]
    spelt = folders if stem == "__init__" else [*folders, stem]
    if spelt[-len(names) :] != names:
        return None
    return "/".join([*folders[len(spelt) - len(names) :], base])


def _below_site_packages(file: str) -> str:
    *above, rest = re.split(r"[/\\](?:site|dist)-packages[/\\]", file)
    return rest.replace("\\", "/") if above else file


def _shortest(name: str) -> tuple[int, str]:
    return len(name), name
