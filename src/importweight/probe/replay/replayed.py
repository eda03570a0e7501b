"""In a replay of a project with lean workers: would its worker be lean, and would it stay so?"""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def offer_lean_worker(stream: "Any", settings: "dict[str, Any]") -> None:
    """This plain worker has imported what a parent would, so it can judge as a parent does."""
    name = next(each for each in sys.modules if each.rpartition(".")[2] == "lean_workers")
    runtime: "Any" = sys.modules[name]
    if not hasattr(runtime, "groups_of"):  # The first version, or another module of that name.
        return
    try:
        group, reason = _group_for(runtime, settings)
        reason = reason or (group and group.why_outdated(settings["argv"][0]))
        orders = group and group.orders(0, with_skips=not reason)
    except Exception as error:
        orders, reason = None, f"{runtime.CHOICES} cannot be read ({error!r})"
    if reason:
        stream.send("outdated", reason)
    if orders:
        variables = {"file": runtime.__file__, "family": "multiprocessing", "handle": None}
        stream.send("lean", marshal.dumps((runtime.BEGIN, dict(variables, orders=orders))).hex())


def _group_for(runtime: "Any", settings: "dict[str, Any]") -> "tuple[Any, str]":
    """Of the groups that are sent the entries, the one that skips least. Else the reason."""
    groups = runtime.groups_of(runtime.script_name() or os.path.basename(settings["argv"][0]))
    groups = [group for group in groups if group.tried["kind"] != "other"]
    sent = set()
    for value in _entries(settings["surely_sent"]):
        sent.add(runtime.sent_name(str(value.__module__), value.__qualname__))
    tried = {name for group in groups for name in group.sent}
    untried = sorted(sent - tried - {""})
    if groups and untried:
        return None, f"workers that are sent {untried[0]} were not tried"
    fitting = [group for group in groups if group.sent & sent] or groups
    return min(fitting, key=lambda group: len(group.skip), default=None), ""


def _entries(named: "list[tuple[str, str]]") -> "list[Any]":
    """The classes and functions of those names."""
    found = []
    for module, name in named:
        value: "Any" = sys.modules.get(module)
        for part in name.split("."):
            value = getattr(value, part, None)
        if issubclass(type(value), type) or type(value) is type(_entries):
            found.append(value)
    return found


def tell_of_waking(stream: "Any") -> None:
    """Say why, if this lean worker has woken."""
    skipper = sys.modules["lean_workers"].this_worker.get("skipper")
    if skipper and skipper.is_awake:
        stream.send("outdated", "a worker now needs " + skipper.cause + ", which it skips")
