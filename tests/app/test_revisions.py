"""Comparing the working tree with a git revision, and one checkout with another."""

import json
import os
import re
import shlex
import shutil
import sys

import pytest
from support.budgets import check, make_venv, verdicts
from support.projects import Project, mib
from support.repositories import MODEL, commit_all, run, write_package

from importweight.model.errors import UsageError

pytestmark = pytest.mark.posix

GROWN = {"src/job/model.py": f"from job import tables\n{MODEL}"}
FINDER = """\
import sys
from importlib.machinery import PathFinder

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [{!r}]) if name == "job" else None

sys.meta_path.insert(0, Finder)
"""


def install(project, way="path", python=sys.executable):
    """Make `job` importable in each of the ways that editable installs use."""
    libraries, source = make_venv(project.root / ".venv", python), project.root / "src"
    if way == "path":
        (libraries / "job.pth").write_text(f"{source}\n")
    elif way == "finder":
        (libraries / "job_finder.py").write_text(FINDER.format(str(source)))
        (libraries / "job.pth").write_text("import job_finder\n")
    elif way == "linked folder":
        (libraries / "job").symlink_to(source / "job")
    elif way == "linked files":
        (project.root / "build/job").mkdir(parents=True)
        for file in source.glob("job/*.py"):
            (project.root / "build/job" / file.name).symlink_to(file)
        (libraries / "job.pth").write_text(f"{project.root / 'build'}\n")
    return libraries


@pytest.fixture
def job(project):
    install(write_package(project))
    return commit_all(project)


def growth(diff):
    return round(mib(diff, diff["change"]) / 5) * 5


def refusal(project, *arguments):
    result = project.run(*arguments)
    assert (result.status, result.out) == (2, ""), result.flat
    return result.flat


@pytest.mark.parametrize("way", ["path", "finder", "linked folder", "linked files"])
def test_the_base_imports_its_own_code(project, python, way):
    install(write_package(project), way, python)
    diff = commit_all(project).write(GROWN).report("diff", "--base", "main")
    assert (growth(diff), diff["old"]["revision"], diff["warnings"]) == (60, "main", [])
    folder = "build" if way == "linked files" else "src"
    assert [(e["file"], e["line"]) for e in diff["changed"]] == [(f"{folder}/job/model.py", 1)]
    assert verdicts(check(project)) == {"max-growth": "over"}


def test_a_module_that_only_the_working_tree_has_is_missing_in_the_base(job):
    job.write(
        {"src/job/model.py": f"try:\n    import extra\nexcept ImportError:\n    pass\n{MODEL}"}
    )
    commit_all(job).write({"src/extra.py": "import job.tables"})
    assert growth(job.report("diff", "--base", "HEAD")) == 60


def test_nothing_of_the_repository_changes_and_no_copy_is_left(job, tmp_path):
    def state():
        files = (path for path in job.root.rglob("*") if path.is_file())
        kept = (p for p in files if not re.search(r"__pycache__|\.importweight_cache", str(p)))
        return {path: (path.stat().st_ino, path.read_bytes()) for path in kept}

    run(job.root, "git", "config", "core.splitIndex", "true")
    run(job.write({"staged.txt": ""}).root, "git", "add", "staged.txt")
    job.write(GROWN)
    before, temporary = state(), tmp_path / "temporary"
    temporary.mkdir()
    for command, status in ((["diff", "--base", "main"], 0), (["check"], 1)):
        assert job.start(*command, env={"TMPDIR": str(temporary)}).status == status
    assert (state(), os.listdir(temporary)) == (before, [])


