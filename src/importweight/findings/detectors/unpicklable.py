"""unpicklable: what the workers are sent, or send, holds something that cannot travel."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.findings import Finding


def find(evidence: Evidence) -> Iterator[Finding]:
    for fault in (*evidence.faults("unpicklable"), *evidence.trace.unpicklable):
        what, case = f"a {fault.name}", ""
        if "<lambda>" in fault.name:
            what, case = "a lambda", "local"
        elif "<locals>" in fault.name:
            what, case = f"{fault.name}, made inside a function", "local"
        why = "which cannot be pickled"
        if fault.case == "context":
            what, why, case = "a lock or a queue", "which was made for forked workers", fault.case
        elif fault.case == "inherited":
            why, case = "which cannot be sent with a task", fault.case
        unnamed = "The worker's result" if fault.case == "result" else "What the workers are sent"
        holder = fault.path or unnamed
        message = f"{holder} holds {what}, {why}. {cure_for('unpicklable', case)}"
        yield Finding("unpicklable", "error", fault.file, fault.line, message)
