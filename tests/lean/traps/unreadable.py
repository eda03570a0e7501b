"""An import changes something that no comparison can read, or that shows only as a worker ends."""

from lean.traps.effects import plugin, standard
from lean.traps.everyday import helper
from lean.traps.parts import heavy, work
from lean.traps.workers import job
from support.lean_programs import Program

DATABASE = """
    import sqlite3
    DB = sqlite3.connect(":memory:")
    DB.execute("create table formats (name)")
    def add(name):
        DB.execute("insert into formats values (?)", (name,))
    def names():
        return DB.execute("select * from formats").fetchall()
"""

PROGRAMS = {
    "a library adds a row to another's database": plugin(
        DATABASE, "import host\nhost.add('tif')\n", "host.names()"
    ),
    "a helper adds a row to a shared database": helper(
        DATABASE,
        """
        import big
        from common import DB
        ADDED = DB.execute("insert into formats values ('tif')")
        def draw():
            return big.size()
        """,
        "common.names()",
    ),
    "a database is an attribute of a class": plugin(
        """
        import sqlite3
        class Store:
            db = sqlite3.connect(":memory:")
            def run(self, query):
                return self.db.execute(query).fetchall()
        STORE = Store()
        """,
        "from host import STORE\nSTORE.run('pragma user_version = 3')\n",
        "host.STORE.run('pragma user_version')",
    ),
    "a helper reads the first line of a shared file": helper(
        "import io\nROWS = io.StringIO('header\\nfirst\\nsecond\\n')\n",
        """
        import big, common
        HEADER = common.ROWS.readline()
        def draw():
            return big.size()
        """,
        "common.ROWS.readline().strip()",
    ),
    "a library registers in a weak table": plugin(
        "import weakref\nREADERS = weakref.WeakValueDictionary()\n",
        "import host\nhost.READERS['tif'] = Base\n",
        "sorted(host.READERS)",
    ),
    "a class notes its subclasses in a weak table": plugin(
        """
        import weakref
        class Reader:
            known = weakref.WeakValueDictionary()
            def __init_subclass__(cls):
                cls.known[cls.__name__] = cls
        """,
        "import host\nclass Tiff(host.Reader):\n    pass\n",
        "sorted(host.Reader.known)",
    ),
    "a library changes settings that a cache holds": plugin(
        """
        import functools
        @functools.lru_cache(maxsize=1)
        def settings():
            return {"scale": 1}
        """,
        "import host\nhost.settings()['scale'] = 2\n",
        "host.settings()['scale']",
    ),
    "a helper is the first to ask for a cached value": helper(
        """
        import functools, sys
        @functools.lru_cache(maxsize=None)
        def first_caller():
            return sys._getframe(1).f_globals["__name__"]
        """,
        """
        import big, common
        CALLER = common.first_caller()
        def draw():
            return big.size()
        """,
        "common.first_caller()",
    ),
    "a library changes a setting deep in another's objects": plugin(
        """
        class Node:
            def __init__(self, depth):
                self.next, self.value = Node(depth - 1) if depth else None, 0
            def last(self):
                return self.next.last() if self.next else self
        ROOT = Node(12)
        """,
        "import host\nhost.ROOT.last().value = 5\n",
        "host.ROOT.last().value",
    ),
    "a registry is known only by its methods": plugin(
        """
        class Registry(list):
            def add(self, name):
                self.append(name)
            def names(self):
                return self[:]
        add = Registry().add
        names = add.__self__.names
        """,
        "import host\nhost.add('tif')\n",
        "host.names()",
    ),
    "a library replaces another's date": plugin(
        "import datetime\nEPOCH = datetime.date(1970, 1, 1)\n",
        "import host\nhost.EPOCH = host.EPOCH.replace(year=2000)\n",
        "str(host.EPOCH)",
    ),
    "a library swaps the code of another's function": plugin(
        "def scale(n):\n    return n * 2\n",
        """
        import host
        def scale(n):
            return n * 3
        host.scale.__code__ = scale.__code__
        """,
        "host.scale(n)",
    ),
    "a library ignores a warning that another made an error": plugin(
        """
        import warnings
        warnings.simplefilter("error", UserWarning)
        def check():
            try:
                warnings.warn("odd size")
            except UserWarning:
                return "refused"
            return "accepted"
        """,
        "import host, warnings\nwarnings.filterwarnings('ignore', 'odd size')\n",
        "host.check()",
    ),
    "a library ignores a warning that the work counts": Program(
        work(
            """
            import warnings
            import extra
            def plot():
                return extra.size()
            def rare(n):
                with warnings.catch_warnings(record=True) as seen:
                    warnings.warn("odd size %d" % n)
                return len(seen)
            """
        ),
        heavy("extra", "import warnings\nwarnings.filterwarnings('ignore', 'odd size')\n"),
    ),
    "a library flushes another's buffer at exit": Program(
        job(
            """
                process = spawn.Process(target=data.load)
                process.start()
                process.join()
                """,
            """
                import extra, host
                def plot():
                    return extra.size()
                def load():
                    host.LINES.append("loaded")
                """,
        ).files,
        {
            "host": "LINES = []\ndef flush():\n    print(LINES, flush=True)\n",
            **heavy("extra", "import atexit, host\natexit.register(lambda: host.flush())\n"),
        },
    ),
    "an optional library is installed later": Program(
        work(
            """
            import extra, host
            def plot():
                return extra.size()
            def rare(n):
                return host.READERS
            """
        ),
        {
            "host": "READERS = []\n",
            **heavy("extra", "try:\n    import tiff\nexcept ImportError:\n    pass\n"),
        },
        skipped=(),
        edit={"../site/tiff.py": "import host\nhost.READERS.append('tif')\n"},
    ),
    "the work sizes its chunks by a thread variable": standard(
        "numpy, os", "", "numpy.ones(int(os.environ.get('OMP_NUM_THREADS', 5))).sum()"
    ),
    "the work becomes a program that reads a thread variable": standard(
        "numpy, os\ndef status():\n    if not os.fork():\n"
        "        os.execlp('sh', 'sh', '-c', 'exit ${OMP_NUM_THREADS:-0}')\n    return os.wait()[1]",
        "",
        "numpy.array(status())",
    ),
    "the work starts a program that reads a thread variable": standard(
        "numpy, subprocess",
        "",
        "numpy.array(subprocess.getoutput('echo $OMP_NUM_THREADS'))",
    ),
}
