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
