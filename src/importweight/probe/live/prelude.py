"""Let the workers that come before training do their work, and still allow no training step."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def purpose_of(live: "Any", kind: "Any") -> str:
    """Why workers that start now must not end the run: `preparing` or `checking`. Else empty."""
    if kind.role == live.probe.kinds.LOADER:
        live.has_loader = live.has_loader or not _is_checking(live)
        return "checking" if _is_checking(live) else ""
    is_early = kind.role == live.probe.kinds.POOL and not live.has_loader and not live.worker
    return "preparing" if is_early and live.probe.user_modules.may_make_a_loader(live) else ""


def forbid_training(live: "Any") -> None:
    """The parent now goes on, so stop at a gradient, or at a batch that it makes itself."""
    if live.results == 1 and not live.forbids_training:
        live.forbids_training = True
        live.after_loading(("torch.autograd",), _patch_gradients, live)
        live.after_loading(("torch.utils.data.dataloader",), _patch_batches, live)
        live.apply_to_loaded()


def _is_checking(live: "Any") -> bool:
    """Lightning tries the validation loader before it starts the training loader."""
    return any(name.endswith("run_sanity_check") for name in live.frames()[2::3])


def _stop(live: "Any") -> None:
    if live.worker:
        live.worker.report("waiting")
    live.events.send("training")
    live.hold()


def _patch_gradients(module: "Any", live: "Any") -> None:
    def watch(name: str) -> None:
        def probed(*args: "Any", **kwargs: "Any") -> "Any":
            makes_a_batch = live.worker and live.worker.is_loader
            if not (makes_a_batch or _is_checking(live)):
                _stop(live)
            return original(*args, **kwargs)

        original = live.wrap(module, name, probed)

    watch("backward")
    watch("grad")


def _patch_batches(module: "Any", live: "Any") -> None:
    def probed(self: "Any") -> "Any":
        if not (self._num_workers or live.worker or _is_checking(live)):
            _stop(live)
        return original(self)

    original = live.wrap(module._BaseDataLoaderIter, "__next__", probed)
