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
_identity = object.__hash__  # `id` calls every audit hook, and is asked millions of times here.
_members = vars(_Module)["__dict__"].__get__
_STANDARD = (os.path.join(os.path.dirname(os.__file__), ""), "<frozen ")
_LARGEST_ARRAY = 1 << 22
_CONTAINERS = frozenset((dict, list, tuple, set, frozenset))
_BoundSlot = type([].__len__)
_BUILTINS = vars(sys.modules["builtins"])
_Reference = sys.modules["_weakref"].ref
_MOST_ITEMS, _DEEPEST = 500000, 40
_MOST_PARTS, _DEEPEST_PART = 32, 4
# Their objects hold every logger, or a way to another process.
_UNSTEADY = ("logging", "multiprocessing", "importlib")
# Theirs hold whatever happens to be alive or waiting.
_UNREADABLE = ("weakref", "_weakrefset", "threading")
_CONSTANTS = (str, bytes, int, float)
# How deep to look, and at how many objects, by whose value it is.
_EFFORT = {"own": (6, 50000), "library": (3, 1000), "common": (3, 1000), "result": (50, 1000000)}


class Digester:
    """Opens a limited number of objects, and leaves out the entries for `absent` modules.

    Numbers, texts and plain containers cost neither budget nor depth, so that a change deep in a
    library's settings, or at the end of a long table, still shows.
    """

    def __init__(self, in_c: "Any", author: str, absent: "Any" = ()) -> None:
        self.in_c, self.is_own = in_c, author == "own"
        self.depth, self.budget = _EFFORT[author]
        # The user's code may go through its tables, so every entry counts there.
        self.absent: "Any" = None if self.is_own else absent
        self.is_common = author == "common"
        self.items_left = _MOST_ITEMS
        self.open: "set[int]" = set()
        self.unread: "list[Any]" = []
        """The objects that could change without changing the number."""

    def of_whole(self, value: "Any") -> int:
        return self.of(value, self.depth)

    def of(self, value: "Any", depth: int) -> int:
        kind = type(value)
        if kind is str or kind is bytes:
            return hash(value)
        if kind in _PLAIN:
            return hash(hex(value) if kind is int else repr(value))
        if issubclass(kind, _Module):
            return hash(str((_members(value) or {}).get("__name__")))
        if issubclass(kind, type):
            return hash(str(type.__dict__["__qualname__"].__get__(value)))
        if kind is _Builtin or kind is _BoundSlot:
            # A counter may be kept as no more than its `__next__`, or a list as its `append`.
            is_method = not self.is_common and type(value.__self__) not in (_Module, type(None))
            # The shared generators of random numbers have keys of their own.
            is_drawing = type(value.__self__).__name__ in ("Random", "RandomState")
            owner = self.of(value.__self__, depth) if is_method and not is_drawing else 0
            return hash((value.__name__, owner))
        label = _code_label(value, self.is_own) if kind is _Function else kind.__qualname__
        if kind not in _CONTAINERS:
            depth, self.budget = depth - 1, self.budget - 1
        is_spent = depth < 0 or (self.budget < 0 and kind not in _CONTAINERS)
        identity = _identity(value)
        if identity in self.open or _is_namespace(value):
            return hash(label)
        if is_spent or len(self.open) > _DEEPEST:
            if not _is_standard(str(_home_of(kind).get("__file__", _STANDARD[0]))):
                self.unread.append(value)
            return hash(label)
        self.open.add(identity)
        unread_before = len(self.unread)
        contents = self.of_contents(value, kind, depth)
        self.open.discard(identity)
        if kind is _Function and not _is_written_for_the_job(value):
            del self.unread[unread_before:]  # Such as the caches of `typing`.
        return hash((label, contents))

    def of_contents(self, value: "Any", kind: "Any", depth: int) -> object:
        array = None if kind in _CONTAINERS else array_bytes(value, _LARGEST_ARRAY)
        if array is not None:
            if _length_of(value) > _LARGEST_ARRAY:
                self.unread.append(value)
            return array, getattr(getattr(value, "flags", None), "writeable", True)
        if issubclass(kind, (dict, _Proxy)):
            items = self.of_table(value, kind, depth)
        else:
            items = self.of_parts(self.parts(value, kind), value, depth)
        if kind in _CONTAINERS or not issubclass(kind, (*_CONTAINERS, str)):
            return items
        return items, self.of_parts(_attributes(value, kind), None, depth)

    def of_table(self, table: "Any", kind: "Any", depth: int) -> object:
        ordered = getattr(sys.modules.get("collections"), "OrderedDict", dict)
        base: "Any" = next(each for each in (_Proxy, ordered, dict) if issubclass(kind, each))
        pairs = list(base.items(table))
        if self.absent is not None:
            pairs = [pair for pair in pairs if not self.is_absent(pair[0])]
        if not self.has_room_for(pairs, table):
            return len(pairs)
        digests = [(self.of(key, depth), self.of(item, depth)) for key, item in pairs]
        # Everyone adds to the tables of torch and the standard library, in any order.
        return frozenset(digests) if self.is_common else tuple(digests)

    def of_parts(self, parts: "list[Any]", whole: "Any", depth: int) -> object:
        if not self.has_room_for(parts, whole):
            return len(parts)
        digests = [self.of(part, depth) for part in parts]
        return tuple(sorted(digests) if issubclass(type(whole), (set, frozenset)) else digests)

    def has_room_for(self, items: "list[Any]", owner: "Any") -> bool:
        self.items_left -= len(items)
        if self.items_left < 0:
            self.unread.append(owner)
        return self.items_left >= 0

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
        for base in (list, tuple, set, frozenset):
            if issubclass(kind, base):  # A weak reference is there for whatever is alive.
                return [each for each in base.__iter__(value) if type(each) is not _Reference]
        for base in (int, float, str):
            if issubclass(kind, base):
                return [base.__repr__(value)]
        if kind is _Function:
            cells = map(_cell_value, value.__closure__ or ())
            parts = [value.__defaults__, value.__kwdefaults__, _without_labels(value), *cells]
            return parts if self.is_common else [*parts, value.__doc__, _annotated_types(value)]
        if kind is _Method and _is_written_for_the_job(value.__func__):
            return [value.__func__, value.__self__]
        if kind is _Method or kind is staticmethod or kind is classmethod:
            return [value.__func__]
        if kind is property:
            return [value.fget]
        return self.parts_of_object(value, kind)

    def parts_of_object(self, value: "Any", kind: "Any") -> "list[Any]":
        package = str(kind.__module__).partition(".")[0]
        # torch sets the levels of its loggers anew whenever one of its parts loads.
        if package == "logging" and not self.is_common and hasattr(kind, "isEnabledFor"):
            return [vars(value).get(name) for name in ("level", "disabled", "propagate", "parent")]
        is_environment = kind is type(os.environ)  # Its variables have keys of their own.
        if package in _UNSTEADY or is_environment:
            return []
        if package in _UNREADABLE:
            self.unread.append(value)
            return []
        if not self.in_c.has_fields(kind):
            return _attributes(value, kind)
        self.unread += self.in_c.unreadable(value, kind, self.is_own)
        return _attributes(value, kind) + list(self.in_c.contents(value, kind))


