import pytest
from msgspec.structs import replace
from support.projects import GUARD, MIB, codes, edits, heavy, mib, row

from importweight import analyze
from importweight.model.trace import Library

POOL = """
def main():
    import multiprocessing
    with multiprocessing.Pool() as pool:
        pool.map(work, [1])
    {}

if __name__ == "__main__":
    main()
"""


def finding(report, code):
    return next(each for each in report["findings"] if each["code"] == code)


def test_one_edit_high_up_beats_several_below(project):
    project.write(
        a=heavy(20),
        b=heavy(20),
        job="def work(n): return n",
        trainer="import a\nimport b\ndef fit(): return a.size() + b.size()",
        train="import string\nfrom job import work\nfrom trainer import fit"
        + POOL.format("fit(), string"),
    )
    report = project.analyze()
    assert edits(report) == [("train.py", 3, "defer")]
    assert "missing-guard" not in codes(report)
    assert mib(report, finding(report, "deferrable-import")["saves"]) == pytest.approx(40, abs=2)
    assert mib(report, report["plan"]["worker"]) == pytest.approx(
        mib(report, report["floor"]), abs=2
    )
    chain = next(each["chain"] for each in report["packages"] if each["name"] == "b")
    assert [tuple(link.values()) for link in chain] == [
        ("trainer", "train.py", 3),
        ("b", "trainer.py", 2),
    ]


def test_two_lines_that_save_only_together_say_so(project):
    user = "import big\ndef use(): return big.size()"
    project.write(big=heavy(40), a=user, b=user, job="def work(n): return n")
    project.write(
        train="import a\nimport b\nfrom job import work" + POOL.format("a.use(), b.use()")
    )
    report = project.analyze()
    assert [mib(report, row(report, line)["saves"]) < 2 for line in (1, 2)] == [True, True]
    assert edits(report) == [("train.py", 1, "defer"), ("train.py", 2, "defer")]
    assert "only together with train.py:2" in finding(report, "deferrable-import")["message"]


@pytest.mark.parametrize(
    "work",
    [
        "def work(n): return big.size()",
        "def helper(): return big.size()\ndef work(n): return helper()",
        "class Tool:\n    def use(self): return big.size()\ndef work(n): return Tool().use()",
        "def work(n):\n    import big\n    return big.size()",
        "def setup(): return big.size()\nSIZE = setup()\ndef work(n): return SIZE",
    ],
)
def test_what_the_worker_needs_is_never_deferred(project, work):
    project.write(big=heavy(40), train=f"import big\n{work}" + POOL.format("big.size()"))
    report = project.analyze()
    assert mib(report, row(report, 1)["saves"]) < 1
    assert not edits(report)
    assert "deferrable-import" not in codes(report)


def test_the_plan_goes_below_the_floor_by_editing_an_entrys_module(project):
    data = """
        import big
        class Clips:
            def __getitem__(self, index): return index
            def plot(self): return big.size()
    """
    project.write(big=heavy(40), data=data, train="import data" + GUARD)
    report = project.report("fix", "train.py", "--style", "local", "--entry", "data:Clips")
    assert edits(report) == [("data.py", 1, "defer")]
    assert mib(report, report["floor"]) - mib(report, report["plan"]["worker"]) > 38


def test_without_entries_savings_are_upper_bounds(project):
    project.write(big=heavy(20), train="import big\ndef main(): big.size()" + GUARD)
    report = project.analyze()
    assert report["floor"] is None
    assert "up to" in finding(report, "deferrable-import")["message"]
    assert any("upper bounds" in note for note in report["notes"])


