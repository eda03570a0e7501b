"""Find where the user sets a number of workers: in their code, a flag or a configuration file.

The search starts at the argument of the loader or pool. It follows that value out through the
libraries' functions that were running, and then through the user's files.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from importweight.source import value_flow as flow
from importweight.source.parsing import Function, Parsed, is_guard, last_name

_CONFIGURATIONS = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg")
_LARGEST_CONFIGURATION = 1 << 20
_MOST_LISTED = 5000  # At each depth, since a project may hold its data.


@dataclass(frozen=True)
class CallingFrame:
    source: Parsed
    line: int
    is_own: bool

    def around(self) -> list[ast.stmt]:
        """The statements that hold the line, outermost first."""
        found = (node for node in ast.walk(self.source.tree) if isinstance(node, ast.stmt))
        return [each for each in found if each.lineno <= self.line <= (each.end_lineno or 0)]

    def function(self) -> Function | None:
        return next((each for each in reversed(self.around()) if isinstance(each, Function)), None)

    def constructor(self) -> tuple[str, Function] | None:
        """In a method, the name of its class and that class's `__init__`."""
        for owner in reversed(self.around()):
            for each in owner.body if isinstance(owner, ast.ClassDef) else ():
                if isinstance(each, Function) and each.name == "__init__":
                    return getattr(owner, "name", ""), each
        return None


@dataclass(frozen=True)
class CountSetting:
    before_number: str
    """As the user writes it, such as `workers=`, `--workers ` or `num_workers: `."""
    file: str | None = None
    line: int | None = None
    """Both are None for the command line."""
    value: int | None = None
    is_at_top_level: bool = False
    """True if a worker runs that line as it imports the file."""
    factor: int = 1
    """Some code on the way multiplies it by this."""
    is_always_multiplied: bool = False


@dataclass(frozen=True)
class Surroundings:
    """Where else the user may have written the number."""

    own_files: Sequence[Parsed]
    words: Sequence[str]
    directory: Path


def find_count_setting(
    argument: str, count: int, callers: Sequence[CallingFrame], surroundings: Surroundings
) -> CountSetting | None:
    """`callers` were making the loader or starting the workers, the innermost first.

    Without an `argument`, the number is that of the rounds of a loop.
    """
    trail = _Trail([argument] if argument else _loop_sources(callers), _signatures(callers))
    callee: Function | None = None
    for caller in callers:
        if caller.is_own:
            search = _OwnSearch(count, callers, trail.signatures, surroundings)
            at = (caller.source.file, caller.line)
            found = search.find(trail.names) or trail.unset(*at)
            always = trail.is_always_multiplied
            return found and replace(found, factor=trail.factor, is_always_multiplied=always)
        trail.follow(caller, callee)
        callee = caller.function()
    return None


def _loop_sources(callers: Sequence[CallingFrame]) -> list[str]:
    for caller in callers:
        for each in reversed(caller.around()):
            if isinstance(each, ast.For):
                return flow.sources(each.iter)
    return []


def _signatures(callers: Sequence[CallingFrame]) -> dict[str, list[str]]:
    found = {}
    for caller in callers:
        if function := caller.function():
            found[function.name] = flow.parameters(function)
        if constructor := caller.constructor():
            name, function = constructor
            found[name] = flow.parameters(function)
    return found


