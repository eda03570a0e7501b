"""Walk from what a worker was sent to every global that its work can name.

The walk goes from objects to their classes, from classes to their methods, and from code to the
globals in it. It runs none of that code. In the standard library, torch and numpy it only looks a
short way, to learn what the work reads there: no import is ever skipped inside them.
"""

import gc
import sys
from abc import ABCMeta

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Origin = tuple[str, int, str]  # A file and line of the user's, or else what was sent.

_Function, _Module = type(lambda: None), type(sys)
_Frame = type(sys._getframe())
_attributes_of = type.__dict__["__dict__"].__get__
_bases_of = type.__dict__["__mro__"].__get__
# These stand for an object's attributes in its class, and only lead back to that class.
_SLOTS = (type(vars(_Function)["__code__"]), type(vars(_Function)["__globals__"]))
_SCALARS = frozenset((int, float, bool, complex, bytes, type(None)))
_STEPS_IN_COMMON = 2
_TAKE_A_NAME = ("import_module", "__import__", "locate", "resolve_name")
_BY_MODULE_NAME = frozenset(("modules", "find_spec", *_TAKE_A_NAME))
_LEAD_ANYWHERE = frozenset(("getmodule", "__globals__", "get_objects", "get_referrers"))
_LISTS_NAMES = frozenset(("dir", "vars"))
_UNPICKLERS = (("pickle", "load"), ("pickle", "loads"), ("pickle", "Unpickler"), ("torch", "load"))
_UNKNOWN = ("", 0, "")


