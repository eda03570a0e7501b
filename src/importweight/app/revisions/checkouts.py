"""Make sure that each side of a comparison imports its own code, whichever copy is installed."""

from dataclasses import replace

from importweight.app.measuring.scripts import ChosenScript
from importweight.app.measuring.traces import measure_script
from importweight.capture.other_copies import find_in_other_checkout, find_installed_copy
from importweight.model.errors import UsageError
from importweight.model.trace import Module, Trace


def measure_both(old: ChosenScript, new: ChosenScript) -> tuple[Trace, Trace]:
    if old.saved or new.saved or old.request.root == new.request.root:
        return measure_script(old, may_recall=True), measure_script(new, may_recall=True)
    before, after = _measure_own_code(old), _measure_own_code(new)
    # With an environment each, each side may well import a copy that was installed from it.
    copied = find_installed_copy(before) or find_installed_copy(after)
    if copied and all(any(m.file == copied.file for m in t.modules) for t in (before, after)):
        raise _refusal(copied)
    return before, after


def require_own_code(trace: Trace) -> None:
    """Refuse a worker that took the project's code from elsewhere."""
    _refuse_other_checkout(trace)
    if copied := find_installed_copy(trace):
        raise _refusal(copied)


def _measure_own_code(script: ChosenScript) -> Trace:
    trace = measure_script(script, may_recall=True)
    if found := find_in_other_checkout(trace):
        request = replace(script.request, relocation=found.relocation)
        trace = measure_script(replace(script, request=request), may_recall=True)
        _refuse_other_checkout(trace)
    return trace


def _refuse_other_checkout(trace: Trace) -> None:
    if found := find_in_other_checkout(trace):
        raise _refusal(found.module)


def _refusal(module: Module) -> UsageError:
    return UsageError(
        f"Both sides would import {module.name} from {module.file}, so no change to it would show. "
        "Install your project from this checkout with `pip install -e .`, and import it by name."
    )
