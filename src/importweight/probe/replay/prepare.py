"""Compile what a replay will run, in a process of its own so that the worker does not pay.

First-party files get a marker around each top-level statement that may cost something. In an
unguarded script, statements that must not run are replaced by a marker that says so.
"""

import _ast
import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INSPECTION = ("inspector", "state", "names", "process_state", "digests", "caches")


def main(probe: "Any") -> None:
    for name in ("stream", "system", "tracer", "hooks", "watch", "lazy", "substitutes", "replay"):
        probe.code(name)
    for name in _INSPECTION if probe.settings["inspection"] else ():
        probe.code(name)
    for index, job in enumerate(probe.settings["substitutes"]):
        try:
            code = instrument(job)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue  # The replay meets the same error, and reports it in its place.
        with open(os.path.join(probe.directory, f"substitute{index}"), "wb") as file:
            file.write(marshal.dumps(code))


def instrument(job: "dict[str, Any]") -> "Any":
    # Statements are named by position, because versions disagree about their line numbers.
    tree: "Any" = compile(job["source"], job["path"], "exec", _ast.PyCF_ONLY_AST, True)
    for steps, line in job["skips"]:
        block = tree.body
        for step in steps[:-1]:
            block = getattr(block, step) if isinstance(step, str) else block[step]
        block[steps[-1]] = marker(-line, block[steps[-1]])
    for position, line in sorted(job["marks"], reverse=True):
        statement = tree.body[position]
        marked = [marker(line, statement), statement, marker(0, statement)]
        tree.body[position : position + 1] = marked
    return compile(tree, job["path"], "exec", dont_inherit=True)


def marker(line: int, beside: "Any") -> "Any":
    text = f"__importweight__({line})"
    tree: "Any" = compile(text, "", "exec", _ast.PyCF_ONLY_AST)
    pending = [tree.body[0]]
    while pending:
        node = pending.pop()
        if hasattr(node, "lineno"):
            node.lineno = node.end_lineno = beside.lineno
        for field in node._fields:
            value = getattr(node, field)
            children = value if isinstance(value, list) else [value]
            pending.extend(child for child in children if isinstance(child, _ast.AST))
    return tree.body[0]
