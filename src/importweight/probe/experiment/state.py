"""Describe what a worker holds, and watch which import changes a part of it.

Each thing has a key: `module:name`, `module:Class.attribute`, or `:name` for the process itself.
"""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_clock, _Module, _Function = time.perf_counter, type(sys), type(lambda: None)
_attributes_of = type.__dict__["__dict__"].__get__
# The state of these is about imports, threads and processes, and differs between any two workers.
# What matters in them is read by `process_state`.
_MACHINERY = (
    *("sys", "importlib", "_frozen_importlib", "_frozen_importlib_external", "threading"),
    *("logging", "warnings", "_warnings", "copyreg", "weakref", "typing", "linecache"),
    *("multiprocessing", "multiprocess", "billiard", "concurrent", "sitecustomize", "lean_workers"),
)
_IMMUTABLE = frozenset((int, float, bool, complex, str, bytes, type(None), _Function, type))
_STORES = ("setdefault", "add", "append", "update")
_TIDIES = ("clear", "pop")
# How deep to look, and at how many objects, by whose module it is.
_EFFORT = {"own": (8, 50000), "library": (5, 3000), "common": (5, 3000)}


class StateProbe:
    def __init__(self, job: "Any", tracer: "Any") -> None:
        self.tracer, self.names = tracer, job.part("names")
        self.process, self.digests = job.part("process_state"), job.part("digests")
        self.authors = self.names.Authors(job.probe.settings["roots"])
        self.seconds = 0.0  # Spent in watching.
        self.process.watch_registering()

    def digest(self, value: "Any", author: str, absent: "Any" = ()) -> int:
        depth, budget = _EFFORT[author]
        if author == self.names.OWN:
            absent = None  # The user's code may go through its tables, so every entry counts.
        try:
            return int(self.digests.Digester(budget, absent).of(value, depth))
        except Exception:
            return 0

    def describe(self, only_own: bool = False) -> "dict[str, Any]":
        """`homes` gives, for an object that several modules hold, the key of the first."""
        found: "dict[str, Any]" = {"digests": {}, "homes": {}, "stand_ins": [], "lazy": []}
        known: "dict[int, tuple[str, int, Any]]" = {}
        for name, module in list(sys.modules.items()):
            members = self.names.members_of(module)
            if members.get("__name__") != name or name.partition(".")[0] in _MACHINERY:
                continue
            author = self.authors.of(members)
            if only_own and author != self.names.OWN:
                continue
            if "__getattr__" in members or hasattr(type(module), "__getattr__"):
                is_ours = getattr(members.get("__getattr__"), "__module__", "") == "lean_workers"
                found["lazy"] += [] if is_ours else [name]
            for key, value in _contents(name, members):
                kind = type(value)
                if kind.__name__ == "StandIn" and kind.__module__ == "lean_workers":
                    found["stand_ins"].append(key)
                elif kind in _IMMUTABLE or author == self.names.OWN or id(value) not in known:
                    digest = found["digests"][key] = self.digest(value, author)
                    known.setdefault(id(value), (key, digest, value))
                else:
                    found["homes"][key] = known[id(value)][0]
        for name in [] if only_own else [*self.process.READERS, *["$" + n for n in os.environ]]:
            setting = self.read(":" + name)
            if setting is not None:
                found["digests"][":" + name] = setting
        return found

    def value_of(self, key: str) -> "tuple[Any, str]":
        """Also whose it is."""
        module, _, name = key.partition(":")
        if not module:
            return self.process.read(name), self.names.COMMON
        members = self.names.members_of(sys.modules.get(module))
        name, _, attribute = name.partition(".")
        value = members.get(name, self.process.ABSENT)
        if attribute and issubclass(type(value), type):
            value = _attributes_of(value).get(attribute, self.process.ABSENT)
        return value, self.authors.of(members) if members else self.names.COMMON

    def read(self, key: str, absent: "Any" = ()) -> "int | None":
        value, author = self.value_of(key)
        if value is self.process.ABSENT:
            return None
        return self.digest(value, author, absent)

    def watch(self, keys: "list[str]", also: "list[str]", skipped: "dict[str, str]") -> None:
        """Note which of the `skipped` modules change each of the `keys`.

        Looking is slow, so it is done only where the imports pass from one package to another.
        A change is put down to all the modules that ran since the last look.
        """
        self.keys, self.also, self.skipped = keys, also, skipped
        self.writers: "dict[str, list[list[str]]]" = {}
        self.last = {key: self.read(key, skipped) for key in keys}
        self.running: "dict[str, None]" = {}  # The skipped modules that ran since the last look.
        self.stretch = ""
        self.is_looking = False
        tracer = self.tracer

        def begin(name: str, anchor: "Any") -> "Any":
            self.pass_to(name)
            return plain_begin(name, anchor)

        def end(*arguments: "Any") -> None:
            plain_end(*arguments)
            self.pass_to(tracer.stack()[-1].name)

        plain_begin, plain_end = tracer.begin, tracer.end
        tracer.begin, tracer.end = begin, end

    def pass_to(self, module: str) -> None:
        """`module` is about to run, or to go on."""
        if self.is_looking:  # A reader may import.
            return
        is_skipped = module in self.skipped
        stretch = self.skipped.get(module, "")
        if stretch != self.stretch:
            self.is_looking, began = True, _clock()
            self.look()
            self.is_looking, self.stretch = False, stretch
            self.seconds += _clock() - began
        if is_skipped:
            self.running[module] = None

    def look(self) -> None:
        for key, before in self.last.items():
            now = self.last[key] = self.read(key, self.skipped)
            if now != before and self.running:
                self.writers.setdefault(key, []).append(list(self.running))
        self.running = {}

    def report_watch(self) -> "dict[str, Any]":
        written = list(self.writers)
        return {
            "digests": {key: self.read(key) for key in [*self.keys, *self.also]},
            "without_skipped": {key: self.read(key, self.skipped) for key in self.keys},
            "writers": self.writers,
            "code": [key for key in written if callable(self.value_of(key)[0])],
            "memos": [key for key in self.keys if self.is_memo(key)],
        }

    def is_memo(self, key: str) -> bool:
        """True if each function that reads it also fills it, so that a miss changes nothing."""
        module, _, path = key.partition(":")
        name = path.rpartition(".")[2]
        members = self.names.members_of(sys.modules.get(module))
        fills = False
        for code in _code_in(members, self.names):
            if name not in code.co_names:
                continue
            steps = self.names.steps_of(code)
            lines = {line for _, argument, line in steps if _is(argument, name)}
            storing = {step[2] for step in steps if step[2] in lines and _stores(step, name)}
            tidying = {line for _, argument, line in steps if _is(argument, *_TIDIES)}
            if not storing and not lines & tidying:
                return False
            is_one_step = any(_is(argument, "setdefault") for _, argument, _ in steps)
            fills = fills or bool(storing and (lines - storing or is_one_step))
        return fills


