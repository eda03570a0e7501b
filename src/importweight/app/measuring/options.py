"""What a caller chose for one use. Whatever is left out comes from the settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from importweight.model.cost import Metric
from importweight.wording import shell_word


@dataclass(frozen=True)
class Options:
    source: str | None = None
    module: str | None = None
    args: tuple[str, ...] = ()
    workers: int | None = None
    ranks: int | None = None
    python: str | None = None
    limit: str | None = None
    metric: Metric | None = None
    entries: Sequence[str] | None = None
    timeout: float | None = None
    run_all: bool = False
    verbose: bool = False
    no_cache: bool = False
    save: Path | None = None
    """Where the trace is to be saved."""
    directory: Path | None = None
    """Stands in for the current folder."""

    def command_line(self, command: str) -> str:
        """The same program, given to another command."""
        words = ["importweight", *command.split(), *filter(None, [self.source])]
        words += ["-m", self.module] if self.module else []
        words += ["--python", self.python] if self.python else []
        words += [word for entry in self.entries or () for word in ("--entry", entry)]
        words += ["--", *self.args] if self.args else []
        return " ".join(map(shell_word, words))
