"""Say what a measurement could not see of the workers, and how to see it."""

import shutil
import sys
from collections.abc import Collection

from importweight.model.trace import InnerImport, Trace
from importweight.wording import place, series, shell_word

_REASONS = {
    "no-workers": "where the workers are made",
    "unfollowed": "what {place} gives to the workers",
    "by-name": "what {place} loads by its name",
    "library": "what {name} ({place}) sends to the workers that it makes",
    "alternatives": "which Dataset a worker is sent: {candidates}",
}


def unseen(trace: Trace) -> str | None:
    """Words to follow "cannot see". None if the entries are known."""
    if trace.knows_entries:
        return None
    if not trace.doubts:
        return "all that the workers are sent"
    # These two kinds name something, which helps the reader more than a place does.
    doubt = min(trace.doubts, key=lambda each: each.kind not in ("alternatives", "library"))
    names = series([str(entry) for entry in trace.entries if entry.role == "candidate"], 3)
    candidates = " or ".join(names.rsplit(" and ", 1))
    return _REASONS[doubt.kind].format(
        place=place(doubt.file, doubt.line), name=doubt.name, candidates=candidates
    )


def run_command(trace: Trace) -> str:
    """The command that learns the real entries, and saves them for `fix` and `init`."""
    return "" if trace.job else _with_job(trace, "run", "--save", "job.json")


def about_arguments(trace: Trace) -> str:
    """Words to follow `run_command`. A replay needs no arguments, and the real job may."""
    return "" if trace.job or trace.target.args else ", with the job's usual arguments"


def lean_command(trace: Trace) -> str:
    return _with_job(trace, "lean")


def _with_job(trace: Trace, command: str, *flags: str) -> str:
    words = ["importweight", command]
    if trace.python.default_start_method(trace.platform) != "spawn":
        words += ["--start-method", "spawn"]
    words += [*flags, "--"]
    if trace.job:
        words.append(trace.target.label)  # A real job's label is its command, as it was typed.
    else:
        words += map(shell_word, [*_program(trace), *trace.target.args])
    return " ".join(words)


def _program(trace: Trace) -> list[str]:
    """The words that start what was replayed."""
    target, source = trace.target, trace.main_source
    python = trace.python.executable
    if python == shutil.which("python"):
        python = "python"
    if target.module:
        return [python, "-m", target.module]
    is_console_script = source is not None and not source.module
    if not is_console_script:
        return [python, target.label]
    module, _, function = target.label.partition(":")
    if function:
        return [python, "-c", f"import {module}; {module}.{function}()"]
    return [target.label]


def uncounted_imports(trace: Trace, loaded: Collection[str]) -> list[InnerImport]:
    """Those that the entries make behind a branch, of libraries that were not measured."""
    return [
        each
        for each in trace.inner_imports
        if not each.always
        and each.module not in loaded
        and each.module.partition(".")[0] not in sys.stdlib_module_names
    ]
