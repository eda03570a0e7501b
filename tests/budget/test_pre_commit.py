"""The hook, installed by the real pre-commit and run by real commits."""

import os
import shutil
import sys
from functools import partial

import pytest
from support.budgets import LIGHT, ROOMY, TRAIN, make_venv, write_job
from support.interpreters import find_python
from support.projects import REPOSITORY, Project, heavy, mib
from support.repositories import MODEL, run, write_package

pytestmark = pytest.mark.posix

CONFIG = """\
repos:
  - repo: {}
    rev: {}
    hooks:
      - id: importweight
"""


@pytest.fixture
def shell(tmp_path):
    return partial(run, PRE_COMMIT_HOME=str(tmp_path / "pre-commit"), PIP_COMPILE="0")


def commit(shell, folder):
    shell(folder, "git", "add", "--all")
    return shell(folder, "git", "commit", "--message", "Change", check=False)


def publish(shell, folder):
    """A repository of this checkout's files, committed or not. Returns its revision."""
    shutil.copytree(REPOSITORY / "src", folder / "src", ignore=shutil.ignore_patterns("*.pyc"))
    for path in REPOSITORY.iterdir():
        if path.is_file() and path.name != ".git":
            shutil.copy(path, folder)
    shell(folder, "git", "init")
    commit(shell, folder)
    return shell(folder, "git", "rev-parse", "HEAD").stdout.strip()


@pytest.mark.slow
def test_commits_are_held_to_the_budget(project, shell, tmp_path):
    hook, root = tmp_path / "hook", project.root
    config = CONFIG.format(hook, publish(shell, hook))
    write_job(project, LIGHT, ROOMY)
    project.write({".pre-commit-config.yaml": config, ".gitignore": ".venv\n__pycache__\n"})
    # Only the project's environment has this, so the hook's own could not measure it.
    (make_venv(root / ".venv") / "atlas.py").write_text(heavy(60))
    shell(root, "git", "init")
    shell(root, sys.executable, "-m", "pre_commit", "install")

    light = commit(shell, root)
    assert light.returncode == 0, light.stdout
    assert str(root / ".venv") in light.stdout

    project.write({"README.md": "A job."})
    assert "cached" in commit(shell, root).stdout

    project.write(train=TRAIN.format(imports="import atlas", body="atlas.size()"))
    refused = commit(shell, root)
    assert refused.returncode == 1
    assert "train.py:2: import atlas" in refused.stdout

    project.write(train=TRAIN.format(imports="", body="import atlas; atlas.size()"))
    assert commit(shell, root).returncode == 0

    (root / "work.py").unlink()
    deletion = commit(shell, root)
    assert deletion.returncode == 1
    assert "incomplete" in deletion.stdout
    assert shell(root, "git", "rev-list", "--count", "HEAD").stdout == "3\n"


def adopt(project, shell):
    """Install the stanza that `init` prints. Returns a shell that finds importweight."""
    printed = project.run("init", "src/job/train.py").out.split("\n\n")[-2]
    project.write({".pre-commit-config.yaml": f"repos:\n{printed}\n"})
    shell(project.root, "git", "init", "--initial-branch", "main")
    shell(project.root, sys.executable, "-m", "pre_commit", "install")
    return partial(shell, PATH=f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.slow
def test_the_hook_shows_that_the_first_commits_growth_was_not_judged(project, shell):
    write_package(project, settings="")
    (make_venv(project.root / ".venv") / "job.pth").write_text(str(project.root / "src"))
    first = commit(adopt(project, shell), project.root)
    assert first.returncode == 0, first.stdout
    assert "max-growth not judged" in first.stdout


@pytest.mark.slow
def test_a_colleague_on_another_python_cannot_commit_growth(project, shell, tmp_path):
    root, other = project.root, "3.13" if sys.version_info[:2] != (3, 13) else "3.11"
    write_package(project, settings='script = "src/job/train.py"\nmax-worker = "1g"\n')
    (make_venv(root / ".venv") / "job.pth").write_text(str(root / "src"))
    shell = adopt(project, shell)
    assert project.run("check", "--update-baseline").status == 0
    assert commit(shell, root).returncode == 0

    clone = Project(tmp_path.resolve() / "clone")
    shell(tmp_path, "git", "clone", root, clone.root)
    make_venv(clone.root / ".venv", find_python(other))
    pip = (sys.executable, "-m", "pip", "--python", ".venv")
    shell(clone.root, *pip, "install", "--editable", ".")
    shell(clone.root, sys.executable, "-m", "pre_commit", "install")
    clone.write({"src/job/model.py": f"from job import tables\n{MODEL}"})

    diff = clone.report("diff", "--base", "main")
    assert diff["old"]["python"]["version"].startswith(other)
    assert mib(diff, diff["change"]) == pytest.approx(60, abs=2)
    assert [(e["file"], e["line"]) for e in diff["changed"]] == [("src/job/model.py", 1)]

    refused = commit(shell, clone.root)
    assert refused.returncode == 1
    assert f"Python {other}" in refused.stdout
    assert "at HEAD" in refused.stdout
    assert "src/job/model.py:1: from job import tables" in refused.stdout

    clone.write({"src/job/model.py": f"{MODEL}\n# Light again.\n"})
    light = commit(shell, clone.root)
    assert light.returncode == 0, light.stdout
    assert "at HEAD" in light.stdout
