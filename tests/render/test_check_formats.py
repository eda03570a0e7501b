"""The result of `check` as JSON, Markdown and annotations, and through the API."""

import pytest
from support.budgets import HEAVY, LIGHT, write_job
from support.projects import Project

import importweight


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A job that is over budget, in a folder whose name means something to every format."""
    top = Project(tmp_path_factory.mktemp("repository").resolve())
    write_job(Project(top.root / "a,b%"), HEAVY.replace("import show", "import show  # a|b"))
    return top.write({".git/HEAD": ""})


def printed(repository, form):
    result = repository.run("check", "a,b%", "--format", form)
    assert (result.status, result.err) == (1, "")
    return result


def test_json(repository):
    result = printed(repository, "json").json
    assert (result["schema"], result["passed"], result["complete"]) == (1, False, True)
    ((budget,), (cause,)) = (result["scripts"][0][key] for key in ("budgets", "causes"))
    assert budget["over_bytes"] == budget["measured_bytes"] - (50 << 20) > 0
    assert (cause["file"], cause["line"], cause["fixable"]) == ("train.py", 2, True)
    assert [link["module"] for link in cause["chain"]] == ["report", "tables"]


def test_markdown(repository):
    lines = printed(repository, "markdown").out.splitlines()
    assert lines[0] == "### train.py: over budget"
    (row,) = (line for line in lines if "`train.py:2`" in line)
    assert row.replace("\\|", "").count("|") == 6


def test_annotations_start_at_the_top_of_the_repository(repository):
    annotation = printed(repository, "github").out.splitlines()[0]
    assert annotation.startswith("::error file=a%2Cb%25/train.py,line=2,title=")
    assert "over the budget" in annotation
    assert "Let workers skip" in annotation


def test_a_failed_script_is_an_error_annotation(project):
    write_job(project, f"raise ValueError('a\\n::warning::b')\n{LIGHT}")
    result = project.run("check", "--format", "github")
    assert result.status == 3
    assert result.out.startswith("::error file=train.py,line=1,")
    assert "\n::warning" not in result.out


def test_the_assertion_carries_the_report(repository):
    script = repository.root / "a,b%" / "train.py"
    with pytest.raises(AssertionError, match=r"train\.py:2: from report import show"):
        importweight.assert_budget(script)
    assert importweight.assert_budget(script, max_worker=1 << 30, forbid=["torch"]).passed


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"max_workers": "1g"}, "no option max_workers"),
        ({"forbid": "torch"}, "takes a list"),
        ({"max_worker": 500}, "no unit"),
        ({"metric": "rss"}, "private or commit"),
    ],
)
def test_a_wrong_call(repository, options, advice):
    with pytest.raises(importweight.UsageError, match=advice):
        importweight.check_budget(directory=repository.root / "a,b%", **options)


def test_a_scripts_own_output_is_no_workflow_command(project):
    printing = "print('::error::one', ' ::add-mask::two', 'a ##[error]three', sep='\\n')"
    write_job(project, f"{printing}\nraise ValueError\n{LIGHT}")
    result = project.run("check", "--format", "github")
    lines = (result.out + result.err).splitlines()
    (command,) = [line for line in lines if line.lstrip().startswith("::") or "##[" in line]
    assert command.startswith("::error file=train.py,line=2,")
    assert "::error::one" in result.err
