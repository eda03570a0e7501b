"""A script must not be able to tell that it is traced."""

import ast
import shutil
import subprocess
from pathlib import Path

import pytest
from support.interpreters import find_python
from support.projects import GUARD, edits, heavy, mib, row

import importweight
from importweight.capture.recording import Recording
from importweight.capture.replay.measure import replay
from importweight.config.request import Request
from importweight.probe.systems.macos import Meter

OBSERVER = '''
    """The docstring."""
    import multiprocessing, os, signal, sys, warnings

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        import old
    try:
        import absent
    except ImportError as error:
        missing = error.name
    import chain0
    import helper

    if __name__ == "__mp_main__":
        print(os.path.basename(caught[0].filename), caught[0].lineno, missing, __doc__)
        print(sys.argv, os.path.basename(__file__), os.getcwd(), sys.path, __spec__)
        print(sorted(globals()), sorted(vars(helper)), helper.LINE, sys.gettrace())
        print(multiprocessing.get_start_method(), signal.getsignal(signal.SIGTERM))
        print([name for name in ("json", "ast", "decimal") if name in sys.modules])
    if __name__ == "__main__":
        multiprocessing.set_start_method("spawn")
        worker = multiprocessing.Process()
        worker.start()
        worker.join()
'''


def test_a_script_sees_the_same_traced_as_in_a_real_worker(project, python):
    project.write(
        train=OBSERVER,
        old="import warnings\nwarnings.warn('old', DeprecationWarning, stacklevel=2)",
        helper="import sys\n\nLINE = sys._getframe().f_lineno",
        **{f"chain{depth}": f"import chain{depth + 1}" for depth in range(120)},
        chain120="",
    )
    plain = project.python("train.py", "--lr", "3", python=python)
    request = Request("train.py", args=("--lr", "3"), python=python, directory=project.root)
    traced = replay(request)
    assert plain.out.startswith("train.py 6 absent The docstring.\n"), plain.err
    assert traced.trace.complete
    assert traced.output.replace("\r\n", "\n") == plain.out


def test_an_import_in_a_hot_function_is_recorded_once(project, python, monkeypatch):
    seen, feed = [], Recording.feed
    monkeypatch.setattr(Recording, "feed", lambda self, r: (seen.extend(r), feed(self, r)))
    loop = "import importlib\ndef f():\n    import os\n    importlib.import_module('sys')\n"
    project.write(train=loop + "for _ in range(20000): f()" + GUARD)
    assert project.measure(python=python).complete
    assert 0 < len(seen) < 100


def test_statements_are_costed_by_line(project, python):
    project.write(
        tables="SMALL = 1\n\nBIG = b'x' * (30 << 20)\nOTHER = b'y' * (12 << 20)",
        train="import tables\n\n@staticmethod\ndef f(): pass\nMODEL = [b'z' * (20 << 20)]" + GUARD,
    )
    report = project.analyze(python=python)
    for file, line, size in ("tables.py", 3, 30), ("tables.py", 4, 12), ("train.py", 5, 20):
        assert mib(report, row(report, line, file, "statements")["own"]) == pytest.approx(
            size, abs=2
        )


@pytest.mark.parametrize(
    "context", ["", "'spawn'", pytest.param("'fork'", marks=pytest.mark.posix)]
)
def test_starting_a_process_at_import_is_refused(project, python, context):
    project.write(
        train=f"import multiprocessing, os\nmultiprocessing.get_context({context}).Process("
        "target=os.mkdir, args=['ran']).start()" + GUARD
    )
    trace = project.measure(python=python)
    assert (trace.failure.kind, trace.starts_workers.line) == ("starts-workers", 2)
    assert not (project.root / "ran").exists()


def test_the_default_start_method_is_the_interpreters_own(project, python):
    project.write(train=GUARD)
    real = project.python(
        "-c", "import multiprocessing as m; print(m.get_start_method())", python=python
    )
    assert project.analyze(python=python)["default_start_method"] == real.out.strip()


