"""Choose the statements that the probe weighs one by one."""

import ast

from importweight.source.parsing import Parsed, evaluated

COSTLY = (ast.Call, ast.BinOp, ast.comprehension, ast.For, ast.While, ast.With, ast.Attribute)


def marks(parsed: Parsed) -> list[tuple[int, int]]:
    """The position and line of each top-level statement that could have a cost of its own."""
    return [
        (position, node.lineno)
        for position, node in enumerate(parsed.tree.body)
        if any(isinstance(each, COSTLY) for each in evaluated(node))
    ]
