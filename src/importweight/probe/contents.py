"""Look inside what workers are sent and what they return, running none of its code.

Only names of attributes, classes and functions are kept: never a value, nor a dict's key.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_Function, _Module = type(lambda: None), type(sys)
_Method = type((lambda: None).__get__(0))
SCALARS = frozenset((int, float, bool, complex, str, bytes, type(None)))
_PLUMBING = (
    "multiprocessing.",
    "multiprocess.",
    "billiard.",
    "threading.",
    "_thread.",
    "loky.backend.",
    "joblib.externals.loky.backend.",
)
_CARRIERS = (
    "builtins.",
    "collections.",
    "functools.",
    "concurrent.",
    "joblib.",
    "loky.",
    "torch.utils.data._utils.",
)
_ROLES = {"init_fn": "worker_init_fn", "init_args": "initargs"}
_SENT = ("dataset", "collate_fn", "worker_init_fn", "initializer", "target", "self", "fn")
_BULK = 50000
_MOST_DESCRIBED, _MOST_WEIGHED = 300, 2000000


def roots_of(process: "Any") -> "list[tuple[str, Any]]":
    """A process's arguments, under the names that its target gives them."""
    target, args = getattr(process, "_target", None), getattr(process, "_args", ())
    if hasattr(type(target), "workloop"):  # billiard keeps a pool's arguments on this object.
        return [(name, getattr(target, name, None)) for name in ("initializer", "initargs")]
    code = target.__code__ if type(target) is _Function else None
    names = code.co_varnames[: code.co_argcount] if code else ()
    names += tuple(f"args[{at}]" for at in range(len(names), len(args)))
    named = [*zip(names, args), *getattr(process, "_kwargs", {}).items()]  # noqa: B905
    # torch 2.14 passes the Dataset in a list, which the worker empties.
    named = [("dataset", v[0]) if n == "dataset_holder" and v else (n, v) for n, v in named]
    return [("target", target), *[(_ROLES.get(n, n), v) for n, v in named], ("self", process)]


def members(value: "Any", most: int) -> "list[tuple[str, Any]]":
    """The first things that `value` holds, each with the step that leads to it."""
    kind = type(value)
    if issubclass(kind, (list, tuple)):
        base: "Any" = list if issubclass(kind, list) else tuple
        items = base.__getitem__(value, slice(most))
        return [(f"[{at}]", item) for at, item in enumerate(items)]
    if issubclass(kind, dict):
        return [("[...]", item) for _, item in zip(range(most), dict.values(value))]  # noqa: B905
    if kind is _Method:
        return [(".__self__", value.__self__)]
    if kind in SCALARS or issubclass(kind, (type, _Function, _Module)):
        return []
    if kind.__name__ == "partial" and kind.__module__ == "functools":
        return [(".func", value.func), (".args", value.args), (".keywords", value.keywords)]
    try:
        attributes = object.__getattribute__(value, "__dict__")
    except AttributeError:
        attributes = {}
    found = [("." + name, item) for name, item in list(attributes.items()) if type(name) is str]
    for base in kind.__mro__ if hasattr(kind, "__slots__") else ():
        for name, slot in vars(base).items():
            if type(slot).__name__ == "member_descriptor":
                try:
                    found.append(("." + name, slot.__get__(value)))
                except AttributeError:
                    pass
    return found


def describe(roots: "list[tuple[str, Any]]") -> "list[tuple[object, ...]]":
    """Records of the classes and functions in `roots`, and of their long lists and dicts."""
    records: "dict[tuple[object, ...], None]" = {}
    pending = list(roots)
    seen: "set[int]" = set()
    for path, value in pending:
        kind = type(value)
        if kind in SCALARS or id(value) in seen or len(seen) > _MOST_DESCRIBED:
            continue
        seen.add(id(value))
        if kind in (list, tuple, dict, set) and len(value) >= _BULK:
            records["bulk", path, len(value)] = None
        named = value if kind is _Function or issubclass(kind, type) else kind
        module, name = str(named.__module__), named.__qualname__.partition(".")[0]
        if (module + ".").startswith(_PLUMBING):
            continue
        if name.isidentifier() and not (module + ".").startswith(_CARRIERS):
            end = path.rpartition(".")[2].partition("[")[0]
            sent = end in (*_SENT, "func", "__self__", "datasets")
            sent = sent or (kind is _Function and path.startswith("task"))
            records["entry", "entry" if sent else "payload", module, name] = None
        pending += [(path + step, item) for step, item in members(value, 8)]
    return list(records)


def array_bytes(value: "Any") -> int:
    """-1 for what is no numpy array."""
    array = getattr(sys.modules.get("numpy"), "ndarray", None)
    return int(value.nbytes) if array and issubclass(type(value), array) else -1


def storage_of(value: "Any") -> "tuple[int, int] | None":
    """The identity and bytes of a tensor's storage, which is what is shared when it is sent."""
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    if not (tensor and issubclass(type(value), tensor)):
        return None
    try:
        storage = getattr(value, "untyped_storage", value.storage)()
        size = storage.size() * storage.element_size()
        return (storage.data_ptr(), size) if size and not value.is_cuda else None
    except RuntimeError:  # A sparse tensor has none.
        return None


def weigh(result: "Any") -> "tuple[int, int, int]":
    """The bytes of its arrays, strings and tensors; the tensors' storages; and their bytes."""
    size = 0
    storages: "dict[int, int]" = {}
    pending = [result]
    seen: "set[int]" = set()
    while pending and len(seen) < _MOST_WEIGHED:
        value = pending.pop()
        if type(value) in SCALARS:
            size += len(value) if type(value) in (str, bytes) else 8
        elif id(value) not in seen:
            seen.add(id(value))
            storage, array = storage_of(value), array_bytes(value)
            if storage:
                storages[storage[0]] = storage[1]
            elif array >= 0:
                size += array
            else:
                pending += [item for _, item in members(value, _MOST_WEIGHED)]
    return size + sum(storages.values()), len(storages), sum(storages.values())


def failure_in(result: "Any") -> "tuple[str, str] | None":
    """The type and traceback of the exception that a worker sends in place of a result."""
    level = [result]
    for _ in range(3):
        for value in level:
            name = type(value).__name__
            if name == "ExceptionWrapper":
                return value.exc_type.__name__, value.exc_msg
            if name.endswith("ExceptionWithTraceback"):
                return type(value.exc).__name__, value.tb.strip('\n"')
        level = [item for value in level for _, item in members(value, 3)]
    return None
