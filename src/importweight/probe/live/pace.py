"""Time a DataLoader from both ends: a worker making batches, and its parent taking them."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_clock, _cpu = time.perf_counter, time.process_time
_thread_cpu = getattr(time, "thread_time", _cpu)
_REPORT_SECONDS = 0.2


class Stopwatch:
    """Sums of seconds, which are sent now and then with how many batches they cover."""

    def __init__(self, live: "Any", *label: object) -> None:
        self.live, self.label = live, label
        self.count = 0
        self.sums: "list[float]" = []
        self.sent = 0.0
        self.last: "Any" = None
        # Time in line for a CPU says how crowded this run was, and not what a batch takes.
        self.queued = getattr(live.meter, "queued_seconds", float)

    def add(self, *seconds: float) -> None:
        self.count += 1
        self.sums = [a + b for a, b in zip(self.sums or [0.0] * len(seconds), seconds)]  # noqa: B905
        if self.live.results or self.count < 20 or _clock() - self.sent > _REPORT_SECONDS:
            self.sent = _clock()
            self.live.events.send(*self.label, self.count, *self.sums)

    def own_clock(self) -> float:
        return _clock() - float(self.queued())


class BatchTimer(Stopwatch):
    """In a worker, from its second batch on: the first also pays for imports and cold files."""

    began = 0.0

    def begin(self) -> None:
        self.began = self.own_clock()

    def end(self) -> None:
        # The CPU time of a whole round includes the thread that sends the batch.
        last, self.last = self.last, _cpu()
        if self.began and last is not None:
            self.add(max(self.own_clock() - self.began, 0.0), self.last - last)


def install(live: "Any") -> None:
    if live.results != 1:
        live.after_loading(("torch.utils.data.dataloader",), _patch_iterator, live)


def _patch_iterator(module: "Any", live: "Any") -> None:
    def probed(self: "Any") -> "Any":
        factory = live.parent.iterated.get(id(self))
        if factory is None or not self._num_workers:
            return original(self)
        watch = factory.watch = factory.watch or Stopwatch(live, "steps", factory.number)
        last, watch.last = watch.last, None
        own, asked, spent = watch.own_clock(), _clock(), _thread_cpu()
        batch = original(self)
        receiving, now, cpu = _thread_cpu() - spent, _clock(), _cpu()
        # Each worker's first batch comes only when that worker has started.
        if last and getattr(self, "_num_yielded", 0) > self._num_workers:
            waiting = max(now - asked - receiving, 0.0)
            own_then, then, cpu_then = last
            watch.add(max(own - own_then, 0.0), receiving, waiting, now - then, cpu - cpu_then)
        watch.last = (watch.own_clock(), now, cpu)
        return batch

    original = live.wrap(module._BaseDataLoaderIter, "__next__", probed)
