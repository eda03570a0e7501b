"""Random small projects import in the same order, and print the same, after `fix` as before."""

import os
import random
import textwrap

import pytest
from support.projects import edits, heavy

SEEDS = range(16 * int(os.environ.get("IMPORTWEIGHT_TEST_MORE", "1")))
STATE = """
    import builtins, decimal, json, mimetypes, os, string, sys
    SEEN, MODE = [], 0
    class Box:
        label = None
    BOX = Box()
    BOX.items = {}
    def tag(f):
        SEEN.append(f.__module__)
        return f
    def _memory():
        names = []
        return (lambda name: names.append(name)), (lambda: names)
    remember, recall = _memory()
    def peek(): pass
    def seen():
        return (
            MODE, SEEN, Box.label, BOX.items, recall(), peek(), len(Box.__subclasses__()),
            os.getenv("FLAVOUR"), os.getcwd(), getattr(builtins, "FLAVOUR", 0), string.digits,
            decimal.Decimal(1) / 3, json.JSONEncoder.item_separator, sys.getrecursionlimit(),
            mimetypes.guess_type("a.zz"),
        )
"""
# The parent alone prints each module as it starts to load.
ANNOUNCE = "import sys\nif sys.modules['__main__'].__name__ == '__main__' and '__mp_main__' not in repr(sys.modules.get('__mp_main__')): print('loading', __name__)\n"
# An import of the module {0}, and the expression that then calls its function.
IMPORTS = [
    ("import {0}", "{0}.value"),
    ("import {0} as {0}_alias", "{0}_alias.value"),
    ("from {0} import value as {0}_value", "{0}_value"),
    ("import os, {0}", "{0}.value"),
]
USES = [
    "def {1}(): return {0}()",
    "def {1}():\n    '''Doc.'''\n    return sum({0}() for _ in 'ab')",
    "def {1}(): return (lambda: {0}())()",
    "def {1}():\n    def inner(): return {0}()\n    return inner()",
    "class C{1}:\n    def get(self): return {0}()\ndef {1}(): return C{1}().get()",
    "def {1}(f={0}): return f()",
    "V{1} = {0}()\ndef {1}(): return V{1}",
    "def {1}(a: {0} = 3): return a",
]
# Each changes something that `seen` shows, in its own way.
EFFECTS = [
    "state.MODE += 1",
    "@state.tag\ndef tagged(): pass",
    "state.Box.label = __name__",
    "state.BOX.items[__name__] = [1]",
    "state.remember(__name__)",
    "state.peek = lambda: __name__",
    "class Child(state.Box): pass",
    "import os; os.environ['FLAVOUR'] = __name__",
    "import os; os.chdir('..')",
    "import builtins; builtins.FLAVOUR = __name__",
    "import decimal; decimal.getcontext().prec = 5",
    "import string; string.digits += __name__",
    "import json; json.JSONEncoder.item_separator = ';'",
    "import sys; sys.setrecursionlimit(sys.getrecursionlimit() + 1)",
    "import mimetypes; mimetypes.add_type('a/' + __name__, '.zz')",
    "random.random()",
    *[""] * 30,
]
MAIN = """
def work():
    return {in_worker}, state.seen()

def main():
    random.seed(1)
    print({in_parent}, random.random(), state.seen())

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply_async(work).get(30))
    main()
"""


def uses_of(chance, modules):
    head, body = ["import multiprocessing, random", "import state"], []
    for module in modules:
        line, call = (part.format(module) for part in chance.choice(IMPORTS))
        head.append(line)
        body.append(chance.choice(USES).format(call, f"use_{module}"))
    return "\n".join([*head, *body, ""]), [f"use_{module}()" for module in modules]


def some(chance, items):
    return chance.sample(items, chance.randint(0, min(len(items), 3)))


def hidden(effect):
    """Inside an assignment, where no form shows it, so that comparing two workers must."""
    return f"def set_up():\n{textwrap.indent(effect, '    ')}\n    pass\nDONE = set_up()\n"


def build(project, seed):
    chance = random.Random(seed)
    names = [f"m{index}" for index in range(6)]
    for index, name in enumerate(names):
        text, calls = uses_of(chance, some(chance, names[index + 1 :]))
        value = " + ".join([str(index), *some(chance, calls)])
        effect = hidden(chance.choice(EFFECTS))
        project.write(**{name: f"{ANNOUNCE}{text}{heavy(3)}{effect}def value(): return {value}"})
    text, calls = uses_of(chance, chance.sample(names, 3))
    in_worker = " + ".join(["0", *calls[: chance.randint(0, 1)]])
    project.write(
        state=STATE, train=text + MAIN.format(in_worker=in_worker, in_parent=" + ".join(calls))
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_a_fixed_project_prints_the_same(project, seed):
    build(project, seed)
    before = project.python("train.py")
    report = project.report("fix", "train.py", "--write")
    after = project.python("train.py")
    assert (before.status, after.status, after.out) == (0, 0, before.out), report["diff"]
    assert edits(project.report("fix", "train.py")) == []


def test_the_generator_gives_fix_something_to_do(project):
    def has_edits(seed):
        build(project, seed)
        return bool(edits(project.analyze()))

    assert sum(map(has_edits, range(8))) >= 3
