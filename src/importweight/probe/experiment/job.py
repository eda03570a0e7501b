"""Start in every process of a job that is being tried, and carry its messages.

A message is a file of marshalled plain values in the folder `trial`.
"""

import marshal
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_sleep, _replace, _isfile = time.sleep, os.replace, os.path.isfile
_POLL_SECONDS = 0.03
_MARSHAL_VERSION = 2  # Every supported Python reads it.


def main(probe: "Any") -> None:
    job = TriedJob(probe)
    job.probe.places.install(job)
    job.probe.training.install(job)
    job.probe.member.install(job)
    job.live.watch_loading()
    ranks = os.environ.get("LOCAL_WORLD_SIZE", "")
    count = int(ranks) if ranks.isdecimal() else 1
    job.send("greeting", executable=sys.executable, directory=os.getcwd(), ranks=count)


class TriedJob:
    """What the patches of one process share."""

    def __init__(self, probe: "Any") -> None:
        self.probe = probe
        self.live = probe.live.Live(probe)
        self.folder = os.path.join(probe.directory, "trial")
        self.places: "Any" = None
        self.member: "Any" = None  # Set in a process that is one of the job's workers.
        self.messages = 0
        self._runtime: "Any" = None

    @property
    def runtime(self) -> "Any":
        """Our copy of lean_workers.py. A worker has it already, and a parent keeps it hidden."""
        path = os.path.join(self.folder, "lean_workers.py")
        if getattr(sys.modules.get("lean_workers"), "__file__", "") == path:
            return sys.modules["lean_workers"]
        if self._runtime is None:
            util = __import__("importlib.util").util
            spec = util.spec_from_file_location("lean_workers", path)
            runtime = util.module_from_spec(spec)
            spec.loader.exec_module(runtime)
            self._runtime = runtime
        return self._runtime

    def send(self, message: str, **fields: object) -> None:
        """Tell the supervisor."""
        self.messages += 1
        name = f"news-{time.time():.6f}-{os.getpid()}-{self.messages}"
        self.write(name, dict(fields, type=message, pid=os.getpid()))

    def write(self, name: str, value: object) -> None:
        path = os.path.join(self.folder, name)
        with open(path + ".part", "wb") as file:
            file.write(marshal.dumps(value, _MARSHAL_VERSION))  # type: ignore[arg-type]
        _replace(path + ".part", path)

    def has(self, name: str) -> bool:
        return _isfile(os.path.join(self.folder, name))

    def read(self, name: str) -> "Any":
        """Wait for that message. The folder outlasts the job, so without it nobody will send it."""
        while os.path.isdir(self.folder):
            try:
                with open(os.path.join(self.folder, name), "rb") as file:
                    return marshal.loads(file.read())
            except (FileNotFoundError, PermissionError):
                # Windows shows a file's new name while the renaming still holds it open.
                _sleep(_POLL_SECONDS)
        os._exit(1)
