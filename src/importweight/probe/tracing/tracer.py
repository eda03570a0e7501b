"""Keep each thread's stack of running imports, and write what happens to it.

`begin`, `end`, `mark` and `reading` records carry a reading of the process. The reader
charges the difference between two readings to whatever was running between them.
"""

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_getframe, _ident, _clock = sys._getframe, _thread.get_ident, time.perf_counter
_namespace_of = vars(type(sys))["__dict__"].__get__
_islink = os.path.islink
_NATIVE_STEP = 1 << 20
_STANDARD = (os.path.join(os.path.dirname(os.__file__), ""), "<frozen ")


def namespace(module: "Any") -> "dict[str, Any]":
    """A module's globals, read without waking a lazy module or a proxy."""
    try:
        found: "dict[str, Any]" = _namespace_of(module)
    except TypeError:
        return {}
    return found or {}


class Importing:
    """A module that is being imported, or the bottom of a thread's stack."""

    frame: "Any" = None
    ours = installed = False
    importing = False  # Its own statement is an import, and does not merely lead to one.
    edges = ""  # A library's, not yet written: line, module and name of each.

    def __init__(self, name: str, anchor: "Any", thread: str) -> None:
        self.name = name
        self.anchor = anchor  # The frame of the hook, which the module's own frame lies above.
        self.thread = thread
        self.seen: "set[object]" = set()


class Tracer:
    def __init__(self, probe: "Any") -> None:
        self.stream = probe.stream.Stream(probe.directory)
        self.meter = probe.system.Meter(probe)
        self.roots = tuple(probe.settings["roots"])
        self.local = _thread._local()
        self.stacks: "list[list[Importing]]" = []
        self.threads = self.meter.threads()
        self.meter.libraries(False)
        self.inspected_at = 0
        self.libraries: "dict[object, Importing]" = {}  # Those that are loading, by their frames.
        self.links: "dict[str, bool]" = {}
        self.package = "\0"  # The folder of the installed package that was last seen.

    def stack(self) -> "list[Importing]":
        try:
            stack: "list[Importing]" = self.local.stack
        except AttributeError:
            stack = self.local.stack = [Importing("", None, str(_ident()))]
            self.stacks.append(stack)
        return stack

    def frame_of(self, running: Importing, frame: "Any") -> "Any":
        """The frame of the module's own body. An extension module has none."""
        anchor = running.anchor
        if running.frame is None and anchor is not None:
            found = None
            while frame is not anchor and frame is not None:
                if frame.f_code.co_name == "<module>":
                    found = frame
                frame = frame.f_back
            if found is not None:
                running.frame = found
                file = found.f_code.co_filename
                if file.startswith(self.package) or self.is_installed(file):
                    running.installed = True
                    self.libraries[found] = running
                else:
                    running.ours = self.is_ours(file)
        return running.frame

    def is_ours(self, file: str) -> bool:
        return "site-packages" not in file and file.startswith(self.roots)

    def is_installed(self, file: str) -> bool:
        """An editable install may be a link from site-packages into the project."""
        head, marker, rest = file.partition("site-packages")
        if not marker:
            return file.startswith(_STANDARD) and not file.startswith(self.roots)
        top = head + marker + rest[:1] + rest[1:].partition(rest[:1] or "/")[0]
        if top not in self.links:
            self.links[top] = _islink(top)
        if not self.links[top]:
            self.package = top + rest[:1]
        return not self.links[top]

    def line(self, running: Importing) -> int:
        frame = running.frame or self.frame_of(running, _getframe(1))
        return 0 if frame is None else frame.f_lineno or 0

    def reading(self, kind: str, detail: str = "") -> None:
        self.add_reading(self.stack()[-1], kind, detail, False)
        self.stream.flush()

    def add_reading(self, running: Importing, kind: str, detail: str, in_library: bool) -> int:
        """Also writes the edges that `running` has gathered. Returns the process's size."""
        private, commit, shared = self.meter.estimate() if in_library else self.meter.read()
        edges = ""
        if running.edges:
            edges, running.edges = f"edge\x1f{running.thread}{running.edges}\x1e", ""
        self.stream.pending.append(
            f"{edges}{kind}\x1f{running.thread}\x1f{private}\x1f{commit}\x1f{shared}"
            f"\x1f{int(_clock() * 1e6)}e-6\x1f{detail}\x1e"
        )
        return commit if commit > 0 else private  # type: ignore[no-any-return]

    def edge(self, line: int, target: str, name: str = "", kind: str = "edge") -> None:
        self.stream.pending.append(f"{kind}\x1f{_ident()}\x1f{line}\x1f{target}\x1f{name}\x1e")

    def begin(self, name: str, anchor: "Any") -> Importing:
        stack = self.stack()
        owner = stack[-1]
        detail = f"{name}\x1f{self.line(owner)}\x1f{'0' if owner.importing else '1'}"
        size = self.add_reading(owner, "begin", detail, owner.installed)
        self.stream.flush()
        if size - self.inspected_at >= _NATIVE_STEP and owner.name:
            self.inspect(owner.name, size)
        running = Importing(name, anchor, owner.thread)
        stack.append(running)
        return running

    def end(self, running: Importing, failed: bool, file: "Any" = None) -> None:
        self.libraries.pop(running.frame, None)
        stack, name = self.stack(), running.name
        if stack[-1] is not running:
            return  # A forked worker starts afresh, and never saw this import begin.
        file = file or namespace(sys.modules.get(name)).get("__file__")
        file = file.replace("\x1e", "?").replace("\x1f", "?") if type(file) is str else ""
        outer = stack[-2]
        stack.pop()
        detail = f"{'1' if failed else '0'}\x1f{file}"
        size = self.add_reading(running, "end", detail, outer.installed)
        # If the process dies before the next write, the right package still gets the blame.
        if not outer.installed or outer.name.partition(".")[0] != name.partition(".")[0]:
            self.stream.flush()
        if size - self.inspected_at >= _NATIVE_STEP and not file.endswith(".pyc"):
            self.inspect(name, size)

    def mark(self, line: int, caller: "Any") -> None:
        """Called by instrumented code: a statement starts, ends (0), or is skipped (negative)."""
        if line < 0:
            self.stream.send("skipped", -line)
        elif self.frame_of(self.stack()[-1], caller) is caller:
            self.reading("mark", str(line))

    def finish(self) -> None:
        self.stream.add("path", *[entry for entry in sys.path if isinstance(entry, str)])
        self.reading("finish", str(len(sys.modules)))

    def inspect(self, name: str, size: int) -> None:
        """Look for new threads and libraries. Too slow for every module, so only after growth."""
        self.inspected_at = size
        threads = self.meter.threads()
        native = threads - _thread._count()
        started, self.threads = native - self.threads, max(native, self.threads)
        libraries = self.meter.libraries(started > 0)
        if started > 0 or libraries:
            self.stream.send("native", name, max(started, 0), *libraries)
