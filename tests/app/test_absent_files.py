"""`--base` downloads nothing. It names what a clone lacks, and the command that gets it."""

import hashlib
import re
import shlex
import shutil

import pytest
from support.projects import GUARD, Project, mib
from support.repositories import commit_all, run

pytestmark = pytest.mark.posix

READS_WEIGHTS = "WEIGHTS = open('weights.bin', 'rb').read() * 20_000" + GUARD
OLD, NEW = b"o" * 1024, b"n" * 2048


def clone_of(origin, *options):
    run(origin.root, "git", "config", "uploadpack.allowFilter", "true")
    run(origin.root, "git", "config", "uploadpack.allowAnySHA1InWant", "true")
    clone = origin.root.with_name("clone")
    run(origin.root, "git", "clone", *options, origin.root.as_uri(), clone)
    return Project(clone)


def git_files(project):
    return {path for path in (project.root / ".git").rglob("*") if path.is_file()}


def compare(clone, status):
    """Compare with the commit before, which must add no file to the repository."""
    before = git_files(clone)
    result = clone.run("diff", "--base", "HEAD~1", "train.py", "--format", "json")
    assert result.status == status, result.flat
    assert git_files(clone) == before
    return result


def follow_advice(clone, result):
    command = re.search("absent with `(.*?)`", result.flat)[1]
    run(clone.root, *shlex.split(command))


def growth(result):
    return round(mib(result.json, result.json["change"]) / 5) * 5


@pytest.mark.parametrize(
    ("kept", "absent"), [("blob:none", "weights.bin"), ("tree:0", "the list of files")]
)
def test_a_partial_clone_gets_the_command_that_completes_it(project, kept, absent):
    commit_all(project.write({"weights.bin": OLD}, train=READS_WEIGHTS))
    clone = clone_of(commit_all(project.write({"weights.bin": NEW})), f"--filter={kept}")
    refusal = compare(clone, status=2)
    assert f"lacks {absent} of HEAD~1" in refusal.flat
    follow_advice(clone, refusal)
    assert growth(compare(clone, status=0)) == 20


def test_what_a_sparse_checkout_leaves_out_is_not_asked_for(project):
    commit_all(project.write({"weights.bin": OLD, "other/a.txt": "a"}, train=READS_WEIGHTS))
    commit_all(project.write({"other/a.txt": "b"}))
    clone = clone_of(project, "--filter=blob:none", "--sparse")
    assert growth(compare(clone.write({"weights.bin": NEW}), status=0)) == 20


@pytest.mark.slow
def test_a_submodules_absent_commit_is_named(project, tmp_path):
    library = commit_all(Project(tmp_path / "library").write(shapes="OLD = 1"))
    local = ("git", "-c", "protocol.file.allow=always", "submodule")
    commit_all(project.write(train="import library.shapes" + GUARD))
    run(project.root, *local, "add", library.root.as_uri(), "library")
    commit_all(project)
    commit_all(library.write(shapes="NEW = 1"))
    run(project.root / "library", "git", "pull")
    clone = clone_of(commit_all(project))
    run(clone.root, *local, "update", "--init", "--depth=1")
    failed = compare(clone, status=3)
    assert "lacks library of HEAD~1" in failed.flat
    follow_advice(clone, failed)
    compare(clone, status=0)


def pointer_to(content):
    digest = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


def with_large_file(project, script):
    """Two commits as Git LFS writes them, with a filter that fails if git ever runs it."""
    project.write({".gitattributes": "*.bin filter=lfs\n"}, train=script)
    for content in (OLD, NEW):
        commit_all(project.write({"weights.bin": pointer_to(content)}))
    run(project.root, "git", "config", "filter.lfs.process", "false")
    run(project.root, "git", "config", "filter.lfs.required", "true")
    return project.write({"weights.bin": NEW})


def test_a_large_file_comes_from_the_repositorys_own_store(project):
    with_large_file(project, READS_WEIGHTS)
    assert "lacks weights.bin of HEAD~1" in compare(project, status=2).flat
    digest = hashlib.sha256(OLD).hexdigest()
    project.write({f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": OLD})
    assert growth(compare(project, status=0)) == 20


def test_an_absent_large_file_that_no_worker_reads_is_only_named(project):
    result = compare(with_large_file(project, "import json" + GUARD), status=0)
    assert "lacks weights.bin" in result.err
    assert "git lfs fetch origin" in result.err


def test_a_checkout_of_pointers_is_compared_with_pointers(project):
    with_large_file(project, READS_WEIGHTS).write({"weights.bin": pointer_to(NEW)})
    result = compare(project, status=0)
    assert growth(result) == 0
    assert "lacks" not in result.err


@pytest.mark.slow
def test_git_lfs_itself_downloads_nothing_until_it_is_told_to(project):
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    commit_all(project.write({".gitattributes": "*.bin filter=lfs -text\n"}, train=READS_WEIGHTS))
    run(project.root, "git", "lfs", "install", "--local")
    for content in (OLD, NEW):
        commit_all(project.write({"weights.bin": content}))
    clone = clone_of(project)
    run(clone.root, "git", "lfs", "install", "--local")
    run(clone.root, "git", "lfs", "pull")
    follow_advice(clone, compare(clone, status=2))
    assert growth(compare(clone, status=0)) == 20
