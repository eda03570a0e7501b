"""The import hooks, which between them see every way of importing a module."""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_getframe = sys._getframe
_Module = type(sys)
_RECURSION_FACTOR = 1.6  # The hooks add frames to every level of a chain of imports.


# A DataLoader's worker seeds itself before its first task. torch._dynamo patches that call, so it
# imports torch._dynamo again, but only in a worker that has it already. Such an import is no need.
is_before_first_task = False


def install(probe: "Any", tracer: "Any") -> "Any":
    """Returns a function that takes the hooks out again."""
    bootstrap: "Any" = sys.modules["_frozen_importlib"]
    plain_load, plain_import = bootstrap._find_and_load, builtins.__import__
    load = bootstrap._find_and_load = _load_hook(tracer, plain_load)
    hook = as_builtin("__import__", _import_hook(probe, tracer, plain_import))
    _watch_lazy_loader(tracer)
    sys.setrecursionlimit(int(sys.getrecursionlimit() * _RECURSION_FACTOR))

    def remove() -> None:
        if bootstrap._find_and_load is load:
            bootstrap._find_and_load = plain_load
        if builtins.__import__ is hook:
            builtins.__import__ = plain_import

    return remove


def as_builtin(name: str, function: "Any") -> "Any":
    """A dict that `exec` has filled holds the builtins, and must still pickle: by their names."""
    function.__module__, function.__qualname__ = "builtins", name
    setattr(builtins, name, function)
    return function


def _watch_lazy_loader(tracer: "Any") -> None:
    """importlib's LazyLoader runs a module on its first use, past both hooks."""
    lazy: "Any" = getattr(sys.modules.get("importlib.util"), "LazyLoader", None)
    if lazy is None:
        return
    postpone = lazy.exec_module

    def exec_module(self: "Any", module: "Any") -> None:
        name, loader = module.__name__, self.loader

        def load(module: "Any") -> None:
            del loader.exec_module
            running = tracer.begin(name, _getframe())
            try:
                loader.exec_module(module)
            finally:
                tracer.end(running, False)

        if type(loader).__name__.endswith("FileLoader"):  # Others may serve many modules.
            tracer.edge(tracer.line(tracer.stack()[-1]), name, "", "dynamic")
            loader.exec_module = load
        postpone(self, module)

    lazy.exec_module = exec_module


def _load_hook(tracer: "Any", original: "Any") -> "Any":
    """Sees every module that loads, and `import_module` of one that is loaded already."""

    def _find_and_load(name: str, *args: "Any", **kwargs: "Any") -> "Any":
        if name in sys.modules:
            owner = tracer.stack()[-1]
            line = tracer.line(owner)
            if (line, name) not in owner.seen:
                owner.seen.add((line, name))
                tracer.edge(line, name, "", "dynamic")
            return original(name, *args, **kwargs)
        running = tracer.begin(name, _getframe())
        failed = True
        try:
            module = original(name, *args, **kwargs)
            failed = False
            return module
        finally:
            tracer.end(running, failed)

    return _find_and_load


def _import_hook(probe: "Any", tracer: "Any", original: "Any") -> "Any":
    """Sees import statements, whether or not they load anything."""
    namespace, home_of = probe.tracer.namespace, probe.lazy.home_of
    library_of, modules = tracer.libraries.get, sys.modules
    free = frozenset(modules)  # A library's way to these explains no cost.

    def __import__(*args: "Any", **kwargs: "Any") -> "Any":
        # A large stack runs this 50,000 times, nearly always from the top level of a library.
        try:
            caller = _getframe(1)
        except ValueError:
            return original(*args, **kwargs)
        name, scope, _, names, level = args if len(args) == 5 else _arguments(*args, **kwargs)
        owner = library_of(caller) or owner_of_new_site(caller, name)
        if owner is None:
            return original(*args, **kwargs)
        outer, owner.importing = owner.importing, caller is owner.frame
        try:
            module = original(*args, **kwargs)
        except BaseException as error:
            if error.__traceback__ is not None:
                error.__traceback__ = error.__traceback__.tb_next
            raise
        finally:
            owner.importing = outer
        target = _absolute(name, scope, level) if level else name
        if not (owner.installed and caller is owner.frame):
            tracer.edge(tracer.line(owner), target)
        elif target not in owner.seen and target not in free:
            # No line of a library is ever deferred, so its first edge to a module is enough.
            owner.seen.add(target)
            owner.edges += f"\x1f{caller.f_lineno or 0}\x1f{target}\x1f"
        if names:
            members = module.__dict__ if type(module) is _Module else None
            if members is None or "__getattr__" in members:
                record_names(owner, target, namespace(module), names, True)
            elif "__path__" in members:
                record_names(owner, target, members, names, False)
        return module

    def owner_of_new_site(caller: "Any", name: "Any") -> "Any":
        if type(name) is not str or name == "_io":  # importlib opens each file through that.
            return None
        owner = tracer.stack()[-1]
        is_repeat = is_before_first_task and not owner.name and name in modules
        if is_repeat and not tracer.is_ours(caller.f_code.co_filename):
            return None
        frame = owner.frame or tracer.frame_of(owner, caller)
        site = (name, id(caller.f_code), caller.f_lasti, frame and frame.f_lasti)
        if site in owner.seen:
            return None
        owner.seen.add(site)
        return owner

    def record_names(owner: "Any", target: str, members: "Any", names: "Any", lazy: bool) -> None:
        if type(names) not in (tuple, list):
            return
        for member in members["__all__"] if "*" in names and _listed(members) else names:
            if type(member) is not str:
                continue
            value = members.get(member)
            if issubclass(type(value), _Module) and f"{target}.{member}" in modules:
                home: "str | None" = f"{target}.{member}"
            elif lazy:
                # A lazy package caches the name, so only its first user imports anything.
                home = home_of(value, namespace)
            else:
                continue
            if home is None:
                tracer.edge(tracer.line(owner), target, member, "lazy")
            elif home != target and owner.installed:
                owner.edges += f"\x1f{owner.frame.f_lineno or 0}\x1f{home}\x1f{member}"
            elif home != target:
                tracer.edge(tracer.line(owner), home, member)

    return __import__


def _arguments(
    name: "Any" = None,
    globals: "Any" = None,
    locals: "Any" = None,
    fromlist: "Any" = (),
    level: int = 0,
    *args: "Any",
    **kwargs: "Any",
) -> "tuple[Any, ...]":
    return name, globals, locals, fromlist, level


def _listed(members: "dict[str, Any]") -> bool:
    return type(members.get("__all__")) in (tuple, list)


def _absolute(name: str, scope: "dict[str, Any]", level: int) -> str:
    package = scope.get("__package__") or getattr(scope.get("__spec__"), "parent", None)
    if not package:
        package = scope.get("__name__", "")
        package = package if "__path__" in scope else package.rpartition(".")[0]
    base: str = package.rsplit(".", level - 1)[0]
    return base + "." + name if name else base
