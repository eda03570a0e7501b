"""Work out which file a call names, so that the journal spells each file one way."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_F_GETPATH, _LONGEST_PATH = 50, 1024  # On macOS.


def _private_realpath() -> "Any":
    """A copy of `os.path.realpath` that keeps the functions which `os` has now.

    The probe later watches those, to learn which files a measurement depends on. Our own look at a
    log must not make the log one of them.
    """
    frozen_os = type(os)("os")
    vars(frozen_os).update(vars(os))
    scope = dict(vars(os.path), os=frozen_os)
    for name, value in vars(os.path).items():
        if getattr(value, "__globals__", None) is vars(os.path):
            copy = type(value)(value.__code__, scope, name, value.__defaults__, value.__closure__)
            copy.__kwdefaults__ = value.__kwdefaults__
            scope[name] = copy
    return scope["realpath"]


_realpath, _readlink = _private_realpath(), os.readlink


def full_path(path: str, folder: "Any", follow: bool) -> str:
    """`folder` is a descriptor or None. `follow` says whether the last name may be a link too."""
    if folder is not None:
        path = os.path.join(_path_of(folder), path)
    parent, name = os.path.split(path.rstrip(os.sep + (os.altsep or "")) or path)
    if follow or name in (os.curdir, os.pardir):
        return _resolved(path)
    return os.path.join(_resolved(parent or os.curdir), name)


def path_to_reopen(descriptor: int, opened_as: str) -> str:
    """An open file may have been renamed since, except on Windows."""
    if sys.platform == "win32":
        return opened_as
    return _path_of(descriptor) if sys.platform == "darwin" else f"/proc/self/fd/{descriptor}"


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        found = __import__("fcntl").fcntl(descriptor, _F_GETPATH, bytes(_LONGEST_PATH))
        return os.fsdecode(found.partition(b"\0")[0])
    return _readlink(f"/proc/self/fd/{descriptor}")


def _resolved(path: str) -> str:
    if sys.platform != "win32" or sys.version_info >= (3, 8):
        return str(_realpath(path))
    # Older Pythons follow no link on Windows, and leave short names as they are.
    parent, name = os.path.split(os.path.abspath(path))
    try:
        final = sys.modules["nt"]._getfinalpathname(path)
    except OSError:
        return os.path.join(_resolved(parent), name) if name else parent
    return "\\" + final[7:] if final.startswith("\\\\?\\UNC\\") else final[4:]
