"""Why a worker loads a module. The fields are those of `why --format json`."""

from typing import Literal

from msgspec import Struct

from importweight.model.cost import Cost, Metric
from importweight.model.report import SCHEMA, Link
from importweight.model.trace import Failure, Frame

Origin = Literal["script", "interpreter", "fork", "entries", "work"]
"""Where a chain of first importers starts. `fork`: in the process that the worker came from."""


class Route(Struct, frozen=True):
    """A first-party line that leads to the module, and its shortest chain."""

    file: str
    line: int
    statement: str
    chain: tuple[Link, ...]
    """A link without a file is a package, loaded for the sake of the module before it."""


class Removal(Struct, frozen=True):
    """Lines that rid the worker of the module only if all of them go."""

    lines: tuple[Frame, ...]
    saves: Cost


class Why(Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    complete: bool
    failure: Failure | None
    script: str
    is_lean: bool = False
    """True if the worker that was measured is one of lean_workers.py."""
    metric: Metric
    module: str
    state: Literal["loaded", "failed", "deferred", "absent"]
    """`deferred`: first-party code imports it only in functions or under the guard."""
    own: Cost
    """What the module and those below it cost, without their other imports."""
    modules: int = 0
    origin: Origin | None = None
    """What loaded it first. `work` is the entries' work, and `fork` the process before a fork."""
    chain: tuple[Link, ...] = ()
    """How it was first loaded, or tried."""
    routes: tuple[Route, ...] = ()
    must_go: Removal | None = None
    """The lines nearest to the module."""
    must_go_in_script: Removal | None = None
    """The other way to be rid of it, where the script's own lines are enough and differ."""
    kept_by: Literal["interpreter", "entries"] | None = None
    """What loads it whichever lines are deferred."""
    deferred_in: tuple[str, ...] = ()
    """The files that import it only in functions or under the guard."""
    suggestions: tuple[str, ...] = ()
    """Loaded modules that may have been meant."""
