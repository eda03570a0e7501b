"""Note what a measurement depends on: compiled source, missing modules, variables and files."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TOO_MANY_PATHS = "*"
"""Stands for all paths after the first `_MOST_PATHS`. To hold more would inflate the worker."""
_MOST_PATHS = 5000
RELOCATION = "IMPORTWEIGHT_RELOCATION"
"""The variable that names two copies of a project: the installed one, and the one to measure."""


def install(tracer: "Any") -> None:
    stream = tracer.stream
    _watch_compiling(stream)
    _watch_misses(stream)
    _watch_variables(stream)
    _watch_scans(tracer)


def watch_files(stream: "Any", root: str) -> None:
    """Note the paths that code looks at, such as a config that chooses a backend.

    Those count that lie in the repository around `root`, or else in `root`. It slows the imports,
    so only a measurement for the cache asks for it.
    """
    top = os.path.normcase(os.path.join(_repository(root), ""))
    standard = os.path.join(os.path.dirname(os.__file__), "")
    seen: "set[tuple[str, str]]" = set()

    def note(kind: str, given: "Any") -> None:
        try:
            name = os.fsdecode(given or ".")
            path = os.path.abspath(name)
            if not os.path.normcase(path + os.sep).startswith(top):
                return
            if ".." in name:  # After a link, that is not the folder which the name shows.
                path = os.path.join(os.getcwd(), name)
        except Exception:  # A descriptor, or a folder that is gone. It must not reach the script.
            return
        if "site-packages" in path or path.startswith(standard):
            return
        if len(seen) >= _MOST_PATHS:
            kind, path = "opened", TOO_MANY_PATHS
        if (kind, path) not in seen:
            seen.add((kind, path))
            stream.add(kind, path)

    _watch_reading(note)
    _watch_testing(note)


def _repository(root: str) -> str:
    folder = root
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return root
        folder = os.path.dirname(folder)
    return folder


def _watch_reading(note: "Any") -> None:
    """It needs Python 3.8."""
    # These list sys.path for modules and distributions, which the trace already accounts for.
    finders = ("_fill_cache", "children", "safe_listdir")

    def audit(event: str, args: "Any") -> None:
        try:
            if event == "open":
                if not args[2] & os.O_WRONLY:
                    note("opened", args[0])
            elif event in ("os.listdir", "os.scandir"):
                caller = sys._getframe(1).f_code.co_name
                if caller not in finders:
                    note("listed", args[0])
        except Exception:  # Any code may raise these events, with any arguments.
            pass

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)


class _PathTest:
    """Stands in for a built-in function. A plain function would become a method in a class."""

    def __init__(self, original: "Any", home: str, name: str, note: "Any") -> None:
        self.__wrapped__, self._note = original, note
        self.__module__, self.__name__, self.__qualname__ = home, name, name

    def __call__(self, *args: "Any", **kwargs: "Any") -> "Any":
        self._note("opened", args[0] if args else kwargs.get("path"))
        return self.__wrapped__(*args, **kwargs)

    def __reduce__(self) -> str:
        return self.__name__


def _watch_testing(note: "Any") -> None:
    """Python raises no audit event when code asks whether a path exists, or where a link leads."""
    tests = [(os, name) for name in ("stat", "lstat", "access", "readlink")]
    # On Windows, some of os.path is written in C and goes past those.
    tests += [
        (os.path, name)
        for name in dir(os.path)
        if name.startswith(("is", "exists", "lexists", "_getfinalpathname"))
    ]
    abilities = [value for name, value in vars(os).items() if name.startswith("supports_")]
    # Before 3.11 pathlib keeps its own references, and an editable install has loaded it by now.
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
    for module, name in tests:
        original = getattr(module, name, None)
        if type(original) is type(len):
            test = _PathTest(original, module.__name__, name, note)
            setattr(module, name, test)
            kept = getattr(accessor, name, None)
            if getattr(kept, "__wrapped__", kept) is original:
                setattr(accessor, name, test)
            for able in abilities:
                if isinstance(able, set) and original in able:
                    able.add(test)


def _watch_compiling(stream: "Any") -> None:
    external: "Any" = sys.modules["_frozen_importlib_external"]
    original = external.SourceFileLoader.source_to_code

    def source_to_code(self: "Any", data: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        if type(data) is bytes and args and type(args[0]) is str:
            stream.add("compiled", len(data), external.cache_from_source(args[0]))
        return original(self, data, *args, **kwargs)

    external.SourceFileLoader.source_to_code = source_to_code


def _watch_misses(stream: "Any") -> None:
    bootstrap: "Any" = sys.modules["_frozen_importlib"]
    original = bootstrap._find_spec
    missed = set()
    copies = os.environ.pop(RELOCATION, "")

    def _find_spec(name: str, *args: "Any", **kwargs: "Any") -> "Any":
        spec = original(name, *args, **kwargs)
        if copies and getattr(spec, "has_location", False):
            spec = _relocate(spec, *copies.split("\n"))
        if spec is None and name not in missed:
            missed.add(name)
            stream.add("miss", name)
        return spec

    bootstrap._find_spec = _find_spec
    util: "Any" = sys.modules.get("importlib.util")
    if getattr(util, "_find_spec", None) is original:
        util._find_spec = _find_spec


def _relocate(spec: "Any", installed: str, measured: str) -> "Any":
    """Whichever finder or link led into the installed copy, take the measured copy's file."""
    file = os.path.realpath(spec.origin)
    twin = twin_of(file, installed, measured, sys.prefix)
    if twin == file:
        return spec
    external: "Any" = sys.modules["_frozen_importlib_external"]
    return external.spec_from_file_location(spec.name, twin) if os.path.isfile(twin) else None


def twin_of(path: str, installed: str, measured: str, environment: str) -> str:
    """The same place in the measured copy. Libraries, and what the copies share, stay as given."""

    def is_in(folder: str, inner: str) -> bool:
        return os.path.normcase(inner + os.sep).startswith(os.path.normcase(folder + os.sep))

    real = os.path.realpath(path)
    if not is_in(installed, real) or "site-packages" in real[len(installed) :]:
        return path
    # A git worktree or a virtual environment may lie inside the installed copy.
    for folder in (measured, os.path.realpath(environment)):
        if is_in(folder, real) and not is_in(folder, installed):
            return path
    twin = measured + real[len(installed) :]
    return path if os.path.realpath(twin) == real else twin


def _watch_variables(stream: "Any") -> None:
    environ: "Any" = os.environ
    original = environ.encodekey
    asked = set()

    def encodekey(key: "Any") -> "Any":
        encoded = original(key)
        if key not in asked:
            # Copying the environment asks for every name, and depends on none in particular.
            caller = sys._getframe(1).f_back
            if caller is not None and caller.f_code.co_name not in ("__iter__", "copy"):
                asked.add(key)
                stream.add("variable", key)
        return encoded

    environ.encodekey = encodekey


def _watch_scans(tracer: "Any") -> None:
    """The user's code that goes through the names, as for `SLURM_*`, depends on all of them."""
    environ: "Any" = os.environ
    original = environ.decodekey

    def decodekey(key: "Any") -> "Any":
        frame: "Any" = sys._getframe(1)
        while frame.f_back is not None and frame.f_code.co_name == "__iter__":
            frame = frame.f_back
        if tracer.is_ours(frame.f_code.co_filename):
            environ.decodekey = original
            tracer.stream.add("variable", "IMPORTWEIGHT_JOB")  # Read as every variable.
        return original(key)

    environ.decodekey = decodekey