def test_the_base_has_ignored_files_submodules_and_its_commit(job, tmp_path):
    library = commit_all(Project(tmp_path / "library").write(shapes=""))
    add = ("submodule", "add", library.root, "src/library")
    run(job.root, "git", "-c", "protocol.file.allow=always", *add)
    needs = (
        "import subprocess, job.version, library.shapes\nopen('data/labels.txt').close()\n"
        "subprocess.check_output(['git', 'log', '-1'])\n"
    )
    job.write({"src/job/__init__.py": needs, "src/job/version.py": "", "data/labels.txt": ""})
    job.write({".gitignore": job.read(".gitignore") + "data\nversion.py\n"})
    commit_all(job.write({".gitattributes": "src/job/model.py export-ignore\n"}))
    job.write({"src/library/shapes.py": "import job.tables"})
    assert growth(job.report("diff", "--base", "main")) == 60
    assert (job.root / "data/labels.txt").exists()


@pytest.mark.slow
def test_a_module_and_a_script_named_from_another_folder(job):
    assert growth(job.write(GROWN).report("diff", "--base", "main", "-m", "job.train")) == 60
    for folder, script in (("src", "job/train.py"), ("..", "project/src/job/train.py")):
        assert growth(job.report("diff", "--base", "main", script, cwd=job.root / folder)) == 60


def test_the_base_has_its_own_entries(job):
    commit_all(
        job.write({"pyproject.toml": job.read("pyproject.toml") + 'entries = ["job.model:task"]'})
    )
    names = ("pyproject.toml", "src/job/model.py", "src/job/train.py")
    job.write({name: job.read(name).replace("task", "step") for name in names})
    assert verdicts(check(job, base="main")) == {"max-growth": "within"}


@pytest.mark.slow
def test_markdown_and_the_graph_show_the_change(job):
    text = job.write(GROWN).run("diff", "--base", "main", "--format", "markdown").out
    assert "main → working tree" in text.splitlines()[0]
    assert "from job import tables" in text
    assert "gained, +60 MiB" in text.partition("```mermaid")[2]
    assert job.run("graph", "--base", "main", "-o", "change.mmd").status == 0
    assert "gained, +60 MiB" in job.read("change.mmd")


def test_check_judges_committed_growth_against_the_base_alone(job):
    assert commit_all(job.write(GROWN)).run("check", "--update-baseline").status == 0
    result = check(job, base="HEAD~1")
    assert [(each.verdict, each.base) for each in result.budgets] == [("over", "HEAD~1")]
    assert [(cause.file, cause.line) for cause in result.causes] == [("src/job/model.py", 1)]
    assert check(job, base="HEAD").passed


def test_a_clean_checkout_is_not_judged_against_itself(job):
    with pytest.raises(UsageError, match=r"nothing has changed since HEAD\. Give --base"):
        check(job)
    assert verdicts(check(job, max_worker="1g"))["max-growth"] == "unknown"


def test_head_is_not_replayed_for_a_change_that_no_worker_sees(job, tmp_path):
    log = tmp_path / "replays"
    job.write({"src/job/__init__.py": f"open({str(log)!r}, 'a').write('.')", "README.md": "A"})
    check(commit_all(job), max_worker="1g")
    log.unlink()
    assert verdicts(check(job.write({"README.md": "B"}), max_worker="1g"))["max-growth"] == "within"
    assert not log.exists()


@pytest.mark.slow
def test_a_broken_base_is_no_pass_but_a_broken_head_can_be_mended(job):
    commit_all(job.write({"src/job/__init__.py": "import absent"})).write(
        {"src/job/__init__.py": ""}
    )
    for command in ("check", "diff"):
        result = job.run(command, "--base", "main")
        assert (result.status, "absent" in result.flat) == (3, True)
    mended = check(job, max_worker="1g")
    assert (mended.passed, verdicts(mended)["max-growth"]) == (True, "unknown")


def test_a_new_script_has_nothing_to_be_compared_with(job):
    job.write({"src/job/other.py": job.read("src/job/train.py")})
    assert "is not in main" in refusal(job, "diff", "--base", "main", "src/job/other.py")
    result = check(job, "src/job/other.py", base="main", max_worker="1g")
    assert verdicts(result) == {"max-worker": "within", "max-growth": "unknown"}


