"""The user's project: its root, which files are first-party, and where a module's source is."""

import ast
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from importweight.model.lean import LEAN_FILE, MADE_BY
from importweight.model.sizes import KIB
from importweight.source.memo import Answer, Memo
from importweight.source.parsing import ForeignParser, Import, Parsed, statements

LARGE_SOURCE = 512 * KIB
"""Past this much source, syntax trees are not kept, and answers are saved for the next run."""

_INSTALLED = {"site-packages", "dist-packages"}
_IN_PACKAGE = re.compile(r"(.*\bsite-packages(?:[/\\][^/\\]+){2})[/\\]")


class _Location(NamedTuple):
    file: str | None
    """None for a namespace package, and for a module that has no source here."""
    folders: list[str]
    """Where its submodules are looked for."""


class Project:
    """Reads each file once. `overlay` holds edited contents, by first-party file.

    `usual_questions` are asked of a large project's files before their trees are freed.
    """

    def __init__(
        self,
        root: Path,
        search_path: Iterable[str],
        *,
        libraries: Iterable[str] = (),
        builtin: Iterable[str] = (),
        editable: Mapping[str, str] | None = None,
        foreign: ForeignParser | None = None,
        overlay: Mapping[str, bytes] | None = None,
        memo: Memo | None = None,
        usual_questions: Sequence[Callable[[Parsed], object]] = (),
        progress: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._memo = memo or Memo()
        self._usual_questions = usual_questions
        self._progress = progress
        self._bytes_read = 0
        self.root = root
        self.overlay = overlay or {}
        self.search_path = list(search_path)
        self._libraries = tuple(os.path.realpath(each) + os.sep for each in libraries if each)
        self._builtin = set(builtin)
        self._editable = editable or {}
        self._foreign = foreign
        self._parsed: dict[str, Parsed | None] = {}
        self._located: dict[str, _Location] = {}
        self._listing = cache(_listing)
        self._folder = cache(self._first_party_folder)
        self.first_party = cache(self._first_party)
        self.modules_along = cache(self._modules_along)
        self.errors: dict[str, SyntaxError] = {}

    def widen(self, search_path: Iterable[str]) -> None:
        """Use the sys.path that the script really ended with."""
        self.search_path = list(dict.fromkeys([*search_path, *self.search_path]))
        self._located.clear()
        self.first_party.cache_clear()
        self.modules_along.cache_clear()

    def forget(self) -> None:
        """Free the syntax trees now. The caches make a cycle, which would keep them for long."""
        self._parsed.clear()
        self._memo = Memo()
        self.first_party.cache_clear()
        self.modules_along.cache_clear()

    def ask(self, question: Callable[[Parsed], Answer], parsed: Parsed) -> Answer:
        """The answer to a question about this file alone, from an earlier run if it can be."""
        self._progress(f"Reading {parsed.file}")
        return self._memo.ask(question, parsed)

    def save_answers(self) -> None:
        if self._bytes_read > LARGE_SOURCE:
            self._memo.save()

    def relative(self, path: str | Path) -> str | None:
        """The file's name relative to the root, with `/`, if it is first-party."""
        folder, name = os.path.split(path)
        prefix = self._folder(folder) if os.path.isabs(path) else None
        return None if prefix is None else prefix + name

    def _first_party_folder(self, folder: str) -> str | None:
        # An editable install may link a package into site-packages, but nothing deep inside one.
        if (package := _IN_PACKAGE.match(folder)) and self._folder(package[1]) is None:
            return None
        for candidate in (os.path.realpath(folder), os.path.normpath(folder)):
            if not Path(candidate).is_relative_to(self.root):
                continue
            parts = Path(candidate).relative_to(self.root).parts
            if _INSTALLED.intersection(parts) or (candidate + os.sep).startswith(self._libraries):
                return None
            return None if self._is_vendored(parts) else "".join(f"{part}/" for part in parts)
        return None

    def _is_vendored(self, parts: tuple[str, ...]) -> bool:
        """True below a folder that `pip install --target` filled."""
        folders = (self.root.joinpath(*parts[:depth]) for depth in range(1, len(parts) + 1))
        return any(_has_distributions(self._listing(str(folder))) for folder in folders)

    def locate(self, module: str) -> str | None:
        """The source file that importing `module` would run, found without importing anything."""
        return self._locate(module).file

    def is_package(self, module: str) -> bool:
        return bool(self._locate(module).folders)

    def _locate(self, module: str) -> _Location:
        if module not in self._located:
            parent, _, name = module.rpartition(".")
            folders = self._locate(parent).folders if parent else self.search_path
            if module in self._editable:
                folders = [*folders, os.path.dirname(self._editable[module])]
                name = Path(self._editable[module]).stem
            self._located[module] = self._search(name, [] if module in self._builtin else folders)
        return self._located[module]

    def _search(self, name: str, folders: list[str]) -> _Location:
        portions = []
        for folder in folders:
            inside = os.path.join(folder, name)
            if name in self._listing(folder) and "__init__.py" in self._listing(inside):
                return _Location(os.path.join(inside, "__init__.py"), [inside])
            if f"{name}.py" in self._listing(folder):
                return _Location(f"{inside}.py", [])
            if name in self._listing(folder) and os.path.isdir(inside):
                portions.append(inside)
        return _Location(None, portions)

    def read(self, path: str | Path, module: str) -> Parsed | None:
        """None if the file cannot be read, or parsed: then `errors` may say why."""
        file = self.relative(path) or str(path)
        if file not in self._parsed:
            self._parsed[file] = None
            try:
                data = self.overlay[file] if file in self.overlay else Path(path).read_bytes()
                # What our own file does says nothing about the user's workers.
                is_ours = Path(path).name == LEAN_FILE and MADE_BY in data
                kind = _Unread if is_ours else Parsed
                self._parsed[file] = self._opened(
                    kind(Path(path), file, module, data, self._foreign)
                )
            except SyntaxError as error:
                self.errors[file] = error
            except OSError:
                pass
        return self._parsed[file]

    def _opened(self, parsed: Parsed) -> Parsed:
        self.ask(_imported, parsed)  # Raises SyntaxError.
        self._bytes_read += len(parsed.data)
        if self._bytes_read > LARGE_SOURCE:
            for question in self._usual_questions:
                self.ask(question, parsed)
            parsed.release()
        return parsed

    def _first_party(self, module: str) -> Parsed | None:
        path = self.locate(module)
        return self.read(path, module) if path and self.relative(path) else None

    def _modules_along(self, target: str) -> tuple[Parsed, ...]:
        """The first-party modules that importing the dotted name `target` would run."""
        package = target.rpartition(".")[0]
        above = self.modules_along(package) if package else ()
        return (*above, parsed) if (parsed := self.first_party(target)) else above

    def closure(self, starts: Iterable[Parsed], *, later: bool) -> list[Parsed]:
        """All that `starts` import, nearest first; with `later`, also in functions and guards."""
        found = dict.fromkeys(starts)
        pending = deque(found)
        while pending:
            at_import, ever = self.ask(_imported, pending.popleft())
            for target in ever if later else at_import:
                for parsed in self.modules_along(target):
                    if parsed not in found:
                        found[parsed] = None
                        pending.append(parsed)
        return list(found)

    def why_read_only(self, parsed: Parsed) -> str:
        if self.relative(parsed.path) is None:
            return "the file is not part of the project"
        real = parsed.path.resolve()
        if real != self.root / parsed.file and self.relative(real) is None:
            return "the file is a link that leads out of the project"
        return ""


class _Unread(Parsed):
    """A file that is taken to say nothing."""

    @cached_property
    def tree(self) -> ast.Module:
        return ast.Module([], [])


def _imported(parsed: Parsed) -> tuple[list[str], list[str]]:
    """What the file's imports name: those that run at import, and all that ever run."""
    early = (node for node in statements(parsed.tree.body) if isinstance(node, Import))
    at_import, ever = (
        list(dict.fromkeys(target for node in nodes for target in parsed.targets(node)))
        for nodes in (early, parsed.imports)
    )
    return at_import, ever


def _listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except (OSError, ValueError):
        return frozenset()


@cache
def _has_distributions(names: frozenset[str]) -> bool:
    return any(name.endswith(".dist-info") for name in names)
