"""writable-sections: Windows charges a DLL's writable sections to every process."""

from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.graph.floor import OLD_CUDA_SECTION
from importweight.graph.packages import first_party_origin, package_of
from importweight.model.findings import Finding
from importweight.model.sizes import MIB
from importweight.model.trace import Library
from importweight.wording import format_size, series

_NOTABLE = 16 * MIB


def find(evidence: Evidence) -> Iterator[Finding]:
    trace = evidence.trace
    packages: dict[str, list[Library]] = {}
    for library in sorted(trace.libraries, key=_size, reverse=True):
        packages.setdefault(package_of(trace, library.module), []).append(library)
    for package, libraries in sorted(packages.items(), key=lambda item: -sum(map(_size, item[1]))):
        total = sum(map(_size, libraries))
        if total < _NOTABLE:
            continue
        cuda = sum(library.sections.get(OLD_CUDA_SECTION, 0) for library in libraries)
        cure = cure_for("writable-sections", "not cuda")
        if cuda:
            cure = f"{format_size(cuda)} of that is {OLD_CUDA_SECTION}. "
            cure += cure_for("writable-sections")
        listed = series([f"{each.name} {format_size(_size(each))}" for each in libraries], 3)
        message = (
            f"Importing {package} reserves {format_size(total)} of writable DLL sections in every "
            f"worker: {listed}. {cure}"
        )
        origin = first_party_origin(trace, libraries[0].module)
        yield Finding("writable-sections", "warning" if cuda else "note", *origin, message)


def _size(library: Library) -> int:
    return sum(library.sections.values())
