"""Find the native functions through which an import may change what no comparison can read."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_Function, _ABSENT = type(lambda: None), object()
_STORE_ATTR = __import__("opcode").opmap["STORE_ATTR"]


class NativeCalls:
    def __init__(self, names: "Any", authors: "Any") -> None:
        self.names, self.authors = names, authors
        self.homes: "dict[int, dict[str, Any]]" = {}

    def of(self, importer: str, code: "Any", scope: "dict[str, Any]") -> "Iterator[str]":
        """Those that `code` names, which ran while `importer` was being imported.

        Each is given as `module:name`, with the module or package whose state it may change.
        """
        named = [use.members[use.name] for use in self.names.loose_uses(code.co_names, scope)]
        if _STORE_ATTR in code.co_code[::2] and any(map(self.package_with_settings, named)):
            yield from self.assignments(code, scope)
        if not any(map(self.is_opaque, named)):
            return  # Reading code exactly is slow.
        for function, is_for_effect in self.functions_in(code, scope):
            home = self.home_of(function) if _is_native(function) else function.__globals__
            package = home["__name__"].partition(".")[0]
            # Every library works out constants with torch, numpy and its own native code. There,
            # a call counts only if it is made for its effect.
            is_anothers = package != importer.partition(".")[0]
            if is_for_effect or (is_anothers and self.authors.of(home) != self.names.COMMON):
                reaches = package if self.sets_for_all(function) else home["__name__"]
                yield f"{reaches}:{function.__name__}"

    def assignments(self, code: "Any", scope: "dict[str, Any]") -> "Iterator[str]":
        """Those like `torch.backends.mkldnn.enabled = False`, which leave no attribute behind."""
        for root, *path in self.names.assigned_paths(code):
            value = scope.get(root, _ABSENT)
            packages = []
            for name in path:
                packages.append(self.package_with_settings(value))
                value = _attributes_of(value).get(name, _ABSENT)
            if value is _ABSENT:
                yield from (f"{each}:{'.'.join(path)}" for each in filter(None, packages))

    def package_with_settings(self, value: "Any") -> str:
        """`torch` or `numpy`, if that is a module or an object of theirs. Else empty."""
        members_of = self.names.members_of
        home = members_of(value) or members_of(sys.modules.get(str(type(value).__module__)))
        if self.authors.of(home) != self.names.COMMON or self.names.is_standard(home):
            return ""
        return str(home.get("__name__", "")).partition(".")[0]

    def is_opaque(self, value: "Any") -> bool:
        """A native function, or any function of torch's or numpy's, whose code is not watched.

        The standard library's settings are compared one by one, in `process_state`.
        """
        if type(value) is _Function:
            scope = value.__globals__
            is_common = self.authors.of(scope) == self.names.COMMON
            # The probe's own functions, and those that `exec` has made, are in no file's module.
            is_in_module = "__file__" in scope and "__name__" in scope
            return is_common and is_in_module and not self.names.is_standard(scope)
        home = self.home_of(value) if _is_native(value) else {}
        return "__name__" in home and not self.names.is_standard(home)

    def sets_for_all(self, function: "Any") -> bool:
        """It is native, calls such a function for its effect, or assigns to a global object."""
        if _is_native(function):
            return True
        code, scope = function.__code__, function.__globals__
        if any(root in scope for root, *_ in self.names.assigned_paths(code)):
            return True
        called = self.functions_in(code, scope)
        return any(is_for_effect and _is_native(each) for each, is_for_effect in called)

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
        """The opaque ones, each with whether it is called for its effect."""
        for use in self.names.exact_uses(code, scope, self.authors):
            # An `eval`, or a module that is used as a value, could name anything.
            if use.name in code.co_names and self.is_opaque(use.members.get(use.name)):
                yield use.members[use.name], use.is_for_effect


def _attributes_of(value: "Any") -> "Any":
    """Without running any code of its class."""
    try:
        return object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}


def _is_native(value: "Any") -> bool:
    """A function of a native module. A method changes its object, which has rules of its own."""
    if type(value).__name__ == "builtin_function_or_method":
        return value.__self__ is None or not hasattr(type(value.__self__), value.__name__)
    return type(value).__name__ in ("cython_function_or_method", "fused_cython_function")
