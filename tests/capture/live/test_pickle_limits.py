"""What old Pythons cannot send. The arrays are stand-ins that only state their size."""

import pytest
from support.interpreters import find_python

from importweight.capture.interpreter import PROBE

pytestmark = pytest.mark.posix

WEIGHING = """
    import glob, runpy, sys, types
    probe, root, *sizes = sys.argv[1:]
    load = lambda name: types.SimpleNamespace(**runpy.run_path(glob.glob(f"{probe}/**/{name}.py", recursive=True)[0]))

    class ndarray:
        def __init__(self, gib):
            self.nbytes = int(float(gib) * 2**30)

    sys.modules["numpy"] = types.SimpleNamespace(ndarray=ndarray)
    live = types.SimpleNamespace(
        probe=types.SimpleNamespace(contents=load("contents"), settings={"room": 2**50}),
        events=types.SimpleNamespace(send=lambda *fields: None),
        rlimit=lambda name: 0,
        hold=lambda: sys.exit(9),
    )
    scales = load("payload").Scales(live, types.SimpleNamespace(declared=1, number=1), [(root, 0)])
    for size in sizes:
        scales.see(ndarray(size))
"""


@pytest.mark.parametrize(
    ("version", "root", "gib", "stopped"),
    [
        ("3.6", "target", [3, 3], False),
        ("3.6", "target", [4], True),
        ("3.6", "function", [1.9], False),
        ("3.6", "function", [1, 1], True),
        ("3.8", "function", [5], False),
    ],
)
def test_one_object_has_a_limit_and_so_has_a_task(project, version, root, gib, stopped):
    project.write(weigh=WEIGHING)
    result = project.python("weigh.py", PROBE, root, *gib, python=find_python(version))
    assert (result.status, result.err) == (9 if stopped else 0, "")
