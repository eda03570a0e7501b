"""The table of kinds knows a process by what it runs, and the rest of the code follows it."""

import multiprocessing
import multiprocessing.managers
import multiprocessing.pool
from concurrent.futures import process as executor

import pytest
from support.jobs import run, script
from support.projects import codes, heavy

from importweight.probe import kinds

# As torchdata's does, it makes the parent wait for an answer before it asks for a batch.
STATEFUL = {
    "torchdata/__init__.py": "",
    "torchdata/stateful_dataloader/__init__.py": "",
    "torchdata/stateful_dataloader/stateful_dataloader.py": """
        import multiprocessing as mp

        def _worker_loop(dataset, index_queue, data_queue):
            while True:
                task = index_queue.get()
                data_queue.put((task, "ready" if task == "hello" else dataset[task]))

        class Iterator:
            def __init__(self, loader):
                self._num_workers = loader.num_workers
                tasks, self.results = [mp.Queue() for _ in range(self._num_workers)], mp.Queue()
                for queue in tasks:
                    args = (loader.dataset, queue, self.results)
                    mp.Process(target=_worker_loop, args=args, daemon=True).start()
                    queue.put("hello")
                for queue in tasks:
                    self.results.get()
                for queue in tasks:
                    queue.put(0)

        class StatefulDataLoader:
            def __init__(self, dataset, num_workers):
                self.dataset, self.num_workers = dataset, num_workers
    """,
}
SEARCH = """
    import joblib

    def search(n_jobs):
        return joblib.Parallel(n_jobs)(joblib.delayed(abs)(n) for n in range(4))
"""


def look_alike():
    def worker():
        pass

    worker.__module__ = "mine.pool"
    return worker


@pytest.mark.parametrize(
    ("target", "name", "role"),
    [
        (multiprocessing.pool.worker, "Pool", kinds.POOL),
        (executor._process_worker, "ProcessPoolExecutor", kinds.POOL),
        (multiprocessing.managers.SyncManager._run_server, "Manager", kinds.MANAGER),
        (look_alike(), "Process", kinds.PROCESS),
        (None, "Process", kinds.PROCESS),
    ],
)
def test_a_process_is_known_by_its_target(target, name, role):
    kind = kinds.kind_of(multiprocessing.Process(target=target))
    assert (kind.name, kind.role) == (name, role)


def test_a_loaders_answer_at_its_start_is_not_a_batch(project, python):
    head = "import work; from torchdata.stateful_dataloader.stateful_dataloader import *"
    body = "Iterator(StatefulDataLoader(work.Clips(), 2)).results.get()"
    clips = "class Clips:\n    def __getitem__(self, index): return b'x' * 5000"
    project.write(STATEFUL, work=clips, train=script(body, head))
    (group,) = run(project, "--start-method", "spawn", python=python)["groups"]
    assert (group["kind"], group["count"]) == ("StatefulDataLoader", 2)
    assert group["results"]["bytes"] == pytest.approx(5000, abs=50)
    assert not (project.root / "trained").exists()


@pytest.mark.slow
def test_the_pool_of_torch_multiprocessing(project):
    body = "torch.multiprocessing.Pool(2).map(abs, range(9))"
    report = run(project.write(train=script(body, "import torch.multiprocessing")))
    assert [(group["kind"], group["count"]) for group in report["groups"]] == [("Pool", 2)]


@pytest.mark.slow
@pytest.mark.linux
@pytest.mark.parametrize(
    ("head", "needs_guard"),
    [("", False), ("import multiprocessing\nmultiprocessing.Process(target=print).start()", True)],
)
def test_joblibs_workers_need_no_guard(project, tmp_path, head, needs_guard):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "learning.py").write_text(SEARCH.replace("\n    ", "\n"))
    train = f"import learning, plots\n{head}\nlearning.search(n_jobs=2)\nplots.size()\n"
    project.write(train=train, plots=heavy(10))
    report = project.report("train.py", "--run-all", status=3, env={"PYTHONPATH": str(library)})
    assert ("missing-guard" in codes(report)) == needs_guard
    assert bool(report["plan"]["edits"]) == needs_guard
