"""What research code and its libraries do every day, in ways that only a late sample shows."""

from lean.traps.effects import plugin, standard
from lean.traps.parts import work
from lean.traps.workers import job
from support.lean_programs import Program


def helper(held, effect, rare, skipped=("charts", "big")):
    """The work uses the user's `common`. Only the parent names `extras`, which has the effect."""
    source = f"import common\nimport extras\ndef plot():\n    return extras.draw()\ndef rare(n):\n    return {rare}\n"
    return Program(work(source, common=held, extras=effect), skipped=skipped)


PROGRAMS = {
    "a helper takes the header from a shared iterator": helper(
        "ROWS = iter(['header', 'first', 'second', 'third'])\n",
        """
        import big, common
        HEADER = next(common.ROWS)
        def draw():
            return big.size()
        """,
        "next(common.ROWS)",
    ),
    "a helper advances a generator of names": helper(
        """
        def names():
            for number in range(100):
                yield f"layer{number}"
        NAMES = names()
        """,
        """
        import big, common
        FIRST = next(common.NAMES)
        def draw():
            return big.size()
        """,
        "next(common.NAMES)",
    ),
    "a helper takes a colour from a shared cycle": helper(
        "import itertools\nCOLOURS = itertools.cycle(['red', 'green', 'blue'])\n",
        """
        import big, common
        def draw(colour=next(common.COLOURS)):
            return big.size()
        """,
        "next(common.COLOURS)",
    ),
    "a library registers a prefix with ElementTree": standard(
        "xml.etree.ElementTree as tree",
        """
        import xml.etree.ElementTree as tree
        tree.register_namespace("svg", "urn:svg")
        """,
        "tree.tostring(tree.Element('{urn:svg}path'))",
    ),
    "a library turns the garbage collector off": standard(
        "gc", "import gc\ngc.disable()\n", "gc.isenabled()"
    ),
    "a library puts a job in another's queue": plugin(
        "import queue\nPENDING = queue.SimpleQueue()\n",
        "import host\nhost.PENDING.put('warm up')\n",
        "host.PENDING.qsize()",
    ),
    "the parent changes one element between two processes": job(
        """
        counts = numpy.zeros(1_000_000)
        for turn in range(3):
            counts[123_457] = turn
            process = spawn.Process(target=data.show, args=(counts,))
            process.start()
            process.join()
        """,
        """
        def show(counts):
            print(counts.sum(), flush=True)
            counts[:] = 9
        """,
        top="import numpy",
    ),
    "a process of its own class outlives the main function": job(
        """
        data.Writer(numpy.arange(1_000_000)).start()
        """,
        """
        import multiprocessing.context
        class Writer(multiprocessing.context.SpawnProcess):
            def __init__(self, values):
                super().__init__()
                self.values = values
            def run(self):
                print(int(self.values.sum()), self.name)
        """,
        top="import numpy",
        skipped=(),
    ),
}
