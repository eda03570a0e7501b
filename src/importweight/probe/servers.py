"""Know a server's workers, which return no results, and when they have loaded its app."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# For each: the module that starts workers, and the method that a worker calls once it can serve.
SERVERS = {
    "uvicorn": ("uvicorn.supervisors", "uvicorn.server", "Server", "main_loop"),
    "gunicorn": ("gunicorn.arbiter", "gunicorn.workers.base", "Worker", "notify"),
    "Celery": ("celery.concurrency", "billiard.pool", "Worker", "workloop"),
    "Dask": ("distributed.process", "distributed.worker", "Worker", "handle_scheduler"),
}


def install(live: "Any") -> None:
    for kind, (_, home, _, _) in SERVERS.items():
        live.after_loading((home,), _patch, (live, kind))


def kind_of_caller(live: "Any") -> str:
    """The server that is starting a process now. Empty if it is other code."""
    frame: "Any" = sys._getframe(1)
    while frame is not None:
        home = str(frame.f_globals.get("__name__", ""))
        if home.partition(".")[0] not in (*live.families, "importlib", "gevent"):
            return next((kind for kind, row in SERVERS.items() if home.startswith(row[0])), "")
        frame = frame.f_back
    return ""


def _patch(module: "Any", argument: "Any") -> None:
    live, kind = argument
    _, _, owner, method = SERVERS[kind]

    def probed(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        worker = live.worker
        if worker and worker.kind.name == kind and worker.state == "starting":
            worker.begin_serving(_app_of(self))
        return original(self, *args, **kwargs)

    original = live.wrap(getattr(module, owner), method, probed)


def _app_of(server: "Any") -> "tuple[str, ...]":
    """The module and the name in `module:name`, if the server was given its app so."""
    for holder, attribute in (("config", "app"), ("app", "app_uri")):
        named = getattr(vars(server).get(holder), attribute, None)
        if type(named) is str and ":" in named:
            module, _, name = named.partition(":")
            return module, name.partition("(")[0].partition(".")[0]
    return ()
