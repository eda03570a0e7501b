"""A large project is read only as deeply as the answer needs, and gives the same answer."""

import pytest
from support.projects import edits, heavy, mib

from importweight.source.project import LARGE_SOURCE

TRAIN = """
    import multiprocessing
    import padding
    import trainer
    import work

    if __name__ == "__main__":
        trainer.fit()
        multiprocessing.get_context("spawn").Pool(1).map(work.task, [1])
"""
FILES = {
    "train": TRAIN,
    "work": "import helpers\nimport plots\ndef task(x): return helpers.scale(x)\ndef show(): plots.size()",
    "helpers": "def scale(x):\n    import table\n    return x * table.size()",
    "trainer": "import model\ndef fit(): model.size()",
    "table": heavy(12),
    "plots": heavy(20),
    "model": heavy(30),
}
CACHE = ".importweight_cache/source.facts"


@pytest.fixture
def large(project):
    return project.write(**FILES, padding="#" * LARGE_SOURCE + "\n")


def test_the_answer_is_that_of_the_same_project_when_small(large):
    reports = [large.analyze(), large.analyze(), large.write(padding="").analyze()]
    for report in reports:
        assert edits(report) == [("train.py", 3, "defer")]
        assert report["entries"] == ["work:task"]
        for cost in (lambda r: r["floor"], lambda r: r["plan"]["worker"]):
            assert mib(report, cost(report)) == pytest.approx(mib(report, cost(reports[-1])), abs=2)


def test_only_the_files_that_workers_call_into_are_read_whole(large):
    sources = large.measure().sources
    assert {each.module for each in sources if not each.is_outline} == {
        "train",
        "work",
        "helpers",
        "table",
    }
    assert {each.module for each in sources if each.imports} == {"train", "work", "trainer"}


def test_what_a_statement_does_through_another_file_still_counts(large):
    large.write(
        train="import setup\nTABLE = setup.prepare(), b'x' * (9 << 20)\nimport padding\n"
        + "if __name__ == '__main__': TABLE"
    )
    large.write(
        setup="import inner\ndef prepare(): inner.go()",
        inner="import os\ndef go(): os.environ['A'] = '1'",
    )
    (inner,) = [each for each in large.measure().sources if each.module == "inner"]
    assert [each.effect for each in inner.definitions] == ["assigns into os.environ"]


@pytest.mark.slow
def test_an_edit_of_the_same_size_is_seen(large):
    assert [each.module for each in large.measure().inner_imports] == ["table"]
    large.write(helpers=FILES["helpers"].replace("table", "model"))
    trace = large.measure()
    (helpers,) = [each for each in trace.sources if each.module == "helpers"]
    assert (helpers.late_imports, trace.inner_imports[0].module) == (("model",), "model")


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [lambda d: d[:-9], lambda d: d.replace(b"table", b"fable"), bytes.upper]
)
def test_a_damaged_cache_only_costs_time(large, damage):
    first = large.measure().sources
    kept = (large.root / CACHE).read_bytes()
    assert large.measure().sources == first
    (large.root / CACHE).write_bytes(damage(kept))
    assert large.measure().sources == first


def test_a_small_project_gets_no_cache(project):
    project.write(**FILES, padding="").measure()
    assert not (project.root / ".importweight_cache").exists()


@pytest.mark.slow
def test_the_local_style_reads_everything(large):
    assert ("work.py", 2, "defer") in edits(large.report("fix", "train.py", "--style", "local"))
    large.write(evaluate="from work import plots")
    assert ("work.py", 2, "defer") not in edits(large.report("fix", "train.py", "--style", "local"))
