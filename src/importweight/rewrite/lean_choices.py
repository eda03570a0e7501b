"""The text of a project's lean_workers.ini. `lean_workers.py` holds the code that reads it."""

import ast
import configparser
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path
from typing import Self

from importweight.lean import lean_workers
from importweight.model.errors import UsageError
from importweight.model.experiment import ImportKey
from importweight.model.lean import CHOICES_FILE, LEAN_FILE, Cure, is_first_version
from importweight.model.trace import SCRIPT, Distribution
from importweight.source.parsing import dotted

Sections = dict[str, dict[str, str]]

_HEAD = """\
# What lean_workers.py does for this project's workers. Commit both files.

# Set a cure to off to do without it.
[cures]
imports = on
threads = on
data = on
start = on

# To have workers always make an import, copy its line from a `skip` list to here, and
# run `importweight lean --write` again.
[keep]
imports =
"""
_CHOSEN = "# --- `importweight lean --write` replaces all that follows. ---"
_TRIED = "# --- What was tried. If the job no longer matches, workers make all their imports. ---"
_WIDTH = 84


@dataclass(frozen=True)
class WatchedFile:
    """A file that the trial relied on. Its parts are named as `lean_workers.outline` does."""

    data: bytes
    at_import: frozenset[str] = frozenset([lean_workers.TOP_LEVEL])
    """The parts that must not change at all."""
    parents: frozenset[str] = frozenset("*")
    """The functions that only the parent runs, which may use anything. `*` stands for all."""


@dataclass(frozen=True)
class TriedWorkers:
    """What a trial found for one group of workers."""

    script: str
    kind: str
    runs: str
    place: str = ""
    count: int = 1
    about: str = ""
    sent: frozenset[str] = frozenset()
    cures: frozenset[Cure] = frozenset()
    cuts: Mapping[ImportKey, list[str]] = field(default_factory=dict)
    unloaded: frozenset[str] = frozenset()
    files: Mapping[str, WatchedFile] = field(default_factory=dict)
    """By module."""
    unsafe: frozenset[str] = frozenset()
    """The names through which edited work could come to something that is skipped."""
    versions: tuple[Distribution, ...] = ()
    packages: frozenset[str] = frozenset()
    """Those that the job had outside the standard library, and the parts of the `files`."""
    missing: frozenset[str] = frozenset()
    """The packages that a plain worker looked for, and did not find."""

    def orders(self) -> dict[str, object]:
        """What lean_workers.py would tell such a worker. A trial so proves what is written."""
        group = lean_workers.WorkerGroup(self.sections("any", []), "any")
        return group.orders(self.count)

    def sections(self, name: str, pins: list[str]) -> Sections:
        skip = [spell_import(key, self.script) for key in self.cuts]
        loads = [f"{n}: {' '.join(each)}" for n, each in enumerate(self.cuts.values(), 1) if each]
        chosen = {"about": self.about, "cures": " ".join(sorted(self.cures)), "skip": _rows(skip)}
        tried = {
            "script": self.script,
            "kind": self.kind,
            "runs": self.runs,
            "place": self.place,
            "workers": str(self.count),
            "sent": _wrapped(self.sent),
        }
        if skip:
            # A module cannot load before its package, so the package stands for it.
            outermost = (m for m in self.unloaded if m.rpartition(".")[0] not in self.unloaded)
            tried |= {
                "lists": lean_workers.checksum(*skip, *pins),
                "load": _rows(loads),
                "unloaded": _wrapped(outermost),
                "versions": _rows(f"{d.package} {d.name} {d.version}" for d in self.versions),
                "packages": _wrapped(self.packages),
                "missing": _wrapped(self.missing),
                "unsafe": _wrapped(self.unsafe),
                "files": _rows(
                    _file_row(m, self.files[m], self.unsafe) for m in sorted(self.files)
                ),
            }
        return {name: chosen, f"tried {name}": tried}


def spell_import(key: ImportKey, script: str) -> str:
    statement = f"from {key.module} import {key.name}" if key.name else f"import {key.module}"
    return f"{script if key.holder == SCRIPT else key.holder}: {statement}"


def _file_row(module: str, file: WatchedFile, unsafe: frozenset[str]) -> str:
    at_import, parents = sorted(file.at_import), sorted(file.parents)
    try:
        code = lean_workers.outline(file.data)
        imported = lean_workers.import_fingerprint(code, at_import)
        worked = lean_workers.work_fingerprint(code, set(unsafe), parents)
    except (SyntaxError, ValueError):  # It is newer than our Python, so any edit counts.
        imported = worked = "unknown"
    name, text = (
        "__main__" if module == SCRIPT else module,
        lean_workers.text_fingerprint(file.data),
    )
    return " ".join([name, text, imported, worked, "|", *at_import, "|", *parents])


