"""What a log shows of the job's processes: its script, its workers, and how they ended."""

import re
from typing import Literal

from msgspec import Struct

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.frames import LoggedFrame, is_cell
from importweight.crashlog.reader.script import find_script
from importweight.crashlog.reader.stacks import STARTS, WORKER_LIBRARIES, Stack
from importweight.crashlog.reader.transcript import Transcript, folded
from importweight.model.explanation import Quote

Ending = Literal["killed", "bus", "crash", "stopped"]

_STATED = (
    r"(?i)(?:workers?|n_jobs|num_proc|processes)['\"]? ?[=:] ?(\d{1,4})(?![\d.]\d)\b"
    r"|--[\w-]{0,24}workers[= ](\d{1,4})\b"
    r"|\b(\d{1,4}) (?:concurrent |dataloader )?worker(?:s| processes)\b(?! \(tasks| crashed)"
    r"|Pool(?:Executor)?\((\d{1,4})[,)]"
)
_SIGNAL_IN_WORDS = (
    r"killed by signal: (\w+)|exit codes of the workers are \{(?:EXIT\(\d+\), )*(\w+)"
    r"|(?:terminated with signal|was sent|exited prematurely: signal \d+|Signal \d+) \(?(SIG\w+)"
    r"|(?i:exit ?codes?|exit status|return ?code) {0,4}[:=]? ?\[?(-\d+|32212\d{5}|13[579])\b"
    r"|Fatal Python error: (Segmentation|Bus|Aborted)"
    r"|(segmentation|bus) (?:fault|error) encountered in worker"
)
_KILLED_IN_SHELL = (
    r"^(?:.{0,80} \d+ +)?(Killed)(?:: 9|$|  )|(?:zsh:|\[\d+\][ +\d]{1,16}) (killed)  "
)
_SIGNAL = f"{folded(_SIGNAL_IN_WORDS)}|{_KILLED_IN_SHELL}"
_ENDINGS: dict[Ending, tuple[str, ...]] = {
    "killed": ("killed", "sigkill", "-9", "137"),
    "bus": ("bus", "sigbus", "-7", "135"),
    "stopped": ("terminated", "sigterm", "-15", "interrupt", "sigint", "-2", "hangup", "sighup"),
}
# The paths of Windows and macOS, and of libraries that never fork.
_ALWAYS_SPAWNS = r"(?m)^[A-Za-z]:/|^/Users/|Python\.framework|popen_spawn|loky|joblib"
_SPAWNED_NAMES = r"(?:Spawn|ForkServer|Loky)(?:PoolWorker|Process)-\d|mp_main"
_PYTHON_3_14_ON = r"python3\.(?:1[4-9]|[2-9]\d)"
_WORKER_WORDS = (
    r"DataLoader worker|(?:Pool|Loky)(?:Worker|Process)-\d|Process \w*Process-\d|LokyBackend"
    r"|encountered in worker|leaked semaphore|ChildFailedError|(?i:worker (?:process|\(pid|exited))"
    r"|in the process pool|distributed\.nanny|KilledWorker|Workers \(tasks"
    r"|node running low on memory|[Bb]ackground worker"
)


class Exit(Struct, frozen=True):
    ending: Ending
    quote: Quote


class LoggedJob(Struct, frozen=True):
    script: str | None
    """As short as the log spells it."""
    arguments: tuple[str, ...]
    root: str | None
    """The script's folder, with `/`, where the log has its absolute path."""
    caller: LoggedFrame | None
    """The parent's line that started the workers or waited for them."""
    workers: int | None
    workers_source: Literal["stated", "failed"] | None
    parallel: bool
    """Whether anything shows that the job had workers running."""
    start_method: Literal["spawn", "fork"] | None
    """`spawn` stands for `forkserver` too: neither copies the parent."""
    new_default: bool
    """Whether workers may have come from `forkserver` because Python 3.14 made it the default."""
    interactive: bool
    exits: tuple[Exit, ...]

    def ended(self, ending: Ending) -> Quote | None:
        return next((exit.quote for exit in self.exits if exit.ending == ending), None)


