"""Compare the results of trial workers, part by part."""

from importweight.model.experiment import Result, WorkerRun
from importweight.model.lean import ResultVerdict


def are_different(plain: WorkerRun, second: WorkerRun, lean: WorkerRun) -> bool:
    """Only where the two plain workers agree. Any other part is random in any case."""
    results = (run.findings.results for run in (plain, second, lean))
    return any(_differs(*three) for three in zip(*results, strict=False))


def _differs(plain: Result, second: Result, lean: Result) -> bool:
    if lean.error and not (plain.error or second.error):
        return True
    if len(plain.parts) != len(second.parts):
        return False
    if len(lean.parts) != len(plain.parts):
        return True
    parts = zip(plain.parts, second.parts, lean.parts, strict=True)
    return any(first == again != other for first, again, other in parts)


def compare_results(plain: WorkerRun, second: WorkerRun) -> ResultVerdict:
    """What it proves that a lean worker's results were not different."""
    results, again = plain.findings.results, second.findings.results
    if all(each.is_empty for each in results):
        return "empty"
    is_repeatable = [each.parts for each in results] == [each.parts for each in again]
    return "same" if is_repeatable else "unrepeatable"
