"""Stand between the job and the functions through which Python changes files.

`pathlib`, `shutil`, `logging` and numpy all come through `open` and `os`. An audit hook would see
the same calls from Python 3.8 on, but neither their results nor the writes that follow. Without
those, the job's lines in a log could not be told from another program's.
"""

import io
import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_os_open, _close = os.open, os.close
_NOT_FILES = ("/proc/", "/sys/")
_DEVICE = "\\\\.\\"  # On Windows. Merely to look at a pipe would connect to it.
_SAVERS = ("torch.serialization", "torch.jit", "torch")  # Their `save` writes from C++.


def install(probe: "Any") -> None:
    hooks = FileHooks(probe)
    _replace_open(FileStandIn(open, "io", hooks.open))
    vars(io)["FileIO"] = hooks.file_class
    for name, probed in hooks.os_functions().items():
        _replace_in_os(name, probed)
    _after_each_import(lambda module: probe.file_objects.watch_saving(hooks, module))
    if sys.platform == "win32":
        # From Python 3.12 on, shutil copies in native code if it finds this.
        vars(__import__("_winapi")).pop("CopyFile2", None)


class FileStandIn:
    """Like the built-in function that it replaces, it pickles and never becomes a method."""

    def __init__(self, original: "Any", home: str, probed: "Any") -> None:
        self.__wrapped__, self._probed = original, probed
        self.__name__: str = original.__name__
        self.__qualname__ = self.__name__
        self.__module__, self.__doc__ = home, original.__doc__

    def __call__(*args: "Any", **kwargs: "Any") -> "Any":
        self = args[0]
        try:
            return self._probed(self.__wrapped__, *args[1:], **kwargs)
        except OSError as error:
            error.__traceback__ = None  # A missing file's traceback ends at the user's line.
            raise

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def _replace_open(stand_in: FileStandIn) -> None:
    """Modules such as bz2 keep a reference of their own, and a .pth file may have loaded them."""
    for name, module in list(sys.modules.items()):
        # importlib reads through _io, and must stay quick.
        members = vars(module) if type(module) is type(sys) and name != "_io" else {}
        for key in [key for key, value in members.items() if value is stand_in.__wrapped__]:
            members[key] = stand_in


def _replace_in_os(name: str, probed: "Any") -> None:
    original = getattr(os, name)
    stand_in = FileStandIn(original, "os", probed)
    setattr(os, name, stand_in)
    for key, able in vars(os).items():
        if key.startswith("supports_") and isinstance(able, set) and original in able:
            able.add(stand_in)
    # Before 3.11 pathlib keeps its own references, and an editable install has loaded it by now.
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
    for key, kept in list(vars(accessor).items()) if accessor else ():
        kept = getattr(kept, "__func__", kept)
        if getattr(kept, "__wrapped__", kept) is original:
            setattr(accessor, key, stand_in)


