"""Programs that really fail, and what they print."""

import functools
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    code: str | None
    source: str
    """The lines of `job.py` after its imports. `# here` marks the line that the finding names."""
    posix_only: bool = False
    files: tuple[tuple[str, str], ...] = ()
    """Other files beside `job.py`, each with its text."""


_HEAD = "import multiprocessing as mp, os, pickle, signal, sys, threading\n"
_HEAD += "from concurrent.futures import ProcessPoolExecutor\n"
_HEAD += "spawn = mp.get_context('spawn')\n"
_MODULES = {
    "reports/__init__.py": "from reports import tables\n",
    "reports/tables.py": "import sys\n\nimport atlas\n",
    # No machine has this much, so the failure needs no limit.
    "atlas.py": "import sys\nif '__mp_main__' == sys.modules['__mp_main__'].__name__:\n"
    "    GRID = bytearray(2 ** 60)\n",
}

CASES = {
    "no guard": Case(
        "missing-guard",
        """
        worker = spawn.Process(target=print)
        worker.start()  # here
        worker.join()
        """,
    ),
    "memory at import": Case(
        "memory-limit",
        """
        import reports  # here
        if __name__ == "__main__":
            workers = [spawn.Process(target=print) for _ in range(3)]
            [worker.start() for worker in workers]
            [worker.join() for worker in workers]
        """,
    ),
    "function under the guard": Case(
        "missing-in-worker",
        """
        if __name__ == "__main__":
            def score(): pass
            worker = spawn.Process(target=score)
            worker.start()
            worker.join()
        """,
    ),
    "global under the guard": Case(
        "missing-in-worker",
        """
        def score():
            return weights  # here
        if __name__ == "__main__":
            weights = 1
            worker = spawn.Process(target=score)
            worker.start()
            worker.join()
        """,
    ),
    "lambda": Case(
        "unpicklable",
        """
        if __name__ == "__main__":
            spawn.Process(target=lambda: 1).start()  # here
        """,
    ),
    "lock in a result": Case(
        "unpicklable",
        """
        def make():
            return threading.Lock()
        if __name__ == "__main__":
            with spawn.Pool(1) as pool:
                pool.apply(make)  # here
        """,
    ),
    "payload": Case(
        "large-payload",
        """
        class Scans:
            def __reduce__(self):
                return bytes, (bytearray(2 ** 60),)  # here
        if __name__ == "__main__":
            spawn.Process(target=print, args=(Scans(),)).start()
        """,
    ),
    "nested pool": Case(
        "worker-count",
        """
        def trial():
            spawn.Process(target=print).start()  # here
        if __name__ == "__main__":
            with spawn.Pool(1) as pool:
                pool.apply(trial)
        """,
    ),
    "folder made at import": Case(
        "module-level-work",
        """
        os.mkdir("runs")  # here
        if __name__ == "__main__":
            worker = spawn.Process(target=print)
            worker.start()
            worker.join()
        """,
    ),
    "descriptors": Case(
        "descriptor-limit",
        """
        if __name__ == "__main__":
            import resource
            resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
            reader, writer = mp.Pipe()
            for _ in range(100):
                mp.reduction.ForkingPickler.dumps(reader)  # here
        """,
        posix_only=True,
    ),
    "sender ended": Case(
        "sender-gone",
        """
        def send(queue):
            queue.put(mp.Pipe()[0])
        if __name__ == "__main__":
            queue = spawn.SimpleQueue()
            worker = spawn.Process(target=send, args=(queue,))
            worker.start()
            worker.join()
            queue.get()  # here
        """,
        posix_only=True,
    ),
    "silent exit": Case(
        "worker-died",
        """
        if __name__ == "__main__":
            ProcessPoolExecutor(1).submit(os._exit, 1).result()  # here
        """,
    ),
    "a bug in a worker": Case(
        None,
        """
        if __name__ == "__main__":
            with spawn.Pool(1) as pool:
                pool.apply(int, ("twelve",))
        """,
    ),
    "a worker saves a lambda": Case(
        None,
        """
        def save():
            pickle.dumps(lambda: 1)
        if __name__ == "__main__":
            with spawn.Pool(1) as pool:
                pool.apply(save)
        """,
    ),
    "a worker loads a stale file": Case(
        None,
        """
        def load():
            pickle.loads(b"c__main__\\nGone\\n.")
        if __name__ == "__main__":
            worker = spawn.Process(target=load)
            worker.start()
            worker.join()
        """,
    ),
    "memory in one process": Case(None, "bytearray(2 ** 60)"),
}

