"""An import that the work never names has an effect that a late sample shows."""

from lean.traps.parts import heavy, work
from support.lean_programs import Program


def plugin(host, effect, rare, imports="host"):
    """The work uses the library `host`. Only the parent names `extra`, which has the effect."""
    source = f"import {imports}\nimport extra\ndef plot():\n    return extra.size()\ndef rare(n):\n    return {rare}\n"
    return Program(work(source), {"host": host, **heavy("extra", effect)})


def standard(imports, effect, rare):
    """The same, with an effect on the standard library or numpy."""
    return plugin("", effect, rare, imports)


PROGRAMS = {
    "a library registers a class in another's table by name": plugin(
        """
        READERS = {}
        def register(cls):
            READERS[cls.suffix] = cls
            return cls
        """,
        """
        import host
        @host.register
        class Tiff:
            suffix = "tif"
        """,
        "sorted(host.READERS)",
    ),
    "a library registers with a single dispatch function": plugin(
        """
        import functools
        @functools.singledispatch
        def encode(value):
            return "unknown"
        """,
        """
        import host
        @host.encode.register(int)
        def _(value):
            return "number"
        """,
        "host.encode(n)",
    ),
    "a library makes a builtin type a virtual subclass": plugin(
        """
        import abc
        class Sample(abc.ABC):
            pass
        """,
        """
        import host
        host.Sample.register(int)
        """,
        "isinstance(n, host.Sample)",
    ),
    "a library makes an array type a sequence": standard(
        "collections.abc, numpy",
        """
        import collections.abc, numpy
        collections.abc.Sequence.register(numpy.ndarray)
        """,
        "isinstance(numpy.zeros(1), collections.abc.Sequence)",
    ),
    "a library fills a registry that lives in a closure": plugin(
        """
        def _registry():
            known = []
            return (lambda name: known.append(name)), (lambda: list(known))
        add, names = _registry()
        """,
        """
        import host
        host.add("webp")
        """,
        "host.names()",
    ),
    "a library changes the default argument of another's function": plugin(
        """
        def resize(n, factor=2):
            return n * factor
        """,
        """
        import host
        host.resize.__defaults__ = (3,)
        """,
        "host.resize(n)",
    ),
    "a library wraps a method of another and keeps its name": plugin(
        """
        class Reader:
            def read(self, n):
                return n
        """,
        """
        import functools, host
        _read = host.Reader.read
        @functools.wraps(_read)
        def read(self, n):
            return -_read(self, n)
        host.Reader.read = read
        """,
        "host.Reader().read(n)",
    ),
    "a library edits another's lookup array in place": plugin(
        """
        import numpy
        PALETTE = numpy.zeros(5000, int)
        """,
        """
        import host
        host.PALETTE[2500] = 9
        """,
        "int(host.PALETTE.sum())",
    ),
    "a library sets an option in another's slots": plugin(
        """
        class Options:
            __slots__ = ("exact",)
        OPTIONS = Options()
        OPTIONS.exact = False
        """,
        """
        import host
        host.OPTIONS.exact = True
        """,
        "host.OPTIONS.exact",
    ),
    "a library's subclass is found by a metaclass": plugin(
        """
        class Meta(type):
            kinds = []
            def __init__(cls, *arguments):
                Meta.kinds.append(cls)
        class Format(metaclass=Meta):
            pass
        def formats():
            return [each.__name__ for each in Meta.kinds]
        """,
        """
        import host
        class Dicom(host.Format):
            pass
        """,
        "host.formats()",
    ),
    "a library's subclass is found by another's search of subclasses": plugin(
        """
        class Format:
            pass
        def formats():
            return [each.__name__ for each in Format.__subclasses__()]
        """,
        """
        import host
        class Dicom(host.Format):
            pass
        """,
        "host.formats()",
    ),
    "a library raises the limit of a csv field": standard(
        "csv",
        """
        import csv
        csv.field_size_limit(10**9)
        """,
        "csv.field_size_limit()",
    ),
    "a library sets the precision of decimals": standard(
        "decimal",
        """
        import decimal
        decimal.getcontext().prec = 5
        """,
        "decimal.Decimal(n) / 7",
    ),
    "a library sets how numpy prints": standard(
        "numpy",
        """
        import numpy
        numpy.set_printoptions(precision=2)
        """,
        "str(numpy.array([n / 7]))",
    ),
    "a library makes numpy raise on a division by zero": standard(
        "numpy",
        """
        import numpy
        numpy.seterr(divide="raise")
        """,
        "numpy.geterr()",
    ),
    "a library sets an environment variable": standard(
        "os",
        """
        import os
        os.environ.setdefault("DECODER", "turbo")
        """,
        "os.environ.get('DECODER')",
    ),
    "a library teaches yaml to read small floats": standard(
        "yaml",
        """
        import re, yaml
        yaml.SafeLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^\\de-\\d$"), list("123"))
        """,
        "repr(yaml.safe_load('1e-3'))",
    ),
    "a library turns warnings into errors": Program(
        work("""
            import warnings, strict
            def plot():
                return strict.size()
            def rare(n):
                try:
                    warnings.warn("the image is cut")
                except UserWarning:
                    return "dropped"
                return "kept"
        """),
        heavy("strict", "import warnings\nwarnings.simplefilter('error', UserWarning)"),
    ),
    "a library puts its vendored folder on the path": Program(
        work("""
            import importlib.util, suite
            def plot():
                return suite.size()
            def rare(n):
                return importlib.util.find_spec("fastcodec") is not None
        """),
        {
            "vendored/fastcodec.py": "",
            **heavy(
                "suite",
                "import sys\nsys.path.append(_os.path.join(_os.path.dirname(__file__), 'vendored'))",
            ),
        },
    ),
    "a library registers with a host that the work imports late": Program(
        work("""
            import extra
            def plot():
                return extra.size()
            def rare(n):
                import host
                return host.FORMATS
        """),
        {"host": "FORMATS = ['png']", **heavy("extra", "import host\nhost.FORMATS.append('heif')")},
    ),
    "a package's own init registers its formats": Program(
        work("""
            from kit.core import formats
            def rare(n):
                return formats()
        """),
        {
            "kit/__init__.py": "from .core import formats\nfrom .tiff import Tiff\n",
            "kit/core.py": """
                READERS = {}
                def register(cls):
                    READERS[cls.__name__] = cls
                    return cls
                def formats():
                    return sorted(READERS)
            """,
            "kit/tiff.py": """
                import big
                from .core import register
                @register
                class Tiff(big.Base):
                    pass
            """,
        },
    ),
    "a package's own init swaps in a faster function": Program(
        work("""
            from kit import core
            def rare(n):
                return core.scale(n)
        """),
        {
            "kit/__init__.py": "from . import core\nfrom .fast import rounded\n",
            "kit/core.py": """
                def _scale(n):
                    return n / 3
                def scale(n):
                    return _scale(n)
            """,
            "kit/fast.py": """
                import big
                from . import core
                def rounded(n):
                    return n // 3
                core._scale = rounded
            """,
        },
    ),
    "an assignment in a helper seeds the generator": Program(
        work(
            """
            import random, report
            def plot():
                return report.draw()
            def rare(n):
                return random.random()
            """,
            report="""
                import random, big
                def seed_all(seed):
                    random.seed(seed)
                    return seed
                SEED = seed_all(1)
                def draw():
                    return big.size()
            """,
        )
    ),
    "a library draws from a generator that the work has seeded": Program(
        work("""
            import numpy
            RANDOM = numpy.random.seed(0)
            import names
            def plot():
                return names.size()
            def rare(n):
                return numpy.random.rand()
        """),
        heavy("names", "import numpy\nTAG = numpy.random.rand()"),
    ),
}
