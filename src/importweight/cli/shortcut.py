"""Read the usual call of the main command without typer, which takes long to load.

A call with anything else in it, or anything wrong, is left to typer.
"""

import re

from importweight.cli.subject import Flags

_VALUES = {
    "--workers": r"[0-9]{1,9}",
    "--ranks": r"[1-9][0-9]{0,8}",
    "--python": r"[^-].*",
    "--limit": r"[^-].*",
}


def read_usual_call(arguments: list[str], script_arguments: tuple[str, ...]) -> Flags | None:
    """A script, and then some of those options with a value each."""
    if len(arguments) % 2 == 0 or arguments[0].startswith("-"):
        return None
    pairs = list(zip(arguments[1::2], arguments[2::2], strict=True))
    if not all(flag in _VALUES and re.fullmatch(_VALUES[flag], value) for flag, value in pairs):
        return None
    given = dict(pairs)
    return Flags(
        source=arguments[0],
        args=script_arguments,
        workers=int(given["--workers"]) if "--workers" in given else None,
        ranks=int(given["--ranks"]) if "--ranks" in given else None,
        python=given.get("--python"),
        limit=given.get("--limit"),
    )
