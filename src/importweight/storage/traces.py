"""Trace files: JSON, marked with a format name and version. Loading one executes nothing."""

import os
import re
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec

from importweight.model.errors import UsageError
from importweight.model.sizes import MIB
from importweight.model.trace import FORMAT, VERSION, WORK, Trace
from importweight.storage.files import check_writable, write_whole
from importweight.storage.formats import StoredFormat
from importweight.storage.text import decode
from importweight.wording import format_size

LARGEST_TRACE = 256 * MIB
DEEPEST_IMPORT = 10_000
"""Python's default recursion limit allows a chain of about 200 imports."""
_LARGEST_NUMBER = 2**60
_OPENING = re.compile(rf'\s*\{{\s*"format"\s*:\s*"{FORMAT}"')
_SAVE_ANEW = "Save it again with --save."
_TRACE = StoredFormat(
    FORMAT, VERSION, "trace", "Give a .py script, or a file written by --save.", _SAVE_ANEW
)


class _Header(msgspec.Struct):
    format: object = None
    version: object = None


def save_trace(trace: Trace, path: str | os.PathLike[str]) -> None:
    """Write `trace` to `path`, whole or not at all. Raises UsageError if another file is there."""
    _refuse_other_file(Path(path))
    write_whole(Path(path), msgspec.json.encode(trace) + b"\n")


def check_trace_destination(path: Path | None) -> None:
    """Refuse before the wait what `save_trace` would refuse after it."""
    if path is not None:
        check_writable(path)
        _refuse_other_file(path)


def _refuse_other_file(path: Path) -> None:
    try:
        if not os.path.isfile(path) or _is_replaceable(path):
            return
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Name another file.") from None
    raise UsageError(f"{path} exists and is not a trace. Name another file, or delete it first.")


def _is_replaceable(path: Path) -> bool:
    """An empty file, or a trace, even one that is damaged or was reformatted."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = decode(file.read(256), "replace").content
    if not size or _OPENING.match(head):
        return True
    if size > LARGEST_TRACE or not head.lstrip().startswith("{"):
        return False
    try:
        text = decode(path.read_bytes(), "replace").content
        return msgspec.json.decode(text, type=_Header).format == FORMAT
    except (ValueError, RecursionError):
        return False


def load_trace(path: str | os.PathLike[str]) -> Trace:
    """Read a saved trace. Raises UsageError if the file is foreign, damaged or too new."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > LARGEST_TRACE:
                raise UsageError(
                    f"{path} is larger than {format_size(LARGEST_TRACE)}, the limit for a trace. "
                    "Check that it was written by --save."
                )
            # A read reserves all that it asks for, and Windows charges that. A pipe has no size.
            blocks = iter(partial(file.read, max(size, MIB)), b"")
            data = b"".join(islice(blocks, LARGEST_TRACE // max(size, MIB)))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return decode_trace(data, str(path))


def looks_like_trace(path: Path) -> bool:
    """Tell a saved trace from a script. What is in doubt is not run."""
    if path.suffix.lower() in (".py", ".pyw"):
        return False
    try:
        with path.open("rb") as file:
            head = file.read(256)
    except OSError:
        return path.suffix.lower() in (".json", ".trace")
    return (
        bool(path.suffix) or b"\0" in head or decode(head, "replace").content.lstrip()[:1] in "{["
    )


def decode_trace(data: bytes, name: str) -> Trace:
    text = decode(data, "replace").content
    _check_header(text, name)
    try:
        trace = msgspec.json.decode(text, type=Trace)
        msgspec.msgpack.encode(trace)  # The quickest way to find a number beyond 64 bits.
    except (ValueError, RecursionError, OverflowError) as error:
        raise _TRACE.damaged(name, error) from None
    if not _is_consistent(trace):
        raise _TRACE.damaged(name, "its parts do not agree")
    if not _has_possible_sizes(trace):
        raise _TRACE.damaged(name, "it gives a size that no process or machine can have")
    if _import_depth(trace) > DEEPEST_IMPORT:
        raise UsageError(
            f"{name} has imports nested more than {DEEPEST_IMPORT:,} deep, the limit for a trace. "
            "Check that it was written by --save."
        )
    return trace


def _import_depth(trace: Trace) -> int:
    depths: list[int] = []
    for module in trace.modules:  # Each comes after its first importer.
        depths.append(depths[module.parent] + 1 if module.parent >= 0 else 1)
    return max(depths, default=0)


def _check_header(text: str, name: str) -> None:
    try:
        header = msgspec.json.decode(text, type=_Header)
    except (ValueError, RecursionError) as error:
        if not text.strip():
            raise UsageError(f"{name} is empty: a truncated trace, or none. {_SAVE_ANEW}") from None
        if FORMAT in text[:200] or f'{{"format":"{FORMAT}'.startswith(text):
            state = "truncated" if "truncated" in str(error) else "damaged"
            raise UsageError(f"{name} is a {state} trace. {_SAVE_ANEW}") from None
        header = _Header()
    _TRACE.check(name, header.format, header.version)


def _has_possible_sizes(trace: Trace) -> bool:
    """A worker that weighs nothing would pass every budget. Only a failed one may be unweighed."""
    machine, job = trace.machine, trace.job
    processes = [trace.worker, trace.parent, *([job.worker] if job else [])]
    sizes = [
        trace.plain_worker.shared_bytes if trace.plain_worker else 0,
        *(size for each in processes for size in (each.private_bytes, each.commit_bytes)),
        *(trace.shared_bytes, job.shared_memory_bytes if job else 0),
        *(machine.available_bytes, machine.swap_bytes, machine.commit_bytes),
        *(machine.all_cpus, machine.process_limit_bytes),
    ]
    is_weighed = all(
        each.size(machine.metric) and 0 not in (each.private_bytes, each.commit_bytes)
        for each in processes
    )
    are_in_range = all(0 <= (size or 0) < _LARGEST_NUMBER for size in sizes)
    return are_in_range and (is_weighed or not trace.complete)


def _is_consistent(trace: Trace) -> bool:
    """False for what would make the analysis divide by zero, overflow or lose its way."""
    if trace.machine.cpus <= 0:
        return False
    if trace.job and (trace.job.ranks <= 0 or trace.job.workers < 0):
        return False
    return _is_a_tree(trace) and _names_only_its_modules(trace) and _has_finite_costs(trace)


def _is_a_tree(trace: Trace) -> bool:
    """Each module's first importer comes before it, so no chain of importers is a loop."""
    return all(WORK <= module.parent < index for index, module in enumerate(trace.modules))


def _names_only_its_modules(trace: Trace) -> bool:
    size = len(trace.modules)
    for edge in trace.edges:
        if not (WORK <= edge.importer < size and 0 <= edge.imported < size):
            return False
    owners = [each.module for each in trace.statements]
    owners += [each.module for each in trace.thread_pools]
    owners += [each.module for each in trace.libraries]
    return all(0 <= owner < size for owner in owners)


def _has_finite_costs(trace: Trace) -> bool:
    costs = [trace.worker]
    costs += [module.own for module in trace.modules]
    costs += [statement.own for statement in trace.statements]
    if plain := trace.plain_worker:
        costs += [plain.cost, *plain.packages.values()]
    if job := trace.job:
        costs += [job.parent, job.worker]
        for group in job.groups:
            costs += [group.worker, group.peak]
    return all(
        abs(cost.size("private")) + abs(cost.size("commit")) + abs(cost.seconds) < _LARGEST_NUMBER
        for cost in costs
    )
