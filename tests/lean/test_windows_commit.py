"""The README's first example with torch for Windows, on a machine that shows 16 CPUs."""

import json

import pytest
from support.lean_programs import JOB

# It blurs with scipy, and then adds up what its own process has committed.
BLUR = """
    import ctypes, json, os
    from ctypes import c_size_t, c_ulong, c_void_p

    import numpy
    import scipy.linalg

    class Region(ctypes.Structure):
        _fields_ = [
            ("base", c_size_t), ("allocation", c_size_t), ("first_protection", c_ulong),
            ("size", c_size_t), ("state", c_ulong), ("protection", c_ulong), ("kind", c_ulong),
        ]

    def commit():
        query, region, address, total = ctypes.windll.kernel32.VirtualQuery, Region(), 0, 0
        while query(c_void_p(address), ctypes.byref(region), c_size_t(ctypes.sizeof(region))):
            is_private = region.kind == 0x20000
            is_writable_image = region.kind == 0x1000000 and region.protection & 0xCC
            if region.state == 0x1000 and (is_private or is_writable_image):
                total += region.size
            address = region.base + region.size
        return total

    def note(name):
        with open(f"{name}-{os.getpid()}.json", "w") as file:
            json.dump(commit(), file)

    def blur(image):
        note("worker")
        return image * float(scipy.linalg.norm(numpy.ones(4)) / 2)
"""


def readings(project, name):
    found = []
    for path in project.root.glob(f"{name}-*.json"):
        found.append(json.loads(path.read_text()))
        path.unlink()
    return found


@pytest.mark.windows
@pytest.mark.slow
def test_a_worker_that_uses_scipy_commits_under_a_fifth(project):
    script = project.copy_sample("vision").read("train.py")
    script = script.replace("transforms.ToTensor()]", "transforms.ToTensor(), blur]")
    script = script.replace("from pictures", "from blur import blur, note\nfrom pictures")
    project.write(blur=BLUR, train=script.replace("    main()", "    main()\n    note('parent')"))
    plain = project.python("train.py", timeout=900)
    plain_workers, (plain_parent,) = readings(project, "worker"), readings(project, "parent")
    assert plain.out.count("loss") == 4, plain.err

    promise = project.report("lean", "--write", "--timeout", "600", *JOB)["after"]["commit_bytes"]
    readings(project, "worker")  # The trial's workers have left theirs.
    cured = project.python("train.py", timeout=900)
    assert cured.out == plain.out
    assert "lean_workers:" not in cured.err
    workers, (parent,) = readings(project, "worker"), readings(project, "parent")
    print(
        "MiB:", [each >> 20 for each in (*plain_workers, *workers, promise, plain_parent, parent)]
    )
    assert len(workers) == len(plain_workers) == 2
    assert max(workers) < min(plain_workers) / 5
    assert workers == pytest.approx([promise] * 2, rel=0.05)
    # Its threads are most of what the parent commits.
    assert parent == pytest.approx(plain_parent, rel=0.05)
