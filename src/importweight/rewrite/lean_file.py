"""The line that makes a script import lean_workers.py."""

import ast
import codecs
from itertools import takewhile

from importweight.source.parsing import first_line, parse

# The script must still run where the file cannot be found: as a copy in a run's folder, imported
# from elsewhere, or with -m. It is one line, so that deleting it leaves a whole file.
_LINE = 'with __import__("contextlib").suppress(ImportError): {}  # noqa  # fmt: skip'


def with_import(script: bytes, package: str | None) -> bytes:
    """`script` with one more line, unless it has that line.

    The line stands above the imports, so that lean_workers.py sees which packages they load.
    `package` is that of a module which is imported or run with -m.
    """
    tree = parse(script)
    if any(isinstance(n, ast.alias) and n.name == "lean_workers" for n in ast.walk(tree)):
        return script
    line = _LINE.format(f"from {package} import lean_workers" if package else "import lean_workers")
    start = int(ast.get_docstring(tree) is not None)
    leading = list(takewhile(_is_future, tree.body[start:]))
    lines = script.splitlines(keepends=True)
    ending = b"\r\n" if b"\r\n" in script else b"\n"
    before = [*tree.body[:start], *leading]
    while before and any(
        each.lineno <= (before[-1].end_lineno or 0) for each in tree.body[len(before) :]
    ):
        before.append(tree.body[len(before)])  # The next statement shares that line.
    if before:
        at, text = before[-1].end_lineno or 0, f"\n{line}\n"
    else:  # Below a byte order mark, a shebang or an encoding.
        at, text = first_line(tree.body[0]) - 1, f"{line}\n\n"
    mark = codecs.BOM_UTF8 if at == 0 and script.startswith(codecs.BOM_UTF8) else b""
    head, tail = b"".join(lines[:at]), b"".join(lines[at:]).removeprefix(mark)
    return mark + head + text.encode().replace(b"\n", ending) + tail


def _is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"
