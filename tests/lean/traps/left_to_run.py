"""A library leaves code that Python calls later, or changes a plain setting of Python's."""

from lean.traps.effects import plugin, standard

_HOST = "import threading\nasked, answered = threading.Event(), threading.Event()\nmode = 'linear'"
_SWITCH = """
import host, os, threading, weakref
def switch():
    host.mode = 'nearest'
def serve():
    host.asked.wait()
    host.answered.set()
"""

PROGRAMS = {
    "a library changes another in each forked child": plugin(
        _HOST,
        _SWITCH + "os.register_at_fork(after_in_child=switch)",
        "os.waitpid(os.fork() or os._exit(len(host.mode)), 0)[1]",
        "host, os",
    ),
    "a library changes another when an object goes": plugin(
        _HOST + "\nclass Scratch:\n    pass\nheld = [Scratch()]",
        _SWITCH + "weakref.finalize(host.held[0], switch)",
        "host.held.clear(), host.mode",
    ),
    "a library serves another from a thread": plugin(
        _HOST,
        _SWITCH + "threading.Thread(target=serve, daemon=True).start()",
        "host.asked.set(), host.answered.wait(5)",
    ),
    "a library shortens tracebacks": standard(
        "traceback", "import sys\nsys.tracebacklimit = 0", "bool(traceback.extract_stack())"
    ),
}
