"""In a worker of a job that is being tried: find out which part to play, and hook its messages.

One of the job's own workers waits until its place has been tried, and then works as a lean one.
A trial worker is in `trial_worker`. Both get their tasks through a `Conversation`.
"""

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LOKY = ("loky.backend.", "joblib.externals.loky.backend.")
_STEP_SECONDS = 1.5


class OwnWorker:
    """One that the job itself started."""

    is_trial = False

    def __init__(self, job: "Any", ticket: "dict[str, Any]") -> None:
        self.job, self.place = job, ticket["place"]
        self.kind = job.probe.kinds.kind_named(ticket["kind"])
        self.makes_results = self.kind.role != job.probe.kinds.PROCESS
        self.is_first = ticket["number"] == 1
        orders = job.read("released-" + self.place)
        is_loader = self.kind.role == job.probe.kinds.LOADER
        if is_loader and not self.is_first:
            # Most jobs begin to train on the first batch, and then never need this worker.
            job.read("answered-" + self.place)
            time.sleep(_STEP_SECONDS)
        if self.kind.imports_script:
            job.runtime.obey(orders)
        # The first trial worker took these from the job's queue, and the job awaits their results.
        taken = self.is_first and not is_loader and job.has("tasks-" + self.place)
        self.waiting: "list[bytes]" = job.read("tasks-" + self.place)["taken"] if taken else []

    def next_task(self, source: "Any") -> "bytes | None":
        return self.waiting.pop(0) if self.waiting else None

    def has_task(self) -> bool:
        return bool(self.waiting)

    def received(self, task: object) -> None:
        pass

    def keeps_back(self, message: object) -> bool:
        if self.is_first and not self.job.has("answered-" + self.place):
            self.job.write("answered-" + self.place, None)
        return False

    def run(self, process: "Any", bootstrap: "Any") -> "Any":
        return bootstrap()


def install(job: "Any") -> None:
    live = job.live
    for patch, names in (
        (_patch_spawning, (*live.in_families("spawn"), *[each + "spawn" for each in _LOKY])),
        (_patch_bootstrap, live.in_families("process")),
        (_patch_queues, (*live.in_families("queues"), *[each + "queues" for each in _LOKY])),
        (_patch_pipes, live.in_families("connection")),
        (_patch_billiard, ("billiard.pool",)),
    ):
        live.after_loading(names, patch, job)


def _patch_spawning(module: "Any", job: "Any") -> None:
    def probed(data: "Any", *args: "Any", **kwargs: "Any") -> None:
        ticket = data.get("importweight_trial")
        if ticket is None:
            prepare(data, *args, **kwargs)
        elif "number" in ticket:
            job.member = OwnWorker(job, ticket)
            prepare(data, *args, **kwargs)
        else:
            job.member = job.probe.trial_worker.TrialWorker(job, ticket)
            job.member.import_script(module, lambda: prepare(data, *args, **kwargs))

    prepare = job.live.wrap(module, "prepare", probed)


def _patch_bootstrap(module: "Any", job: "Any") -> None:
    def probed(process: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        if job.member is None:
            return original(process, *args, **kwargs)
        return job.member.run(process, lambda: original(process, *args, **kwargs))

    original = job.live.wrap(module.BaseProcess, "_bootstrap", probed)


def _patch_queues(module: "Any", job: "Any") -> None:
    for name in ("Queue", "JoinableQueue", "SimpleQueue", "_SimpleQueue"):
        owner = vars(module).get(name)
        if owner and "put" in vars(owner):
            _watch_sending(job, owner, "put")
        if owner and "get" in vars(owner):
            _watch_receiving(job, owner, "get", module)
    finish = module.JoinableQueue.task_done if hasattr(module, "JoinableQueue") else None
    if finish:  # The task is done for the job only when one of its own workers has done it.
        module.JoinableQueue.task_done = lambda queue: _is_trial(job) or finish(queue)


def _is_trial(job: "Any") -> bool:
    return bool(job.member and job.member.is_trial)


def _patch_pipes(module: "Any", job: "Any") -> None:
    def probed_poll(*args: "Any", **kwargs: "Any") -> "Any":
        return bool(job.member and job.member.has_task()) or poll(*args, **kwargs)

    _watch_sending(job, module._ConnectionBase, "send")
    _watch_receiving(job, module._ConnectionBase, "recv", module)
    poll = job.live.wrap(module._ConnectionBase, "poll", probed_poll)


def _patch_billiard(module: "Any", job: "Any") -> None:
    """Its workers read their tasks past the queue's `get`."""

    def probed(worker: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        wait = worker.wait_for_job
        if job.member:
            worker.wait_for_job = lambda: _receive(job, worker.inq, module, wait)
        return loop(worker, *args, **kwargs)

    loop = job.live.wrap(module.Worker, "workloop", probed)


def _is_its_loop(job: "Any", caller: "Any") -> bool:
    """Whether `caller` is the code that takes this worker's tasks and sends its results."""
    if job.member is None:
        return False
    if job.member.kind.loops:
        return caller.f_code.co_name in job.member.kind.loops
    if caller.f_code.co_name.endswith("_nowait"):
        caller = caller.f_back
    package = str(caller.f_globals.get("__name__")).partition(".")[0]
    return package not in (*job.live.families, "logging", "importlib")


def _watch_sending(job: "Any", owner: "Any", name: str) -> None:
    def probed(self: "Any", obj: "Any", *args: "Any", **kwargs: "Any") -> None:
        if not (_is_its_loop(job, sys._getframe(1)) and job.member.keeps_back(obj)):
            original(self, obj, *args, **kwargs)

    original = job.live.wrap(owner, name, probed)


def _watch_receiving(job: "Any", owner: "Any", name: str, module: "Any") -> None:
    def probed(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        if _is_its_loop(job, sys._getframe(1)):
            return _receive(job, self, module, lambda: original(self, *args, **kwargs))
        return original(self, *args, **kwargs)

    original = job.live.wrap(owner, name, probed)


def _receive(job: "Any", source: "Any", module: "Any", plainly: "Any") -> "Any":
    data = job.member.next_task(source)
    if data is None:
        return plainly()
    family = module.__name__.partition(".")[0]
    reduction = sys.modules.get(family + ".reduction") or sys.modules["multiprocessing.reduction"]
    task = reduction.ForkingPickler.loads(data)
    job.member.received(task)
    return task
