"""The sentences of the main report, shared by its formats."""

from importweight.findings.verdict import (
    describe_fit,
    describe_need,
    describe_reserve,
    has_ample_room,
)
from importweight.model.cost import Cost
from importweight.model.findings import Finding
from importweight.model.report import Import, Report
from importweight.model.sizes import MIB
from importweight.model.trace import DATA_LOADER, SCRIPT
from importweight.wording import format_seconds, format_size, place, series

_PLATFORMS = {"win32": "Windows", "darwin": "macOS", "linux": "Linux"}
NOTABLE = 2 * MIB


def size(report: Report, cost: Cost) -> str:
    return format_size(cost.size(report.metric))


def heading(report: Report) -> str:
    platform = _PLATFORMS.get(report.platform, report.platform)
    parts = [report.script, f"Python {report.python.short_version}", platform, report.start_method]
    return " · ".join(parts)


def verdict(report: Report) -> str:
    projection = report.projection
    fit = describe_fit(projection)
    if projection.verdict == "fits" and keeps_growing(report):
        fit = "They fit for now, but the job keeps growing."
    parts = [describe_need(projection), fit, describe_reserve(projection)]
    if report.failure and report.failure.kind == "memory" and projection.max_workers:
        parts.append("It was still growing, so the true number may be lower, or none.")
    return " ".join(filter(None, parts))


def keeps_growing(report: Report) -> bool:
    return any(group.growth or group.abandoned for group in report.groups)


def worker(report: Report) -> str:
    """Empty if a live job had none that was traced."""
    if report.groups and not any(each.count and each.kind != "unknown" for each in report.groups):
        return ""
    kind = " in use or reserved" if report.metric == "commit" else ""
    cost = f"{size(report, report.worker)}{kind}, {format_seconds(report.worker.seconds)}"
    if not report.complete:
        return f"One worker, as far as it got: {cost}."
    if report.floor is None:
        return f"One worker: {cost}."
    entries = series([_short_entry(each) for each in report.entries], 2)
    if report.worker.size(report.metric) - report.floor.size(report.metric) < NOTABLE:
        return f"One worker: {cost}, to run {entries}."
    needs = "only" if report.plan.certain else "at least"
    return f"One worker: {cost}. It needs {needs} {size(report, report.floor)} ({entries})."


def _short_entry(entry: str) -> str:
    module, _, name = entry.removeprefix(f"{SCRIPT}:").partition(":")
    return name if name and module.count(".") > 1 else f"{module}.{name}".rstrip(".")


def notable_imports(report: Report, most: int, most_idle: int) -> list[Import]:
    """The lines to show: those that the plan edits, then those that a worker would still run.

    Of those that are not edited and save nothing, there are `most_idle` at most.
    """
    edited = {(edit.file, edit.line) for edit in report.plan.edits}
    told_as_a_set, _ = saving_set(report)
    in_set = {(row.file, row.line) for row in told_as_a_set}
    shown = [r for r in report.imports if not r.bypassed and (r.file, r.line) not in in_set]
    planned, saving, idle = [], [], []
    for row in shown:
        if (row.file, row.line) in edited:
            planned.append(row)
        elif row.saves.size(report.metric) >= NOTABLE:
            saving.append(row)
        elif row.loaded.size(report.metric) >= NOTABLE:
            idle.append(row)
    chosen = {id(row) for row in [*planned, *saving, *idle[:most_idle]][:most]}
    return [row for row in shown if id(row) in chosen]


def saving_set(report: Report) -> tuple[list[Import], int]:
    """The edited lines that save much together and little alone, and what they save."""
    joint, metric = _joint_lines(report), report.metric
    places = {(row.file, row.line) for row in joint}
    others = sum(e.saves.size(metric) for e in report.plan.edits if (e.file, e.line) not in places)
    together = report.worker.size(metric) - report.plan.worker.size(metric) - others
    alone = sum(row.saves.size(metric) for row in joint)
    is_set = report.complete and len(joint) > 1 and 2 * alone < together
    return (joint, together) if is_set else ([], 0)


