"""What on disk a measurement depends on, and whether all of that is still as it was."""

import hashlib
import os
import re
import site
import stat
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from importweight.model.sizes import MIB
from importweight.model.trace import Trace
from importweight.probe.tracing.watch import TOO_MANY_PATHS

_LARGEST_DIGESTED = 4 * MIB
_MODULE_ENDINGS = (".py", ".pyc", ".pyw", ".so", ".pyd")
# Installing anything can change a worker, through entry points or a look at versions.
_INSTALL_ENDINGS = (".dist-info", ".egg-info", ".egg-link", ".egg", ".pth")
_STARTUP_MODULES = ("sitecustomize", "usercustomize")
_BYTECODE = re.compile(r"__pycache__[/\\]([^/\\.]+)\.[^/\\]*pyc$")
_CLUTTER = ("__pycache__", ".importweight", ".git")
ANY_MODULE, ANYTHING = "*.py", "*"


class Folder(Struct, frozen=True, array_like=True):
    path: str
    wanted: frozenset[str]
    """The module names that matter here, or ANY_MODULE, or ANYTHING."""
    found: list[str]


class Dependencies(Struct, frozen=True):
    """Project files go by content, because git rewrites them unchanged; others by size and time."""

    contents: dict[str, str]
    stamps: dict[str, str]
    folders: list[Folder]


def is_unchanged(dependencies: Dependencies) -> bool:
    return (
        all(_content(path) == value for path, value in dependencies.contents.items())
        and all(_matches(each.path, each.wanted) == each.found for each in dependencies.folders)
        and all(_stamp(path) == value for path, value in dependencies.stamps.items())
    )


def is_same_elsewhere(dependencies: Dependencies, counterpart: Callable[[Path], Path]) -> bool:
    """True if another copy of the project, with each path at its `counterpart`, measures alike."""

    def there(path: str) -> str:
        return str(counterpart(Path(path)))

    def is_linked(path: str) -> bool:
        """Such a link leads to this copy's file from the other copy too."""
        real = os.path.realpath(path)
        return real != path and there(real) != real

    paths = [*dependencies.contents, *dependencies.stamps]
    return not any(map(is_linked, paths)) and is_unchanged(
        Dependencies(
            {there(path): value for path, value in dependencies.contents.items()},
            {there(path): value for path, value in dependencies.stamps.items()},
            [Folder(there(each.path), each.wanted, each.found) for each in dependencies.folders],
        )
    )


def find_dependencies(trace: Trace, python: str, since: float) -> Dependencies | None:
    """None if a file changed after `since`, when the replay began: it may have seen either.

    None too if the worker looked at more paths than the probe could note.
    """
    if TOO_MANY_PATHS in trace.opened:
        return None
    search = [os.path.join(trace.target.directory, each) for each in trace.search_path]
    search.append(_user_site(trace))
    wanted, candidates = _lookups(trace, search)
    folders = [
        Folder(path, frozenset(names), _matches(path, frozenset(names)))
        for path, names in wanted.items()
    ]
    ours = _project_files(trace, candidates)
    others = {
        *_loaded_files(trace),
        *candidates,
        *filter(os.path.isfile, search),  # An archive, such as an egg.
        *_installed_files(folders),
        *_interpreter_files(python),
        *_interpreter_files(trace.python.executable),
    } - ours
    contents = {path: _content(path) for path in ours}
    stamps = {path: _stamp(path) for path in others}
    if _lacks_a_source(trace, contents):
        return None
    if any(_changed_since(path, since) for path in (*ours, *others)):
        return None
    return Dependencies(contents, stamps, folders)


def _project_files(trace: Trace, candidates: set[str]) -> set[str]:
    """The user's code, what the worker opened, and the user's files that an import could find."""
    root = trace.target.root
    files = {os.path.join(root, source.file) for source in trace.sources}
    for module in trace.modules:
        if module.file and module.first_party:
            files.add(os.path.join(root, module.file))
    for path in trace.opened:
        files.add(_BYTECODE.sub(r"\1.py", path))  # Bytecode is only as new as its source.
    for path in candidates:
        if path.startswith(root) and "site-packages" not in path:
            files.add(path)
    return files


def _loaded_files(trace: Trace) -> list[str]:
    root = trace.target.root
    return [os.path.join(root, module.file) for module in trace.modules if module.file]


def _lacks_a_source(trace: Trace, contents: dict[str, str]) -> bool:
    """A file that was deleted during the replay has no time of change to show it."""
    read = [os.path.join(trace.target.root, each.file) for each in trace.sources if each.digest]
    return not all(contents[path] for path in read)


