"""The state of a process that no module's globals show, because it is held in C."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ABSENT = object()
TORCH_OPERATORS = "torch's operators"
LOGGER_NAMES = "the list of loggers"
WARNING_FILTERS = "the filters of warnings"
_MADE_BY_CYTHON = ("generator", "coroutine", "async_generator")
_calls: "dict[str, list[Any]]" = {"codecs": [], "abstract classes": []}
left_to_run: "list[tuple[str, Any]]" = []
"""The functions that Python is to call later, each with the module that was being imported."""
# Python's ways to have a function called at exit, at a fork, or beside the work.
_CALL_LATER = (
    ("atexit", "register"),
    ("os", "register_at_fork"),
    ("weakref", "finalize.__init__"),
    ("multiprocessing.util", "Finalize.__init__"),
    ("threading", "Thread.__init__"),
    ("threading", "Timer.__init__"),
)


def watch_registering(tracer: "Any") -> None:
    """These registries cannot be read back, so note what goes into them."""
    import abc
    import atexit  # noqa: F401
    import codecs

    def note_codec(name: str) -> None:
        plain = getattr(codecs, name)

        def probed(*arguments: "Any") -> None:
            _calls["codecs"].append(arguments)
            plain(*arguments)

        setattr(codecs, name, probed)

    def register(base: "Any", subclass: "Any") -> "Any":
        # Cython registers its own kind of generator, under the name of the built-in one.
        if not (base.__module__ == "collections.abc" and subclass.__name__ in _MADE_BY_CYTHON):
            # It becomes a member of the abstract classes above `base` too, which others may hold.
            above = [each for each in base.__mro__[1:] if isinstance(each, abc.ABCMeta)]
            joined = [each for each in above if vars(each).get("__module__") != "abc"]
            _calls["abstract classes"] += [(each, subclass) for each in (base, *joined)]
        return plain_register(base, subclass)

    def note_functions(owner: "Any", name: str) -> None:
        plain = getattr(owner, name)

        def probed(*args: "Any", **kwargs: "Any") -> "Any":
            importer = tracer.stack()[-1].name
            if importer:
                # A subclass of Thread brings its function as a method.
                given = [getattr(type(each), "run", each) for each in (*args, *kwargs.values())]
                left_to_run.extend((importer, each) for each in given if callable(each))
            return plain(*args, **kwargs)

        setattr(owner, name, probed)

    for module, path in _CALL_LATER:
        kind, _, name = path.rpartition(".")
        owner = getattr(sys.modules.get(module), kind, sys.modules.get(module))
        if hasattr(owner, name) and owner is not None:
            note_functions(owner, name)
    note_codec("register")
    note_codec("register_error")
    plain_register = abc.ABCMeta.register
    abc.ABCMeta.register = register  # type: ignore[method-assign, assignment]


def _registered_classes(_: "Any") -> "Any":
    """As a table by class, from which a digest leaves out the classes that a worker lacks."""
    return dict.fromkeys(pair for pair in _calls["abstract classes"] if not _is_helper(pair[1]))


def _is_helper(kind: "Any") -> bool:
    """Each package that is built with Cython brings such classes, and all give the same home.

    That is the bare last name of a native module, and stands for whichever package came first.
    """
    home = str(kind.__module__)
    spec = getattr(sys.modules.get(home), "__spec__", None)
    is_alias = str(getattr(spec, "name", "")).endswith("." + home)
    return is_alias and str(getattr(spec, "origin", "")).endswith((".so", ".pyd"))


def _signal_handlers(signal: "Any") -> "Any":
    return [signal.getsignal(number) for number in range(1, signal.NSIG)]


def _fatal_warnings(warnings: "Any") -> "Any":
    """The filters that turn a warning into an exception, and those that overrule them."""
    rows, found = list(warnings.filters), {}
    for at, (action, message, category, module, _) in enumerate(rows):
        fatal = [row[2] for row in rows[at:] if row[0] == "error"]
        if any(issubclass(category, each) or issubclass(each, category) for each in fatal):
            found[category, repr(message), repr(module)] = action
    return found


def _warning_filters(warnings: "Any") -> "Any":
    return {(row[2], repr(row[1]), repr(row[3])): row[0] for row in reversed(warnings.filters)}


def _finders(_: "Any") -> "Any":
    """Without one that was seen to serve only its own module's parts, as that of six does.

    Whoever asks for such a part imports that module first.
    """
    members = vars(type(sys))["__dict__"].__get__
    found = []
    for finder in sys.meta_path:
        home = str(type(finder).__module__) + "."
        is_loader = not issubclass(type(finder), type) and hasattr(type(finder), "exec_module")
        modules = list(sys.modules.items()) if is_loader else []
        loaders = [(n, members(m).get("__loader__")) for n, m in modules if _is_module(m)]
        served = [name for name, loader in loaders if loader is finder]
        if not (served and all(name.startswith(home) for name in served)):
            found.append(type(finder))
    return found


def _is_module(value: object) -> bool:
    return issubclass(type(value), type(sys))


def _streams(_: "Any") -> "Any":
    return [(each.encoding, each.errors, each.line_buffering) for each in (sys.stdout, sys.stderr)]


def _plain_values(module: "Any") -> "Any":
    """Such as `sys.tracebacklimit`, which is there only once someone sets it."""
    public = [(name, each) for name, each in vars(module).items() if name[:1] != "_"]
    return {name: each for name, each in public if type(each) in (bool, int, str)}


def _umask(_: "Any") -> int:
    mask = os.umask(0)
    os.umask(mask)
    return mask


def _thread_stack(thread: "Any") -> "Any":
    size = thread.stack_size()  # Asking sets it back to the default.
    thread.stack_size(size)
    return size


def _limits(resource: "Any") -> "Any":
    return [resource.getrlimit(getattr(resource, n)) for n in dir(resource) if n[:7] == "RLIMIT_"]


def _torch_settings(torch: "Any") -> "Any":
    deterministic = getattr(torch, "are_deterministic_algorithms_enabled", bool)
    return [str(torch.get_default_dtype()), torch.is_grad_enabled(), deterministic()]


def _rounding(_: "Any", tiny: float = 5e-324) -> "Any":
    """Whether the processor takes the smallest number for zero, and which way it rounds."""
    return [tiny * 1.0 > 0, 1.0 + tiny > 1.0, 1.0 - tiny < 1.0, tiny - 1.0 > -1.0]


def _numpy_generator(random: "Any") -> int:
    _, keys, position = random.get_state()[:3]
    return hash((keys.tobytes(), position))


# Each reader is given its module, and only once that module is loaded.
GENERATORS: "dict[str, tuple[str, Any]]" = {
    "the generator of random": ("random", lambda m: hash(m.getstate()[1])),
    "the generator of numpy": ("numpy.random", _numpy_generator),
    "the generator of torch": ("torch", lambda m: hash(bytes(m.get_rng_state().tolist()))),
}
READERS: "dict[str, tuple[str, Any]]" = {
    "the current folder": ("os", lambda os: os.getcwd()),
    "the umask": ("os", _umask),
    "its priority": ("os", lambda os: os.nice(0)),
    "the CPUs that it may use": ("os", lambda os: sorted(os.sched_getaffinity(0))),
    "sys.path": ("sys", lambda sys: list(dict.fromkeys(sys.path))),
    "sys.argv": ("sys", lambda sys: sys.argv),
    "a setting in sys": ("sys", _plain_values),
    "the import hooks": ("sys", lambda sys: [_finders(sys), len(sys.path_hooks)]),
    "how its output is written": ("sys", _streams),
    "the garbage collector": ("sys", lambda _: __import__("gc").isenabled()),
    "the recursion limit": ("sys", lambda sys: sys.getrecursionlimit()),
    "the stack of new threads": ("_thread", _thread_stack),
    "the limit on digits": ("sys", lambda sys: sys.get_int_max_str_digits()),
    "the rounding of numbers": ("sys", _rounding),
    "the codecs": ("sys", lambda _: _calls["codecs"]),
    "an abstract class's members": ("sys", _registered_classes),
    "a signal handler": ("_signal", _signal_handlers),
    "a resource limit": ("resource", _limits),
    "the warnings that are errors": ("warnings", _fatal_warnings),
    WARNING_FILTERS: ("warnings", _warning_filters),
    LOGGER_NAMES: ("logging", lambda m: set(m.root.manager.loggerDict)),
    "the root logger": (
        "logging",
        lambda m: [m.root.level, m.root.manager.disable, m.root.handlers],
    ),
    "a reducer for pickle": ("copyreg", lambda m: m.dispatch_table),
    "a reducer for workers": (
        "multiprocessing.reduction",
        lambda m: m.ForkingPickler._extra_reducers,
    ),
    "csv's settings": ("_csv", lambda m: [m.field_size_limit(), sorted(m.list_dialects())]),
    "decimal's context": ("decimal", lambda m: repr(m.getcontext())),
    "the locale": ("_locale", lambda m: m.setlocale(m.LC_ALL)),
    "the socket timeout": ("_socket", lambda m: m.getdefaulttimeout()),
    "the time zone": ("time", lambda m: m.tzname),
    "numpy's print options": ("numpy", lambda m: m.get_printoptions()),
    "numpy's error options": ("numpy", lambda m: m.geterr()),
    "torch's settings": ("torch", _torch_settings),
    TORCH_OPERATORS: ("torch", lambda m: m.ops.loaded_libraries),
    "OpenCV's threads": ("cv2", lambda m: m.getNumThreads()),
    **GENERATORS,
}


def loggers() -> "dict[str, Any]":
    """By name, those that have been given any setting."""
    manager = getattr(getattr(sys.modules.get("logging"), "root", None), "manager", None)
    found = {}
    for name, logger in list(getattr(manager, "loggerDict", {}).items()):
        held = vars(logger)
        settings = [held.get("level", 0), held.get("disabled"), not held.get("propagate", True)]
        settings += [len(held.get("handlers", ())), len(held.get("filters", ()))]
        if any(settings):
            found[name] = settings
    return found


def read(name: str) -> "Any":
    """`$NAME` is an environment variable, and `@name` the settings of a logger."""
    if name.startswith("@"):
        return loggers().get(name[1:], ABSENT)
    if name.startswith("$"):
        return os.environ.get(name[1:], ABSENT)
    module, reader = READERS[name]
    loaded = sys.modules.get(module)
    if loaded is None or getattr(getattr(loaded, "__spec__", None), "_initializing", False):
        return ABSENT
    try:
        return reader(loaded)
    except Exception:  # Another module of that name, or an older version.
        return ABSENT
