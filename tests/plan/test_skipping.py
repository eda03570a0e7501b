"""Which lines workers skip, and how that is checked."""

import sys

import pytest
from support.programs import POOL, guarded, output, reasons
from support.projects import edits, heavy

BIG = heavy(12)


@pytest.mark.parametrize(
    ("head", "main", "is_skipped"),
    [
        ("", "pass", True),
        ("def a(): big.size()\ndef b(): a()", "b()", True),
        ("def a(options): return vars(options), big", "a(mp)", True),
        ("def timed(f): return f\n@timed\ndef a(): big.size()", "a()", True),
        ("def timed(f): return f\n@timed\ndef a(): big.size()", "pass", False),
        ("def a(): big.size()", "print(bool(a))", False),
        ("def a(): big.size()\ndef b(): a()", "list(map(bool, [b]))", False),
        ("class A:\n    def size(self): return big.size()", "pass", False),
        ("def a(size=big.size): pass", "a()", False),
        ("def a(): big.size()", "globals()['a']()", False),
    ],
)
def test_a_name_that_may_reach_a_worker_stays(project, head, main, is_skipped):
    report = project.write(big=BIG, train=guarded(f"import big\n{head}", main=main)).analyze()
    assert edits(report) == ([("train.py", 2, "defer")] if is_skipped else [])
    assert bool(reasons(report)) != is_skipped


def test_an_annotation_that_is_never_evaluated_keeps_nothing(project):
    script = guarded("import big\ndef a(x: big.Thing): pass", work="a(1)", main="big.size()")
    project.write(big=BIG, train=f"from __future__ import annotations\n{script}")
    assert edits(project.analyze()) == [("train.py", 3, "defer")]


