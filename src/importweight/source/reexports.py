"""Find the imported names that other files of the project take from a module.

`from train import Trainer` in eval.py works only while train.py imports Trainer at its top. The
worker never loads eval.py, so the whole project is searched.
"""

import ast
import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from importweight.model.facts import Reexport, SourceFile
from importweight.source.parsing import Import, Parsed, last_name, root_name
from importweight.source.project import Project
from importweight.source.project_walk import MOST_FILES, module_name, project_files, read_small
from importweight.source.trees import walk
from importweight.storage.text import decode

_IMPORT_LINE = re.compile(rb"^[ \t]*(?:lazy )?(?:from|import)\b[^\n(]*(?:\([^)]*\))?", re.M)
_WORD = re.compile(rb"[\w\x80-\xff]+")
_NAMED = re.compile(rb"""[."']([\w\x80-\xff]+)(?![\w(])""")  # As `models.net` or "net" name net.py.
_GUARD = re.compile(rb"""== *["']__main__""")
_DOTTED = re.compile(r"[\w.]+[.:]\w+")
_TARGET = re.compile(r"\b(?:_target_|target|class_path):\s*[\"']?([\w.]+)")
_LOOKS_UP_NAMES = re.compile(r"(?<![\w.])(eval|exec|globals|locals|vars)\(|modules\[")
_IMPORTERS = ("import_module", "__import__")
_SUFFIXES = (".py", ".yaml", ".yml")


def find_reexports(
    project: Project, sources: list[SourceFile], script: str | None
) -> tuple[Reexport, ...]:
    offers = _Offers(project, sources, script)
    found: set[Reexport] = set()
    for file, named, line in _dotted_names(project, offers, script):
        for home, name in offers.along(named):
            if home != file:
                found.add(Reexport(home, name, file, line))
    return tuple(sorted(found, key=lambda each: (each.source, each.name, each.file, each.line)))


def _dotted_names(
    project: Project, offers: "_Offers", script: str | None
) -> Iterator[tuple[str, str, int]]:
    """Each that some file of the project may take from another, between that file and its line."""
    paths = list(islice(project_files(project.root, _SUFFIXES), MOST_FILES))
    code = [path for path in paths if path.suffix == ".py"]
    imported = cache(lambda: {word for path in code for word in _import_words(read_small(path))})
    for path in paths:
        if path.suffix != ".py":
            names = _named_in_configuration(path)
        elif offers.may_be_taken_by(path) and (
            parsed := project.read(path, module_name(project, path))
        ):
            # Reading every file's imports is slow, so it is done only where the answer matters.
            is_unimported = _is_script_with_star(parsed, script) and (
                os.fsencode(path.stem) not in imported()
            )
            names = _paths(parsed, is_imported=not is_unimported)
        else:
            continue
        file = project.relative(path) or path.name
        for named, line in names:
            yield file, named, line


def _is_script_with_star(parsed: Parsed, script: str | None) -> bool:
    return "import *" in parsed.text and (parsed.file == script or parsed.guard is not None)


def _import_words(data: bytes) -> set[bytes]:
    return set(_WORD.findall(b" ".join(_IMPORT_LINE.findall(data))))