def _joint_lines(report: Report) -> list[Import]:
    """The edited lines that are worth more to the plan than they save alone."""
    rows, metric = {(row.file, row.line): row for row in report.imports}, report.metric
    pairs = ((rows[e.file, e.line], e) for e in report.plan.edits if e.action == "defer")
    return [row for row, e in pairs if e.saves.size(metric) - row.saves.size(metric) >= NOTABLE]


def remark(report: Report, row: Import) -> str:
    """Why a line saves little, or what stands behind it."""
    if row.kept_by == "entries":
        return "the worker needs it"
    if row.needed_package:
        way = f", through {row.kept_by}" if row.kept_by else ""
        return f"of what it loads, the worker needs {row.needed_package}{way}"
    kept = f"({row.kept_by} loads it too)" if row.kept_by else ""
    return " ".join(filter(None, [behind(report, row), kept]))


def behind(report: Report, row: Import) -> str:
    """The heaviest packages that a line leads to. Empty if it names them itself."""
    shares = [s for s in row.heaviest if s.own.size(report.metric) >= NOTABLE][:3]
    named = {name.partition(".")[0] for name in row.modules} | set(row.modules)
    if all(share.package in named for share in shares):
        return ""
    through = [name for name in shares[0].through if name not in named]
    weights = ", ".join(f"{each.package} {size(report, each.own)}" for each in shares)
    return " ".join(f"→ {step}" for step in [*through, weights])


def outcome(report: Report) -> str:
    plan = report.plan
    if not report.complete and not plan.verified:
        return ""
    if report.groups and all(group.kind == "unknown" for group in report.groups):
        return ""  # Their imports were not traced.
    if not plan.edits:
        return "No safe edit to the script would make a worker cheaper."
    then = "Measured after that" if plan.verified else "Then"
    room = f"room for {plan.max_workers:,}"
    if keeps_growing(report):
        room = "the job still grows"
    elif has_ample_room(report.projection, plan.max_workers):
        room = "memory is not the limit"
    result = f"{then}: {size(report, plan.worker)} a worker, and {room}."
    return result if plan.certain else best_case(report)


def other_cure(report: Report) -> str:
    plan, cures = report.plan, []
    if plan.lean_worker:
        about = "about" if plan.certain else "at best about"
        cures.append(
            f"With `importweight lean`, a worker would take {about} "
            f"{size(report, plan.lean_worker)}."
        )
    if plan.lean_library:
        cures.append(
            f"`importweight lean` can skip the parts of {plan.lean_library} that a worker never "
            "uses. Its trial shows what that saves."
        )
    if plan.local_worker:
        reach = "could reach" if plan.certain else "could at best reach"
        cures.append(
            f"`fix --style local` {reach} {size(report, plan.local_worker)}, and changes when "
            f"the parent imports."
        )
    return " ".join(cures)


def best_case(report: Report) -> str:
    return (
        f"Best case: {size(report, report.plan.worker)} a worker. A real one may take more, "
        f"because importweight cannot see {report.plan.doubt}."
    )


def floor(report: Report) -> str:
    """Empty where the floor is small, or is only the library that runs the worker."""
    parts = [each for each in report.floor_parts if each.holds.size(report.metric) >= 5 * NOTABLE]
    told = []
    for part in sorted(parts, key=lambda each: -each.holds.size(report.metric))[:3]:
        entry = part.entry.removeprefix(f"{SCRIPT}:").rpartition(":")[2] or "its work"
        entry = "the DataLoader" if part.entry == DATA_LOADER.module else entry
        where = place(part.file, part.line)
        through = ", ".join(filter(None, [part.package, where and f"needed by {where}"]))
        told.append(f"{size(report, part.holds)} for {entry} ({through})")
    is_news = any(each.entry != DATA_LOADER.module for each in parts)
    return f"Whatever the script imports, a worker holds {series(told)}." if is_news else ""


def dll_floor(report: Report) -> str:
    """Empty unless the DLLs are large, as those of current CUDA are."""
    if report.floor_dll_bytes < 8 * NOTABLE:
        return ""
    return (
        f"Of each worker, {format_size(report.floor_dll_bytes)} is writable data in DLLs that it "
        "needs, which Windows charges to every process. No cure reaches that part."
    )


def other_findings(report: Report) -> list[Finding]:
    """Those that the verdict and the plan do not already state."""
    return [
        each for each in report.findings if each.code not in ("memory-limit", "deferrable-import")
    ]
