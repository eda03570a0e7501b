"""The little of a Trace that a verdict needs, so that a cached one need not decode the rest."""

from msgspec import Struct
from msgspec.structs import replace

from importweight.model.cost import Cost
from importweight.model.trace import Trace
from importweight.wording import plain_distribution


class TraceSummary(Struct, frozen=True):
    outline: Trace
    """The trace without its graph and its sources."""
    loaded: tuple[str, ...]
    packages: dict[str, Cost]
    imports: tuple[str, ...]
    """The modules that the user's own files import."""
    is_lean: bool


def summarize(trace: Trace) -> TraceSummary:
    outline = replace(
        trace, modules=(), edges=(), statements=(), sources=(), takings=(), thread_pools=(),
        libraries=(), variables=(), opened=(), listed=(),
    )  # fmt: skip
    return TraceSummary(
        outline,
        tuple(module.name for module in trace.modules if not module.failed),
        trace.package_costs(),
        _imports(trace),
        trace.is_lean,
    )


def _imports(trace: Trace) -> tuple[str, ...]:
    modules = trace.modules
    ours = {node for node, module in enumerate(modules) if module.first_party}
    named = (modules[edge.imported] for edge in trace.edges if edge.importer in ours)
    loaded = (module for module in modules if module.parent in ours)
    return tuple(sorted({module.name for module in (*named, *loaded) if not module.failed}))


def prefixes_of(forbidden: str, trace: Trace) -> tuple[str, ...]:
    """`name.` for each module that `forbidden` stands for. It may name a distribution."""
    wanted = plain_distribution(forbidden)
    owned = (d.package for d in trace.distributions if plain_distribution(d.name) == wanted)
    return tuple(f"{name}." for name in (forbidden, *owned))
