"""An exception is read whatever it is called, and a traceback that is cut off is still told."""

import pytest
from crashlog import damage
from crashlog.composed import SCRIPT, traceback
from crashlog.provoked import Case, provoke
from support.interpreters import find_python

from importweight.crashlog.explain import explain_text

RAISING = {
    "zipfile.BadZipFile": "import io, zipfile\nzipfile.ZipFile(io.BytesIO(b'no'))",
    "zlib.error": "import zlib\nzlib.decompress(\n    b'no'\n)",
    "binascii.Error": "import base64\nbase64.b64decode('a')",
    "StopIteration": "next(iter(()))",
    "Diverged": "class Diverged(Exception): pass\nraise Diverged('after ValueError: nan')",
}
CHANGES = {**damage.ON_THE_WAY, **damage.IN_THE_REPORT, **damage.FOLDS}


@pytest.mark.parametrize("version", ["3.6", "3.15"])
@pytest.mark.parametrize("name", RAISING)
def test_a_whole_traceback_is_never_called_cut_off(name, version):
    log = provoke(Case(None, RAISING[name]), find_python(version))
    for how, change in CHANGES.items():
        explanation = explain_text(change(log))
        assert explanation.outcome == "other-cause", how
        assert name in explanation.other_errors[-1].text.partition(":")[0], how


def test_ipython_names_the_exception_in_its_header():
    log = (
        "error                 Traceback (most recent call last)\nCell In[3], line 1\n"
        "----> 1 zlib.decompress(data)\n\nerror: Error -5 while decompressing data\n"
    )
    assert explain_text(log).other_errors[0].text.startswith("error: Error -5")


@pytest.mark.parametrize(
    "after", ["Epoch: 3", "Thanks", "INFO: stopping", "Any idea?\nzlib.error", "    self.model"]
)
def test_other_text_does_not_end_a_traceback(after):
    assert "cut off" in explain_text(traceback(SCRIPT, after)).notes[0]
