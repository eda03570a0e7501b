"""In a parent: learn of all the loaders whose workers will be alive together.

The parent goes on until it asks for its first batch, since it may start more loaders before that.
At that point, those that it has made and not yet started are reported too.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_watched_iterators: "set[type]" = set()


def await_it(live: "Any", iterator: "Any") -> None:
    """`iterator` is starting its workers."""
    iterator_class = type(iterator)
    if not hasattr(iterator_class, "__next__"):
        return
    if iterator_class not in _watched_iterators:
        _watched_iterators.add(iterator_class)
        _patch_requests(iterator_class, live)
    if not live.parent.is_setting_up:
        live.parent.is_setting_up = True
        live.events.send("setting-up")
    live.probe.prelude.forbid_training(live)


def _patch_requests(iterator_class: type, live: "Any") -> None:
    def probed(self: "Any") -> "Any":
        if live.parent.is_setting_up:
            live.parent.is_setting_up = False
            live.events.send("request", *_describe_loaders(live.parent, self))
        return original(self)

    original = live.wrap(iterator_class, "__next__", probed)


def _describe_loaders(parent: "Any", iterator: "Any") -> "list[int]":
    """The number of each loader that still exists, and whether its workers outlive an epoch."""
    loaders = dict(parent.existing_loaders())
    endless = {type(each) for each in loaders.values() if _is_endless(each, iterator)}
    fields = []
    for number, loader in loaders.items():
        keeps_workers = getattr(loader, "persistent_workers", False) or type(loader) in endless
        fields += [number, int(bool(keeps_workers))]
    return fields


def _is_endless(loader: "Any", iterator: "Any") -> bool:
    """A subclass that holds on to one iterator for all epochs, as ultralytics' and timm's do.

    torch's and torchdata's own classes keep theirs in `_iterator`, for `persistent_workers`.
    """
    attributes = getattr(loader, "__dict__", {}).items()
    return any(value is iterator and name != "_iterator" for name, value in attributes)
