"""Follow a value that is handed to workers back to the classes and functions that it is made of."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from msgspec.structs import replace

from importweight.model.trace import Entry, Frame
from importweight.source.entries.names import DEEPEST, CodePlace, Resolver, assignments, calls_in
from importweight.source.parsing import Function, Parsed, dotted, last_name, root_name, statements
from importweight.source.references import bound_names

Role = Literal["entry", "payload", "rank"]

_WRAPPERS = re.compile(r"partial|Subset|random_split|ConcatDataset|ChainDataset")
# What their functions return needs no more than a DataLoader's worker has anyway.
_PLAIN_LIBRARIES = {*sys.stdlib_module_names, "numpy", "torch"}


@dataclass
class Followed:
    entries: dict[Entry, None] = field(default_factory=dict)
    lost: list[Frame] = field(default_factory=list)
    """The places beyond which the value could not be followed."""
    unpicklable: list[tuple[Frame, str]] = field(default_factory=list)


class Follower:
    def __init__(self, names: Resolver, files: Sequence[Parsed]) -> None:
        self.names = names
        self.files = files
        self._calls = cache(lambda parsed: list(calls_in(parsed)))
        self._found = Followed()
        self._seen: set[tuple[ast.AST, Role]] = set()

    def calls(self, parsed: Parsed) -> list[tuple[CodePlace, ast.Call]]:
        return self._calls(parsed)

    def follow(self, site: CodePlace, node: ast.expr, role: Role = "entry") -> Followed:
        self._found, self._seen = Followed(), set()
        self._value(site, node, role, 0)
        return self._found

    def _lose(self, site: CodePlace, node: ast.expr) -> None:
        self._found.lost.append(Frame(site.parsed.file, node.lineno))

    def _add(self, entry: Entry, role: Role) -> None:
        self._found.entries[replace(entry, role=role)] = None

    def _value(self, site: CodePlace, node: ast.expr, role: Role, depth: int) -> None:
        if (node, role) in self._seen or isinstance(node, ast.Constant | ast.JoinedStr):
            return
        self._seen.add((node, role))
        if depth > 2 * DEEPEST:
            self._lose(site, node)
        elif isinstance(node, ast.Lambda):
            self._found.unpicklable.append((Frame(site.parsed.file, node.lineno), "<lambda>"))
        elif isinstance(node, ast.Call):
            self._call(site, node, role, depth + 1)
        elif (items := _items(site, node)) is not None:
            for home, item in items:
                self._value(home, item, role, depth + 1)
        elif dotted(node):
            self._name(site, node, role, depth + 1)
        elif (parts := _parts(node)) or role == "payload":
            for part in parts:
                self._value(site, part, role, depth + 1)
        elif not isinstance(node, ast.List | ast.Tuple | ast.Dict):
            self._lose(site, node)

    def _name(self, site: CodePlace, node: ast.expr, role: Role, depth: int) -> None:
        path = dotted(node)
        values = site.values(node)
        if path in site.parameters and path != "self":
            given = list(self._arguments(site, path))
            values += given
            if not given:
                self._lose(site, node)
        elif site.function and path in _local_definitions(site.function):
            name = f"{site.function.name}.<locals>.{path}"
            self._found.unpicklable.append((Frame(site.parsed.file, node.lineno), name))
        elif not values:
            self._unassigned_name(site, node, role, depth)
        for home, value in values:
            self._value(home, value, role, depth)

    def _unassigned_name(self, site: CodePlace, node: ast.expr, role: Role, depth: int) -> None:
        """One that is defined or imported, or else a method of some object."""
        path = dotted(node)
        root = path.partition(".")[0]
        if root not in site.parameters and (entry := self.names.resolve(site.parsed, path)):
            self._add(self._with_constructor(entry, node, role), role)
        elif role == "payload" or hasattr(builtins, path):
            pass  # Such as `args.root`, which is taken for plain data.
        elif root == "self" and site.owner and self.names.method(site, last_name(node)):
            if own_class := self.names.resolve(site.parsed, site.owner.name):
                self._add(own_class, role)
                self._stored(site, depth)
        elif isinstance(node, ast.Attribute) and (objects := site.values(node.value)):
            for home, value in objects:  # A method takes its object along.
                self._value(home, value, role, depth)
        else:
            self._lose(site, node)

    def _with_constructor(self, entry: Entry, node: ast.expr, role: Role) -> Entry:
        """A class that is sent as the function to run is called in the worker."""
        defined = self.names.definition(entry)
        is_own_class = defined and defined.owner and last_name(node) == entry.name
        if role == "entry" and is_own_class:
            return replace(entry, name=f"{entry.name}.__init__")
        return entry

    def _arguments(self, site: CodePlace, parameter: str) -> Iterator[tuple[CodePlace, ast.expr]]:
        """What the project's own calls pass for a parameter, or else its default."""
        assert site.function is not None
        default = _defaults(site.function).get(parameter)
        for caller, call in self._calls_of(site.function, site.owner):
            passed = _passed(site.function, call)
            if parameter in passed:
                yield caller, passed[parameter]
            elif default:
                yield site, default
            if "**" in passed:
                yield caller, passed["**"]

    def _calls_of(
        self, function: Function, owner: ast.ClassDef | None
    ) -> Iterator[tuple[CodePlace, ast.Call]]:
        word = owner.name if owner and function.name == "__init__" else function.name
        for parsed in self.files:
            if word not in parsed.text:
                continue
            for caller, call in self.calls(parsed):
                callee = self.names.callee(caller, call)
                if callee and callee.function is function:
                    yield caller, call

    def _call(self, site: CodePlace, call: ast.Call, role: Role, depth: int) -> None:
        arguments = [*call.args, *(each.value for each in call.keywords)]
        callee = self.names.callee(site, call)
        if _WRAPPERS.fullmatch(last_name(call.func)) and arguments:
            self._value(site, arguments.pop(0), role, depth)
        elif callee and callee.function and callee.function.name != "__init__":
            self._returned(callee, callee.function, role, depth)
            return
        elif not self._constructed(site, call, role, depth):
            self._unknown_call(site, call, role, depth)
            # Such a call, as `sorted(key=...)` does, may use a lambda without keeping it.
            arguments = [each for each in arguments if not isinstance(each, ast.Lambda)]
        for argument in arguments:
            self._value(site, argument, "payload", depth)

    def _returned(self, callee: CodePlace, function: Function, role: Role, depth: int) -> None:
        for node in statements(function.body):
            if isinstance(node, ast.Return) and node.value:
                self._value(callee, node.value, role, depth)

    def _constructed(self, site: CodePlace, call: ast.Call, role: Role, depth: int) -> bool:
        """Add the class whose object the call makes. False if the call does not tell."""
        entry = self.names.resolve(site.parsed, dotted(call.func))
        if entry is None:
            return False
        if own_class := self.names.definition(entry):
            self._add(entry, role)
            self._stored(own_class, depth)
            return True
        if entry.module == "pandas":  # Its functions return its own tables.
            self._add(entry, role)
            return True
        # Of another library's calls, only a class says what the result is made of.
        if not (entry.name or "")[:1].isupper():
            return False
        self._add(entry, role)
        if last_name(call.func) != entry.name:
            self._lose(site, call)  # Such as AutoTokenizer.from_pretrained.
        return True

    def _unknown_call(self, site: CodePlace, call: ast.Call, role: Role, depth: int) -> None:
        is_imported = root_name(call.func) in site.parsed.aliases
        if _gives_plain_data(site.parsed.absolute(call.func), is_imported, role):
            return
        if isinstance(call.func, ast.Attribute) and not is_imported:
            self._value(site, call.func.value, role, depth)  # As `table.filter(...)` gives a table.
            if role == "payload":
                return
        self._lose(site, call)

    def _stored(self, defined: CodePlace, depth: int) -> None:
        """A constructor runs in the parent, and what it makes and keeps travels to the worker."""
        for each in self.names.lineage(defined):
            constructor = self.names.method(each, "__init__")
            if not (constructor and constructor.function):
                continue
            for target, value in assignments(constructor.function.body, later=True):
                # What it is merely handed was followed where the class is called.
                if target.startswith("self.") and dotted(value) not in constructor.parameters:
                    self._value(constructor, value, "payload", depth)


