"""Read compiled code for the globals that it names, through any chain of modules."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_Module = type(sys)
_raw_members = vars(_Module)["__dict__"].__get__
# Windows keeps the standard library's native modules in a folder of their own.
_STANDARD = (
    os.path.join(os.path.dirname(os.__file__), ""),
    os.path.join(sys.base_exec_prefix, "DLLs", ""),
)
_COMMON = ("torch", "numpy", "multiprocess", "billiard", "lean_workers")
_BY_TEXT = frozenset(("eval", "exec", "globals"))
_BY_TEXT_AT_TOP = frozenset(("vars", "locals", "dir"))
_TABLES, _SMALL_TABLE = (tuple, frozenset, list, set, dict), 100
_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR", "DELETE_ATTR")
_BETWEEN = ("EXTENDED_ARG", "PUSH_NULL", "NOP", "CACHE")
_decoded: "dict[int, tuple[Any, list[tuple[str, Any, int]]]]" = {}

# Whose code a module is.
OWN, LIBRARY = "own", "library"
COMMON = "common"  # The standard library, torch and numpy: everyone uses them, and none is opened.


def members_of(value: "Any") -> "dict[str, Any]":
    """A module's globals, read without running its code. Empty for what is no module."""
    return (_raw_members(value) or {}) if issubclass(type(value), _Module) else {}


def is_standard(members: "dict[str, Any]") -> bool:
    file = members.get("__file__")
    if type(file) is not str:
        return "__path__" not in members and str(members.get("__name__")).count(".") == 0
    return file.startswith(_STANDARD) and "-packages" not in file


class Authors:
    """Tells whose each module is."""

    def __init__(self, roots: "list[str]", opened: str = "") -> None:
        """In the package `opened`, imports may be skipped in any file."""
        self.opened = opened
        self.roots = tuple(map(os.path.normcase, roots))
        self.known: "dict[object, str]" = {}

    def of(self, members: "dict[str, Any]") -> str:
        key = members.get("__name__")
        if type(key) is not str:
            return COMMON  # Code that was made with exec, as dataclasses does.
        if key not in self.known:
            self.known[key] = self.judge(key, members)
        return self.known[key]

    def judge(self, name: str, members: "dict[str, Any]") -> str:
        if name in ("__mp_main__", "__main__"):
            return OWN
        if name.rpartition(".")[2] == "lean_workers" or name == "importlib._bootstrap":
            return COMMON
        if is_standard(members):
            return COMMON
        if "__file__" in members and self.is_in_project(str(members["__file__"])):
            return OWN
        return COMMON if name.partition(".")[0] in _COMMON else LIBRARY

    def is_in_project(self, path: str) -> bool:
        file = os.path.normcase(os.path.abspath(path))
        return file.startswith(self.roots) and "-packages" not in file

    def may_skip_in(self, members: "dict[str, Any]") -> bool:
        """Imports are skipped in the user's files, and in each `__init__` of a library."""
        author = self.of(members)
        if author != LIBRARY:
            return author == OWN
        return "__path__" in members or members["__name__"].partition(".")[0] == self.opened


class NameUse:
    """Code names `name` in the globals `members`. `root` begins the dotted name that led there."""

    __slots__ = ("is_for_effect", "line", "members", "name", "root")

    def __init__(self, members: "dict[str, Any]", name: str, root: str, line: int) -> None:
        self.members, self.name, self.root, self.line = members, name, root, line
        self.is_for_effect = False
        """True if it begins a line that throws a call's answer away. Only `exact_uses` knows."""


def nested(code: "Any") -> "list[Any]":
    """`code`, and that of the functions, classes and comprehensions inside it."""
    found = [code]
    for each in found:
        found += [inner for inner in each.co_consts if type(inner) is type(code)]
    return found


def texts_in(code: "Any") -> "list[str]":
    return texts_within(code.co_consts)


def texts_within(values: "Any") -> "list[str]":
    """Also those in small tables."""
    found, pending, seen = [], list(values), set()
    for each in pending:
        if type(each) is str:
            found.append(each)
        elif type(each) in _TABLES and len(each) <= _SMALL_TABLE and id(each) not in seen:
            seen.add(id(each))
            pending += [*each, *each.values()] if type(each) is dict else each
    return found


def loose_uses(names: "Any", scope: "dict[str, Any]", line: int = 0) -> "Iterator[NameUse]":
    """Quick, and may find too much: any of the names may be an attribute of any of the modules."""
    pending, seen = [scope], {id(scope)}
    for members in pending:
        for name in names:
            if name in members:
                yield NameUse(members, name, "", line)
                inner = members_of(members[name])
                if inner and id(inner) not in seen:
                    seen.add(id(inner))
                    pending.append(inner)


def everything_in(members: "dict[str, Any]", line: int, root: str = "") -> "Iterator[NameUse]":
    """What a module that is used as a value names: all that it holds, and its own parts do."""
    pending = [members]
    for each in pending:
        for name, value in list(each.items()):
            if type(name) is str and not name.startswith("__"):
                yield NameUse(each, name, root, line)
                inner = members_of(value)
                if inner.get("__name__") == f"{each.get('__name__')}.{name}":
                    pending.append(inner)


