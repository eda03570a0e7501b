"""The figures of one group of workers: before, after, and what each cure saves."""

import sys

from msgspec.structs import replace

from importweight.app.lean.explaining import Explainer
from importweight.app.lean.places import TriedPlace
from importweight.capture.thread_pools import pool_kind
from importweight.model.cost import Cost
from importweight.model.lean import Cure, LeanGroup, SkippedImport, TriedCure
from importweight.model.sizes import KIB
from importweight.plan.lean_estimate import THREAD_BYTES
from importweight.probe import kinds
from importweight.source.project import Project

# Past this much, a parent waits for each worker to read its work. With its buffers, the pipe of
# 4 KiB on Windows takes a little more than that.
_PIPE_BYTES = 9 * KIB if sys.platform == "win32" else 64 * KIB
DESKTOP_CPUS = 16


def describe_group(tried: TriedPlace, project: Project, cpus: int, is_lasting: bool) -> LeanGroup:
    proof, place, count = tried.proof, tried.place, tried.workers.count
    cures = tried.workers.cures
    array_bytes = sum(each.size for each in tried.payload.arrays)
    before, after = proof.plain.weight, proof.lean.weight
    if not tried.copies_arrays:
        before += Cost(array_bytes, array_bytes, 0.0)
        after = after if "data" in cures else before
    is_serial = tried.payload.size + array_bytes > _PIPE_BYTES
    boot_before, boot_after = proof.plain.findings.boot_seconds, proof.lean.findings.boot_seconds
    if not tried.workers.cuts:  # Both made the same imports, so any difference is noise.
        boot_before = boot_after = min(boot_before, boot_after)
    side_by_side = max(count / cpus, 1.0)
    is_still_serial = is_serial and "start" not in cures
    start_after = boot_after * (count if is_still_serial else side_by_side)
    start_saving = boot_after * (count if is_serial else side_by_side) - start_after
    file, line = (tried.where.file, tried.where.line) if tried.where else (None, None)
    explainer = Explainer(tried, project)
    return LeanGroup(
        kind=place.kind,
        file=file,
        line=line,
        count=count,
        is_lasting=is_lasting or place.is_persistent,
        before=before.for_report(),
        after=after.for_report(),
        is_before_measured=tried.copies_arrays,
        start_seconds_before=round(boot_before * (count if is_serial else side_by_side), 3),
        start_seconds_after=round(start_after, 3),
        results=proof.results,
        compared=len(proof.lean.findings.results) if proof.lean is not proof.plain else 0,
        cures=_cures(tried, before - after, start_saving),
        skipped=tuple(_within(before - after, row) for row in explainer.skipped()),
        kept=tuple(explainer.kept()),
        parts=tuple(explainer.parts()),
        windows_thread_bytes=_windows_thread_bytes(tried),
        writable_array_bytes=sum(each.size for each in tried.payload.arrays if each.is_writable),
    )


def _within(saved: Cost, row: SkippedImport) -> SkippedImport:
    """A line's figure comes from a worker that was being observed, which is a little heavier."""
    size = _at_most(row.saves, saved.for_report())
    return replace(row, saves=replace(size, seconds=row.saves.seconds))


def _cures(tried: TriedPlace, saved: Cost, start_seconds: float) -> tuple[TriedCure, ...]:
    """The measured saving is shared out, so that the cures' figures add up to it."""
    cures, nothing = tried.workers.cures, saved.zero()
    saved = replace(saved, seconds=0.0).for_report()
    shared = _at_most(_shared_bytes(tried), saved) if "data" in cures else nothing
    # Threads commit their memory a little after they start, so no one module's figure holds it.
    imports = _at_most(_skipped_cost(tried), saved - shared)
    threads = saved - shared - imports
    if "threads" not in cures:
        threads, imports = nothing, (imports + threads if tried.workers.cuts else nothing)
    savings: dict[Cure, Cost] = {
        "threads": threads,
        "data": shared,
        "start": replace(nothing, seconds=round(start_seconds, 3)),
    }
    rest = (TriedCure(n, n in cures, savings[n], tried.proof.refused.get(n, "")) for n in savings)
    return TriedCure("imports", bool(tried.workers.cuts), imports), *rest


def _shared_bytes(tried: TriedPlace) -> Cost:
    """A copy-on-write view counts as commit in full, and as private only where it is written."""
    arrays = tried.payload.arrays
    read_only = sum(each.size for each in arrays if not each.is_writable)
    return Cost(sum(each.size for each in arrays), read_only if sys.platform == "win32" else 0, 0.0)


def _skipped_cost(tried: TriedPlace) -> Cost:
    """What the modules that a lean worker lacks took in a plain one."""
    plain, held = tried.proof.plain.trace, tried.proof.lean.findings.modules
    skipped = (module.own for module in plain.modules if module.name not in held)
    return plain.worker.total(skipped).for_report()


def _at_most(cost: Cost, limit: Cost) -> Cost:
    private, commit = (
        min(cost.size(metric), limit.size(metric)) for metric in ("private", "commit")
    )
    return limit.zero() + Cost(private, commit, 0.0)


def _windows_thread_bytes(tried: TriedPlace) -> int:
    """numpy, scipy and OpenCV each bring an OpenBLAS, which starts a thread for each CPU."""
    if sys.platform == "win32" or "threads" not in tried.workers.cures:
        return 0
    libraries = sum(pool_kind(name) == "openblas" for name in tried.thread_libraries)
    is_loader = tried.workers.kind == kinds.LOADER
    left = 1 if is_loader else max(DESKTOP_CPUS // tried.workers.count, 1)
    return libraries * (DESKTOP_CPUS - left) * THREAD_BYTES
