"""Fold one process's records into modules, edges and costs."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from importweight.capture.records import Record
from importweight.model.trace import ENTRIES, INTERPRETER, WORK

_PHASES = {"script": INTERPRETER, "entries": ENTRIES, "work": WORK}


class Reading(NamedTuple):
    """Bytes are -1 where the system cannot measure them."""

    private: int
    commit: int
    shared: int
    clock: float


class CodeFrame(NamedTuple):
    file: str
    line: int
    function: str


class NativeLoad(NamedTuple):
    """What appeared in the process while one module was imported."""

    module: str
    threads: int
    libraries: tuple[str, ...]


class Error(NamedTuple):
    kind: str
    text: str
    missing: str
    frames: list[CodeFrame]
    """Outermost first."""


@dataclass(slots=True)
class Tally:
    private: int = 0
    commit: int = 0
    seconds: float = 0.0


@dataclass(slots=True, eq=False)
class Node:
    name: str
    parent: "Node | int"
    line: int
    own: Tally = field(default_factory=Tally)
    statements: dict[int, Tally] = field(default_factory=dict)
    file: str = ""
    loaded: bool = False


@dataclass(slots=True)
class Running:
    node: Node
    parent: Node | int
    line: int
    statement: int = 0


class Recording:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: dict[tuple[Node | int, int, str, str], bool] = {}
        """(importer, line, imported, name): is it dynamic?"""
        self.lazy_names: dict[tuple[str, str], list[tuple[Node | int, int]]] = defaultdict(list)
        self.native: list[NativeLoad] = []
        self.lists: dict[str, list[list[str]]] = defaultdict(list)
        """Records that need no folding, by kind."""
        self.new_packages: list[str] = []
        self.first: Reading | None = None
        self.last: Reading | None = None
        self.started_at = 0.0
        self.module_count = 0
        self.error: Error | None = None
        self.finished = self.done = self.damaged = False
        self._phase = INTERPRETER
        self._main = ""
        self._stacks: dict[str, list[Running]] = defaultdict(list)

    @property
    def stack(self) -> list[Running]:
        """What the main thread is importing, outermost first."""
        return self._stacks[self._main]

    def feed(self, records: Iterable[Record]) -> None:
        for kind, *fields in records:
            try:
                handler = getattr(self, f"_on_{kind}", None)
                if handler is None:
                    self.lists[kind].append(fields)
                elif not self.finished or kind in ("error", "done", "lost"):
                    handler(*fields)
            except (TypeError, ValueError, LookupError):
                self.damaged = True

    def charge(self, reading: Reading, thread: str | None = None) -> None:
        """Give what changed since the last reading to what `thread` was running."""
        before, self.last = self.last or reading, reading
        self.first = self.first or reading
        running = self._running(thread or self._main)
        if running is None:
            return
        tallies = [running.node.own]
        if running.statement:
            tallies.append(running.node.statements.setdefault(running.statement, Tally()))
        for tally in tallies:
            tally.private += reading.private - before.private
            tally.commit += reading.commit - before.commit
            tally.seconds += reading.clock - before.clock

    def _read(self, thread: str, private: str, commit: str, shared: str, clock: str) -> None:
        reading = Reading(int(private), int(commit), int(shared), float(clock))
        if not math.isfinite(reading.clock) or max(map(abs, reading)) > 2**56:
            raise ValueError(reading)
        self.charge(reading, thread)

    def _running(self, thread: str) -> Running | None:
        stack = self._stacks[thread] or self.stack
        return stack[-1] if stack else None

    def _owner(self, thread: str, line: str) -> tuple[Node | int, int]:
        """Another thread's imports go to the statement that the main thread is on."""
        running = self._running(thread)
        if running is None:
            return self._phase, 0
        return running.node, int(line) if self._stacks[thread] else running.statement

    def _on_loaded(self, *names: str) -> None:
        for name in names:
            self.nodes.setdefault(name, Node(name, INTERPRETER, 0, loaded=True))

    def _on_start(self, thread: str, *fields: str) -> None:
        self._main = thread
        self.started_at = float(fields[4])
        self._read(thread, *fields[:4])

    def _on_phase(self, thread: str, *fields: str) -> None:
        self._read(thread, *fields[:4])
        self._phase = _PHASES[fields[4]]

    def _on_begin(self, thread: str, *fields: str) -> None:
        self._read(thread, *fields[:4])
        name, line, dynamic = fields[4:]
        owner, at = self._owner(thread, line)
        stack = self._stacks[thread]
        if stack and not at and stack[-1].node.name.startswith(f"{name}."):
            # `import a.b` begins a.b, which loads `a` before any of its own code runs.
            owner, at = stack[-1].parent, stack[-1].line
        else:
            self.edges.setdefault((owner, at, name, ""), dynamic == "1")
        node = self.nodes.get(name) or self.nodes.setdefault(name, Node(name, owner, at))
        if name == "__mp_main__":
            node.loaded = False  # multiprocessing registers this name before the script runs.
        stack.append(Running(node, owner, at))

    def _on_end(self, thread: str, *fields: str) -> None:
        self._read(thread, *fields[:4])
        failed, file = fields[4:]
        running = self._stacks[thread].pop()
        node = running.node
        node.file = node.file or file
        if file.endswith("__init__.py"):
            self.new_packages.append(file)
        # A package may load a native module under its own name, as OpenCV does.
        if not node.loaded and failed == "0" and running.parent is not node:
            node.loaded, node.parent, node.line = True, running.parent, running.line

    def _on_mark(self, thread: str, *fields: str) -> None:
        self._read(thread, *fields[:4])
        self._stacks[thread][-1].statement = int(fields[4])

    def _on_edge(self, thread: str, *fields: str) -> None:
        """Any number of edges, with a line, a module and a name each."""
        owner, at = self._owner(thread, fields[0])
        lines = map(int, fields[::3]) if fields[3:] else [at]
        for line, target, name in zip(lines, fields[1::3], fields[2::3], strict=True):
            self.edges[owner, line, target, name] = False

    def _on_dynamic(self, thread: str, line: str, target: str, name: str) -> None:
        self.edges.setdefault((*self._owner(thread, line), target, name), True)

    def _on_lazy(self, thread: str, line: str, target: str, name: str) -> None:
        user = self._owner(thread, line)  # First, so that a damaged line leaves no empty list.
        self.lazy_names[target, name].append(user)

    def _on_native(self, module: str, threads: str, *libraries: str) -> None:
        self.native.append(NativeLoad(module, int(threads), libraries))

    def _on_error(self, kind: str, text: str, missing: str, *frames: str) -> None:
        self.error = self.error or Error(kind, text, missing, read_frames(frames))

    def _on_finish(self, thread: str, *fields: str) -> None:
        self._read(thread, *fields[:4])
        self.module_count = int(fields[4])
        self.finished = True

    def _on_done(self) -> None:
        self.done = True

    def _on_lost(self) -> None:
        self.damaged = True


def read_frames(fields: Iterable[str]) -> list[CodeFrame]:
    triples = zip(*[iter(fields)] * 3, strict=False)
    return [
        CodeFrame(file, int(line), function)
        for file, line, function in triples
        if line.isdecimal() and not file.startswith("<frozen ")
    ]
