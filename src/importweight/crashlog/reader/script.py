"""Which script a log comes from, and with what arguments it was started."""

import re
from typing import NamedTuple

from importweight.crashlog.reader.frames import slashed
from importweight.crashlog.reader.stacks import RUNS_SCRIPT, Stack
from importweight.crashlog.reader.transcript import Transcript

_COMMAND = r"(?:python[\d.]{0,5}(?:\.exe)?(?: -[uBO])?) ([\w./\\:-]{1,200}\.py)\b(.{0,400})$"
_WORD = r"""[\w@+=:,./\\-]++|"[\w@+=:,./\\ -]++"|'[\w@+=:,./\\ -]++'"""
_MAIN_MODULE = r"main__' from '([^'\n]{1,300}\.py)'"
_ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/")


class LoggedScript(NamedTuple):
    file: str | None
    """As short as the log spells it."""
    arguments: tuple[str, ...]
    folder: str | None
    """With `/`, where the log has the script's absolute path."""


def find_script(stacks: list[Stack], transcript: Transcript) -> LoggedScript:
    spellings = _spellings(stacks, transcript)
    file = min(spellings, key=len, default=None)
    arguments: tuple[str, ...] = ()
    for typed in transcript.matches(_COMMAND):
        # A log may show other commands too, such as `python setup.py install`.
        if not spellings or _name(typed[1]) == _name(spellings[0]):
            file, arguments = typed[1], _arguments(typed)
            break

    paths = [slashed(spelling) for spelling in spellings]
    for stack in stacks:
        paths += [f.path for f in stack.frames if f.first_party and f.path.endswith(f"/{file}")]
    absolute = next(filter(_ABSOLUTE.match, paths), None)
    return LoggedScript(file, arguments, absolute and absolute.rpartition("/")[0])


def _spellings(stacks: list[Stack], transcript: Transcript) -> list[str]:
    """Of the main script's path, the surest first."""
    in_workers, in_parents = [], []
    for stack in stacks:
        outermost = next((frame for frame in stack.frames if frame.first_party), None)
        if not (outermost and outermost.function == "module" and outermost.path.endswith(".py")):
            continue
        # Without its head, the traceback of an import may begin in any module.
        starts_at_top = stack.whole or not stack.importing
        if stack.find(RUNS_SCRIPT):
            in_workers.append(outermost.file)
        elif starts_at_top and not stack.in_worker:
            in_parents.append(outermost.file)
    in_messages = [found[1].replace("\\\\", "\\") for found in transcript.matches(_MAIN_MODULE)]
    files = [*in_workers, *in_messages, *reversed(in_parents)]
    return [file for file in files if _name(file) == _name(files[0])]


def _name(file: str) -> str:
    return slashed(file).rpartition("/")[2]


def _arguments(typed: re.Match[str]) -> tuple[str, ...]:
    """Nothing, if the words after the script may be prose or mean something to a shell."""
    before = typed.string[max(0, typed.start() - 2) : typed.start()]
    prompted = before.rstrip(" ").endswith((">", "$", "%", "!"))
    if not re.fullmatch(rf"(?: +(?:{_WORD}))*", typed[2]):
        return ()
    words = tuple(word.strip("\"'") for word in re.findall(_WORD, typed[2]))
    return words if prompted or typed[2].startswith(" -") else ()
