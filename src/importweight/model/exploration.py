"""What the HTML page lets a reader explore, beyond the Report."""

from msgspec import Struct

from importweight.model.report import Projection


class Branch(Struct, frozen=True):
    """A node of the import tree. The first is the worker, and a parent precedes its children."""

    name: str
    group: str
    """The package, or the module itself if it is first-party."""
    parent: int
    size: int
    seconds: float
    place: str = ""
    """Where its first importer imports it."""
    file: str = ""
    """Its own file, spelt as in the places of what it imports."""
    first_party: bool = False
    failed: bool = False
    node: int | None = None
    """The module in `Wiring`. None for what is not a module."""


class Holding(Struct, frozen=True):
    """A row of the package table."""

    name: str
    release: str
    size: int
    seconds: float
    modules: int
    branch: int
    """Where most of its weight came in."""


class Choice(Struct, frozen=True):
    """A first-party line, or some of its names, that a reader may try deferring."""

    file: str
    line: int
    statement: str
    names: tuple[str, ...]
    """Empty if the choice stands for the whole line."""
    gates: tuple[int, ...]
    loaded: int
    planned: bool
    needed: bool
    """The worker loads all of it for its work, so deferring it saves nothing."""
    objection: str
    unsafe: bool


class Line(Struct, frozen=True):
    """A first-party line, which is gone from the worker once all its gates are closed."""

    place: str
    gates: tuple[int, ...]
    in_script: bool


class Wiring(Struct, frozen=True):
    """A worker pays for the nodes that `root` reaches without passing a closed gate."""

    root: int
    successors: tuple[tuple[int, ...], ...]
    sizes: tuple[int, ...]
    seconds: tuple[float, ...]
    lines: tuple[Line, ...]


class LighterPackage(Struct, frozen=True):
    name: str
    plain: int
    lean: int


class WithoutLean(Struct, frozen=True):
    """A project with lean workers, as it would be with plain ones."""

    projection: Projection
    seconds: float
    packages: tuple[LighterPackage, ...]
    """Those of which a lean worker loads at least a MiB less, by saving."""


class Exploration(Struct, frozen=True):
    tree: tuple[Branch, ...]
    packages: tuple[Holding, ...]
    imports_script: bool
    """False for workers such as joblib's, to which no line of the script costs anything."""
    choices: tuple[Choice, ...]
    more_choices: int
    """How many were left out for room."""
    light_lines: int
    """How many import lines are no choice, because they lead to nothing that is worth a MiB."""
    wiring: Wiring
    most_workers: int | None
    """The most that the job's kind of pool accepts, if there is such a limit."""
    exceeds_process_limit: bool
    """The parent alone is over its `ulimit`, so that no number of workers fits."""
    without_lean: WithoutLean | None
