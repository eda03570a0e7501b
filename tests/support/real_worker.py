"""Sent with -c: spawn a real worker of a script, which prints its own memory and modules."""

import multiprocessing
import os
import sys

WORK = """
import sys
for entry in entries:
    module, _, name = entry.partition(":")
    __import__(module, fromlist=[name] if name else [])
with open("/proc/self/status") as status:
    size = next(int(row.split()[1]) * 1024 for row in status if row.startswith("RssAnon:"))
print(size, *sys.modules)
"""

if __name__ == "__main__":
    script, *entries = sys.argv[1:]
    sys.modules["__main__"].__file__ = os.path.abspath(script)
    sys.argv = [script]
    sys.path[0] = os.path.dirname(os.path.abspath(script))
    worker = multiprocessing.get_context("spawn").Process(
        target=exec, args=(WORK, {"entries": entries})
    )
    worker.start()
    worker.join()
    sys.exit(worker.exitcode)