def _lookups(trace: Trace, search: list[str]) -> tuple[dict[str, set[str]], set[str]]:
    """The names that matter in each folder, and the files that could stand for those names."""
    homes: dict[str, list[str]] = {"": search}
    packages = {
        module.name: os.path.dirname(os.path.join(trace.target.root, module.file))
        for module in trace.modules
        if module.file and os.path.basename(module.file).startswith("__init__.")
    }
    wanted: dict[str, set[str]] = defaultdict(set)
    candidates: set[str] = set()

    def look_for(name: str) -> list[str]:
        """Returns the folders in which its submodules would be."""
        if name not in homes:
            parent, _, leaf = name.rpartition(".")
            inside = [packages[name]] if name in packages else []
            for folder in look_for(parent):
                wanted[folder].add(leaf)
                path = os.path.join(folder, leaf)
                if is_module := os.path.isfile(f"{path}.py"):
                    candidates.add(f"{path}.py")
                if os.path.isdir(path):
                    initializer = os.path.join(path, "__init__.py")
                    candidates.add(initializer)
                    # data/ beside data.py is no package, and may hold a million samples.
                    inside += [path] if os.path.isfile(initializer) or not is_module else []
            homes[name] = list(dict.fromkeys(inside))
        return homes[name]

    for name in filter(None, _names(trace)):
        look_for(name)
    for folder in _plugin_folders(trace):
        wanted[folder].add(ANY_MODULE)
    for folder in trace.listed:
        wanted[folder].add(ANYTHING)
    return wanted, candidates


def _names(trace: Trace) -> Iterator[str]:
    yield from (*trace.misses, *_STARTUP_MODULES, trace.target.module or "")
    for module in trace.modules:
        # Inside a library, a module that has a file changes only along with that file.
        settled = module.file and not module.first_party
        yield module.name.partition(".")[0] if settled else module.name
    for source in trace.sources:  # The search for entries follows these, though no worker does.
        yield from source.late_imports
        yield from (binding.target for line in source.imports for binding in line.bindings)


def _plugin_folders(trace: Trace) -> Iterator[str]:
    """Before 3.8 the probe cannot see a folder being listed, so a dynamic import implies it."""
    for edge in trace.edges if trace.python.release < (3, 8) else ():
        module = trace.modules[edge.imported]
        if edge.dynamic and edge.importer >= 0 and module.first_party and module.file:
            file = os.path.join(trace.target.root, module.file)
            yield os.path.dirname(file.removesuffix("/__init__.py"))


def _user_site(trace: Trace) -> str:
    """It joins sys.path only once `pip install --user` has made it."""
    path = site.getusersitepackages() or ""
    for separator in (".", ""):
        ours, theirs = (
            separator.join(map(str, v[:2])) for v in (sys.version_info, trace.python.release)
        )
        path = re.sub(rf"(?i)(python[/\\]?){re.escape(ours)}", rf"\g<1>{theirs}", path)
    return path


def _installed_files(folders: list[Folder]) -> Iterator[str]:
    for folder in folders:
        for name in folder.found:
            if name.endswith((".pth", ".so", ".pyd")):
                yield os.path.join(folder.path, name)
            elif name.endswith(".dist-info"):
                yield os.path.join(folder.path, name, "RECORD")


def _interpreter_files(python: str) -> tuple[str, ...]:
    return python, os.path.join(os.path.dirname(os.path.dirname(python)), "pyvenv.cfg")


def _matches(folder: str, wanted: frozenset[str]) -> list[str]:
    try:
        names = [name for name in os.listdir(folder) if not name.startswith(_CLUTTER)]
    except (OSError, ValueError):
        return []
    if ANYTHING in wanted:
        return sorted(names)
    return sorted(
        name
        for name in names
        if name.endswith(_INSTALL_ENDINGS)
        or (
            (ANY_MODULE in wanted or name.partition(".")[0] in wanted)
            and ("." not in name or name.endswith(_MODULE_ENDINGS))
        )
    )


def _stamp(path: str) -> str:
    """The change time too, as some installers give every file the same modification time."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _content(path: str) -> str:
    """Empty if nothing is there. A link also counts by where it leads, since code may ask that."""
    try:
        return f"{os.readlink(path)} -> {_digest(path)}"
    except (OSError, ValueError):
        return _digest(path)


def _digest(path: str) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return "a folder" if stat.S_ISDIR(status.st_mode) else "not a file"
        if status.st_size > _LARGEST_DIGESTED:
            return _stamp(path)
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()
    except (OSError, ValueError):
        return ""


def _changed_since(path: str, since: float) -> bool:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    times = (status.st_mtime, status.st_ctime) if stat.S_ISREG(status.st_mode) else ()
    return any(since <= each <= time.time() + 2 for each in times)
