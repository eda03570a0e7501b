"""Reading and updating the baseline file, which is committed beside the settings."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from importweight.budget.settings import read_text
from importweight.budget.weighing import Weighing
from importweight.model.baseline import FORMAT, VERSION, Baseline, Weight
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.model.files import write_whole
from importweight.model.sizes import MIB

FILE = "importweight-baseline.json"
UPDATE = "importweight check --update-baseline"
_NOISE_MIB = 1.0
_MEND = f"Restore it from version control, or delete it and run `{UPDATE}`."


def load_baseline(path: Path) -> Baseline:
    """A file that does not exist is an empty baseline."""
    if not os.path.lexists(path):
        return Baseline(workers=())
    text = read_text(path)[0]
    try:
        document = msgspec.json.decode(text)
        _check_header(document, path)
        baseline = msgspec.convert(document, Baseline)
    except (ValueError, RecursionError) as error:
        if "\n<<<<<<< " in f"\n{text}":
            raise UsageError(
                f"{path} has a merge conflict. Keep one side, then run `{UPDATE}`."
            ) from None
        raise UsageError(f"{path} is a damaged baseline: {error}. {_MEND}") from None
    keys = [each.key for each in baseline.workers]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise UsageError(f"{path} has two records for {' '.join(twice)}. Delete one.")
    return baseline


def weight_of(script: str, weighing: Weighing, metric: Metric) -> Weight:
    trace = weighing.outline
    sizes = {name: round(own.size(metric) / MIB) for name, own in weighing.packages.items()}
    return Weight(
        script=script,
        platform=trace.platform,
        python=trace.python.short_version,
        metric=metric,
        worker_mib=max(round(trace.worker.size(metric) / MIB, 1), 0.1),
        packages_mib={name: sizes[name] for name in sorted(sizes) if sizes[name] > _NOISE_MIB},
    )


def update_baseline(path: Path, weights: Iterable[Weight]) -> bool:
    """Other records stay, and so does one that differs by mere noise. True if the file changed."""
    records = {each.key: each for each in load_baseline(path).workers}
    news = {w.key: w for w in weights if w.key not in records or _differs(records[w.key], w)}
    if news:
        records.update(news)
        baseline = Baseline(workers=tuple(records[key] for key in sorted(records)))
        write_whole(path, json.dumps(msgspec.to_builtins(baseline), indent=2).encode() + b"\n")
    return bool(news)


def _differs(old: Weight, new: Weight) -> bool:
    before, after = old.packages_mib, new.packages_mib
    return abs(old.worker_mib - new.worker_mib) >= _NOISE_MIB or any(
        abs(before.get(name, 0) - after.get(name, 0)) > 2 * _NOISE_MIB for name in before | after
    )


def _check_header(document: object, path: Path) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UsageError(f"{path} is not an importweight baseline. {_MEND}")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise UsageError(f"{path} is a damaged baseline: it has no version. {_MEND}")
    if version > VERSION:
        raise UsageError(
            f"{path} is a newer baseline (version {version}; this release reads up to {VERSION}). "
            "Upgrade importweight."
        )
