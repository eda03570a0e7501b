"""`check` fails when a later edit has made it unsafe for workers to skip a line."""

import pytest
from support.programs import guarded
from support.projects import heavy

BIG = heavy(12)
SEED = "import random\nrandom.seed(0)\n"


def check(project, status):
    return project.report("check", "train.py", "--max-worker", "1GiB", status=status)["scripts"][0]


@pytest.fixture
def fixed(project):
    script = guarded("import os\nimport trainer", "'ready'", "trainer.size()")
    project.write(trainer="import helper\n" + BIG, helper="", train=script)
    assert project.report("fix", "train.py", "--write")["written"]
    assert check(project, 0)["passed"]
    return project


def line_of(project, text):
    return project.read("train.py").splitlines().index(f"    {text}") + 1


def edit(project, old, new):
    project.write(train=project.read("train.py").replace(old, new))


def test_a_skipped_module_gains_an_effect(fixed):
    failure = check(fixed.write(helper=SEED), 3)["failure"]
    assert (failure["kind"], failure["line"]) == ("unsafe-skip", line_of(fixed, "import trainer"))
    assert "helper.py:2" in failure["message"]


def test_the_work_comes_to_use_a_skipped_name(fixed):
    edit(fixed, "'ready'", "trainer.size()")
    failure = check(fixed, 3)["failure"]
    assert failure["line"] == line_of(fixed, "import trainer")
    assert "uses `trainer`" in failure["message"]


def test_a_setting_is_added_to_the_block(fixed):
    edit(fixed, "    import trainer\n", "    import trainer\n    os.sep = '/'\n")
    assert check(fixed, 3)["failure"]["line"] == line_of(fixed, "os.sep = '/'")


def test_an_effect_that_workers_run_anyway_or_that_lies_in_a_function_is_no_harm(fixed):
    fixed.write(helper=SEED, trainer="import helper\ndef fit(): helper.random.seed(1)\n" + BIG)
    edit(fixed, "import os", "import helper")
    assert check(fixed, 0)["passed"]


def test_an_unsafe_edit_that_was_accepted_is_pinned_and_passes(project):
    project.write(trainer=SEED + BIG, viewer="import trainer\n" + BIG)
    project.write(train=guarded("import trainer\nimport viewer"))
    assert len(project.report("fix", "train.py", "--write", "--unsafe")["plan"]["edits"]) == 2
    assert project.read("train.py").count("# importweight: keep") == 1
    assert check(project, 0)["passed"]
