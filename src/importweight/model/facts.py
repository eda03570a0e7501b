"""What the text of a first-party file says, kept in the Trace so that it needs no files.

A *path* here is a dotted name as the code spells it, such as `np.linalg.norm`. One that starts
with `@` came through an import inside a function, and is absolute.
"""

from typing import Literal

from msgspec import Struct

Place = Literal["import", "function", "guard", "annotation"]
"""When a use runs: at import, in a function, under the guard, or only for a type checker."""


PINNED = "it is pinned by `# importweight: keep`"
"""The obstacle of such a line. Stored traces hold these words, so they must not change."""


class Use(Struct, frozen=True, array_like=True):
    path: str
    line: int
    place: Place
    holder: int
    """The line of the function or the top-level statement that would receive the import."""
    obstacle: str = ""
    """Why the import cannot be moved to this use."""
    risk: str = ""
    """Why moving it there might change the program."""


class Binding(Struct, frozen=True, omit_defaults=True):
    """One name of an import statement."""

    name: str
    module: str
    attribute: str | None = None
    aliased: bool = False
    uses: tuple[Use, ...] = ()
    obstacle: str = ""

    @property
    def target(self) -> str:
        """All that the statement names: a module, or something in one."""
        return self.module if self.attribute in (None, "*") else f"{self.module}.{self.attribute}"

    @property
    def value(self) -> str:
        """What the name stands for. `import a.b` binds `a`."""
        return self.target if self.attribute or self.aliased else self.name


class ImportLine(Struct, frozen=True, omit_defaults=True):
    """The module-level import statements that start on one line."""

    line: int
    end_line: int
    text: str
    bindings: tuple[Binding, ...]
    obstacle: str = ""
    lazy: bool = False


class Statement(Struct, frozen=True, omit_defaults=True):
    """A top-level statement other than an import."""

    line: int
    end_line: int
    text: str
    kind: Literal["work", "definition", "constant", "guard"]
    binds: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    """Paths that it evaluates at import."""
    calls: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """Variables that it assigns into, or calls a method such as `append` on."""
    touches: tuple[str, ...] = ()
    """Variables that it hands to code which may or may not change them."""
    effect: str = ""
    """What it does to state outside its own module."""
    possible_effect: str = ""
    """A call made for its effect alone, or a decorator that may register something."""
    writes: bool = False
    builds: str = ""
    """A well-known kind of work that no worker should repeat, such as a log writer."""
    starts_workers: bool = False
    has_imports: bool = False
    pinned: bool = False
    alters: tuple[str, ...] = ()
    """Paths that it assigns into or calls a method on. One that ends in `()` is a call's result."""
    hands: tuple[str, ...] = ()
    """Paths that it passes as arguments."""
    observes: tuple[str, ...] = ()
    """What would come out differently if it ran again: `clock`, or the `order` of a set."""
    disturbs: tuple[str, ...] = ()
    effect_name: str = ""
    """What `effect` calls or assigns into."""
    possible_effect_name: str = ""
    """What `possible_effect` calls or applies."""


class Definition(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """A top-level function, class or variable, or a method, named `Class.method`."""

    name: str
    kind: Literal["function", "class", "method", "variable"]
    line: int
    paths: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    """Every attribute name that it reads, on any object; `*` if it calls getattr."""
    bases: tuple[str, ...] = ()
    rebinds: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    touches: tuple[str, ...] = ()
    effect: str = ""
    writes: bool = False
    starts_workers: bool = False
    escapes: bool = False
    """It is used other than by being called, so it may be sent to a worker."""
    is_passed: bool | None = None
    """The same, its own decorators aside. None in a trace that does not tell the two apart."""
    alters: tuple[str, ...] = ()
    hands: tuple[str, ...] = ()
    alters_arguments: bool = False
    alters_self: bool = False
    observes: tuple[str, ...] = ()
    disturbs: tuple[str, ...] = ()


class SourceFile(Struct, frozen=True, omit_defaults=True):
    file: str
    module: str
    digest: str
    guard_line: int | None = None
    imports: tuple[ImportLine, ...] = ()
    statements: tuple[Statement, ...] = ()
    definitions: tuple[Definition, ...] = ()
    late_imports: tuple[str, ...] = ()
    """What it imports in functions and under the guard."""
    guard_paths: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()
    seeds: tuple[str, ...] = ()
    """The generators that it seeds: `random`, `numpy`, `torch`."""
    traits: tuple[str, ...] = ()
    """Habits such as `dynamic-names` or `torchscript`: see source/traits.py."""
    read_only: str = ""
    """Why the file may not be edited."""
    first_effect: int | None = None
    """The line of the first statement that runs at import and is there for its effect."""
    is_outline: bool = False
    """The bodies of its functions were not read, nor its methods listed."""
    assigns: tuple[str, ...] = ()
    """This and the fields after it are no longer written. Older traces hold them."""
    guard_alters: tuple[str, ...] = ()
    guard_hands: tuple[str, ...] = ()
    guard_disturbs: tuple[str, ...] = ()
    at_exit: tuple[str, ...] = ()


class Taking(Struct, frozen=True, array_like=True):
    """A file of the project takes `name` from the first-party file `source`."""

    source: str
    name: str
    file: str
    line: int
