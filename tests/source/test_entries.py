import pytest

from importweight.source.entries.search import find_entries
from importweight.source.project import Project

DATA = """
    from torch.utils.data import Dataset
    class Base(Dataset): pass
    class Clips(Base): pass
    class Plain:
        def __len__(self): return 1
        def __getitem__(self, index): return index
    class Crop: pass
    def pad(batch): pass
    def work(n): pass
    def make(): return Clips()
"""
LOADER = "from torch.utils.data import DataLoader\n"
ALL = ["data:Base", "data:Clips"]


def found(project, script, role="entry"):
    libraries = ["torch/__init__.py", "torch/utils/data.py", "vision/__init__.py", "vision/sets.py"]
    project.write({f"site-packages/{name}": "" for name in libraries}, data=DATA, train=script)
    project.write({"pkg/__init__.py": "from .inner import job", "pkg/inner.py": "def job(): pass"})
    ours = Project(project.root, [str(project.root), str(project.root / "site-packages")])
    main = ours.read(project.root / "train.py", "train")
    entries = find_entries(ours, ours.closure([main], later=True), main).entries
    return sorted(str(entry) for entry in entries if entry.role == role)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (LOADER + "import data\nDataLoader(data.Clips())", ["data:Clips"]),
        (LOADER + "def f():\n from data import Plain as P\n d = P()\n DataLoader(dataset=d)", ["data:Plain"]),
        (LOADER + "if __name__ == '__main__':\n from data import make\n DataLoader(make())", ["data:Clips"]),
        (LOADER + "from data import *\nDataLoader(Clips(), collate_fn=pad, worker_init_fn=work)", ["data:Clips", "data:pad", "data:work"]),
        (LOADER + "import data\ndef f(unknown): DataLoader(unknown)", ALL),
        (LOADER + "import data, torch\na, b = torch.utils.data.random_split(data.Plain(), [1, 2])\nDataLoader(a)", ["data:Plain"]),
        (LOADER + "import data\nclass Own(DataLoader):\n def __init__(self, d):\n  self.o = {'dataset': d}\n  super().__init__(**self.o)\nOwn(data.Plain())", ["data:Plain"]),
        (LOADER + "from vision import sets\nDataLoader(sets.MNIST())", ["vision.sets:MNIST"]),
        ("import data\nLibrary().fit()", ["data:Base", "data:Clips"]),
        ("from multiprocessing import Pool\ndef f(n): pass\nwith Pool() as p: p.map(f, [])", ["__mp_main__:f"]),
        ("import functools, pkg\ndef g(p): p.imap(functools.partial(pkg.job, 1), [])", ["pkg.inner:job"]),
        ("import multiprocessing as mp, pkg\nmp.Process(target=pkg.job)", ["pkg.inner:job"]),
        ("import multiprocessing as mp, pkg\nmp.Pool(initializer=pkg.job)", ["pkg.inner:job"]),
        ("import multiprocessing as mp\nclass W(mp.Process): pass", ["__mp_main__:W"]),
        ("import pkg, concurrent.futures as c\ne = c.ProcessPoolExecutor()\ne.submit(pkg.job)", ["pkg.inner:job"]),
        ("import pkg, joblib\njoblib.Parallel()(joblib.delayed(pkg.job)() for _ in [])", ["pkg.inner:job"]),
        ("import pkg, threading\nthreading.Thread(target=pkg.job)", []),
        ("import pkg, concurrent.futures as c\nwith c.ThreadPoolExecutor() as pool: pool.map(pkg.job)", []),
        ("import pkg\nframe.apply(pkg.job)\nmap(pkg.job, [])", []),
        ("import pkg, torch.multiprocessing as mp\nmp.spawn(pkg.job)", []),
    ],
)  # fmt: skip
def test_entries_are_found_without_help(project, script, expected):
    assert found(project, script) == expected


def test_what_travels_inside_a_dataset_is_needed_too(project):
    script = LOADER + "import data, vision\nt = vision.Compose([data.Crop()])\n"
    script += "DataLoader(data.Clips(t, vision.split()))"
    assert found(project, script, "payload") == ["data:Crop", "vision:Compose"]


def test_entries_behind_a_changed_search_path_are_measured(project):
    script = """
        import sys, multiprocessing
        sys.path.insert(0, "lib")
        if __name__ == "__main__":
            from job import work
            multiprocessing.Pool().map(work, [])
    """
    trace = project.write({"lib/job.py": "def work(n): pass"}, train=script).measure()
    assert [str(entry) for entry in trace.known_entries] == ["job:work"]
    assert "job" in [module.name for module in trace.modules]


@pytest.mark.parametrize(
    ("script", "look_alike", "entry"),
    [
        ("import pkg\npool.map(pkg.job, [])", "import pkg\ncolumn.map(pkg.job)", "pkg.inner:job"),
        ("import pkg, multiprocessing as mp\nmp.Pool(2, pkg.job)", "import pkg, multiprocessing.dummy as mp\nmp.Pool(2, pkg.job)", "pkg.inner:job"),
        ("import vision\nvision.run('pkg.inner:job', workers=2)", "import vision\nvision.run('pkg.inner:job', workers=0)", "pkg.inner:job"),
        ("import vision\nvision.run('pkg.inner:job', workers=2)", "import vision\nvision.run('localhost:job', workers=2)", "pkg.inner:job"),
        ("import pkg, vision\nvision.Trainer(data_collator=pkg.job)", "import pkg, data\ndata.Trainer(data_collator=pkg.job)", "pkg.inner:job"),
        (LOADER + "import data\nDataLoader(data.Plain())", "import data\ndef DataLoader(rows): pass\nDataLoader(data.Plain())", "data:Plain"),
    ],
)  # fmt: skip
def test_a_call_that_only_looks_like_one_that_makes_workers(project, script, look_alike, entry):
    assert entry in found(project, script)
    assert entry not in found(project, look_alike)