def _gives_plain_data(function: str, is_imported: bool, role: Role) -> bool:
    if function in ("getattr", "eval"):
        return False  # They can return anything at all.
    if role != "payload" and function not in ("range", "list"):
        return False  # Only these two make what can serve as a Dataset.
    if is_imported:
        return function.partition(".")[0] in _PLAIN_LIBRARIES
    return hasattr(builtins, function)


def _positional_names(function: Function) -> list[str]:
    return [each.arg for each in (*function.args.posonlyargs, *function.args.args)]


def _defaults(function: Function) -> dict[str, ast.expr]:
    signature = function.args
    last_first = reversed(_positional_names(function))
    defaults = dict(zip(last_first, reversed(signature.defaults), strict=False))
    for parameter, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True):
        if default:
            defaults[parameter.arg] = default
    return defaults


def _passed(function: Function, call: ast.Call) -> dict[str, ast.expr]:
    """The call's arguments by parameter. Keywords that it unpacks are under "**"."""
    positional = _positional_names(function)
    if positional and positional[0] in ("self", "cls"):
        del positional[0]
    passed = dict(zip(positional, call.args, strict=False))
    for keyword in call.keywords:
        passed[keyword.arg or "**"] = keyword.value
    return passed


def _local_definitions(function: Function) -> set[str]:
    return {n for n, by in bound_names(function.body) if isinstance(by, Function | ast.ClassDef)}


def _items(site: CodePlace, node: ast.expr) -> list[tuple[CodePlace, ast.expr]] | None:
    """The values of `table["key"]`, if every value of `table` is written out."""
    if not (isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant)):
        return None
    tables = site.values(node.value)
    if not tables:
        return None
    found = []
    for home, table in tables:
        pairs = _written_pairs(table)
        if pairs is None:
            return None
        found += [(home, value) for key, value in pairs if key in (node.slice.value, None)]
    return found


def _written_pairs(table: ast.expr) -> list[tuple[object, ast.expr]] | None:
    """The keys and values of a dict that is written out. A key of None may stand for any."""
    if isinstance(table, ast.Call) and dotted(table.func) == "dict" and not table.args:
        return [(each.arg, each.value) for each in table.keywords]
    if not isinstance(table, ast.Dict):
        return None
    pairs: list[tuple[object, ast.expr]] = []
    for key, value in zip(table.keys, table.values, strict=True):
        if not isinstance(key, ast.Constant):
            return None
        pairs.append((key.value, value))
    return pairs


def _parts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return node.elts
    if isinstance(node, ast.Dict | ast.BoolOp):
        return node.values
    if isinstance(node, ast.Subscript | ast.Starred | ast.DictComp):
        return [node.value] if node.value else []
    return [node.elt] if isinstance(node, ast.ListComp) else []
