"""The user's own modules in this process: what their globals hold, and what their code names."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_Function, _Module = type(lambda: None), type(sys)
_SCRIPT = "__mp_main__"
_CONTAINERS = (dict, list, set)
_MOST_NAMES = 50000


def filled_globals(live: "Any") -> "list[str]":
    """As `module:name`, those that hold anything but None or an empty dict, list or set."""
    found = []
    for module, namespace in _namespaces(live):
        for name, value in list(namespace.items()):
            # A large project has too many names to send, so beyond the script only containers go.
            is_wanted = module == _SCRIPT or issubclass(type(value), _CONTAINERS)
            if is_wanted and not _is_blank(value):
                found.append(f"{module}:{name}")
    return found[:_MOST_NAMES]


def may_make_a_loader(live: "Any") -> bool:
    """Whether their code names a loader's class, or something of a library's that makes loaders."""
    rows = [each for each in live.probe.kinds.KINDS if each.loader_class]
    homes = [each.loader_class.replace(":", ".") for each in rows]
    exported = [each.runtime + "." + each.loader_class.partition(":")[2] for each in rows]
    loaders = tuple(filter(None, (_resolve(live, path) for path in homes)))
    for _, namespace in _namespaces(live):
        for path in _paths_named(namespace.get("__file__")):
            # The import may stand in a function that has not yet run.
            if path in homes or path in exported:
                return True
            if loaders and _leads_to(live, _resolve(live, path, namespace), loaders):
                return True
    return False


def _namespaces(live: "Any") -> "Iterator[tuple[str, dict[str, Any]]]":
    yield _SCRIPT, _script_globals()
    roots = tuple(live.probe.settings["roots"])
    for name, module in list(sys.modules.items()):
        namespace = live.probe.tracer.namespace(module)
        file = namespace.get("__file__")
        is_users = type(file) is str and file.startswith(roots) and "site-packages" not in file
        if is_users and name not in ("__main__", _SCRIPT):
            yield name, namespace


def _script_globals() -> "dict[str, Any]":
    """A worker's functions keep the globals that the script ran in. Its module is a copy."""
    script: "dict[str, Any]" = getattr(sys.modules.get("__main__"), "__dict__", {})
    for value in list(script.values()):
        for each in list(vars(value).values()) if type(value) is type else [value]:
            if type(each) is _Function and each.__globals__.get("__name__") == _SCRIPT:
                return each.__globals__
    return script


def _is_blank(value: object) -> bool:
    """Asks the built-in class, so that none of the user's code runs."""
    for container in _CONTAINERS:
        if issubclass(type(value), container):
            return container.__len__(value) == 0  # type: ignore[arg-type]
    return value is None


def _paths_named(file: "str | None") -> "set[str]":
    """What a file imports, and each dotted name in it, as written and with aliases spelled out.

    Only the name as written still leads anywhere once a library has replaced its own module, as
    transformers does.
    """
    ast = __import__("_ast")  # It is built in, and `ast` is not.
    try:
        with open(file or "", "rb") as source:
            nodes = [compile(source.read(), "<source>", "exec", ast.PyCF_ONLY_AST, True)]
    except (OSError, SyntaxError, ValueError, RecursionError, Warning):
        return set()
    aliases, used = {}, set()
    for node in nodes:
        if isinstance(node, ast.Import):
            aliases.update({each.asname: each.name for each in node.names if each.asname})
        elif isinstance(node, ast.ImportFrom) and not node.level:
            for each in node.names:
                aliases[each.asname or each.name] = f"{node.module}.{each.name}"
        used.add(_dotted(ast, node))
        for value in vars(node).values():
            items = value if type(value) is list else [value]
            nodes += [each for each in items if isinstance(each, ast.AST)]
    parted = (path.partition(".") for path in used if path)
    return {
        *filter(None, used),
        *aliases.values(),
        *(aliases.get(root, root) + dot + rest for root, dot, rest in parted),
    }


def _dotted(ast: "Any", node: "Any") -> str:
    if isinstance(node, ast.Attribute):
        owner = _dotted(ast, node.value)
        return f"{owner}.{node.attr}" if owner else ""
    return str(node.id) if isinstance(node, ast.Name) else ""


def _resolve(live: "Any", path: str, namespace: "dict[str, Any] | None" = None) -> "Any":
    """What a dotted name stands for, among what is loaded. It imports nothing."""
    root, *rest = path.split(".")
    value = (namespace or {}).get(root, sys.modules.get(root))
    for name in rest:
        value = live.probe.tracer.namespace(value).get(name)
    return value


def _leads_to(live: "Any", value: "Any", loaders: "tuple[type, ...]") -> bool:
    """A trainer makes its loaders out of the user's sight, but its module imports their class."""
    if not issubclass(type(value), (type, _Function)):
        return False
    home = live.probe.tracer.namespace(sys.modules.get(value.__module__))
    classes = (each for each in (value, *home.values()) if issubclass(type(each), type))
    return any(base in loaders for each in classes for base in each.__mro__)
