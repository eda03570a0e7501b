"""Settings, from `[tool.importweight]` in pyproject.toml or the top level of importweight.toml."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from importweight.config.key_depth import refuse_deep_keys
from importweight.config.quantities import parse_percent, parse_size
from importweight.config.typos import name_slip
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.model.sizes import MIB
from importweight.storage.text import read_text

OWN_FILE, PYPROJECT = "importweight.toml", "pyproject.toml"
_LARGEST_FILE = 4 * MIB
_LONGEST_SHOWN_KEY = 80


@dataclass(frozen=True)
class Settings:
    """For one script. Paths are relative to the folder of the settings file."""

    script: str | None = None
    module: str | None = None
    args: tuple[str, ...] = ()
    entries: tuple[str, ...] = ()
    python: str | None = None
    timeout: float | None = None
    workers: int | None = None
    ranks: int | None = None
    metric: Metric | None = None
    max_worker: int | None = None
    max_total: int | None = None
    max_growth: float | None = None
    """In percent."""
    forbid: tuple[str, ...] = ()

    @property
    def has_budget(self) -> bool:
        limits = (self.max_worker, self.max_total, self.max_growth)
        return bool(self.forbid) or any(limit is not None for limit in limits)


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    shared: Settings
    scripts: tuple[Settings, ...]
    top_names_script: bool = False
    """If so, what is shared was written for that script, and only stands in for the others."""

    def of(self, script: Path | None, module: str | None) -> Settings | None:
        """The settings that name this script or module."""
        for each in self.scripts:
            if module and each.module == module:
                return each
            if script and each.script and (self.path.parent / each.script).resolve() == script:
                return each
        return None


def find_settings(start: Path) -> SettingsFile | None:
    """The nearest settings from `start` up, but none from beyond its repository."""
    for folder in (start, *start.parents):
        for path in (folder / OWN_FILE, folder / PYPROJECT):
            if os.path.isfile(path) and (found := load_settings(path)):
                return found
        if os.path.exists(folder / ".git"):
            break
    return None


def load_settings(path: Path) -> SettingsFile | None:
    """None for a pyproject.toml that says nothing about importweight."""
    if path.name == PYPROJECT and not _mentions_us(path):
        return None
    return parse_settings(read_text(path).content, path)


def parse_settings(text: str, path: Path) -> SettingsFile | None:
    refuse_deep_keys(text, path)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = name_slip(text, str(error))
        raise UsageError(f"{path} is not valid TOML: {error}. {hint}") from None
    table = _our_table(document, path)
    if table is None:
        return None
    try:
        return _read_file(path, table)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _our_table(document: dict[str, Any], path: Path) -> object:
    tools = document.get("tool")
    table = tools.get("importweight") if isinstance(tools, dict) else None
    if path.name == PYPROJECT:
        return table
    # Our own file may be a copy of that table with its heading. Beside other keys, the heading
    # is reported as an unknown setting, so that neither half is silently ignored.
    is_only_that_table = table is not None and len(document) == 1
    return table if is_only_that_table else document


def _mentions_us(path: Path) -> bool:
    """Someone else's broken pyproject.toml is not our error."""
    try:
        with path.open("rb") as file:
            return b"importweight" in file.read(_LARGEST_FILE).replace(b"\0", b"")
    except OSError:
        return False


def _read_file(path: Path, table: object) -> SettingsFile:
    if not isinstance(table, dict):
        raise UsageError("importweight must be a table: start it with [tool.importweight].")
    tables = table.pop("scripts", [])
    if not (isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
        raise UsageError("scripts must be tables: start each with [[tool.importweight.scripts]].")
    top = override(Settings(), table)
    top_names_script = bool(top.script or top.module)
    shared = top
    if top_names_script:  # Its arguments and entries would mislead about another script.
        shared = replace(top, script=None, module=None, args=(), entries=())
    scripts = [override(shared, each) for each in tables]
    if not all(each.script or each.module for each in scripts):
        raise UsageError('a table of scripts names no script. Add script = "train.py" to it.')
    if top_names_script:
        scripts.insert(0, top)
    return SettingsFile(path, shared, tuple(scripts), top_names_script)


def override(base: Settings, table: Mapping[str, object]) -> Settings:
    """`table` is spelt as in a settings file. A value of None changes nothing."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in _READERS:
            shown = key[:_LONGEST_SHOWN_KEY]
            raise UsageError(f"there is no setting {shown}. {_instead_of(shown)}")
        try:
            if value is not None:
                values[key.replace("-", "_")] = _READERS[key](value, key)
        except (ValueError, RecursionError):  # Too long or too deep even to be shown.
            raise UsageError(f"{key} has a value of absurd size. Write it anew.") from None
    settings = replace(base, **values)
    if settings.script and settings.module:
        raise UsageError("one table names both a script and a module. Keep one.")
    return settings


def _instead_of(key: str) -> str:
    if key in ("importweight", "tool"):
        return f"In {OWN_FILE}, write the settings at the top, under no [heading]."
    near = difflib.get_close_matches(key.lower(), [*_READERS, "scripts"], 1, 0.5)
    return f"Did you mean {near[0]}?" if near else f"The settings are {', '.join(_READERS)}."


def _text(value: object, key: str) -> str:
    if not (isinstance(value, str) and value.strip() and "\0" not in value):
        raise UsageError(f"{key} must be text in quotes, not {value!r}.")
    return value


def _path(value: object, key: str) -> str:
    if re.search(r"[\x00-\x1f]", _text(value, key)):
        raise UsageError(f"{key} = {value!r} holds a control character. Write paths with /.")
    return _text(value, key).strip().replace("\\", "/")


def _texts(value: object, key: str) -> tuple[str, ...]:
    if not (isinstance(value, list) and all(isinstance(v, str) and "\0" not in v for v in value)):
        raise UsageError(f'{key} must be a list of texts, as in {key} = ["a", "b"].')
    return tuple(value)


def _modules(value: object, key: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in _texts(value, key))
    for name in names:
        if name.endswith(".py") or not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name):
            raise UsageError(f'{key} takes one module a text, as in ["scipy.stats"], not {name!r}.')
    return names


def _count(value: object, key: str) -> int:
    least = 0 if key == "workers" else 1
    if not re.fullmatch(r"[0-9]{1,6}", str(value).strip()) or int(str(value)) < least:
        raise UsageError(f"{key} must be a whole number from {least} up, not {value!r}.")
    return int(str(value))


def _seconds(value: object, key: str) -> float:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?s?", str(value).strip())
    if found is None or not float(found[1]):
        raise UsageError(f"{key} must be a number of seconds, as in {key} = 300.")
    return float(found[1])


def _metric(value: object, key: str) -> str:
    if value not in ("private", "commit"):
        raise UsageError(f'{key} must be "private" or "commit", not {value!r}.')
    return str(value)


def _size(value: object, key: str) -> int:
    return parse_size(str(value), key)


_READERS: dict[str, Callable[[object, str], object]] = {
    "script": _path,
    "module": _text,
    "args": _texts,
    "entries": _texts,
    "python": _path,
    "timeout": _seconds,
    "workers": _count,
    "ranks": _count,
    "metric": _metric,
    "max-worker": _size,
    "max-total": _size,
    "max-growth": parse_percent,
    "forbid": _modules,
}
