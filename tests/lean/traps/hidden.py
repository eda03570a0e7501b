"""Writes that are hard to see, edits after the trial, and files that change as the job runs."""

from lean.traps.effects import plugin, standard
from lean.traps.parts import heavy, script, work
from lean.traps.wakes import edited
from lean.traps.workers import job
from support.lean_programs import Program

BASE = "from big import Base, size\ndef plot():\n    return Base, size"
DRAW = "import {0}\ndef plot():\n    return {0}.size()"

PROGRAMS = {
    "a library takes numbers from a shared counter": plugin(
        """
        import itertools
        IDS = itertools.count()
        """,
        """
        import host
        MY_ID = next(host.IDS)
        """,
        "next(host.IDS)",
    ),
    "a library sets a context variable of another": plugin(
        """
        import contextvars
        BACKEND = contextvars.ContextVar("backend", default="slow")
        """,
        """
        import host
        host.BACKEND.set("fast")
        """,
        "host.BACKEND.get()",
    ),
    "a library sets a thread local option of another": plugin(
        """
        import threading
        _local = threading.local()
        def option():
            return getattr(_local, "layout", "rows")
        def set_option(value):
            _local.layout = value
        """,
        """
        import host
        host.set_option("columns")
        """,
        "host.option()",
    ),
    "a library changes an option deep in another's settings": plugin(
        """
        SETTINGS = {"io": {"image": {"jpeg": {"decode": {"options": {"strict": True}}}}}}
        """,
        """
        import host
        host.SETTINGS["io"]["image"]["jpeg"]["decode"]["options"]["strict"] = False
        """,
        "host.SETTINGS",
    ),
    "a library restores an alias that numpy removed": standard(
        "numpy",
        """
        import numpy
        numpy.float = float
        """,
        "hasattr(numpy, 'float')",
    ),
    "a library registers an adapter with sqlite": standard(
        "sqlite3",
        """
        import sqlite3
        sqlite3.register_adapter(bool, lambda value: "yes")
        """,
        "sqlite3.connect(':memory:').execute('select ?', (True,)).fetchone()",
    ),
    "a library patches the json encoder": standard(
        "json",
        """
        import json
        json.JSONEncoder.item_separator = ";"
        json.JSONEncoder.default = lambda self, value: str(value)
        """,
        "json.dumps([n, n])",
    ),
    "a library gives a module its old name": Program(
        work("""
            import compat
            def plot():
                return compat.size()
            def rare(n):
                try:
                    import oldjson
                except ImportError:
                    return "missing"
                return oldjson.dumps(n)
        """),
        heavy("compat", "import json, sys\nsys.modules['oldjson'] = json"),
        skipped=(),
    ),
    "a task is a lambda in cloudpickle": job(
        """
        with spawn.Pool(1) as pool:
            tasks = [lambda: 1, lambda: 2, lambda: type(data.big).__name__, lambda: 3, lambda: callable(data.big), lambda: 4]
            trainer.fit(pool.imap(data.load, map(cloudpickle.dumps, tasks)))
        """,
        """
        import pickle, big
        def load(task):
            return pickle.loads(task)()
        """,
        top="import cloudpickle",
        skipped=(),
    ),
    "the parent rewrites a memmap's file while the workers run": job(
        """
        numpy.save("labels.npy", numpy.ones(1 << 20))
        with spawn.Pool(1, data.keep, (numpy.load("labels.npy", mmap_mode="r"),)) as pool:
            print(pool.map(data.load, range(6)))
            numpy.save("labels.npy", numpy.zeros(1 << 20))
            print(pool.map(data.load, range(6)))
        """,
        """
        def keep(labels):
            global LABELS
            LABELS = labels
        def load(n):
            return float(LABELS[n])
        """,
        top="import numpy",
    ),
    "a library asks whether another is loaded": Program(
        work("""
            import host, big
            def plot():
                return big.size()
            def rare(n):
                return host.backends()
        """),
        {
            "host": """
                import sys
                KNOWN = {"frames": ["big"]}
                def backends():
                    return [name for name in KNOWN["frames"] if name in sys.modules]
            """
        },
    ),
    "an edit matches a skipped class": edited(
        "from big import Base\ndef kind(x):\n    match x:\n        case Base():\n            return 1\n    return 0",
        "0",
        "kind(n)",
    ),
    "an edit compares a type with a skipped class": edited(
        "from big import Base\nimport pickle\ndef plot():\n    return Base",
        "0",
        "Base is type(pickle.loads(b'cbig\\nBase\\n)R.'))",
    ),
    "an edit reads a flag that a skipped library sets in its own package": edited(
        "from kit import core\nimport kit",
        "core.double(n)",
        "core.FORMATS",
        {
            "kit/__init__.py": "from . import core\nfrom .tiff import read\n",
            "kit/core.py": "FORMATS = []\ndef double(n):\n    return 2 * n\n",
            "kit/tiff.py": "import big\nfrom . import core\ncore.FORMATS.append('tif')\ndef read():\n    pass\n",
        },
    ),
    "an edit reads a table of the standard library that a skipped one fills": edited(
        "import mimetypes, media\ndef plot():\n    return media.size()",
        "0",
        "mimetypes.guess_type('a.clip')",
        heavy("media", "import mimetypes\nmimetypes.add_type('video/clip', '.clip')"),
    ),
    "a late wake comes in a thread, and the library sets a handler": edited(
        "import tracker\nfrom concurrent.futures import ThreadPoolExecutor\ndef plot():\n    return tracker.size()",
        "0",
        "ThreadPoolExecutor(1).submit(lambda: tracker.size()).result()",
        heavy(
            "tracker",
            "import signal\nsignal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))",
        ),
    ),
    "a late wake copies a setting that the work has changed": edited(
        "import config, crop\ndef plot():\n    return crop.size()\ndef bump():\n    config.SIZES.append(1)",
        "bump()",
        "bump(), crop.size()",
        config="SIZES = [2]\n",
        crop="import big, config\nCOUNT = len(config.SIZES) + big.size()\ndef size():\n    return COUNT\n",
    ),
    "a skipped file reads a settings file that later changes": Program(
        work(
            """
            import config, setup_run
            def plot():
                return setup_run.draw()
            def rare(n):
                return config.OPTIONS
            """,
            config="""
                import json
                OPTIONS = {"size": 2}
                def read(path):
                    OPTIONS.update(json.load(open(path)))
                    return OPTIONS
            """,
            setup_run="""
                import big, config
                OPTIONS = config.read("options.json")
                SIZE = big.size()
                def draw():
                    return SIZE
            """,
            **{"options.json": "{}"},
        ),
        skipped=(),
        edit={"options.json": '{"size": 5}'},
    ),
    "a decorator in a held file starts to register": Program(
        work(
            """
            import registry, extras
            def plot():
                return extras.blur()
            def rare(n):
                return registry.KINDS
            """,
            registry="KINDS = []\ndef add(function):\n    return function\n",
            extras="import big, registry\nSIZE = big.size()\n@registry.add\ndef blur():\n    pass\n",
        ),
        skipped=(),
        edit={
            "registry": "KINDS = []\ndef add(function):\n    KINDS.append(function.__name__)\n    return function\n"
        },
    ),
    "a library chooses another's backend, which has a lazy default": plugin(
        """
        _backend = None
        def set_backend(name):
            global _backend
            _backend = name
        def backend():
            global _backend
            if _backend is None:
                _backend = "pillow"
            return _backend
        """,
        """
        import host
        host.set_backend("turbo")
        """,
        "host.backend()",
    ),
    "a library registers through a function that refuses duplicates": plugin(
        """
        FORMATS = {}
        def register(name, reader):
            if name in FORMATS:
                raise KeyError(name)
            FORMATS[name] = reader
        """,
        """
        import host
        host.register("avif", "libavif")
        """,
        "host.FORMATS.get('avif')",
    ),
    "a library changes the end of another's long table": plugin(
        "WORDS = {f'word{n}': n for n in range(20000)}",
        """
        import host
        host.WORDS["word15001"] = -1
        """,
        "host.WORDS['word15001']",
    ),
    "a library seeds another's private generator": plugin(
        """
        import random
        GENERATOR = random.Random(0)
        """,
        """
        import host
        host.GENERATOR.seed(5)
        """,
        "host.GENERATOR.random()",
    ),
    "a library adds a level to logging": standard(
        "logging",
        """
        import logging
        logging.addLevelName(5, "TRACE")
        logging.Logger.trace = lambda self, text: self.log(5, text)
        """,
        "logging.getLevelName(5), hasattr(logging.getLogger('data'), 'trace')",
    ),
    "a library silences the logger of one that a rare sample loads": Program(
        standard("finder", "", "finder.find('ffit').is_quiet()").files,
        {
            "tiff": "import logging\ndef is_quiet():\n    return logging.getLogger(__name__).level",
            **heavy("extra", "import logging\nlogging.getLogger('tiff').setLevel(40)"),
        },
    ),
    "a library silences the logger of another": plugin(
        """
        import logging, sys
        log = logging.getLogger("host")
        log.addHandler(logging.StreamHandler(sys.stdout))
        def read(n):
            log.warning("sample %d is cut", n)
        """,
        """
        import logging
        logging.getLogger("host").setLevel(logging.ERROR)
        """,
        "host.log.isEnabledFor(30)",
    ),
    "a library backports a name into typing": standard(
        "typing",
        """
        import typing
        typing.Shape = tuple
        """,
        "hasattr(typing, 'Shape')",
    ),
    "an edit asks whether a skipped class is a mapping": edited(
        "import collections.abc\n" + BASE, "0", "issubclass(Base, collections.abc.Mapping)"
    ),
    "an edit returns a skipped class and function": edited(BASE, "0", "Base, size.__name__"),
    "an edit pickles a skipped function": edited(
        "import pickle\n" + BASE, "0", "pickle.dumps(size)"
    ),
    "an edit makes a subclass with type": edited(BASE, "0", "type('Step', (Base,), {}).level"),
    "an edit makes an object without its constructor": edited(
        BASE, "0", "object.__new__(Base).level"
    ),
    "an edit tests a new object's type against a skipped class": edited(
        BASE, "0", "Base is type(Base())"
    ),
    "an edit in a constructor that a skipped file calls at import": Program(
        work(
            """
            import config, report
            def plot():
                return report.draw()
            def rare(n):
                return config.OPTIONS
            """,
            config="OPTIONS = {}\n",
            report="import big, config\nclass Style:\n    def __init__(self):\n        self.size = big.size()\nSTYLE = Style()\ndef draw():\n    pass\n",
        ),
        skipped=(),
        edit={
            "report": "import big, config\nclass Style:\n    def __init__(self):\n        config.OPTIONS['size'] = big.size()\nSTYLE = Style()\ndef draw():\n    pass\n"
        },
    ),
    "a new file appears in a skipped package that finds its own parts": Program(
        work(
            """
            import registry, models
            def plot():
                return models.PARTS
            def rare(n):
                return registry.STEPS
            """,
            registry="STEPS = []\n",
            **{
                "models/__init__.py": """
                    import importlib, pkgutil, big
                    PARTS = [importlib.import_module("models." + each.name) for each in pkgutil.iter_modules(__path__)]
                    SIZE = big.size()
                """
            },
        ),
        skipped=(),
        edit={"models/blur.py": "import registry\nregistry.STEPS.append('blur')\n"},
    ),
    "a late wake comes while warnings are errors": edited(
        DRAW.format("old")
        + "\nimport warnings\ndef strictly(step):\n    with warnings.catch_warnings():\n        warnings.simplefilter('error')\n        return step()",
        "strictly(lambda: 0)",
        "strictly(lambda: old.size())",
        heavy("old", "import warnings\nwarnings.warn('this will go', DeprecationWarning)"),
    ),
    "many memmaps go to many workers under a low limit on open files": job(
        """
        resource.setrlimit(resource.RLIMIT_NOFILE, (80, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        with open("shard.bin", "wb") as file:
            file.truncate(4 << 20)
        shards = [numpy.memmap("shard.bin", mode="r") for _ in range(12)]
        with spawn.Pool(4, len, (shards,)) as pool:
            trainer.fit(pool.imap(data.load, range(6)))
            logs = [open(f"log{n}.txt", "w") for n in range(12)]
        """,
        top="import resource, numpy",
    ),
    "a sweep rewrites the settings that each pool reads at import": Program(
        {
            "data": """
                import pathlib, time
                time.sleep(0.2)
                RATE = pathlib.Path("rate.txt").read_text()
                def rate(n):
                    return RATE
            """,
            "rate.txt": "0",
            "train": script(
                """
                pools = []
                for rate in ["0.1", "0.2"]:
                    pathlib.Path("rate.txt").write_text(rate)
                    pools.append(spawn.Pool(1, len, [list(range(100_000))]))
                print([pool.map(data.rate, [0]) for pool in pools])
                """,
                "import pathlib",
            ),
        }
    ),
    "a sweep rewrites a module that each process imports": Program(
        {
            "data": """
                import time
                time.sleep(0.2)
                import rates
                def run(samples, results):
                    results.put(rates.RATE)
            """,
            "rates": "RATE = 0",
            "train": script(
                """
                results, running = spawn.Queue(), []
                for rate in [1, 100]:
                    pathlib.Path("rates.py").write_text(f"RATE = {rate}")
                    running.append(spawn.Process(target=data.run, args=(list(range(100_000)), results)))
                    running[-1].start()
                print(sorted(results.get() for _ in running))
                """,
                "import pathlib",
            ),
        }
    ),
    "the job has its own hook in the pickler of its workers": job(
        """
        from multiprocessing.reduction import ForkingPickler
        ForkingPickler.reducer_override = lambda _, value: (
            (str, ("sent",)) if isinstance(value, complex) else NotImplemented
        )
        with spawn.Pool(1, data.keep, [1j]) as pool:
            print(pool.map(data.load, range(6)))
        """,
        """
        def keep(value):
            global VALUE
            VALUE = value
        def load(n):
            return repr(VALUE) if n in (2, 4) else n
        """,
    ),
    "a sweep rewrites the settings that each process reads at import": Program(
        {
            "data": """
                import pathlib, time
                time.sleep(0.2)
                RATE = pathlib.Path("rate.txt").read_text()
                def run(samples, results):
                    results.put(RATE)
            """,
            "rate.txt": "0",
            "train": script(
                """
                results, running = spawn.Queue(), []
                for rate in ["0.1", "0.2"]:
                    pathlib.Path("rate.txt").write_text(rate)
                    running.append(spawn.Process(target=data.run, args=(list(range(100_000)), results)))
                    running[-1].start()
                print(sorted(results.get() for _ in running))
                """,
                "import pathlib",
            ),
        }
    ),
    "the parent writes a shorter file over a memmap while the workers run": job(
        """
        numpy.save("labels.npy", numpy.ones(1 << 20))
        with ProcessPoolExecutor(1, spawn, data.keep, (numpy.load("labels.npy", mmap_mode="r"),)) as pool:
            print(list(pool.map(data.load, range(6))))
            numpy.save("labels.npy", numpy.zeros(10))
            print(list(pool.map(data.load, range(6))))
        """,
        """
        def keep(labels):
            global LABELS
            LABELS = labels
        def load(n):
            return float(LABELS[-n])
        """,
        top="import numpy\nfrom concurrent.futures import ProcessPoolExecutor",
    ),
    "a late task names by text a class that it returns": job(
        """
        with spawn.Pool(1) as pool:
            trainer.fit(pool.imap(data.load, ["os.sep", "os.sep", "data.Base", "os.sep", "data.Base", "os.sep"]))
        """,
        """
        import pydoc
        from big import Base
        def plot():
            return Base
        def load(path):
            return pydoc.locate(path)
        """,
        skipped=(),
    ),
}
