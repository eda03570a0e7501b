"""Replay: measure a worker by starting the script as `spawn` would, without its guarded block."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from importweight.capture.distributions import Distributions
from importweight.capture.launch import Launch, Outcome, Watcher, launch
from importweight.capture.program import Program, loaded_files
from importweight.capture.system import system
from importweight.model.request import DEFAULT_TIMEOUT, Request
from importweight.model.sizes import KIB, MIB, parse_size
from importweight.model.trace import SCRIPT, Entry, Trace
from importweight.source.marks import marks
from importweight.source.parsing import Parsed
from importweight.source.takings import find_takings

_NOTABLE_COMPILING = 64 * KIB
_NOTABLE_OWN = MIB
# Marking statements means compiling the file anew. Past this much, only heavy files are marked.
_MARKED_SOURCE = 256 * KIB


def measure(
    script: str | os.PathLike[str] | None = None,
    *,
    module: str | None = None,
    args: Sequence[str] = (),
    python: str | os.PathLike[str] | None = None,
    entries: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    run_all: bool = False,
    limit: int | str | None = None,
    directory: str | os.PathLike[str] | None = None,
) -> Trace:
    """Measure one spawned worker of `script`, or of `python -m module`, started in `directory`.

    The script's module-level code runs. If it fails, the Trace is partial and not `complete`.
    Raises UsageError for a wrong call.
    """
    request = Request(
        script=None if script is None else os.fspath(script),
        module=module,
        args=tuple(args),
        python=None if python is None else os.fspath(python),
        entries=tuple(entries),
        timeout=timeout,
        run_all=run_all,
        limit=None if limit is None else parse_size(limit, "limit"),
        directory=Path(directory or Path.cwd()),
    )
    return replay(request).trace


@dataclass(frozen=True)
class Variation:
    """How a replay differs from the program as it stands."""

    overlay: Mapping[str, bytes] | None = None
    environment: Mapping[str, str] | None = None
    entries: tuple[Entry, ...] | None = None
    parent_imports: tuple[tuple[str, str], ...] = ()
    """Pairs of module and name to import once the worker has been measured."""
    watch_files: bool = False
    """Note the project's files that the worker reads, as the cache must know."""


def replay(
    request: Request, watcher: Watcher | None = None, variation: Variation | None = None
) -> Outcome:
    variation = variation or Variation()
    program = Program(request, variation.overlay)
    files = first_files = program.files()
    plan = Launch(
        entries=program.entries(files) if variation.entries is None else variation.entries,
        marked=_first_to_mark(program),
        machine=system.read_machine(),
        environment=variation.environment or {},
        parent_imports=variation.parent_imports,
        watch_files=variation.watch_files,
    )
    run = partial(launch, program, watcher=watcher or Watcher(), distributions=Distributions())
    outcome = run(plan, chores=[partial(program.facts.of, parsed) for parsed in files])
    # The run may show what the text could not: a changed sys.path, or a dynamic import.
    searched = set(program.project.search_path)
    program.project.widen(str(program.directory / each) for each in outcome.trace.search_path)
    files = program.files(loaded_files(outcome.trace, program.project))
    is_same = set(files) == set(first_files) and searched.issuperset(outcome.trace.search_path)
    is_known = is_same or variation.entries is not None
    entries = plan.entries if is_known else program.entries(files)
    heavy = _heavy_files(program, outcome.trace) - plan.marked
    if outcome.reached_end and (
        set(entries) - set(plan.entries) or heavy or outcome.saved_source > _NOTABLE_COMPILING
    ):
        outcome = run(plan.again(entries, plan.marked | heavy), chores=[])
    sources = [program.facts.of(parsed) for parsed in files]
    uncached = outcome.unsaved_source if outcome.unsaved_source > _NOTABLE_COMPILING else 0
    outcome.trace = replace(
        outcome.trace,
        sources=tuple(sources),
        takings=find_takings(program.project, sources, outcome.trace.target.file),
        uncached_source_bytes=uncached,
    )
    program.project.forget()
    return outcome


def _first_to_mark(program: Program) -> frozenset[Parsed]:
    starts = [program.main] if program.main else []
    chosen, size = list(starts), 0
    for parsed in program.project.closure(starts, later=False):
        size += len(parsed.data)
        if size > _MARKED_SOURCE:
            break
        chosen.append(parsed)
    return frozenset(_with_work(chosen))


def _heavy_files(program: Program, trace: Trace) -> set[Parsed]:
    metric = trace.machine.metric
    heavy = {
        m.file for m in trace.modules if m.name != SCRIPT and m.own.size(metric) > _NOTABLE_OWN
    }
    return set(_with_work(p for p in loaded_files(trace, program.project) if p.file in heavy))


def _with_work(files: Iterable[Parsed]) -> Iterable[Parsed]:
    return (parsed for parsed in files if marks(parsed))
