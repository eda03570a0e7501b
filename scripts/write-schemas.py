"""Write the JSON Schemas of importweight's output and files into the folder that is named."""

import ast
import json
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from importweight import model
from importweight.model.baseline import Baseline
from importweight.model.check import Check
from importweight.model.diff import Diff
from importweight.model.explanation import Explanation
from importweight.model.lean import LeanReport
from importweight.model.report import FixReport, Report
from importweight.model.trace import Trace
from importweight.model.why import Why

TYPES = {
    "report": Report,
    "fix": FixReport,
    "lean": LeanReport,
    "why": Why,
    "diff": Diff,
    "check": Check,
    "explain": Explanation,
    "trace": Trace,
    "baseline": Baseline,
}


def field_descriptions() -> dict[str, dict[str, str]]:
    """The docstring under each field of a record, by class. msgspec reads only a class's own."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for path in Path(model.__file__).parent.glob("*.py"):
        for record in ast.parse(path.read_bytes()).body:
            for pair in pairwise(record.body if isinstance(record, ast.ClassDef) else ()):
                match pair:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[record.name][name] = " ".join(text.split())
    # A record has its base's fields too.
    for base in msgspec.Struct.__subclasses__():
        for record in base.__subclasses__():
            found[record.__name__] |= found[base.__name__]
    return found


def hide_private_records(schema: dict[str, Any]) -> None:
    """What a trace says of the source follows our analysis, so its shape is no promise."""
    trace = schema["$defs"].get("Trace")
    if trace is None:
        return
    trace["properties"]["sources"]["items"] = {"type": "object"}
    while unused := [n for n in schema["$defs"] if f'"#/$defs/{n}"' not in json.dumps(schema)]:
        for name in unused:
            del schema["$defs"][name]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    descriptions = field_descriptions()
    for name, kind in TYPES.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        schema |= msgspec.json.schema(kind)
        for record, definition in schema["$defs"].items():
            for field, about in definition.get("properties", {}).items():
                if field in descriptions[record]:
                    about["description"] = descriptions[record][field]
        hide_private_records(schema)
        text = json.dumps(schema, indent=1) + "\n"
        (folder / f"{name}.json").write_bytes(text.encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
