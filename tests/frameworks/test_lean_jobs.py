"""With the real libraries, `lean` keeps its promise, changes no result, and its next step works."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.lean_programs import TRAIN, TRAINER, install, library, loads

pytestmark = [pytest.mark.slow, pytest.mark.linux]

JOBS = Path(__file__).with_name("jobs")
LIMIT_MIB = 1500
"""A parent with torch and one lean worker fit in this, and four workers do not."""
LIMIT = ("--limit", f"{LIMIT_MIB}MiB")
HEAVY_LIGHTNING = {
    "lightning/__init__.py": """
        from lightning.fabric.utilities.seed import pl_worker_init_function

        def seed_everything(seed, workers):
            pass

        def fit(loader):
            import functools
            loader.worker_init_fn = functools.partial(pl_worker_init_function, rank=0)
            list(loader)
    """,
    "lightning/fabric/__init__.py": "",
    "lightning/fabric/utilities/__init__.py": "",
    "lightning/fabric/utilities/seed.py": library(
        "seed", 40, "def pl_worker_init_function(number, rank):\n    pass\n"
    ),
}
MAPPING = """
    import datasets
    import multiprocess

    import trainer

    def square(row):
        return {"square": row["number"] ** 2}

    if __name__ == "__main__":
        multiprocess.set_start_method("spawn")
        numbers = datasets.Dataset.from_dict({"number": list(range(6))})
        trainer.fit(numbers.map(square, num_proc=2)["square"])
"""
SEEDING = """
    import multiprocessing
    import lightning
    import torch

    if __name__ == "__main__":
        multiprocessing.set_start_method("spawn")
        lightning.seed_everything(0, workers=True)
        lightning.fit(torch.utils.data.DataLoader([1, 2], num_workers=1))
"""


@dataclass
class Screen:
    text: str

    @property
    def sizes(self):
        """Of the first group's workers, in MiB: plain and lean."""
        plain, lean = re.search(
            r"workers?: ([\d.]+) MiB each(?:, now ([\d.]+))?", self.text
        ).groups()
        return float(plain), float(lean or plain)

    @property
    def next_step(self):
        return re.search(r"Next: (.*?)(?: Files: .*)?$", self.text)[1]


class Job:
    def __init__(self, project, python, name):
        self.project, self.python = project, python
        project.write(train=(JOBS / name).read_text(), scale=(JOBS / "scale.py").read_text())

    def screen(self, *words):
        result = self.project.run(*words)
        assert result.status == 0, result.out + result.err
        print(result.out)  # pytest shows it if the test fails.
        return Screen(" ".join(result.out.split()))

    def lean(self, *flags):
        return self.screen("lean", *flags, "--", self.python, "train.py")

    def train(self, *arguments, **variables):
        result = self.project.python("train.py", *arguments, python=self.python, env=variables)
        assert result.status == 0, result.err
        assert "lean_workers:" not in result.err  # A worker that wakes, or is plain, says so.
        return json.loads(self.project.read("outcome.json"))

    def set_count(self, step, name):
        """Make the edit that `step` asks for."""
        pattern = rf"set ({name}=\d+) at train.py:(\d+), so that the job fits\."
        setting, line = re.fullmatch(pattern, step).groups()
        lines = self.project.read("train.py").splitlines(keepends=True)
        lines[int(line) - 1], edits = re.subn(rf"\b{name}=\d+", setting, lines[int(line) - 1])
        assert edits == 1
        self.project.write(train="".join(lines))

    def keeps_the_promise(self, screen, *arguments):
        """Train with lean workers and with plain ones. Returns what the lean job took, in MiB."""
        lean, plain = self.train(*arguments), self.train(*arguments, LEAN_WORKERS="0")
        print(lean, plain)
        assert lean["result"] == plain["result"]
        # A trial worker also holds the probe, whose 2 MiB are over 3% of a very small worker.
        promised = pytest.approx(screen.sizes, rel=0.03, abs=2.5)
        assert (plain["workers"][0], lean["workers"][0]) == promised
        return lean["parent"] + sum(lean["workers"])


