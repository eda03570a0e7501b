"""A library leaves code that Python calls later, or changes a plain setting of Python's."""

from lean.traps.effects import plugin, standard
from lean.traps.parts import heavy, script
from support.lean_programs import Program

_HOST = """
import time
mode, is_asked = "linear", False
def wait_for_switch():
    global is_asked
    is_asked = True
    for _ in range(500):
        time.sleep(0.01 * (mode == "linear"))
    return mode
"""
_SWITCH = """
import host, os, threading, weakref
def switch():
    host.mode = 'nearest'
def serve():
    while not host.is_asked:
        host.time.sleep(0.01)
    switch()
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
    "a library changes another from a thread": plugin(
        _HOST,
        _SWITCH + "threading.Thread(target=serve, daemon=True).start()",
        "host.wait_for_switch()",
    ),
    "a library writes a file as each worker ends": Program(
        {
            **standard("os", "", "n").files,
            "train": script("""
                open("ended.txt", "w").close()
                with spawn.Pool(1) as pool:
                    trainer.fit(pool.imap(data.load, range(6)))
                    pool.close()
                    pool.join()
                print(open("ended.txt").read())
            """),
        },
        heavy(
            "extra",
            "def note():\n    open('ended.txt', 'a').write('ended')\n"
            "import atexit\natexit.register(note)",
        ),
    ),
    "a library shortens tracebacks": standard(
        "traceback", "import sys\nsys.tracebacklimit = 0", "bool(traceback.extract_stack())"
    ),
}
