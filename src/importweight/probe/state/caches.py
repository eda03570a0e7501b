"""Tell a cache from a registry by the code that names it.

Whoever finds a cache empty fills it, so a worker that lacks some entries loses nothing.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_Function = type(lambda: None)
_attributes_of = type.__dict__["__dict__"].__get__
_ADDS = ("setdefault", "add", "append", "update")
_TIDIES = ("clear", "pop")


class CodeOfModules:
    def __init__(self, names: "Any") -> None:
        self.names = names
        self.known: "dict[str, list[Any]]" = {}

    def naming(self, key: str) -> "list[Any]":
        """The code of the functions and methods in the key's module that name it."""
        module, _, path = key.partition(":")
        if module not in self.known:
            self.known[module] = self.code_in(self.names.members_of(sys.modules.get(module)))
        return [code for code in self.known[module] if path.rpartition(".")[2] in code.co_names]

    def code_in(self, members: "dict[str, Any]") -> "list[Any]":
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
                found += self.names.nested(value.__code__)
        return found

    def readers(self, key: str) -> "list[str]":
        """The module's functions that name it. A method's name would say too little."""
        members = self.names.members_of(sys.modules.get(key.partition(":")[0]))
        return sorted({code.co_name for code in self.naming(key)}.intersection(members))

    def is_cache(self, key: str, value: "Any") -> bool:
        """True if each function that reads it also fills it, with something that it worked out."""
        name, is_filled = key.rpartition(":")[2].rpartition(".")[2], False
        for code in self.naming(key):
            lines: "dict[tuple[int, int], list[tuple[str, Any]]]" = {}
            tests = 0  # What follows an `if` on the same line is a statement of its own.
            for operation, argument, line in self.names.steps_of(code):
                lines.setdefault((line, tests), []).append((operation, argument))
                tests += operation.startswith("POP_JUMP")
            naming = [steps for steps in lines.values() if _has(steps, name)]
            storing = [steps for steps in naming if _stores(steps, name)]
            if any(_stores_an_argument(steps, code) for steps in storing):
                return False
            if any(_stores_by_other_entries(steps, name) for steps in storing):
                return False
            if storing and _may_be_configured(value) and self.has_argument_outside_key(code, name):
                return False
            if not storing and not any(_has(steps, *_TIDIES) for steps in naming):
                return False
            also_reads = len(naming) > len(storing) or any(_has(s, "setdefault") for s in storing)
            is_filled = is_filled or bool(storing and also_reads)
        return is_filled

    def has_argument_outside_key(self, code: "Any", table: str) -> bool:
        """Then whoever calls first decides what the others get, as with a singleton."""
        starred = bool(code.co_flags & 4) + bool(code.co_flags & 8)
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
        is_method = arguments[:1] in (("self",), ("cls",))
        made_of = {name: {name} for name in arguments[is_method:]}
        used: "set[str]" = set()
        in_key: "set[str]" = set()
        pending: "set[str]" = set()  # The arguments that this statement has used so far.
        is_past_table = False
        for operation, argument, _ in self.names.steps_of(code):
            variables = argument if type(argument) is tuple else (argument,)
            if operation.startswith(("LOAD_FAST", "LOAD_DEREF", "LOAD_CLOSURE")):
                sources = set().union(*[made_of.get(each, ()) for each in variables])
                used |= sources
                pending |= sources
                in_key |= sources if is_past_table else set()
            elif operation.startswith(("STORE_FAST", "STORE_DEREF")):
                made_of.setdefault(variables[0], set()).update(pending)
            is_past_table = is_past_table or argument == table
            if operation.startswith(("STORE_", "POP_", "RETURN_")):
                pending, is_past_table = set(), False
        return not used <= in_key


def _may_be_configured(value: "Any") -> bool:
    """True for a single value, or a table of objects. A table of plain answers has no settings."""
    if not issubclass(type(value), dict):
        return True
    is_written_in_python = (type(each).__dictoffset__ for each in list(dict.values(value)))
    return any(is_written_in_python)


def _has(steps: "list[tuple[str, Any]]", *names: str) -> bool:
    return any(type(argument) is str and argument in names for _, argument in steps)


def _stores(steps: "list[tuple[str, Any]]", name: str) -> bool:
    assigned = [argument for operation, argument in steps if operation in _ASSIGNS]
    sets_an_item = any(operation == "STORE_SUBSCR" for operation, _ in steps)
    return name in assigned or sets_an_item or _has(steps, *_ADDS)


_ASSIGNS = ("STORE_GLOBAL", "STORE_ATTR")


def _stores_by_other_entries(steps: "list[tuple[str, Any]]", name: str) -> bool:
    """As `ids[word] = len(ids)` does, which hands the whole table to a function."""
    pairs = zip(steps, steps[1:])  # noqa: B905, RUF007
    return any(_has([load], name) and "CALL" in then[0] for load, then in pairs)


def _stores_an_argument(steps: "list[tuple[str, Any]]", code: "Any") -> bool:
    """As a setter or `register` does. An inner function may store its outer one's argument."""
    given = {*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], *code.co_freevars}
    loads = [(operation, argument) for operation, argument in steps if operation[:5] == "LOAD_"]
    if not loads:
        return False
    # An assignment works out its value first, and a call its last argument last.
    operation, argument = loads[-1] if _has(steps, *_ADDS) else loads[0]
    is_variable = operation.startswith(("LOAD_FAST", "LOAD_DEREF"))
    if type(argument) is tuple and is_variable:  # From Python 3.13, one step may load two.
        argument = argument[-1 if _has(steps, *_ADDS) else 0]
    is_called = not _has(steps, *_ADDS) and any(op.startswith("CALL") for op, _ in steps)
    return is_variable and argument in given and not is_called
