"""What the probe reports from a real job, as typed records.

The probe writes each event as text fields: its name, then the fields of its class below, in order.
A last field that is a tuple takes all that remain.
"""

from functools import cache
from typing import Annotated, Literal, NamedTuple, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from importweight.capture.recording import CodeFrame
from importweight.capture.records import Record
from importweight.model.live import FaultKind, Purpose

Count = Annotated[int, Meta(ge=0, lt=2**50)]
Size = Annotated[int, Meta(ge=-1, lt=2**50)]
"""Bytes, or -1 where the system cannot measure them."""
Seconds = Annotated[float, Meta(ge=0, lt=2**40)]
WorkerState = Literal["starting", "busy", "waiting", "serving", "running", "held", "ended"]
ReportedKind = FaultKind | Literal["raised", "unstarted"]
"""A worker's work `raised`, or it is `unstarted`: it failed to import or unpickle that work."""


class Event(Struct, array_like=True, forbid_unknown_fields=True):
    """`factory` numbers a process's loaders and pools, and `child` the processes that it starts.

    Both come from one counter, so they also tell which came first.
    """


class Caller(NamedTuple):
    file: str
    line: str
    """Python does not always know it."""
    function: str


class PayloadPart(NamedTuple):
    path: str
    bytes: Count
    tensors: Count
    is_mapped: bool
    is_array: bool


class ExistingLoader(NamedTuple):
    factory: Count
    keeps_workers: bool


# Any Python of the job sends these.


class Hello(Event, tag="hello"):
    executable: str
    directory: str
    ranks: Count


class Born(Event, tag="origin"):
    parent_pid: int
    rank: str
    is_forked: bool
    clock: Seconds


class Launched(Event, tag="launched"):
    """It started a process without multiprocessing."""

    pid: int
    callers: tuple[Caller, ...]


class Weighed(Event, tag="weight"):
    clock: Seconds
    private: Size
    commit: Size
    shared: Size


class LoaderImported(Event, tag="torch"):
    module: str
    file: str


class WouldTrain(Event, tag="training"):
    pass


class GlobalsSet(Event, tag="globals"):
    """The user's globals that hold something, each as `module:name`."""

    names: tuple[str, ...]


class Failed(Event, tag="fault"):
    kind: ReportedKind
    name: str = ""
    """The class of the exception, or what cannot be pickled."""
    traceback: str = ""
    """It may hold the user's data, and so stays out of the Trace."""
    path: str = ""
    """Where in the payload the fault lies."""
    case: str = ""
    factory: Count = 0
    """0 if the probe does not know it."""


class RecordsLost(Event, tag="lost"):
    pass


# A process that starts workers sends these.


class MainProgram(Event, tag="program"):
    file: str
    module: str
    arguments: tuple[str, ...]


class SearchPath(Event, tag="path"):
    folders: tuple[str, ...]


class LoaderMade(Event, tag="loader"):
    factory: Count
    workers: Count
    dataset_id: str
    callers: tuple[Caller, ...]


class FactoryUsed(Event, tag="factory"):
    """It is about to start its first process."""

    factory: Count
    kind: str
    method: str
    declared: Count
    prefetch: Count
    dataset: str
    recycles: bool
    callers: tuple[Caller, ...]


class Preloading(Event, tag="preloading"):
    """What its fork server is told to import."""

    modules: tuple[str, ...]


class Submitted(Event, tag="submit"):
    factory: Count
    results: Count
    are_kept_together: bool


class ChildStarting(Event, tag="start"):
    child: Count
    factory: Count
    purpose: Purpose | Literal[""]
    clock: Seconds
    private: Size
    commit: Size
    shared: Size


class ChildStarted(Event, tag="started"):
    child: Count
    clock: Seconds
    alive: tuple[Count, ...]


class ChildStopped(Event, tag="stopped"):
    child: Count


class ChildKilled(Event, tag="killed"):
    child: Count


class ChildDied(Event, tag="died"):
    child: Count
    status: int


class PayloadWeighed(Event, tag="payload"):
    factory: Count
    bytes: Count
    descriptor_limit: Count
    parts: tuple[PayloadPart, ...]


class SettingUp(Event, tag="setting-up"):
    """A loader has started its workers, and has not yet been asked for a batch."""


class BatchRequested(Event, tag="request"):
    """The set-up is over. These are the loaders that exist."""

    loaders: tuple[ExistingLoader, ...]


class StepsTimed(Event, tag="steps"):
    """The parent's seconds in all, for `count` batches."""

    factory: Count
    count: Count
    stepping: Seconds
    receiving: Seconds
    waiting: Seconds
    passed: Seconds
    on_cpu: Seconds


# A worker sends these.


class WorkerBegan(Event, tag="worker"):
    parent_pid: int
    child: Count
    is_traced: bool


class Inherited(Event, tag="inherited"):
    """What a forked worker began with."""

    private: Size
    has_script: bool


class EntrySeen(Event, tag="entry"):
    role: Literal["entry", "payload"]
    module: str
    name: str


class BulkSeen(Event, tag="bulk"):
    """A long list or dict that it was sent."""

    path: str
    length: Count


class StateChanged(Event, tag="state"):
    state: WorkerState
    clock: Seconds
    private: Size
    commit: Size
    shared: Size
    copied: Count
    results: Count


class FirstResult(Event, tag="result"):
    bytes: Count
    tensors: Count
    tensor_bytes: Count
    descriptor_limit: Count


class CpusAllowed(Event, tag="cpus"):
    cpus: tuple[Count, ...]


class SharedFileRead(Event, tag="shared-file"):
    """It read, or moved in, a file that was open when it was forked."""

    callers: tuple[Caller, ...]


class BatchesTimed(Event, tag="batches"):
    """A worker's seconds in all, for `count` batches."""

    count: Count
    making: Seconds
    on_cpu: Seconds


class Held(Event, tag="held"):
    keeps_back: bool


class Exited(Event, tag="exit"):
    pass


_CLASSES = {each.__struct_config__.tag: each for each in Event.__subclasses__()}


def decode(record: Record) -> Event | None:
    """None if the record is damaged."""
    event = _CLASSES.get(record[0])
    if event is None:
        return None
    try:
        return msgspec.convert(_with_tail_gathered(record, event), event, strict=False)
    except msgspec.ValidationError:
        return None


def code_frames(callers: tuple[Caller, ...]) -> list[CodeFrame]:
    """Without Python's frozen modules, among which the probe's own frames hide."""
    return [
        CodeFrame(each.file, int(each.line), each.function)
        for each in callers
        if each.line.isdecimal() and not each.file.startswith("<frozen ")
    ]


def _with_tail_gathered(record: Record, event: type[Event]) -> list[object]:
    width = _tail_width(event)
    if width is None:
        return list(record)
    start = len(event.__struct_fields__)  # The record begins with the event's name.
    tail = record[start:]
    if width == 1:
        return [*record[:start], tail]
    return [*record[:start], [tail[at : at + width] for at in range(0, len(tail), width)]]


@cache
def _tail_width(event: type[Event]) -> int | None:
    """How many text fields make one item of the last field. None if that is no tuple."""
    fields = msgspec.structs.fields(event)
    if not fields or get_origin(fields[-1].type) is not tuple:
        return None
    item, _ = get_args(fields[-1].type)
    return len(item._fields) if hasattr(item, "_fields") else 1
