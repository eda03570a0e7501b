"""Find the native functions through which an import may change what no comparison can read."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_Function = type(lambda: None)


class NativeCalls:
    def __init__(self, names: "Any", authors: "Any") -> None:
        self.names, self.authors = names, authors
        self.homes: "dict[int, dict[str, Any]]" = {}

    def of(self, importer: str, code: "Any", scope: "dict[str, Any]") -> "Iterator[str]":
        """The keys of those that `code` names, which ran while `importer` was being imported."""
        named = (use.members[use.name] for use in self.names.loose_uses(code.co_names, scope))
        if not any(map(self.is_opaque, named)):
            return  # Reading code exactly is slow.
        for function, drops_answer in self.functions_in(code, scope):
            home = self.home_of(function) if _is_native(function) else function.__globals__
            is_anothers = home["__name__"].partition(".")[0] != importer.partition(".")[0]
            # Every library works out constants with torch, numpy and its own native code. There,
            # a call counts only if it is made for its effect.
            is_rare = is_anothers and self.authors.of(home) != self.names.COMMON
            if is_rare or (drops_answer and self.may_set(function)):
                yield f"{home['__name__']}:{function.__name__}"

    def is_opaque(self, value: "Any") -> bool:
        """A native function, or any function of torch's or numpy's, whose code is not watched.

        The standard library's settings are compared one by one, in `process_state`.
        """
        if type(value) is _Function:
            scope = value.__globals__
            return self.authors.of(scope) == self.names.COMMON and not self.names.is_standard(scope)
        home = self.home_of(value) if _is_native(value) else {}
        return "__name__" in home and not self.names.is_standard(home)

    def may_set(self, function: "Any") -> bool:
        """It is native, or calls such a function for its effect."""
        if _is_native(function):
            return True
        called = self.functions_in(function.__code__, function.__globals__)
        return any(drops_answer and _is_native(each) for each, drops_answer in called)

    def home_of(self, function: "Any") -> "dict[str, Any]":
        """OpenCV's functions name no module. The first to finish loading with one has made it."""
        if id(function) not in self.homes:
            members_of, name = self.names.members_of, function.__name__
            holders = map(members_of, list(sys.modules.values()))
            home = members_of(sys.modules.get(function.__module__))
            first = (each for each in holders if each.get(name) is function)
            self.homes[id(function)] = home or next(first, {})
        return self.homes[id(function)]

    def functions_in(self, code: "Any", scope: "dict[str, Any]") -> "Iterator[tuple[Any, bool]]":
        """The opaque ones, each with whether it begins a line that throws a call's answer away."""
        dropping = _lines_that_drop_an_answer(self.names.steps_of(code))
        first_on_line: "dict[int, str]" = {}
        # A use without a root is only among all that an `eval` could name.
        uses = (use for use in self.names.exact_uses(code, scope, self.authors) if use.root)
        for use in uses:
            is_first = first_on_line.setdefault(use.line, use.root) == use.root
            if self.is_opaque(use.members.get(use.name)):
                yield use.members[use.name], is_first and use.line in dropping


def _lines_that_drop_an_answer(steps: "list[tuple[str, Any, int]]") -> "set[int]":
    """Not one like `numpy.array(x).sort()`, which goes on to use its first answer."""
    pairs = zip(steps, steps[1:])  # noqa: B905, RUF007
    after_calls = [(then[0], call[2]) for call, then in pairs if call[0].startswith("CALL")]
    dropping = {line for step, line in after_calls if step == "POP_TOP"}
    return dropping - {line for step, line in after_calls if step in ("LOAD_ATTR", "LOAD_METHOD")}


def _is_native(value: "Any") -> bool:
    """A function of a native module. A method changes its object, which has rules of its own."""
    if type(value).__name__ == "builtin_function_or_method":
        return value.__self__ is None or not hasattr(type(value.__self__), value.__name__)
    return type(value).__name__ in ("cython_function_or_method", "fused_cython_function")
