"""What `fix` saves in each sample, and what the probe adds to the worker that it weighs."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.timing import TOOL, Row, run_command, scratch

MIB = 2**20
REAL_WORKER = Path(__file__).parents[1] / "tests" / "support" / "real_worker.py"
SCRIPTS = {"an empty script": "", "import torch": "import torch\n"}


def run() -> Iterator[Row]:
    stacks = {"trainer": sys.executable}
    if old := os.environ.get("IMPORTWEIGHT_TEST_ALLENNLP"):
        stacks["allennlp_chain"] = old
    else:
        print("Left out allennlp_chain: IMPORTWEIGHT_TEST_ALLENNLP is not set.", file=sys.stderr)
    yield from _saving("pool", "main.py", sys.executable)
    for sample, python in stacks.items():
        yield from _saving(sample, "train.py", python)
        for name, text in SCRIPTS.items():
            yield f"the probe's MiB, on {sample}'s stack, {name}", _probe_weight(text, python), 1


def _saving(sample: str, script: str, python: str) -> Iterator[Row]:
    with scratch(sample) as folder:
        report = _report(folder, "fix", script, "--python", python)
    yield f"{sample}: a worker's MiB", report["worker"]["private_bytes"] / MIB, None
    yield f"{sample}: after fix", report["plan"]["worker"]["private_bytes"] / MIB, None


def _probe_weight(text: str, python: str) -> float:
    with scratch() as folder:
        (folder / "train.py").write_text(f"{text}if __name__ == '__main__':\n    pass\n")
        probed = _report(folder, "train.py", "--python", python)["worker"]["private_bytes"]
        output = run_command(folder, [python, "-c", REAL_WORKER.read_text(), "train.py"]).output
    return (probed - int(output.splitlines()[-1].split()[0])) / MIB


def _report(folder: Path, *arguments: str) -> Any:
    output = run_command(folder, [*TOOL, *arguments, "--format", "json"]).output
    return json.JSONDecoder().raw_decode(output, output.index("{"))[0]
