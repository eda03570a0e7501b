"""The committed baseline, and growth over it."""

import json

import pytest
from support.budgets import HEAVY, LIGHT, REPORT, TRAIN, WORK, check, verdicts, write_job
from support.projects import MIB, heavy

from importweight.model.errors import UsageError
from importweight.storage.baselines import BASELINE_FILE, load_baseline

GROWTH = 'script = "train.py"\nmax-growth = "{}"\n'
ELSEWHERE = {
    "script": "train.py",
    "platform": "aix",
    "python": "3.7",
    "metric": "private",
    "worker_mib": 1.5,
    "packages_mib": {},
}


def baseline(*workers, **changes):
    return json.dumps(
        {"format": "importweight-baseline", "version": 1, "workers": workers} | changes
    )


def accept(project):
    result = project.run("check", "--update-baseline")
    assert result.status == 0, result.flat
    return project.read(BASELINE_FILE)


def test_growth_names_what_grew_and_can_be_accepted(project):
    before = accept(write_job(project, HEAVY, GROWTH.format("10%")))
    project.write(work=f"import grid\n{WORK}\n\ndef other():\n    grid.size()\n", grid=heavy(20))
    result = check(project)
    assert verdicts(result) == {"max-growth": "over"}
    assert [(cause.file, cause.line) for cause in result.causes] == [("work.py", 1)]
    assert project.read(BASELINE_FILE) == before
    packages = json.loads(accept(project))["workers"][0]["packages_mib"]
    assert (packages["grid"], packages["tables"]) == (20, 60)
    assert list(packages) == sorted(packages)
    assert check(project).passed


@pytest.mark.parametrize(
    ("train", "percent", "more"),
    [(LIGHT, "1%", 3), (HEAVY, "30%", 12)],
    ids=["only the percentage", "only the MiB"],
)
def test_growth_must_pass_both_thresholds(project, train, percent, more):
    accept(write_job(project, train, GROWTH.format(percent)))
    assert check(project.write(work=heavy(more) + WORK)).passed
    assert not check(project.write(work=heavy(3 * more) + WORK)).passed


def test_an_update_keeps_other_platforms_and_ignores_noise(project):
    write_job(project, settings=GROWTH.format("10%")).write({BASELINE_FILE: baseline(ELSEWHERE)})
    first = accept(project)
    other, ours = json.loads(first)["workers"]
    assert other == ELSEWHERE
    noisy = baseline(other, ours | {"worker_mib": ours["worker_mib"] + 0.3})
    assert accept(project.write({BASELINE_FILE: noisy})) == noisy


def test_another_platforms_baseline_judges_nothing(project):
    write_job(project, settings=GROWTH.format("10%")).write({BASELINE_FILE: baseline(ELSEWHERE)})
    with pytest.raises(UsageError, match="no budget that could be judged"):
        check(project)
    result = project.run("check", "--max-worker", "1g")
    assert result.status == 0
    assert "max-growth not judged" in result.out.splitlines()[0]


def test_a_failed_measurement_is_no_baseline(project):
    result = write_job(project, f"import absent\n{LIGHT}").run("check", "--update-baseline")
    assert result.status == 3
    assert not (project.root / BASELINE_FILE).exists()


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "damaged"),
        ("[]", "not an importweight baseline"),
        (baseline(ELSEWHERE)[:-9], "damaged"),
        (baseline(ELSEWHERE | {"worker_mib": -1}), "damaged"),
        (baseline(ELSEWHERE, ELSEWHERE), "two records"),
        (baseline(version=2), "Upgrade"),
        ("{\n<<<<<<< HEAD\n}", "merge conflict"),
    ],
    ids=range(7),
)
def test_a_wrong_baseline_says_what_to_do(project, text, advice):
    with pytest.raises(UsageError, match=advice):
        load_baseline(project.write({BASELINE_FILE: text}).root / BASELINE_FILE)


def blamed(project):
    return [(c.file, c.line, round(c.size_bytes / MIB / 5) * 5) for c in check(project).causes]


PARTS = {"kit/__init__.py": "", "kit/old.py": heavy(20), "kit/new.py": heavy(20)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "files", "expected"),
    [
        ("", "import grid", {"tables.py": heavy(63)}, [("train.py", 3, 20), ("tables.py", 1, 5)]),
        ("import kit.old", "import kit.old\nimport kit.new", PARTS, [("train.py", 4, 20)]),
        ("", "import plots", {"plots.py": "import grid"}, [("train.py", 3, 20)]),
        ("", "", {"report.py": f"import grid\n{REPORT}"}, [("report.py", 1, 20)]),
    ],
    ids=["an old line grew a little", "a shared package", "a new module", "an old module"],
)
def test_each_line_is_blamed_for_its_growth_alone(project, before, after, files, expected):
    def script(more):
        return TRAIN.format(imports=f"from report import show\n{more}", body="show()")

    write_job(project, script(before), GROWTH.format("10%")).write(PARTS, grid=heavy(20))
    accept(project)
    assert blamed(project.write(files, train=script(after))) == expected


def test_a_worker_over_both_budgets_is_blamed_on_what_grew(project):
    accept(write_job(project, HEAVY, GROWTH.format("10%") + 'max-worker = "80 MiB"'))
    (cause,) = check(project.write(work=f"import grid\n{WORK}", grid=heavy(20))).causes
    assert (cause.file, cause.budgets) == ("work.py", ("max-worker", "max-growth"))


def test_a_record_without_imports_still_names_what_grew(project):
    (record,) = json.loads(accept(write_job(project, HEAVY, GROWTH.format("10%"))))["workers"]
    del record["imports"]
    project.write({BASELINE_FILE: baseline(record)}, work=f"import grid\n{WORK}", grid=heavy(20))
    assert blamed(project) == [("work.py", 1, 20)]
