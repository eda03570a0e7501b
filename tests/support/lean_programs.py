"""Programs whose output must not change with lean workers, and libraries that say when they load.

The libraries stand in a folder outside the project, as installed ones do. Each prints one line to
standard error as it loads, so a test can count the processes that loaded it. A test cannot ask
`sys.modules` instead: that very question would keep the import.
"""

import os
import sys
import textwrap
from dataclasses import dataclass, field

from support.projects import Project

JOB = ("--", sys.executable, "train.py")
TRAIN = """
    import multiprocessing

    import data
    import trainer

    def main():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            trainer.fit(pool.imap(data.load, range(6)))

    if __name__ == "__main__":
        main()
"""
TRAINER = """
    import charts

    def fit(results):
        for result in results:
            print(result)

    def draw():
        return charts.size()
"""


# Through this library, work comes to a module in a way that no rule foresees, and so wakes.
FINDER = (
    "import importlib\ndef find(backwards):\n    return importlib.import_module(backwards[::-1])\n"
)


def library(name, mib=20, more=""):
    """The source of a library that holds `mib` MiB."""
    return (
        f"import os as _os\n_os.write(2, b'loaded {name}\\n')\nDATA = b'x' * ({mib} << 20)\n"
        "class Base:\n    level = 7\nclass Error(Exception):\n    pass\n"
        "def size():\n    return len(DATA)\n" + textwrap.dedent(more)
    )


def loads(result, name):
    """How many processes of a run loaded that library."""
    return result.err.splitlines().count(f"loaded {name}")


def install(project, monkeypatch, **libraries):
    """Always `charts`, `big` and `finder`. A key with a slash is a path."""
    site = Project(project.root.parent / "site")
    files = {"charts": library("charts"), "big": library("big", 40), "finder": FINDER, **libraries}
    site.write({name if "." in name else f"{name}.py": text for name, text in files.items()})
    monkeypatch.setenv("PYTHONPATH", str(site.root), prepend=os.pathsep)
    return site


@dataclass(frozen=True)
class Program:
    """By default `train.py` maps `data.load` over six numbers, and only the parent needs `charts`."""

    files: dict
    libraries: dict = field(default_factory=dict)
    skipped: tuple = ("charts",)
    """The libraries that only the parent may load."""
    edit: dict = field(default_factory=dict)
    """Files that change after the cure has been written."""

    def write(self, project, monkeypatch):
        install(project, monkeypatch, **self.libraries)
        return _write(project, {"train": TRAIN, "trainer": TRAINER, **self.files})

    def check(self, project):
        """Call this once the cure is written. `LEAN_WORKERS=0` then gives the plain job."""
        _write(project, self.edit)
        plain = project.python("train.py", env={"LEAN_WORKERS": "0"})
        cured = project.python("train.py")
        assert plain.status == 0, plain.err
        assert plain.out
        assert (cured.status, cured.out) == (0, plain.out), cured.err
        for name in self.skipped:
            assert loads(plain, name) > 1
            assert loads(cured, name) == 1, cured.err
        return cured


def _write(project, files):
    return project.write(
        {name if "." in name else f"{name}.py": text for name, text in files.items()}
    )
