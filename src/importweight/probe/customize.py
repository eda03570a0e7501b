"""Copied out as a job's sitecustomize: start the probe, then the sitecustomize that it hides.

Any Python that the job starts reads this, so it keeps to syntax that even Python 2 knows.
"""

import os
import sys


def _main():  # type: () -> None
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if os.path.normcase(entry) != os.path.normcase(here)]
    if sys.version_info >= (3, 6) and sys.implementation.name == "cpython":
        with open(os.path.join(here, "start")) as file:
            exec(file.read(), {})
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


_main()