class _Trail:
    """The names under which the number may have reached the libraries' code, the nearest first."""

    def __init__(self, names: list[str], signatures: flow.Signatures) -> None:
        self.names, self.signatures = names, signatures
        self.factor, self.is_always_multiplied = 1, False
        self.only_name = names[0] if len(names) == 1 else ""
        """The latest name that was the only source of the one before it."""

    def follow(self, caller: CallingFrame, callee: Function | None) -> None:
        function, constructor = caller.function(), caller.constructor()
        if function is None:
            return
        self._follow_in(function, list(self._unnamed_call(caller, callee)))
        if constructor and constructor[1] is not function:
            self._follow_in(constructor[1], [])

    def _unnamed_call(
        self, caller: CallingFrame, callee: Function | None
    ) -> Iterator[flow.Handover]:
        """A class that is called through a variable is known by the function that then ran."""
        calls = [each for each in ast.walk(caller.around()[-1]) if isinstance(each, ast.Call)]
        if callee and calls and not any(last_name(c.func) in self.signatures for c in calls):
            yield from flow.by_position(calls[0], flow.parameters(callee))

    def _follow_in(self, function: Function, more: list[flow.Handover]) -> None:
        handovers = [*flow.handovers(function, self.signatures), *more]
        given = {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
        names, still_open = list(self.names), []
        for name in names:
            found = [each for each in handovers if each.name == name and flow.sources(each.value)]
            sources = list(dict.fromkeys(s for each in found for s in flow.sources(each.value)))
            self.factor = max([self.factor, *(flow.factor(each.value) for each in found)])
            self.is_always_multiplied |= any(flow.is_always_multiplied(e.value) for e in found)
            names += [each for each in sources if each not in names]
            # A parameter may keep what it was given, whatever else is assigned to it.
            if not found or name in sources or name in given:
                still_open.append(name)
            if len(sources) == 1:
                self.only_name = sources[0]
        self.names = still_open

    def unset(self, file: str, line: int) -> CountSetting | None:
        """The user has left the number to the library."""
        is_known = self.only_name in self.names and not self.only_name.startswith("_")
        return CountSetting(f"{self.only_name}=", file, line) if is_known else None


class _OwnSearch:
    def __init__(
        self,
        count: int,
        callers: Sequence[CallingFrame],
        signatures: flow.Signatures,
        surroundings: Surroundings,
    ) -> None:
        self.count, self.surroundings = count, surroundings
        own = [each for each in callers if each.is_own]
        self.files = {
            each.file: each for each in (*(c.source for c in own), *surroundings.own_files)
        }
        self.at_calls = [
            (caller.source.file, handover)
            for caller in own
            for statement in caller.around()[-1:]
            for handover in flow.handovers(statement, signatures)
            if handover.value.lineno < _body_line(statement)
        ]
        functions = [(caller.source.file, caller.function()) for caller in own]
        self.elsewhere = [
            *((file, h) for file, f in functions if f for h in flow.handovers(f, signatures)),
            *(
                (file, handover)
                for file, source in self.files.items()
                for handover in flow.handovers(source.tree, signatures)
            ),
            *((file, h) for file, f in functions if f for h in flow.defaults(f)),
        ]

    def find(self, starts: list[str]) -> CountSetting | None:
        """Where no number turns up, as with `os.cpu_count()`, the first line that hands it on."""
        names, first = list(starts), None
        for name in names:
            for found in self._places(name):
                if isinstance(found, CountSetting):
                    return found
                file, handover = found
                value = flow.number(handover.value)
                line = handover.value.lineno
                around = CallingFrame(self.files[file], line, is_own=True).around()
                is_later = any(isinstance(each, Function) or is_guard(each) for each in around)
                setting = CountSetting(f"{name}=", file, line, value, not is_later)
                if value is not None and self._is_possible(value):
                    return setting
                if value is None:
                    first = first or setting
                    sources = flow.sources(handover.value)
                    names += [each for each in sources if each not in names]
                    if name not in sources:
                        break
        return first

    def _is_possible(self, value: int) -> bool:
        """A library may multiply the number, or limit it to that of the CPUs."""
        return value > 0 and (self.count % value == 0 or value > self.count)

    def _places(self, name: str) -> Iterator[CountSetting | tuple[str, flow.Handover]]:
        """What overrides comes before what it overrides."""
        yield from (each for each in self.at_calls if each[1].name == name)
        yield from self._on_command_line(name)
        yield from self._in_configurations(name, self._named_files())
        yield from self._declared_flags(name)
        yield from (each for each in self.elsewhere if each[1].name == name)
        unnamed = list(self._in_configurations(name, self._project_files()))
        yield from unnamed if len(unnamed) == 1 else ()

    def _on_command_line(self, name: str) -> Iterator[CountSetting]:
        spelled = name.replace("_", "[-_]")
        pattern = rf"(?<!\S)((?:\S*[.+]|--?)?{spelled}[= ])(\d+)(?!\S)"
        for before, value in re.findall(pattern, " ".join(self.surroundings.words)):
            yield CountSetting(before, value=int(value))

    def _declared_flags(self, name: str) -> Iterator[CountSetting]:
        """As argparse and click declare them."""
        for source in self.files.values():
            for call in (each for each in ast.walk(source.tree) if isinstance(each, ast.Call)):
                texts = [each.value for each in call.args if isinstance(each, ast.Constant)]
                flags = [each for each in texts if isinstance(each, str) and each[:2] == "--"]
                names = [flag[2:].replace("-", "_") for flag in flags]
                names += [getattr(k.value, "value", "") for k in call.keywords if k.arg == "dest"]
                if flags and name in names:
                    yield CountSetting(f"{flags[0]} ")

    def _named_files(self) -> Iterator[Path]:
        directory = self.surroundings.directory
        return (directory / word.rpartition("=")[2] for word in self.surroundings.words)

    def _project_files(self) -> Iterator[Path]:
        for pattern in ("*", "[!.]*/*", "[!.]*/*/*"):
            yield from islice(self.surroundings.directory.glob(pattern), _MOST_LISTED)

    def _in_configurations(self, name: str, paths: Iterator[Path]) -> Iterator[CountSetting]:
        pattern = re.compile(rf"""((?<![\w"'])["']?{re.escape(name)}["']?\s*[:=]\s*)(\d+)\b""")
        directory = self.surroundings.directory
        for path in paths:
            file = path.relative_to(directory) if path.is_relative_to(directory) else path
            for line, text in enumerate(_configuration(path).splitlines(), 1):
                for before, value in pattern.findall(text.partition("#")[0]):
                    if self._is_possible(int(value)):
                        yield CountSetting(before, file.as_posix(), line, int(value))


def _body_line(statement: ast.stmt) -> float:
    """Where the block of a `for` or `with` begins, which is not part of the call."""
    body = getattr(statement, "body", None)
    return max(body[0].lineno, statement.lineno + 1) if body else float("inf")


def _configuration(path: Path) -> str:
    try:
        is_one = path.suffix in _CONFIGURATIONS and path.stat().st_size < _LARGEST_CONFIGURATION
        return path.read_text(encoding="utf-8", errors="replace") if is_one else ""
    except OSError:
        return ""