# These are the same on every version, or need this interpreter's packages.
OTHER_CASES = {
    "a long temporary folder": Case(
        "socket-path-limit",
        """
        if __name__ == "__main__":
            import multiprocessing.util
            folder = os.path.abspath("t" * 120)
            os.mkdir(folder)
            multiprocessing.util.get_temp_dir = lambda: folder  # Newer Pythons avoid a long TMPDIR.
            spawn.SimpleQueue().put(mp.Pipe()[0])  # here
        """,
        posix_only=True,
    ),
    "a descriptor handed over twice": Case(
        "descriptor-limit",
        """
        class Shared:
            def __reduce__(self):
                return id, (mp.reduction.DupFd(1),)
        if __name__ == "__main__":
            spawn.Process(target=print, args=(Shared(), Shared())).start()  # here
        """,
        posix_only=True,
    ),
    "a file read through an inherited handle": Case(
        "inherited-handle",
        """
        import gzip, io, zlib
        with gzip.open("rows.gz", "wb") as rows:
            rows.write(os.urandom(1000))
        HANDLE = io.FileIO("rows.gz")
        def skip():
            HANDLE.seek(5, os.SEEK_CUR)
        def read():
            zlib.decompress(HANDLE.read(), wbits=31)  # here
        with mp.get_context("fork").Pool(2) as pool:
            pool.apply(skip)
            pool.apply(read)
        """,
        posix_only=True,
    ),
    "an exception that cannot be rebuilt": Case(
        "unpicklable",
        """
        class Refused(Exception):
            def __init__(self, code, reason):
                super().__init__(code)
        def fetch():
            raise Refused(1, "busy")
        if __name__ == "__main__":
            ProcessPoolExecutor(1).submit(fetch).result()  # here
        """,
    ),
    "a crash under faulthandler": Case(
        "worker-died",
        """
        import faulthandler
        def decode():
            faulthandler.enable()
            faulthandler._sigsegv()  # here
        def load():
            decode()
        if __name__ == "__main__":
            ProcessPoolExecutor(1).submit(load).result()
        """,
        posix_only=True,
    ),
    "a frozen program": Case(
        "frozen-program",
        """
        if __name__ == "__main__":
            import multiprocessing.spawn
            sys.frozen = True
            arguments = multiprocessing.spawn.get_command_line(parent_pid=1, pipe_handle=2)
            import argparse
            argparse.ArgumentParser().parse_args(arguments[1:])
        """,
    ),
    "under pytest": Case(
        "unpicklable",
        """
        import pytest
        def test_start():
            spawn.Process(target=lambda: 1).start()  # here
        def test_save():
            pickle.dumps(lambda: 1)
        if __name__ == "__main__":
            os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
            pytest.main(["job.py", "-q"])
        """,
    ),
}

TORCH_CASES = {
    "worker killed": Case(
        "memory-limit",
        """
        from torch.utils.data import DataLoader
        def collate(batch):
            os.kill(os.getpid(), signal.SIGKILL)
        list(DataLoader([1], num_workers=1, collate_fn=collate, multiprocessing_context="fork"))
        """,
        posix_only=True,
    ),
}


def script_of(case):
    return _HEAD + textwrap.dedent(case.source)


def marked_line(case):
    lines = script_of(case).splitlines()
    return next((n for n, line in enumerate(lines, 1) if line.endswith("# here")), None)


def provoke(case, python=sys.executable):
    """Everything that the case prints on `python`."""
    return _run(case, python)


@functools.cache
def _run(case, python):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, source in {"job.py": script_of(case), **_MODULES, **dict(case.files)}.items():
            path = Path(folder, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(source)
        with subprocess.Popen(
            [python, "job.py"],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as job:
            try:
                return job.communicate(timeout=120)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL) if os.name == "posix" else job.kill()
                raise
