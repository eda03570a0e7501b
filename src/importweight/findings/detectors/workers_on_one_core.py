"""workers-on-one-core: all workers are bound to one core, so more of them are no faster."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.findings import Finding
from importweight.wording import count

_CPUS_OF_ONE_CORE = 2  # With hyper-threading, the system counts a core twice.


def find(evidence: Evidence) -> Iterator[Finding]:
    available = evidence.trace.machine.cpus
    for group in evidence.groups:
        if group.cpus is None or group.cpus > _CPUS_OF_ONE_CORE:
            continue
        if group.cpus < min(group.count, available):
            message = (
                f"The CPU affinity of all {group.count:,} workers binds them to "
                f"{count(group.cpus, 'CPU')} of the {available:,} that the job may use, so they "
                f"take turns. {cure_for('workers-on-one-core')}"
            )
            yield Finding("workers-on-one-core", "warning", group.file, group.line, message)