class _Offers:
    """The names that an edit could remove from each file.

    A module is matched by the end of its name only: other scripts have other search paths.
    """

    def __init__(self, project: Project, sources: list[SourceFile], script: str | None) -> None:
        self.by_name: dict[tuple[str, str], list[tuple[str, set[str]]]] = {}
        self._packages: set[Path] = set()
        for source in sources:
            bound = {binding.name for each in source.imports for binding in each.bindings}
            # A function that is taken from a script needs the globals that it reads.
            kinds = ("work", "definition") if source.guard_line else ("work",)
            bound.update(n for each in source.statements if each.kind in kinds for n in each.binds)
            path = project.root / source.file
            if path.stem == "__init__":
                self._packages.add(path.parent)
            path = path.parent if path.stem == "__init__" else path.with_suffix("")
            for package in {"", path.parent.name}:
                self.by_name.setdefault((package, path.name), []).append((source.file, bound))
            if source.file == script:
                self.by_name.setdefault(("", "__main__"), []).append((source.file, bound))

        self._stems = {os.fsencode(stem) for _, stem in self.by_name}

    def may_be_taken_by(self, path: Path) -> bool:
        """Told from the text, since most files are not worth parsing."""
        data = read_small(path)
        is_relative = b"from ." in data
        if is_relative and not self._packages.isdisjoint(path.parents):
            return True
        if not any(stem in data for stem in self._stems):
            return False
        named = _NAMED.findall(_GUARD.sub(b"", data)) if is_relative or b"importlib" in data else []
        return not self._stems.isdisjoint([*named, *_import_words(data)])

    def along(self, path: str) -> Iterator[tuple[str, str]]:
        parts = path.split(".")
        for package, stem, name in zip(["", *parts], parts, parts[1:], strict=False):
            is_whole = name in ("*", "__dict__")
            files = self.by_name.get((package, stem))
            # A package may offer a module from deeper down. `Model.train` is no train.py, though.
            if files is None and not is_whole:
                files = self.by_name.get(("", stem))
            for file, bound in files or ():
                yield from ((file, each) for each in (bound if is_whole else bound & {name}))


def _paths(parsed: Parsed, is_imported: bool) -> Iterator[tuple[str, int]]:
    """Each dotted name that the file may take from another, with its line."""
    # In `a.b.c` and `a.b()`, the inner `a.b` is not passed on. An outer node is met first.
    inner: set[ast.AST] = set()
    for node in walk(parsed.tree):
        if isinstance(node, ast.ImportFrom):
            paths = _imported_paths(parsed, node, is_imported)
        elif isinstance(node, ast.Attribute | ast.Name) and node not in inner:
            paths = _passed_on(parsed, node)
        elif isinstance(node, ast.Constant):
            paths = _spelt_in_a_string(node)
        elif isinstance(node, ast.Call):
            inner.add(node.func)
            paths = _called_paths(parsed, node)
        else:
            paths = []
        if isinstance(node, ast.Attribute):
            inner.add(node.value)
        for path in paths:
            yield path, getattr(node, "lineno", 0)


def _imported_paths(parsed: Parsed, node: ast.ImportFrom, is_imported: bool) -> list[str]:
    if node.names[0].name == "*" and not is_imported:
        return [f"{parsed.origin(node)}.{name}" for name in _needed_from_star(parsed)]
    return parsed.targets(node)


def _passed_on(parsed: Parsed, node: ast.expr) -> list[str]:
    """Whoever is handed a whole module may take any name from it."""
    return [f"{parsed.absolute(node)}.*"] if root_name(node) in parsed.aliases else []


def _spelt_in_a_string(node: ast.Constant) -> list[str]:
    if isinstance(node.value, str) and _DOTTED.fullmatch(node.value):
        return [node.value.replace(":", ".")]
    return []


def _called_paths(parsed: Parsed, call: ast.Call) -> list[str]:
    paths = []
    if root_name(call.func) in parsed.aliases:
        paths.append(parsed.absolute(call.func))
    first = next(iter(call.args), None)
    if last_name(call.func) in _IMPORTERS and isinstance(first, ast.Constant):
        paths.append(f"{first.value!s}.*")  # A module that is imported by name may lose any name.
    return paths


def _needed_from_star(parsed: Parsed) -> set[str]:
    """A script that nobody imports needs only the names that it mentions and does not import."""
    if _LOOKS_UP_NAMES.search(parsed.text):
        return {"*"}
    tops = (node for node in parsed.tree.body if isinstance(node, Import))
    own = {name for node in tops for name, _ in parsed.bound_by(node)}
    return set(re.findall(r"\w+", parsed.text)) - own


def _named_in_configuration(path: Path) -> Iterator[tuple[str, int]]:
    """Hydra and its kin build objects from dotted names."""
    for number, line in enumerate(decode(read_small(path), "replace").content.splitlines(), 1):
        if found := _TARGET.search(line):
            yield found[1], number
