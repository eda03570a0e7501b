"""Note what a measurement depends on: compiled source, missing modules, variables and files."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(tracer: "Any") -> None:
    stream = tracer.stream
    _watch_compiling(stream)
    _watch_misses(stream)
    _watch_variables(stream)
    _watch_scans(tracer)


def watch_files(stream: "Any", root: str) -> None:
    """Note what is read below `root`, such as a config that chooses a backend.

    It needs 3.8, and slows the imports, so only a measurement for the cache asks for it.
    """
    kinds = {"open": "opened", "os.listdir": "listed", "os.scandir": "listed"}
    # These list sys.path for modules and distributions, which the trace already accounts for.
    finders = ("_fill_cache", "children", "safe_listdir")
    seen = set()
    root = os.path.normcase(root)

    def audit(event: str, args: "Any") -> None:
        if event not in kinds:
            return
        try:
            if event == "open" and args[2] & os.O_WRONLY:
                return
            if event != "open" and sys._getframe(1).f_code.co_name in finders:
                return
            path = os.path.abspath(os.fsdecode(args[0] or "."))
        except Exception:  # A descriptor, or a folder that is gone. It must not reach the script.
            return
        inside = os.path.normcase(path + os.sep).startswith(root) and "site-packages" not in path
        if inside and path not in seen:
            seen.add(path)
            stream.add(kinds[event], path)

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)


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

    def _find_spec(name: str, *args: "Any", **kwargs: "Any") -> "Any":
        spec = original(name, *args, **kwargs)
        if spec is None and name not in missed:
            missed.add(name)
            stream.add("miss", name)
        return spec

    bootstrap._find_spec = _find_spec
    util: "Any" = sys.modules.get("importlib.util")
    if getattr(util, "_find_spec", None) is original:
        util._find_spec = _find_spec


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
