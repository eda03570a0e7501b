"""What an object that is written in C holds, as far as that can be read, and when it cannot."""

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_Function, _Module = type(lambda: None), type(sys)
_attributes_of = type.__dict__["__dict__"].__get__
_POINTER = tuple.__itemsize__
_IMMUTABLE = (str, bytes, int, float, complex, type(None), type, _Function, _Module)
_ASK_THE_PROCESS = frozenset(("environ", "getenv", "getcwd", "abspath", "realpath"))


def has_fields(kind: "Any") -> bool:
    """True if its objects are larger than their attributes explain, which is pickle's test too."""
    pointers = (kind.__dictoffset__ > 0) + (kind.__weakrefoffset__ > 0)
    for each in kind.__mro__:
        slots = _attributes_of(each).get("__slots__", ())
        pointers += len({*([slots] if type(slots) is str else slots)} - {"__dict__", "__weakref__"})
    return bool(kind.__basicsize__ > object.__basicsize__ + pointers * _POINTER)


def contents(value: "Any", kind: "Any") -> "list[Any]":
    whole = _whole_contents(value, kind)
    return _position(value, kind) if whole is None else whole


def is_cache(value: "Any") -> bool:
    return type(value).__name__ == "_lru_cache_wrapper"


def unreadable(value: "Any", kind: "Any", is_own: bool) -> "list[Any]":
    """The objects in it, or itself, that can change without a change in its `contents`."""
    if is_cache(value):
        # A library's function is trusted to give the same answer whoever asks first.
        is_trusted = not (is_own or _reads_a_setting(value.__wrapped__) or _has_numbers(value))
        return _changeable_answers(value) if is_trusted else [value]
    is_named = any("__name__" in _attributes_of(each) for each in kind.__mro__)
    is_code = (callable(value) and is_named) or hasattr(kind, "__get__")
    is_our_output = value is sys.stdout or value is sys.stderr
    return [] if is_code or is_our_output or _whole_contents(value, kind) is not None else [value]


def _whole_contents(value: "Any", kind: "Any") -> "list[Any] | None":
    homes = {str(each.__module__) for each in kind.__mro__}
    if "_thread" in homes:  # A lock, or this thread's options.
        return [value.locked() if kind.__name__ == "lock" else getattr(value, "__dict__", None)]
    if kind.__name__ == "ContextVar":
        return [value.get(None)]
    if issubclass(kind, BaseException):
        return [value.args]
    if kind.__name__ == "partial":
        return [value.func, value.args, value.keywords]
    if kind.__name__ == "deque" or kind is bytearray or "array" in homes:
        return [list(value)]
    if "_random" in homes:
        is_seeded = kind.__name__ != "SystemRandom"
        return [hash(sys.modules["_random"].Random.getstate(value))] if is_seeded else []
    if any(home.startswith("numpy.random") for home in homes):
        return [value.__reduce__()[1:]]
    if _cannot_change(value, kind) and type(kind.__repr__) is not _Function:
        text = repr(value)
        return [] if " at 0x" in text else [text]
    return None


def _cannot_change(value: "Any", kind: "Any") -> bool:
    """Such an object is hashed by its value, or is its own copy."""
    if kind.__hash__ not in (None, object.__hash__):
        return _has_hash(value)
    copy = getattr(kind, "__copy__", None)
    is_in_c = type(copy) is type(list.copy) and kind.__module__ != "itertools"  # Those warn.
    return bool(is_in_c and copy and copy(value) is value)


def _has_hash(value: "Any") -> bool:
    """ctypes defines a hash only in order to refuse it."""
    try:
        hash(value)
    except TypeError:
        return False
    return True


def _position(value: "Any", kind: "Any") -> "list[Any]":
    """How far an iterator or a queue has come. That shows most changes, and not all."""
    if kind.__name__ == "generator":
        return [value.gi_frame.f_lasti, dict(value.gi_frame.f_locals)] if value.gi_frame else []
    if kind.__module__ == "itertools":  # Most hold another iterator, whose length tells its place.
        return [repr(value)] if kind.__name__ == "count" else list(gc.get_referents(value))
    if kind.__module__ == "builtins" and hasattr(kind, "__length_hint__"):
        return [value.__length_hint__()]
    if kind.__module__ == "_queue":
        return [value.qsize()]
    return [repr(value)] if kind.__module__ == "decimal" else []


def _reads_a_setting(function: "Any") -> bool:
    """True if it names what may change between calls: a plain global, a variable or the folder."""
    if type(function) is not _Function:
        return False
    names = [name for name in function.__code__.co_names if not name.startswith("__")]
    named = [function.__globals__.get(name) for name in names]
    is_setting = any(type(each) in (str, int, float, bool, dict) for each in named)
    return is_setting or not _ASK_THE_PROCESS.isdisjoint(names)


def _inside(cached: "Any") -> "tuple[dict[Any, Any], list[Any]]":
    """The collector sees the cache's table, and beside it what a cache with a size limit holds."""
    held = [each for each in gc.get_referents(cached) if each is not vars(cached)]
    size = cached.cache_info().currsize
    tables = [each for each in held if type(each) is dict and len(each) == size]
    return (tables[-1], held) if tables and size else ({}, [])


def _has_numbers(cached: "Any") -> bool:
    """1, 1.0 and True are one key, so there the first caller decides what the others get."""
    arguments = list(_inside(cached)[0])
    for each in arguments:
        arguments += each if issubclass(type(each), tuple) else ()
    return any(type(each) in (int, float, bool) for each in arguments)


def _changeable_answers(cached: "Any") -> "list[Any]":
    table, held = _inside(cached)
    if cached.cache_info().maxsize is None:
        answers = list(table.values())
    else:
        machinery = {id(table), id(cached.__wrapped__), *map(id, table), *map(id, table.values())}
        answers = [each for each in held if id(each) not in machinery and type(each) is not object]
    return [each for each in answers if not _is_immutable(each)]


def _is_immutable(value: "Any") -> bool:
    if issubclass(type(value), (tuple, frozenset)):
        return all(map(_is_immutable, value))
    return issubclass(type(value), _IMMUTABLE)