@pytest.mark.usefixtures("libraries")
@pytest.mark.parametrize(
    ("plugin", "work", "changed"),
    [
        ("import images\nimages.FORMATS.add('new')", "images.can_open('new')", "images.FORMATS"),
        ("import images\nimages.Image.blur = lambda self: 1", "hasattr(images.Image, 'blur') and images.Image().blur()", "images.Image.blur"),
        ("import os\nos.environ['DECODER'] = 'fast'", "images.decoder()", "the environment variable DECODER"),
        ("import csv\ncsv.field_size_limit(7)", "csv.field_size_limit()", "csv's settings"),
        ("import images\nimages.OPERATORS.append('never called')", "images.can_open('png')", "images.OPERATORS"),
        ("import images, re\nWORD = re.compile('[a-z]+')", "images.can_open('png')", None),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_a_librarys_effect_on_what_a_worker_holds_is_kept(project, python, plugin, work, changed):
    images = "import os\nFORMATS, OPERATORS = {'png'}, []\nclass Image: pass\ndef can_open(f): return f in FORMATS\ndef decoder(): return os.getenv('DECODER')"
    project.write({"site-packages/images.py": images, "site-packages/plugin.py": BIG + plugin})
    project.write(train=guarded("import csv, images\nimport plugin", work))
    before = project.python("train.py", python=python)
    report = project.report("fix", "train.py", "--write", "--python", python)
    assert (before.status, project.python("train.py", python=python).out) == (0, before.out)
    assert reasons(report) == (
        f"it changes {changed}, which a worker may rely on" if changed else ""
    )
    assert report["written"] == (changed is None)


def test_noise_is_no_difference_and_only_the_guilty_line_stays(project):
    state = "import os, time\nSTARTED = time.time(), os.getpid()\nMODE = {'deep': {'er': [1]}}"
    setter = BIG + "import state\nDONE = state.MODE['deep']['er'].append(2)"
    project.write(
        state=state,
        setter=setter,
        big=BIG,
        train=guarded("import state\nimport setter\nimport big", "state.MODE"),
    )
    report = project.report("fix", "train.py")
    assert (edits(report), "state.MODE" in reasons(report)) == ([("train.py", 4, "defer")], True)
    forced = project.report("fix", "train.py", "--only", "train.py:3")
    assert (edits(forced), "state.MODE" in forced["plan"]["edits"][0]["risk"]) == (
        [("train.py", 3, "defer")],
        True,
    )


@pytest.mark.parametrize(
    ("place", "words"), [("train.py", "train.py:7"), ("train.py:99", "No import")]
)
def test_only_needs_a_real_line(project, place, words):
    result = project.write(train=guarded("")).run("fix", "train.py", "--only", place)
    assert (result.status, words in result.flat) == (2, True)


def test_like_refusals_are_listed_once(project):
    head = "import a\nimport b\nimport c\nclass Net:\n    def run(self): return a, b, c"
    text = project.write(a=BIG, b=BIG, c=BIG, train=guarded(head)).run("fix", "train.py").flat
    assert (text.count("Not changed:"), "The same goes for 2 more lines" in text) == (1, True)
    assert "importweight lean" in text


def test_only_fix_tells_what_the_local_style_would_add(project):
    task = "import big\ndef work(): pass\ndef plot(): big.size()"
    script = f"import multiprocessing as mp\nfrom task import work\nif __name__ == '__main__':\n    {POOL}"
    project.write(big=BIG, task=task, train=script)
    assert "`fix --style local` could reach" in project.run("fix", "train.py").flat
    assert project.report()["plan"]["local_worker"] is None


def trial(project, *flags):
    return project.report("fix", "train.py", "--trial", *flags, "--", sys.executable, "train.py")


@pytest.mark.slow
def test_a_trial_finds_what_state_cannot_and_keeps_the_other_edits(project, python):
    script = (
        guarded("import seen\nimport marker\nimport big", "seen.marker()")
        + "    open('trained', 'w')\n"
    )
    project.write(big=BIG, marker=BIG, train=script)
    project.write(seen="import sys\ndef marker(): return 'MARKER'.lower() in vars(sys)['modules']")
    assert len(edits(project.report("fix", "train.py"))) == 2
    report = project.report("fix", "train.py", "--trial", "--", python, "train.py")
    assert (edits(report), "the results differ" in reasons(report)) == (
        [("train.py", 4, "defer")],
        True,
    )
    assert (report["checked"], report["results"], report["plan"]["certain"]) == (
        "results",
        "same",
        True,
    )
    assert not (project.root / "trained").exists()


@pytest.mark.parametrize(
    ("work", "results"), [("random.random()", "same"), ("os.urandom(8)", "unrepeatable")]
)
@pytest.mark.slow
def test_a_trial_is_seeded_and_says_when_that_is_not_enough(project, work, results):
    report = trial(project.write(big=BIG, train=guarded("import os, random\nimport big", work)))
    assert (report["results"], report["files"]) == (results, ["train.py"])


@pytest.mark.usefixtures("libraries")
def test_a_submodule_that_other_code_names_is_not_dropped(project):
    project.write({"site-packages/pil/__init__.py": "", "site-packages/pil/image.py": heavy(5)})
    text = guarded("import big\nimport pil", "pil.image.size()")
    project.write(big=BIG + "from pil.image import DATA as D\nSAME = D", train=text)
    before = output(project)
    report = project.report("fix", "train.py", "--write")
    assert (before[0], output(project)) == (0, before)
    assert "it loads pil.image" in reasons(report)
    project.report("fix", "train.py", "--write", "--unsafe")
    assert output(project) != before


@pytest.mark.usefixtures("libraries")
def test_a_submodule_that_its_package_loads_on_demand_is_no_risk(project):
    lazy = "__all__ = ['stats']\ndef __getattr__(name): return __import__('importlib').import_module('sci.' + name)"
    project.write({"site-packages/sci/__init__.py": lazy, "site-packages/sci/stats.py": heavy(5)})
    text = guarded("import big\nimport sci", "sci.stats.size()")
    before = output(project.write(big=BIG + "import sci.stats\nSAME = sci.stats", train=text))
    assert edits(project.report("fix", "train.py", "--write")) == [("train.py", 2, "defer")]
    assert (before[0], output(project)) == (0, before)


def test_a_model_that_is_assigned_twice_is_skipped_both_times(project):
    head = "net = bytearray(b'w' * (12 << 20))\nnet = bytearray(b'w' * (12 << 20))"
    report = project.write(train=guarded(head, main="len(net)")).report("fix", "train.py")
    assert edits(report) == [("train.py", 2, "move"), ("train.py", 3, "move")]


@pytest.mark.parametrize(
    ("main", "is_skipped"),
    [
        ("from fire import Fire; Fire(main)", True),
        ("import fire; fire.Fire({'train': main})", True),
        ("from absl import app; app.run(main)", True),
        ("from mine import app; app.run(main)", False),
    ],
)
def test_a_function_that_the_command_line_calls_reaches_no_worker(project, main, is_skipped):
    project.write(big=BIG, train=guarded("import big\ndef main(): big.size()", main=main))
    assert bool(edits(project.analyze())) == is_skipped


def test_names_that_only_sound_like_an_effect_keep_nothing(project):
    head = "from big import size as set_seed\nclass Pool: pass\nrows = Pool(), [0] * set_seed()"
    assert len(edits(project.write(big=BIG, train=guarded(head)).analyze())) == 2


@pytest.mark.usefixtures("libraries")
def test_only_the_guilty_name_of_a_line_stays(project):
    plugin = BIG + "import csv\ncsv.field_size_limit(7)"
    script = guarded("import csv, big, plugin, sys", "csv.field_size_limit()")
    project.write({"site-packages/plugin.py": plugin}, big=BIG, train=script)
    (edit,) = project.report("fix", "train.py", "--write")["plan"]["edits"]
    assert edit["names"] == ["big"]
    assert output(project) == (0, "7\n")


@pytest.mark.usefixtures("libraries")
def test_a_name_that_its_package_exports_on_demand_is_no_difference(project):
    lazy = "def __getattr__(name):\n    if name != 'Trainer': raise AttributeError(name)\n    from .trainer import Trainer\n    globals()[name] = Trainer\n    return Trainer\ndef collate(rare=False):\n    if rare:\n        import hub\n        return hub.Trainer"
    project.write({"site-packages/hub/__init__.py": lazy})
    project.write({"site-packages/hub/trainer.py": BIG + "class Trainer: pass"})
    script = guarded("from hub import Trainer, collate", "collate()", "Trainer()")
    (edit,) = project.write(train=script).report("fix", "train.py")["plan"]["edits"]
    assert edit["names"] == ["hub.Trainer"]


@pytest.mark.parametrize(("reader", "is_skipped"), [("pickle", False), ("json", True)])
def test_a_class_stays_if_a_pickle_may_ask_the_script_for_it(project, reader, is_skipped):
    script = guarded("import data\nfrom big import Net", "data.read", "Net()")
    data = f"import {reader}\ndef read(file): return {reader}.load(file)"
    project.write(big=BIG + "class Net: pass", data=data, train=script)
    report = project.report("fix", "train.py")
    assert (bool(edits(report)), "__main__.Net" in reasons(report)) == (is_skipped, not is_skipped)


@pytest.mark.usefixtures("libraries")
@pytest.mark.parametrize(("module", "is_skipped"), [("served", False), ("json", True)])
def test_an_import_hook_stays_if_the_work_may_need_it(project, module, is_skipped):
    hook = "import sys\nclass Finder:\n    def find_spec(self, *_): pass\nsys.meta_path.append(Finder())"
    head = f"import hooked\ndef rare(wanted):\n    if wanted:\n        import {module}"
    project.write({"site-packages/hooked.py": BIG + hook}, train=guarded(head, "rare(False)"))
    assert bool(edits(project.report("fix", "train.py"))) == is_skipped


@pytest.mark.slow
def test_a_trial_starts_the_job_once_and_replays_with_its_arguments(project):
    starts = project.root.parent / "starts"
    starts.mkdir()
    note = f"os.mkdir(os.path.join({str(starts)!r}, str(os.getpid())))"
    project.write(big=BIG, train=guarded("import os, sys\nimport big\nN = sys.argv[1]", "N", note))
    report = project.report("fix", "train.py", "--trial", "--", sys.executable, "train.py", "7")
    assert (report["files"], report["results"]) == (["train.py"], "same")
    assert len(list(starts.iterdir())) == 1


@pytest.mark.usefixtures("libraries")
@pytest.mark.parametrize(("call", "is_skipped"), [("random()", True), ("seed(0)", False)])
def test_a_library_may_draw_a_number_but_not_seed(project, call, is_skipped):
    project.write({"site-packages/dice.py": f"{BIG}import random\nrandom.{call}"})
    project.write(train=guarded("import random\nimport dice", main="dice.size()"))
    assert bool(edits(project.report("fix", "train.py"))) == is_skipped
