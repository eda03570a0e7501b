"""The skipped modules that a worker may still import, later, while it works.

A line under a plain `if` never runs again. If it wrote to such a module, as a library does that
sets a flag in a part of Pillow, the worker would get the module without that write.
"""

import sys
from collections.abc import Collection

from msgspec.structs import replace

from importweight.graph.graph import Graph
from importweight.model.state import WorkerState
from importweight.model.trace import Trace

# Everyone registers things with these, so a write counts only where the work is seen to read it.
_SHARED_BY_ALL = {"torch", *sys.stdlib_module_names}


def find_late_modules(graph: Graph, kept: Collection[int], held: Collection[str]) -> list[str]:
    """`kept` are the nodes that the plan keeps. `held` is what the worker has before it works."""
    modules = graph.trace.modules
    late = set(kept)  # These include what the work names, or imports behind a branch.
    # A library may load any of its parts on demand. Other code writes only to those it imports.
    for edge in graph.trace.edges:
        package = _package(modules[edge.imported].name)
        is_foreign = edge.importer >= 0 and _package(modules[edge.importer].name) != package
        is_library = not modules[edge.imported].first_party and package not in _SHARED_BY_ALL
        if is_foreign and is_library and package in held:
            late.add(edge.imported)
    loaded = (modules[node] for node in sorted(late) if node < len(modules))
    return [each.name for each in loaded if each.name not in held and not each.failed]


def importing(modules: Collection[str]) -> bytes:
    """Lines for the end of a script. A module that cannot load alone cannot load later either."""
    lines = (f"\ntry: __import__({name!a})\nexcept Exception: pass\n" for name in modules)
    return "".join(lines).encode()


def with_late_modules(light: WorkerState, later: WorkerState) -> WorkerState:
    """`light`, with the modules that only `later`, the same worker after those imports, has."""
    added = later.modules - light.modules
    more = {key: value for key, value in later.digests.items() if _module(key) in added}
    return replace(light, digests={**light.digests, **more}, modules=light.modules | added)


def reading_all_of(plain: WorkerState, modules: Collection[str]) -> WorkerState:
    """What a library reads once it has loaded a part on demand cannot be seen, so all counts."""
    unseen = {name for name in modules if _package(name) not in _SHARED_BY_ALL}
    keys = {key for key in plain.digests if _module(key) in unseen}
    return replace(plain, used=plain.used | (keys - plain.passive))


def exported_on_demand(trace: Trace, plain: WorkerState, light: WorkerState) -> set[str]:
    """The keys that only one worker has, and that a lazy package supplies to whoever asks."""
    lazy_packages = {path.rpartition(".")[0] for path in (*trace.homes, *trace.on_demand)}
    # Either may be the one that has it: transformers replaces its own module as it loads.
    one_sided = plain.digests.keys() ^ light.digests.keys()
    own_parts = one_sided & (plain.passive | light.passive)
    return {key for key in own_parts if _module(key) in lazy_packages}


def _package(module: str) -> str:
    return module.partition(".")[0]


def _module(key: str) -> str:
    return key.partition(":")[0]
