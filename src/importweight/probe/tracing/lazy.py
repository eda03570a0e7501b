"""What lazy packages, which import a name on its first use, hold by the end."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_Module, _Function = type(sys), type(lambda: None)


def describe(stream: "Any", namespace: "Any") -> None:
    modules = list(sys.modules.items())  # In the order in which they finished loading.
    order = {name: position for position, (name, _) in enumerate(modules)}
    for name, module in modules:
        members = namespace(module)
        if "__path__" not in members or (type(module) is _Module and "__getattr__" not in members):
            continue
        # Such a name, as scipy.stats is, needs no import of its own.
        offered = members.get("__all__")
        if "__getattr__" in members and type(offered) is list:
            paths = {f"{name}.{each}": each for each in offered if type(each) is str}
            stream.add("offered", *[p for p in paths if p in order or paths[p] not in members])
        for member, value in list(members.items()):
            home = home_of(value, namespace) or name
            if order.get(home, 0) > order[name] and home != f"{name}.{member}":
                stream.add("home", f"{name}.{member}", home)
    stream.flush()


def home_of(value: "Any", namespace: "Any") -> "str | None":
    """The module that defines `value`, found without running any code of the value's."""
    kind = type(value)
    if kind is _Function:
        home = value.__module__
    elif issubclass(kind, type):
        home = type.__dict__["__dict__"].__get__(value).get("__module__")
    else:
        home = namespace(value).get("__name__")
    return home if type(home) is str else None
