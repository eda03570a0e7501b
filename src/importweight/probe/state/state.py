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
# Their settings are read by `process_state`, and `patches` finds what has been put into them.
_MACHINERY = (
    *("sys", "importlib", "_frozen_importlib", "_frozen_importlib_external", "threading"),
    *("warnings", "_warnings", "copyreg", "weakref", "linecache"),
    *("multiprocessing", "multiprocess", "billiard", "concurrent", "sitecustomize", "lean_workers"),
)
_BOUND = (classmethod, staticmethod, type((lambda: None).__get__(0)))
_IMMUTABLE = frozenset((int, float, bool, complex, str, bytes, type(None), _Function, type))


class StateProbe:
    def __init__(self, job: "Any", tracer: "Any") -> None:
        self.tracer, self.names = tracer, job.probe.names
        self.process, self.digests = job.probe.process_state, job.probe.digests
        self.caches, self.in_c = job.probe.caches, job.probe.objects_in_c
        self.authors = self.names.Authors(job.probe.settings["roots"])
        self.seconds = 0.0  # Spent in watching.
        self.process.watch_registering(tracer)

    def digest(self, value: "Any", author: str, absent: "Any" = ()) -> "tuple[int, list[Any]]":
        """Also the objects in it that could change without changing that number."""
        digester = self.digests.Digester(self.in_c, author, absent)
        try:
            return digester.of_whole(value), digester.unread
        except Exception:
            return 0, [value]

    def describe(self, only: "tuple[str, ...]" = ()) -> "dict[str, Any]":
        """`homes` gives, for an object that several modules hold, the key of the first.

        With `only`, just the modules of those authors are described, and the loggers.
        """
        found: "dict[str, Any]" = {"digests": {}, "homes": {}, "stand_ins": [], "unmade": {}}
        found["cached_functions"] = []
        known: "dict[int, tuple[str, Any]]" = {}
        unread: "dict[str, list[Any]]" = {}
        digested: "dict[tuple[int, str], tuple[int, list[Any]]]" = {}
        for name, module in list(sys.modules.items()):
            members = self.names.members_of(module)
            if members.get("__name__") != name or name.partition(".")[0] in _MACHINERY:
                continue
            author = self.authors.of(members)
            if only and author not in only:
                continue
            found["unmade"].update(_unmade(name, type(module)))
            for key, value in _contents(name, members, _lazy_names(module, members)):
                kind = type(value)
                if issubclass(kind, _Module):  # It may not be in sys.modules yet.
                    found["unmade"].update(_unmade(key.replace(":", "."), kind))
                if kind.__name__ == "StandIn" and kind.__module__ == "lean_workers":
                    found["stand_ins"].append(key)
                elif kind in _IMMUTABLE or author == self.names.OWN or id(value) not in known:
                    same = (id(value), author)  # A package may export it under many keys.
                    if same not in digested:
                        digested[same] = self.digest(value, author)
                    found["digests"][key], objects = digested[same]
                    known.setdefault(id(value), (key, value))
                    if objects and author != self.names.COMMON:
                        unread[key] = objects
                        if author == self.names.LIBRARY and self.in_c.is_cache(objects[0]):
                            found["cached_functions"].append(key)
                else:
                    found["homes"][key] = known[id(value)][0]
        for name in self.names_of_loggers() if only else self.names_in_process():
            setting = self.read(":" + name)
            if setting is not None:
                found["digests"][":" + name] = setting
        found["loggers_of_libraries"] = list(filter(_begins_with_a_module, self.process.loggers()))
        ids = {key: list(map(id, objects)) for key, objects in unread.items()}
        return dict(found, unread=ids, left_to_run=self.named_by_later_code())

    def named_by_later_code(self) -> "dict[str, list[str]]":
        """By the import that asked for it, the modules that are named by what is to run later."""
        found: "dict[str, list[str]]" = {}
        for importer, handler in self.process.left_to_run:
            function = getattr(handler, "__func__", getattr(handler, "func", handler))
            if type(function) is _Function:
                uses = self.names.loose_uses(function.__code__.co_names, function.__globals__)
                named = [function, *[use.members[use.name] for use in uses]]
                found.setdefault(importer, []).extend(map(self.module_of, named))
                if "open" in function.__code__.co_names:  # The script may read that file.
                    found[importer].append("__mp_main__")
                if "modules" in function.__code__.co_names:
                    found[importer] += self.names.texts_in(function.__code__)
        return found

    def module_of(self, value: "Any") -> str:
        is_definition = type(value) is _Function or issubclass(type(value), type)
        owner = value if is_definition else type(value)
        return str(self.names.members_of(value).get("__name__") or owner.__module__)

    def names_in_process(self) -> "list[str]":
        variables = ["$" + name for name in os.environ]
        added = [*self.names_of_loggers(), *self.labels(), *self.patches()]
        return [*self.process.READERS, *variables, *added]

    def patches(self) -> "dict[str, str]":
        """By `!` and its name, the module that has put a hook or stream into Python's machinery."""
        found = {}
        for name, module in list(sys.modules.items()):
            members = self.names.members_of(module)
            if name.partition(".")[0] in _MACHINERY and self.names.is_standard(members):
                for key, value in _contents(name, members, set()):
                    function = value.__func__ if type(value) in _BOUND else value
                    home = self.names.members_of(sys.modules.get(type(function).__module__))
                    scope = function.__globals__ if type(function) is _Function else home
                    if self.authors.of(scope) != self.names.COMMON:
                        found["!" + key.replace(":", ".")] = scope["__name__"]
        return found

    def names_of_loggers(self) -> "list[str]":
        return ["@" + name for name in self.process.loggers()]

    def labels(self) -> "dict[str, dict[str, str]]":
        """By `#` and a label's name, its text on each function of the standard library."""
        found: "dict[str, dict[str, str]]" = {}
        for each in __import__("gc").get_objects():
            if type(each) is _Function:
                for name, text in self.digests.labels_on(each).items():
                    found.setdefault("#" + name, {})[each.__qualname__] = text
        return found

    def value_of(self, key: str) -> "tuple[Any, str]":
        """Also whose it is."""
        module, _, name = key.partition(":")
        if key.startswith(":#"):
            return self.labels().get(name, self.process.ABSENT), self.names.COMMON
        if key.startswith(":!"):
            return self.patches().get(name, self.process.ABSENT), self.names.COMMON
        if not module:
            return self.process.read(name), self.names.COMMON
        members = self.names.members_of(sys.modules.get(module))
        name, _, attribute = name.partition(".")
        value = members.get(name, self.process.ABSENT)
        if name == "__class__" and members:
            value = type(sys.modules[module])
        if attribute and issubclass(type(value), type):
            value = _attributes_of(value).get(attribute, self.process.ABSENT)
        return value, self.authors.of(members) if members else self.names.COMMON

    def read(self, key: str, absent: "Any" = ()) -> "int | None":
        value, author = self.value_of(key)
        if value is self.process.ABSENT:
            return None
        return self.digest(value, author, absent)[0]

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
        every, code = [*self.keys, *self.also], self.caches.CodeOfModules(self.names)
        return {
            "digests": {key: self.read(key) for key in every},
            "without_skipped": {key: self.read(key, self.skipped) for key in every},
            "writers": self.writers,
            "code": [key for key in every if callable(self.value_of(key)[0])],
            "memos": [key for key in every if code.is_cache(key, self.value_of(key)[0])],
            "readers": {key: code.readers(key) for key in every},
        }