def finds_names_by_text(code: "Any") -> bool:
    is_function = code.co_flags & 1
    names = set(code.co_names)
    return bool(names & _BY_TEXT or (names & _BY_TEXT_AT_TOP and not is_function))


def steps_of(code: "Any") -> "list[tuple[str, Any, int]]":
    """The name, argument and line of each instruction. Decoding is slow, so it is done once."""
    if id(code) not in _decoded:
        _decoded[id(code)] = (code, list(_decode(code)))
    return _decoded[id(code)][1]


def _decode(code: "Any") -> "Iterator[tuple[str, Any, int]]":
    dis = __import__("dis")
    starts, line = dict(dis.findlinestarts(code)), code.co_firstlineno
    for step in dis.get_instructions(code):
        line = starts.get(step.offset) or line
        if step.opname not in _BETWEEN:
            yield step.opname, step.argval, line


def assigned_paths(code: "Any") -> "Iterator[list[str]]":
    """The names in each target that starts at a global, as `torch.backends.x = 1` does."""
    path: "list[str]" = []
    for operation, name, _ in steps_of(code):
        if operation == "STORE_ATTR" and path:
            yield [*path, name]
        if operation in _LOADS:
            path = [name]
        else:
            path = [*path, name] if operation == "LOAD_ATTR" and path else []


def may_read_any_entry(code: "Any", table: str) -> bool:
    """True if it uses a table such as `sys.modules` other than for a name that it spells out."""
    steps = steps_of(code) if table in code.co_names else []
    for at, (operation, name, _) in enumerate(steps):
        # A network has `modules` too.
        if (operation, name) == ("LOAD_ATTR", table) and (
            table != "modules" or steps[at - 1][1] == "sys"
        ):
            following, argument, _ = steps[at + 1]
            if following in ("CONTAINS_OP", "COMPARE_OP"):
                key = [steps[at - 2]]
            else:
                key = steps[at + 1 + (argument == "get") :][:3]
            is_own_module = any(each in ("__name__", "__module__") for _, each, _ in key)
            if not (key[0][0] == "LOAD_CONST" or is_own_module):
                return True
    return False


def works_out_a_name(code: "Any", functions: "tuple[str, ...]") -> bool:
    """True if it calls one of the `functions` with more than a plain text."""
    steps = [] if set(functions).isdisjoint(code.co_names) else steps_of(code)
    for at, (operation, name, _) in enumerate(steps):
        if operation in (*_LOADS, *_ATTRIBUTES) and name in functions:
            following = [step[0] for step in steps[at + 1 : at + 3]]
            if not (following[0] == "LOAD_CONST" and "CALL" in following[-1]):
                return True
    return False


def drops_answer(code: "Any", functions: "set[str]") -> bool:
    """True if it names one of the `functions` on a line that throws a call's answer away."""
    steps = [] if functions.isdisjoint(code.co_names) else steps_of(code)
    dropping = _lines_where_a_call_leads_to(steps, "POP_TOP")
    named = (name for _, name, line in steps if line in dropping and type(name) is str)
    return not functions.isdisjoint(named)


def _lines_where_a_call_leads_to(steps: "list[tuple[str, Any, int]]", *then: str) -> "set[int]":
    pairs = zip(steps, steps[1:])  # noqa: B905, RUF007
    return {call[2] for call, step in pairs if call[0].startswith("CALL") and step[0] in then}


def exact_uses(code: "Any", scope: "dict[str, Any]", authors: Authors) -> "Iterator[NameUse]":
    """Slower, but it knows lines, dotted names, and modules that are used as values."""
    steps: "list[tuple[str, Any, int]]" = [*steps_of(code), ("", None, 0)]
    dropping = _lines_where_a_call_leads_to(steps, "POP_TOP")
    # A line like `numpy.array(x).sort()` goes on to use its first answer.
    dropping -= _lines_where_a_call_leads_to(steps, *_ATTRIBUTES)
    for at, (operation, root, line) in enumerate(steps):
        if operation not in _LOADS:
            continue
        is_for_effect = line in dropping
        dropping.discard(line)
        if root in _BY_TEXT or (root in _BY_TEXT_AT_TOP and not code.co_flags & 1):
            yield from everything_in(scope, line)
        members, name = scope, root
        while True:
            use = NameUse(members, name, root, line)  # Even if it has been deleted since.
            use.is_for_effect = is_for_effect
            yield use
            inner = members_of(members.get(name))
            if not inner:
                break
            at += 1
            following, argument, _ = steps[at]
            # The constant is as in `getattr(module, "name")`.
            is_named = following in _ATTRIBUTES or (following == "LOAD_CONST" and argument in inner)
            if is_named and argument not in ("__dict__", "__getattribute__"):
                members, name = inner, argument
                continue
            if authors.of(inner) != COMMON:
                yield from everything_in(inner, line, root)
            break
