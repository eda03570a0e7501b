"""lean_workers.py by itself: any use of a skipped name gives what a plain worker has."""

import shutil
import subprocess
import sys

import pytest
from support.lean_programs import install, library, loads

from importweight.lean import lean_workers
from importweight.model.experiment import ImportKey
from importweight.rewrite.lean_choices import Choices, TriedWorkers, WatchedFile

TRAIN = """
    import multiprocessing, os, sys

    import data
    import lean_workers

    if __name__ == "__main__":
        pool = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
        print(pool.map(data.use, sys.argv[1:], 1))
        pool.close()
        pool.join()
"""
DATA = """
    import os, random, sys, threading, typing

    os.environ["MODE"] = "early"
    import big
    from big import Base, size as measure
    import kit.part
    import seeder
    os.environ["MODE"] = "late"

    class Model(big.Base):
        pass

    def annotated(x: "Base"):
        pass

    def in_threads():
        found = []
        threads = [threading.Thread(target=lambda: found.append(measure())) for _ in range(4)]
        [each.start() for each in threads]
        [each.join() for each in threads]
        return found

    def use(code):
        random.seed(5)
        return eval(code)
"""
USES = [
    "big.size()",
    "measure()",
    "isinstance(1, Base), Base is sys.modules['big'].Base",
    "Model.level, Model.__mro__[1].__name__",
    "issubclass(Model, Base)",
    "setattr(big, 'x', 1), sys.modules['big'].x",
    "kit.part.size()",
    "kit.other.size()",
    "__import__('importlib').import_module('big').size()",
    "typing.get_type_hints(annotated)['x'].level",
    "in_threads()",
    "big.size(), random.random()",
    "seeder.MODE, os.environ['MODE']",
]


def write(project, monkeypatch):
    seeder = "import os, random\nrandom.seed(0)\nMODE = os.environ['MODE']\n"
    parts = {
        "kit/part.py": library("part", 1, "from kit import other\n"),
        "kit/other.py": library("other", 1),
    }
    install(project, monkeypatch, seeder=seeder, **{"kit/__init__.py": "", **parts})
    project.write(train=TRAIN, data=DATA.replace("import big\n", "import big, kit\n", 1))
    names = [("big", ""), ("big", "Base"), ("big", "size"), ("kit.part", ""), ("seeder", "")]
    tried = TriedWorkers(
        script="train.py",
        kind="pool",
        runs="multiprocessing.pool.worker",
        place="train.py <module> 1",
        sent=frozenset(["data.use"]),
        cures=frozenset(["start"]),
        cuts={ImportKey("data", *each): [] for each in names},
        unloaded=frozenset(["big", "kit.part", "kit.other", "seeder"]),
        files={"data": WatchedFile((project.root / "data.py").read_bytes())},
    )
    shutil.copy(lean_workers.__file__, project.root)
    return project.write({"lean_workers.ini": Choices().text("train.py", [tried])})


def test_each_use_wakes_the_worker_and_gives_the_plain_value(project, monkeypatch, python):
    write(project, monkeypatch)
    # Before Python 3.7, a module cannot be asked for a name that it lacks.
    is_old = project.python("-c", "import sys; print(sys.version_info < (3, 7))", python=python)
    uses = [each for each in USES if not ("True" in is_old.out and "kit.other" in each)]
    plain = project.python("train.py", *uses, python=python, env={"LEAN_WORKERS": "0"})
    lean = project.python("train.py", *uses, python=python)
    assert plain.status == 0, plain.err
    assert lean.out == plain.out, lean.err
    assert lean.err.count("so it makes the imports that it skipped") == len(uses)


def test_a_worker_that_uses_nothing_loads_nothing(project, monkeypatch, python):
    result = write(project, monkeypatch).python("train.py", "1 + 1", python=python)
    assert result.out == "[2]\n"
    assert loads(result, "big") == 1
    assert "lean_workers:" not in result.err


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (
            "data.py",
            "import seeder\n",
            "import seeder\nX = 1\n",
            "the top level of data.py has changed",
        ),
        ("lean_workers.ini", "    data: import seeder\n", "", "have been edited"),
        (
            "lean_workers.ini",
            "[keep]\nimports =",
            "[keep]\nimports = data: import big",
            "have been edited",
        ),
        ("lean_workers.ini", "[cures]", "[cures", "workers are plain ones"),
        ("lean_workers.ini", "<module> 1", "main 1", "were not tried"),
        ("lean_workers.ini", "imports = on", "imports = off", ""),
    ],
)
def test_whatever_is_amiss_the_worker_is_a_plain_one(project, monkeypatch, file, old, new, said):
    text = write(project, monkeypatch).read(file)
    assert old in text
    result = project.write({file: text.replace(old, new).encode()}).python("train.py", "1 + 1")
    assert result.out == "[2]\n"
    assert loads(result, "big") > 1
    assert result.err.count("lean_workers:") == bool(said)
    assert said in result.err


def test_comments_and_line_endings_do_not_count_as_a_change(project, monkeypatch, python):
    write(project, monkeypatch)
    for name in ("data.py", "lean_workers.ini"):
        text = "# A comment.\n" + project.read(name).replace("seed(5)", "seed(6)")
        project.write({name: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()})
    assert loads(project.python("train.py", "1", python=python), "big") == 1


def test_the_saving_survives_a_change_of_folder(project, monkeypatch, python):
    write(project, monkeypatch).write(
        train=TRAIN.replace("        pool = ", "        os.chdir('..')\n        pool = ")
    )
    assert loads(project.python("train.py", "1", python=python), "big") == 1


@pytest.mark.windows
def test_the_saving_survives_another_case_of_the_scripts_name(project, monkeypatch):
    assert loads(write(project, monkeypatch).python("Train.py", "1"), "big") == 1


@pytest.mark.posix
@pytest.mark.parametrize(
    "tool",
    [
        ["ruff", "check", "--isolated"],
        ["ruff", "format", "--check", "--isolated"],
        ["black", "--check"],
    ],
)
def test_the_file_passes_the_default_linters(project, tool):
    shutil.copy(lean_workers.__file__, project.root)
    done = subprocess.run(
        [sys.executable, "-m", *tool, "lean_workers.py"],
        cwd=project.root,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
