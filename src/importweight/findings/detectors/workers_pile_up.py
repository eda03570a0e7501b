"""workers-pile-up: a loop makes new pools or loaders, and the old ones' workers stay alive."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.model.findings import Finding
from importweight.wording import count


def find(evidence: Evidence) -> Iterator[Finding]:
    for group in evidence.groups:
        if not group.abandoned:
            continue
        held = group.peak.total([group.peak] * group.abandoned)
        cure = cure_for("workers-pile-up", "loader" if group.is_loader else "")
        message = (
            f"This line makes a new {group.kind} each time, and the earlier ones' workers stay "
            f"alive. By the last time, {count(group.abandoned, 'idle worker')} held "
            f"{evidence.size(held)}. {cure}"
        )
        yield Finding("workers-pile-up", "warning", group.file, group.line, message)
