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


def namespace(module: "Any") -> "dict[str, Any]":
    """A module's globals, read without waking a lazy module or a proxy."""
    try:
        found: "dict[str, Any]" = _namespace_of(module)
    except TypeError:
        return {}
    return found or {}


class Running:
    """A module that is being imported, or the bottom of a thread's stack."""

    __slots__ = ("anchor", "frame", "importing", "installed", "name", "ours", "seen")

    def __init__(self, name: str, anchor: "Any") -> None:
        self.name = name
        self.anchor = anchor  # The frame of the hook, which the module's own frame lies above.
        self.frame: "Any" = None
        self.ours = self.installed = False
        self.seen: "set[object]" = set()
        self.importing: "str | None" = None


class Tracer:
    def __init__(self, probe: "Any") -> None:
        self.stream = probe.stream.Stream(probe.directory)
        self.meter = probe.system.Meter(probe)
        self.generators = probe.generators.Generators()
        self.generator_homes = probe.generators.HOMES
        self.roots = tuple(probe.settings["roots"])
        self.local = _thread._local()
        self.threads = self.meter.threads()
        self.meter.libraries(False)
        self.inspected_at = 0
        self.links: "dict[str, bool]" = {}

    def stack(self) -> "list[Running]":
        try:
            stack: "list[Running]" = self.local.stack
        except AttributeError:
            stack = self.local.stack = [Running("", None)]
        return stack

    def frame_of(self, running: Running, frame: "Any") -> "Any":
        """The frame of the module's own body. An extension module has none."""
        if running.frame is None and running.anchor is not None:
            found = None
            while frame is not None and frame is not running.anchor:
                if frame.f_code.co_name == "<module>":
                    found = frame
                frame = frame.f_back
            if found is not None:
                running.frame = found
                file = found.f_code.co_filename
                running.ours = self.is_ours(file)
                running.installed = "site-packages" in file and not self.is_linked(file)
        return running.frame

    def is_ours(self, file: str) -> bool:
        return file.startswith(self.roots) and "site-packages" not in file

    def is_linked(self, file: str) -> bool:
        """An editable install may be a link from site-packages into the project."""
        head, marker, rest = file.partition("site-packages")
        top = head + marker + rest[:1] + rest[1:].partition(rest[:1] or "/")[0]
        if top not in self.links:
            self.links[top] = _islink(top)
        return self.links[top]

    def line(self, running: Running) -> int:
        frame = self.frame_of(running, _getframe(1))
        return 0 if frame is None else frame.f_lineno or 0

    def reading(self, kind: str, detail: str = "", flush: bool = True) -> int:
        private, commit, shared = self.meter.read()
        self.stream.pending.append(
            f"{kind}\x1f{_ident()}\x1f{private}\x1f{commit}\x1f{shared}\x1f{_clock():.6f}"
            f"\x1f{detail}\x1e"
        )
        if flush:
            self.stream.flush()
        return commit if commit > 0 else private  # type: ignore[no-any-return]

    def edge(self, line: int, target: str, name: str = "", kind: str = "edge") -> None:
        self.stream.pending.append(f"{kind}\x1f{_ident()}\x1f{line}\x1f{target}\x1f{name}\x1e")

    def begin(self, name: str, anchor: "Any") -> Running:
        stack = self.stack()
        owner = stack[-1]
        line = self.line(owner)
        if owner.ours:
            self.note_draws()
        size = self.reading("begin", f"{name}\x1f{line}\x1f{int(owner.importing is None)}")
        if owner.name and size - self.inspected_at >= _NATIVE_STEP:
            self.inspect(owner.name, size)
        running = Running(name, anchor)
        stack.append(running)
        return running

    def end(self, running: Running, failed: bool, file: "Any" = None) -> None:
        stack = self.stack()
        if stack[-1] is not running:
            return  # A forked worker starts afresh, and never saw this import begin.
        file = file or namespace(sys.modules.get(running.name)).get("__file__")
        file = file.replace("\x1e", "?").replace("\x1f", "?") if type(file) is str else ""
        if stack[-2].ours or self.is_ours(file):
            self.note_draws()
        if running.name in self.generator_homes and not failed:
            self.generators.adopt(running.name)
        stack.pop()
        # If the process dies before the next write, the right package still gets the blame.
        outer = stack[-1]
        within = outer.installed and outer.name.partition(".")[0] == running.name.partition(".")[0]
        size = self.reading("end", f"{int(failed)}\x1f{file}", not within)
        if size - self.inspected_at >= _NATIVE_STEP and not file.endswith(".pyc"):
            self.inspect(running.name, size)

    def mark(self, line: int) -> None:
        """Called by instrumented code: a statement starts, ends (0), or is skipped (negative)."""
        caller = _getframe(1)
        if line < 0:
            self.stream.send("skipped", -line)
        elif self.frame_of(self.stack()[-1], caller) is caller:
            self.reading("mark", str(line))

    def finish(self) -> None:
        self.stream.add("path", *[entry for entry in sys.path if isinstance(entry, str)])
        self.reading("finish", str(len(sys.modules)))
        # Submodules that a lazy package offers, such as scipy.stats, need no import of their own.
        for name, module in list(sys.modules.items()):
            members = namespace(module)
            offered = members.get("__all__")
            if "__getattr__" in members and "__path__" in members and type(offered) is list:
                inside = (f"{name}.{each}" for each in offered if type(each) is str)
                self.stream.add("offered", *[each for each in inside if each in sys.modules])
        self.stream.flush()

    def note_draws(self) -> None:
        for family in self.generators.changed():
            self.stream.add("draws", _ident(), family)

    def inspect(self, name: str, size: int) -> None:
        """Look for new threads and libraries. Too slow for every module, so only after growth."""
        self.inspected_at = size
        threads = self.meter.threads()
        native = threads - _thread._count()
        started, self.threads = native - self.threads, max(native, self.threads)
        libraries = self.meter.libraries(started > 0)
        if started > 0 or libraries:
            self.stream.send("native", name, max(started, 0), *libraries)
