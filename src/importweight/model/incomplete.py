"""The sentence that keeps a partial result from reading as a whole one."""

from importweight.model.trace import Failure
from importweight.model.wording import place


def describe_failure(failure: Failure | None) -> str:
    """Empty for a measurement that ran to its end."""
    if failure is None:
        return ""
    where = place(failure.file, failure.line)
    return f"Incomplete{where and ', at '}{where}: {failure.message}"