@pytest.mark.linux
def test_lazy_imports_cost_only_when_used(project):
    script = "lazy import unused\nlazy import used\nimport eager\ntype Pair[T] = tuple[T, T]\nused.size()\n"
    project.write(unused=heavy(40), used=heavy(20), eager=heavy(10))
    project.write(train=script + "def main():\n    print(t'{eager.size()}')" + GUARD)
    python = find_python("3.15")
    report = project.analyze(python=python)
    real = project.real_worker(python=python)[0]
    assert report["worker"]["private_bytes"] == pytest.approx(real, abs=2**21)
    assert mib(report, row(report, 1)["loaded"]) == 0
    assert mib(report, row(report, 5, table="statements")["loaded"]) == pytest.approx(20, abs=1)
    assert ("train.py", 3, "defer") in edits(report)


def test_the_probe_imports_only_what_every_worker_has():
    allowed = {"sys", "os", "time", "marshal", "_thread", "builtins", "typing"}
    allowed |= {"_io", "io", "stat", "errno"}  # Python has these built in, or loads them with os.
    elsewhere = {"identify": {"site"}, "parse": {"_ast", "json"}, "prepare": {"_ast"}}
    elsewhere |= {"windows": {"ctypes"}, "macos": {"ctypes"}, "journal": {"msvcrt"}}
    for path in (Path(importweight.__file__).parent / "probe").glob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 7)))
        names = {a.name for node in nodes if isinstance(node, ast.Import) for a in node.names}
        assert names <= allowed | elsewhere.get(path.stem, set()), path


@pytest.mark.linux
def test_the_macos_meter_reads_the_documented_offsets(project):
    """Against a stand-in for libSystem, so this shows the layout and not macOS itself."""
    compiler = shutil.which("cc") or pytest.skip("needs a C compiler")
    source = """
        typedef unsigned long long u64;
        int proc_pid_rusage(int pid, int flavor, char *b) {
            *(u64 *)(b + 64) = 5000; *(u64 *)(b + 72) = 3000; return flavor;
        }
        int proc_pidinfo(int pid, int flavor, u64 arg, char *b, int size) {
            *(int *)(b + 84) = flavor == 4 && size == 96 ? 7 : -1; return size;
        }
        int _dyld_image_count(void) { return 2; }
        char *_dyld_get_image_name(int i) { return i ? "/x/libopenblas.dylib" : "/x/libz.dylib"; }
    """
    project.write({"system.c": source})
    subprocess.run(
        [compiler, "-shared", "-fPIC", "-o", "system.so", "system.c"], cwd=project.root, check=True
    )
    meter = Meter(None, str(project.root / "system.so"))
    assert (meter.read(), meter.threads()) == ((3000, -1, 2000), 7)
    assert meter.libraries(True) == ["libopenblas.dylib"]


def test_a_script_may_replace_open_and_pickle_the_builtins(project, python):
    script = (
        "import builtins, pickle\npickle.dumps(vars(builtins))\nbuiltins.open = None\nimport big"
    )
    assert project.write(big=heavy(5), train=script + GUARD).measure(python=python).complete


def test_a_script_that_restarts_itself_never_reaches_its_guarded_block(project, python):
    script = "import os, sys\nif not os.getenv('AGAIN'):\n    os.environ['AGAIN'] = '1'\n    os.execlp(sys.executable, 'python', *sys.argv)\n"
    project.write(train=script + "if __name__ == '__main__':\n    os.mkdir('ran')")
    failure = project.measure(python=python).failure
    assert (failure.line, "restarts itself" in failure.message) == (4, True)
    assert not (project.root / "ran").exists()


@pytest.mark.slow
def test_a_thread_that_never_finishes_its_import_is_given_up_on(project):
    script = "import threading\nthreading.Thread(target=__import__, args=['server']).start()"
    project.write(server="import time\ntime.sleep(600)", train=script + GUARD)
    assert project.measure().complete
