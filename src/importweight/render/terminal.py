"""Text for a terminal. Nothing that passes through here is read as markup."""

import re
from collections.abc import Callable, Iterable
from typing import IO

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from importweight.model.wording import printable

SEVERITY_STYLES = {"error": "bold red", "warning": "yellow", "note": "cyan"}
_ASCII = str.maketrans({"→": "->", "·": "|", "×": "x", "…": "...", "–": "-"})
_BEFORE_UNIT = re.compile(r"(?<=\d) (?=[KMG]iB\b|s\b)")
_GLUE = "\ue000"  # Stands for that space while lines are wrapped: rich breaks at a no-break space.


class Terminal:
    """Prints to a stream, with colour and symbols only where the stream can take them."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream = stream
        self.console = Console(file=stream, markup=False, emoji=False, highlight=False)
        self.width = min(self.console.width, 100)
        self._unicode = self.console.encoding.startswith("utf")

    def text(self, content: str, style: str = "") -> Text:
        content = _BEFORE_UNIT.sub(_GLUE, printable(content))
        return Text(content if self._unicode else content.translate(_ASCII), style, overflow="fold")

    def print(self, blocks: Iterable[RenderableType]) -> None:
        """Wrap to the width, except a Text with `no_wrap`: a command must paste as one line."""
        for block in blocks:
            if isinstance(block, Segments):
                self.console.print(block, crop=False)
                continue
            whole = isinstance(block, Text) and bool(block.no_wrap)
            with self.console.capture() as captured:
                self.console.print(block, width=self.width, soft_wrap=whole)
            lines = captured.get().replace(_GLUE, " ").removesuffix("\n").split("\n")
            self.stream.write("".join(line.rstrip() + "\n" for line in lines))

    def verbatim(self, content: str, style_of: Callable[[str], str]) -> Segments:
        """Lines that keep every space and tab, such as those of a diff."""
        lines = printable(content).split("\n")
        styled = (Segment(line, Style.parse(style_of(line) or "none")) for line in lines)
        return Segments(styled, new_lines=True)

    def command(self, label: str, command: str, style: str = "bold") -> Text:
        line = Text.assemble(self.text(label), self.text(command, style))
        line.no_wrap = True
        return line
