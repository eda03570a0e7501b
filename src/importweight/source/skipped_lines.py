"""Describe the lines that stand under `if __name__ != "__mp_main__":`."""

import ast
from collections.abc import Iterator

from importweight.model.facts import SkippedLine
from importweight.source.bindings import is_pinned
from importweight.source.parsing import Import, Parsed, is_skipped_block, root_name, statements
from importweight.source.references import bound_names


def find_skipped_lines(parsed: Parsed) -> Iterator[SkippedLine]:
    for block in parsed.tree.body:
        if isinstance(block, ast.If) and is_skipped_block(block):
            is_all_pinned = is_pinned(parsed, block.lineno, block.lineno)
            for statement in block.body:
                yield _described(parsed, statement, is_all_pinned)


def _described(parsed: Parsed, statement: ast.stmt, is_all_pinned: bool) -> SkippedLine:
    first, last = statement.lineno, statement.end_lineno or statement.lineno
    imports = [each for each in statements([statement]) if isinstance(each, Import)]
    return SkippedLine(
        line=first,
        binds=tuple(sorted({name for name, _ in bound_names([statement])})),
        imports=tuple(target for each in imports for target in parsed.targets(each)),
        assigns_into=_package_assigned_into(parsed, statement),
        pinned=is_all_pinned or is_pinned(parsed, first, last),
    )


def _package_assigned_into(parsed: Parsed, statement: ast.stmt) -> str:
    """`PIL` for `ImageFile.LOAD_TRUNCATED_IMAGES = True`."""
    for target in statement.targets if isinstance(statement, ast.Assign) else ():
        if not isinstance(target, ast.Name) and root_name(target) in parsed.aliases:
            return parsed.aliases[root_name(target)].partition(".")[0]
    return ""
