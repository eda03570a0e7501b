"""Run other code in place of some of the user's files, under those files' real names."""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def run_edited(sources: "dict[str, bytes]", runpy: "Any") -> None:
    """In a trial worker of a real job. `sources` are by path."""
    by_key = {_key(path): source for path, source in sources.items()}

    def replacement(path: str) -> "Any":
        source = by_key.get(_key(path))
        return None if source is None else compile(source, path, "exec", dont_inherit=True)

    _install(replacement, runpy)


def run_prepared(probe: "Any", runpy: "Any") -> None:
    """In a replay, for which `prepare` has compiled the code."""
    prepared = {
        _key(job["path"]): os.path.join(probe.directory, f"substitute{index}")
        for index, job in enumerate(probe.settings["substitutes"])
    }
    sources = {_key(job["path"]): job.pop("source") for job in probe.settings["substitutes"]}
    sources = {key: sources[key] for key in prepared if not os.path.exists(prepared[key])}
    # We could not read these, so cannot tell whether running them is safe.
    sources.update({_key(path): b"" for path in probe.settings["forbidden"]})
    prepared.update(dict.fromkeys(sources, ""))
    names = {os.path.basename(key) for key in prepared} | set(probe.settings["substitute_names"])

    def replacement(path: str) -> "Any":
        key = _key(path) if os.path.normcase(os.path.basename(path)) in names else None
        if key not in prepared:
            return None
        if key in sources:
            compile(sources[key], path, "exec", dont_inherit=True)  # It raises what `prepare` met.
            raise RuntimeError("importweight cannot read this file; --run-all runs it as it is")
        with open(prepared[key], "rb") as file:
            code = marshal.loads(file.read())
        sys.modules["_imp"]._fix_co_filename(code, path)
        return code

    _install(replacement, runpy)


def _install(replacement: "Any", runpy: "Any") -> None:
    """`replacement` gives the code for a path, or None."""
    loader: "Any" = sys.modules["_frozen_importlib_external"].SourceFileLoader
    plain_get_code, plain_run = loader.get_code, runpy._run_module_code

    def get_code(self: "Any", name: str) -> "Any":
        return replacement(self.get_filename(name)) or plain_get_code(self, name)

    def _run_module_code(code: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        return plain_run(replacement(code.co_filename) or code, *args, **kwargs)

    loader.get_code, runpy._run_module_code = get_code, _run_module_code


def _key(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))
