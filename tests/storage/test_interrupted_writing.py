"""Ctrl-C at any line of writing leaves all files old or all new, and nothing beside them."""

import itertools
import sys

import pytest

from importweight.storage import files


def interrupt_at(step):
    steps = itertools.count()

    def trace(frame, event, argument):
        if frame.f_code.co_filename != files.__file__:
            return None
        if next(steps) == step:
            raise KeyboardInterrupt
        return trace

    return trace


@pytest.mark.posix  # Windows cannot remove a file whose `with` block was left by a trace function.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("names", [["a.py"], ["a.py", "b.py"]])
def test_an_interrupt_leaves_no_temporary_file(tmp_path, names):
    paths, tracer = [tmp_path / name for name in names], sys.gettrace()
    for step in itertools.count():
        for path in paths:
            path.write_bytes(b"old")
        sys.settrace(interrupt_at(step))
        try:
            files.replace_files([(path, b"new") for path in paths])
            break
        except KeyboardInterrupt:
            assert sorted(tmp_path.iterdir()) == paths, f"step {step}"
            assert len({path.read_bytes() for path in paths}) == 1, f"step {step}"
        finally:
            sys.settrace(tracer)
    assert step > 10
