"""State that reaches a worker, or an import, by a way that the line itself does not show."""

import pytest
from support.programs import guarded, output, reasons
from support.projects import edits, heavy

BIG = heavy(12)
READER = BIG + "import os\nVALUE = os.getenv('GPU')"
# Worth moving under the guard, for the memory alone.
WEIGHT = "[0] * 2_000_000"


def late(head, change, shown="model.VALUE"):
    """`model` would be imported only after the change."""
    return guarded(f"{head}\nimport model\ndef go(): print({shown})", main=f"{change}; go()")


# The script and the other modules. A careless edit changes what each of them prints.
TRAPS = {
    "a method of an imported object": (
        guarded("from text import words\nids = words.fit()", "words.known", "len(ids)"),
        {"text": f"class W:\n    known = 0\n    def fit(self):\n        self.known = 9\n        return {WEIGHT}\nwords = W()"},
    ),
    "a function that fills its argument": (
        guarded(f"vocab = []\ndef encode(table): return table.append(1) or {WEIGHT}\nids = encode(vocab)", "vocab"),
        {},
    ),
    "a constructor that sets its class": (
        guarded("from data import Corpus\ncorpus = Corpus()", "Corpus.scale"),
        {"data": f"class Corpus:\n    scale = 1\n    def __init__(self):\n        type(self).scale, self.rows = 9, {WEIGHT}"},
    ),
    "a library's setting": (
        guarded("import big, csv\nsizes = dict(a=1)\ncsv.field_size_limit(big.size() * sizes['a'])", "csv.field_size_limit()"),
        {},
    ),
    "a draw in a helper, seeded elsewhere": (
        guarded(f"import random, config\ndef make(): return random.random(), {WEIGHT}\nA = make()\nB = random.random()", "B"),
        {"config": "import random\nrandom.seed(0)"},
    ),
    "a draw before those of the entry": (
        guarded(f"import random\nrandom.seed(0)\nA = random.random(), {WEIGHT}", "random.random()"),
        {},
    ),
    "a copy of a setting": (
        guarded("import config\nfrom model import rate\ndef go(): print(rate())", main="config.RATE = 5; go()"),
        {"config": "RATE = 1", "model": BIG + "from config import RATE\ndef rate(): return RATE"},
    ),
    "a default from a setting": (
        guarded("from config import cfg\nfrom model import width\ndef go(): print(width())", main="cfg.update(w=5); go()"),
        {"config": "cfg = dict(w=1)", "model": BIG + "from config import cfg\ndef width(w=cfg['w']): return w"},
    ),
    "a name that is patched": (
        guarded("from big import size\nimport big\ndef go(): print(size())", main="big.size = int; go()"),
        {},
    ),
    "arguments read at import": (
        guarded("import sys, model\ndef go(): print(model.FLAGS)", main="sys.argv += ['-x']; go()"),
        {"model": BIG + "import sys\nFLAGS = sys.argv[1:]"},
    ),
    "another module of that name": (
        guarded("import sys, big\ndef go(): print(big.size())", main="sys.path.insert(0, 'other'); go()"),
        {"other/big": "def size(): return 0"},
    ),
    "a change through a getter": (
        guarded("from config import get\nimport model\ndef go(): model.size()", "get()"),
        {"config": "_C = []\ndef get(): return _C", "model": BIG + "from config import get\ncfg = get()\ncfg.append(1)"},
    ),
    "a registration whose result is kept": (
        guarded("import zoo, model\ndef go(): model.size()", main="print(zoo.ALL)"),
        {"zoo": "ALL = []\ndef put(table): return table.append(1)", "model": BIG + "import zoo\nKEY = zoo.put(zoo.ALL)"},
    ),
    "a list of subclasses": (
        guarded("import base, model\ndef go(): model.size()", "len(base.Base.__subclasses__())"),
        {"base": "class Base: pass", "model": BIG + "import base\nclass Flip(base.Base): pass"},
    ),
    "a setting behind a star": (
        late("import config", "config.DIM = 8"),
        {"config": "DIM = 4", "model": BIG + "from config import *\nVALUE = DIM"},
    ),
    "a setting behind a getter": (
        late("import config", "config.put(8)"),
        {"config": "_d = 4\ndef get(): return _d\ndef put(d):\n    global _d\n    _d = d", "model": BIG + "import config\nVALUE = config.get()"},
    ),
    "a setting under two names": (
        late("import config", "config.put(8)"),
        {"config": "_C = dict(d=4)\ncfg = _C\ndef put(d): _C['d'] = d", "model": BIG + "from config import cfg\nVALUE = cfg['d']"},
    ),
    "a setting of a class": (
        late("import config", "config.C.put(8)"),
        {"config": "class C:\n    d = 4\n    @classmethod\n    def put(cls, d): setattr(cls, 'd', d)", "model": BIG + "from config import C\nVALUE = C.d"},
    ),
    "settings loaded into globals": (
        late("import config", "config.load(DIM=8)"),
        {"config": "DIM = 4\ndef load(**new): globals().update(new)", "model": BIG + "from config import DIM as VALUE"},
    ),
    "a patch by setattr": (
        late("import config", "setattr(config, 'DIM', 8)"),
        {"config": "DIM = 4", "model": BIG + "from config import DIM as VALUE"},
    ),
    "a variable read by a helper": (
        late("import os", "os.environ['GPU'] = '1'"),
        {"model": BIG + "import os\ndef pick(): return os.getenv('GPU')\nVALUE = pick()"},
    ),
    "a variable set below the import": (
        guarded("import os, model\nos.environ.update(GPU='1')", main="print(model.VALUE)"),
        {"model": BIG + "import os\nVALUE = 'GPU' in os.environ"},
    ),
    "a variable set by what the guard imports": (
        late("", "from conf import configure; configure()"),
        {"conf": "import os\ndef configure(): os.environ['GPU'] = '1'", "model": READER},
    ),
    "a variable set by the guard's import itself": (
        late("", "import conf"),
        {"conf": "import os\nos.environ['GPU'] = '1'", "model": READER},
    ),
    "a variable whose name is an argument": (
        late("import os\ndef put(key=None):\n    if not key: key = 'A'\n    os.environ[key] = '1'", "put('GPU')"),
        {"model": READER},
    ),
    "an import for annotations that comes first": (
        guarded("import os, model\ndef go(m: model = 0):\n    from model import VALUE\n    print(VALUE)", main="os.environ['GPU'] = '1'; go()"),
        {"model": READER},
    ),
    "a list among the options": (
        guarded(f"import argparse\np = argparse.ArgumentParser()\np.add_argument('--t', default=[])\nargs = p.parse_args()\ndef more(t): return t.append(1), {WEIGHT}\nn = more(args.t)", "args.t"),
        {},
    ),
    "a submodule that the guard only names": (
        guarded("import model\ndef go(): model.size()", main="import zoo; print(zoo.net.size())"),
        {"zoo/__init__": "", "zoo/net": BIG, "model": "import zoo.net\ndef size(): pass"},
    ),
    "a folder that a decorator leaves": (
        guarded("import hydra, model\n@hydra.main()\ndef main(): print(model.VALUE)", main="main()"),
        {"hydra": "import os\ndef main(): return lambda f: lambda: (getattr(os, 'ch' + 'dir')('..'), f())", "model": BIG + "import os\nVALUE = os.path.abspath('.')"},
    ),
    "a file that the program writes": (
        late("import os", "open('state', 'w').close()", "model.VALUE, os.remove('state')"),
        {"model": BIG + "import os\nVALUE = os.path.exists('state')"},
    ),
    "a stream": (
        late("import io, sys", "sys.stderr = io.StringIO()"),
        {"model": BIG + "import sys\nVALUE = type(sys.stderr)"},
    ),
    "the clock": (
        late("import time", "now = time.time(); time.sleep(0.05)", "model.VALUE <= now"),
        {"model": BIG + "import time\nVALUE = time.time()"},
    ),
    "the kind of new tensors": (
        late("import torch", "torch.set_default_dtype(64)"),
        {"torch": "_d = [32]\nset_default_dtype, ones = _d.append, lambda: _d[-1]", "model": BIG + "import torch\nVALUE = torch.ones()"},
    ),
    "warnings as errors": (
        late("import warnings", "warnings.simplefilter('error')"),
        {"model": BIG + "VALUE = __import__('warnings').warn('old')"},
    ),
    "a logger's level": (
        late("import logging", "logging.getLogger('model').setLevel(40)", "model.log.level"),
        {"model": BIG + "import logging\nlog = logging.getLogger(__name__)\nlog.setLevel(10)"},
    ),
    "the logger of a package": (
        guarded("import logging, zoo\ndef go(): zoo.size()", "logging.getLogger('zoo.data').getEffectiveLevel()"),
        {"zoo/__init__": BIG + "import logging\nlog = logging.getLogger(__name__)\nlog.setLevel(10)"},
    ),
    "an import at exit": (
        guarded("import atexit, model\ndef last(): print(model.size())", main="atexit.register(last)"),
        {"model": BIG + "from concurrent.futures import ThreadPoolExecutor"},
    ),
    "a name in a string": (
        guarded("import big, timeit\ndef go(): big.size()", main="timeit.timeit('big', 'from __main__ import big', number=1)"),
        {},
    ),
    "a submodule that a moved line brought": (
        guarded("import zoo\nfrom zoo.net import size\ndef go(): size()", main="print(getattr(zoo, 'net').size())"),
        {"zoo/__init__": "", "zoo/net": BIG},
    ),
    "a method that only sounds like reading": (
        guarded(f"from text import V\nv = V()\nids = v.index('a'), {WEIGHT}", "v.known"),
        {"text": "class V:\n    def __init__(self): self.known = {}\n    def index(self, w): self.known[w] = 1"},
    ),
    "a table that fills itself": (
        guarded(f"import text\nids = text.code('a'), {WEIGHT}", "len(text.V)"),
        {"text": "from collections import defaultdict\nV = defaultdict(int)\ndef code(w): return V[w]"},
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", TRAPS)
@pytest.mark.slow
def test_fix_leaves_the_output_as_it_was(project, case):
    script, modules = TRAPS[case]
    before = output(project.write(big=BIG, train=script, **modules))
    report = project.report("fix", "train.py", "--write")
    assert (before[0], output(project)) == (0, before), report["diff"]


def test_another_script_still_has_what_workers_skip(project):
    project.write(train=guarded(f"TABLE = {WEIGHT}\ndef evaluate(): return TABLE[0]"))
    project.write(test="from train import evaluate\nprint(evaluate())")
    assert edits(project.report("fix", "train.py", "--write")) == [("train.py", 2, "move")]
    assert project.python("test.py").out == "0\n"


HARMLESS = {
    "a spare name": ("from model import size, DATA", ""),
    "its own logger": ("from model import size", "import logging\nlog = logging.getLogger(__name__)"),
    "its own folder": ("import os\nos.environ['A'] = '1'\nfrom model import size", "import os\nHERE = os.path.abspath(__file__)"),
    "a plain decorator": ("from model import size", "def timed(f): return f\n@timed\ndef fit(): pass"),
    "another variable": ("import os\nfrom model import size\nos.environ['A'] = '1'", "import os\nB = os.getenv('B')"),
    "a variable set before": ("import os\nos.environ['A'] = '1'\nfrom model import size", "import os\nA = os.getenv('A')"),
    "a change after the new place": ("import os\nfrom model import size\ndef later(): os.chdir('..')", "import os\nHERE = os.getcwd()"),
    "a strict block": ("from model import size", "import warnings\ndef fit():\n    with warnings.catch_warnings(): warnings.simplefilter('error')"),
    "a doctest's flag": ("from model import size\n'>>> 1  # doctest: +SKIP'", ""),
    "a timing decorator": ("from model import size", "import time\ndef timed(f):\n    def call(): return f(), time.time()\n    return call\n@timed\ndef fit(): pass"),
    "a function named eval": ("from model import size\ndef eval(): pass\ndef test(): eval()", ""),
}  # fmt: skip


@pytest.mark.parametrize("case", HARMLESS)
def test_a_harmless_habit_is_no_reason_to_refuse(project, case):
    head, more = HARMLESS[case]
    project.write(model=BIG + more, train=guarded(head, main="size()"))
    assert [edit[::2] for edit in edits(project.analyze())] == [("train.py", "defer")]


def test_passing_an_option_leaves_the_options_as_they_were(project):
    head = f"import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--n')\nargs = parser.parse_args()\ndef load(n): return {WEIGHT}\ndata = load(args.n)"
    project.write(train=guarded(head, "args.n", "len(data)"))
    assert edits(project.analyze()) == [("train.py", 7, "move")]


TAKERS = {
    "__dict__": {"use.py": "import models\nmodels.__dict__['size']"},
    "an argument": {"use.py": "import models\ndef build(zoo): zoo.size\nbuild(models)"},
    "import_module": {"use.py": "import importlib\nimportlib.import_module('models').size"},
    "a string": {"use.py": "import models\nTARGET = 'models.size'"},
    "a star": {"use.py": "from models import *\nif __name__ == '__main__': size()"},
    "a star that is passed on": {"use.py": "from models import *"},
    "Hydra": {"conf/model.yaml": "model:\n  _target_: models.size\n"},
}


@pytest.mark.parametrize("case", TAKERS)
@pytest.mark.slow
def test_a_name_that_is_looked_up_from_outside_stays(project, case):
    models = "from big import size\ndef default(): return size()\ndef small(): pass"
    project.write(big=BIG, models=models, train=guarded("import models", "models.small()"))
    assert edits(project.report("fix", "train.py", "--style", "local")) == [
        ("models.py", 1, "defer")
    ]
    report = project.write(TAKERS[case]).report("fix", "train.py", "--style", "local")
    assert (edits(report), "takes size" in reasons(report)) == ([], True)


def test_a_script_that_takes_a_star_needs_only_what_it_mentions(project):
    project.write(big=BIG, utils="import big\ndef small(): return 1\ndef plot(): return big.size()")
    before = output(project.write(train=guarded("from utils import *", "small()", "print(plot())")))
    assert edits(project.report("fix", "train.py", "--write", "--style", "local")) == [
        ("utils.py", 1, "defer")
    ]
    assert output(project) == before
