"""missing-guard: module-level code starts workers, or would train in every worker."""

from collections.abc import Iterator

from importweight.advice.evidence import Evidence
from importweight.model.findings import Finding

GUARD = '`if __name__ == "__main__":`'


def find(evidence: Evidence) -> Iterator[Finding]:
    trace = evidence.trace
    if start := trace.starts_workers:
        source = next((each for each in trace.sources if each.file == start.file), None)
        cure = f"Put it under {GUARD}"
        if source and source.guard_line:
            cure = f"Move it under the guard on line {source.guard_line}"
        message = (
            "This line starts processes at import, so every spawned worker tries to start its "
            f"own, and fails. {cure}."
        )
        yield Finding("missing-guard", "error", start.file, start.line or None, message)
    elif trace.skipped:
        message = (
            "Every spawned worker would run the whole script again. Put its work under "
            f"{GUARD}, or measure it as it is with --run-all."
        )
        line = next((edit.line for edit in evidence.plan.edits if edit.action == "guard"), None)
        yield Finding(
            "missing-guard", "error", trace.target.file, line or trace.skipped[0], message
        )
