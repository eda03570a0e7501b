"""Programs that aim at the corners of the rules, and at the limits that the manual states."""

from lean.traps.effects import plugin, standard
from lean.traps.parts import work
from lean.traps.workers import job
from support.lean_programs import Program

PROGRAMS = {
    "a library sets an attribute on another's function": plugin(
        """
        def decode(n):
            return n * decode.scale
        decode.scale = 1
        """,
        """
        import host
        host.decode.scale = 255
        """,
        "host.decode(n)",
    ),
    "a library adds a builtin": standard(
        "os",
        """
        import builtins
        builtins.translate = str.upper
        """,
        "translate('cat')",
    ),
    "a library hooks the import of the work's file": Program(
        {
            **work("""
                import checker
                with checker.hook("steps"):
                    import steps
                def rare(n):
                    return steps.double(n)
            """),
            "steps": "import big\ndef double(n):\n    return n\n",
        },
        {
            "checker": """
                import contextlib, importlib.machinery as machinery, sys
                class Loader(machinery.SourceFileLoader):
                    def get_code(self, name):
                        source = self.get_source(name).replace("return n", "return n * big.size()")
                        return compile(source, self.path, "exec")
                @contextlib.contextmanager
                def hook(wanted):
                    class Finder:
                        def find_spec(name, path, target=None):
                            if name == wanted:
                                spec = machinery.PathFinder.find_spec(name, path)
                                spec.loader = Loader(name, spec.origin)
                                return spec
                    sys.meta_path.insert(0, Finder)
                    yield
                    sys.meta_path.remove(Finder)
            """
        },
    ),
    "workers of a fork server have imported the script": job(
        """
        server = multiprocessing.get_context("forkserver")
        server.set_forkserver_preload(["data"])
        with server.Pool(1, len, (numpy.ones(1 << 20),)) as pool:
            trainer.fit(pool.imap(data.load, range(6)))
        """,
        top="import numpy",
        skipped=(),
    ),
    "the program says that it is frozen": job(
        """
        with spawn.Pool(1) as pool:
            trainer.fit(pool.imap(data.load, range(6)))
        sys.frozen = False
        with spawn.Pool(1) as pool:
            trainer.fit(pool.imap(data.load, range(6)))
        """,
        top="import sys",
        skipped=(),
    ),
    "the script runs a package as its main module": Program(
        {
            "train": "import runpy\nif __name__ == '__main__':\n    runpy.run_module('app.cli', run_name='__main__', alter_sys=True)\n",
            "app/__init__.py": "from .plots import draw\n",
            "app/plots.py": "import charts\ndef draw():\n    return charts.size()\n",
            "app/cli.py": """
                import multiprocessing
                from . import draw
                def load(n):
                    return __package__, n
                if __name__ == "__main__":
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        print(pool.map(load, range(6), 1), draw())
            """,
        },
        skipped=(),
    ),
    "a generator reads a pickle whose class waits with its base": Program(
        work(
            r"""
            import pickle, models
            def plot():
                return models.Net
            def records():
                yield pickle.loads(b"cmodels\nNet\n)R.")
            def rare(n):
                return [each.level for each in records()]
            """,
            models="import big\nclass Net(big.Base):\n    pass\n",
        ),
        skipped=(),
    ),
}
