"""Replay: measure a worker by starting the script as `spawn` would, without its guarded block."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from importweight.capture.distributions import Distributions
from importweight.capture.process.system import system
from importweight.capture.project_files import loaded_files
from importweight.capture.replay.launch import Launch, Variation, launch
from importweight.capture.replay.program import Program
from importweight.capture.watcher import Outcome, Watcher
from importweight.config.request import Request
from importweight.model.sizes import KIB, MIB
from importweight.model.trace import DATA_LOADER, SCRIPT, Doubt, Entry, PlainWorker, Trace
from importweight.source.descriptions import is_small, with_sources
from importweight.source.facts import describe
from importweight.source.marks import marks
from importweight.source.parsing import Parsed

_NOTABLE_COMPILING = 64 * KIB
_NOTABLE_OWN = MIB
_CODE_FACTOR = 8  # Loaded code takes up to this many times its text.
# Marking statements means compiling the file anew. Past this much, only heavy files are marked.
_MARKED_SOURCE = 128 * KIB


def replay(
    request: Request, watcher: Watcher | None = None, variation: Variation | None = None
) -> Outcome:
    variation, watcher = variation or Variation(), watcher or Watcher()
    program = Program(request, watcher, variation.overlay)
    files = first_files = program.files()
    found = program.entries(files, variation.entries)
    inner = program.inner_imports(found.entries)
    plan = Launch(found.entries, inner, _first_to_mark(program), system.read_machine(), variation)
    run = partial(launch, program, watcher=watcher, distributions=Distributions())
    described = files if request.reads_whole or is_small(files) else files[:1]
    outcome = run(plan, chores=[partial(program.project.ask, describe, p) for p in described])
    # The run may show what the text could not: a changed sys.path, or a dynamic import.
    searched = set(program.project.search_path)
    program.project.widen(str(program.directory / each) for each in outcome.trace.search_path)
    files = program.files(loaded_files(outcome.trace, program.project))
    is_same = set(files) == set(first_files) and searched.issuperset(outcome.trace.search_path)
    if not is_same:
        found = program.entries(files, variation.entries)
        inner = program.inner_imports(found.entries)
    heavy = _heavy_files(program, outcome.trace) - plan.marked
    is_new = set(found.entries) - set(plan.entries) or set(inner) - set(plan.inner_imports)
    if outcome.reached_end and (is_new or heavy or outcome.saved_source > _NOTABLE_COMPILING):
        plan = Launch(found.entries, inner, plan.marked | heavy, plan.machine, variation)
        outcome = run(plan, chores=[])
    if outcome.lean and outcome.trace.complete:
        lean = run(
            Launch(plan.entries, inner, plan.marked, plan.machine, variation, outcome.lean),
            chores=[],
        )
        lean.trace = _with_plain_worker(outcome.trace, lean.trace)
        outcome = lean
    uncached = outcome.unsaved_source if outcome.unsaved_source > _NOTABLE_COMPILING else 0
    trace = replace(
        outcome.trace,
        uncached_source_bytes=uncached,
        entries=_with_loader(outcome.trace, found.doubts),
        doubts=found.doubts,
        sent_at=found.sent_at,
        inner_imports=inner,
        unpicklable=found.unpicklable,
    )
    outcome.trace = with_sources(trace, program.project, files, whole=request.reads_whole)
    program.project.forget()
    return outcome


def _with_plain_worker(plain: Trace, lean: Trace) -> Trace:
    """The plain worker stands for the parent, which skips nothing."""
    return replace(
        lean,
        lean_outdated=plain.lean_outdated or lean.lean_outdated,
        plain_worker=PlainWorker(plain.worker, plain.shared_bytes, plain.package_costs()),
        # The plain run makes the lean one's instructions, so what it read can change the result.
        variables=tuple(sorted({*plain.variables, *lean.variables})),
        opened=tuple(sorted({*plain.opened, *lean.opened})),
        listed=tuple(sorted({*plain.listed, *lean.listed})),
    )


def _with_loader(trace: Trace, doubts: tuple[Doubt, ...]) -> tuple[Entry, ...]:
    """A script that loads torch, and whose workers are made out of sight, has a DataLoader."""
    is_hidden = any(doubt.kind in ("no-workers", "by-name", "library") for doubt in doubts)
    if is_hidden and any(
        each.name == DATA_LOADER.module and not each.failed for each in trace.modules
    ):
        return tuple(dict.fromkeys([*trace.entries, DATA_LOADER]))
    return trace.entries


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
    """Those that take clearly more than their code does, so that a statement may be to blame."""
    own = {m.file: m.own.size(trace.machine.metric) for m in trace.modules if m.name != SCRIPT}
    loaded = loaded_files(trace, program.project)
    heavy = (p for p in loaded if own.get(p.file, 0) > _NOTABLE_OWN + _CODE_FACTOR * len(p.data))
    return set(_with_work(heavy))


def _with_work(files: Iterable[Parsed]) -> Iterable[Parsed]:
    return (parsed for parsed in files if marks(parsed))