def read_processes(failures: list[LoggedError], transcript: Transcript) -> LoggedJob:
    stacks = list({id(failure.stack): failure.stack for failure in failures}.values())
    paths = "\n".join({frame.path for stack in stacks for frame in stack.frames})
    script = find_script(stacks, transcript)
    workers, source = _count(stacks, transcript)
    interactive = any(is_cell(frame) for stack in stacks for frame in stack.frames)
    return LoggedJob(
        script=None if interactive else script.file,
        arguments=script.arguments,
        root=script.folder,
        caller=_caller(failures),
        workers=workers,
        workers_source=source,
        parallel=_had_workers(stacks, paths, transcript),
        start_method=_start_method(stacks, paths, transcript),
        new_default=_has_new_default(stacks, paths, transcript),
        interactive=interactive,
        exits=_exits(transcript),
    )


def _had_workers(stacks: list[Stack], paths: str, transcript: Transcript) -> bool:
    # Where the heads of the tracebacks are lost, their tangle still shows several processes.
    if any(stack.tangled and not stack.whole for stack in stacks):
        return True
    return bool(WORKER_LIBRARIES.search(paths) or transcript.says(_WORKER_WORDS))


def _caller(failures: list[LoggedError]) -> LoggedFrame | None:
    for failure in reversed(failures):
        stack = failure.stack
        in_parent = stack.handling_workers and not stack.in_worker
        if in_parent and stack.own and failure.kind != "KeyboardInterrupt":
            return stack.own
    return None


def _count(
    stacks: list[Stack], transcript: Transcript
) -> tuple[int | None, Literal["stated", "failed"] | None]:
    # torch lists the ids of the workers that it found dead.
    lists = transcript.matches(r"worker \(pid\(s\) ([\d, ]{1,4000})\)")
    listed = max((found[1].count(",") + 1 for found in lists), default=0)
    stated = _last_stated_count(transcript)
    if stated and stated >= listed:
        return stated, "stated"
    names = {found[1] for found in transcript.matches(r"Process ([A-Za-z]{1,30}-\d{1,6}):")}
    failed = max(listed, len(names))
    if listed <= 1:  # A list is of one loader, and the tracebacks may be of several.
        failed = max(failed, _count_failed_starts(stacks))
    return (failed, "failed") if failed else (None, None)


def _last_stated_count(transcript: Transcript) -> int:
    numbers = [int(found[found.lastindex or 0]) for found in transcript.matches(_STATED)]
    # Advice to try zero workers is part of several error messages.
    return next((number for number in reversed(numbers) if number), 0)


def _count_failed_starts(stacks: list[Stack]) -> int:
    if any(stack.tangled for stack in stacks):  # Each worker prints this frame once.
        return sum(frame.function == "spawnmain" for stack in stacks for frame in stack.frames)
    return len({stack.frames[0].quote for stack in stacks if stack.find(STARTS)})


def _start_method(
    stacks: list[Stack], paths: str, transcript: Transcript
) -> Literal["spawn", "fork"] | None:
    if transcript.find(r"Fork(?:PoolWorker|Process)-\d"):
        return "fork"
    shows_spawning = any(stack.find(STARTS) for stack in stacks) or transcript.find(_SPAWNED_NAMES)
    if shows_spawning or re.search(_ALWAYS_SPAWNS, paths) or re.search(_PYTHON_3_14_ON, paths):
        return "spawn"
    return None


def _has_new_default(stacks: list[Stack], paths: str, transcript: Transcript) -> bool:
    if not re.search(_PYTHON_3_14_ON, paths) or re.search(f"{_ALWAYS_SPAWNS}|billiard", paths):
        return False
    # A method that was asked for by name shows in the frames or in the workers' names.
    if any("spawnmain" in stack.by_function for stack in stacks):
        return False
    return not transcript.find(r"(?:Spawn|Fork)(?:PoolWorker|Process)-\d|ForkServerProcess-\d")


def _exits(transcript: Transcript) -> tuple[Exit, ...]:
    """The first of each kind."""
    exits: dict[Ending, Exit] = {}
    for found in transcript.matches(_SIGNAL):
        word = found[found.lastindex or 0].lower()
        if word == "exit":  # That is how joblib lists a worker that ended by itself.
            continue
        ending: Ending = next((key for key, words in _ENDINGS.items() if word in words), "crash")
        exits.setdefault(ending, Exit(ending, transcript.quote_at(found)))
    return tuple(exits.values())
