"""unpicklable: what the workers are sent, or send, holds something that cannot travel."""

from collections.abc import Iterator

from importweight.advice.evidence import Evidence
from importweight.model.findings import Finding


def find(evidence: Evidence) -> Iterator[Finding]:
    for fault in evidence.faults("unpicklable"):
        if "<lambda>" in fault.name:
            what, cure = (
                "a lambda",
                "Make it a top-level function, with functools.partial if need be.",
            )
        elif "<locals>" in fault.name:
            what, cure = f"{fault.name}, made inside a function", "Define it at module level."
        else:
            what = f"a {fault.name}"
            cure = "Make it in the worker, on first use, and drop it in __getstate__."
        message = f"{fault.path or 'The payload'} holds {what}, which cannot be pickled. {cure}"
        yield Finding("unpicklable", "error", fault.file, fault.line, message)
