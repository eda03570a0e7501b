"""forkserver-preload: workers could share their libraries, if a fork server imported them."""

import json
from collections.abc import Iterator

from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.graph.preload import Preload, choose_preload
from importweight.model.findings import Finding, Severity
from importweight.model.live import PreloadTrial
from importweight.model.trace import Trace
from importweight.wording import format_size


def find(evidence: Evidence) -> Iterator[Finding]:
    trace = evidence.trace
    preload = choose_preload(trace)
    if preload is None or trace.job is None:
        return
    group, trial = preload.group, trace.job.preload_trial
    if trial and not _has_helped(trial, preload):
        return
    has_server = group.start_method == "forkserver"
    cure = cure_for(
        "forkserver-preload", "" if has_server else "spawn", modules=json.dumps(preload.modules)
    )
    message = (
        f"Each worker imports {format_size(preload.imports.size('private'))} of libraries that "
        f"they could all share. {cure} {_saving(preload, trial)} {_sharing(trace, preload)}"
    )
    saves = (group.worker - trial.worker).for_report() if trial and trial.worker else None
    severity: Severity = "warning" if has_server else "note"
    yield Finding("forkserver-preload", severity, group.file, group.line, message, saves)


def _has_helped(trial: PreloadTrial, preload: Preload) -> bool:
    """The job may fail with it, and a fork server passes over a module that it cannot find."""
    if trial.worker is None:
        return False
    saved = preload.group.worker.size("private") - trial.worker.size("private")
    return 2 * saved >= preload.imports.size("private")


def _saving(preload: Preload, trial: PreloadTrial | None) -> str:
    if trial is None or trial.worker is None:
        return (
            "That saves each worker at most as much, and the fork server holds it once. Run the "
            "job again after the change to measure it."
        )
    before, after = preload.group.worker.size("private"), trial.worker.size("private")
    return (
        f"In a second run with that, a worker took {format_size(after)} in place of "
        f"{format_size(before)}, and the fork server held {format_size(trial.server_bytes)}."
    )


def _sharing(trace: Trace, preload: Preload) -> str:
    """What the workers would have in common that each has for itself today."""
    sentences = [
        "Workers would then share what those imports set up, such as open files and the seeds of "
        "random generators, and would lack any threads that they start."
    ]
    # Python seeds its own generator anew after a fork, and a DataLoader seeds NumPy's too.
    has_numpy_generator = any(module.name == "numpy.random" for module in trace.modules)
    if has_numpy_generator and not preload.group.is_loader:
        sentences.append("All would draw the same `numpy.random` numbers, so seed it in each.")
    if trace.platform == "darwin":
        sentences.append("macOS aborts such a worker if an import has used a system framework.")
    return " ".join(sentences)
