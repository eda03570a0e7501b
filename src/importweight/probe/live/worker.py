"""In a worker: trace its imports by phase, weigh it, and hold it before a result."""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_getframe, _now = sys._getframe, time.time
_SAMPLE_SECONDS = 1.0
_SAMPLE_GROWTH = 1.2  # So that a short job, too, has readings from all over its results.


class WatchedWorker:
    def __init__(self, live: "Any", ticket: "Any", forked: bool) -> None:
        self.live, self.events = live, live.events
        parent, serial, name, traced, purpose, self.family = ticket
        kinds = live.probe.kinds
        self.kind = kinds.kind_named(name)
        self.is_loader = self.kind.role == kinds.LOADER
        self.is_plain = self.kind.role == kinds.PROCESS
        self.serves = name in live.probe.servers.SERVERS
        self.most_results = 0 if purpose else live.results
        if purpose:
            live.probe.prelude.forbid_training(live)
        is_timed = self.is_loader and live.results != 1 and not purpose
        self.timer = live.probe.pace.BatchTimer(live, "batches") if is_timed else None
        self.forked = forked
        self.inherited = live.meter.read()[0]
        self.state = "starting"
        self.results = 0
        self.sampled, self.sampled_results = 0.0, 0
        self.file_watch: "Any" = None
        self.has_parents_globals = forked and live.parent.has_introduced
        self.keeps_back = False
        self.tracer: "Any" = None
        self.events.send("worker", parent, serial, int(traced))
        if forked:
            has_script = hasattr(sys.modules["__main__"], "__file__")
            self.events.send("inherited", self.inherited, int(has_script))
        if traced and self.kind.role != kinds.RANK:
            self.tracer = live.probe.tracer.Tracer(live.probe)
            if not forked:
                self.tracer.stream.add("loaded", *sys.modules)
            self.tracer.reading("start", repr(_now()))
            live.probe.watch.install(self.tracer)
            self.unhook = live.probe.hooks.install(live.probe, self.tracer)

    def phase(self, name: str) -> None:
        if self.tracer:
            self.tracer.reading("phase", name)

    def report(self, state: str) -> None:
        meter = self.live.meter
        private, commit, shared = whole = meter.read()
        copied = 0
        if self.forked:
            private = meter.read_forked()[0]
            # Copying a page makes it private, and leaves the resident size as it was.
            copied = max(private - max(whole[0] - self.inherited, 0), 0)
        self.state, self.sampled, self.sampled_results = state, _now(), self.results
        weight = (private, commit, shared, copied)
        self.events.send("state", state, self.sampled, *weight, self.results)

    def stop_tracing(self) -> None:
        if self.file_watch:
            self.file_watch.stop()
        tracer, self.tracer = self.tracer, None
        if tracer:
            self.unhook()
            if self.forked:  # Only now, since touching the names copies their pages.
                tracer.stream.add("loaded", *sys.modules)
            tracer.finish()
            if not self.forked:
                self.live.probe.lazy.describe(tracer.stream, self.live.probe.tracer.namespace)

    def retire(self) -> None:
        """It starts processes of its own, so it is a rank."""
        self.stop_tracing()
        self.live.worker = None

    def boot(self, process: "Any") -> None:
        self.phase("work")
        self.live.probe.hooks.is_before_first_task = self.is_loader
        if not self.serves:
            roots = self.live.probe.contents.roots_of(process)
            # The target of a loader's or a pool's worker is the library's loop, and not its work.
            self.describe([root for root in roots if root[0] != "target" or not self.kind.loops])
            self.report("busy")
            if self.forked and self.tracer:
                self.file_watch = self.live.probe.shared_files.SharedFileWatch(self.live)
        if self.serves or self.is_plain or self.kind.role == self.live.probe.kinds.POOL:
            process.run = self.watching_its_end(process.run)

    def begin_serving(self, app: "tuple[str, ...]") -> None:
        """Its app is loaded. In the default run it takes no request and no task."""
        if app:
            self.events.add("entry", "entry", *app)
        self.report("serving")
        self.stop_tracing()
        if self.most_results == 1:
            self.live.hold()

    def report_globals(self) -> None:
        if not self.has_parents_globals:
            self.events.add("globals", *self.live.probe.user_modules.filled_globals(self.live))

    def describe(self, roots: "Any") -> None:
        for fields in self.live.probe.contents.describe(roots):
            self.events.add(*fields)

    def watching_its_end(self, run: "Any") -> "Any":
        def probed() -> None:
            try:
                run()
            except Exception as error:
                self.report_globals()
                self.live.fault("raised", type(error).__name__, traceback())
                raise
            if self.keeps_back:
                self.live.fault("sender-gone", "", "")
            if self.is_plain and self.live.worker is self and not self.results:
                self.deliver(None, False)

        return probed

    def is_its_loop(self, caller: "Any") -> bool:
        if not self.is_plain:
            return caller.f_code.co_name in self.kind.loops
        if caller.f_code.co_name.endswith("_nowait"):
            caller = caller.f_back
        home = caller.f_globals.get("__name__", "")
        return self.state != "starting" and not home.startswith((self.family + ".", "logging"))

    def receive(self, get: "Any", args: "Any", kwargs: "Any") -> "Any":
        self.live.probe.hooks.is_before_first_task = False
        if self.state != "waiting":
            self.phase("entries")  # A task's function is imported as it is unpickled.
            self.report("waiting")
        task = get(*args, **kwargs)
        self.phase("work")
        self.describe([("task", task)])
        self.report("busy")
        return task

    def deliver(self, result: "Any", may_keep_back: bool = True) -> bool:
        """False if the result is not to be sent."""
        live = self.live
        if self.keeps_back:
            return False
        self.results += 1
        if self.timer:
            self.timer.end()
        last = self.results == self.most_results
        if self.results == 1:
            self.report_first(result, last, may_keep_back)
        elif self.is_reading_due():
            self.report("held" if last else "running")
        if last and not self.keeps_back:
            live.hold()
        if self.keeps_back:
            return False
        if self.most_results and live.probe.settings["files"] == "keep-from-training":
            # With this result the job can take a training step, and what it writes then must stay.
            live.probe.journal.Journal(live.probe.directory).stop()
        return True

    def is_reading_due(self) -> bool:
        """A job that runs to its end must not be slowed by a reading at every result."""
        if self.most_results or self.results >= self.sampled_results * _SAMPLE_GROWTH:
            return True
        return _now() - self.sampled > _SAMPLE_SECONDS

    def report_first(self, result: "Any", is_last: bool, may_keep_back: bool) -> None:
        live = self.live
        self.report("running")
        self.stop_tracing()
        self.report_globals()
        if sys.platform == "linux":
            self.events.add("cpus", *os.sched_getaffinity(0))
        size, tensors, shared = live.probe.contents.weigh(result)
        if self.kind.has_own_pickler:
            tensors = shared = 0
        self.events.send("result", size, tensors, shared, tensors and live.descriptor_limit())
        if not is_last:
            return
        # The parent will never see this result, so what it would have met is looked for here.
        failure = live.probe.contents.failure_in(result)
        if failure:
            live.fault("raised", *failure)
        elif not self.kind.has_own_pickler:
            live.probe.payload.try_result(live, result, self.family)
        # A sender must outlive its tensors. Whether it would shows only if it goes on.
        self.keeps_back = may_keep_back and self.is_plain and _mortal(tensors)
        self.events.send("held", int(self.keeps_back))


