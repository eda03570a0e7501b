"""Notice imports that draw from, or seed, a global random generator."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The module whose loading creates each generator.
HOMES = {"random": "random", "numpy.random": "numpy", "torch": "torch"}


def _state(family: str, module: "Any") -> int:
    if family == "random":
        return hash(module.getstate()[1])
    if family == "numpy":
        state = module.get_state()
        return hash((state[1].tobytes(), state[2]))
    # The head of the state holds the seed and the position in the block, which any draw moves.
    return hash(tuple(module.default_generator.get_state()[:64].tolist()))


class Generators:
    def __init__(self) -> None:
        self.states: "dict[str, int]" = {}
        for name in HOMES:
            if name in sys.modules:
                self.adopt(name)

    def adopt(self, name: str) -> None:
        try:
            self.states[name] = _state(HOMES[name], sys.modules[name])
        except Exception:
            self.states.pop(name, None)  # Another module of that name.

    def changed(self) -> "list[str]":
        before = dict(self.states)
        for name in before:
            self.adopt(name)
        return [HOMES[name] for name, state in before.items() if self.states.get(name) != state]