def _begins_with_a_module(name: str) -> bool:
    top, finder = name.partition(".")[0], sys.modules["_frozen_importlib_external"].PathFinder
    return top in sys.modules or finder.find_spec(top) is not None


def import_all(names: "list[str]") -> None:
    """A module that cannot load alone cannot load while the worker works either."""
    for name in names:
        try:
            __import__(name)
        except Exception:
            continue


def _is_made_on_demand(module: "Any", name: str, members: "dict[str, Any]") -> bool:
    """A lazy package holds a name only if someone has asked for it, and gives it to all who do."""
    value = members.pop(name)
    try:
        return getattr(module, name) is value
    except Exception:
        return False
    finally:
        members[name] = value


def _lazy_names(module: "Any", members: "dict[str, Any]") -> "set[str]":
    is_ours = getattr(members.get("__getattr__"), "__module__", "") == "lean_workers"
    if not (("__getattr__" in members and not is_ours) or hasattr(type(module), "__getattr__")):
        return set()
    # Its own workings, which asking for a name needs, begin with an underscore or are modules.
    names = [name for name in list(members) if type(name) is str and name[:1] != "_"]
    values = [name for name in names if not issubclass(type(members[name]), _Module)]
    warnings = __import__("warnings")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {name for name in values if _is_made_on_demand(module, name, members)}


def _unmade(module: str, kind: "Any") -> "dict[str, str]":
    """The names for which a module's own class has a descriptor, each with that one's key."""
    found = {}
    for name, member in _attributes_of(kind).items() if kind is not _Module else ():
        if type(getattr(type(member), "__get__", None)) is _Function:
            maker = f"{kind.__module__}:{kind.__name__}.{name}"
            found[maker] = found[f"{module}:{name}"] = maker
    return found


def _contents(
    module: str, members: "dict[str, Any]", left_out: "set[str]"
) -> "list[tuple[str, Any]]":
    found: "list[tuple[str, Any]]" = [(f"{module}:__class__", type(sys.modules.get(module)))]
    for name, value in list(members.items()):
        # Loading a submodule sets it on its package. That is no write.
        is_part = type(name) is str and sys.modules.get(f"{module}.{name}", members) is value
        is_pythons = type(name) is not str or (name.startswith("__") and name != "__path__")
        if is_pythons or is_part or name in left_out:
            continue
        if f"{module}:{name}" not in _OVERLOADS:
            found.append((f"{module}:{name}", value))
        if issubclass(type(value), type) and _is_at_home(value, module):
            for attribute, member in list(_attributes_of(value).items()):
                if type(attribute) is str and not attribute.startswith(_BOOKKEEPING):
                    found.append((f"{module}:{name}.{attribute}", member))
    return found


# Each module has its own entry in these, which is looked up only for a function of that module.
_OVERLOADS = ("typing:_overload_registry", "typing_extensions:_overload_registry")
_BOOKKEEPING = ("_abc_", "__slotnames", "__firstlineno", "__annota", "__doc__")


def _is_at_home(kind: "Any", module: str) -> bool:
    """A class that a function made has no home but the modules that hold it."""
    is_made = "<locals>" in type.__dict__["__qualname__"].__get__(kind)
    return is_made or _attributes_of(kind).get("__module__") == module