def _mortal(tensors: int) -> bool:
    sharing = sys.modules.get("torch.multiprocessing")
    if not (tensors and sharing):
        return False
    return sys.platform == "win32" or bool(sharing.get_sharing_strategy() == "file_descriptor")


def traceback() -> str:
    return str(__import__("traceback").format_exc()[-20000:])


def install(live: "Any") -> None:
    loky = ("loky.backend.", "joblib.externals.loky.backend.")
    for patch, names in (
        (_patch_spawning, (*live.in_families("spawn"), *[each + "spawn" for each in loky])),
        (_patch_main, live.in_families("spawn")),
        (_patch_bootstrap, live.in_families("process")),
        (_patch_queues, (*live.in_families("queues"), *[each + "queues" for each in loky])),
        (_patch_pipes, live.in_families("connection")),
        (_patch_billiard_pool, live.in_families("pool")),
    ):
        live.after_loading(names, patch, live)


def begin(live: "Any", ticket: "Any", forked: bool) -> None:
    if forked:
        live.greet(forked=True)
    live.worker = WatchedWorker(live, ticket, forked)


def _patch_spawning(module: "Any", live: "Any") -> None:
    def probed_prepare(data: "Any", *args: "Any", **kwargs: "Any") -> None:
        if data.get("importweight"):
            begin(live, data["importweight"], live.greeted != live.getpid())
        prepare(data, *args, **kwargs)
        if live.worker:
            live.worker.phase("entries")

    def watch(name: str) -> None:
        def probed(main: str) -> None:
            tracer = live.worker and live.worker.tracer
            if not tracer:
                return original(main)  # type: ignore[no-any-return]
            # runpy imports these first, and they are not the script's statements.
            __import__((name.endswith("name") and main.rpartition(".")[0]) or "pkgutil")
            running = tracer.begin("__mp_main__", _getframe())
            try:
                original(main)
            finally:
                tracer.end(running, False, main)

        original = live.wrap(module, name, probed)

    prepare = live.wrap(module, "prepare", probed_prepare)
    watch("_fixup_main_from_path")
    watch("_fixup_main_from_name")


