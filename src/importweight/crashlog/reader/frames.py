"""A frame of a traceback, and what its path says about whose code it is."""

import re
import sys

from msgspec import Struct
from msgspec.structs import replace

from importweight.model.explanation import Quote

_INSTALLED = re.compile(r".*(?:site-packages|dist-packages|\.egg)[/_]")
_STANDARD = re.compile(
    r"(?:^|/)(?:lib(?:64)?/(?:python|pypy)[\d.]*t?/|python\d[\d.]*(?:\.zip)?/)", re.IGNORECASE
)
_UNDER_LIB = re.compile(r"(?:^|/)lib/(\w+)(?:/|\.py$)|^(multiprocessing|concurrent)/", re.I)
_CELL = re.compile(r"<?ipython-input|Cell |Input |.*ipykernel_\d+|<(?:stdin|input|python-input)")
_TOOLING = re.compile(r"/s?bin/[\w-]+$|\.exe/|debugpy|pydev|\.pyx$|^torch/|^PyInstaller/")
_EATEN_INIT = re.compile(r"(?:[\\/]\*\*init\*\*|(?<![\\/_])_init_)\.py$")
_MAYBE_EATEN_INIT = re.compile(r"(?:/init|(?<![\\/_])_init)\.py$")


class LoggedFrame(Struct, frozen=True):
    file: str
    """As printed."""
    path: str
    """With `/` for a separator."""
    line: int | None
    function: str
    """As `plain_name` spells it. `module` for module-level code."""
    quote: Quote
    first_party: bool
    source: str = ""


def new_frame(
    file: str, line: int | None, function: str, quote: Quote, *, eaten: bool
) -> LoggedFrame:
    """`eaten` says that Markdown has been at the log, so `pkg_init.py` is a package."""
    file = _restored(file, eaten)
    path = slashed(file)
    name = plain_name(function.rpartition(".")[2]) or "module"
    # People shorten the path of a library's file to `.../multiprocessing/util.py`.
    first_party = _is_first_party(path.removeprefix(".../"))
    return LoggedFrame(file, path, line, name, quote, first_party)


def slashed(file: str) -> str:
    return re.sub(r"[\\/]+", "/", file)


def plain_name(name: str) -> str:
    """`name` without the characters that Markdown may have eaten or escaped."""
    return re.sub(r"[_*<>\\]", "", name)


def is_cell(frame: LoggedFrame) -> bool:
    """Typed into a notebook or a console."""
    return _CELL.match(frame.path) is not None


def installed_path(frame: LoggedFrame) -> str | None:
    """The part of the path below site-packages."""
    found = _INSTALLED.match(frame.path)
    return frame.path[found.end() :] if found else None


def is_standard(frame: LoggedFrame) -> bool:
    """In a file of the standard library."""
    if frame.first_party or installed_path(frame) is not None:
        return False
    return frame.path.startswith("<frozen ") or _in_standard_folder(frame.path) or _is_packed(frame)


def with_owner_settled(frame: LoggedFrame) -> LoggedFrame:
    """Whose code a relative path is shows only once the line below the frame has been read."""
    return replace(frame, first_party=False) if _is_packed(frame) else frame


def _is_packed(frame: LoggedFrame) -> bool:
    """A frozen program prints the standard library's files with no folder and no source."""
    top = frame.path.partition("/")[0].removesuffix(".py")
    return not frame.source and top in sys.stdlib_module_names


def _restored(file: str, eaten: bool) -> str:
    if "/" in file:
        file = file.replace("\\_", "_")
    separator = "\\" if "\\" in file else "/"
    found = _EATEN_INIT.search(file)
    if found is None and eaten:
        found = _MAYBE_EATEN_INIT.search(file)
        if found and (found[0][0] == "_") != (separator == "\\"):
            return file  # Only a backslash is eaten along with the underscores.
    return f"{file[: found.start()]}{separator}__init__.py" if found else file


def _is_first_party(path: str) -> bool:
    if _CELL.match(path):
        return True
    if not path or path.startswith("<") or _TOOLING.search(path):
        return False
    return not _INSTALLED.match(path) and not _in_standard_folder(path)


def _in_standard_folder(path: str) -> bool:
    names = (found[1] or found[2] for found in _UNDER_LIB.finditer(path))
    return bool(_STANDARD.search(path)) or any(name in sys.stdlib_module_names for name in names)
