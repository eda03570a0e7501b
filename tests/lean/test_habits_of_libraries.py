"""What real libraries do as they load must not keep them for a false reason.

Each habit has a look-alike that does change the work, and so must stay.
"""

import pytest
from support.lean_programs import JOB, TRAIN, TRAINER, install, library, loads

DATA = """
    import {imports}

    def plot():
        return habit.size()

    def load(index):
        return {result}
"""
LABELS = library("habit", more="import json\njson.dumps.dropped = 'yes'\n")
# As six.moves does, its class has a descriptor that gives way to the value.
MOVES = """
    import sys, types

    class Moved:
        def __get__(self, module, kind):
            module.answer = 42
            del kind.answer
            return 42

    class Moves(types.ModuleType):
        answer = Moved()

    sys.modules[__name__].__class__ = Moves
"""
# It goes through its globals, which hold a package that gains a heavy part later.
THROUGH_GLOBALS = {
    "kit/__init__.py": "from kit import parts\nCOUNT = len(globals())\ndef one():\n    return 1\n",
    "kit/parts/__init__.py": "",
    "kit/parts/heavy.py": library("heavy", 30),
    "habit": library("habit", more="import kit.parts.heavy\n"),
}
# As OpenCV does, the package loads another module under its own name.
TWICE = {
    "habit/__init__.py": """
        import importlib, sys
        package = sys.modules.pop("habit")
        sys.path.insert(0, __path__[0])
        size = importlib.import_module("habit").size
        sys.path.pop(0)
        sys.modules["habit"] = package
    """,
    "habit/habit.py": library("habit"),
}
# As pydantic's does, the metaclass keeps the variables of the code that makes a class.
MODELS = """
    import sys

    class Meta(type):
        def __init__(kind, *parts):
            kind.around = "Meta" in sys._getframe(1).f_locals

    class Model(metaclass=Meta):
        pass
"""
SERVER = {
    "farm/__init__.py": "",
    "farm/tools.py": "import big\n\ndef double(n):\n    return 2 * n\n\ndef draw():\n    big.size()\n",
    "farm/serving.py": """
        import copyreg, multiprocessing
        from farm.tools import double

        class Pickler:
            table = copyreg.dispatch_table

        def serve(pipe, pickler):
            pipe.send(double(pipe.recv()))

        def ask(number):
            here, there = multiprocessing.Pipe()
            multiprocessing.get_context("spawn").Process(target=serve, args=(there, Pickler())).start()
            here.send(number)
            return here.recv()
    """,
    "big": library("big", 40, "import copyreg\ncopyreg.pickle(Base, lambda base: (Base, ()))\n"),
}


def lean_run(project):
    assert project.report("lean", "--write", *JOB)["complete"]
    lean, plain = project.python("train.py"), project.python("train.py", env={"LEAN_WORKERS": "0"})
    assert (lean.status, lean.out, "lean_workers:" in lean.err) == (0, plain.out, False)
    return lean


@pytest.mark.parametrize(
    ("imports", "result", "libraries", "is_skipped"),
    [
        ("json, habit", "json.dumps(index)", {"habit": LABELS}, True),
        ("json, habit", "index < 99 or json.dumps.dropped", {"habit": LABELS}, False),
        (
            "moves, habit",
            "moves.__name__",
            {"moves": MOVES, "habit": library("habit", more="from moves import answer\n")},
            True,
        ),
        (
            "moves, habit",
            "index < 99 or moves.answer",
            {"moves": MOVES, "habit": library("habit", more="import moves\nmoves.answer = 1\n")},
            False,
        ),
        (
            "models, habit",
            "models.Model.around",
            {"models": MODELS, "habit": library("habit")},
            True,
        ),
    ],
    ids=["label", "label read", "lazy name", "lazy name set", "metaclass"],
)
def test_a_habit(project, monkeypatch, imports, result, libraries, is_skipped):
    install(project, monkeypatch, **libraries)
    project.write(train=TRAIN, trainer=TRAINER, data=DATA.format(imports=imports, result=result))
    assert loads(lean_run(project), "habit") == (1 if is_skipped else 2)


def test_a_package_does_not_name_the_parts_that_it_gains_later(project, monkeypatch):
    install(project, monkeypatch, **THROUGH_GLOBALS)
    data = DATA.format(imports="kit, habit", result="kit.one()")
    project.write(train=TRAIN, trainer=TRAINER, data=data)
    assert loads(lean_run(project), "heavy") == 1


def test_any_file_of_the_library_that_a_process_runs_can_skip(project, monkeypatch):
    install(project, monkeypatch, **SERVER)
    project.write(
        train="from farm.serving import ask\n\nif __name__ == '__main__':\n    print(ask(4))\n"
    )
    assert loads(lean_run(project), "big") == 1


def test_a_package_that_loads_its_namesake_belongs_to_its_importer(project, monkeypatch):
    install(project, monkeypatch, **TWICE)
    project.write(train=TRAIN, trainer=TRAINER, data=DATA.format(imports="habit", result="index"))
    skipped = project.report("lean", *JOB)["skipped"]
    assert "import habit" in [each["statement"] for each in skipped]
