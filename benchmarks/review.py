"""Time of `graph`, `why` and `diff` on a saved trace of 6,000 modules, and the page's size."""

import random
import tempfile
from pathlib import Path

import importweight
from benchmarks.timing import TOOL, run_command

PACKAGES, MODULES_EACH, OWN_MODULES, IMPORTS_EACH = 60, 100, 200, 10
SCRIPT_IMPORTS = 40
REPEATS = 3
COMMANDS = [
    *(f"graph new.json -o out.{form}" for form in ("svg", "png", "pdf", "dot", "mmd", "html")),
    "graph new.json -o out.svg --focus lib0",
    "graph new.json -o out.svg --expand lib0",
    "graph new.json -o out.svg --against old.json",
    "why lib0 new.json",
    "why lib0.parrt1 new.json",
    *(f"diff old.json new.json --format {form}" for form in ("text", "json", "markdown")),
    "new.json --format markdown",
]


def run() -> list[tuple[str, float, float]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "project")
        _save_traces(folder, Path(name, "libraries"))
        trace = importweight.load_trace(folder / "new.json")
        if len(trace.modules) < 6000 or len(trace.edges) < 60_000:
            raise RuntimeError(f"Too small: {len(trace.modules)} modules, {len(trace.edges)} edges")
        rows = []
        for command in COMMANDS:
            seconds = sorted(_time(folder, command) for _ in range(REPEATS))[REPEATS // 2]
            rows.append((f"6,000 modules, {command}: seconds", seconds, 2.0))
        size = (folder / "out.html").stat().st_size / 2**20
        peak = run_command(folder, [*TOOL, "new.json"]).peak_mib
    rows.append(("6,000 modules, new.json: our peak MiB", peak, 200.0))
    return [*rows, ("6,000 modules, the page: MiB", size, 3.0)]


def _save_traces(folder: Path, libraries: Path) -> None:
    """Measure a generated project for real. The old script imports a part of what the new does."""
    chance = random.Random(0)
    earlier: list[str] = []
    for package in (f"lib{number}" for number in range(PACKAGES)):
        parts = [f"{package}.part{number}" for number in range(MODULES_EACH)]
        weight = f"DATA = b'x' * {chance.randrange(8 << 20)}\n"
        _write(libraries / package / "__init__.py", _imports(parts) + weight)
        for part in parts:
            imported = chance.sample(earlier, min(IMPORTS_EACH, len(earlier)))
            _write(libraries / f"{part.replace('.', '/')}.py", _imports(imported))
            earlier.append(part)
    own: list[str] = []
    for number in range(OWN_MODULES):
        reached = earlier[: len(earlier) * (number + 1) // OWN_MODULES]
        imported = [*chance.sample(own, min(3, len(own))), *chance.sample(reached, 4), reached[-1]]
        _write(folder / f"own{number}.py", _imports(imported) + _using(imported))
        own.append(f"own{number}")
    direct = own[:: -(OWN_MODULES // SCRIPT_IMPORTS)][::-1]
    for name, imported in (("old", direct[:-4]), ("new", direct)):
        guard = "if __name__ == '__main__':\n    main()\n"
        _write(folder / "train.py", _imports(imported) + _using(imported) + guard)
        _time(folder, f"train.py --entry own19:main --save {name}.json", PYTHONPATH=str(libraries))


def _imports(modules: list[str]) -> str:
    return "".join(f"import {module}\n" for module in modules)


def _using(modules: list[str]) -> str:
    uses = ", ".join(f"{module}.__name__" for module in modules)
    return f"def main():\n    return [{uses}]\n"


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _time(folder: Path, command: str, **variables: str) -> float:
    return run_command(folder, [*TOOL, *command.split()], **variables).seconds
