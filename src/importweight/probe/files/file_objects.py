"""File objects that tell their `Handle` of each write, and `torch.save`, which has none."""

import _io
import io
import os
from abc import ABCMeta

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FileIO, _open, _os_open = _io.FileIO, _io.open, os.open


def open_for_writing(
    hooks: "Any",
    file: "Any",
    mode: str,
    buffering: int = -1,
    encoding: "Any" = None,
    errors: "Any" = None,
    newline: "Any" = None,
    closefd: bool = True,
    opener: "Any" = None,
) -> "Any":
    """Build the layers as `open` does, on a raw file that reports its writes."""
    is_watched = file in hooks.handles if isinstance(file, int) else hooks.journal.is_on()
    is_text = "b" not in mode
    has_text_options = (encoding, errors, newline) != (None, None, None)
    is_refused = buffering == 0 if is_text else has_text_options or "t" in mode
    if is_refused or not is_watched:
        return _open(file, mode, buffering, encoding, errors, newline, closefd, opener)
    name = file if isinstance(file, int) else os.fspath(file)
    raw = hooks.file_class(name, mode.replace("t", ""), closefd, opener)
    layer: "Any" = raw
    try:
        if buffering == 0:
            return raw
        size = buffering if buffering > 1 else max(raw._blksize, io.DEFAULT_BUFFER_SIZE)
        layer = (io.BufferedRandom if "+" in mode else io.BufferedWriter)(raw, size)
        if is_text:
            by_line = buffering == 1 or (buffering < 0 and raw.isatty())
            # Choosing an encoding asks for the descriptor, and writes nothing through it.
            handle, raw._importweight = raw._importweight, None
            try:
                layer = io.TextIOWrapper(layer, encoding, errors, newline, by_line)
            finally:
                raw._importweight = handle
            layer.mode = mode
        return layer
    except BaseException:
        layer.close()
        raise
    finally:
        # If a codec had to load, the tracer keeps this frame. That must not keep the file open.
        del layer, raw


def file_class(hooks: "Any") -> "Any":
    """Stands in for `io.FileIO`."""

    class LikeFileIO(ABCMeta):
        def __instancecheck__(cls, instance: object) -> bool:
            if cls is FileIO:
                return isinstance(instance, _FileIO)
            return ABCMeta.__instancecheck__(cls, instance)

    def open_descriptor(path: "Any", flags: int) -> int:
        return int(hooks.os_open(_os_open, path, flags, 0o666))

    class FileIO(_io.FileIO, metaclass=LikeFileIO):
        __module__, __qualname__ = "io", "FileIO"
        _importweight: "Any" = None  # Its Handle, under a name that no subclass will use.

        def __init__(
            self, file: "Any", mode: str = "r", closefd: bool = True, opener: "Any" = None
        ) -> None:
            _FileIO.__init__(self, file, mode, closefd, opener or open_descriptor)
            self._importweight = hooks.handle_of(_FileIO.fileno(self))

        def write(self, data: "Any") -> int:
            if self._importweight:
                self._importweight.before_write(data)
            return _FileIO.write(self, data)

        def truncate(self, size: "int | None" = None) -> int:
            if self._importweight:
                self._importweight.before_truncate(self.tell() if size is None else size)
            return _FileIO.truncate(self, size)

        def fileno(self) -> int:
            if self._importweight:
                self._importweight.expose()
            return _FileIO.fileno(self)

        def close(self) -> None:
            handle, self._importweight = self._importweight, None
            if handle and self.closefd:
                hooks.handles.pop(handle.descriptor, None)
                handle.close(lambda: _FileIO.close(self))
            else:
                _FileIO.close(self)

    return FileIO


def watch_saving(hooks: "Any", module: "Any") -> None:
    """Open the file first, so that the old one is aside by the time C++ writes to its name."""
    save: "Any" = getattr(module, "__dict__", {}).get("save")
    if not hasattr(save, "__code__") or hasattr(save, "_sets_aside"):
        return

    def probed(*args: "Any", **kwargs: "Any") -> "Any":
        given = args[1] if args[1:] else kwargs.get("f")
        try:
            file = open_for_writing(hooks, given, "wb") if hooks.locate(given) else None
        except OSError:
            file = None  # torch fails too, in its own words.
        if file is None:
            return save(*args, **kwargs)
        with file:
            if hooks.handle_of(file.fileno()):
                return save(*args, **kwargs)
            # The old file could not be set aside, so its name must not be written to.
            if args[1:]:
                return save(args[0], file, *args[2:], **kwargs)
            return save(*args, **dict(kwargs, f=file))

    for attribute in ("__name__", "__qualname__", "__module__", "__doc__"):
        setattr(probed, attribute, getattr(save, attribute))
    vars(probed).update(vars(save), __wrapped__=save, _sets_aside=True)
    module.save = probed
