"""Try a real job without training: seed it, let one worker load, and keep its results back."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SEED = 20
_ALIKE = ("DataLoader", "Pool", "ProcessPoolExecutor")
_TASK_SECONDS = 0.5


class JobProbe:
    def __init__(self, live: "Any") -> None:
        self.live, self.probe = live, live.probe
        self.settings: "dict[str, Any]" = live.probe.settings["trial"]
        self.label = ""
        self.reader: "Any" = None
        self.digests: "list[int]" = []
        self.roots: "list[tuple[str, str]]" = []
        live.after_loading(("random", "numpy.random"), lambda module, _: module.seed(_SEED), None)
        live.after_loading(("torch",), lambda module, _: module.manual_seed(_SEED), None)
        live.after_loading(("multiprocessing.spawn",), self.patch_spawning, None)
        live.after_loading(("torch.utils.data.dataloader",), self.patch_loader, None)

    def patch_spawning(self, spawn: "Any", _: None) -> None:
        live = self.live

        def probed_data(*args: "Any", **kwargs: "Any") -> "Any":
            ticket = getattr(live.local, "ticket", None)
            is_spare = bool(ticket) and ticket[2] in _ALIKE and live.local.first_of is None  # type: ignore[index]
            return dict(data(*args, **kwargs), importweight_spare=is_spare)

        def probed_prepare(given: "Any") -> None:
            if live.worker and given.get("importweight_spare"):
                self.stand_by()
            elif live.worker and live.worker.tracer:
                self.label = os.getenv("LOCAL_RANK", "") + "-" + given["name"].replace(":", "-")
                self.prepare_worker(spawn)
            prepare(given)

        data = live.wrap(spawn, "get_preparation_data", probed_data)
        prepare = live.wrap(spawn, "prepare", probed_prepare)

    def prepare_worker(self, spawn: "Any") -> None:
        if self.probe.settings["substitutes"]:
            edited = {job["path"]: job["source"] for job in self.probe.settings["substitutes"]}
            self.probe.substitutes.run_edited(edited, spawn.runpy)
        if self.probe.settings["state"]["watch"]:
            self.reader = self.probe.state.StateReader(self.probe)
            self.reader.watch(self.live.worker.tracer)

    def stand_by(self) -> None:
        """Import nothing. The parent waits until its pipe is read, so read it."""
        self.live.worker.report("waiting")
        frame: "Any" = sys._getframe(1)
        while frame.f_code.co_name != "_main" or "from_parent" not in frame.f_locals:
            frame = frame.f_back
        while frame.f_locals["from_parent"].read(1 << 16):
            pass
        self.live.hold()

    def patch_loader(self, module: "Any", _: None) -> None:
        """A loader asks for more batches only as it gets them, so it must ask for all at once."""

        def probed(loader: "Any", *args: "Any", **kwargs: "Any") -> None:
            original(loader, *args, **kwargs)
            if getattr(loader, "prefetch_factor", None) and loader.num_workers:
                loader.prefetch_factor = self.settings["results"]

        original = self.live.wrap(module.DataLoader, "__init__", probed)

    def keep(self, result: "Any", kind: str) -> None:
        """Note a result in place of sending it."""
        failure = self.probe.contents.failure_in(result)
        if failure:
            self.live.fault("raised", *failure)
        self.digests.append(self.probe.digests.of_result(result))
        if len(self.digests) >= self.settings["results"] or kind == "Process":
            self.finish()

    def await_task(self, queue: "Any") -> None:
        if not getattr(queue, "_reader", queue).poll(_TASK_SECONDS):
            self.finish()

    def finish(self) -> None:
        if self.label:
            reader = self.reader or self.probe.state.StateReader(self.probe)
            reader.save(self.label, results=self.digests, roots=self.roots)
        self.live.events.send("held", 0)
        self.live.hold()