def _is_namespace(value: "Any") -> bool:
    """Through these, everything is connected to everything. They have keys of their own."""
    is_globals = type(value) is dict and "__builtins__" in value
    return is_globals or value is sys.modules or value is _BUILTINS


def _is_written_for_the_job(function: "Any") -> bool:
    """Not the standard library's, such as `random.choice`, whose objects have keys of their own."""
    return type(function) is _Function and not _is_standard(function.__code__.co_filename)


def _is_standard(file: str) -> bool:
    return file.startswith(_STANDARD) and "-packages" not in file


def _home_of(kind: "Any") -> "dict[str, Any]":
    module = sys.modules.get(str(kind.__module__))
    return (_members(module) or {}) if issubclass(type(module), _Module) else {}


def labels_on(function: "Any") -> "dict[str, str]":
    """Texts that other code has put on a function of the standard library, as torch does on Enum's.

    The function never reads them, so they are compared by themselves, each under its own name.
    """
    attributes = function.__dict__
    if not attributes or _is_written_for_the_job(function):
        return {}
    # A wrapper has taken over the attributes of a function from elsewhere.
    texts = () if "__wrapped__" in attributes else attributes.items()
    return {name: text for name, text in texts if type(name) is str and type(text) is str}


def _annotated_types(function: "Any") -> "list[Any]":
    """Only the built-in ones, since a stand-in may take the place of any other."""
    if getattr(function, "__annotate__", None):  # Python 3.14 would run the annotations now.
        return []
    kinds = [each for each in function.__annotations__.values() if type(each) is type]
    return [each for each in kinds if each.__module__ == "builtins"]


def _without_labels(function: "Any") -> "dict[str, Any]":
    labels = labels_on(function)
    return {name: value for name, value in function.__dict__.items() if name not in labels}


def _code_label(function: "Any", is_own: bool) -> str:
    """A wrapper takes the name of what it wraps, and code can be swapped, so the code counts.

    An edit that `fix` tries moves lines, and may put an import into a function of the user's. So
    no line number is in it, and such a function's code is known by its file.
    """
    code = function.__code__
    constants = [each for each in code.co_consts if type(each) in _CONSTANTS]
    body = hash((code.co_code, code.co_names, *constants))
    if is_own and code.co_name != "<lambda>":
        body = hash(code.co_filename)
    return f"{function.__qualname__} {code.co_name} {function.__globals__.get('__name__')} {body}"


def _attributes(value: "Any", kind: "Any") -> "list[Any]":
    if str(kind.__module__).startswith("pathlib"):  # A path fills its attributes as it is used.
        return [repr(value)]
    found = []
    for name in ("__dict__", *[n for each in kind.__mro__ for n in _slots(each)]):
        try:
            found.append(object.__getattribute__(value, name))
        except (AttributeError, TypeError):
            continue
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


def _length_of(array: "Any") -> int:
    return int(array.numel() if _is_of(array, "torch", "Tensor") else array.size)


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
    digests = [_of_all(part, worker.probe.objects_in_c) for part in parts]
    return {"parts": digests, "is_empty": is_empty, "error": ""}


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


def _of_all(value: "Any", in_c: "Any") -> int:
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
    return Digester(in_c, "result").of_whole(value)
