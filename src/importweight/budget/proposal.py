"""A first budget from a measurement, added to the settings without changing what is there."""

import math
import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from importweight.analysis.projection import Question, project
from importweight.budget.settings import (
    OWN_FILE,
    PYPROJECT,
    SettingsFile,
    parse_settings,
    read_text,
)
from importweight.budget.weighing import package_name
from importweight.model.errors import UsageError
from importweight.model.files import write_whole
from importweight.model.sizes import MIB
from importweight.model.trace import ENTRIES, SCRIPT, Trace

HEADROOM = 0.15
_LEAST_HEADROOM = 10 * MIB


def propose_budget(trace: Trace, question: Question) -> dict[str, object]:
    """A total is proposed only for a known number of workers, never for this machine's CPUs."""
    projection = project(trace, question)
    room = max(round(projection.worker_bytes * HEADROOM), _LEAST_HEADROOM)
    values: dict[str, object] = {"entries": entry_names(trace)}
    values["max-worker"] = _rounded_up(projection.worker_bytes + room)
    if projection.workers_source != "cpus":
        values["workers"] = projection.workers
        rooms = room * projection.ranks * (projection.workers + 1)
        total = max(projection.total_bytes + rooms, round(projection.total_bytes * (1 + HEADROOM)))
        values["max-total"] = _rounded_up(total)
    return values


def entry_names(trace: Trace) -> list[str]:
    """As the settings spell them. A local class or function is known by its module alone."""
    # A real worker can be sent an object that no search of the source would find.
    late = {package_name(module.name) for module in trace.modules if module.parent == ENTRIES}
    sent = (each for each in trace.entries if each.role == "payload" and trace.mode == "live")
    entries = [*trace.known_entries, *(each for each in sent if package_name(each.module) in late)]
    names = (entry.module if "<" in (entry.name or "") else str(entry) for entry in entries)
    return list(dict.fromkeys(name.replace(SCRIPT, "__main__") for name in names))


def settings_path(file: SettingsFile | None, root: Path) -> Path:
    if file:
        return file.path
    return root / (PYPROJECT if os.path.isfile(root / PYPROJECT) else OWN_FILE)


def add_settings(path: Path, values: Mapping[str, object]) -> dict[str, object]:
    """Give the script in `values` those settings that it lacks, and return them."""
    text, encoding = read_text(path) if os.path.lexists(path) else ("", "utf-8")
    if os.path.exists(path) and not path.stat().st_mode & stat.S_IWUSR:
        raise UsageError(f"{path} is read-only. Make it writable, and run init again.")
    crlf = "\r\n" in text and text.count("\r\n") == text.count("\n")
    try:
        document = tomlkit.parse(text.replace("\r\n", "\n") if crlf else text)
        added = _add(_our_table(document, path), values, path.parent)
        edited = tomlkit.dumps(document)
        parse_settings(edited, path)
    except (TOMLKitError, UsageError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(
            f"Cannot add settings to {path}: {str(error).rstrip('.')}. Nothing was changed. Mend "
            f"the file, or keep the settings in an {OWN_FILE} beside it."
        ) from None
    if added:
        write_whole(path, (edited.replace("\n", "\r\n") if crlf else edited).encode(encoding))
    return added


def _our_table(document: Any, path: Path) -> Any:
    if path.name != PYPROJECT and "tool" not in document:
        return document
    if "importweight" not in document.get("tool", {}):
        if "tool" not in document:
            document["tool"] = tomlkit.table(is_super_table=True)
        document["tool"]["importweight"] = {}
    return document["tool"]["importweight"]


def _add(top: Any, values: Mapping[str, object], folder: Path) -> dict[str, object]:
    tables = [top, *top.get("scripts", [])]
    table = next((each for each in tables if _is_for(each, values, folder)), None)
    if table is None and not any("script" in each or "module" in each for each in tables):
        table = top
    # What stands beside another script's name was measured for that one.
    inherited = {} if "script" in top or "module" in top else top
    present = {*inherited, *(table or {})}
    added = {k: v for k, v in values.items() if v not in (None, []) and k not in present}
    if table is not None:
        table.update(added)
    elif "scripts" in top:
        top["scripts"].append(added)
    else:
        top["scripts"] = [added]
    return added


def _is_for(table: Any, values: Mapping[str, object], folder: Path) -> bool:
    if "script" in table and values.get("script"):
        names = (str(each["script"]).strip().replace("\\", "/") for each in (table, values))
        return len({os.path.realpath(folder / name) for name in names}) == 1
    return "module" in table and table["module"] == values.get("module")


def _rounded_up(size: int) -> str:
    step = 5 if size < 200 * MIB else 10 if size < 1000 * MIB else 100
    return f"{math.ceil(size / MIB / step) * step} MiB"
