"""Reduce a value to a number that is equal for equal values. No value leaves the process.

The numbers come from `hash`, so processes that are compared must share their PYTHONHASHSEED.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_Module, _Function = type(sys), type(lambda: None)
_Method, _Builtin, _Proxy = type((lambda: None).__get__(0)), type(len), type(type.__dict__)
_PLAIN = frozenset((int, float, bool, complex, type(None), range))
_members = vars(_Module)["__dict__"].__get__
_LARGEST_ARRAY = 1 << 22
_MOST_PARTS, _DEEPEST_PART = 32, 4
# Their objects hold whatever happens to be alive, every logger, or a way to another process.
_UNSTEADY = ("weakref", "_weakrefset", "logging", "threading", "multiprocessing", "importlib")


class Digester:
    """Looks at no more than `budget` objects, and leaves out entries for the `absent` modules."""

    def __init__(self, budget: int, absent: "Any" = None) -> None:
        self.budget, self.absent = budget, absent

    def of(self, value: "Any", depth: int) -> int:
        kind = type(value)
        self.budget -= 1
        if kind is str or kind is bytes:
            return hash(value)
        if kind in _PLAIN:
            return hash(hex(value) if kind is int else repr(value))
        if issubclass(kind, _Module):
            return hash(str((_members(value) or {}).get("__name__")))
        if issubclass(kind, type):
            return hash(str(type.__dict__["__qualname__"].__get__(value)))
        if kind is _Builtin:
            return hash(value.__name__)
        label = _code_label(value) if kind is _Function else kind.__qualname__
        if depth <= 0 or self.budget <= 0 or value is sys.modules:
            return hash(label)
        array = array_bytes(value, _LARGEST_ARRAY)
        if array is not None:
            return hash(array)
        if issubclass(kind, (dict, _Proxy)):
            return hash((label, self.of_mapping(value, depth - 1)))
        digests = [self.of(part, depth - 1) for part in self.parts(value, kind)]
        is_set = issubclass(kind, (set, frozenset))
        return hash((label, tuple(sorted(digests) if is_set else digests)))

    def of_mapping(self, mapping: "Any", depth: int) -> int:
        """The order does not count, since imports fill tables in any order."""
        base: "Any" = _Proxy if type(mapping) is _Proxy else dict
        pairs = list(base.items(mapping))
        if self.absent is not None:
            pairs = [pair for pair in pairs if not self.is_absent(pair[0])]
        if len(pairs) > self.budget:
            return len(pairs)
        return hash(frozenset((self.of(key, depth), self.of(item, depth)) for key, item in pairs))

    def is_absent(self, key: "Any") -> bool:
        """What is registered for a class cannot matter where that class does not exist."""
        if type(key) is tuple:
            return any(map(self.is_absent, key))
        if not issubclass(type(key), type):
            return False
        home = type.__dict__["__module__"].__get__(key)
        return type(home) is str and (home in self.absent or home not in sys.modules)

    def parts(self, value: "Any", kind: "Any") -> "list[Any]":
        base: "Any"
        for base in (list, tuple):
            if issubclass(kind, base):
                return [base.__len__(value), *base.__getitem__(value, slice(max(self.budget, 0)))]
        for base in (set, frozenset):
            if issubclass(kind, base):
                is_small = base.__len__(value) <= self.budget
                return list(base.__iter__(value)) if is_small else [base.__len__(value)]
        for base in (int, float, str):
            if issubclass(kind, base):
                return [base.__repr__(value)]
        if kind is _Function:
            cells = map(_cell_value, value.__closure__ or ())
            return [value.__defaults__, value.__kwdefaults__, value.__dict__, *cells]
        if kind is _Method or kind is staticmethod or kind is classmethod:
            return [value.__func__]
        if kind is property:
            return [value.fget]
        package = str(kind.__module__).partition(".")[0]
        if package in _UNSTEADY or kind is type(
            os.environ
        ):  # Its variables have keys of their own.
            return []
        return _contents(value, kind)


def _code_label(function: "Any") -> str:
    """A wrapper takes the name of what it wraps, but its code is its own."""
    return f"{function.__qualname__} {function.__code__.co_name} {function.__code__.co_firstlineno}"


def _contents(value: "Any", kind: "Any") -> "list[Any]":
    if kind.__module__ in ("decimal", "pathlib", "re") or kind in (bytearray,):
        return [repr(value)]
    if kind.__name__ == "deque":
        return [list(value)]
    found = []
    for name in ("__dict__", *[n for each in kind.__mro__ for n in _slots(each)]):
        try:
            found.append(object.__getattribute__(value, name))
        except (AttributeError, TypeError):
            continue
    if kind.__name__ == "partial":
        found += [value.func, value.args, value.keywords]
    if found and type(found[0]) is dict:  # An attribute is as near as an item is.
        pairs = sorted(found.pop(0).items(), key=lambda pair: str(pair[0]))
        found += [each for pair in pairs for each in pair]
    return found


def _slots(kind: "Any") -> "list[str]":
    slots = type.__dict__["__dict__"].__get__(kind).get("__slots__", ())
    names = [slots] if type(slots) is str else slots
    return [name for name in names if type(name) is str and not name.startswith("__")]


def _cell_value(cell: "Any") -> "Any":
    try:
        return cell.cell_contents
    except ValueError:
        return None


def array_bytes(value: "Any", most: int) -> "bytes | None":
    """The shape, type and contents of a numpy array or a tensor. None for anything else."""
    if _is_of(value, "torch", "Tensor"):
        head = f"{value.shape}{value.dtype}".encode()
        if value.numel() > most or value.device.type == "meta":
            return head
        plain = (value.to_dense() if value.is_sparse else value).detach().cpu()
        try:
            return head + bytes(plain.contiguous().numpy().tobytes())
        except (TypeError, RuntimeError):  # There is no numpy, or it lacks this type.
            return head + repr(plain.tolist()).encode()
    if _is_of(value, "numpy", "ndarray") and not value.dtype.hasobject:
        head = f"{value.shape}{value.dtype}".encode()
        return head + (value.tobytes() if value.size <= most else b"")
    return None


def _is_of(value: "Any", module: str, name: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and issubclass(type(value), vars(loaded).get(name, ()))


def describe_result(worker: "Any", message: "Any") -> "dict[str, Any]":
    """A digest for each part, so that one random number in a result does not hide the rest."""
    failure = worker.probe.contents.failure_in(message)
    if failure:
        last_line = failure[1].strip().rpartition("\n")[2]
        return {"parts": [hash(last_line)], "is_empty": False, "error": failure[1]}
    parts = _split(worker.kind.value_of(message), _DEEPEST_PART)
    is_empty = all(part is None or type(part) is _Shape for part in parts)
    return {"parts": [_of_all(part) for part in parts], "is_empty": is_empty, "error": ""}


class _Shape(str):
    """The type and size of a container whose items are compared one by one."""

    def __reduce__(self) -> "Any":
        return str, (str(self),)


def _split(value: "Any", depth: int) -> "list[Any]":
    if type(value) not in (list, tuple, dict) or not depth:
        return [value]
    items = list(value.values() if type(value) is dict else value)
    shape = _Shape(f"{type(value).__name__} {list(value) if type(value) is dict else len(items)}")
    if all(item is None for item in items):
        return [shape]
    rest = [items[_MOST_PARTS:]] if items[_MOST_PARTS:] else []
    return [shape, *[p for item in items[:_MOST_PARTS] for p in _split(item, depth - 1)], *rest]


def _of_all(value: "Any") -> int:
    """All of a value, as pickle would carry it."""
    io, pickle = __import__("io"), __import__("pickle")

    def stand_in(part: "Any") -> "str | None":
        array = array_bytes(part, sys.maxsize)
        return None if array is None else str(hash(array))

    pickler = type("Pickler", (pickle.Pickler,), {"persistent_id": staticmethod(stand_in)})
    # Without the memo, it does not matter whether equal parts are also the same object.
    for is_fast in (True, False):
        buffer = io.BytesIO()
        writer = pickler(buffer, 4)
        writer.fast = is_fast
        try:
            writer.dump(value)
            return hash(buffer.getvalue())
        except Exception:
            continue
    return Digester(1000000).of(value, 50)
