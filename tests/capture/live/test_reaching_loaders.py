"""Which pools are let through on the way to a loader, and which loaders are counted together."""

import json
import os

import pytest
from support.jobs import run, script

PREPARE = "with mp.Pool(1) as pool: pool.map(abs, range(4))"
# As much of torch as the probe looks at. A loader starts its workers when it is iterated.
LIBRARIES = {
    "torch/__init__.py": "",
    "torch/utils/__init__.py": "",
    "torch/utils/data/__init__.py": "from .dataloader import DataLoader\nclass Dataset: pass",
    "torch/utils/data/dataloader.py": """
        import multiprocessing as mp

        def _worker_loop(dataset, tasks, results):
            while True:
                results.put((tasks.get(), None))

        class _BaseDataLoaderIter:
            def __init__(self, loader):
                self._num_workers, self.results = loader.num_workers, mp.Queue()
                self.tasks = [mp.Queue() for _ in range(loader.num_workers)]
                for tasks in self.tasks:
                    args = (loader.dataset, tasks, self.results)
                    mp.Process(target=_worker_loop, args=args, daemon=True).start()
                    tasks.put(0)

            def __next__(self):
                return self.results.get()

        class DataLoader:
            def __init__(self, dataset, num_workers):
                self.dataset, self.num_workers = dataset, num_workers

            def __iter__(self):
                return _BaseDataLoaderIter(self)
    """,
    "coach.py": "from torch.utils.data import DataLoader\ndef fit(): next(iter(DataLoader([], 1)))",
    "renewed.py": "from coach import fit",
    "torch-99.1.0.dist-info/METADATA": "Name: torch\nVersion: 99.1.0\n",
    "torch-99.1.0.dist-info/RECORD": "torch/__init__.py,,\n",
}
IMPORT = "from torch.utils.data import DataLoader"


def run_with_libraries(project, train, *flags, **options):
    project.write({f"site-packages/{name}": text for name, text in LIBRARIES.items()}, train=train)
    path = filter(None, [str(project.root / "site-packages"), os.getenv("PYTHONPATH")])
    return run(project, *flags, env={"PYTHONPATH": os.pathsep.join(path)}, **options)


@pytest.mark.parametrize(
    ("head", "later"),
    [
        ("import torch.utils.data as data", "next(iter(data.DataLoader([], 1)))"),
        ("pass", "from torch.utils.data import DataLoader as Batches\nnext(iter(Batches([], 1)))"),
        ("from coach import fit", "fit()"),
        ("from renewed import fit; import sys; sys.modules['renewed'] = type(sys)('new')", "fit()"),
    ],
    ids=["dotted", "imported later", "made by a library", "from a module that was replaced"],
)
def test_a_pool_before_a_loader_is_let_through(project, python, head, later):
    report = run_with_libraries(project, script(f"{PREPARE}\n{later}", head), python=python)
    groups = [(each["kind"], each["purpose"]) for each in report["groups"]]
    assert groups == [("Pool", "preparing"), ("DataLoader", None)]
    assert not (project.root / "trained").exists()


@pytest.mark.parametrize(
    "head",
    [
        "import torch.utils.data; 'Makes the files for a DataLoader and its Trainer.'",
        "import torch.utils.data\nclass DataLoader: pass\nDataLoader()",
    ],
    ids=["in a string", "a class of the user's"],
)
def test_a_name_that_is_no_loader_lets_no_pool_through(project, head):
    report = run_with_libraries(project, script(PREPARE, head))
    assert [each["purpose"] for each in report["groups"]] == [None]
    assert not (project.root / "trained").exists()


def test_a_loader_that_starts_before_the_first_batch_is_asked_for_counts(project):
    """Older releases of ultralytics start the workers of both loaders as they make them."""
    body = "train = iter(DataLoader([], 1))\ntime.sleep(1.5)\ntest = iter(DataLoader([], 2))\nnext(train)"
    report = run_with_libraries(project, script(body, IMPORT))
    assert (report["projection"]["workers"], report["unseen_loaders"]) == (3, [])
    assert not (project.root / "trained").exists()


@pytest.mark.parametrize(
    ("loader", "later", "workers"),
    [
        ("Endless", "pass", 3),
        ("Endless", "del test", 1),
        ("DataLoader", "pass", 1),
        ("DataLoader", "train = (lambda batches=iter(train): (yield next(batches)))()", 1),
    ],
    ids=["keeps its workers", "the other is gone", "one at a time", "only its iterator is left"],
)
def test_a_loader_that_will_run_beside_the_first_counts(project, loader, later, workers):
    """A loader of ultralytics keeps its workers, so those for validation are added to them."""
    endless = "class Endless(DataLoader):\n    def __iter__(self):\n        self.batches = super().__iter__()\n        return self.batches"
    body = f"train, test = {loader}([], 1), {loader}([0], 2)\n{later}\nnext(iter(train))"
    report = run_with_libraries(project, script(body, f"{IMPORT}\n{endless}"), "--save", "j.json")
    assert report["projection"]["workers"] == workers
    screen = project.run("j.json").flat
    assert ("That includes 2 workers of a loader" in screen) == (workers == 3)
    assert "too low" not in screen or workers == 1


def test_a_torch_that_is_newer_than_those_tested_gets_a_note(project):
    report = run_with_libraries(project, script("next(iter(DataLoader([], 1)))", IMPORT))
    assert "torch 99.1.0 is newer than" in json.dumps(report["notes"])
    assert report["groups"][0]["results"]["count"] == 1
