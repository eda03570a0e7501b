"""An import that only the parent names changes a setting, a class or a table that the work uses."""

from lean.traps.effects import plugin, standard
from lean.traps.parts import work
from support.lean_programs import Program, library


def package(core, part, rare):
    """The work uses `kit.core`. The package's init also imports `kit.part`, which is heavy."""
    return Program(
        work(f"import kit\ndef rare(n):\n    return {rare}\n"),
        {
            "kit/__init__.py": "from . import core\nfrom .part import size\n",
            "kit/core.py": core,
            "kit/part.py": library("part", more=part),
        },
    )


def own(config, report, rare):
    """The work uses the project's `config`. Only the parent names the project's `report`."""
    source = f"import config\nimport report\ndef plot():\n    return report.draw()\ndef rare(n):\n    return {rare}\n"
    draw = "import big\ndef draw():\n    return big.size()\n"
    return Program(work(source, config=config, report=draw + report))


PROGRAMS = {
    "a library registers a dialect of csv": standard(
        "csv",
        "import csv\ncsv.register_dialect('pipes', delimiter='|')",
        "list(csv.reader(['a|b'], 'pipes'))",
    ),
    "a library registers a handler for encoding errors": standard(
        "os",
        "import codecs\ncodecs.register_error('blank', lambda error: ('_', error.end))",
        "'caf\\xe9'.encode('ascii', 'blank')",
    ),
    "a library lifts the limit on an integer's digits": standard(
        "os", "import sys\nsys.set_int_max_str_digits(0)", "len(str(10 ** (2500 * n)))"
    ),
    "a library sets the default timeout of sockets": standard(
        "socket", "import socket\nsocket.setdefaulttimeout(30)", "socket.getdefaulttimeout()"
    ),
    "a library sets the time zone and puts the variable back": standard(
        "time",
        "import time\n_os.environ['TZ'] = 'JST-9'\ntime.tzset()\ndel _os.environ['TZ']",
        "time.tzname",
    ),
    "a library sets the mask of new files": standard("os", "_os.umask(0o007)", "os.umask(0o007)"),
    "a library seeds the generator of the C library": standard(
        "ctypes", "import ctypes\nctypes.CDLL(None).srand(7)", "ctypes.CDLL(None).rand()"
    ),
    "a library changes how the processor rounds": standard(
        "os",
        "import ctypes\nctypes.CDLL('libm.so.6').fesetround(0x800)",
        "1.0 + n * 1e-30 > 1.0",
    ),
    "a library sets a variable for child programs with putenv": standard(
        "os", "_os.putenv('CODEC', 'fast')", "os.popen('echo codec $CODEC').read()"
    ),
    "a library adds to a variable that only another program reads": standard(
        "subprocess",
        "_os.environ['CODEC'] = _os.environ.get('CODEC', '') + 'x'",
        "subprocess.check_output('echo $CODEC', shell=True)",
    ),
    "a library teaches url parsing a new scheme": standard(
        "urllib.parse",
        "import urllib.parse as parse\nparse.uses_relative.append('s3')\nparse.uses_netloc.append('s3')",
        "urllib.parse.urljoin('s3://bucket/a/b', 'c')",
    ),
    "a library sets the class of new loggers": standard(
        "logging",
        """
        import logging
        class Logger(logging.Logger):
            def success(self):
                return "done"
        logging.setLoggerClass(Logger)
        """,
        "logging.getLogger('samples').success()",
    ),
    "a library adds a method to paths": standard(
        "pathlib",
        "import pathlib\npathlib.Path.parts_count = lambda self: len(self.parts)",
        "pathlib.Path('a/b').parts_count()",
    ),
    "a library adds a member to another's enum": plugin(
        "import enum\nclass Mode(enum.Enum):\n    RGB = 1",
        "import host\nhost.Mode._value2member_map_[2] = host.Mode._value2member_map_[4] = host.Mode.RGB",
        "host.Mode(n)",
    ),
    "a library puts a mixin among another's bases": plugin(
        "class Root:\n    scale = 1\nclass Frame(Root):\n    pass",
        "import host\nclass Mixin(host.Root):\n    scale = 5\nhost.Frame.__bases__ = (Mixin,)",
        "host.Frame().scale * n",
    ),
    "a library changes the keywords of another's partial": plugin(
        "import functools\nshorten = functools.partial(round, ndigits=1)",
        "import host\nhost.shorten.keywords['ndigits'] = 3",
        "host.shorten(n / 7)",
    ),
    "a library extends the search path of another's package": Program(
        work("""
            import importlib, host, extra
            def plot():
                return extra.size()
            def rare(n):
                return importlib.import_module("host." + "tiff").NAME
        """),
        {
            "host/__init__.py": "",
            "contrib/tiff.py": "NAME = 'tiff'",
            "extra": library(
                "extra",
                more="import host\nhost.__path__.append(_os.path.dirname(__file__) + '/contrib')",
            ),
        },
    ),
    "a library reorders another's table of backends": plugin(
        "import collections\nBACKENDS = collections.OrderedDict(slow=1, fast=2)",
        "import host\nhost.BACKENDS.move_to_end('fast', last=False)",
        "next(iter(host.BACKENDS))",
    ),
    "a library gives another's table a default": plugin(
        "import collections\nWEIGHTS = collections.defaultdict(int)",
        "import host\nhost.WEIGHTS.default_factory = lambda: 1",
        "host.WEIGHTS[n]",
    ),
    "a library turns another's whole number into a float": plugin(
        "OPTIONS = {'scale': 1}",
        "import host\nhost.OPTIONS['scale'] = 1.0",
        "host.OPTIONS['scale'] * n",
    ),
    "a library sets an attribute on another's dictionary of options": plugin(
        "class Options(dict):\n    strict = False\nOPTIONS = Options(size=1)",
        "import host\nhost.OPTIONS.strict = True",
        "host.OPTIONS.strict",
    ),
    "a library spawns a stream from another's generator": plugin(
        "import numpy\nRNG = numpy.random.default_rng(0)",
        "import host\nSTREAM = host.RNG.spawn(1)",
        "host.RNG.spawn(1)[0].integers(1000)",
    ),
    "a library is the first to make another's singleton": plugin(
        """
        class Single(type):
            made = {}
            def __call__(cls, *arguments):
                if cls not in Single.made:
                    Single.made[cls] = super().__call__(*arguments)
                return Single.made[cls]
        class Config(metaclass=Single):
            def __init__(self, level=0):
                self.level = level
        """,
        "import host\nCONFIG = host.Config(3)",
        "host.Config().level",
    ),
    "a library sets an event of another": plugin(
        "import threading\nREADY = threading.Event()",
        "import host\nhost.READY.set()",
        "host.READY.is_set()",
    ),
    "a library adds a filter to jinja's defaults": standard(
        "jinja2",
        "import jinja2.filters\njinja2.filters.FILTERS['twice'] = lambda value: 2 * value",
        "jinja2.Environment().from_string('{{ n | twice }}').render(n=n)",
    ),
    "a package's part adds an operator to its core class": package(
        "class Vector:\n    pass",
        "from .core import Vector\nVector.__mul__ = lambda self, n: n * 10",
        "kit.core.Vector() * n",
    ),
    "a package's part overrides a method of its core class": package(
        "class Reader:\n    def read(self, n):\n        return n",
        "from .core import Reader\ndef read(self, n):\n    return -n\nReader.read = read",
        "kit.core.Reader().read(n)",
    ),
    "a package's part adds a method that a setting names": package(
        "class Image:\n    def apply(self, name):\n        return getattr(self, 'do_' + name, lambda: 'as it was')()",
        "from .core import Image\nImage.do_blur = lambda self: 'blurred'",
        "kit.core.Image().apply('blur')",
    ),
    "a package's part fills a hook that its core left empty": package(
        "resize = None\ndef run(n):\n    return resize(n) if resize else n",
        "from . import core\ndef resize(n):\n    return n * 100\ncore.resize = resize",
        "kit.core.run(n)",
    ),
    "a package's part registers under its own class as the key": package(
        "PRIORITY = {}\ndef best():\n    return max(PRIORITY.values(), default=0)",
        "from . import core\nclass Fast:\n    pass\ncore.PRIORITY[Fast] = 9",
        "kit.core.best()",
    ),
    "a package's core finds its parts among its own attributes": package(
        "def has(name):\n    import kit\n    return name in dir(kit)",
        "",
        "kit.core.has('part')",
    ),
    "a helper extends an imported list with an augmented assignment": own(
        "CLASSES = ['cat']", "from config import CLASSES\nCLASSES += ['dog']", "config.CLASSES"
    ),
    "a helper changes a setting in the body of a class": own(
        "class Settings:\n    size = 1",
        "import config\nclass Theme:\n    config.Settings.size = 8",
        "config.Settings.size",
    ),
    "a helper prints a setting that it pops": own(
        "FLAGS = {'debug': 1, 'size': 2}",
        "import sys, config\nprint(config.FLAGS.pop('debug'), file=sys.stderr)",
        "config.FLAGS",
    ),
    "a helper adds an option to a shared argument parser": own(
        "import argparse\nPARSER = argparse.ArgumentParser()",
        "import config\nDPI = config.PARSER.add_argument('--dpi', default=90)",
        "config.PARSER.parse_args([])",
    ),
    "a helper's lookup grows a shared vocabulary": own(
        "import collections\nVOCABULARY = collections.defaultdict(lambda: len(VOCABULARY))",
        "from config import VOCABULARY\nPAD = VOCABULARY['<pad>']",
        "config.VOCABULARY[str(n)]",
    ),
    "a helper's call grows a vocabulary that looks like a cache": own(
        "_cache = {}\ndef token(word):\n    if word not in _cache:\n        _cache[word] = len(_cache)\n    return _cache[word]",
        "import config\nPAD = config.token('<pad>')",
        "config.token(str(n))",
    ),
    "a helper's call fills a default argument that counts names": own(
        "def unique(name, seen=[]):\n    seen.append(name)\n    return f'{name}_{len(seen)}'",
        "import config\nNAME = config.unique('plot')",
        "config.unique('layer')",
    ),
    "a helper's logger gives the work's logger its level": own(
        "import logging\ndef verbose():\n    return logging.getLogger('app.data').isEnabledFor(logging.INFO)",
        "import logging\ndef setup():\n    log = logging.getLogger('app')\n    log.setLevel(logging.INFO)\n    return log\nLOG = setup()",
        "config.verbose()",
    ),
    "a helper makes a folder for each process": own(
        "import os\ndef scratch():\n    return f'scratch/{os.getpid()}'\ndef ready():\n    return os.path.isdir(scratch())",
        "import os, config\ndef prepare():\n    os.makedirs(config.scratch(), exist_ok=True)\n    return config.scratch()\nFOLDER = prepare()",
        "config.ready()",
    ),
}
