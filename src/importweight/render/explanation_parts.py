"""The wording that an Explanation has in every format."""

from importweight.model.explanation import Diagnosis, Explanation, Quote, Step
from importweight.model.wording import count, place

NO_PROBLEM = "This log shows no worker problem."
CANDIDATES = "What may be behind it, most likely first:"
CHAIN = "The imports under way, each with the line that asked for it:"
FALLOUT = "These errors only follow from it:"
OTHERS = "Also worth checking:"


def job_line(explanation: Explanation) -> str:
    workers = count(explanation.workers, "worker") if explanation.workers else None
    if workers and explanation.workers_source == "failed":
        workers += " failed"
    return " · ".join(filter(None, [explanation.script, workers]))


def heading(finding: Diagnosis) -> str:
    where = place(finding.file, finding.line)
    return f"{finding.code} ({finding.confidence})" + (f" at {where}" if where else "")


def quote_rows(quotes: tuple[Quote, ...]) -> list[tuple[str, str]]:
    width = max((len(str(quote.line)) for quote in quotes), default=0)
    return [(f"{quote.line:>{width}} |", quote.text) for quote in quotes]


def chain_rows(chain: tuple[Step, ...]) -> list[tuple[str, str]]:
    """Each module and its importing line. Branches are indented under the step they leave."""
    rows: list[tuple[str, str]] = []
    modules = {step.module for step in chain}

    def visit(steps: list[Step], depth: int) -> None:
        for step in steps:
            rows.append((f"{'  ' * depth}→ {step.module}", place(step.file, step.line)))
            below = [other for other in chain if other.importer == step.module]
            visit(below, depth + (len(below) > 1 or len(steps) > 1))

    visit([step for step in chain if step.importer not in modules], 0)
    width = max((len(module) for module, _ in rows), default=0)
    return [(module.ljust(width), where) for module, where in rows]
