"""A script without a guard gets one, unless spawn would then differ from fork."""

import pytest
from support.lean_programs import install
from support.programs import POOL, output, reasons, unguarded
from support.projects import edits

SET_UP = {
    "a loop variable": ("rows = [dict(n='1')]\nfor row in rows: row['n'] = int(row['n'])", "rows", "[{'n': 1}]"),
    "a part": ("cfg = dict(a=dict())\npart = cfg['a']\npart.update(n=1)", "cfg", "{'a': {'n': 1}}"),
    "vars": ("import argparse\nargs = argparse.Namespace()\nvars(args).update(n=1)", "args.n", "1"),
    "an imported object": ("from config import cfg\ncfg.merge()", "cfg.n", "1"),
    "a library's object": ("import decimal\ndecimal.getcontext().prec = 2", "str(decimal.Decimal(1) / 3)", "0.33"),
    "a header": ("rows = iter('ab')\nhead = next(rows)\nrest = list(rows)", "rest", "['b']"),
    "a check of the output folder": ("import os, sys\nif os.path.exists('out'): sys.exit()\nos.mkdir('out')", "1", "1"),
    "a name that only sounds random": ("def load_brands(): return ['a']\nbrands = load_brands()", "brands", "['a']"),
    "a setting of a module that the work uses": ("import csv\ncsv.field_size_limit(9)", "csv.field_size_limit()", "9"),
    "a setting made by a helper": ("import csv\ndef go(): csv.field_size_limit(9)\ngo()", "csv.field_size_limit()", "9"),
    "a setting that only C code holds": ("import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)", "signal.getsignal(signal.SIGINT) == signal.SIG_IGN", "True"),
    "a seed": ("import random\ndef go(): random.seed(0)\ngo()\norder = random.sample(range(9), 2)", "order", "[6, 8]"),
    "a call in an assignment": ("from config import cfg\ndone = cfg.merge()", "cfg.n", "1"),
    "a logger": ("import logging\nlog = logging.getLogger('a')\nfor n in [1]: log.info(n)", "log.name", "a"),
}  # fmt: skip


@pytest.mark.parametrize("case", SET_UP)
def test_a_new_guard_leaves_the_workers_set_up(project, case):
    head, work, expected = SET_UP[case]
    config = "class C:\n    n = 0\n    def merge(self): self.n = 1\ncfg = C()"
    project.write(config=config, train=unguarded(head, work)).report("fix", "train.py", "--write")
    assert output(project) == (0, f"{expected}\n")


@pytest.mark.parametrize(("work", "is_guarded"), [("1", True), ("cudnn.benchmark", False)])
def test_a_setting_of_torch_beside_the_model_moves_unless_a_worker_reads_it(
    project, monkeypatch, work, is_guarded
):
    install(
        project, monkeypatch, **{"torch/__init__.py": "", "torch/cudnn.py": "benchmark = False"}
    )
    head = "from torch import cudnn\nnet = list('ab')\nif len(net):\n    net = [net]\n    cudnn.benchmark = True"
    script = unguarded(head, work, f"for _ in [1]:\n    net.append(1)\n    {POOL}")
    assert bool(edits(project.write(train=script).analyze())) == is_guarded


@pytest.mark.parametrize(("work", "is_guarded"), [("1", True), ("bar.elapsed()", False)])
def test_a_progress_bars_variable_counts_only_if_a_worker_reads_it(project, work, is_guarded):
    bar = "last = 0\nbegin = last\ndef step():\n    global last\n    last = 5\ndef elapsed(): return last"
    script = f"import multiprocessing as mp, bar\ndef work(): return {work}\ndef main():\n    bar.step()\n    {POOL}\nmain()\n"
    assert bool(edits(project.write(bar=bar, train=script).analyze())) == is_guarded


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (unguarded("import random\norder = random.sample(range(99), 9)", "order"), "another result"),
        (unguarded("count = mp.Value('i', 0)", "count.value"), "something to share"),
        (unguarded("SCALE = 1", "SCALE", f"SCALE = 9\n{POOL}"), "after workers have started"),
        (f"import multiprocessing as mp, csv\ndef work(): return csv.field_size_limit()\ndef main():\n    csv.field_size_limit(9)\n    {POOL}\nmain()\n", "changes csv's settings"),
        (unguarded("ids = {w: n for n, w in enumerate(set('abc'))}", "ids"), "puts a set in order"),
        (unguarded("import os\nos.chdir('..')", "1"), "changes the current folder"),
        (unguarded("import time\nout = str(time.time())", "out"), "another result"),
        (f"import multiprocessing as mp, config\ndef work(): return config.N\ndef main():\n    config.N = 5\n    {POOL}\nmain()\n", "may change N of config.py"),
        (unguarded("import os\nout = f'exp{len(os.listdir())}'\nos.mkdir(out)", "out"), "another result for out"),
        (unguarded("import os\ndef stamp(): return os.urandom(8)\nkey = stamp()", "key"), "another result for key"),
        (unguarded("class Note:\n    def keep(self):\n        with open('note', 'w'[:1]) as file: file.write('a')\nnote = Note()\nnote.keep()", "bool(note)"), "would write to note again"),
    ],
    ids=["a draw", "shared memory", "a second stage", "a library's setting", "a set", "a folder", "a time", "a setting", "a numbered folder", "a key", "a file"],
)  # fmt: skip
def test_no_guard_is_added_where_spawn_would_differ_from_fork(project, script, words):
    project.write(train=script, config="N = 1")
    report = project.report("fix", "train.py", "--write", status=3)
    assert len(report["plan"]["refused"]) == 1
    assert (words in reasons(report), project.read("train.py")) == (True, script)


