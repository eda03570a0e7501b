"""An import's effect cannot be seen in the trial, or only by work that takes a name from data."""

from dataclasses import replace

from lean.traps.effects import plugin, standard
from lean.traps.later_settings import SWITCH, switched_on
from lean.traps.parts import heavy, work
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
            import kit, pydoc
            def rare(n):
                return kit.table.__name__, pydoc.locate("kit.table." + "dnif"[::-1])()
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
    "an edit uses a part of Python that only skipped code imports": edited(
        "import xml, reader\ndef plot():\n    return reader.size()",
        "xml.__name__",
        "xml.dom.__name__",
        heavy("reader", "import xml.dom"),
    ),
}
