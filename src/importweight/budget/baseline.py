"""Make a measurement the baseline."""

from collections.abc import Iterable
from pathlib import Path

from importweight.model.baseline import Baseline, Weight
from importweight.model.cost import Metric
from importweight.model.sizes import MIB
from importweight.model.trace import Trace
from importweight.storage.baselines import load_baseline, save_baseline

_NOISE_MIB = 1.0


def weight_of(script: str, trace: Trace, metric: Metric) -> Weight:
    costs = trace.package_costs()
    sizes = {name: round(cost.size(metric) / MIB) for name, cost in costs.items()}
    return Weight(
        script=script,
        platform=trace.platform,
        python=trace.python.short_version,
        metric=metric,
        worker_mib=max(round(trace.worker.size(metric) / MIB, 1), 0.1),
        packages_mib={name: sizes[name] for name in sorted(sizes) if sizes[name] > _NOISE_MIB},
        imports=_first_party_imports(trace),
    )


def update_baseline(path: Path, weights: Iterable[Weight]) -> bool:
    """Other records stay, and so does one that differs by mere noise. True if the file changed."""
    records = {each.key: each for each in load_baseline(path).workers}
    has_changed = False
    for weight in weights:
        if weight.key not in records or _differs(records[weight.key], weight):
            records[weight.key] = weight
            has_changed = True
    if has_changed:
        save_baseline(path, Baseline(workers=tuple(records[key] for key in sorted(records))))
    return has_changed


def _differs(old: Weight, new: Weight) -> bool:
    if abs(old.worker_mib - new.worker_mib) >= _NOISE_MIB:
        return True
    # Packages are rounded to a whole MiB, and the lightest left out, so they move by more.
    before, after = old.packages_mib, new.packages_mib
    changes = (abs(before.get(name, 0) - after.get(name, 0)) for name in before | after)
    return max(changes, default=0) > 2 * _NOISE_MIB


def _first_party_imports(trace: Trace) -> tuple[str, ...]:
    """The modules that the user's own files import."""
    modules = trace.modules
    ours = {node for node, module in enumerate(modules) if module.first_party}
    named = [modules[edge.imported] for edge in trace.edges if edge.importer in ours]
    loaded = [module for module in modules if module.parent in ours]
    return tuple(sorted({module.name for module in named + loaded if not module.failed}))
