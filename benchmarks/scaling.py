"""Our own time and memory as an all first-party project grows from 2,000 to 20,000 modules."""

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import TOOL, Row, Usage, run_command, scratch

PER_PACKAGE, IMPORTS_EACH = 100, 9
# The peak of our process alone: wait4 would count the worker too.
OWN_PEAK = """
import atexit, importweight.cli
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
importweight.cli.main()
"""


def run() -> Iterator[Row]:
    found = {size: _measure(size) for size in (2000, 6000, 20_000)}
    for at, what in enumerate(("script", "saved trace")):
        small, large = found[2000][at], found[20_000][at]
        yield f"6,000 modules, {what}: our peak MiB", found[6000][at].peak_mib, 200
        yield f"20,000 / 2,000 modules, {what}: time", large.seconds / small.seconds, 12
        yield f"20,000 / 2,000 modules, {what}: memory", large.peak_mib / small.peak_mib, 12


def _measure(size: int) -> list[Usage]:
    with scratch() as folder:
        write_project(folder, size)
        run_command(folder, [TOOL[0], "-m", "compileall", "-q", "."])
        found = []
        for arguments in (["train.py", "--save", "t.json"], ["t.json"]):
            usage = run_command(folder, [TOOL[0], "-c", OWN_PEAK, *arguments])
            if "inside main()" not in usage.output:
                raise RuntimeError(f"There was no plan:\n{usage.output}")
            found.append(usage._replace(peak_mib=int(usage.output.split()[-1]) / 1024))
        return found


def write_project(folder: Path, size: int) -> None:
    """Each module imports earlier ones for a function. The entry is in the middle."""
    chance = random.Random(0)
    earlier: list[str] = []
    packages = [f"pkg{number}" for number in range(size // PER_PACKAGE)]
    for package in packages:
        (folder / package).mkdir()
        parts = [f"{package}.part{number}" for number in range(PER_PACKAGE - 1)]
        (folder / package / "__init__.py").write_text(_module(parts))
        for part in parts:
            text = _module(chance.sample(earlier, min(IMPORTS_EACH, len(earlier))))
            (folder / f"{part.replace('.', '/')}.py").write_text(text)
        earlier += parts
    entry = f"{packages[len(packages) // 2]}.part0:main"
    (folder / "importweight.toml").write_text(f'entries = ["{entry}"]\n')
    (folder / "train.py").write_text(_module(packages) + "if __name__ == '__main__':\n    main()\n")


def _module(imported: list[str]) -> str:
    head = "".join(f"import {name}\n" for name in imported)
    uses = ", ".join(f"{name}.DATA" for name in imported)
    return f"{head}DATA = b'x' * 20_000\ndef main():\n    return [{uses}]\n"
