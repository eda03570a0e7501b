"""Add settings to the user's file without changing what is there."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from importweight.config.key_depth import refuse_deep_keys
from importweight.config.settings import OWN_FILE, PYPROJECT, SettingsFile, parse_settings
from importweight.model.errors import UsageError
from importweight.storage.files import write_whole
from importweight.storage.text import read_text


def settings_path(file: SettingsFile | None, root: Path) -> Path:
    if file:
        return file.path
    return root / (PYPROJECT if os.path.isfile(root / PYPROJECT) else OWN_FILE)


def add_settings(path: Path, values: Mapping[str, object]) -> dict[str, object]:
    """Give the script in `values` those settings that it lacks, and return them."""
    text, encoding = read_text(path) if os.path.lexists(path) else ("", "utf-8")
    if os.path.exists(path) and not path.stat().st_mode & stat.S_IWUSR:
        raise UsageError(f"{path} is read-only. Make it writable, and run init again.")
    refuse_deep_keys(text, path)
    # tomlkit ends the lines that it adds with LF, so a file that has only CRLF is edited as LF.
    line_end = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
    try:
        document = tomlkit.parse(text.replace(line_end, "\n"))
        added = _add(_our_table(document, path), values, path.parent)
        edited = tomlkit.dumps(document)
        parse_settings(edited, path)  # Never write what the next command would refuse.
    except (TOMLKitError, UsageError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(
            f"Cannot add settings to {path}: {str(error).rstrip('.')}. Nothing was changed. Mend "
            f"the file, or keep the settings in an {OWN_FILE} beside it."
        ) from None
    if added:
        write_whole(path, edited.replace("\n", line_end).encode(encoding))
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
    table = _table_for(top, values, folder)
    present = set(table or ())
    # What stands beside another script's name was measured for that one, and is not inherited.
    if not _names_a_program(top):
        present.update(top)
    added = {}
    for key, value in values.items():
        if key not in present and value not in (None, []):
            added[key] = value

    if table is not None:
        table.update(added)
    elif "scripts" in top:
        top["scripts"].append(added)
    else:
        top["scripts"] = [added]
    return added


def _table_for(top: Any, values: Mapping[str, object], folder: Path) -> Any:
    """None if the script needs a new table. The first script of a file goes at the top."""
    tables = [top, *top.get("scripts", [])]
    for table in tables:
        if _is_for(table, values, folder):
            return table
    return None if any(map(_names_a_program, tables)) else top


def _names_a_program(table: Any) -> bool:
    return "script" in table or "module" in table


def _is_for(table: Any, values: Mapping[str, object], folder: Path) -> bool:
    if "script" in table and values.get("script"):
        return _real_path(table["script"], folder) == _real_path(values["script"], folder)
    return "module" in table and table["module"] == values.get("module")


def _real_path(script: object, folder: Path) -> str:
    return os.path.realpath(folder / str(script).strip().replace("\\", "/"))