def import_all(names: "list[str]") -> None:
    """A module that cannot load alone cannot load while the worker works either."""
    for name in names:
        try:
            __import__(name)
        except Exception:
            continue


def _is(argument: object, *names: str) -> bool:
    return type(argument) is str and argument in names


def _stores(step: "tuple[str, Any, int]", name: str) -> bool:
    operation, argument, _ = step
    if operation in ("STORE_GLOBAL", "STORE_ATTR"):
        return _is(argument, name)
    return operation == "STORE_SUBSCR" or _is(argument, *_STORES)


def _code_in(members: "dict[str, Any]", names: "Any") -> "list[Any]":
    """That of a module's own functions and methods."""
    values = list(members.values())
    for kind in [each for each in values if issubclass(type(each), type)]:
        values += _attributes_of(kind).values()
    found = []
    for value in values:
        if type(value) in (staticmethod, classmethod):
            value = value.__func__
        elif type(value) is property:
            value = value.fget
        if type(value) is _Function:
            value = vars(value).get("__wrapped__", value)
        if type(value) is _Function and value.__globals__ is members:
            found += names.nested(value.__code__)
    return found


def _contents(module: str, members: "dict[str, Any]") -> "list[tuple[str, Any]]":
    found = []
    for name, value in list(members.items()):
        # Loading a submodule sets it on its package. That is no write.
        is_part = type(name) is str and sys.modules.get(f"{module}.{name}", members) is value
        if type(name) is not str or name.startswith("__") or is_part:
            continue
        found.append((f"{module}:{name}", value))
        if issubclass(type(value), type) and _is_at_home(value, module):
            for attribute, member in list(_attributes_of(value).items()):
                if type(attribute) is str and not attribute.startswith(_BOOKKEEPING):
                    found.append((f"{module}:{name}.{attribute}", member))
    return found


_BOOKKEEPING = ("_abc_", "__slotnames", "__firstlineno", "__annota", "__doc__")


def _is_at_home(kind: "Any", module: str) -> bool:
    """A class that a function made has no home but the modules that hold it."""
    is_made = "<locals>" in type.__dict__["__qualname__"].__get__(kind)
    return is_made or _attributes_of(kind).get("__module__") == module
