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
    """Variables that it assigns into."""
    updates: tuple[str, ...] = ()
    """Variables on which it calls a method and drops the result, as in `rows.append(row)`."""
    touches: tuple[str, ...] = ()
    """Variables that it gives to code which may or may not change them."""
    alters: tuple[str, ...] = ()
    """The paths that it changes or updates, in any module. One that ends in `()` is a result."""
    effect: str = ""
    """Words for an assignment into something of another module."""
    bare_calls: tuple[str, ...] = ()
    """The absolute names of imported things that it calls, and whose results it drops."""
    is_one_call: bool = False
    is_for_effect: bool = False
    """It does more than bind names: see source/top_level.py."""
    may_register: bool = False
    """It applies an unknown decorator, or makes a call whose result is dropped."""
    writes: bool = False
    builds: str = ""
    """A well-known kind of work that no worker should repeat, such as a log writer."""
    starts_workers: bool = False
    has_imports: bool = False
    """It holds an import or a definition."""
    pinned: bool = False
    orders_a_set: bool = False
    makes_class: bool = False
    """It makes a class by a call, such as `namedtuple`."""
    makes_shared: bool = False
    """It makes something for processes to share, such as a queue."""


class Definition(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """A top-level function, class or variable, or a method, named `Class.method`.

    The fields that a Statement has too mean the same here.
    """

    name: str
    kind: Literal["function", "class", "method", "variable"]
    line: int
    paths: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    """Every attribute name that it reads, on any object; `*` if it calls getattr."""
    bases: tuple[str, ...] = ()
    rebinds: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    updates: tuple[str, ...] = ()
    touches: tuple[str, ...] = ()
    alters: tuple[str, ...] = ()
    effect: str = ""
    bare_calls: tuple[str, ...] = ()
    writes: bool = False
    starts_workers: bool = False
    orders_a_set: bool = False
    makes_shared: bool = False
    escapes: bool = False
    """It is used other than by being called, so it may be sent to a worker."""
    is_passed: bool = False
    """The same, its own decorators aside."""


class SkippedLine(Struct, frozen=True, omit_defaults=True):
    """A statement under `if __name__ != "__mp_main__":`."""

    line: int
    binds: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    assigns_into: str = ""
    """The imported package, if any, that holds what it assigns to."""
    pinned: bool = False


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
    traits: tuple[str, ...] = ()
    """Habits such as `dynamic-names` or `torchscript`: see source/traits.py."""
    read_only: str = ""
    """Why the file may not be edited."""
    first_effect: int | None = None
    """The line of the first statement that runs at import and is there for its effect."""
    skipped_lines: tuple[SkippedLine, ...] = ()
    is_outline: bool = False
    """The bodies of its functions were not read, nor its methods listed."""


class Reexport(Struct, frozen=True, array_like=True):
    """A file of the project takes `name` from the first-party file `source`."""

    source: str
    name: str
    file: str
    line: int
