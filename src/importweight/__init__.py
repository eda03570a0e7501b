"""What a spawned worker pays for imports, and which line to change.

The names below load on first use, so that the command line starts fast.
"""

__version__ = "0.2.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importweight.api import analyze as analyze
    from importweight.api import assert_budget as assert_budget
    from importweight.api import check_budget as check_budget
    from importweight.api import measure as measure
    from importweight.model.check import Check as Check
    from importweight.model.cost import Cost as Cost
    from importweight.model.errors import UsageError as UsageError
    from importweight.model.report import Report as Report
    from importweight.model.trace import Trace as Trace
    from importweight.storage.traces import load_trace as load_trace
    from importweight.storage.traces import save_trace as save_trace


_HOMES = {
    "Check": "model.check",
    "Cost": "model.cost",
    "Report": "model.report",
    "Trace": "model.trace",
    "UsageError": "model.errors",
    "analyze": "api",
    "assert_budget": "api",
    "check_budget": "api",
    "load_trace": "storage.traces",
    "measure": "api",
    "save_trace": "storage.traces",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any name.
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
