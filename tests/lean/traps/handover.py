"""What a worker is handed at its start, and what changes between the choices and the job."""

from lean.traps.parts import heavy, script, work
from lean.traps.wakes import edited
from lean.traps.workers import arrays, job
from support.lean_programs import Program, library

DRAW = "import {0}\ndef plot():\n    return {0}.size()\n"

PROGRAMS = {
    "the worker asks whether its array owns its data": arrays(
        "held = numpy.zeros(1 << 20)",
        "def rare(n):\n    return type(HELD).__name__, HELD.flags.writeable, HELD.flags.owndata",
    ),
    "one array is sent under two names": arrays(
        "table = numpy.zeros(1 << 20)\nheld = {'train': table, 'all': table}",
        "def rare(n):\n    HELD['train'][0] += n\n    return HELD['all'][0], HELD['all'] is HELD['train']",
    ),
    "dates, text and types with metadata keep their kind": arrays(
        """
        held = [
            numpy.arange(1 << 20).astype("datetime64[s]"),
            numpy.full(1 << 19, "abcd"),
            numpy.zeros(1 << 20, numpy.dtype("i8", metadata={"unit": "m"})),
            numpy.full(1 << 19, "a long text of many letters", numpy.dtypes.StringDType()),
            numpy.zeros(1 << 19, numpy.dtype([("a", "u1"), ("b", "f8")], align=True)),
            numpy.zeros(1 << 19, [("a", "O"), ("b", "f8")]),
        ]
        """,
        "def rare(n):\n    return [(str(a[n]), str(a.dtype), str(a.dtype.metadata), a.dtype.isalignedstruct) for a in HELD]",
    ),
    "a broadcast array is written in the worker": arrays(
        "held = numpy.broadcast_to(numpy.arange(1024.0), (1024, 1024))",
        "def rare(n):\n    if HELD.flags.writeable:\n        HELD[0, n] = -1\n    return HELD[:2, n].tolist(), HELD.strides",
    ),
    "a reversed slice of a large memmap keeps its values": arrays(
        """
        made = numpy.memmap("table.bin", "i8", "w+", shape=(40 << 20,))
        made[:9], made[-9:] = range(9), range(10, 19)
        made.flush()
        held = numpy.memmap("table.bin", "i8", "r", offset=16)[::-1]
        """,
        "def rare(n):\n    return int(HELD[n]), int(HELD[-n]), HELD.shape",
    ),
    "a memmap that was edited in memory is then made read-only": arrays(
        """
        numpy.memmap("table.bin", "i8", "w+", shape=(33 << 20,)).flush()
        held = numpy.memmap("table.bin", "i8", "c")
        held[:6] = 7
        held.flags.writeable = False
        """,
        "def rare(n):\n    return int(HELD[n])",
    ),
    "the worker sends its array back and the parent writes to it": job(
        """
        with spawn.Pool(1, data.keep, (numpy.arange(1 << 20),)) as pool:
            for rows in pool.imap(data.load, range(6)):
                rows += 1
                print(type(rows), rows.sum())
        """,
        "def keep(held):\n    global HELD\n    HELD = held\ndef load(n):\n    return HELD if n in (2, 4) else HELD[:n]",
        "import numpy",
    ),
    "the parent shuffles an array while workers are replaced": job(
        """
        order = numpy.arange(1 << 20)
        for epoch in range(3):
            order[[1000, 500001]] = order[[500001, 1000]]
            with Executor(1, spawn, data.keep, (order,), max_tasks_per_child=1) as pool:
                trainer.fit(pool.map(data.load, [1000, 500001]))
        """,
        "def keep(held):\n    global HELD\n    HELD = held\ndef load(n):\n    return int(HELD[n])",
        "import numpy\nfrom concurrent.futures import ProcessPoolExecutor as Executor",
    ),
    "a dataset reads its list of files as it is unpickled": job(
        """
        processes = []
        for fold in range(3):
            pathlib.Path("fold.txt").write_text(f"fold {fold}")
            ours, theirs = spawn.Pipe()
            process = spawn.Process(target=data.run, args=(data.Fold(), theirs, bytes(1 << 20)))
            process.start()
            processes.append((process, ours))
        for process, ours in processes:
            print(ours.recv())
            process.join()
        """,
        """
        class Fold:
            def __init__(self):
                self.path = "fold.txt"
            def __setstate__(self, state):
                with open(state["path"]) as file:
                    self.name = file.read()
        def run(fold, pipe, weights):
            pipe.send(fold.name)
        """,
        "import pathlib",
    ),
    "the parent removes a marker that the worker's import looks for": job(
        """
        marker = pathlib.Path("resume")
        marker.touch()
        process = spawn.Process(target=data.run, args=(bytes(1 << 20),))
        process.start()
        marker.unlink()
        process.join()
        """,
        "import os\nRESUME = os.path.exists('resume')\ndef run(weights):\n    print(RESUME)",
        "import pathlib",
    ),
    "the work asks a shell for a thread variable": job(
        "with spawn.Pool(2) as pool:\n    trainer.fit(pool.imap(data.load, range(6)))",
        """
        import os, numpy
        def load(n):
            return os.system('test -z "$OMP_NUM_THREADS$OPENBLAS_NUM_THREADS"') if n in (2, 4) else n
        """,
    ),
    "a late task unpickles a class through the module that imported it": Program(
        work("""
            import pickle
            from big import Base
            def plot():
                return Base
            def rare(n):
                found = pickle.loads(b"cdata\\nBase\\n.")
                return isinstance(found, type), found.level
        """),
        skipped=(),
    ),
    "a configuration later names a plugin of a skipped file": Program(
        work(
            """
            import importlib, steps
            def plot():
                return steps.Base
            def rare(n):
                module, name = open("step.txt").read().split(":")
                found = getattr(importlib.import_module(module), name)
                return found.__name__, type(found).__name__
            """,
            steps="from big import Base\n",
            **{"step.txt": "math:sqrt"},
        ),
        skipped=(),
        edit={"step.txt": "steps:Base"},
    ),
    "a setting later makes a skipped library register itself": Program(
        work(DRAW.format("extra") + "import host\ndef rare(n):\n    return host.READERS"),
        {
            "host": "READERS = []",
            **heavy(
                "extra",
                "import host\nif _os.path.exists('extra.cfg'):\n    host.READERS.append('tiff')",
            ),
        },
        edit={"extra.cfg": "on"},
    ),
    "an edited flag makes a skipped helper seed the generator": Program(
        work(
            "import config, report\ndef plot():\n    return report.draw()\ndef rare(n):\n    return config.RNG.random()",
            config="import random\nFIXED = False\nRNG = random.Random(0)",
            report="import big, config\nSEEDED = config.FIXED and config.RNG.seed(5)\ndef draw():\n    return big.size()",
        ),
        edit={"config": "import random\nFIXED = True\nRNG = random.Random(0)"},
    ),
    "a setting later gives the workers a variable that a skipped library reads": Program(
        work(
            DRAW.format("extra") + "import host\ndef rare(n):\n    return host.BACKEND",
            train=script(
                """
                with open("variables.json") as file:
                    os.environ.update(json.load(file))
                with spawn.Pool(1) as pool:
                    trainer.fit(pool.imap(data.load, range(6)))
                """,
                "import json, os",
            ),
            **{"variables.json": "{}"},
        ),
        {
            "host": "BACKEND = 'slow'",
            **heavy(
                "extra", "import host\nif _os.environ.get('EXTRA_FAST'):\n    host.BACKEND = 'fast'"
            ),
        },
        edit={"variables.json": '{"EXTRA_FAST": "1"}'},
    ),
    "an edit starts to use a library that a skipped one has patched": edited(
        DRAW.format("extra") + "import host",
        "0",
        "host.scale(n)",
        {
            "host": "def scale(n):\n    return n",
            **heavy("extra", "import host\nhost.scale = lambda n: n * 9"),
        },
    ),
    "an edit imports a standard module that a skipped library has set up": edited(
        DRAW.format("extra"),
        "0",
        "__import__('calendar').monthcalendar(2020, n)[0]",
        heavy("extra", "import calendar\ncalendar.setfirstweekday(6)"),
    ),
    "an edit asks inspect about a skipped function": edited(
        "import inspect\nfrom big import size\ndef plot():\n    return size()",
        "0",
        "inspect.isfunction(size), str(inspect.signature(size))",
    ),
    "an edit in a constructor stores a skipped class": Program(
        {
            "data": "import big\nclass Step:\n    def __init__(self):\n        self.kind = big.size() and int\n    def __call__(self, n):\n        return self.kind.__name__\n",
            "train": script(
                "with spawn.Pool(1) as pool:\n    trainer.fit(pool.imap(data.Step(), range(6)))"
            ),
        },
        edit={
            "data": "import big\nclass Step:\n    def __init__(self):\n        self.kind = big.Base\n    def __call__(self, n):\n        return self.kind.__name__\n"
        },
        skipped=(),
    ),
    "a rare sample rebuilds its object through its own class": Program(
        {
            "data": """
                import dataclasses
                from big import Base
                @dataclasses.dataclass
                class Step:
                    size: int
                    def __post_init__(self):
                        self.known = type(Base).__name__
                    def __call__(self, n):
                        return dataclasses.replace(self, size=n).known if n in (2, 4) else n
            """,
            "train": script(
                "with spawn.Pool(1) as pool:\n    trainer.fit(pool.imap(data.Step(1), range(6)))"
            ),
        }
    ),
    "a late task of the same function reads a registry of another file": Program(
        {
            "data": "def load(step):\n    return step() if callable(step) else step\n",
            "steps": "import kit\ndef formats():\n    return sorted(kit.FORMATS)\n",
            "train": script(
                "with spawn.Pool(1) as pool:\n    trainer.fit(pool.imap(data.load, [0, 1, steps.formats, 3, steps.formats, 5]))",
                "import steps",
            ),
        },
        {
            "kit/__init__.py": "FORMATS = set()\nfrom . import part\n",
            "kit/part.py": library("part", more="import kit\nkit.FORMATS.add('tiff')"),
        },
        skipped=(),
    ),
    "a rare sample imports a host that a skipped library has filled": Program(
        work(
            DRAW.format("extra")
            + "import finder\ndef rare(n):\n    return finder.find('tsoh').READERS"
        ),
        {"host": "READERS = []", **heavy("extra", "import host\nhost.READERS.append('tiff')")},
        skipped=(),
    ),
    "a rare sample loads a pickle whose class another library has patched": Program(
        work(
            DRAW.format("extra")
            + "import pickle\ndef rare(n):\n    with open('sample.pkl', 'rb') as file:\n        return pickle.load(file).unit",
            **{"sample.pkl": b"chost\nSample\n)R."},
        ),
        {
            "host": "class Sample:\n    unit = 'm'",
            **heavy("extra", "import host\nhost.Sample.unit = 'km'"),
        },
        skipped=(),
    ),
    "a skipped import decides which of two files in a cycle loads first": Program(
        {
            "data": "import report\nimport second\ndef plot():\n    return report.draw()\ndef load(n):\n    return second.order() if n in (2, 4) else n\n",
            "report": "import first, big\ndef draw():\n    return big.size(), first\n",
            "first": "import second\nNAME = 'first'\n",
            "second": "import first\nSEEN = getattr(first, 'NAME', None)\ndef order():\n    return SEEN\n",
        }
    ),
    "a skipped import decides the order in which two plugins register": Program(
        work("""
            import extra
            import host, one, two
            def plot():
                return extra.size()
            def rare(n):
                return host.PLUGINS, one.NAME, two.NAME
        """),
        {
            "host": "PLUGINS = []",
            "one": "import host\nNAME = 'one'\nhost.PLUGINS.append(NAME)",
            "two": "import host\nNAME = 'two'\nhost.PLUGINS.append(NAME)",
            **heavy("extra", "import two"),
        },
    ),
    "a late wake copies a table that the initializer has filled": Program(
        {
            "data": "import extra, host\ndef plot():\n    return extra.size()\ndef begin():\n    host.OPTIONS['size'] = 64\ndef load(n):\n    return n\ndef other(n):\n    return extra.SIZE\n",
            "train": script(
                "with spawn.Pool(1, data.begin) as pool:\n    trainer.fit(pool.imap(data.load, range(6)))\n    trainer.fit(pool.imap(data.other, range(2)))"
            ),
        },
        {
            "host": "OPTIONS = {'size': 8}",
            **heavy("extra", "import host\nSIZE = host.OPTIONS['size']"),
        },
        skipped=(),
    ),
    "a late wake resets a counter that the work has used": Program(
        {
            "data": "import kit\ndef load(n):\n    return kit.core.count()\ndef other(n):\n    return kit.size(), kit.core.count(), kit.core.SCALE\n",
            "train": script(
                "with spawn.Pool(1, data.kit.core.begin) as pool:\n    trainer.fit(pool.imap(data.load, range(6)))\n    trainer.fit(pool.imap(data.other, range(2)))"
            ),
        },
        {
            "kit/__init__.py": "from . import core\nfrom .part import size\n",
            "kit/core.py": "SCALE = 1\nSEEN = 0\ndef begin():\n    global SCALE\n    SCALE = 5\ndef count():\n    global SEEN\n    SEEN += 1\n    return SEEN\n",
            "kit/part.py": library("part", more="from . import core\ncore.SCALE, core.SEEN = 1, 0"),
        },
        skipped=(),
    ),
    "a late wake runs a logging setup after the initializer's": Program(
        {
            "data": "import logging, extra\ndef begin():\n    logging.getLogger('extra').setLevel(10)\ndef load(n):\n    return n\ndef other(n):\n    return extra.level()\n",
            "train": script(
                "with spawn.Pool(1, data.begin) as pool:\n    trainer.fit(pool.imap(data.load, range(6)))\n    trainer.fit(pool.imap(data.other, range(2)))"
            ),
        },
        heavy(
            "extra",
            "import logging\nLOG = logging.getLogger('extra')\nLOG.setLevel(30)\ndef level():\n    return LOG.level",
        ),
        skipped=(),
    ),
}
