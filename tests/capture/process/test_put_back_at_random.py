"""Random file operations, cut short at random points, leave every old file as it was."""

import os
import random
import shutil
import sys
from pathlib import Path

import pytest
from support import file_operations
from support.projects import GUARD

from importweight.capture.process import undoing
from importweight.capture.process.tally import tallying_files

POOL = """
import multiprocessing, file_operations
def work(number):
    file_operations.run({seed} + 1000 + number, dies={dies})
if __name__ == "__main__":
    file_operations.run({seed})
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(work, range(2), 1)
"""


def plant(project, seed):
    shutil.copy(file_operations.__file__, project.root)
    shutil.rmtree(project.root / "tree", ignore_errors=True)
    chance = random.Random(seed)

    def fill(folder, depth):
        folder.mkdir()
        for name in file_operations.NAMES:
            kind = chance.choice(("file", "file", "folder", "folder", "none"))
            if kind == "folder" and depth < 2:
                fill(folder / name, depth + 1)
            elif kind != "none":
                (folder / name).write_bytes(chance.randbytes(chance.choice((0, 10, 50))))
                os.utime(folder / name, (1e9, 1e9))

    fill(project.root / "tree", 0)
    return describe(project)


def describe(project):
    return {
        path: "folder" if path.is_dir() else (path.read_bytes(), path.stat().st_mtime)
        for path in (project.root / "tree").rglob("*")
    }


def assert_as_it_was(project, before, seed):
    after = describe(project)
    assert {path: after.get(path) for path in before} == before, f"seed {seed}"
    assert not [path for path in after if "importweight" in path.name], f"seed {seed}"


def test_a_script_sees_what_it_would_see_unwatched(project, python, seeds):
    for seed in seeds(4):
        project.write(train=f"import file_operations\nprint(file_operations.run({seed})){GUARD}")
        plant(project, seed)
        plain = project.python("train.py", python=python).out
        before = plant(project, seed)
        with tallying_files():
            result = project.run("train.py", "--python", python, "--verbose")
        assert plain.strip() in result.err, f"seed {seed}"
        assert_as_it_was(project, before, seed)


def test_a_script_that_dies_at_any_point(project, python, seeds):
    for seed in seeds(8):
        project.write(train=f"import file_operations\nfile_operations.run({seed}, True){GUARD}")
        before = plant(project, seed)
        with tallying_files() as tally:
            project.measure(python=python)
        assert_as_it_was(project, before, seed)
        new = {path for path in describe(project).keys() - before.keys() if path.is_file()}
        assert set(map(Path, tally.files.new)) == new, f"seed {seed}"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "lean"])
def test_a_job_whose_workers_die_at_any_point(project, command, seeds):
    for seed in seeds(2):
        project.write(train=POOL.format(seed=seed, dies=seed % 2))
        before = plant(project, seed)
        result = project.run(command, "--", sys.executable, "train.py")
        assert "put back" in result.flat
        assert_as_it_was(project, before, seed)


@pytest.mark.slow
def test_putting_back_can_be_taken_up_again(project, seeds, monkeypatch):
    class Killed(BaseException):
        pass

    def step_until_killed(self, *arguments):
        self.steps = getattr(self, "steps", 0) + 1
        if lives and self.steps > lives[0]:
            lives.clear()
            raise Killed
        return step(self, *arguments)

    step, lives = undoing.Undoing._retrying, []
    monkeypatch.setattr(undoing.Undoing, "_retrying", step_until_killed)
    for seed in seeds(5):
        project.write(train=f"import file_operations\nfile_operations.run({seed}){GUARD}")
        before = plant(project, seed)
        lives[:] = [random.Random(seed).randrange(4)]
        with pytest.raises(Killed):  # The workspace then finishes the work, as it closes.
            project.measure()
        assert_as_it_was(project, before, seed)