def test_module_level_work_and_its_cures(project):
    script = """import argparse, tables
MODEL = b'm' * (30 << 20)
VOCABULARY = b'v' * (20 << 20)
ARGS = argparse.ArgumentParser().parse_args()
def work(n): return VOCABULARY[n], tables
"""
    project.write(tables="T = b't' * (10 << 20)", train=script + POOL.format("MODEL"))
    report = project.analyze()
    found = {
        (f["file"], f["line"]): f for f in report["findings"] if f["code"] == "module-level-work"
    }
    assert "Move it under the guard" in found["train.py", 2]["message"]
    assert "entries read VOCABULARY" in found["train.py", 3]["message"]
    assert "an argument parser" in found["train.py", 4]["message"]
    assert "lru_cache" in found["tables.py", 1]["message"]
    assert edits(report) == [("train.py", 2, "move")]


def test_a_guard_that_is_there_is_not_advised_again(project):
    project.write(train="import multiprocessing\npool = multiprocessing.Pool(1)" + GUARD)
    found = finding(project.analyze(), "missing-guard")
    assert (found["line"], "the guard on line 3" in found["message"]) == (2, True)


def test_memory_limit_names_the_cure(project):
    project.write(big=heavy(60), job="def work(n): return n")
    trace = project.write(
        train="import big\nfrom job import work" + POOL.format("big.size()")
    ).measure()
    found = analyze(trace, workers=8, limit="400MiB").findings[0]
    assert (found.code, found.severity, found.line) == ("memory-limit", "error", 1)
    assert "Make the plan's edits, after which" in found.message
    assert "Even one worker" in analyze(trace, workers=8, limit="50MiB").findings[0].message
    assert all(f.code != "memory-limit" for f in analyze(trace, workers=8, limit="4GiB").findings)


@pytest.mark.parametrize(("section", "advised"), [(".nv_fatb", True), (".data", False)])
def test_cuda_advice_needs_a_writable_fat_binary(project, section, advised):
    trace = project.write(cuda="", train="\nimport os\nimport cuda" + GUARD).measure()
    module = [each.name for each in trace.modules].index("cuda")
    libraries = (
        Library(module, "small.dll", {".data": MIB}),
        Library(module, "big.dll", {section: 90 * MIB}),
    )
    (found,) = analyze(replace(trace, libraries=libraries), workers=1).findings
    assert (found.code, found.file, found.line) == ("writable-sections", "train.py", 2)
    assert "big.dll 90 MiB and small.dll" in found.message
    assert ("CUDA 11.7" in found.message) == advised


@pytest.mark.slow
@pytest.mark.linux
def test_numpys_thread_pool_is_found_and_its_switch_measured(project):
    project.write(train="import os\nimport numpy" + GUARD)
    env = {"OPENBLAS_NUM_THREADS": "2"}
    found = finding(project.report("train.py", "--verify", env=env), "native-threads")
    assert (found["line"], "OPENBLAS_NUM_THREADS=1" in found["message"]) == (2, True)
    assert found["saves"]["commit_bytes"] > 30 * MIB
    assert "native-threads" not in codes(project.report(env={"OPENBLAS_NUM_THREADS": "1"}))


def test_an_optional_backend_is_measured_and_never_edited(project):
    library = "import os\nif os.environ.get('USE_TF') != '0':\n    import tensorflow"
    project.write({"site-packages/hub.py": library, "site-packages/tensorflow.py": heavy(30)})
    project.write(
        train="import sys; sys.path.insert(0, 'site-packages')\nimport hub\nX = hub" + GUARD
    )
    report = project.report("train.py", "--verify", "--entry", "hub")
    found = finding(report, "optional-backend")
    assert mib(report, found["saves"]) == pytest.approx(30, abs=2)
    assert ("USE_TF=0" in found["message"], edits(report)) == (True, [])


@pytest.mark.slow
def test_bytecode_that_cannot_be_saved_is_reported(project):
    project.write({"site-packages/wordy.py": "".join(f"a{n} = {n}\n" for n in range(9000))})
    project.write(train="import sys; sys.path.append('site-packages')\nimport wordy" + GUARD)
    notes = project.report(env={"PYTHONDONTWRITEBYTECODE": "1"})["notes"]
    assert any("Bytecode cannot be saved" in note for note in notes)
