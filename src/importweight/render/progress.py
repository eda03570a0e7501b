"""Show on standard error what is being measured, and afterwards what the script printed."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from importweight.capture.watcher import Watcher
from importweight.wording import printable

_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 30.0
_FAILURE_LINES, _FAILURE_WIDTH = 40, 500


class _Progress(Watcher):
    def __init__(self, preload: Sequence[str]) -> None:
        self._preload = preload
        self._text = ""
        self._length = 0

    def progress(self, text: str) -> None:
        self._text = text

    def idle(self) -> None:
        for name in self._preload:
            import_module(f"importweight.{name}")

    def redraw_until(self, done: threading.Event) -> None:
        """From a thread, so that the seconds go on whatever the command is busy with."""
        started = time.monotonic()
        with suppress(Exception):  # A terminal that is gone is reported by the next real output.
            while not done.wait(_REDRAW_SECONDS):
                self._draw(f"{time.monotonic() - started:4.1f} s  {printable(self._text)}")
            self._draw("")

    def log_until(self, done: threading.Event) -> None:
        """For an editor's output pane, a notebook or a log, where no line can be redrawn."""
        started = time.monotonic()
        with suppress(Exception):
            while not done.wait(_LOG_SECONDS):
                seconds = time.monotonic() - started
                print(
                    f"After {seconds:.0f} s: {printable(self._text)}", file=sys.stderr, flush=True
                )

    def _draw(self, line: str) -> None:
        """One line, redrawn with a carriage return, which even an old Windows console knows."""
        if line or self._length:
            try:
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            except OSError:
                width = 80
            line = line[: width - 1]
            sys.stderr.write(f"\r{line:<{self._length}}\r")
            sys.stderr.flush()
            self._length = len(line)


@contextmanager
def watching(*preload: str, takes_minutes: bool = False) -> Iterator[Watcher]:
    """`preload` names our own modules to import while the job runs."""
    progress, done = _Progress(preload), threading.Event()
    can_redraw = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    show = progress.redraw_until if can_redraw else progress.log_until
    drawing = threading.Thread(target=show, args=[done], daemon=True)
    if can_redraw or takes_minutes:
        drawing.start()
    try:
        yield progress
    finally:
        done.set()
        if drawing.is_alive():
            drawing.join()


@contextmanager
def analysing() -> Iterator[None]:
    with watching() as watcher:
        watcher.progress("Working out what each line saves")
        yield


def show_output(output: str, *, verbose: bool, failed: bool) -> None:
    # A progress bar redraws itself with backspaces.
    lines = printable("\n".join(output.replace("\b", "").splitlines())).splitlines()
    if not lines or not (verbose or failed):
        return
    if not verbose:
        lines = [line[:_FAILURE_WIDTH] for line in lines[-_FAILURE_LINES:]]
    print("The script's output ends with:" if failed else "The script printed:", file=sys.stderr)
    print("".join(f"{_quoted(line)}\n" for line in lines), file=sys.stderr)


def show_note(text: str) -> None:
    print(f"Note: {printable(text)}", file=sys.stderr)


def _quoted(line: str) -> str:
    """GitHub Actions obeys a line that starts with `::`, even if indented, or that holds `##[`."""
    return "  | " + line.replace("##[", "## [")
