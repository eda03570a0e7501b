"""Note which of the user's modules open a file or list a folder as they are imported."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class OwnInputs:
    """It needs Python 3.8."""

    def __init__(self, tracer: "Any") -> None:
        self.tracer = tracer
        self.opens: "set[str]" = set()
        self.lists: "set[str]" = set()
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self.note)

    def note(self, event: str, arguments: "Any") -> None:
        if event not in ("open", "os.listdir", "os.scandir"):
            return
        owner, caller = self.tracer.stack()[-1], sys._getframe(1)
        is_importlib = caller.f_code.co_filename.startswith("<frozen importlib._bootstrap_external")
        is_ours = str(arguments[0]).startswith("/proc/") or type(arguments[0]) is int
        if owner.ours and not (is_importlib or is_ours):
            (self.opens if event == "open" else self.lists).add(owner.name)
