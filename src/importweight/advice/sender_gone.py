"""sender-gone: a process ends before the tensors that it sent have been received."""

from collections.abc import Iterator

from importweight.advice.evidence import Evidence
from importweight.model.findings import Finding
from importweight.model.wording import count

_WHY = "The receiver fetches a tensor from its sender"


def find(evidence: Evidence) -> Iterator[Finding]:
    for fault in evidence.faults("sender-gone"):
        groups = [each for at, each in enumerate(evidence.groups) if at == fault.group]
        tensors = max((each.results.tensors for each in groups if each.results), default=0)
        sent = count(tensors, "tensor") if tensors else "tensors"
        message = (
            f"A worker sends {sent} and ends without waiting. {_WHY}, and fails once that is gone. "
            "Keep the sender alive until then, as with an Event, or send arrays."
        )
        yield Finding("sender-gone", "error", fault.file, fault.line, message)
    for group in evidence.groups:
        if group.recycles and group.results and group.results.tensors:
            message = (
                f"With maxtasksperchild, a worker ends right after its last result. {_WHY}, and "
                "may come too late. Return arrays, or drop maxtasksperchild."
            )
            yield Finding("sender-gone", "warning", group.file, group.line, message)