@pytest.fixture
def job(project, frameworks_python, monkeypatch, tmp_path):
    home = tmp_path / "home"
    (home / "Ultralytics").mkdir(parents=True)
    (home / "Ultralytics/Arial.ttf").touch()  # It would be downloaded.
    for name in ("HF_HUB_OFFLINE", "YOLO_OFFLINE"):
        monkeypatch.setenv(name, "1")
    for name in ("HF_HOME", "YOLO_CONFIG_DIR"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("YOLO_AUTOINSTALL", "0")
    return lambda name: Job(project, frameworks_python, name)


def test_the_trainer_of_transformers_on_a_dataset_of_datasets(job):
    trainer = job("with_transformers.py")
    screen = trainer.lean("--write", *LIMIT)
    plain, lean = screen.sizes
    assert lean < 0.85 * plain
    trainer.set_count(screen.next_step, "dataloader_num_workers")
    assert trainer.keeps_the_promise(screen) < LIMIT_MIB


def test_lightning_with_its_model_in_the_script(job):
    lightning = job("with_lightning.py")
    screen = lightning.lean("--write", *LIMIT)
    plain, lean = screen.sizes
    assert lean < 0.85 * plain
    flag = re.match(r"set (--readers) (\d) on the command line", screen.next_step).groups()
    assert lightning.keeps_the_promise(screen, *flag) < LIMIT_MIB


def test_the_call_that_sends_a_heavy_function_is_named(project, frameworks_python, monkeypatch):
    """The real Lightning is no longer among the largest parts, so a heavier one stands in."""
    install(project, monkeypatch, **HEAVY_LIGHTNING)
    text = project.write(train=SEEDING).run("lean", "--", frameworks_python, "train.py").flat
    reason = (
        "`lightning.seed_everything(0, workers=True)` gives each worker pl_worker_init_function"
    )
    assert f"lightning: {reason} (train.py:7)" in text
    assert "To free it, remove `workers=True`." in text


def test_the_environments_of_stable_baselines_do_without_torch(job):
    baselines = job("with_stable_baselines.py")
    screen = baselines.lean("--write")
    plain, lean = screen.sizes
    assert lean < plain / 2
    assert shlex.split(screen.next_step) == [baselines.python, "train.py"]
    baselines.keeps_the_promise(screen)


def test_the_stateful_loader_of_torchdata(job):
    torchdata = job("with_torchdata.py")
    screen = torchdata.screen(*shlex.split(torchdata.lean().next_step)[1:])
    plain, lean = screen.sizes
    assert lean < plain - 20
    assert shlex.split(screen.next_step) == [torchdata.python, "train.py"]
    torchdata.keeps_the_promise(screen)


def test_ultralytics_is_at_its_floor_and_its_validation_loader_counts(job):
    yolo = job("with_ultralytics.py")
    screen = yolo.lean("--limit", "1800MiB")
    assert "nothing more can be saved" in screen.text
    assert "The parent and 4 workers" in screen.text
    yolo.set_count(screen.next_step, "workers")
    outcome = yolo.train()
    assert outcome["workers"] == pytest.approx([screen.sizes[0]] * 3, rel=0.03)
    assert outcome["parent"] + sum(outcome["workers"]) < 1800


def test_the_workers_of_a_map_of_datasets(project, frameworks_python, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    install(project, monkeypatch)
    project.write(train=MAPPING, trainer=TRAINER)
    assert project.report("lean", "--write", "--", frameworks_python, "train.py")["written"]
    cured = project.python("train.py", python=frameworks_python)
    assert cured.out.split() == ["0", "1", "4", "9", "16", "25"]
    # The parent loads them, and so does the Manager that reports progress. Neither worker does.
    assert cured.err.count("loaded charts") == 2, cured.err
    assert "lean_workers:" not in cured.err


@pytest.mark.parametrize("family", ["multiprocess", "billiard", "torch.multiprocessing"])
def test_the_pools_of_other_libraries_get_lean_workers(
    project, frameworks_python, monkeypatch, family
):
    install(project, monkeypatch)
    script = TRAIN.replace("import multiprocessing", f"import {family} as multiprocessing")
    project.write(train=script, trainer=TRAINER, data="def load(n):\n    return n * n\n")
    assert project.report("lean", "--write", "--", frameworks_python, "train.py")["written"]
    cured = project.python("train.py", python=frameworks_python)
    assert (cured.out.split(), loads(cured, "charts")) == (["0", "1", "4", "9", "16", "25"], 1)
