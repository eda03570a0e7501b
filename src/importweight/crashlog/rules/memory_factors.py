"""What may have made workers expensive. A log can suggest these only once memory has run out."""

from collections.abc import Iterator

from importweight.crashlog.reader.log import Log
from importweight.crashlog.rules import signs
from importweight.crashlog.rules.suspicion import Suspicion
from importweight.model.explanation import Step
from importweight.model.wording import series

_SWITCHES = {
    ("transformers", "tensorflow"): "`USE_TF=0` (transformers before 5)",
    ("transformers", "jax"): "`USE_FLAX=0` (transformers before 5)",
    ("transformers", "flax"): "`USE_FLAX=0` (transformers before 5)",
    ("datasets", "tensorflow"): "`USE_TF=0`",
    ("datasets", "jax"): "`USE_JAX=0`",
}


def find(log: Log, chain: tuple[Step, ...], memory: Suspicion) -> Iterator[Suspicion]:
    yield from _optional_backend(chain, memory)
    yield from _deferrable_import(chain, memory)
    yield from _writable_sections(log)
    yield from _worker_respawn(log)
    yield from _copy_on_read(log)


def _optional_backend(chain: tuple[Step, ...], memory: Suspicion) -> Iterator[Suspicion]:
    for step in chain:
        if switch := _SWITCHES.get((step.importer or "", step.module)):
            cause = f"{step.importer} loads {step.module} in each worker just because it is there."
            cure = f"If the job does not use {step.module}, set {switch}."
            yield Suspicion("optional-backend", "likely", cause, cure, (), memory.frame)


def _deferrable_import(chain: tuple[Step, ...], memory: Suspicion) -> Iterator[Suspicion]:
    # Whatever else a DataLoader's worker can do without, it needs these.
    if chain and memory.frame and chain[0].module not in ("torch", "numpy"):
        importers = {step.importer for step in chain}
        ends = [step.module for step in chain[1:] if step.module not in importers]
        behind = f", and through it {series(ends)}" if ends else ""
        cause = f"This line makes each worker import {chain[0].module}{behind}."
        cure = "If only the parent uses it, import it inside the function that does."
        yield Suspicion("deferrable-import", "possible", cause, cure, (), memory.frame)


def _writable_sections(log: Log) -> Iterator[Suspicion]:
    for failure in filter(signs.paging_file_full, log.failures):
        if failure.says("lib/?(cu[a-z]{2}|torch_cuda|caffe2)[a-z0-9]{0,40}[.]dll"):
            yield Suspicion(
                "writable-sections",
                "possible",
                "Windows charges every process for a DLL's writable sections, and older CUDA "
                "libraries keep their GPU code in one.",
                "If torch was built for CUDA before 11.7, install a build for 11.7 or newer.",
                (failure.quote,),
            )


def _worker_respawn(log: Log) -> Iterator[Suspicion]:
    epochs = {found[1]: found for found in log.transcript.matches(r"(?i)epoch[ :\[=]{1,3}(\d+)")}
    if len(epochs) > 1 and any(failure.stack.starting for failure in log.failures):
        yield Suspicion(
            "worker-respawn",
            "possible",
            "Workers were starting after the first epoch, so they import everything each epoch.",
            "Pass `persistent_workers=True`. Workers of all loaders then stay alive together.",
            (log.transcript.quote_at(list(epochs.values())[-1]),),
        )


def _copy_on_read(log: Log) -> Iterator[Suspicion]:
    processes = log.processes
    killed = processes.ended("killed")
    if killed and processes.parallel and processes.start_method != "spawn":
        yield Suspicion(
            "copy-on-read",
            "possible",
            "If memory grew through the epoch: a forked worker that reads a large list or dict "
            "copies its pages.",
            "Keep such data in one NumPy array or buffer.",
            (killed,),
        )
