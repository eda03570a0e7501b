"""Small projects on disk, the real command line, and real workers that weigh themselves."""

import io
import json
import os
import shutil
import subprocess
import sys
import textwrap
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import msgspec

import importweight
from importweight.cli import execute

MIB = 1024**2
REPOSITORY = Path(__file__).parents[2]
SAMPLES = REPOSITORY / "samples"
GUARD = '\nif __name__ == "__main__":\n    pass\n'
UNSET = ("VIRTUAL_ENV", "CONDA_PREFIX", "IMPORTWEIGHT_PYTHON", "PYTHONDONTWRITEBYTECODE")


def heavy(mib):
    """The source of a module that touches a known amount of memory."""
    return f"DATA = b'x' * ({mib} << 20)\n\n\ndef size():\n    return len(DATA)\n"


def clean_environment(**more):
    kept = {name: value for name, value in os.environ.items() if name not in UNSET}
    return {**kept, "COLUMNS": "80", "PYTHONIOENCODING": "utf-8", **more}


def _decoded(data):
    return data.decode("utf-8", "replace").replace("\r\n", "\n")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def flat(self):
        """Both streams on one line, so that wrapping does not matter."""
        return " ".join(f"{self.out} {self.err}".split())


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def write(self, files=None, **modules):
        """Keywords name .py files in the root; `files` maps any other path to text or bytes."""
        named = {f"{name}.py": text for name, text in modules.items()}
        for name, content in {**(files or {}), **named}.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).lstrip("\n").encode()
            path.write_bytes(content)
            # Python trusts bytecode whose source has the same size and second.
            shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
        return self

    def copy_sample(self, name):
        ignore = shutil.ignore_patterns("__pycache__", ".importweight*")
        shutil.copytree(SAMPLES / name, self.root, dirs_exist_ok=True, ignore=ignore)
        return self

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def python(self, *arguments, python=sys.executable, env=None, **options):
        done = subprocess.run(
            [str(python), *map(str, arguments)],
            **{"cwd": self.root, "input": b"", "timeout": 300, **options},
            env=clean_environment(**(env or {})),
            capture_output=True,
        )
        return Result(done.returncode, _decoded(done.stdout), _decoded(done.stderr))

    def run(self, *arguments, **options):
        """Run importweight: in this process, which spares its start-up, unless there are options."""
        if options:
            return self.start(*arguments, **options)
        streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
        with (
            chdir(self.root),
            patch.dict(os.environ, clean_environment(), clear=True),
            redirect_stdout(streams[0]),
            redirect_stderr(streams[1]),
        ):
            status = execute(list(map(str, arguments)))
        return Result(status, *(_decoded(each.buffer.getvalue()) for each in streams))

    def start(self, *arguments, **options):
        """Run importweight as a process, which must never end in a traceback of its own."""
        result = self.python("-m", "importweight", *arguments, **options)
        assert not any(line.startswith("Traceback") for line in result.err.splitlines()), result.err
        return result

    def report(self, *arguments, status=0, **options):
        arguments = list(arguments or ["train.py"])
        cut = arguments.index("--") if "--" in arguments else len(arguments)
        result = self.run(*arguments[:cut], "--format", "json", *arguments[cut:], **options)
        assert result.status == status, result.err + result.out[:2000]
        return result.json

    def measure(self, script="train.py", **options):
        return importweight.measure(script, directory=self.root, **options)

    def analyze(self, script="train.py", workers=2, **options):
        """The JSON report, made in this process."""
        report = importweight.analyze(self.measure(script, **options), workers=workers)
        return json.loads(msgspec.json.encode(report))

    def real_worker(self, script="train.py", entries=(), python=sys.executable):
        """Spawn a real, untraced worker of `script`: its private bytes and its module names."""
        driver = Path(__file__).with_name("real_worker.py").read_text()
        bytecode = None
        while bytecode != (bytecode := set(self.root.rglob("*.pyc"))):  # Compiling takes memory.
            result = self.python("-c", driver, script, *entries, python=python)
            assert result.status == 0, result.err
        size, *modules = result.out.splitlines()[-1].split()
        return int(size), set(modules)


def row(report, line, file="train.py", table="imports"):
    return next(each for each in report[table] if (each["file"], each["line"]) == (file, line))


def mib(report, cost):
    return cost[f"{report['metric']}_bytes"] / MIB


def codes(report):
    return [finding["code"] for finding in report["findings"]]


def edits(report):
    return [(edit["file"], edit["line"], edit["action"]) for edit in report["plan"]["edits"]]
