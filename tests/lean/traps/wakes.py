"""Names that are reached in roundabout ways, wakes that come late, and edits after the trial."""

from dataclasses import replace

from lean.traps.effects import plugin
from lean.traps.parts import heavy, script, work
from support.lean_programs import Program


def edited(head, before, after, libraries=None, **files):
    """`rare` returns `before` in the trial, and `after` in the job."""

    def source(value):
        return work(head + f"\ndef rare(n):\n    return {value}\n")

    return Program({**source(before), **files}, libraries or {}, skipped=(), edit=source(after))


def woken(source, rare, before="", after=""):
    """`rare` comes to the library `late` by a name that no code spells out."""
    head = f"import finder, signal\n{before}\nimport late\n{after}\n"
    head += "from concurrent.futures import ThreadPoolExecutor\n"
    head += "def plot():\n    return late.size()\n"
    head += "def size():\n    return finder.find('etal').size()\n"
    return Program(work(f"{head}def rare(n):\n    {rare}\n"), heavy("late", source), skipped=())


PROGRAMS = {
    "a thread wakes the worker, and an import needs the main one": woken(
        "import threading\nassert threading.current_thread() is threading.main_thread()",
        "return ThreadPoolExecutor(1).submit(size).result()",
    ),
    "a task with an alarm wakes the worker": woken(
        "import time\ntime.sleep(1.2)", "return signal.alarm(1), size(), signal.alarm(0)"
    ),
    "a late import would draw from a generator with another seed": woken(
        "import random\nPROJECTION = random.random()",
        "return finder.find('etal').PROJECTION",
        before="import random\nrandom.seed(1)",
        after="random.seed(2)",
    ),
    "a late import would set a limit back to its default": woken(
        "import csv\ncsv.field_size_limit(131072)",
        "return size(), csv.field_size_limit()",
        after="import csv\ncsv.field_size_limit(10**8)",
    ),
    "a late import would ask for a setting that the initializer has changed": Program(
        work(
            "import finder, host, extra\ndef plot():\n    return extra.size()\n"
            "def start():\n    host.put('f64')\n"
            "def rare(n):\n    return finder.find('artxe').KIND",
            train=script(
                "with spawn.Pool(1, data.start) as pool:\n"
                "    trainer.fit(pool.imap(data.load, range(6)))"
            ),
        ),
        {
            "host": "_held = ['f32']\ndef get():\n    return _held[0]\n"
            "def put(kind):\n    _held[0] = kind",
            **heavy("extra", "import host\nKIND = host.get()"),
        },
    ),
    "a library lists its own parts, of which another library loads one": Program(
        plugin("", "", "host.steps()").files,
        {
            "host/__init__.py": "import sys\ndef steps():\n"
            "    return [n for n in dir(sys.modules[__name__]) if n.startswith('step_')]",
            "host/step_blur.py": "",
            **heavy("extra", "import host.step_blur"),
        },
    ),
    "a library is first to ask for a cached path, and the work changes its folder": plugin(
        "import functools, os\n@functools.lru_cache(None)\n"
        "def place(name):\n    return os.path.abspath(name)",
        "import host\nROOT = host.place('data')",
        "os.chdir('/'), host.place('data')",
        "host, os",
    ),
    "a late import would copy a value that a rare sample has just set": Program(
        work("""
            import finder, host, extra
            def plot():
                return extra.size()
            def rare(n):
                host.LEVEL = 5
                return finder.find("artxe").LEVEL
        """),
        {"host": "LEVEL = 1", **heavy("extra", "import host\nLEVEL = host.LEVEL")},
    ),
    "the work lists the classes of a module that it imports by name": Program(
        work(
            """
            import importlib, steps
            def rare(n):
                held = vars(importlib.import_module("steps"))
                return [name for name, each in held.items() if type(each) is type]
            """,
            steps="from big import Base\n",
        )
    ),
    "the work lists what can be called in a function's module": Program(
        work(
            """
            import inspect
            from steps import crop
            def rare(n):
                return [name for name, each in vars(inspect.getmodule(crop)).items() if callable(each)]
            """,
            steps="import big\ndef crop():\n    pass\n",
        ),
        skipped=(),
    ),
    "the work counts the objects of a class": replace(
        plugin(
            "class Shape:\n    pass",
            "import host\nDEFAULT = host.Shape()",
            "sum(type(each) is host.Shape for each in gc.get_objects())",
            "gc, host",
        ),
        skipped=(),
    ),
    "a library is first to ask a cached function, with an equal key": plugin(
        "import functools\n@functools.lru_cache(None)\ndef show(a, b):\n    return repr((a, b))",
        "import host\nWIDTH = host.show(1.0, 2.0)",
        "host.show(1, 2)",
    ),
    "a library tests sys.modules through a function of its own": plugin(
        "import sys\ndef _has(name):\n    return name in sys.modules\n"
        "def is_fast():\n    return _has('extra')",
        "",
        "host.is_fast()",
    ),
    "a library holds sys.modules under another name": plugin(
        "from sys import modules as _all\ndef is_fast():\n    return 'extra' in _all",
        "",
        "host.is_fast()",
    ),
    "a library holds the method that lists subclasses": plugin(
        "class Reader:\n    pass\nreaders = Reader.__subclasses__",
        "import host\nclass Tiff(host.Reader):\n    pass",
        "host.readers()",
    ),
    "a library tests sys.modules for a name from the data": Program(
        work("import big, host\ndef rare(n):\n    return host.has('gib'[::-1])"),
        {"host": "import sys\ndef has(name):\n    return name in sys.modules"},
        skipped=(),
    ),
    "a library looks at its caller's global by a name from the data": Program(
        work("import big, host\ndef rare(n):\n    return host.kind('gib'[::-1]).__name__"),
        {"host": "import sys\ndef kind(name):\n    return type(sys._getframe(1).f_globals[name])"},
    ),
    "a dataclass, an enum and a descriptor name the library": Program(
        work("""
            import dataclasses, enum, functools, big
            class Mode(enum.Enum):
                FULL = 1
                @property
                def size(self):
                    return big.size()
            @dataclasses.dataclass
            class Sample:
                mode: Mode = dataclasses.field(default_factory=lambda: Mode.FULL)
                @functools.cached_property
                def size(self):
                    return self.mode.size
            def rare(n):
                return Sample().size
        """)
    ),
    "an optional import sets a flag": Program(
        work("""
            try:
                import big
            except ImportError:
                big = None
            FAST = big is not None
            def rare(n):
                return FAST
        """)
    ),
    "two files import each other": Program(
        work(
            """
            import tools
            SCALE = 3
            def rare(n):
                return tools.scaled(n)
            """,
            tools="""
                import big, data
                def scaled(n):
                    return n * data.SCALE
                def plot():
                    return big.size()
            """,
        )
    ),
    "a table made at import holds a function of the library": Program(
        work("""
            from big import size, Base
            STEPS = {"size": size, "base": Base}
            def rare(n):
                return type(STEPS["size"]).__name__, type(STEPS["base"]).__name__
        """)
    ),
    "a configuration names a class by its dotted path": Program(
        work(
            """
            import pydoc, steps
            def plot():
                return steps.Base
            def rare(n):
                found = pydoc.locate("steps.Base")
                return type(found).__name__, found.level
            """,
            steps="from big import Base\n",
        ),
        skipped=(),
    ),
    "a library notes at import whether another is loaded": Program(
        work("""
            import big, host
            def plot():
                return big.size()
            def rare(n):
                return host.HAS_BIG
        """),
        {"host": "import sys\nHAS_BIG = 'big' in sys.modules\n"},
    ),
    "an edit asks for the subclasses that wait with their base": edited(
        "import big\nclass Step:\n    pass\nclass Net(Step, big.Base):\n    pass",
        "0",
        "Step.__subclasses__()",
    ),
    "a late wake reads a variable that the script set after the import": edited(
        "import os, device\nos.environ['DEVICE'] = 'second'\ndef plot():\n    return device.name()",
        "0",
        "device.name()",
        heavy("device", "NAME = _os.environ.get('DEVICE', 'first')\ndef name():\n    return NAME"),
    ),
}
