"""Load the probe's files without leaving a trace in sys.modules, and start one of them.

Their code passes for importlib's own, by file name and module name. Warnings then skip its
frames when they look for someone to blame, and torch.compile does not try to trace it.
"""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_open, _is_file = open, os.path.isfile  # Bound now, because a script may replace them.
DISGUISE = "<frozen importlib._bootstrap>"
SYSTEM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
_FOLDERS = ("", "tracing", "files", "systems", "replay", "live", "state", "experiment")
_FILE_PROTECTION = ("journal", "aside", "writing", "paths", "file_objects", "file_hooks")


class Probe:
    """The probe's files as attributes, and the settings of the job in `directory`."""

    is_live = False  # True in a real job, and False in a replay.

    def __init__(self, directory: str) -> None:
        self.directory = directory
        with _open(os.path.join(directory, "settings"), "rb") as file:
            self.settings: "dict[str, Any]" = marshal.loads(file.read())

    def __getattr__(self, name: str) -> "Any":
        module = type(sys)("importlib._bootstrap")
        module.__dict__["open"] = _open
        exec(self.code(name), module.__dict__)
        setattr(self, name, module)
        return module

    def code(self, name: str) -> "Any":
        """Compile each file once a job: a worker that ran the compiler would weigh more."""
        name = SYSTEM if name == "system" else name
        cached = os.path.join(self.directory, f"{name}.{sys.hexversion}")
        try:
            with _open(cached, "rb") as file:
                return marshal.loads(file.read())
        except (OSError, EOFError, ValueError):
            pass
        with _open(self.source(name), "rb") as file:
            # Level 2 leaves out the docstrings, which would count as the worker's memory.
            code = compile(file.read(), DISGUISE, "exec", dont_inherit=True, optimize=2)
        try:
            with _open(cached, "xb") as output:
                output.write(marshal.dumps(code))
        except OSError:
            pass
        return code

    def source(self, name: str) -> str:
        """No two of the probe's files have the same name, so their folder need not be given."""
        top = self.settings["probe"]
        paths = [os.path.join(top, folder, name + ".py") for folder in _FOLDERS]
        return next(filter(_is_file, paths), paths[0])


def start(directory: str, name: str) -> None:
    probe = Probe(directory)
    main = getattr(probe, name).main
    if name == "prepare":  # It runs none of the user's code, and compiles for the replay that will.
        for each in _FILE_PROTECTION:
            probe.code(each)
    elif probe.settings["files"] != "keep":
        # All of them bind the plain functions first, so that our own files pass no hook.
        for each in ("stream", *_FILE_PROTECTION):
            getattr(probe, each)
        probe.file_hooks.install(probe)
    main(probe)
