"""Stop a job just before its first training step, and then try the loaders that never started."""

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_CHECKING_SECONDS = 5.0


class Loaders:
    """The DataLoaders of this process."""

    def __init__(self) -> None:
        self.made: "dict[int, tuple[Any, int, list[object]]]" = {}
        """By identity: a weak reference, a number that is never used again, and the callers."""
        self.count = 0
        self.has_batch = self.is_fetching = self.is_stopping = False


_loaders = Loaders()


def identity(loader: "Any") -> int:
    return _loaders.made[id(loader)][1] if id(loader) in _loaders.made else id(loader)


def made_at(loader: "Any") -> "list[object]":
    return _loaders.made[id(loader)][2] if id(loader) in _loaders.made else []


def keeps_its_workers(number: "Any") -> bool:
    """A loader that holds its own iterator does so between epochs, as that of ultralytics does."""
    for reference, each, _ in list(_loaders.made.values()):
        if each == number:
            iterator = sys.modules["torch.utils.data.dataloader"]._BaseDataLoaderIter
            held = getattr(reference(), "__dict__", {}).values()
            return any(isinstance(value, iterator) for value in held)
    return False


def is_stopping() -> bool:
    return _loaders.is_stopping


def install(job: "Any") -> None:
    job.live.after_loading(("torch.utils.data.dataloader",), _patch_loaders, job)
    job.live.after_loading(("torch.autograd",), _patch_gradients, job)


def stop(job: "Any") -> None:
    if job.member and job.member.is_trial:
        job.member.report_rank()
    if _loaders.is_stopping or (job.member and job.member.makes_results):
        return
    _loaders.is_stopping = True
    iterators: "list[Any]" = []  # An iterator that is dropped ends its workers.
    for reference, number, _ in list(_loaders.made.values()):
        loader = reference()
        if getattr(loader, "num_workers", 0) and not job.places.has_announced(number):
            # Some loaders wait for their workers as they start, so each has a thread.
            threading = __import__("threading")
            thread = threading.Thread(target=_start_workers, args=(loader, iterators))
            thread.start()
            while thread.is_alive() and not job.places.has_announced(number):
                thread.join(0.02)
    job.send("stopped")
    job.live.hold()


def _start_workers(loader: "Any", iterators: "list[Any]") -> None:
    iterators.append(iter(loader))
    # An `__iter__` that is a generator, as in ultralytics, does nothing until a batch is asked for.
    if type(iterators[-1]).__name__ == "generator":
        next(iterators[-1], None)


def _patch_loaders(module: "Any", job: "Any") -> None:
    def probed_init(loader: "Any", *args: "Any", **kwargs: "Any") -> None:
        if job.member and job.member.is_trial and not job.member.makes_results:
            job.member.report_rank()
        key = id(loader)
        reference = __import__("weakref").ref(loader, lambda _: _loaders.made.pop(key, None))
        _loaders.count += 1
        _loaders.made[key] = (reference, _loaders.count, job.live.frames())
        init(loader, *args, **kwargs)

    def probed_next(iterator: "Any") -> "Any":
        if not _loaders.is_fetching and _has_seen_enough(iterator):
            stop(job)
        was_fetching, _loaders.is_fetching = _loaders.is_fetching, True
        try:
            batch = take(iterator)
        finally:
            _loaders.is_fetching = was_fetching
        vars(iterator).setdefault("_importweight_began", time.monotonic())
        if not _loaders.has_batch:
            _loaders.has_batch = True
            _patch_models(sys.modules["torch"], job)
        return batch

    init = job.live.wrap(module.DataLoader, "__init__", probed_init)
    take = job.live.wrap(module._BaseDataLoaderIter, "__next__", probed_next)


def _has_seen_enough(iterator: "Any") -> bool:
    """A loop that comes back for a second batch may be training with another library.

    With gradients off it only checks the model, as Lightning does first, and may go on a while.
    """
    began = vars(iterator).get("_importweight_began")
    if began is None:
        return False
    is_long = time.monotonic() - began > _CHECKING_SECONDS
    return bool(is_long or sys.modules["torch"].is_grad_enabled())


def _patch_models(torch: "Any", job: "Any") -> None:
    """A model that is called on a batch, with gradients on, has begun a training step."""

    def probed(model: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        may_train = torch.is_grad_enabled() and not _loaders.is_fetching
        if may_train and any(each.requires_grad for each in model.parameters()):
            stop(job)
        return call(model, *args, **kwargs)

    call = job.live.wrap(torch.nn.Module, "__call__", probed)


def _patch_gradients(module: "Any", job: "Any") -> None:
    def probed(*args: "Any", **kwargs: "Any") -> "Any":
        stop(job)
        return original(*args, **kwargs)

    original = job.live.wrap(module, "backward", probed)
