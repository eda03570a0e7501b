"""The way to a job's training loader, the loaders that were not reached, and their pace."""

import pytest
from support.jobs import run, script

pytestmark = [pytest.mark.slow, pytest.mark.linux]

TORCH = "import torch; from torch.utils.data import DataLoader"
PREPARE = "with mp.Pool(3) as pool: rows = pool.map(abs, range(20))"
SLOW = """
    import time

    class Slow:
        def __len__(self):
            return 999

        def __getitem__(self, index):
            time.sleep(0.05)
            return index
"""


def test_a_pool_that_prepares_data_does_not_end_the_run(project):
    loaders = "train = DataLoader(rows, num_workers=2)\ntest = DataLoader(rows, num_workers=1)"
    body = f"{PREPARE}\n{loaders}\nnext(iter(train))\nDataLoader(rows, num_workers=4)\nDataLoader(rows)"
    report = run(project.write(train=script(body, TORCH)), "--save", "job.json")
    groups = [(g["kind"], g["count"], g["purpose"]) for g in report["groups"]]
    assert groups == [("Pool", 3, "preparing"), ("DataLoader", 2, None)]
    assert [each["line"] for each in report["unseen_loaders"]] == [6, 8]
    assert "before the loaders at train.py:6 and train.py:8" in project.run("job.json").flat
    assert "Training can make the parent much larger" in project.run("job.json").flat
    assert "before the loaders at train.py:6 and train.py:8" in project.run("init", "job.json").flat
    assert not (project.root / "trained").exists()


@pytest.mark.parametrize(
    "step", ["torch.ones(1, requires_grad=True).sum().backward()", "next(iter(DataLoader(rows)))"]
)
def test_no_training_step_follows_a_pool_that_was_let_through(project, step):
    report = run(project.write(train=script(f"{PREPARE}\n{step}", TORCH)))
    assert report["unseen_loaders"] == [{"file": None, "line": None, "counted_workers": 0}]
    assert not (project.root / "trained").exists()


def test_a_loaders_pace(project):
    body = "for _ in DataLoader(work.Slow(), num_workers=1): time.sleep(0.01)"
    project.write(work=SLOW, train=script(body, f"{TORCH}; import work"))
    report = run(project, "--results", "12", "--save", "job.json")
    pace = report["groups"][0]["pace"]
    # A sleep is never shorter than asked, however busy the machine is.
    assert pace["result_seconds"] >= 0.049
    assert pace["step_seconds"] >= 0.0099
    assert 0 < pace["waiting_share"] < 1
    assert pace["enough_workers"] == -(-pace["result_seconds"] // pace["step_seconds"])
    (advice,) = report["advice"]
    assert f"Set num_workers={advice['num_workers']} at train.py:4" in project.run("job.json").flat
    (tight,) = project.report("job.json", "--limit", "1MiB")["advice"]
    assert (tight["num_workers"], tight["bound"]) == (0, "memory")