@pytest.mark.parametrize(
    ("head", "task"),
    [
        ("import collections\nRow = collections.namedtuple('Row', 'a')", "repr, [Row(1)]"),
        ("import enum\nSplit = enum.Enum('Split', 'a b')", "repr, [Split.a]"),
        ("import helper\nnames = sorted('ba')", "helper.first"),
    ],
    ids=["namedtuple", "Enum", "__main__"],
)
def test_a_new_guard_leaves_what_a_task_finds_in_the_script(project, head, task):
    helper = "def first():\n    import __main__\n    return __main__.names[0]"
    project.write(helper=helper, train=unguarded(head, "1").replace("(work)", f"({task})"))
    project.report("fix", "train.py", "--write")
    assert output(project)[0] == 0


def test_work_that_an_entry_reads_is_refused_by_name(project):
    text = "import multiprocessing as mp\ndef work(n): return TOTAL\nTOTAL = sum(mp.Pool(1).map(abs, [1]))\nprint(mp.Pool(1).map(work, [1]))\n"
    report = project.write(train=text).report("fix", "train.py", "--write", status=3)
    assert ("TOTAL" in reasons(report), project.read("train.py")) == (True, text)


SCRIPT = """
    import argparse
    import multiprocessing as mp

    import tables

    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, required=True)
    options = parser.parse_args()
    print(options)
    width = 3
    table = tables.Table(options.rows)

    class Model:
        def __init__(self):
            self.width = width

    def work():
        return {work}

    model = Model()
    best = 0
    with mp.get_context("spawn").Pool(1) as pool:
        print(pool.apply_async(work).get(20), model.width, best)
"""


def test_all_the_work_goes_into_one_block_at_the_end(project):
    project.write(
        train=SCRIPT.format(work=1),
        tables="class Table:\n    def __init__(self, n): print('built')",
    )
    assert edits(project.report("fix", "train.py", "--write")) == [("train.py", 6, "guard")]
    head, block = project.read("train.py").split('if __name__ == "__main__":\n')
    assert (
        "def work" in head,
        all(line.startswith("    ") for line in block.splitlines() if line),
    ) == (True, True)
    assert project.python("train.py", "--rows", "2").out == "Namespace(rows=2)\nbuilt\n1 3 0\n"


def test_a_script_that_needs_arguments_is_told_how_to_pass_them(project):
    project.write(
        train=SCRIPT.format(work="options.rows"),
        tables="class Table:\n    def __init__(self, n): pass",
    )
    assert "give them after `--`" in reasons(project.report("fix", "train.py", status=3))
    assert project.report("fix", "train.py", "--", "--rows", "2")["files"] == ["train.py"]


def test_the_set_up_is_stopped_before_any_work_and_its_files_are_put_back(project):
    head = "import os\nos.makedirs('runs/a')\nwith open('log', 'w') as log: log.write('new')"
    script = unguarded(head, "os.mkdir('worked')", "os.system('echo a > trained')")
    report = project.write({"log": "old"}, train=script).report("fix", "train.py")
    assert (report["files"], report["checked"]) == (["train.py"], "state")
    assert project.read("log") == "old"
    assert {path.name for path in project.root.glob("[a-z]*")} == {"log", "train.py"}


def test_a_set_up_that_cannot_run_proves_nothing(project):
    script = unguarded("import os\nout = os.getcwd()\nos.listdir('data')", "out")
    report = project.write(train=script).report("fix", "train.py", status=3)
    assert "could not be run to find out: FileNotFoundError" in reasons(report)
    (edit,) = project.report("fix", "train.py", "--unsafe")["plan"]["edits"]
    assert edit["action"] == "guard"


def test_a_script_that_is_not_seen_to_start_workers_is_not_run(project):
    script = "import os\nos.system('echo a > trained')\n"
    report = project.write(train=script).report("fix", "train.py", status=3)
    assert "no line is seen to start workers" in reasons(report)
    assert not (project.root / "trained").exists()


@pytest.mark.usefixtures("libraries")
@pytest.mark.parametrize(
    "work", ["for batch in torch.utils.data.DataLoader([]): pass", "torch.autograd.backward()"]
)
def test_a_set_up_without_workers_is_stopped_before_it_trains(project, work):
    torch = {
        "site-packages/torch/__init__.py": "from . import autograd\nfrom .utils import data",
        "site-packages/torch/autograd.py": "def backward(): pass",
        "site-packages/torch/utils/__init__.py": "",
        "site-packages/torch/utils/data.py": "class DataLoader(list): pass",
    }
    script = f"import os, torch\ntorch.utils.data.DataLoader([])\n{work}\nos.system('echo a > trained')\n"
    assert project.write(torch, train=script).report("fix", "train.py")["checked"] == "state"
    assert not (project.root / "trained").exists()


@pytest.mark.slow
def test_the_set_up_is_measured_in_every_python(project, python):
    head = "import csv\ndef go(): csv.field_size_limit(9)\ngo()"
    project.write(train=unguarded(head, "csv.field_size_limit()"))
    assert project.report("fix", "train.py", "--write", "--python", python)["checked"] == "state"
    assert project.python("train.py", python=python).out == "9\n"
