"""An import's effect cannot be seen in the trial, or only by work that takes a name from data."""

from dataclasses import replace

from lean.traps.effects import plugin, standard
from lean.traps.later_settings import SWITCH, switched_on
from lean.traps.parts import heavy, work
from lean.traps.settings import package
from lean.traps.wakes import edited
from support.lean_programs import Program

_HOST = "import os\nSTRICT = os.path.exists('strict')\nSIZE = 224\nHOOKS = []"


def set_before_the_import(program):
    """`data` sets the size from a file, and `extra` then sets it back."""
    line = "import os\nhost.SIZE = 384 if os.path.exists('strict') else 224\nimport extra"
    return replace(program, files={"data": program.files["data"].replace("import extra", line)})


PROGRAMS = {
    "a library sets back what the job has set": switched_on(
        set_before_the_import(plugin(_HOST, "import host\nhost.SIZE = 224", "host.SIZE"))
    ),
    "a library tests another's setting": switched_on(
        plugin(_HOST, "import host\nif host.STRICT: host.HOOKS.append('nan')", "host.HOOKS")
    ),
    "a switch makes a library's function raise a limit": switched_on(
        standard(
            "csv",
            "import csv\ndef set_up():\n    if _os.path.exists('strict'): csv.field_size_limit(9)\n"
            "set_up()",
            "csv.field_size_limit()",
        )
    ),
    "a switch makes a library replace a built-in function": switched_on(
        standard("os", f"import builtins\n{SWITCH}builtins.ascii = str", "ascii('text')")
    ),
    "an optional import begins to fail one file further down": Program(
        work(
            """
            try:
                from fast import name
            except ImportError:
                name = lambda: "slow"
            def rare(n):
                return name()
            """,
            fast="import driver\ndef name():\n    return 'fast'\ndef plot():\n    driver.size()",
        ),
        heavy("driver", f"{SWITCH}raise ImportError('no driver')"),
        skipped=(),
        edit={"./strict": ""},
    ),
    "a library silences a logger whose name is worked out": plugin(
        "import logging\ndef level(kind):\n    return logging.getLogger('host.' + kind).level",
        "import logging\nlogging.getLogger('host.jpeg').setLevel(40)",
        "host.level('jpeg')",
    ),
    "a library gives numpy an old name that the data asks for": standard(
        "numpy", "import numpy\nnumpy.int = int", "getattr(numpy, 'tni'[::-1])(2.5)"
    ),
    "a name from the data leads to a table that a skipped part fills": Program(
        work("""
            import finder, kit
            def rare(n):
                return kit.table.__name__, getattr(finder.find("elbat.tik"), "dnif"[::-1])()
        """),
        {
            "kit/__init__.py": "from . import table\nfrom .nets import Base",
            "kit/table.py": "ROWS = []\ndef find():\n    return ROWS",
            "kit/nets.py": "from big import Base\nfrom .table import ROWS\nROWS.append('net')",
        },
    ),
    "the first caller decides, on one line": plugin(
        "_made = {}\ndef reader(kind):\n    if 'r' not in _made: _made['r'] = kind\n"
        "    return _made['r']",
        "import host\nREADER = host.reader('cased')",
        "host.reader('uncased')",
    ),
    "a library registers a type below another's abstract class": plugin(
        "import abc\nclass Sample(abc.ABC):\n    pass",
        "import host\nclass Rows(host.Sample):\n    pass\nRows.register(list)",
        "isinstance([], host.Sample)",
    ),
    "a library makes a folder for each process": standard(
        "os", "_os.makedirs('run%d' % _os.getpid())", "os.path.isdir('run%d' % os.getpid())"
    ),
    "a library extends a list that it took from Python": plugin(
        "def join():\n    from urllib.parse import urljoin\n    return urljoin('s3://b/d/', 'x')",
        "from urllib.parse import uses_netloc, uses_relative\n"
        "uses_netloc += ['s3']\nuses_relative += ['s3']",
        "host.join()",
    ),
    "a library advances a counter that is kept as its method": plugin(
        "name = (f'layer_{n}' for n in range(99)).__next__",
        "import host\nFIRST = host.name()",
        "host.name()",
    ),
    "a part gives its package's enum another value": package(
        "import enum\nclass Mode(enum.Enum):\n    FAST = 'fast'",
        "from . import core\ncore.Mode._value2member_map_['quick'] = core.Mode.FAST",
        "kit.core.Mode('quick').name",
    ),
    "a library fixes a cached answer that depends on a variable": plugin(
        "import functools, os\n@functools.cache\ndef device():\n    return os.getenv('DEVICE')",
        "import host\nDEVICE = host.device()",
        "os.environ.update(DEVICE='gpu'), host.device()",
        "host, os",
    ),
    "a switch makes a library change another that it looks up": switched_on(
        plugin(_HOST, f"import sys\n{SWITCH}sys.modules['host'].HOOKS.append(1)", "host.HOOKS")
    ),
    "a late import would undo what a pool's worker has set": Program(
        {
            "data": """
                from kit import options
                def load(n):
                    options.size = 64
                    return options.size
            """
        },
        {
            "kit/__init__.py": "from .core import options\nfrom .nets import Base",
            "kit/core.py": "import types\noptions = types.SimpleNamespace(size=8)",
            "kit/nets.py": "from big import Base\nfrom .core import options\noptions.size = 8",
        },
    ),
    "a library's function imports what a skipped file had loaded": Program(
        work("import host, big\ndef plot():\n    big.size()\ndef rare(n):\n    return host.size()"),
        {"host": "def size():\n    import big\n    return big.size()"},
    ),
    "an edit uses a part of Python that only skipped code imports": edited(
        "import xml, reader\ndef plot():\n    return reader.size()",
        "xml.__name__",
        "xml.dom.__name__",
        heavy("reader", "import xml.dom"),
    ),
}
