"""The two import hooks, which between them see every way of importing a module."""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_getframe = sys._getframe
_Module, _Function = type(sys), type(lambda: None)
_RECURSION_FACTOR = 1.6  # The hooks add frames to every level of a chain of imports.


def install(probe: "Any", tracer: "Any") -> "Any":
    """Returns a function that takes the hooks out again."""
    bootstrap: "Any" = sys.modules["_frozen_importlib"]
    plain_load, plain_import = bootstrap._find_and_load, builtins.__import__
    load = bootstrap._find_and_load = _load_hook(tracer, plain_load)
    hook = builtins.__import__ = _import_hook(tracer, plain_import, probe.tracer.namespace)
    builtins.__importweight__ = tracer.mark  # type: ignore[attr-defined]
    sys.setrecursionlimit(int(sys.getrecursionlimit() * _RECURSION_FACTOR))

    def remove() -> None:
        if bootstrap._find_and_load is load:
            bootstrap._find_and_load = plain_load
        if builtins.__import__ is hook:
            builtins.__import__ = plain_import

    return remove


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


def _import_hook(tracer: "Any", original: "Any", namespace: "Any") -> "Any":
    """Sees import statements, whether or not they load anything."""
    local = tracer.local

    def __import__(*args: "Any", **kwargs: "Any") -> "Any":
        # A large stack runs this 50,000 times, so the usual way through it calls little.
        try:
            owner = local.stack[-1]
        except AttributeError:
            owner = tracer.stack()[-1]
        try:
            caller = _getframe(1)
        except ValueError:
            return original(*args, **kwargs)
        frame = owner.frame or tracer.frame_of(owner, caller)
        name, scope, _, names, level = args if len(args) == 5 else _arguments(*args, **kwargs)
        if type(name) is not str:
            return original(*args, **kwargs)
        outer, seen = owner.importing, owner.seen
        if caller is frame:
            site: object = (name, frame.f_lasti)
            owner.importing = name
        else:
            site = (name, id(caller.f_code), caller.f_lasti, frame and frame.f_lasti)
            if site in seen:
                return original(*args, **kwargs)
            owner.importing = None
        is_new = site not in seen
        seen.add(site)
        try:
            module = original(*args, **kwargs)
        except BaseException as error:
            if error.__traceback__ is not None:
                error.__traceback__ = error.__traceback__.tb_next
            raise
        finally:
            owner.importing = outer
        if not is_new:
            return module
        target = _absolute(name, scope, level) if level else name
        # No line of a library is ever deferred, so its first edge to a module is enough.
        if not (owner.installed and caller is frame and target in seen):
            seen.add(target)
            tracer.edge(frame.f_lineno or 0 if frame else 0, target)
        if names and type(names) in (tuple, list):
            members = module.__dict__ if type(module) is _Module else None
            if members is None or "__getattr__" in members or "__path__" in members:
                record_names(frame.f_lineno or 0 if frame else 0, target, module, names)
        return module

    def record_names(line: int, target: str, module: "Any", names: "Any") -> None:
        members = namespace(module)
        lazy = type(module) is not _Module or "__getattr__" in members
        for member in members.get("__all__", ()) if "*" in names and _listed(members) else names:
            if type(member) is not str:
                continue
            value = members.get(member)
            if target + "." + member in sys.modules and issubclass(type(value), _Module):
                tracer.edge(line, target + "." + member, member)
            elif lazy:
                # A lazy package caches the name, so only its first user imports anything.
                home = _home(value, namespace)
                if home is None:
                    tracer.edge(line, target, member, "lazy")
                elif home != target:
                    tracer.edge(line, home, member)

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


def _home(value: "Any", namespace: "Any") -> "str | None":
    """The module that defines `value`, found without running any code of the value's."""
    kind = type(value)
    if kind is _Function:
        home = value.__module__
    elif issubclass(kind, type):
        home = type.__dict__["__dict__"].__get__(value).get("__module__")
    else:
        home = namespace(value).get("__name__")
    return home if type(home) is str else None
