"""Run a script's set-up as its parent would, and stop it where it would start workers or train."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def stop_at_work(tracer: "Any", process_class: "Any", stop: "Any") -> None:
    """`stop` takes no arguments, and does not return."""

    def stop_here(*args: "Any", **kwargs: "Any") -> None:
        torch: "Any" = sys.modules.get("torch")
        if hasattr(torch, "set_grad_enabled"):
            # A loader is often read inside `with torch.no_grad()`, which is no part of the set-up.
            torch.set_grad_enabled(True)
        stop()

    plain_end = tracer.end

    def end(running: "Any", *arguments: "Any") -> None:
        plain_end(running, *arguments)
        # A loader that has no workers today is read in the parent, and training would begin.
        module = sys.modules.get(running.name)
        if running.name == "torch.utils.data" and hasattr(module, "DataLoader"):
            module.DataLoader.__iter__ = stop_here  # type: ignore[union-attr]
        elif running.name == "torch.autograd" and hasattr(module, "backward"):
            module.backward = stop_here  # type: ignore[union-attr]

    process_class.start = stop_here
    tracer.end = end
