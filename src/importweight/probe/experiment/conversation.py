"""The tasks of a place's trial workers. The first finds them, and the others get the same ones."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_clock = time.monotonic
_MOST_SAMPLES = 1000
_LISTING_SECONDS = 0.5
_TASK_SECONDS = 0.5
_MOST_TAKEN_BYTES = 1 << 20  # More would show in the worker's weight.


def spread(count: int) -> "list[int]":
    """The numbers below `count`, so that the first few come from all over: 0, the last, halves."""
    order, step = dict.fromkeys([0, count - 1] if count else []), count
    while step > 1:
        step = (step + 1) // 2
        order.update(dict.fromkeys(range(0, count, step)))
    return list(order)


def batches_to_try(job: "Any", loader: "Any", kind: "Any") -> "dict[str, Any]":
    """A loader asks for only two batches ahead, so take others from its sampler."""
    batches, stride, deadline = [], 1, _clock() + _LISTING_SECONDS
    for number, batch in enumerate(loader._index_sampler):
        if number % stride == 0:
            batches.append(batch)
        if len(batches) > 2 * _MOST_SAMPLES:
            batches, stride = batches[::2], stride * 2
        is_endless = number > _MOST_SAMPLES and not hasattr(loader.dataset, "__len__")
        if is_endless or _clock() > deadline:
            break
    most = job.probe.settings["most_results"]
    chosen = [batches[at] for at in spread(len(batches))[:most]]
    dumps = __import__("pickle").dumps
    tasks = [dumps(kind.task_for(number, batch)) for number, batch in enumerate(chosen)]
    return {"taken": tasks, "order": list(range(len(tasks)))}


class Conversation:
    def __init__(self, job: "Any", place: str, is_pool: bool) -> None:
        self.job, self.name, self.is_pool = job, "tasks-" + place, is_pool
        self.is_recorded = job.has(self.name)
        recorded = job.read(self.name) if self.is_recorded else {"taken": [], "order": []}
        self.taken: "list[bytes]" = recorded["taken"]
        self.order: "list[int]" = recorded["order"]
        self.done = 0

    def has_task(self) -> bool:
        return self.done < len(self.order)

    def next_task(self, source: "Any") -> "bytes | None":
        """None when there are no more."""
        if not (self.has_task() or self.is_recorded):
            self.take_from(source)
        if not self.has_task():
            return None
        self.done += 1
        return self.taken[self.order[self.done - 1]]

    def take_from(self, source: "Any") -> None:
        """The job's own workers are not reading, so the queue's lock is not needed."""
        reader, before, size = getattr(source, "_reader", source), len(self.taken), 0
        wait = _TASK_SECONDS
        while reader.poll(wait):
            self.taken.append(reader.recv_bytes())
            size += len(self.taken[-1])
            if hasattr(source, "_sem"):  # A queue of limited size has room again.
                source._sem.release()
            # A pool's tasks stand alone, so they can be sampled. Other messages have an order.
            if not self.is_pool or len(self.taken) >= _MOST_SAMPLES or size > _MOST_TAKEN_BYTES:
                break
            wait = _TASK_SECONDS / 10
        new = [before + at for at in spread(len(self.taken) - before)]
        # A pool that is closed sends its workers None, which is no task.
        goodbye = self.is_pool and __import__("pickle").dumps(None)[-2:]
        self.order += [
            at for at in new if len(self.taken[at]) > 8 or self.taken[at][-2:] != goodbye
        ]
        self.job.write(self.name, {"taken": self.taken, "order": self.order})
