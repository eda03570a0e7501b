"""What a log shows of the job's processes: its script, its workers, and how they ended."""

import re
from typing import Literal

from msgspec import Struct

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.frames import LoggedFrame, is_cell, slashed
from importweight.crashlog.reader.stacks import RUNS_SCRIPT, STARTS, WORKER_LIBRARIES, Stack
from importweight.crashlog.reader.transcript import Transcript, folded
from importweight.model.explanation import Quote

Ending = Literal["killed", "bus", "crash", "stopped"]

_STATED = (
    r"(?i)(?:workers?|n_jobs|num_proc|processes)['\"]? ?[=:] ?(\d{1,4})(?![\d.]\d)\b"
    r"|--[\w-]{0,24}workers[= ](\d{1,4})\b"
    r"|\b(\d{1,4}) (?:concurrent |dataloader )?worker(?:s| processes)\b(?! \(tasks| crashed)"
    r"|Pool(?:Executor)?\((\d{1,4})[,)]"
)
_COMMAND = r"(?:python[\d.]{0,5}(?:\.exe)?(?: -[uBO])?) ([\w./\\:-]{1,200}\.py)\b(.{0,400})$"
_WORD = r"""[\w@+=:,./\\-]++|"[\w@+=:,./\\ -]++"|'[\w@+=:,./\\ -]++'"""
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
    scripts = _scripts(stacks, transcript)
    script, arguments = _command(scripts, transcript)
    own = [frame.path for stack in stacks for frame in stack.frames if frame.first_party]
    spellings = [*map(slashed, scripts), *(path for path in own if path.endswith(f"/{script}"))]
    absolute = [path for path in spellings if re.match(r"/|~/|[A-Za-z]:/", path)]
    workers, source = _count(stacks, transcript)
    interactive = any(is_cell(frame) for stack in stacks for frame in stack.frames)
    return LoggedJob(
        script=None if interactive else script,
        arguments=arguments,
        root=absolute[0].rpartition("/")[0] if absolute else None,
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
    stacks = (f.stack for f in reversed(failures) if f.kind != "KeyboardInterrupt")
    return next((s.own for s in stacks if s.own and not s.in_worker and s.handling_workers), None)


def _scripts(stacks: list[Stack], transcript: Transcript) -> list[str]:
    """The spellings of the main script, the surest first."""
    in_workers, in_parents = [], []
    for stack in stacks:
        frame = next((frame for frame in stack.frames if frame.first_party), None)
        if frame and frame.function == "module" and frame.path.endswith(".py"):
            if stack.find(RUNS_SCRIPT):
                in_workers.append(frame.file)
            elif not stack.in_worker and (stack.whole or not stack.importing):
                in_parents.append(frame.file)
    named = [found[1] for found in transcript.matches(r"main__' from '([^'\n]{1,300}\.py)'")]
    found = [*in_workers, *(name.replace("\\\\", "\\") for name in named), *in_parents[::-1]]
    return [file for file in found if _name(file) == _name(found[0])]


def _name(file: str) -> str:
    return slashed(file).rpartition("/")[2]


def _command(scripts: list[str], transcript: Transcript) -> tuple[str | None, tuple[str, ...]]:
    for typed in transcript.matches(_COMMAND):
        if not scripts or _name(typed[1]) == _name(scripts[0]):
            return typed[1], _arguments(typed)
    return min(scripts, key=len, default=None), ()


def _arguments(typed: re.Match[str]) -> tuple[str, ...]:
    """Nothing, if the words after the script may be prose or mean something to a shell."""
    before = typed.string[max(0, typed.start() - 2) : typed.start()]
    prompted = before.rstrip(" ").endswith((">", "$", "%", "!"))
    if not re.fullmatch(rf"(?: +(?:{_WORD}))*", typed[2]):
        return ()
    words = tuple(word.strip("\"'") for word in re.findall(_WORD, typed[2]))
    return words if prompted or typed[2].startswith(" -") else ()


def _count(
    stacks: list[Stack], transcript: Transcript
) -> tuple[int | None, Literal["stated", "failed"] | None]:
    lists = transcript.matches(r"worker \(pid\(s\) ([\d, ]{1,4000})\)")
    listed = max((found[1].count(",") + 1 for found in lists), default=0)
    numbers = [int(found[found.lastindex or 0]) for found in transcript.matches(_STATED)]
    # Advice to try zero workers is part of several error messages.
    stated = next((number for number in reversed(numbers) if number), 0)
    if stated and stated >= listed:
        return stated, "stated"
    names = {found[1] for found in transcript.matches(r"Process ([A-Za-z]{1,30}-\d{1,6}):")}
    started = sum(frame.function == "spawnmain" for stack in stacks for frame in stack.frames)
    if not any(stack.tangled for stack in stacks):
        started = len({stack.frames[0].quote for stack in stacks if stack.find(STARTS)})
    failed = max(listed, len(names), 0 if listed > 1 else started)
    return (failed, "failed") if failed else (None, None)


def _start_method(
    stacks: list[Stack], paths: str, transcript: Transcript
) -> Literal["spawn", "fork"] | None:
    if transcript.find(r"Fork(?:PoolWorker|Process)-\d"):
        return "fork"
    if (
        any(stack.find(STARTS) for stack in stacks)
        or transcript.find(r"(?:Spawn|ForkServer|Loky)(?:PoolWorker|Process)-\d|mp_main")
        or re.search(r"(?m)^[A-Za-z]:/|^/Users/|Python\.framework|popen_spawn|loky|joblib", paths)
        or re.search(r"python3\.1[4-9]", paths)
    ):
        return "spawn"
    return None


def _has_new_default(stacks: list[Stack], paths: str, transcript: Transcript) -> bool:
    """Windows and macOS spawned before, and a method that was asked for by name leaves signs."""
    elsewhere = r"(?m)^[A-Za-z]:/|^/Users/|Python\.framework|popen_spawn|loky|joblib|billiard"
    return (
        re.search(r"python3\.(?:1[4-9]|[2-9]\d)", paths) is not None
        and not re.search(elsewhere, paths)
        and not any("spawnmain" in stack.by_function for stack in stacks)
        and not transcript.find(r"(?:Spawn|Fork)(?:PoolWorker|Process)-\d|ForkServerProcess-\d")
    )


def _exits(transcript: Transcript) -> tuple[Exit, ...]:
    exits: dict[Ending, Exit] = {}
    for found in transcript.matches(_SIGNAL):
        word = found[found.lastindex or 0].lower()
        ending: Ending = next((key for key, words in _ENDINGS.items() if word in words), "crash")
        if word != "exit" and ending not in exits:
            exits[ending] = Exit(ending, transcript.quote_at(found))
    return tuple(exits.values())
