"""Libraries that only the parent calls, and what their import does to those that the work uses."""

from textwrap import dedent

from lean.traps.parts import heavy, work
from support.lean_programs import TRAINER, Program

USER = "import plug\n" + dedent(TRAINER) + "def report():\n    return plug.size()\n"


def beside(plug, data, skipped=("charts",), **libraries):
    """The trainer imports `plug`, which has that source, after the work's own imports."""
    return Program(work(data, trainer=USER), {**heavy("plug", plug), **libraries}, skipped)


def standard(module, effect, answer, **options):
    """`plug` has that effect on a module, and a rare sample gives that answer."""
    return beside(
        f"import {module}\n{effect}\n",
        f"import {module}\ndef rare(n):\n    return {answer}\n",
        **options,
    )


def hosted(host, effect, answer="host.read()", **options):
    return standard("host", effect, answer, host=host, **options)


PROGRAMS = {
    "a library wraps standard output to strip colours": beside(
        """
        import sys
        class Plain:
            def __init__(self, stream):
                self.stream = stream
            def write(self, text):
                return self.stream.write(text.replace("<red>", ""))
            def flush(self):
                self.stream.flush()
        sys.stdout = Plain(sys.stdout)
        """,
        """
        import sys
        def rare(n):
            return sys.stdout.write("<red>")
        """,
    ),
    "a library reconfigures the errors of standard output": standard(
        "sys", "sys.stdout.reconfigure(errors='replace')", "sys.stdout.errors"
    ),
    "a library sets the locale of characters": standard(
        "locale", "locale.setlocale(locale.LC_CTYPE, 'C')", "locale.getpreferredencoding(False)"
    ),
    "a library starts the week on Sunday": standard(
        "calendar", "calendar.setfirstweekday(6)", "calendar.monthcalendar(2020, n)[0]"
    ),
    "a library disables logging below errors": standard(
        "logging", "logging.disable(logging.WARNING)", "logging.getLogger('data').isEnabledFor(30)"
    ),
    "a library adds a field to every log record": standard(
        "logging",
        "old = logging.getLogRecordFactory()\ndef make(*a, **k):\n    record = old(*a, **k)\n    record.rank = 0\n    return record\nlogging.setLogRecordFactory(make)",
        "hasattr(logging.makeLogRecord({}), 'rank')",
    ),
    "a library teaches deepcopy to share arrays": standard(
        "copy, array",
        "copy._deepcopy_dispatch[array.array] = lambda x, memo: x",
        "(lambda a: copy.deepcopy(a) is a)(array.array('i'))",
    ),
    "a library registers a format of archives": standard(
        "shutil",
        "shutil.register_unpack_format('seven', ['.7z'], print)",
        "[f[0] for f in shutil.get_unpack_formats()]",
    ),
    "a library sets the policy of event loops": standard(
        "asyncio",
        "class Fast(asyncio.DefaultEventLoopPolicy):\n    pass\nasyncio.set_event_loop_policy(Fast())",
        "type(asyncio.get_event_loop_policy()).__name__",
    ),
    "a library enlarges the stack of new threads": standard(
        "threading", "threading.stack_size(1 << 24)", "threading.stack_size(1 << 24)"
    ),
    "a library sets how masked values print": standard(
        "numpy.ma",
        "numpy.ma.masked_print_option.set_display('NA')",
        "str(numpy.ma.array([1, n], mask=[1, 0]))",
    ),
    "a library sets how polynomials print": standard(
        "numpy.polynomial",
        "numpy.polynomial.set_default_printstyle('ascii')",
        "ascii(str(numpy.polynomial.Polynomial([1, n, 3])))",
    ),
    "a library clears another's stale cache": hosted(
        "import functools\nLANGUAGE = 'en'\n@functools.lru_cache(None)\ndef read():\n    return LANGUAGE\nread()\nLANGUAGE = 'de'\n",
        "host.read.cache_clear()",
    ),
    "a library fills another's cache under a passing setting": hosted(
        "import functools\nDEVICE = 'gpu'\n@functools.lru_cache(None)\ndef read():\n    return DEVICE\n",
        "host.DEVICE = 'cpu'\nhost.read()\nhost.DEVICE = 'gpu'",
    ),
    "a library overrides another's cached property": hosted(
        "import functools\nclass Settings:\n    @functools.cached_property\n    def width(self):\n        return 80\nS = Settings()\ndef read():\n    return S.width\n",
        "host.S.width = 120",
    ),
    "a library deletes another's deprecated function": hosted(
        "def old():\n    return 1\ndef read():\n    try:\n        return old()\n    except NameError:\n        return 2\n",
        "del host.old",
    ),
    "a library blocks an optional import of another": beside(
        "import sys\nsys.modules['turbo'] = None\n",
        """
        def rare(n):
            try:
                import turbo
            except ImportError:
                return "slow"
            return turbo.NAME
        """,
        turbo="NAME = 'fast'\n",
        skipped=(),
    ),
    "a library gives another's module a class with properties": hosted(
        "LEVEL = 1\n",
        "import types\nclass Live(types.ModuleType):\n    LEVEL = property(lambda self: 2)\nhost.__class__ = Live",
        "host.LEVEL",
    ),
    "a library changes the class of another's singleton": hosted(
        "class Eager:\n    def run(self):\n        return 'eager'\nclass Graph(Eager):\n    def run(self):\n        return 'graph'\nENGINE = Eager()\ndef read():\n    return ENGINE.run()\n",
        "host.ENGINE.__class__ = host.Graph",
    ),
    "a library rewrites the docstring that another uses as a prompt": hosted(
        "def tool():\n    'Adds.'\ndef read():\n    return tool.__doc__\n",
        "host.tool.__doc__ += ' Be brief.'",
    ),
    "a library changes the annotation that another casts by": hosted(
        "def step(rate: int):\n    pass\ndef read():\n    return step.__annotations__['rate'](2.5)\n",
        "host.step.__annotations__['rate'] = float",
    ),
    "a library changes the metadata of another's dataclass field": hosted(
        "import dataclasses\n@dataclasses.dataclass\nclass Options:\n    rate: int = dataclasses.field(default=1, metadata={'unit': 's'})\ndef read():\n    return dict(dataclasses.fields(Options)[0].metadata)\n",
        "host.Options.__dataclass_fields__['rate'].metadata = {'unit': 'ms'}",
    ),
    "a library edits the table behind another's read-only view": hosted(
        "import types\ndef make():\n    table = {'a': 1}\n    return types.MappingProxyType(table), table.__setitem__\nVIEW, register = make()\ndef read():\n    return dict(VIEW)\n",
        "host.register('b', 2)",
    ),
    "a library edits a list in another's array of objects": hosted(
        "import numpy\nGROUPS = numpy.empty(2, object)\nGROUPS[0], GROUPS[1] = ['cat'], ['dog']\ndef read():\n    return GROUPS.tolist()\n",
        "host.GROUPS[0].append('lion')",
    ),
    "a library masks an entry of another's array": hosted(
        "import numpy\nWEIGHTS = numpy.ma.array([1, 2, 3], mask=[0, 0, 0])\ndef read():\n    return int(WEIGHTS.sum())\n",
        "host.WEIGHTS.mask[1] = True",
    ),
    "a library edits the middle of another's large array": hosted(
        "import numpy\nTABLE = numpy.zeros(3_000_000, 'f4')\ndef read():\n    return float(TABLE.sum())\n",
        "host.TABLE[1_234_567] = 1",
    ),
    "a library freezes another's array": hosted(
        "import numpy\nMEAN = numpy.zeros(3)\ndef read():\n    try:\n        MEAN[0] += 1\n    except ValueError:\n        pass\n    return MEAN.tolist()\n",
        "host.MEAN.flags.writeable = False",
    ),
    "a library sets a field of another's C structure": hosted(
        "import ctypes\nclass Flags(ctypes.Structure):\n    _fields_ = [('fast', ctypes.c_int)]\nFLAGS = Flags()\ndef read():\n    return FLAGS.fast\n",
        "host.FLAGS.fast = 1",
    ),
    "a library feeds its version to another's hash": hosted(
        "import hashlib\nKEY = hashlib.sha1(b'host')\ndef read():\n    return KEY.hexdigest()\n",
        "host.KEY.update(b'plug 2')",
    ),
    "a library claims another's lock for good": hosted(
        "import threading\nBUSY = threading.Lock()\ndef claim():\n    return BUSY.acquire(False)\ndef read():\n    return BUSY.locked()\n",
        "host.claim()",
    ),
    "a library sends a setting to another's coroutine": hosted(
        "def keeper():\n    scale = 1\n    while True:\n        scale = (yield scale) or scale\n_state = keeper()\nnext(_state)\nconfigure = _state.send\ndef read():\n    return configure(None)\n",
        "host.configure(5)",
    ),
    "a library registers itself from a thread": hosted(
        "FORMATS = ['png']\ndef read():\n    return FORMATS\n",
        "import threading\nthread = threading.Thread(target=host.FORMATS.append, args=('avif',))\nthread.start()\nthread.join()",
    ),
    "a library restores a default that an earlier one changed": Program(
        work(
            "import host\nimport early\ndef rare(n):\n    return host.MODE, early.NAME\n",
            trainer=USER,
        ),
        {
            "host": "MODE = 'exact'\n",
            "early": "import host\nhost.MODE = 'fast'\nNAME = 'early'\n",
            **heavy("plug", "import host\nhost.MODE = 'exact'\n"),
        },
    ),
    "a library registers a class in a table that another counts": hosted(
        "MODELS = {}\ndef register(cls):\n    MODELS[cls] = len(MODELS)\n    return cls\ndef read():\n    return len(MODELS)\n",
        "@host.register\nclass Net:\n    pass",
    ),
    "a library's handler is kept in another's table under its module's name": hosted(
        "HANDLERS = {}\ndef register(f):\n    HANDLERS[f.__module__] = f\n    return f\ndef read():\n    return [f(3) for f in HANDLERS.values()]\n",
        "@host.register\ndef double(n):\n    return 2 * n",
    ),
    "a library points a standard module at its own table of types": standard(
        "mimetypes",
        "open('extra.types', 'w').write('image/x-scan scan\\n')\nmimetypes.knownfiles.append('extra.types')",
        "mimetypes.guess_type('a.scan')",
    ),
    "a library replaces the default opener of urls": standard(
        "urllib.request, io",
        "class Memory(urllib.request.BaseHandler):\n    def data_open(self, request):\n        return io.BytesIO(b'cached')\n    handler_order = 1\nurllib.request.install_opener(urllib.request.build_opener(Memory))",
        "urllib.request.urlopen('data:,fresh').read()",
    ),
    "a library swaps the bit generator behind numpy's functions": beside(
        "import numpy\nnumpy.random.set_bit_generator(numpy.random.PCG64())\n",
        "import numpy\ndef rare(n):\n    numpy.random.seed(n)\n    return numpy.random.randint(10**6)\n",
    ),
}
