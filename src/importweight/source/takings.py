"""Find the imported names that other files of the project take from a module.

`from train import Trainer` in eval.py works only while train.py imports Trainer at its top. The
worker never loads eval.py, so the whole project is searched.
"""

import ast
import os
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from importweight.model.facts import SourceFile, Taking
from importweight.source.parsing import Parsed, dotted
from importweight.source.project import Project

MOST_FILES = 50_000
_LARGEST_FILE = 2_000_000
_IMPORT_LINE = re.compile(rb"^[ \t]*(?:lazy )?(?:from|import)\b[^\n(]*(?:\([^)]*\))?", re.M)
_SKIPPED = {"node_modules", "__pycache__", "site-packages", "build", "wandb", "mlruns"}


def find_takings(project: Project, sources: list[SourceFile]) -> tuple[Taking, ...]:
    # A module is matched by the last part of its name: other scripts have other search paths.
    by_stem: dict[str, list[SourceFile]] = {}
    for source in sources:
        path = Path(source.file)
        stem = path.parent.name if path.stem == "__init__" else path.stem
        by_stem.setdefault(stem, []).append(source)
    stems = {stem.encode() for stem in by_stem}
    found: set[Taking] = set()
    for path in islice(_python_files(project.root), MOST_FILES):
        if _mentions(path, stems) and (parsed := project.read(path, _name(project, path))):
            for dotted_path, line in _paths(parsed):
                parts = dotted_path.split(".")
                for stem, name in pairwise(parts):
                    for source in by_stem.get(stem, ()):
                        found.update(_taken(source, name, parsed.file, line))
    return tuple(sorted(found, key=lambda each: (each.source, each.name, each.file, each.line)))


def _taken(source: SourceFile, name: str, file: str, line: int) -> list[Taking]:
    bound = {binding.name for each in source.imports for binding in each.bindings}
    bound.update(n for each in source.statements if each.kind == "work" for n in each.binds)
    names = bound if name == "*" else bound & {name}
    return [Taking(source.file, each, file, line) for each in names if file != source.file]


def _paths(parsed: Parsed) -> Iterator[tuple[str, int]]:
    for node in ast.walk(parsed.tree):
        if isinstance(node, ast.ImportFrom):
            yield from ((target, node.lineno) for target in parsed.targets(node))
        elif isinstance(node, ast.Attribute):
            yield parsed.absolute(node), node.lineno
        elif isinstance(node, ast.Call) and node.args[1:] and dotted(node.func) == "getattr":
            name = node.args[1].value if isinstance(node.args[1], ast.Constant) else "*"
            yield f"{parsed.absolute(node.args[0])}.{name!s}", node.lineno


def _mentions(path: Path, stems: set[bytes]) -> bool:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            return False
        lines = _IMPORT_LINE.findall(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except OSError:
        return False
    text = b" ".join(lines)
    return b"from ." in text or not stems.isdisjoint(re.findall(rb"[\w\x80-\xff]+", text))


def _name(project: Project, path: Path) -> str:
    parts = path.relative_to(project.root).with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def _python_files(root: Path) -> Iterator[Path]:
    """Breadth first, and not below a large folder without Python in it: that one holds data."""
    pending = [root]
    for folder in islice(pending, MOST_FILES):
        try:
            with os.scandir(folder) as listing:
                children = list(islice(listing, MOST_FILES))
        except OSError:
            continue
        if folder != root and any(each.name in ("pyvenv.cfg", "conda-meta") for each in children):
            continue
        files = sorted(each.path for each in children if each.name.endswith(".py"))
        yield from map(Path, files)
        if files or len(children) < 100:
            folders = (each for each in children if each.is_dir(follow_symlinks=False))
            pending += [Path(f) for f in folders if f.name[0] != "." and f.name not in _SKIPPED]
