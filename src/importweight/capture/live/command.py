"""The user's command: can it be watched, and what is it called?"""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from importweight.config.interpreter import find_program
from importweight.config.request import DEFAULT_TIMEOUT, find_root
from importweight.model.errors import UsageError
from importweight.model.machine import StartMethod
from importweight.wording import shell_word

EXAMPLE = "importweight run -- python train.py"
_PYTHON = re.compile(r"(python|py)[\d.]*[wt]?(\.exe)?", re.I)


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    start_method: StartMethod | None = None
    results: int | None = 1
    """How many a worker may make. None lets the job run to its end."""
    timeout: float | None = DEFAULT_TIMEOUT
    limit: int | None = None
    directory: Path = field(default_factory=Path.cwd)
    settings: Mapping[str, object] = field(default_factory=dict)
    """More settings for the probe."""

    @property
    def label(self) -> str:
        """As typed, without the values of any `NAME=value` that it sets."""
        words = (re.sub(r"(^|\s)([A-Z_][A-Z0-9_]*)=\S+", r"\1\2=...", w) for w in self.words)
        return " ".join(map(shell_word, words))

    @property
    def script(self) -> Path | None:
        """A guess, for what must be known before the job says which file it runs."""
        paths = (self.directory / word for word in self.words if word.endswith(".py"))
        return next((path.resolve() for path in paths if os.path.isfile(path)), None)

    @property
    def root(self) -> Path:
        directory = self.directory.resolve()
        return find_root(self.script.parent if self.script else directory, directory)

    def checked(self) -> list[str]:
        """The words to run. Raises UsageError if the job could not be watched."""
        if not self.words:
            raise UsageError(f"Name the job's command after `--`, as in `{EXAMPLE}`.")
        if self.start_method not in (None, "spawn") and sys.platform == "win32":
            raise UsageError(f"Windows has no {self.start_method}. Leave out --start-method.")
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError("The timeout must be more than 0 seconds.")
        first, *rest = self.words
        name = str(self.directory / first) if os.path.dirname(first) else first
        program = find_program(name)
        if first.endswith(".py") and sys.platform == "win32":
            program = None
        if program is None:
            hint = f"Put `python` before {first}." if first.endswith(".py") else "Check its name."
            raise UsageError(f"No such program: {first}. {hint}")
        if _PYTHON.fullmatch(os.path.basename(first)) and (flag := _isolating_flag(rest)):
            raise UsageError(f"With -{flag}, Python does not load the probe. Leave that flag out.")
        return [program, *rest]


def _isolating_flag(arguments: list[str]) -> str | None:
    words = iter(arguments)
    for word in words:
        options = re.match(r"-([A-Za-z]*?)([cmWX].*)?$", word)
        if options is None or word == "-":
            return None
        if flag := re.search("[IES]", options[1]):
            return flag[0]
        if (options[2] or " ")[0] in "cm":
            return None
        if options[2] in ("W", "X"):
            next(words, None)
    return None
