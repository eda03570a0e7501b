"""device-tensor: what the workers are sent holds a tensor on a device such as MPS or XPU."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.findings import Finding


def find(evidence: Evidence) -> Iterator[Finding]:
    for fault in evidence.faults("device-tensor"):
        holder = fault.path or "What the workers are sent"
        message = (
            f"{holder} holds a tensor on a device such as MPS or XPU, which torch cannot send to "
            f"another process. {cure_for('device-tensor')}"
        )
        yield Finding("device-tensor", "error", fault.file, fault.line, message)
