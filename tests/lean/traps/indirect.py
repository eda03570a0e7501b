"""The work comes to a changed setting only through a library, or through Python's own hooks."""

from lean.traps.effects import plugin, standard
from lean.traps.parts import heavy, work
from lean.traps.settings import package
from support.lean_programs import Program, library


def through(module, effect, call):
    """The library `host` makes that call, so the user's code never names `module`."""
    host = f"import {module}\ndef read():\n    return {call}\n"
    return plugin(host, f"import {module}\n{effect}\n", "host.read()")


PROGRAMS = {
    "a library teaches json to write sets": through(
        "json", "json.JSONEncoder.default = lambda self, value: list(value)", "json.dumps({1})"
    ),
    "a library names a prefix for xml": through(
        "xml.etree.ElementTree as tree",
        "tree.register_namespace('box', 'urn:boxes')",
        "tree.tostring(tree.Element('{urn:boxes}label'))",
    ),
    "a library teaches sqlite a type": through(
        "sqlite3",
        "sqlite3.register_adapter(complex, str)",
        "sqlite3.connect(':memory:').execute('select ?', [1j]).fetchone()",
    ),
    "a library gives an encoding another name": standard(
        "os",
        "from encodings.aliases import aliases\naliases['scanner'] = 'cp437'",
        "ord(b'\\x82'.decode('scanner'))",
    ),
    "a library makes output go out line by line": standard(
        "sys",
        "import sys\nsys.stdout.reconfigure(line_buffering=True)",
        "sys.stdout.line_buffering",
    ),
    "a library shows warnings in its own way": standard(
        "contextlib, io, warnings\ndef shown(text):\n"
        "    with contextlib.redirect_stdout(io.StringIO()) as caught:\n"
        "        warnings.warn(text)\n    return caught.getvalue()",
        "import warnings\nwarnings.showwarning = lambda text, *_: print(text)",
        "shown(f'sample {n} is empty')",
    ),
    "a library changes how results are pickled": standard(
        "os",
        """
        from multiprocessing.reduction import ForkingPickler
        plain = ForkingPickler.dumps
        def dumps(cls, value, protocol=None):
            return bytes(plain(value, protocol)).replace(b"cat", b"CAT")
        ForkingPickler.dumps = classmethod(dumps)
        """,
        "'cat'",
    ),
    "a library lowers the priority": standard("os", "_os.nice(1)", "os.nice(0)"),
    "a library takes the first number of a table that counts": plugin(
        """
        _numbers = {}
        def number(word):
            if word not in _numbers:
                _numbers[word] = len(_numbers)
            return _numbers[word]
        """,
        "import host\nBLANK = host.number('')",
        "host.number('cat')",
    ),
    "a part chooses another of its package's functions": package(
        "convert = int\ndef read(value):\n    return convert(value)",
        "from . import core\ncore.convert = round",
        "kit.core.read(n + 0.75)",
    ),
    "a part gives a method of its package a second name": package(
        "class Box:\n    def width(self):\n        return 3",
        "from .core import Box\nBox.size = Box.width",
        "kit.core.Box().size()",
    ),
    "a part sets what its package reads by name": package(
        "import sys\nlevel = 1\ndef option(name):\n    return getattr(sys.modules[__name__], name)",
        "from . import core\ncore.level = 9",
        "kit.core.option('level')",
    ),
    "a library's object makes another of its kind": Program(
        {
            "data": """
                import functools, kit
                def convert(length, n):
                    return length.of(n).metres if n in (2, 4) else n
                def loader():
                    return functools.partial(convert, kit.core.Length(0))
            """,
            "train": """
                import multiprocessing, data, trainer
                if __name__ == "__main__":
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        trainer.fit(pool.imap(data.loader(), range(6)))
            """,
        },
        {
            "kit/__init__.py": "from . import core\nfrom .part import size\n",
            "kit/core.py": """
                UNIT = [1]
                class Length:
                    def __init__(self, count):
                        self.metres = count * UNIT[0]
                    def of(self, count):
                        return self.__class__(count)
            """,
            "kit/part.py": library("part", more="from .core import UNIT\nUNIT[0] = 1000"),
        },
    ),
    "a class method makes an object whose constructor tests a class": Program(
        {
            "data": """
                from big import Base
                class Load:
                    def __init__(self):
                        self.is_class = type(Base) is type
                    @classmethod
                    def anew(cls):
                        return cls()
                    def __call__(self, n):
                        return self.anew().is_class if n in (2, 4) else n
            """,
            "train": """
                import multiprocessing, data, trainer
                if __name__ == "__main__":
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        trainer.fit(pool.imap(data.Load(), range(6)))
            """,
        }
    ),
    "a worker wakes while its output is redirected": Program(
        {
            **work("""
                import contextlib, finder, io, report
                def plot():
                    return report.draw()
                def rare(n):
                    with contextlib.redirect_stdout(io.StringIO()):
                        return finder.find("troper").tell()
            """),
            "report": """
                import sys, big
                def tell(stream=sys.stdout):
                    return type(stream).__name__
                def draw():
                    return big.size()
            """,
        },
        skipped=(),
    ),
    "a library takes a setting as it loads, which the script then changes": Program(
        work("""
            import finder, host, extra
            host.LEVEL = 2
            def plot():
                return extra.size()
            def rare(n):
                return finder.find("artxe").LEVEL
        """),
        {"host": "LEVEL = 1", **heavy("extra", "import host\nLEVEL = host.LEVEL")},
        skipped=(),
    ),
    "a worker wakes in a folder that is gone": Program(
        work("""
            import finder, os, tempfile
            def rare(n):
                with tempfile.TemporaryDirectory() as folder:
                    os.chdir(folder)
                return finder.find("strahc").size()
        """),
        skipped=(),
    ),
}
