"""A skip never changes a result, and what can safely go does go.

Most of these programs go wrong only from their fourth result on, or only after an edit, and each
trial here compares just two results. So it is the rules that must save them.
"""

import pytest
from support.lean_programs import JOB, TRAIN, Program, library

LATE = "def load(n):\n    return {} if n in (2, 4) else n\n"
IMAGES = "FORMATS = {'png'}\nTOLERANT = False\ndef can_read(kind):\n    return kind in FORMATS or TOLERANT\n"
FINDER = """
import importlib.util, sys
__path__ = []
class Finder:
    def find_spec(self, name, *_):
        return importlib.util.spec_from_loader(name, self) if name == {!r} else None
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        pass
sys.meta_path.append(Finder())
"""
BOTH = ("charts", "big")


def data(head, late, rest=""):
    return {"data": f"{head}\n{LATE.format(late)}{rest}"}


PLOT = "def plot():\n    return big.size()\n"
QUICK = {
    "only a function of the parent's names it": Program(
        data("import big", "0", PLOT), skipped=BOTH
    ),
    "a rare branch names it": Program(data("import big", "big.size()")),
    "a helper seeds at import": Program(
        {
            **data(
                "import random, helper", "random.random()", "def plot():\n    return helper.x\n"
            ),
            "helper": "import random, big\nrandom.seed(3)\ndef x():\n    return big.size()\n",
        },
        skipped=BOTH,
    ),
    "a library registers a format with another": Program(
        data(
            "import images, avif",
            "images.can_read('avif')",
            "def plot():\n    return avif.size()\n",
        ),
        {
            "images": IMAGES,
            "avif": library("avif", more="import images\nimages.FORMATS.add('avif')\n"),
        },
    ),
}
SLOW = {
    "the trainer sets a flag of a library": Program(
        {
            **data("import images", "images.can_read('cut')"),
            "trainer": "import charts, images\nimages.TOLERANT = True\ndef fit(results):\n    print(list(results), charts.size())\n",
        },
        {"images": IMAGES},
    ),
    "a decorator fills the user's registry": Program(
        {
            **data("import registry, extras", "sorted(registry.KINDS)"),
            "registry": "KINDS = {}\ndef add(function):\n    KINDS[function.__name__] = function\n    return function\n",
            "extras": "import registry\n@registry.add\ndef blur():\n    pass\nimport big\nSIZE = big.size()\n",
        }
    ),
    "the work asks for subclasses": Program(
        {
            **data(
                "import kinds, extras", "[each.__name__ for each in kinds.Kind.__subclasses__()]"
            ),
            "kinds": "class Kind:\n    pass\n",
            "extras": "import big, kinds\nclass Blur(kinds.Kind):\n    pass\nSIZE = big.size()\n",
        }
    ),
    "a library registers a codec": Program(
        data("import sloppy", "b'a'.decode('sloppy')", "def plot():\n    return sloppy.size()\n"),
        {
            "sloppy": library(
                "sloppy",
                more="import codecs\ncodecs.register(lambda n: codecs.lookup('ascii') if n == 'sloppy' else None)\n",
            )
        },
    ),
    "a library raises the recursion limit": Program(
        data(
            "import sys, deep", "sys.getrecursionlimit()", "def plot():\n    return deep.size()\n"
        ),
        {"deep": library("deep", more="import sys\nsys.setrecursionlimit(9000)\n")},
    ),
    "a library adds a type to the standard library's table": Program(
        data(
            "import mimetypes, media",
            "mimetypes.guess_type('a.clip')",
            "def plot():\n    return media.size()\n",
        ),
        {
            "media": library(
                "media", more="import mimetypes\nmimetypes.add_type('video/clip', '.clip')\n"
            )
        },
    ),
    "a library fills only a cache that the work shares": Program(
        data(
            "import re, words", "re.findall('a+', 'baa')", "def plot():\n    return words.size()\n"
        ),
        {"words": library("words", more="import re\nWORD = re.compile('[a-z]{2,9}')\n")},
        skipped=("charts", "words"),
    ),
    "a library has an import hook for its own parts": Program(
        data("import compat", "0", "def plot():\n    return compat.size()\n"),
        {"compat": library("compat", more=FINDER.format("compat.moves") + "import compat.moves\n")},
        skipped=("charts", "compat"),
    ),
    "a library has an import hook for others": Program(
        data(
            "import compat",
            "__import__('made_' + 'up').__name__",
            "def plot():\n    return compat.size()\n",
        ),
        {"compat": library("compat", more=FINDER.format("made_up"))},
    ),
    "the work tests sys.modules": Program(data("import sys, big", "'big' in sys.modules", PLOT)),
    "the work names a global by text": Program(data("import big", "eval('b' + 'ig').size()")),
    "the work uses a module as a value": Program(
        {**data("import tools", "getattr(tools, 'b' + 'ig') is None"), "tools": "import big\n"}
    ),
    "the work reads an annotation that is text": Program(
        data(
            "import typing\nfrom big import Base\ndef f(x: 'Base'):\n    pass",
            "typing.get_type_hints(f)['x'] is type",
        )
    ),
    "only an annotation of the parent's names it": Program(
        data("import big\ndef f(x: big.Base) -> big.Base:\n    pass", "0"), skipped=BOTH
    ),
    "a class of the parent's waits with its base": Program(
        data(
            "import big\nclass Model(big.Base):\n    depth = big.size()\nclass Wide(Model):\n    pass",
            "0",
        ),
        skipped=BOTH,
    ),
    "a class of the work's does not": Program(
        data("import big\nclass Model(big.Base):\n    pass", "Model.level")
    ),
    "a star passes the name on": Program(
        {
            **data("from tools import *", "double(n)"),
            "tools": f"import big\ndef double(n):\n    return 2 * n\n{PLOT}",
        },
        skipped=BOTH,
    ),
    "the work relies on another's import of a submodule": Program(
        data("import kit, user", "kit.part.VALUE", "def plot():\n    return user.size()\n"),
        {
            "kit/__init__.py": "",
            "kit/part.py": "VALUE = 3\n",
            "user": library("user", more="import kit.part\n"),
        },
        skipped=("charts", "user"),
    ),
    "a package exports lazily": Program(
        data("from kit import Light, Heavy", "Light.level", "def plot():\n    return Heavy\n"),
        {
            "kit/__init__.py": "import importlib\ndef __getattr__(name):\n    if name[0].islower():\n        raise AttributeError(name)\n    return getattr(importlib.import_module('kit.' + name.lower()), name)\n",
            "kit/light.py": "class Light:\n    level = 1\n",
            "kit/heavy.py": "import big\nclass Heavy(big.Base):\n    pass\n",
        },
        skipped=BOTH,
    ),
    "the work uses a part of a library": Program(
        data("import kit", "kit.double(n)"),
        {
            "kit/__init__.py": "from .maths import double\nfrom .plots import draw\n",
            "kit/maths.py": "def double(n):\n    return 2 * n\n",
            "kit/plots.py": "import big\ndef draw():\n    pass\n",
        },
        skipped=BOTH,
    ),
    "only the constructor names it": Program(
        {
            "data": "import big\nclass Load:\n    def __init__(self):\n        self.size = self.scan()\n    def scan(self):\n        return big.size()\n    def __call__(self, n):\n        return self.size + n\n",
            "train": TRAIN.replace("data.load", "data.Load()"),
        },
        skipped=BOTH,
    ),
    "a pickle names a class that the script imported": Program(
        {
            **data("import pickle", r"pickle.loads(b'\x80\x02c__main__\nBase\n)\x81.').level"),
            "train": TRAIN.replace(
                "    import data\n",
                "    import data\n    from big import Base\n    KEEP = lambda: Base\n",
            ),
        },
        skipped=(),
    ),
    "a skipped module gains an effect": Program(
        {
            **data(
                "import images, tools",
                "images.can_read('x')",
                "def plot():\n    return tools.plot()\n",
            ),
            "tools": f"import big, images\nSIZE = big.size()\n{PLOT}",
        },
        {"images": IMAGES},
        skipped=(),
        edit={"tools": f"import big, images\nSIZE = big.size()\nimages.TOLERANT = True\n{PLOT}"},
    ),
    "an edit inside a function keeps the saving": Program(
        data("import big", "0", PLOT), skipped=BOTH, edit=data("import big", "abs(-n)", PLOT)
    ),
    "an edit makes the work use a skipped name": Program(
        data("import big", "0", PLOT), skipped=(), edit=data("import big", "big.size()", PLOT)
    ),
    "a value is copied at import and changed later": Program(
        {
            **data(
                "import config, crop\nconfig.SIZE = 5", "0", "def plot():\n    return crop.size()\n"
            ),
            "config": "SIZE = 2\n",
            "crop": "from config import SIZE\nimport big\nTAG = big.size()\ndef size():\n    return SIZE\n",
        },
        skipped=(),
        edit=data(
            "import config, crop\nconfig.SIZE = 5",
            "crop.size()",
            "def plot():\n    return crop.size()\n",
        ),
    ),
    "a pool is later given another function": Program(
        {
            **data("import big", "0", f"def other(n):\n    return big is None\n{PLOT}"),
            "train": TRAIN.replace(
                "range(6)))\n", "range(6)))\n            print(pool.map(data.other, [1]))\n"
            ),
        },
        skipped=(),
    ),
}


@pytest.mark.parametrize(
    "program",
    [
        *(pytest.param(each, id=name) for name, each in QUICK.items()),
        *(pytest.param(each, id=name, marks=pytest.mark.slow) for name, each in SLOW.items()),
    ],
)
def test_the_output_stays_the_same(project, monkeypatch, program):
    program.write(project, monkeypatch)
    assert project.report("lean", "--write", "--results", "2", *JOB)["written"]
    program.check(project)
