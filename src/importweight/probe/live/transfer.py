"""Watch objects being pickled for other processes, and failing to arrive."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NO_DESCRIPTORS = ("Too many open files", "items of ancdata")


def install(live: "Any") -> None:
    live.after_loading(live.in_families("reduction"), _patch, live)


def _patch(module: "Any", live: "Any") -> None:
    pickler = module.ForkingPickler
    plain_dumps, plain_loads = pickler.dumps.__func__, pickler.loads

    def weigh(factory: "Any", roots: "Any", obj: "Any", file: "Any", protocol: "Any") -> None:
        live.probe.payload.dump(live, factory, roots, obj, pickler, file, protocol)

    def probed_dump(obj: "Any", file: "Any", protocol: "Any" = None) -> None:
        factory = getattr(live.local, "first_of", None)
        if factory is None or type(obj) is dict:
            return dump(obj, file, protocol)  # type: ignore[no-any-return]
        return weigh(factory, live.probe.contents.roots_of(obj), obj, file, protocol)

    def probed_dumps(cls: "Any", obj: "Any", protocol: "Any" = None, **options: "Any") -> "Any":
        try:
            roots = None if options else _first_task(live, obj)
            if roots is None:
                return plain_dumps(cls, obj, protocol, **options)
            buffer = module.io.BytesIO()
            weigh(live.submitting, roots, obj, buffer, protocol)
            return buffer.getbuffer()
        except Exception as error:
            _notice(live, error, False)
            raise

    def probed_loads(*args: "Any", **kwargs: "Any") -> "Any":
        try:
            return plain_loads(*args, **kwargs)
        except Exception as error:
            _notice(live, error, True)
            raise

    dump = live.wrap(module, "dump", probed_dump)
    pickler.dumps, pickler.loads = classmethod(probed_dumps), staticmethod(probed_loads)  # type: ignore[arg-type]


def _first_task(live: "Any", obj: "Any") -> "list[tuple[str, Any]] | None":
    """Its function and arguments, if `obj` is the first task of the pool that was last used."""
    factory = live.submitting
    if factory is None or factory.weighed_task:
        return None
    if type(obj) is tuple and len(obj) == 2 and type(obj[1]) is tuple and len(obj[1]) == 5:
        obj = obj[1]  # billiard puts the type of a message first.
    if type(obj).__name__ == "_CallItem":
        function, args = obj.fn, (obj.args, obj.kwargs)
        if type(function).__name__ == "partial" and function.func.__name__ == "_process_chunk":
            function = function.args[0]
    elif sys._getframe(2).f_code.co_name == "send" and type(obj) is tuple and len(obj) == 5:
        function, args = obj[2], obj[3:]
        if getattr(function, "__name__", "") in ("mapstar", "starmapstar"):
            function, args = obj[3][0]
    else:
        return None
    factory.weighed_task = True
    return [("function", function), ("arguments", args)]


def _notice(live: "Any", error: Exception, receiving: bool) -> None:
    """These failures often end only a helper thread, and then the job hangs without a word."""
    text = live.probe.worker.traceback()
    if any(words in str(error) for words in _NO_DESCRIPTORS):
        # The error's own frames begin in our wrapper, below the user's line.
        callers = "".join(__import__("traceback").format_stack())
        live.fault("descriptor-limit", "", callers + text)
    elif receiving and "rebuild_storage" in text and isinstance(error, (EOFError, OSError)):
        if not (live.worker or _is_ending()):
            live.fault("sender-gone", "", text)
    elif receiving and live.worker and not live.worker.is_plain:
        live.fault("unstarted", type(error).__name__, text)


def _is_ending() -> bool:
    """A loader that shuts down loses the batches still in flight, and means to."""
    return bool(sys.modules["threading"].current_thread().daemon)
