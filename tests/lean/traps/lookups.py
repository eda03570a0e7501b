"""Work that finds its parts indirectly, helpers that look harmless, payloads, and later edits."""

from textwrap import dedent

from lean.traps.parts import heavy, script, work
from support.lean_programs import TRAINER, Program

PLOT = "import big\ndef plot():\n    return big.size()\n"


def trainer(name):
    return f"import {name}\n" + dedent(TRAINER) + f"def report():\n    return {name}.size()\n"


def finds(source, **options):
    """Only `plot` names `big`, and a rare sample reaches it some other way."""
    return Program(work(PLOT + dedent(source)), **options)


def helped(common, helper, answer, skipped=("charts",), edit=None):
    """The trainer imports `helper`, and both that and the work import `common`."""
    return Program(
        work(
            f"import common\ndef rare(n):\n    return {answer}\n",
            common=common,
            helper="import common\n" + dedent(helper) + "\ndef size():\n    return 0\n",
            trainer=trainer("helper"),
        ),
        skipped=skipped,
        edit=edit or {},
    )


def sent(make, answer, top=""):
    """The parent makes `held`, and a pool's initializer keeps it as `HELD`."""
    data = (
        "import numpy\n"
        + dedent(top)
        + f"\ndef keep(held):\n    global HELD\n    HELD = held\ndef rare(n):\n    return {answer}\n"
    )
    body = (
        dedent(make)
        + "\nwith spawn.Pool(1, data.keep, (held,)) as pool:\n    trainer.fit(pool.imap(data.load, range(6)))\n"
    )
    return Program(work(data, train=script(body, "import numpy")))