def _rows(rows: Iterable[str]) -> str:
    return "".join(f"\n{row}" for row in rows)


def _wrapped(words: Iterable[str]) -> str:
    text = " ".join(sorted(words))
    return _rows(textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False))


@dataclass(frozen=True)
class Choices:
    head: str = _HEAD
    """The user's part of the file, as they wrote it."""
    groups: Sections = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Those of a project, with the pins of a lean_workers.py of the first version."""
        path = folder / CHOICES_FILE
        try:
            text = path.read_text(encoding="utf-8-sig") if path.exists() else _HEAD + _CHOSEN
            sections = lean_workers.read_choices(text)
        except (OSError, ValueError, configparser.Error) as error:
            reason = " ".join(str(error).split())
            raise UsageError(f"Cannot read {path} ({reason}). Mend it, or delete it.") from None
        if _CHOSEN not in text:
            raise UsageError(f"{path} lacks the line `{_CHOSEN}`. Put it back, or delete the file.")
        groups = {n: each for n, each in sections.items() if n not in ("cures", "keep")}
        choices = cls(text.partition(_CHOSEN)[0].rstrip() + "\n", groups)
        choices = choices._with_pins(_first_version_pins(folder / LEAN_FILE))
        choices.pinned_imports()  # Refuse a line that is no import now, and not after the trial.
        return choices

    def _with_pins(self, rows: list[str]) -> Self:
        """The list of pins ends the user's part."""
        new = "".join(f"    {row}\n" for row in rows if row.partition("  #")[0] not in self.pins)
        return type(self)(self.head + new, self.groups)

    @property
    def pins(self) -> list[str]:
        keep = lean_workers.read_choices(self.head).get("keep", {})
        return lean_workers.rows(keep.get("imports", ""))

    def is_on(self, cure: str) -> bool:
        return lean_workers.is_on(lean_workers.read_choices(self.head), cure)

    def pinned_imports(self) -> set[str]:
        """Each pin as one line for each name, spelled as `ast.unparse` does."""
        found = set()
        for row in self.pins:
            holder, _, statement = row.partition(":")
            try:
                (node,) = ast.parse(statement.strip()).body
            except (SyntaxError, ValueError):
                node = None
            if not isinstance(node, ast.Import | ast.ImportFrom):
                raise UsageError(
                    f"Cannot read `{row}` under [keep] in {CHOICES_FILE}. Write it as in "
                    "`data: import cv2`."
                )
            for alias in list(node.names):
                node.names = [alias]
                found.add(f"{holder.strip()}: {ast.unparse(node)}")
        return found

    def text(self, script: str, tried: Iterable[TriedWorkers]) -> str:
        """With `tried` in place of that script's groups. Other scripts keep theirs."""
        sections: Sections = {}
        for name, chosen in self.groups.items():
            record = self.groups.get(f"tried {name}")
            if record and record.get("script", "").lower() != script.lower():
                sections |= {name: chosen, f"tried {name}": record}
        for number, each in enumerate(tried, 1):
            sections |= each.sections(f"{script} {number}", self.pins)
        names = [name for name in sections if f"tried {name}" in sections]
        parts = [self.head, f"{_CHOSEN}\n", *(_section(name, sections[name]) for name in names)]
        parts += [f"{_TRIED}\n", *(_section(f"tried {n}", sections[f"tried {n}"]) for n in names)]
        return "\n".join(parts)


def _section(name: str, values: dict[str, str]) -> str:
    lines = [f"[{name}]"]
    for key, value in values.items():
        first, *rest = value.split("\n")
        lines += [f"{key} = {first}".rstrip(), *(f"    {row}" for row in rest)]
    return "\n".join(lines) + "\n"


def _first_version_pins(path: Path) -> list[str]:
    """The entries of its KEEP list as rows of the choices, each with the comment on its line."""
    if not (path.is_file() and is_first_version(data := path.read_bytes())):
        return []
    try:
        text = decode_source(data)
        rows = []
        for entry in _assigned(ast.parse(text), "KEEP").elts:
            holder, statement = ast.literal_eval(entry)
            rest = text.split("\n")[(entry.end_lineno or 1) - 1].encode()[entry.end_col_offset :]
            _, mark, comment = rest.decode().partition("#")
            statement = ast.unparse(ast.parse(statement.strip()))
            rows.append(f"{holder}: {statement}  {mark}{comment}".rstrip())
    except (SyntaxError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise UsageError(
            f"Cannot read the KEEP list of {path} ({error}). Write each entry as in "
            '("data", "import cv2"), or delete the file.'
        ) from None
    return rows


def _assigned(tree: ast.Module, name: str) -> ast.List:
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.List):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if name in map(dotted, targets):
                return node.value
    raise LookupError("there is none")
