"""Habits of a whole file that bear on which edits are safe."""

import ast
import re
from collections.abc import Iterator

from importweight.source.parsing import Parsed, dotted, evaluated, last_name
from importweight.source.references import Reference, bound_names
from importweight.source.trees import walk

_IN_TEXT = {
    "reads-annotations": re.compile(
        r"get_type_hints|get_annotations|__annotations__|\binspect\.(signature|getfullargspec)"
        r"|(import|from) (typer|tyro|jsonargparse|defopt|beartype|typeguard)\b|LightningCLI"
        r"|import .*\bsignature\b"
    ),
    "torchscript": re.compile(r"\bjit\.script\(|to_torchscript"),
    "lists-subclasses": re.compile(r"__subclasses__"),
    "writes-environment": re.compile(
        r"environ\[[^\n=]*\]\s*=[^=]|environ\.(update|setdefault|pop)|\bload_dotenv\("
    ),
    "writes-folder": re.compile(r"\bchdir\("),
    "writes-arguments": re.compile(
        r"\bargv(\[[^\n=]*\])?\s*\+?=[^=]|\bargv\.(append|extend|insert|pop|remove)"
    ),
}
_READ_AT_IMPORT = {
    "reads-environment": re.compile(r"environ|getenv|expandvars"),
    "reads-folder": re.compile(
        r"getcwd|cwd|open|i?glob|rglob|listdir|iterdir|walk|exists|is_?(file|dir)|load\w*|read\w*"
    ),
    "reads-arguments": re.compile(r"argv|parse_(known_)?args"),
}
_NAMES_IN_STRINGS = re.compile(
    r"modules\[__name__\]|^\S.*\b(locals|vars)\(\)|\b(c?[pP]rofile|pdb)\.run\(|import __main__",
    re.M,
)


def find_traits(parsed: Parsed, references: list[Reference]) -> Iterator[str]:
    yield from (trait for trait, pattern in _IN_TEXT.items() if pattern.search(parsed.text))
    evaluating = {each.path for each in references} & {"eval", "exec", "globals"}
    if evaluating:
        evaluating -= {name for name, _ in bound_names(parsed.tree.body)}
    if evaluating or _NAMES_IN_STRINGS.search(parsed.text):
        yield "dynamic-names"
    early = list(evaluated(parsed.tree))
    names = {last_name(node) for node in early if isinstance(node, ast.Name | ast.Attribute)}
    if any(map(_resolves_relative_path, early)):
        names.add("getcwd")
    for trait, pattern in _READ_AT_IMPORT.items():
        if any(map(pattern.fullmatch, names)):
            yield trait
    late = (each.path for each in references if each.function or each.guarded)
    if "sys.path.insert" in late:
        yield "writes-search-path"


def _resolves_relative_path(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Call)
        and last_name(node.func) in ("abspath", "realpath", "resolve", "absolute")
        and "__file__" not in map(dotted, walk(node))
    )