PROGRAMS = {
    "a rare sample lists the classes of its own module": Program(
        work(
            "import inspect\nfrom big import Base\ndef model():\n    return Base()\ndef rare(n):\n    return [name for name, _ in inspect.getmembers(inspect.getmodule(rare), inspect.isclass)]\n"
        ),
        skipped=(),
    ),
    "a library reads its caller's globals to list the modules in use": Program(
        work(PLOT + "import tracker\ndef rare(n):\n    return tracker.modules()\n"),
        {
            "tracker": "import sys, types\ndef modules():\n    scope = sys._getframe(1).f_globals\n    return sorted(k for k, v in scope.items() if type(v) is types.ModuleType)\n"
        },
    ),
    "a rare sample patches a library by its dotted name": finds(
        "from unittest import mock\ndef rare(n):\n    with mock.patch('data.big.size', lambda: n):\n        return __import__('big').size()\n"
    ),
    "a rare sample finds a class with pydoc": finds(
        "import pydoc\ndef rare(n):\n    return pydoc.locate('data.big.Base').level\n", skipped=()
    ),
    "a rare sample asks for the spec of a name that a library provides": Program(
        work(
            "import importlib.util\ndef rare(n):\n    return importlib.util.find_spec('oldname') is not None\n",
            trainer=trainer("plug"),
        ),
        heavy(
            "plug",
            "import sys, importlib.util, importlib.machinery\nsys.modules['oldname'] = importlib.util.module_from_spec(importlib.machinery.ModuleSpec('oldname', None))\n",
        ),
    ),
    "a rare sample reloads its settings": Program(
        work(
            "import importlib\nimport options\ndef rare(n):\n    return importlib.reload(options).RUNS\n",
            options=PLOT + "RUNS = globals().get('RUNS', 0) + 1\n",
        )
    ),
    "a rare sample walks the subclasses through a library's class method": Program(
        work(
            "import host\ndef rare(n):\n    return host.Model.names()\n",
            models="import host\nimport big\nclass Net(host.Model):\n    pass\ndef size():\n    return big.size()\n",
            trainer=trainer("models"),
        ),
        {
            "host": "class Model:\n    @classmethod\n    def names(cls):\n        return [c.__name__ for c in getattr(cls, '__sub' + 'classes__')()]\n"
        },
    ),
    "a rare sample asks an abstract class about a subclass's virtual member": helped(
        "import abc\nclass Source(abc.ABC):\n    pass\n",
        "class Files(common.Source):\n    @classmethod\n    def __subclasshook__(cls, other):\n        return hasattr(other, 'read') or NotImplemented\n",
        "isinstance(__import__('io').StringIO(), common.Source)",
    ),
    "a rare sample lists the loggers that exist": helped(
        "import logging\ndef names():\n    return sorted(n for n in logging.root.manager.loggerDict if n.startswith('app'))\n",
        "import logging\nLOG = logging.getLogger('app.helper')\n",
        "common.names()",
    ),
    "a helper's descriptor numbers the fields of a form": helped(
        "import itertools\nclass Field:\n    numbers = itertools.count()\n    def __set_name__(self, owner, name):\n        self.number = next(self.numbers)\ndef made():\n    class Row:\n        x = Field()\n    return Row.x.number\n",
        "class Form:\n    name = common.Field()\n",
        "common.made()",
    ),
    "a helper's annotation declares a dimension": helped(
        "DIMS = []\nclass Shape:\n    def __class_getitem__(cls, name):\n        DIMS.append(name)\n        return cls\n",
        "def f(x: common.Shape['batch']):\n    return x\n",
        "common.DIMS",
    ),
    "a helper adds a member to an open enum": helped(
        "import enum\nclass Split(enum.Enum):\n    TRAIN = 'train'\n    @classmethod\n    def _missing_(cls, value):\n        member = object.__new__(cls)\n        member._name_, member._value_ = value.upper(), len(cls._value2member_map_)\n        return cls._value2member_map_.setdefault(value, member)\n",
        "DEFAULT = common.Split('val')\n",
        "common.Split('test').value",
    ),
    "a helper keeps alive an object that the work finds by name": helped(
        "import weakref\nclass Run:\n    current = staticmethod(lambda: None)\n    def __init__(self, name):\n        self.name = name\n        Run.current = weakref.ref(self)\n",
        "RUN = common.Run('baseline')\n",
        "getattr(common.Run.current(), 'name', None)",
    ),
    "a helper draws from a generator that the work makes on first use": helped(
        "import functools, random\n@functools.cache\ndef generator():\n    return random.Random(0)\n",
        "COLOUR = common.generator().random()\n",
        "common.generator().random()",
    ),
    "a helper shows a warning that is shown only once": helped(
        "import warnings\ndef old():\n    warnings.warn('old', UserWarning)\ndef count():\n    seen = []\n    warnings.showwarning = lambda *a: seen.append(a)\n    old()\n    return len(seen)\n",
        "READY = common.old()\n",
        "common.count()",
    ),
    "a helper's call extends a path in the environment": helped(
        "import os\ndef root():\n    return os.environ.get('DATA_ROOT')\ndef mark():\n    os.environ['DATA_ROOT'] = os.environ.get('DATA_ROOT', '') + '/v2'\n",
        "_ = common.mark()\n",
        "common.root()",
    ),
    "a helper takes the header from a shared csv reader": helped(
        "import csv, io\nROWS = csv.reader(io.StringIO('name\\na\\nb\\nc\\n'))\n",
        "HEADER = next(common.ROWS)\n",
        "next(common.ROWS)",
    ),
    "a helper's arithmetic sets a flag of the decimal context": helped(
        "import decimal\ndef rounded():\n    return bool(decimal.getcontext().flags[decimal.Inexact])\n",
        "import decimal\nTHIRD = decimal.Decimal(1) / 3\n",
        "common.rounded()",
    ),
    "an edit makes a base class register its subclasses": helped(
        "NAMES = []\nclass Model:\n    def __init_subclass__(cls):\n        pass\n",
        "class Net(common.Model):\n    pass\n",
        "common.NAMES",
        skipped=(),
        edit={
            "common": "NAMES = []\nclass Model:\n    def __init_subclass__(cls):\n        NAMES.append(cls.__name__)\n"
        },
    ),
    "an edit gives a base class a hook that it did not have": helped(
        "NAMES = []\nclass Model:\n    pass\n",
        "class Net(common.Model):\n    pass\n",
        "common.NAMES",
        skipped=(),
        edit={
            "common": "NAMES = []\nclass Model:\n    def __init_subclass__(cls):\n        NAMES.append(cls.__name__)\n"
        },
    ),
    "an edit turns a setting that a helper reads into a property": helped(
        "SEEN = []\nclass Options:\n    rate = 1\nOPTIONS = Options()\n",
        "RATE = common.OPTIONS.rate\n",
        "common.SEEN",
        skipped=(),
        edit={
            "common": "SEEN = []\nclass Options:\n    @property\n    def rate(self):\n        SEEN.append('rate')\n        return 1\nOPTIONS = Options()\n"
        },
    ),
    "an edit empties a table that a helper gives a default": helped(
        "OPTIONS = {'rate': 1}\n",
        "RATE = common.OPTIONS.setdefault('rate', 5)\n",
        "common.OPTIONS.get('rate')",
        skipped=(),
        edit={"common": "OPTIONS = {}\n"},
    ),
    "an edit changes a setting that a skipped library forces": Program(
        work(
            "import host\nimport options\ndef rare(n):\n    return host.MODE, options.NAME\n",
            options="import host\nNAME = 'run'\n",
            trainer=trainer("plug"),
        ),
        {"host": "MODE = 'exact'\n", **heavy("plug", "import host\nhost.MODE = 'exact'\n")},
        skipped=(),
        edit={"options": "import host\nNAME = 'run'\nhost.MODE = 'fast'\n"},
    ),
    "a new file of the project shadows a skipped library": Program(
        work("import random\nrandom.seed(1)\ndef rare(n):\n    return random.random()\n"),
        skipped=(),
        edit={"charts": "import random\nrandom.seed(2)\ndef size():\n    return 0\n"},
    ),
    "a skipped file of the project becomes a package": helped(
        "NAMES = []\n",
        "",
        "common.NAMES",
        skipped=(),
        edit={
            "helper/__init__.py": "import common\ncommon.NAMES.append('net')\ndef size():\n    return 0\n"
        },
    ),
    "a skipped helper's optional local settings appear later": helped(
        "RATE = 1\n",
        "try:\n    import local_settings\nexcept ImportError:\n    local_settings = None\n",
        "common.RATE",
        skipped=(),
        edit={"local_settings": "import common\ncommon.RATE = 2\n"},
    ),
    "a marker file later makes a skipped library register itself": Program(
        work("import host\ndef rare(n):\n    return host.FORMATS\n", trainer=trainer("plug")),
        {
            "host": "FORMATS = ['png']\n",
            **heavy(
                "plug",
                "import os, host\nif os.path.exists('codec.bin'):\n    host.FORMATS.append('avif')\n",
            ),
        },
        skipped=(),
        edit={"codec.bin": "1"},
    ),
    "the initializer changes a device that a library copied at import": Program(
        work(
            "import os\nimport host\ndef start():\n    host.DEVICE = 'gpu'\ndef rare(n):\n    import finder\n    return finder.find('gulp').DEVICE\n",
            trainer=trainer("plug"),
            train=script(
                "with spawn.Pool(1, data.start) as pool:\n    trainer.fit(pool.imap(data.load, range(6)))\n"
            ),
        ),
        {"host": "DEVICE = 'cpu'\n", **heavy("plug", "import host\nDEVICE = host.DEVICE\n")},
        skipped=(),
    ),
    "a large array keeps its type and its flags": sent(
        "held = numpy.ones(1 << 20)",
        "type(HELD).__name__, HELD.flags.writeable, HELD.flags.aligned, HELD.flags.c_contiguous",
    ),
    "a subclass of array carries its sample rate": sent(
        "held = numpy.ones(1 << 20).view(data.Audio)\nheld.rate = 8000",
        "type(HELD).__name__, HELD.rate",
        "class Audio(numpy.ndarray):\n    rate = None\n",
    ),
    "an object sends the array of its state twice with an edit between": sent(
        "buffer = numpy.zeros(1 << 20)\nheld = [data.Shard(buffer, 1), data.Shard(buffer, 2)]",
        "[float(shard.rows[0]) for shard in HELD]",
        "class Shard:\n    def __init__(self, buffer, number):\n        self.buffer, self.number = buffer, number\n    def __getstate__(self):\n        self.buffer[:] = self.number\n        return {'rows': self.buffer[:]}\n",
    ),
    "a reducer of the project narrows arrays as they are sent": sent(
        "from multiprocessing.reduction import ForkingPickler\nForkingPickler.register(numpy.ndarray, lambda a: (numpy.frombuffer, (a.astype('f4').tobytes(), 'f4')))\nheld = numpy.full(1 << 20, 0.1)",
        "float(HELD[n])",
    ),
    "a table of copyreg sends arrays as lists": sent(
        "import copyreg\ncopyreg.pickle(numpy.ndarray, lambda a: (list, (a[:3].tolist(),)))\nheld = numpy.ones(1 << 20)",
        "len(HELD)",
    ),
    "sliding windows arrive as a plain copy": sent(
        "held = numpy.lib.stride_tricks.sliding_window_view(numpy.arange(1 << 18), 4)",
        "HELD.strides, HELD.flags.writeable, HELD.ravel(order='K')[:6].tolist()",
    ),
    "a small memmap arrives without its file name": sent(
        "numpy.save('rows.npy', numpy.ones(1 << 20))\nheld = numpy.load('rows.npy', mmap_mode='r')",
        "type(HELD).__name__, HELD.filename, HELD.mode, HELD.flags.writeable",
    ),
    "a worker that forks keeps its child's writes out of its array": sent(
        "held = numpy.zeros(1 << 20)",
        "scratch(n)",
        "import os\ndef scratch(n):\n    if not (child := os.fork()):\n        HELD[:] = n\n        os._exit(0)\n    os.waitpid(child, 0)\n    return float(HELD.sum())\n",
    ),
    "a rare sample lists the temporary folder of the job": Program(
        work(
            "import os, tempfile\ndef keep(held):\n    global HELD\n    HELD = held\ndef rare(n):\n    return [name for name in os.listdir(tempfile.gettempdir()) if not name.startswith('pymp')]\n",
            train=script(
                "os.environ['TMPDIR'] = tempfile.tempdir = tempfile.mkdtemp(dir='.')\nwith spawn.Pool(1, data.keep, (numpy.ones(1 << 20),)) as pool:\n    trainer.fit(pool.imap(data.load, range(6)))\n",
                "import os, tempfile, numpy",
            ),
        )
    ),
}
