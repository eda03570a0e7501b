"""The baseline: what each worker weighed when its growth was last accepted."""

from typing import Annotated

from msgspec import Meta, Struct

from importweight.model.cost import Metric

FORMAT = "importweight-baseline"
VERSION = 1


class Weight(Struct, frozen=True):
    """One script on one platform and Python version. Sizes are in MiB, for people to read."""

    script: str
    platform: str
    python: str
    metric: Metric
    worker_mib: Annotated[float, Meta(gt=0, le=2**30)]
    packages_mib: dict[str, Annotated[float, Meta(ge=0, le=2**30)]]

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.script, self.platform, self.python, self.metric


class Baseline(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    workers: tuple[Weight, ...]
