"""Know a server's workers, which return no results, and when they have loaded its app."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ServerKind:
    """One row of the table."""

    def __init__(self, starter: str, *, home: str, owner: str, method: str) -> None:
        self.starter = starter  # The module that starts the workers.
        # A worker calls this method, of the class `owner` in the module `home`, once it can serve.
        self.home, self.owner, self.method = home, owner, method


SERVERS = {
    "uvicorn": ServerKind(
        "uvicorn.supervisors", home="uvicorn.server", owner="Server", method="main_loop"
    ),
    "gunicorn": ServerKind(
        "gunicorn.arbiter", home="gunicorn.workers.base", owner="Worker", method="notify"
    ),
    "Celery": ServerKind(
        "celery.concurrency", home="billiard.pool", owner="Worker", method="workloop"
    ),
    "Dask": ServerKind(
        "distributed.process", home="distributed.worker", owner="Worker", method="handle_scheduler"
    ),
}


def install(live: "Any") -> None:
    for kind, row in SERVERS.items():
        live.after_loading((row.home,), _patch, (live, kind))


def kind_of_caller(live: "Any") -> str:
    """The server that is starting a process now. Empty if it is other code."""
    frame: "Any" = sys._getframe(1)
    while frame is not None:
        home = str(frame.f_globals.get("__name__", ""))
        if home.partition(".")[0] not in (*live.families, "importlib", "gevent"):
            return next((kind for kind, row in SERVERS.items() if home.startswith(row.starter)), "")
        frame = frame.f_back
    return ""


def _patch(module: "Any", argument: "Any") -> None:
    live, kind = argument
    row = SERVERS[kind]

    def probed(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        worker = live.worker
        if worker and worker.kind.name == kind and worker.state == "starting":
            worker.begin_serving(_app_of(self))
        return original(self, *args, **kwargs)

    original = live.wrap(getattr(module, row.owner), row.method, probed)


def _app_of(server: "Any") -> "tuple[str, ...]":
    """The module and the name in `module:name`, if the server was given its app so."""
    for holder, attribute in (("config", "app"), ("app", "app_uri")):
        named = getattr(vars(server).get(holder), attribute, None)
        if type(named) is str and ":" in named:
            module, _, name = named.partition(":")
            return module, name.partition("(")[0].partition(".")[0]
    return ()
