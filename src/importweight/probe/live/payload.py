"""Weigh what a worker is sent, by attribute, during the one pickling that happens anyway."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_GIB = 1 << 30
_WORTH_CHECKING = 64 << 20
_COPIES_WHILE_PICKLING = 3
_SPARE_DESCRIPTORS = 64
_FORK_SERVER_DESCRIPTORS = 250
_CASES = (("fork context", "context"), ("through inheritance", "inherited"))
# How torch ends its error for a storage that it cannot move to shared memory.
_CANNOT_SHARE = "_: only available on CPU"
_DEEPEST, _MOST_LABELS, _MOST_ITEMS = 200, 20000, 32


class Counter:
    """A file that counts what passes through it."""

    def __init__(self, file: "Any") -> None:
        self.file = file
        self.size = 0

    def write(self, data: "Any") -> "Any":
        self.size += memoryview(data).nbytes
        return self.file.write(data)


class PartWeight:
    """What one attribute of the payload holds."""

    def __init__(self) -> None:
        self.known = 0  # Bytes of long strings and of arrays, whose size is plain.
        self.guessed = 0  # Bytes of small objects, to be scaled once the whole size is known.
        self.in_arrays = 0
        self.tensors = 0
        self.is_mapped = False


class Scales:
    """Sees each object before it is pickled. What has no name goes to the last that had one."""

    def __init__(self, live: "Any", factory: "Any", roots: "list[tuple[str, Any]]") -> None:
        self.live, self.factory, self.contents = live, factory, live.probe.contents
        self.labels: "dict[int, tuple[str, Any]]" = {}
        self.seen: "dict[int, Any]" = {}
        self.path = self.owner = ""
        self.last: "Any" = None
        self.parts: "dict[str, PartWeight]" = {}
        self.part = PartWeight()
        self.storages: "set[int]" = set()
        self.total = self.mapped = self.copy = 0
        self.most_tensors = -1
        self.overflowed = False
        self.is_task = roots[0][0] == "function"
        self.label(roots)

    def label(self, named: "list[tuple[str, Any]]") -> None:
        for path, value in named:
            kind = type(value)
            if kind not in self.contents.SCALARS or (kind in (str, bytes) and len(value) > 1000):
                self.labels.setdefault(id(value), (path, value))

    def see(self, value: "Any") -> "Any":
        self.last = value
        kind, key = type(value), id(value)
        if key in self.labels and key not in self.seen:
            self.enter(value)
        if kind is str or kind is bytes or kind is bytearray:
            size = len(value)
            if size < 1000:
                self.part.guessed += size + 3
            elif size == self.copy:  # The contents of the array that has just been counted.
                self.copy = 0
            elif self.is_new(value):
                self.add(size)
        elif kind is int or kind is tuple or kind is list or kind is dict:
            self.part.guessed += 3
        elif kind is float:
            self.part.guessed += 9
        else:
            return self.see_object(value)
        return None

    def is_new(self, value: "Any") -> bool:
        new = -id(value) not in self.seen
        self.seen[-id(value)] = value
        return new

    def enter(self, value: "Any") -> None:
        self.seen[id(value)] = value
        self.path = self.owner = self.labels[id(value)][0]
        while self.owner.endswith("]") and self.owner.count("[") > self.owner.startswith("args["):
            self.owner = self.owner.rpartition("[")[0]
        self.part = self.parts.setdefault(self.owner, PartWeight())
        long = type(value) in (list, tuple, dict) and len(value) > _MOST_ITEMS
        if not long and len(self.path) < _DEEPEST and len(self.labels) < _MOST_LABELS:
            members = self.contents.members(value, _MOST_ITEMS)
            self.label([(self.path + step, item) for step, item in members])

    def see_object(self, value: "Any") -> "Any":
        self.part.guessed += 8
        size = self.contents.array_bytes(value)
        if size >= 0 and self.is_new(value):
            self.copy = size
            self.part.in_arrays += size
            if _is_mapped(value):
                self.part.is_mapped = True
                self.mapped += size
            self.add(size)
        storage = self.contents.storage_of(value) if size < 0 else None
        if storage and storage[0] not in self.storages:
            self.storages.add(storage[0])
            self.part.tensors += 1
            self.overflowed = self.overflowed or 0 < self.tensor_limit() < len(self.storages)
        # Past the limit tensors are only counted, and the job is then stopped.
        return "tensor" if storage and self.overflowed else None

    def tensor_limit(self) -> int:
        if self.most_tensors < 0:
            self.limit = limit = self.live.descriptor_limit()
            self.most_tensors = limit and max(limit - _SPARE_DESCRIPTORS, 1)
            if limit and self.factory.method == "forkserver":
                self.limit = min(limit, _FORK_SERVER_DESCRIPTORS)
                self.most_tensors = min(self.most_tensors, self.limit)
        return self.most_tensors

    def add(self, size: int) -> None:
        self.part.known += size
        self.total += size
        if self.total > _WORTH_CHECKING and self.is_too_large(size):
            self.stop("large-payload")

    def is_too_large(self, latest: int) -> bool:
        limits = [self.live.rlimit(name) for name in ("RLIMIT_AS", "RLIMIT_DATA")]
        room = min([self.live.probe.settings["room"], *filter(None, limits)])
        return bool(
            self.total * (_COPIES_WHILE_PICKLING + self.factory.declared) > room
            or not can_be_sent(latest, self.total, self.is_task)
            or self.mapped >= 2 * _GIB
        )

    def stop(self, kind: str) -> None:
        self.report(None)
        self.live.events.send("fault", kind, "", "", self.owner, "", self.factory.number)
        self.live.hold()

    def report(self, written: "int | None") -> None:
        guessed = sum(part.guessed for part in self.parts.values())
        total = self.total + guessed if written is None else written
        scale = max(total - self.total, 0) / max(guessed, 1)
        fields: "list[object]" = []
        for path, part in self.parts.items():
            size = part.known + int(part.guessed * scale)
            is_array = 2 * part.in_arrays > size
            fields += (path, size, part.tensors, int(part.is_mapped), int(is_array))
        limit = self.limit if self.storages else 0
        self.live.events.send("payload", self.factory.number, total, limit, *fields)


def can_be_sent(one_object: int, total: int, is_task: bool) -> bool:
    if sys.platform == "win32":
        return total < 4 * _GIB
    if sys.version_info >= (3, 8):
        return True
    # Pickle's protocol 3 has four bytes for an object's length, and a queue's message 31 bits.
    return one_object < 4 * _GIB and not (is_task and total >= 2 * _GIB)


def _is_mapped(array: "Any") -> bool:
    while getattr(array, "base", None) is not None:
        array = array.base
    return type(array).__name__ == "mmap"


def dump(
    live: "Any", factory: "Any", roots: "Any", obj: "Any", base: "Any", file: "Any", protocol: "Any"
) -> None:
    scales, counter = Scales(live, factory, roots), Counter(file)
    try:
        _watching(base, scales.see)(counter, protocol).dump(obj)
    except MemoryError:
        scales.report(None)
        live.fault("large-payload", "MemoryError", "", scales.owner, "", factory.number)
        raise
    except OSError:
        scales.report(None)
        raise
    except Exception as error:
        kind = "device-tensor" if _CANNOT_SHARE in str(error) else "unpicklable"
        case = next((case for words, case in _CASES if words in str(error)), "")
        live.fault(kind, _name(scales.last), "", scales.path, case, factory.number)
        raise
    if scales.overflowed:
        scales.stop("descriptor-limit")
    scales.report(counter.size)


def try_result(live: "Any", result: "Any", family: str) -> None:
    """Pickle a result that is held back, to nowhere and without its tensors and arrays."""
    contents, last = live.probe.contents, [None]

    def see(value: "Any") -> "str | None":
        last[0] = value
        return "bulk" if contents.array_bytes(value) >= 0 or contents.storage_of(value) else None

    base = sys.modules[family + ".reduction"].ForkingPickler
    try:
        _watching(base, see)(type("Nowhere", (), {"write": staticmethod(id)})()).dump(result)
    except (OSError, MemoryError):
        pass
    except Exception:
        live.fault("unpicklable", _name(last[0]), "", "", "result")


def _watching(base: "Any", see: "Any") -> "Any":
    return type("ForkingPickler", (base,), {"persistent_id": staticmethod(see)})


def _name(culprit: "Any") -> str:
    name = getattr(culprit, "__qualname__", None) if callable(culprit) else None
    kind = f"{type(culprit).__module__}.{type(culprit).__name__}".replace("builtins.", "")
    return name if type(name) is str else kind
