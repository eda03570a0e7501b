"""Say what went wrong in a real job, and at which of the user's lines."""

import re
from collections.abc import Callable, Iterator

from importweight.capture.live.groups import Members
from importweight.capture.live.processes import Child, ReportedFault, WorkerFactory
from importweight.capture.live.roster import Roster
from importweight.capture.live.unset_globals import (
    Files,
    UnsetGlobal,
    find_unset_globals,
    guarded_line,
)
from importweight.capture.process.supervise import Ending
from importweight.capture.process.system import system
from importweight.capture.recording import CodeFrame
from importweight.model.live import Fault, FaultKind, Group, SharedRead
from importweight.model.trace import SCRIPT, Failure, Frame
from importweight.wording import count, format_size

Locate = Callable[[list[CodeFrame]], Frame | None]
"""Finds the innermost frame that is the user's."""

_FRAME = re.compile(r'^ *File "(.+)", line (\d{1,9}), in (.*)$', re.M)
_MISSING_ATTRIBUTE = re.compile(
    r"^AttributeError: (?:Can't get attribute '([\w.]+)' on <module '__(?:mp_)?main__'"
    r"|module '__(?:mp_)?main__' has no attribute '(\w+)')",
    re.M,
)
_MISSING_NAME = re.compile(r"^NameError: name '(\w+)' is not defined", re.M)
_MISSING_MODULE = re.compile(r"^ModuleNotFoundError: No module named '([\w.]+)'", re.M)
_STOPS: dict[FaultKind, str] = {
    "large-payload": "Stopped before the parent pickled a payload too large to send.",
    "unpicklable": "What travels to or from the workers cannot be pickled.",
    "device-tensor": "A tensor that is not on the CPU cannot be sent to the workers.",
    "descriptor-limit": "Stopped where the job would run out of file descriptors.",
    "sender-gone": "A worker ends before its tensors have been received.",
    "missing-in-worker": "A worker cannot find a name that its parent has.",
    "worker-timeout": "The server killed a worker that had not yet loaded the app.",
}


def find_faults(
    roster: Roster, groups: list[Members], files: Files, locate: Locate
) -> Iterator[Fault]:
    seen = set()
    for reported in roster.faults:
        fault = _fault_of(reported, groups, files, locate)
        if fault and (fault.kind, fault.file, fault.line) not in seen:
            seen.add((fault.kind, fault.file, fault.line))
            yield fault


def _fault_of(
    reported: ReportedFault, groups: list[Members], files: Files, locate: Locate
) -> Fault | None:
    """None for an ordinary exception in the user's code."""
    event, factory = reported.event, _factory_of(reported)
    group = next((at for at, each in enumerate(groups) if factory in each.factories), None)
    made = groups[group].place if group is not None else None
    place = made or _place(reported, locate)
    if unset := _unset_global_behind(reported, files):
        return _fault_for_unset(unset, group)
    main = files.get(SCRIPT)
    if name := _missing_name(reported, files):
        line = guarded_line(main, name)
        place = Frame(main.file, line) if main and line else place
        return Fault("missing-in-worker", *_parts(place), name=name, group=group)
    if event.kind == "unstarted" and (module := _MISSING_MODULE.search(event.traceback)):
        return Fault("missing-in-worker", *_parts(place), "", module[1], group, "module")
    if event.kind == "raised" or event.kind == "unstarted":
        return None
    return Fault(event.kind, *_parts(place), event.path, event.name, group, event.case)


def _fault_for_unset(unset: UnsetGlobal, group: int | None) -> Fault:
    case = "empty" if unset.is_empty else "global"
    return Fault("missing-in-worker", *_parts(unset.place), "", unset.name, group, case)


def find_silent_faults(groups: list[Members], files: Files) -> Iterator[Fault]:
    """A worker's code may catch the error that an unset global causes, or go on with None."""
    seen = set()
    for at, members in enumerate(groups):
        for worker in members.measured[:1]:
            for unset in find_unset_globals(worker, files):
                if unset not in seen:
                    seen.add(unset)
                    yield _fault_for_unset(unset, at)


def find_shared_reads(groups: list[Members], locate: Locate) -> tuple[SharedRead, ...]:
    """A lone worker has nobody to disturb."""
    places = []
    for members in groups:
        if len(members.children) > 1:
            reads = (each.shared_read for each in members.measured if each.shared_read)
            places += [locate(frames) or members.place for frames in reads]
    return tuple(SharedRead(*_parts(place)) for place in dict.fromkeys(places))


