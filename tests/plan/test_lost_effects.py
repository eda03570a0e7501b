"""A line stays if it runs a statement of the user's that is there for its effect."""

import pytest
from support.programs import guarded, output, reasons, unguarded
from support.projects import edits, heavy

BIG = heavy(12)
# As Pillow does, it loads the module that holds the flag when the first image is opened.
IMAGES = {
    "site-packages/images/__init__.py": "def open():\n    from . import files\n    return files.TOLERANT",
    "site-packages/images/files.py": "TOLERANT = False",
}
SET_FLAG = "from images import files\nfiles.TOLERANT = True\n"

pytestmark = pytest.mark.usefixtures("libraries")


def test_a_flag_in_a_module_that_the_worker_loads_later_is_not_lost(project):
    script = guarded("import images\nimport trainer\nimport big", "images.open()")
    project.write(IMAGES, trainer=SET_FLAG + BIG, big=BIG, train=script)
    report = project.report("fix", "train.py", "--write")
    assert edits(report) == [("train.py", 4, "defer")]
    assert "trainer.py:2" in reasons(report)
    assert output(project) == (0, "True\n")


@pytest.mark.parametrize(
    ("head", "skipped"),
    [
        ("import trainer\nimport viewer", [3]),
        ("import setup\nimport trainer\nimport viewer", [3, 4]),
        ("try: import trainer\nexcept ImportError: pass\nimport viewer", [4]),
    ],
)
def test_only_the_line_that_first_runs_the_effect_stays(project, head, skipped):
    user = f"import setup\n{BIG}"
    project.write(IMAGES, setup=SET_FLAG, trainer=user, viewer=user, train=guarded(head))
    assert [line for _, line, _ in edits(project.analyze())] == skipped


def test_an_effect_that_the_entry_runs_anyway_keeps_nothing(project):
    script = guarded("import trainer\nimport setup", "setup.files.TOLERANT")
    project.write(IMAGES, setup=SET_FLAG, trainer=f"import setup\n{BIG}", train=script)
    assert edits(project.analyze()) == [("train.py", 2, "defer")]


def test_unsafe_makes_the_edit_and_names_the_risk(project):
    project.write(IMAGES, trainer=SET_FLAG + BIG, train=guarded("import trainer"))
    (edit,) = project.report("fix", "train.py", "--unsafe")["plan"]["edits"]
    assert "trainer.py:2" in edit["risk"]


@pytest.mark.parametrize(
    ("library", "work", "is_skipped"),
    [
        (SET_FLAG, "images.open()", False),
        ("from images import files\n", "images.open()", True),
        (SET_FLAG, "1", True),
    ],
    ids=["it writes", "it only imports", "the work cannot import it"],
)
def test_a_library_stays_if_it_writes_to_what_the_work_may_import(
    project, library, work, is_skipped
):
    head = "import images\n" if "images" in work else ""
    project.write({**IMAGES, "site-packages/models.py": library + BIG})
    before = output(project.write(train=guarded(f"{head}import models", work)))
    assert project.report("fix", "train.py", "--write")["written"] == is_skipped
    assert output(project) == before


def test_a_registration_in_a_module_that_the_work_imports_behind_a_branch_is_not_lost(project):
    head = "import trainer\ndef count(wanted):\n    if wanted:\n        import zoo\n        return len(zoo.ALL)"
    trainer = BIG + "import zoo\n@zoo.ALL.append\ndef flip(): pass"
    project.write(zoo="ALL = []", trainer=trainer, train=guarded(head, "count(True)"))
    project.report("fix", "train.py", "--write")
    assert output(project) == (0, "1\n")


def test_a_line_of_the_script_that_sets_the_process_up_stays(project):
    head = "import signal, big\nsignal.signal(signal.SIGINT, big.size)"
    report = project.write(big=BIG, train=guarded(head)).analyze()
    assert edits(report) == []


@pytest.mark.parametrize("file", ["trainer.py", "site-packages/trainer.py"])
def test_no_effect_is_lost_where_a_guard_is_added_too(project, file):
    script = unguarded("import images\nprint(end='')\nimport trainer\nimport big", "images.open()")
    project.write({**IMAGES, file: SET_FLAG + BIG}, big=BIG, train=script)
    report = project.report("fix", "train.py", "--write")
    assert edits(report) == [("train.py", 3, "guard"), ("train.py", 5, "defer")]
    assert output(project) == (0, "True\n")
