"""Note which imports draw from a generator that the user's code has seeded.

What such an import draws is the same in every run, and so is what it leaves for the work. Skipped,
or made late, it would change both.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Draws:
    def __init__(self, process_state: "Any", is_own: "Callable[[str], bool]") -> None:
        self.process, self.is_own = process_state, is_own
        self.states: "dict[str, int]" = {}
        self.seeded: "set[str]" = set()
        self.after_seeding: "set[str]" = set()
        self.drawers: "set[str]" = set()

    def pass_on(self, running: str, following: str) -> None:
        """The top level of the module `running` stops, and that of `following` runs."""
        if not (self.seeded or self.is_own(running) or self.is_own(following)):
            return  # Reading the generators takes a while, and libraries have many modules.
        before, self.states = self.states, self.read_generators()
        changed = {name for name in before if self.states.get(name) != before[name]}
        if changed & self.seeded:
            self.drawers.add(running)
        if self.is_own(running):
            self.seeded |= changed
        if self.seeded:
            self.after_seeding.add(following)

    def read_generators(self) -> "dict[str, int]":
        states = {name: self.process.read(name) for name in self.process.GENERATORS}
        return {name: state for name, state in states.items() if state is not self.process.ABSENT}

    def note_names(self, module: str, values: "list[Any]") -> None:
        """With another setting, a module may draw through what its top level now only names."""
        if module in self.after_seeding and any(map(_draws, values)):
            self.drawers.add(module)


def _draws(value: "Any") -> bool:
    if type(value).__name__ not in ("method", "builtin_function_or_method"):
        return False
    if getattr(value, "__module__", "") == "torch":
        return bool(value.__name__.startswith("rand"))
    return type(value.__self__).__name__ in ("Random", "RandomState")
