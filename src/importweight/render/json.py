"""Any result as JSON."""

import json

import msgspec


def render_json(result: object) -> str:
    """ASCII only, so that it survives any code page on its way to a parser."""
    return json.dumps(msgspec.to_builtins(result), indent=2) + "\n"
