"""Measure one copy of a project in an environment where another copy is installed."""

from dataclasses import dataclass
from pathlib import Path

from importweight.probe.tracing.watch import RELOCATION, twin_of


@dataclass(frozen=True)
class Relocation:
    """What the environment would import from `installed` comes from `measured` instead.

    Both are resolved paths.
    """

    installed: Path
    measured: Path

    def move(self, path: str, environment: str) -> str:
        """`environment` is the interpreter's prefix, whose files stay where they are."""
        return twin_of(path, str(self.installed), str(self.measured), environment)

    def counterpart(self, path: Path) -> Path:
        """The same place in the measured copy. A path outside the installed one is unchanged."""
        inside = path.is_relative_to(self.installed)
        return self.measured / path.relative_to(self.installed) if inside else path

    @property
    def variables(self) -> dict[str, str]:
        """They tell the probe, which also catches imports that go past the search path."""
        return {RELOCATION: f"{self.installed}\n{self.measured}"}
