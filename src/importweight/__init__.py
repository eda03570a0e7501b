"""What a spawned worker pays for imports, and which line to change.

The names below load on first use, so that the command line starts fast.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importweight.advice.report import analyze
    from importweight.capture.replay import measure
    from importweight.cli.api import assert_budget, check_budget
    from importweight.model.check import Check
    from importweight.model.cost import Cost
    from importweight.model.errors import UsageError
    from importweight.model.report import Report
    from importweight.model.trace import Trace
    from importweight.model.tracefile import load_trace, save_trace

__all__ = [
    "Check",
    "Cost",
    "Report",
    "Trace",
    "UsageError",
    "analyze",
    "assert_budget",
    "check_budget",
    "load_trace",
    "measure",
    "save_trace",
]

_HOMES = {
    "Check": "model.check",
    "Cost": "model.cost",
    "Report": "model.report",
    "Trace": "model.trace",
    "UsageError": "model.errors",
    "analyze": "advice.report",
    "assert_budget": "cli.api",
    "check_budget": "cli.api",
    "load_trace": "model.tracefile",
    "measure": "capture.replay",
    "save_trace": "model.tracefile",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any name.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
