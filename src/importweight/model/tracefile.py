"""Trace files: JSON, marked with a format name and version. Loading one executes nothing."""

import codecs
import os
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec

from importweight.model.errors import UsageError
from importweight.model.files import write_whole
from importweight.model.sizes import MIB, format_size
from importweight.model.trace import FORMAT, VERSION, WORK, Trace

LARGEST_TRACE = 256 * MIB
_LARGEST_NUMBER = 2**60
_AGAIN = "Save it again with --save."


class _Header(msgspec.Struct):
    format: object = None
    version: object = None


def save_trace(trace: Trace, path: str | os.PathLike[str]) -> None:
    """Write `trace` to `path`, whole or not at all."""
    write_whole(Path(path), msgspec.json.encode(trace) + b"\n")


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
    return bool(path.suffix) or b"\0" in head or _as_utf8(head).lstrip()[:1] in (b"{", b"[", b"")


def decode_trace(data: bytes, name: str) -> Trace:
    data = _as_utf8(data)
    _check_header(data, name)
    try:
        trace = msgspec.json.decode(data, type=Trace)
        msgspec.msgpack.encode(trace)  # The quickest way to find a number beyond 64 bits.
    except (ValueError, RecursionError, OverflowError) as error:
        raise UsageError(f"{name} is a damaged trace: {error}. {_AGAIN}") from None
    if not _is_consistent(trace):
        raise UsageError(f"{name} is a damaged trace: its parts do not agree. {_AGAIN}")
    return trace


def _as_utf8(data: bytes) -> bytes:
    """Editors add a BOM, and PowerShell's `>` writes UTF-16."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def _check_header(data: bytes, name: str) -> None:
    try:
        header = msgspec.json.decode(data, type=_Header)
    except (ValueError, RecursionError) as error:
        if not data.strip():
            raise UsageError(f"{name} is empty: a truncated trace, or none. {_AGAIN}") from None
        if FORMAT.encode() in data[:200] or f'{{"format":"{FORMAT}'.encode().startswith(data):
            state = "truncated" if "truncated" in str(error) else "damaged"
            raise UsageError(f"{name} is a {state} trace. {_AGAIN}") from None
        header = _Header()
    if header.format != FORMAT:
        raise UsageError(
            f"{name} is not an importweight trace. Give a .py script, or a file written by --save."
        )
    if not isinstance(header.version, int) or header.version < 1:
        raise UsageError(f"{name} is a damaged trace: it has no version. {_AGAIN}")
    if header.version > VERSION:
        raise UsageError(
            f"{name} is a newer trace (version {header.version}; this release reads up to "
            f"{VERSION}). Upgrade importweight."
        )


def _is_consistent(trace: Trace) -> bool:
    size = len(trace.modules)
    owners = [
        *(each.module for each in trace.statements),
        *(each.module for each in trace.thread_pools),
        *(each.module for each in trace.libraries),
    ]
    costs = [trace.worker, *(m.own for m in trace.modules), *(s.own for s in trace.statements)]
    job = trace.job
    if job:
        costs += [job.parent, job.worker, *(c for g in job.groups for c in (g.worker, g.peak))]
    return (
        trace.machine.cpus > 0
        and (job is None or (job.ranks > 0 and job.workers >= 0))
        and all(WORK <= module.parent < index for index, module in enumerate(trace.modules))
        and all(WORK <= edge.importer < size and 0 <= edge.imported < size for edge in trace.edges)
        and all(0 <= owner < size for owner in owners)
        and all(
            abs(cost.size("private")) + abs(cost.size("commit")) + abs(cost.seconds)
            < _LARGEST_NUMBER
            for cost in costs
        )
    )
