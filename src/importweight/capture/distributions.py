"""Which installed distribution, in which version, owns each package of the user's interpreter."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Protocol

from importweight.model.trace import Distribution

_TOP_LEVEL = re.compile(r'\n"?([^/.,"\n]+)')


class _Installed(Protocol):
    def read_text(self, filename: str, /) -> str | None: ...


class Distributions:
    def __init__(self) -> None:
        self._owners: dict[str, dict[str, list[_Installed]]] = {}

    def index(self, search_path: Iterable[str]) -> None:
        """Read the folders' metadata. Slow enough to be worth doing while the job runs."""
        import importlib_metadata

        for folder in set(map(os.path.normpath, search_path)) - set(self._owners):
            owners = self._owners[folder] = defaultdict(list)
            with suppress(OSError, ValueError):
                for distribution in importlib_metadata.distributions(path=[folder]):
                    listed = _read(distribution, "RECORD") or _read(distribution, "top_level.txt")
                    for name in set(_TOP_LEVEL.findall(f"\n{listed}")):
                        owners[name.strip()].append(distribution)

    def of_modules(
        self, files: Mapping[str, str], search_path: Iterable[str]
    ) -> tuple[Distribution, ...]:
        """`files` maps module names to their files."""
        examples: dict[str, str] = {}
        for name, file in files.items():
            examples.setdefault(name.partition(".")[0], file)
        self.index(
            folder
            for folder in map(os.path.normpath, search_path)
            if any(file.startswith(os.path.join(folder, top)) for top, file in examples.items())
        )
        return tuple(filter(None, (self._owner(*example) for example in sorted(examples.items()))))

    def _owner(self, package: str, file: str) -> Distribution | None:
        for folder, owners in self._owners.items():
            if not file.startswith(os.path.join(folder, package)):
                continue
            candidates = owners.get(package, [])
            if len(candidates) > 1:  # A namespace such as `google`.
                relative = file[len(folder) + 1 :].replace(os.sep, "/")
                candidates = [c for c in candidates if relative in _read(c, "RECORD")] or candidates
            for candidate in candidates:
                # The headers alone: parsing the whole file as mail takes ten times as long.
                text = _read(candidate, "METADATA") or _read(candidate, "PKG-INFO")
                name, version = (
                    re.search(f"^{k}: *(\\S+)", text, re.M) for k in ("Name", "Version")
                )
                if name and version:
                    return Distribution(package, name[1], version[1])
        return None


def _read(distribution: _Installed, name: str) -> str:
    try:
        return distribution.read_text(name) or ""
    except (OSError, ValueError):
        return ""
