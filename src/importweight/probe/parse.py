"""Print the syntax tree of standard input as JSON, for a tool that runs on an older Python."""

import _ast
import sys


def plain(value: object) -> object:
    if isinstance(value, _ast.AST):
        names = value._fields + value._attributes
        fields = {name: plain(getattr(value, name, None)) for name in names}
        return {"": type(value).__name__, **fields}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value if isinstance(value, (str, int, type(None))) else 0


if __name__ == "__main__":
    import json

    tree = compile(sys.stdin.buffer.read(), "", "exec", _ast.PyCF_ONLY_AST)
    sys.stdout.write("\nimportweight tree " + json.dumps(plain(tree)) + "\n")