def _after_each_import(callback: "Any") -> None:
    """A module's lock is released once it has loaded. A hook there deepens no chain of imports."""
    manager: "Any" = sys.modules["_frozen_importlib"]._ModuleLockManager
    release = manager.__exit__

    def __exit__(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        if self._name in _SAVERS:
            callback(sys.modules.get(self._name))
        return release(self, *args, **kwargs)

    manager.__exit__ = __exit__


class FileHooks:
    """Each hook is given the plain function, and then the arguments as the job gave them."""

    def __init__(self, probe: "Any") -> None:
        self.journal = probe.journal.Journal(probe.directory)
        self.aside = probe.aside.Aside(probe, self.journal)
        self.writing = probe.writing.Writing(probe, self.journal, self.aside)
        self.look, self.status_of = probe.aside.look, probe.journal.status_of
        self.will_write = probe.writing.will_write
        self.handles: "dict[int, Any]" = {}  # By descriptor.
        self.file_class = probe.file_objects.file_class(self)
        self.open_for_writing = probe.file_objects.open_for_writing
        self.full_path = probe.paths.full_path
        ours = self.full_path(probe.directory, None, True) + os.sep
        self._unwatched = (ours, *_NOT_FILES)
        # It is watched, since the job may move an old file there and then remove it.
        self._temporary = ours + "tmp" + os.sep

    def os_functions(self) -> "dict[str, Any]":
        return {
            "open": self.os_open,
            "write": self.write,
            "close": self.close,
            "truncate": self.truncate,
            "ftruncate": self.truncate,
            "remove": self.remove,
            "unlink": self.remove,
            "rmdir": self.rmdir,
            "rename": self.rename,
            "replace": self.rename,
            "mkdir": self.mkdir,
            "link": self.link,
            "symlink": self.link,
            "chmod": self.restamp,
            "utime": self.restamp,
        }

    def locate(self, given: "Any", folder: "Any" = None, follow: bool = False) -> "str | None":
        """The full path, past any link. None for what needs no protection, or is no path."""
        try:
            path: str = os.fsdecode(given)
            if not path or path.startswith(_DEVICE) or not self.journal.is_on():
                return None
            path = str(self.full_path(path, folder, follow))
        except (OSError, TypeError, ValueError):
            return None  # The plain function refuses it too.
        if path.startswith(self._unwatched) and not path.startswith(self._temporary):
            return None
        return path

    def _in_turn(self, change: "Any", unwatched: "Any", *names: "Any") -> "Any":
        """Hold the journal, and call `change` with the full path of each of `names`.

        A name is the arguments of `locate`. If one needs no protection, `unwatched` is called.
        """
        if all(self.locate(*name) for name in names):
            with self.journal:
                # While we waited, another process may have moved the folder that a name starts in.
                paths = [self.locate(*name) for name in names]
                if all(paths):
                    return change(*paths)
        return unwatched()

    def open(self, plain: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        mode = args[1] if args[1:] else kwargs.get("mode", "r")
        if not isinstance(mode, str) or not mode.strip("rbtU"):
            return plain(*args, **kwargs)
        return self.open_for_writing(self, *args, **kwargs)

    def os_open(
        self, plain: "Any", path: "Any", flags: int, *args: "Any", **kwargs: "Any"
    ) -> "Any":
        def open_with(chosen: int) -> "Any":
            return plain(path, chosen, *args, **kwargs)

        if not self.will_write(flags):
            return open_with(flags)
        follow = not flags & (os.O_EXCL | getattr(os, "O_NOFOLLOW", 0))
        opened = self._in_turn(
            lambda full: self.writing.open(full, flags, open_with),
            lambda: None,
            (path, kwargs.get("dir_fd"), follow),
        )
        if opened is None:
            return open_with(flags)  # A pipe may block, so the journal is not held.
        descriptor, handle = opened
        if handle:
            self.handles[descriptor] = handle
        return descriptor

    def handle_of(self, descriptor: "Any") -> "Any":
        handle = self.handles.get(descriptor)
        if handle is None or handle.is_current():
            return handle
        self.handles.pop(descriptor, None)
        return None

    def write(self, plain: "Any", descriptor: int, data: "Any") -> "Any":
        handle = self.handle_of(descriptor)
        if handle:
            handle.before_write(data)
        return plain(descriptor, data)

    def close(self, plain: "Any", fd: int) -> None:
        handle = self.handle_of(fd)
        if handle:
            del self.handles[fd]
            handle.close(lambda: plain(fd))
        else:
            plain(fd)

    def truncate(self, plain: "Any", path: "Any", length: int) -> None:
        if isinstance(path, int):
            handle = self.handle_of(path)
            if handle:
                handle.before_truncate(length)
            plain(path, length)
            return
        # Emptying sets the whole file aside, which needs no copy.
        descriptor = self.os_open(_os_open, path, os.O_WRONLY | (0 if length else os.O_TRUNC))
        try:
            self.truncate(plain, descriptor, length)
        finally:
            self.close(_close, descriptor)

    def remove(self, plain: "Any", path: "Any", *, dir_fd: "Any" = None) -> None:
        self._remove(self.aside.remove, False, lambda: plain(path, dir_fd=dir_fd), path, dir_fd)

    def rmdir(self, plain: "Any", path: "Any", *, dir_fd: "Any" = None) -> None:
        remove = self.aside.remove_folder
        self._remove(remove, True, lambda: plain(path, dir_fd=dir_fd), path, dir_fd)

    def _remove(
        self, remove: "Any", wants_folder: bool, plain: "Any", path: "Any", dir_fd: "Any"
    ) -> None:
        def change(full: str) -> None:
            status = self.look(full)
            is_dots = os.path.basename(os.fsdecode(path)) in (os.curdir, os.pardir)
            if is_dots or status is None or stat.S_ISDIR(status.st_mode) != wants_folder:
                plain()  # It fails, in the system's own words.
            else:
                remove(full, status, plain)

        self._in_turn(change, plain, (path, dir_fd))

    def rename(self, plain: "Any", src: "Any", dst: "Any", **kwargs: "Any") -> None:
        def move() -> None:
            plain(src, dst, **kwargs)

        replaces = sys.platform != "win32" or plain.__name__ == "replace"
        self._in_turn(
            lambda source, target: self.aside.rename(source, target, move, replaces),
            move,
            (src, kwargs.get("src_dir_fd")),
            (dst, kwargs.get("dst_dir_fd")),
        )

    def mkdir(self, plain: "Any", path: "Any", *args: "Any", **kwargs: "Any") -> None:
        self._make(lambda: plain(path, *args, **kwargs), path, kwargs.get("dir_fd"))

    def link(self, plain: "Any", src: "Any", dst: "Any", *args: "Any", **kwargs: "Any") -> None:
        folder = kwargs.get("dir_fd", kwargs.get("dst_dir_fd"))
        self._make(lambda: plain(src, dst, *args, **kwargs), dst, folder)

    def _make(self, plain: "Any", path: "Any", dir_fd: "Any") -> None:
        def change(full: str) -> None:
            if self.look(full) is None:
                self.aside.make(full, plain)
            else:
                plain()

        self._in_turn(change, plain, (path, dir_fd))

    def restamp(self, plain: "Any", path: "Any", *args: "Any", **kwargs: "Any") -> None:
        """A new time or mode is undone too, and must not pass for another program's change."""

        def stamp() -> None:
            plain(path, *args, **kwargs)

        def change(full: str) -> None:
            before = self.look(full)
            if before is None:
                stamp()
                return
            id, _ = self.journal.attempt(stamp, "restamp", path=full, before=self.status_of(before))
            self.journal.note("close", of=id, after=self.status_of(self.look(full) or before))

        follow = kwargs.get("follow_symlinks", True)
        self._in_turn(change, stamp, (path, kwargs.get("dir_fd"), follow))