@pytest.mark.slow
@pytest.mark.parametrize("note", ["pyproject.toml", "direct_url.json"])
def test_a_copy_in_the_environment_is_refused(project, note):
    libraries = Project(install(write_package(project), "copy"))
    shutil.copytree(project.root / "src/job", libraries.root / "job")
    name = "job" if note == "pyproject.toml" else "jobs"
    files = {"METADATA": f"Name: {name}\nVersion: 1\n", "RECORD": "job/__init__.py,,\n"}
    if note == "direct_url.json":
        files[note] = json.dumps({"url": project.root.as_uri(), "dir_info": {}})
    libraries.write({f"{name}-1.dist-info/{file}": text for file, text in files.items()})
    assert "pip install -e" in refusal(commit_all(project).write(GROWN), "diff", "--base", "main")
    assert verdicts(check(project, max_worker="1g"))["max-growth"] == "unknown"
    run(project.root, "git", "worktree", "add", "--detach", "../other")
    scripts = ("../other/src/job/train.py", "src/job/train.py")
    assert "pip install -e" in refusal(project, "diff", *scripts, "--python", ".venv")


@pytest.mark.slow
@pytest.mark.parametrize("place", ["../other", "trees/other"])
def test_each_of_two_checkouts_imports_its_own_code(job, place):
    run(job.root, "git", "worktree", "add", "--detach", place)
    scripts = (f"{place}/src/job/train.py", "src/job/train.py")
    assert growth(job.write(GROWN).report("diff", *scripts, "--python", ".venv")) == 60
    assert growth(job.report("diff", *scripts[::-1], "--python", ".venv")) == -60
    other = Project((job.root / place).resolve())
    assert "pip install -e" in refusal(
        other, "diff", "--base", "main", "--python", job.root / ".venv"
    )


@pytest.mark.slow
def test_the_installed_checkout_may_lie_inside_the_other(job):
    run(job.root, "git", "worktree", "add", "--detach", "build/other")
    other = Project(job.root / "build/other").write(GROWN)
    install(other)
    python = ("--python", other.root / ".venv")
    scripts = ("src/job/train.py", "build/other/src/job/train.py")
    assert growth(job.report("diff", *scripts, *python)) == 60
    assert "pip install -e" in refusal(job, "diff", "--base", "main", *python)


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["main", "origin/main", "HEAD~1"])
def test_a_shallow_clone_gets_the_command_that_helps(job, tmp_path, revision):
    run(job.root, "git", "switch", "--create", "feature")
    clone = Project(tmp_path.resolve() / "clone")
    run(tmp_path, "git", "clone", "--depth=1", commit_all(job.write(GROWN)).root.as_uri(), "clone")
    install(clone)
    fetch, *then = re.findall("`(.*?)`", refusal(clone, "check", "--base", revision))
    run(clone.root, *shlex.split(fetch))
    flags = then[0].split() if then[0].startswith("--base") else ["--base", revision]
    assert clone.run("check", *flags).status == 1
    if revision == "main":
        assert "Use `--base origin/main`" in refusal(clone, "diff", "--base", "main")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("diff --base mian", "git log"),
        ("diff --base=", "git log"),
        ("diff --base=--all", "git log"),
        ("diff", "Name two"),
        ("diff --base main a.py b.py", "Name two"),
        ("graph --base main --against src/job/train.py -o a.mmd", "Give one"),
        ("graph --base main -o a.html", "write an .svg"),
        ("check --base main --update-baseline", "either"),
    ],
)
def test_a_wrong_call_says_what_to_do(job, words, advice):
    assert advice in refusal(job, *words.split())


def test_a_base_needs_a_repository_and_a_budget_for_growth(project):
    write_package(project, 'script = "src/job/train.py"\nmax-worker = "1g"\n')
    assert "needs a git repository" in refusal(project, "diff", "--base", "main")
    assert "--max-growth" in refusal(commit_all(project), "check", "--base", "main")
