"""An import changes nothing in the trial, and does once the job is given another setting."""

from dataclasses import replace

from lean.traps.effects import plugin, standard
from lean.traps.parts import heavy, script, work
from lean.traps.settings import package
from support.lean_programs import Program

HOST = """
    _mode = "linear"
    def set_mode(mode):
        global _mode
        _mode = mode
    def mode():
        return _mode
    class Options:
        size = 1
        def set(self, size):
            self.size = size
    options = Options()
"""
SWITCH = "if _os.path.exists('strict'):\n    "


def switched_on(program):
    return replace(program, edit={"./strict": ""})


def passed_on(config, line, edit):
    """The project's `report`, which only the parent names, hands a setting to `host`."""
    data = work("""
        import config, host, report
        def plot():
            return report.draw()
        def rare(n):
            return host.mode(), config.SIZE
    """)
    report = f"import big, config, host\n{line}\ndef draw():\n    return big.size()\n"
    files = {**data, "config": "SIZE = 3\n" + config, "report": report, "mode.txt": "linear"}
    return Program(files, {"host": HOST}, ("charts", "big"), edit)


def loads_a_plugin(source, edit):
    """`extra` may load `fast`, which sets the mode of `host`."""
    program = plugin(HOST, source, "host.mode()")
    libraries = {**program.libraries, **heavy("fast", "import host\nhost.set_mode('nearest')")}
    return Program(program.files, libraries, skipped=(), edit=edit)


def changed_by_the_parent(effect, change, rare):
    """With the switch, the parent makes the `change` before it starts its workers."""
    program = standard("os", effect, rare)
    body = f"""
        if os.path.exists("strict"):
            {change}
        with spawn.Pool(1) as pool:
            trainer.fit(pool.imap(data.load, range(6)))
    """
    return switched_on(
        replace(program, files={**program.files, "train": script(body, "import os")})
    )


PROGRAMS = {
    "a library sets a variable that a switch makes the parent set too": changed_by_the_parent(
        "_os.environ['BACKEND'] = 'cpu'", "os.environ['BACKEND'] = 'gpu'", "os.getenv('BACKEND')"
    ),
    "a library removes a variable that a switch makes the parent set": changed_by_the_parent(
        "_os.environ.pop('BACKEND', None)", "os.environ['BACKEND'] = 'gpu'", "os.getenv('BACKEND')"
    ),
    "a library goes to a folder that a switch makes the parent leave": changed_by_the_parent(
        "_os.chdir(_os.path.dirname(__file__) + '/../project')", "os.chdir('/')", "os.getcwd()"
    ),
    "a switch makes a library load a plugin": loads_a_plugin(
        f"{SWITCH}import fast", {"./strict": ""}
    ),
    "a switch makes a library do without its plugin": loads_a_plugin(
        "if not _os.path.exists('strict'):\n    import fast", {"./strict": ""}
    ),
    "a library that loads all its parts gains one": Program(
        plugin(HOST, "", "host.mode()").files,
        {
            "host": HOST,
            "extra/__init__.py": "import pkgutil\nfrom big import size\n"
            "for each in pkgutil.iter_modules(__path__):\n    __import__('extra.' + each.name)",
        },
        skipped=(),
        edit={"../site/extra/fast.py": "import host\nhost.set_mode('nearest')"},
    ),
    "a library runs a file of the project's that is then edited": replace(
        plugin(HOST, "import runpy\nrunpy.run_path('extra.rc')", "host.mode()"),
        files={**plugin(HOST, "", "host.mode()").files, "extra.rc": ""},
        edit={"extra.rc": "import host\nhost.set_mode('nearest')"},
    ),
    "a plugin is installed for a library's entry point": loads_a_plugin(
        "from importlib.metadata import entry_points\n"
        "for each in entry_points(group='extra'):\n    each.load()",
        {
            "fast-1.dist-info/METADATA": "Name: fast\nVersion: 1\n",
            "fast-1.dist-info/entry_points.txt": "[extra]\nfast = fast\n",
        },
    ),
    "a file hands on a constant that is then edited": passed_on(
        "MODE = 'linear'",
        "BEFORE = host.set_mode(config.MODE)",
        {"config": "SIZE = 3\nMODE = 'cubic'"},
    ),
    "a class hands on what another file has read": passed_on(
        "MODE = open('mode.txt').read()",
        "class Report:\n    before = host.set_mode(config.MODE)",
        {"mode.txt": "cubic"},
    ),
    "a file hands a constant that only it uses to a class, and that is then edited": Program(
        work(
            "import config, host, report\ndef plot():\n    return report.ENGINE\n"
            "def rare(n):\n    return host.mode()",
            config="class Options:\n    is_cubic = False",
            report="import config, extra\nENGINE = extra.Engine(config.Options.is_cubic)",
        ),
        {
            "host": HOST,
            **heavy(
                "extra",
                "import host\nclass Engine:\n    def __init__(self, is_cubic):\n"
                "        if is_cubic:\n            host.set_mode('cubic')",
            ),
        },
        edit={"config": "class Options:\n    is_cubic = True"},
    ),
    "a switch makes a top level read a table that a part of the library fills": switched_on(
        replace(
            package("STEPS = {}", "from . import core\ncore.STEPS['flip'] = 1", "0"),
            files=work(
                "import os, kit\nCHOSEN = sorted(kit.core.STEPS) if os.path.exists('strict') else []\n"
                "def rare(n):\n    return CHOSEN"
            ),
        )
    ),
    "a switch makes a library that workers hold ask whether another is loaded": switched_on(
        plugin(
            "import os, sys\nIS_FAST = os.path.exists('strict') and 'extra' in sys.modules",
            "",
            "host.IS_FAST",
            "extra, host",
        )
    ),
    "a switch makes a library set a constant of one that it imports by name": switched_on(
        plugin(
            "SCALE = 1",
            f"import importlib\n{SWITCH}setattr(importlib.import_module('host'), 'scale'.upper(), 2)",
            "host.SCALE",
        )
    ),
    "a switch makes a library define a subclass that registers itself": switched_on(
        plugin(
            "KINDS = []\nclass Base:\n    def __init_subclass__(kind):\n        KINDS.append(kind)",
            f"import host\n{SWITCH}class Fast(host.Base):\n        pass",
            "host.KINDS",
        )
    ),
    "a file draws as many numbers as a constant says, which is then edited": Program(
        work(
            "import config, model, random\ndef plot():\n    return model.draw()\n"
            "def rare(n):\n    return random.random()",
            config="import random\nANCHORS = 0\nrandom.seed(0)",
            model="import big, config, random\nANCHORS = random.sample(range(99), config.ANCHORS)\n"
            "def draw():\n    return big.size()",
        ),
        skipped=("charts", "big"),
        edit={"config": "import random\nANCHORS = 3\nrandom.seed(0)"},
    ),
    "a switch makes a library set numpy's errors": switched_on(
        standard("numpy", f"import numpy\n{SWITCH}numpy.seterr(all='raise')", "numpy.geterr()")
    ),
    "a switch makes a library call a method of another's object": switched_on(
        plugin(HOST, f"from host import options\n{SWITCH}options.set(5)", "host.options.size")
    ),
    "a switch makes a library assign two of another's settings at once": switched_on(
        plugin(
            HOST,
            f"from host import options\n{SWITCH}options.size, options.step = 5, 2",
            "host.options.size",
        )
    ),
    "a switch makes a part set a constant of its package": switched_on(
        package(
            "SCALE = 1\ndef read():\n    return SCALE",
            f"from . import core\n{SWITCH}core.SCALE = 255",
            "kit.core.read()",
        )
    ),
}