def _patch_main(module: "Any", live: "Any") -> None:
    def probed(*args: "Any") -> "Any":
        try:
            return original(*args)
        except BaseException as error:
            if live.worker and not isinstance(error, EOFError):
                live.fault("unstarted", type(error).__name__, traceback())
            raise

    original = live.wrap(module, "_main", probed)


def _patch_bootstrap(module: "Any", live: "Any") -> None:
    def probed(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        ticket = getattr(live.local, "ticket", None)
        if ticket:
            live.local.ticket = live.local.first_of = None
            begin(live, ticket, True)
        worker = live.worker
        if worker is None:
            return original(self, *args, **kwargs)
        worker.boot(self)
        status = original(self, *args, **kwargs)
        if live.worker is worker:
            worker.report("ended")
            worker.stop_tracing()
        live.events.send("exit")
        return status

    original = live.wrap(module.BaseProcess, "_bootstrap", probed)


def _patch_billiard_pool(module: "Any", live: "Any") -> None:
    """Its workers read tasks past the queue's `get`, and end without returning."""

    def probed_loop(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        worker, wait = live.worker, self.wait_for_job
        if worker and not worker.serves:
            self.wait_for_job = lambda: wait() if worker.results else worker.receive(wait, (), {})
        return loop(self, *args, **kwargs)

    def probed_exit(self: "Any", pid: int, status: "Any", *args: "Any") -> "Any":
        if status in (None, 0, module.EX_RECYCLE):
            live.events.send("exit")
        return leave(self, pid, status, *args)

    loop = live.wrap(module.Worker, "workloop", probed_loop)
    leave = live.wrap(module.Worker, "_do_exit", probed_exit)


def _patch_queues(module: "Any", live: "Any") -> None:
    for name in ("Queue", "JoinableQueue", "SimpleQueue", "_SimpleQueue"):
        owner = vars(module).get(name)
        if owner and "put" in vars(owner):
            _watch_sending(live, owner, "put")
        if owner and "get" in vars(owner):
            _watch_receiving(live, owner, "get")


def _patch_pipes(module: "Any", live: "Any") -> None:
    _watch_sending(live, module._ConnectionBase, "send")
    _watch_receiving(live, module._ConnectionBase, "recv")


def _watch_sending(live: "Any", owner: "Any", name: str) -> None:
    def probed(self: "Any", obj: "Any", *args: "Any", **kwargs: "Any") -> None:
        worker = live.worker
        is_result = worker and worker.is_its_loop(_getframe(1)) and worker.kind.is_result(obj)
        if not is_result or worker.deliver(obj):
            original(self, obj, *args, **kwargs)
        elif hasattr(self, "_unfinished_tasks"):
            self._unfinished_tasks.release()  # So that join() waits, as it would have.

    original = live.wrap(owner, name, probed)


def _watch_receiving(live: "Any", owner: "Any", name: str) -> None:
    def probed(*args: "Any", **kwargs: "Any") -> "Any":
        worker = live.worker
        if worker and not worker.results and worker.is_its_loop(_getframe(1)):
            return worker.receive(original, args, kwargs)
        if worker and worker.timer and worker.is_its_loop(_getframe(1)):
            task = original(*args, **kwargs)
            worker.timer.begin()
            return task
        return original(*args, **kwargs)

    original = live.wrap(owner, name, probed)