class Walk:
    def __init__(self, names: "Any", authors: "Any") -> None:
        self.names, self.authors = names, authors
        self.used: "dict[tuple[str, str], Origin]" = {}
        """The globals that the work needs. An empty name stands for the module itself."""
        self.read: "set[tuple[str, str]]" = set()
        """Every global that the work may read, in any module."""
        self.words: "set[str]" = set()  # Every name and short text in the code that was reached.
        self.own_words: "set[str]" = set()
        self.module_names: "set[str]" = set()  # Texts that are the name of a loaded module.
        self.looks_up_modules: "Origin | None" = None
        self.names_anything: "Origin | None" = None
        self.expected: "set[str]" = set()
        """The modules that the work looks for, and does not import itself."""
        self.unpickles = False
        self.own_code: "set[tuple[str, int]]" = set()
        self.pending: "list[tuple[Any, Origin, bool]]" = []
        self.seen: "dict[object, object]" = {}
        self.classes: "list[tuple[Any, Origin]]" = []
        self.abstract_classes: "list[tuple[Any, Origin]]" = []
        self.own_scopes: "dict[str, dict[str, Any]]" = {}
        self.reads_callers_globals: "Origin | None" = None
        self.for_constructor: "list[tuple[str, Any, Origin]]" = []
        self.class_methods: "set[str]" = set()  # Such a method may make an object with `cls()`.
        self.common_code: "list[tuple[Any, dict[str, Any]]]" = []
        self.ran: "list[tuple[Any, dict[str, Any]]]" = []
        self.namespaces = {id(names.members_of(each)) for each in list(sys.modules.values())}
        self.namespaces.add(id(sys.modules))
        # A pickler such as cloudpickle holds the reducers of all that happens to be loaded.
        self.namespaces.add(id(__import__("copyreg").dispatch_table))

    def start_at(self, role: str, value: "Any", is_made: bool = False) -> None:
        """With `is_made`, `value` is a class of which the worker is only sent an object."""
        is_partial = (type(value).__module__, type(value).__name__) == ("functools", "partial")
        named = value.func if is_partial else value
        if not (type(named) is _Function or issubclass(type(named), type)):
            named = type(named)
        label = role and f"{role}={named.__module__}.{named.__qualname__}"
        self.pending.append((value, ("", 0, label), not is_made))
        self.drain()

    def add_code_that_ran(self, code: "Any", scope: "dict[str, Any]") -> None:
        self.ran.append((code, scope))

    def add_use(self, members: "dict[str, Any]", name: str) -> None:
        self.use(self.names.NameUse(members, name, "", 0), _UNKNOWN)

    def finish(self) -> None:
        for code, scope in self.ran:
            if self.authors.of(scope) == self.names.COMMON:
                self.common_code.append((code, scope))
                self.words.update(code.co_names)
            else:
                self.enter_code(code, scope, _UNKNOWN)
        self.drain()
        if self.reads_callers_globals:  # That is as good as `globals()` in the user's code.
            for scope in list(self.own_scopes.values()):
                self.enter_module(scope, self.reads_callers_globals)
            self.drain()
        while self.release_methods() or self.add_subclasses() or self.add_subclass_hooks():
            self.drain()
        if self.names_anything:
            self.module_names.update(sys.modules)
            self.use_whole_modules(self.names_anything)
        elif self.looks_up_modules:
            self.use_whole_modules(self.looks_up_modules)
        self.read_common_code()

    def use_whole_modules(self, origin: "Origin") -> None:
        """Code that gets a module by its name may test what it holds, and no stand-in notices."""
        for module in self.module_names:
            members = self.names.members_of(sys.modules.get(module))
            has_stand_ins = members and self.authors.may_skip_in(members)
            names = [name for name in members if type(name) is str] if has_stand_ins else []
            for name in ("", *names):
                self.used.setdefault((module, name), origin)
        if "modules" in self.own_words:
            self.expected |= self.module_names

    def drain(self) -> None:
        while self.pending:
            value, origin, may_construct = self.pending.pop()
            kind = type(value)
            is_class = issubclass(kind, type)
            key = (id(value), may_construct and is_class)
            if key in self.seen:
                continue
            self.seen[key] = value
            if kind is _Function:
                self.enter_function(value, origin)
            elif is_class:
                self.enter_class(value, origin, may_construct)
            elif issubclass(kind, _Module):
                self.enter_module(self.names.members_of(value), origin)
            else:
                self.enter_object(value, origin)

    def reach(self, values: "Any", origin: "Origin") -> None:
        for value in values:
            kind = type(value)
            if kind is str:
                if value in sys.modules:
                    self.module_names.add(value)
            elif kind not in _SCALARS:
                self.pending.append((value, origin, True))

    def enter_object(self, value: "Any", origin: "Origin") -> None:
        kind = type(value)
        # Through these, everything is connected to everything.
        is_hub = id(value) in self.namespaces or kind is _Frame or kind.__module__ == "logging"
        if is_hub or kind.__module__ == "importlib._bootstrap":
            return
        if kind is type(len):  # As in `kinds = Base.__subclasses__`.
            self.words.add(value.__name__)
        self.pending.append((kind, origin, False))
        self.reach([each for each in gc.get_referents(value) if each is not kind], origin)
        if kind.__name__ == "ndarray" and kind.__module__ == "numpy" and value.dtype.kind == "O":
            self.reach(value.flat, origin)

    def enter_module(self, members: "dict[str, Any]", origin: "Origin") -> None:
        self.used.setdefault((str(members.get("__name__")), ""), origin)
        if self.authors.of(members) != self.names.COMMON:
            for use in self.names.everything_in(members, 0):
                self.use(use, origin)

    def home_of(self, value: "Any", origin: "Origin") -> "dict[str, Any]":
        """The globals from which pickle would take a class or function, which so must hold it."""
        module = value.__module__
        members: "dict[str, Any]" = {}
        if type(module) is str:
            members = self.names.members_of(sys.modules.get(module))
        if members:
            name = value.__qualname__.partition(".")[0]
            is_common = self.authors.of(members) == self.names.COMMON
            self.used.setdefault((members["__name__"], "" if is_common else name), origin)
            self.read.add((members["__name__"], name))
        return members

    def enter_function(self, function: "Any", origin: "Origin") -> None:
        scope = function.__globals__
        self.home_of(function, origin)
        inside = [*(function.__defaults__ or ()), function.__kwdefaults__, vars(function)]
        cells = zip(function.__code__.co_freevars, function.__closure__ or ())  # noqa: B905
        inside += [cell for name, cell in cells if name != "__class__"]  # That is for `super`.
        if self.authors.of(scope) != self.names.COMMON:
            self.reach(inside, origin)
            self.enter_annotations(function, scope, origin)
            for code in self.names.nested(function.__code__):
                self.enter_code(code, scope, origin)
            return
        self.common_code += [(code, scope) for code in self.names.nested(function.__code__)]
        # A decorator such as `torch.no_grad` or `singledispatch` holds the user's functions.
        wrapped = vars(function).get("__wrapped__", function)
        is_common = self.authors.of(getattr(wrapped, "__globals__", scope)) == self.names.COMMON
        if not is_common or wrapped is function:
            self.reach(inside, origin)

    def enter_annotations(self, value: "Any", scope: "dict[str, Any]", origin: "Origin") -> None:
        """`get_type_hints` and dataclasses look up the names in an annotation that is text."""
        if self.authors.of(scope) != self.names.OWN:
            return
        is_function = type(value) is _Function
        if sys.version_info >= (3, 14) and getattr(value, "__annotate__", None):
            self.reach([value.__annotate__], origin)
            return
        written = value.__annotations__ if is_function else vars(value).get("__annotations__", {})
        text = " ".join(each if type(each) is str else repr(each) for each in written.values())
        words = "".join(each if each.isalnum() or each == "_" else " " for each in text).split()
        for use in self.names.loose_uses(words, scope):
            self.use(use, origin)

    def enter_class(self, kind: "Any", origin: "Origin", may_construct: bool) -> None:
        self.classes.append((kind, origin))
        self.pending.append((type(kind), origin, False))
        members = []
        for base in _bases_of(kind):
            scope = self.home_of(base, origin)
            if (
                base is kind
                and isinstance(kind, ABCMeta)
                and self.authors.of(scope) != self.names.COMMON
            ):
                self.abstract_classes.append((kind, origin))
            if scope and self.authors.of(scope) == self.names.COMMON:
                self.classes.append((base, origin))
            elif base.__flags__ & (1 << 9):  # It is written in Python.
                members += list(_attributes_of(base).items())
                self.enter_annotations(base, scope, origin)
        may_construct = may_construct or any(self.copies_itself(each) for _, each in members)
        waiting = () if may_construct else self.constructor_methods(members)
        for name, member in members:
            if waiting and type(member) is classmethod and name[:2] != "__":
                self.class_methods.add(name)
            if name in waiting:
                self.for_constructor.append((name, member, origin))
            elif type(member) not in _SLOTS:
                self.reach([member], origin)

    def copies_itself(self, method: "Any") -> bool:
        """True if it may call `self.__class__`, and does not just ask for that one's name."""
        if type(method) is not _Function or "__class__" not in method.__code__.co_names:
            return False
        steps = self.names.steps_of(method.__code__)
        pairs = zip(steps, steps[1:])  # noqa: B905, RUF007
        return any(step[1] == "__class__" and then[0] != "LOAD_ATTR" for step, then in pairs)

    def constructor_methods(self, members: "list[tuple[str, Any]]") -> "set[str]":
        """`__init__` and the methods that it names. They are the parent's unless others do too."""
        functions = [
            (name, getattr(each, "__func__", each)) for name, each in members if _is_method(each)
        ]
        known, found = {name for name, _ in functions}, ["__init__"]
        for caller in found:
            for name, function in functions:
                codes = self.names.nested(function.__code__) if name == caller else ()
                called = known.intersection(word for code in codes for word in code.co_names)
                found += [each for each in called if each not in found and each[:2] != "__"]
        return set(found)

    def release_methods(self) -> bool:
        """Enter the constructors' methods that other code has turned out to name."""
        builders = {"__init__", "__class__", "type", "replace", *self.class_methods}
        builds = not self.own_words.isdisjoint(builders)
        by_text = "getattr" in self.own_words
        waiting, self.for_constructor = self.for_constructor, []
        for name, member, origin in waiting:
            if builds if name == "__init__" else (by_text or name in self.words):
                self.reach([member], origin)
            else:
                self.for_constructor.append((name, member, origin))
        return bool(self.pending)

    def add_subclasses(self) -> bool:
        """Code that asks a class for its subclasses finds only those that are loaded."""
        for kind, origin in self.classes if "__subclasses__" in self.words else ():
            scope = self.names.members_of(sys.modules.get(str(kind.__module__)))
            is_common = self.authors.of(scope) == self.names.COMMON
            if not is_common or (
                "__subclasses__" in self.own_words and kind.__module__ != "builtins"
            ):
                new = type.__subclasses__(kind)
                self.expected.update(str(each.__module__) for each in new)
                self.reach([each for each in new if (id(each), True) not in self.seen], origin)
        return bool(self.pending)

    def add_subclass_hooks(self) -> bool:
        """`isinstance` asks each subclass of an abstract class that has a test of its own."""
        waiting, self.abstract_classes = self.abstract_classes, []
        for kind, origin in waiting:
            for subclass in type.__subclasses__(kind):
                self.abstract_classes.append((subclass, origin))
                hook = getattr(_attributes_of(subclass).get("__subclasshook__"), "__func__", None)
                if hook and self.authors.of(hook.__globals__) != self.names.COMMON:
                    self.reach([subclass], origin)
        return bool(self.pending or self.abstract_classes)

    def enter_code(self, code: "Any", scope: "dict[str, Any]", origin: "Origin") -> None:
        if id(code) in self.seen:
            return
        self.seen[id(code)] = code
        names, texts = self.names, self.names.texts_in(code)
        # A dotted text, such as the name of a logger, counts by its first part.
        words = {*code.co_names, *filter(str.isidentifier, [t.partition(".")[0] for t in texts])}
        if code.co_name == "__init__":
            words.discard("__init__")  # That of its own base, which is entered with it.
        self.words |= words
        if self.authors.of(scope) == names.OWN:
            self.own_words |= words
            self.own_scopes[scope["__name__"]] = scope
            self.own_code.add((scope["__name__"], code.co_firstlineno))
            self.enter_own_code(code, scope, texts)
            return
        uses = list(names.loose_uses(code.co_names, scope))
        if names.finds_names_by_text(code):
            uses += names.everything_in(scope, 0)
        for use in uses:
            self.use(use, origin)
        self.enter_tests_of_modules(code, scope, origin)
        if "f_globals" in code.co_names and {"items", "values"}.intersection(code.co_names):
            self.reads_callers_globals = origin
        if not _LISTS_NAMES.isdisjoint(code.co_names):
            self.enter_listed_modules(code, scope, origin)

    def enter_listed_modules(self, code: "Any", scope: "Any", origin: "Origin") -> None:
        """`dir(package)` would miss a skipped part, and no stand-in would notice."""
        if {"modules", "__name__"}.issubset(code.co_names):  # As in dir(sys.modules[__name__]).
            self.enter_module(scope, origin)
        arguments = [each for _, each, _ in self.names.steps_of(code) if type(each) is str]
        for function, name in zip(arguments, arguments[1:]):  # noqa: B905, RUF007
            imported_here = sys.modules.get(name) if name in code.co_names else None
            members = self.names.members_of(scope.get(name, imported_here))
            if function in _LISTS_NAMES and members:
                self.enter_module(members, origin)

    def enter_tests_of_modules(self, code: "Any", scope: "Any", origin: "Origin") -> None:
        """A library may ask `sys.modules` for a name that it spells out, or takes from a table."""
        names, codes = self.names, self.names.nested(code)
        named = {name for each in codes for name in each.co_names}
        values = [scope.get(name) for name in named]
        if "modules" not in named and not any(map(self.leads_to_modules, values)):
            return
        texts = [text for each in codes for text in names.texts_in(each)]
        texts += names.texts_within(values)
        for text in filter(sys.modules.__contains__, texts):
            self.used.setdefault((text, ""), origin)
            if text not in named:
                self.expected.add(text)

    def leads_to_modules(self, value: "Any") -> bool:
        """It is `sys.modules`, or a function that looks there for what it is given."""
        if type(value) is not _Function or self.authors.of(value.__globals__) == self.names.COMMON:
            return value is sys.modules
        return bool(self.names.may_read_any_entry(value.__code__, "modules"))

    def enter_own_code(self, code: "Any", scope: "dict[str, Any]", texts: "list[str]") -> None:
        names, file = self.names, code.co_filename
        start = (file, code.co_firstlineno, "")
        for use in names.exact_uses(code, scope, self.authors):
            self.use(use, (file, use.line, ""), is_exact=True)
            self.note_own_use(use.members, use.name)
            called = use.members.get(use.name)
            if called is sys.modules and use.members is not vars(sys):  # Under a name of its own.
                self.names_anything = self.names_anything or start
            if type(called) is _Function and self.authors.of(called.__globals__) == names.LIBRARY:
                self.enter_lookups(called.__code__, (file, use.line, ""))
                self.enter_inner_imports(called.__code__, called.__globals__, (file, use.line, ""))
        self.enter_lookups(code, start)
        self.reach(texts, start)
        self.enter_inner_imports(code, scope)
        if _LEAD_ANYWHERE.intersection(code.co_names) or names.works_out_a_name(code, _TAKE_A_NAME):
            self.names_anything = self.names_anything or start
        if _BY_MODULE_NAME.isdisjoint(code.co_names):
            return
        self.looks_up_modules = self.looks_up_modules or start
        if "__name__" in code.co_names or "__main__" in texts:  # As in sys.modules[__name__].
            self.enter_module(scope, start)

    def enter_lookups(self, code: "Any", origin: "Origin") -> None:
        """No stand-in notices a look into `sys.modules`, or at the type of a caller's global.

        A name for that may come from the user's data, so it could be any. Libraries work out such
        names for their own parts all the time, so only the user's code counts, and what it calls.
        """
        if self.names.may_read_any_entry(code, "modules"):
            self.names_anything = self.names_anything or origin
        if self.names.may_read_any_entry(code, "f_globals"):
            self.reads_callers_globals = origin
        self.own_words.update({"__subclasses__"}.intersection(code.co_names))

    def note_own_use(self, members: "dict[str, Any]", name: str) -> None:
        """Note the two uses that rely on an import which the code does not name."""
        value, part = members.get(name), f"{members.get('__name__')}.{name}"
        if value is None:
            return
        if self.names.is_standard(members):  # It may have been imported under another name.
            self.own_words.add(str(members.get("__name__")).partition(".")[0])
        # `package.part` is there only if someone imports it, unless the package does on demand.
        if sys.modules.get(part) is value and "__getattr__" not in members:
            self.expected.add(part)
        for module, reader in _UNPICKLERS:
            if self.names.members_of(sys.modules.get(module)).get(reader) is value:
                self.unpickles = True

    def enter_inner_imports(
        self, code: "Any", scope: "dict[str, Any]", caller: "Origin | None" = None
    ) -> None:
        for operation, module, line in self.names.steps_of(code):
            if operation == "IMPORT_NAME":
                self.enter_inner_import(code, scope, module, caller or (code.co_filename, line, ""))

    def enter_inner_import(
        self, code: "Any", scope: "dict[str, Any]", module: str, origin: "Origin"
    ) -> None:
        """The import may be relative, and binds local names, so take every reading of it."""
        packages = [""]
        for part in (scope.get("__package__") or "").split("."):
            packages.append(packages[-1] + part + ".")
        for package in packages:
            name = (package + module).strip(".")
            for each in {name, name.partition(".")[0]}.intersection(sys.modules):
                self.used.setdefault((each, ""), origin)
                members = self.names.members_of(sys.modules[each])
                for use in self.names.loose_uses(code.co_names, members):
                    self.use(use, origin, is_exact=True)

    def use(self, use: "Any", origin: "Origin", is_exact: bool = False) -> None:
        members, name = use.members, use.name
        module, value = str(members.get("__name__")), members.get(name)
        self.read.add((module, name))
        is_module = issubclass(type(value), _Module)
        if self.authors.of(members) != self.names.COMMON:
            self.used.setdefault((module, name), origin)
            if not is_module:  # The code goes on to name its parts, or has been seen not to.
                self.reach([value], origin)
        elif is_module:
            # torch names its own heavy parts in passing, and loads them when it needs them.
            if is_exact or self.names.is_standard(members):
                self.used.setdefault(
                    (str(self.names.members_of(value).get("__name__")), ""), origin
                )
        elif type(value) is _Function and self.authors.of(value.__globals__) == self.names.COMMON:
            self.common_code.append((value.__code__, value.__globals__))
        elif issubclass(type(value), type):
            self.classes.append((value, origin))

    def read_common_code(self) -> None:
        """Note what the named functions and methods read, and those that they call in turn."""
        level, wanted = self.common_code, self.words | {"__init__", "__call__"}
        for kind in {id(kind): kind for kind, _ in self.classes}.values():
            self.read.add((str(kind.__module__), kind.__qualname__))
            for name, member in list(_attributes_of(kind).items()):
                if name in wanted and type(member) is _Function:
                    level.append((member.__code__, member.__globals__))
        seen = set()
        for _ in range(_STEPS_IN_COMMON):
            following = []
            for code, scope in level:
                if id(code) in seen or self.authors.of(scope) != self.names.COMMON:
                    continue
                seen.add(id(code))
                for use in self.names.loose_uses(code.co_names, scope):
                    self.read.add((str(use.members.get("__name__")), use.name))
                    value = use.members[use.name]
                    if type(value) is _Function:
                        following.append((value.__code__, value.__globals__))
            level = following

    def report(self) -> "dict[str, Any]":
        lookups = filter(None, (self.names_anything, self.reads_callers_globals))
        return {
            "lookups": [origin[:2] for origin in lookups],
            "used": [(*binding, *origin) for binding, origin in self.used.items()],
            "read": [f"{module}:{name}" for module, name in self.read],
            "words": sorted(self.words),
            "own_words": sorted(self.own_words),
            "work_code": sorted(self.own_code),
            "expected": sorted(self.expected),
            "unpickles": self.unpickles,
        }


def _is_method(member: "Any") -> bool:
    if type(member) in (staticmethod, classmethod):
        member = member.__func__
    return type(member) is _Function
