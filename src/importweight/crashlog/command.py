"""The importweight commands that follow up on what a log suggests."""

from importweight.crashlog.reader.processes import LoggedJob
from importweight.model.findings import Code
from importweight.wording import shell_word

# These show before a worker does any work, so a replay finds them without the job's data.
_AT_IMPORT = (
    "memory-limit",
    "missing-guard",
    "module-level-work",
    "native-threads",
    "worker-timeout",
)


def measuring_command(code: Code, processes: LoggedJob) -> str:
    if code in _AT_IMPORT:
        # That one worker failed says nothing of how many were wanted.
        known = processes.workers_source == "stated" or (processes.workers or 0) > 1
        workers = f" --workers {processes.workers}" if known else ""
        return f"importweight {_script(processes)}{workers}"
    return f"importweight run -- {_job(processes)}"


def lean_command(processes: LoggedJob) -> str:
    return f"importweight lean --write -- {_job(processes)}"


def _job(processes: LoggedJob) -> str:
    return " ".join(["python", _script(processes), *map(shell_word, processes.arguments)])


def _script(processes: LoggedJob) -> str:
    """`SCRIPT` stands for a script that the log does not name."""
    script = processes.script or "SCRIPT"
    return shell_word(f"./{script}" if script.startswith("-") else script)