def find_failure(
    roster: Roster,
    ending: Ending,
    faults: tuple[Fault, ...],
    groups: tuple[Group, ...],
    dead: Child | None,
    locate: Locate,
) -> Failure | None:
    if faults:
        return Failure("stopped", _STOPS[faults[0].kind], faults[0].file, faults[0].line)
    if lacking := next((each for each in groups if each.surely_lacks_descriptors), None):
        return Failure("stopped", _STOPS["descriptor-limit"], lacking.file, lacking.line)
    for reported in roster.faults:
        kind = reported.event.name if reported.event.name.isidentifier() else "an exception"
        message = f"A worker raised {kind}. Mend that first."
        return Failure("exception", message, *_parts(_place(reported, locate)))
    if ending.reason == "memory":
        return Failure(
            "memory",
            f"Stopped at {format_size(ending.cap)}, the most memory that the job may use. Use "
            "smaller batches or fewer workers, or raise --limit.",
        )
    if ending.status:
        has_crashed = bool(system.describe_status(ending.status))
        message = f"The job ended with {_describe(ending.status)}."
        return Failure("crash" if has_crashed else "exit", message)
    if dead := dead or next((child for child in roster.children() if child.status), None):
        how = f"with {_describe(dead.status)}" if dead.status else "without a word"
        return Failure("crash", f"A worker ended {how}.", *_parts(locate(dead.factory.frames)))
    return _unfinished(roster, ending, groups)


def _unfinished(roster: Roster, ending: Ending, groups: tuple[Group, ...]) -> Failure | None:
    waited = f"{ending.seconds:.0f} s"
    if not any(group.kind != "Manager" for group in groups):
        ranks = roster.expected_ranks()
        what = f"The job started {count(ranks, 'rank')}, but" if ranks > 1 else "The job started"
        if ending.reason == "timeout":
            hint = f"in {waited}, and was stopped. If they come later, raise --timeout."
        else:
            hint = "before it ended. Is num_workers 0?"
        return Failure("no-workers", f"{what} no workers {hint}")
    if ending.reason == "timeout":
        done = "" if any(group.results for group in groups) else " before any result"
        message = (
            f"Stopped at the timeout, after {waited}{done}. If it is only slow, raise --timeout."
        )
        return Failure("timeout", message)
    booted = (child.process and child.process.booted_at for child in roster.children())
    if not (any(booted) or all(group.kind == "unknown" for group in groups)):
        return Failure("no-workers", "The job ended before any worker had started. Give them work.")
    if roster.damaged:
        message = "Some records were lost: the disk may be full, or the job out of descriptors."
        return Failure("records", message)
    return None


def _describe(status: int) -> str:
    return system.describe_status(status) or f"status {status}"


def _factory_of(reported: ReportedFault) -> WorkerFactory | None:
    process = reported.process
    if reported.factory or (process.child and not process.children):
        return reported.factory or (process.child.factory if process.child else None)
    return next((each for each in reversed(process.factories.values()) if each.makes_workers), None)


def _place(reported: ReportedFault, locate: Locate) -> Frame | None:
    frames = [
        CodeFrame(file, int(line), name)
        for file, line, name in _FRAME.findall(reported.event.traceback)
    ]
    factory = _factory_of(reported)
    return locate(frames) or (locate(factory.frames) if factory else None)


def _parts(place: Frame | None) -> tuple[str | None, int | None]:
    return (place.file, place.line) if place else (None, None)


def _unset_global_behind(reported: ReportedFault, files: Files) -> UnsetGlobal | None:
    """One that the traceback names, if the error is of the kind that it would cause."""
    event = reported.event
    last_line = event.traceback.strip().rpartition("\n")[2]
    for unset in find_unset_globals(reported.process, files):
        if unset.is_empty:
            is_its_error = event.name in ("KeyError", "IndexError") or "NoneType" in last_line
        else:
            is_its_error = event.name == "NameError" or "NoneType" in last_line
        if is_its_error and re.search(rf"\b{unset.name}\b", event.traceback):
            return unset
    return None


def _missing_name(reported: ReportedFault, files: Files) -> str:
    """A function, class or global of the script's that Python says a worker lacks."""
    event = reported.event
    if found := _MISSING_ATTRIBUTE.search(event.traceback):
        return (found[1] or found[2]) if event.kind == "unstarted" else ""
    found = _MISSING_NAME.search(event.traceback)
    return found[1] if found and guarded_line(files.get(SCRIPT), found[1]) else ""
