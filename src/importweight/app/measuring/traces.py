"""Get a script's Trace: from its saved file, from the cache, or by a replay."""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from importweight.app.measuring.caching import find_slot
from importweight.app.measuring.outdated_lean import tell_of_outdated_lean
from importweight.app.measuring.scripts import ChosenScript
from importweight.model.trace import Trace
from importweight.render.progress import show_output, watching
from importweight.storage.cache import Slot, recall, remember
from importweight.storage.traces import check_trace_destination, load_trace, save_trace


def measure_script(script: ChosenScript, *preload: str, may_recall: bool = False) -> Trace:
    """Also saves the trace, if the options ask for that.

    With `may_recall`, a trace of the same files and environment may stand in for a replay.
    `preload` names our own modules to import while the worker runs.
    """
    options = script.options
    check_trace_destination(options.save)
    slot = find_slot(script, {}) if may_recall else None
    trace = _recalled(slot) if slot and not options.verbose else None
    trace = trace or measure_anew(script, *preload, slot=slot)
    if options.save:
        save_trace(trace, options.save)
    return trace


def measure_anew(
    script: ChosenScript,
    *preload: str,
    slot: Slot | None = None,
    variables: Mapping[str, str] | None = None,
    watch_files: bool = False,
) -> Trace:
    """Replay with `variables` added to the environment, and keep the trace in `slot`.

    With a slot or `watch_files`, the trace names the project's files that the worker looked at.
    """
    if script.saved:
        return load_trace(script.saved)
    from importweight.capture.replay.launch import Variation
    from importweight.capture.replay.measure import replay

    if relocation := script.request.relocation:
        variables = {**(variables or {}), **relocation.variables}
    began = time.time()
    with watching(*preload) as watcher:
        variation = Variation(environment=variables, watch_files=watch_files or slot is not None)
        outcome = replay(script.request, watcher, variation)
    failure = outcome.trace.failure
    failed = failure is not None and failure.kind not in ("skipped", "starts-workers")
    show_output(outcome.output, verbose=script.options.verbose, failed=failed)
    if slot:
        remember(slot, outcome.trace, began)
    if not script.request.relocation:  # An earlier revision cannot be mended.
        tell_of_outdated_lean(outcome.trace)
    return outcome.trace


def _recalled(slot: Slot) -> Trace | None:
    from importweight.capture.process.system import system

    entry = recall(slot)
    if entry is None:
        return None
    tell_of_outdated_lean(entry.trace)
    return replace(entry.trace, machine=system.read_machine())
