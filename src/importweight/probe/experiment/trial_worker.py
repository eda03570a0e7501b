"""A trial worker: do a few of the place's tasks, keep their results back, and report what it saw.

Its ticket gives it lean_workers' orders, which are empty for a plain worker, and what to look for.
"""

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_clock, _sleep = time.perf_counter, time.sleep
_SEED = 20
_COMPARING_SECONDS = 1.0
_FEWEST_RESULTS = 2


class TrialWorker:
    is_trial = True

    def __init__(self, job: "Any", ticket: "dict[str, Any]") -> None:
        self.job, self.probe, self.ticket = job, job.probe, ticket
        kinds = job.probe.kinds
        self.kind = kinds.kind_named(ticket["kind"])
        self.makes_results = self.kind.role != kinds.PROCESS
        is_pool = self.kind.role == kinds.POOL
        self.conversation = job.probe.conversation.Conversation(job, ticket["place"], is_pool)
        self.main_thread = _thread.get_ident()
        self.finishing = _thread.allocate_lock()
        self.results: "list[Any]" = []
        self.sent: "set[str]" = set()
        self.roots: "list[tuple[str, Any]]" = []
        self.weight: "tuple[int, ...]" = ()
        self.boot_seconds = self.seconds = self.first_result_at = self.waited = 0.0
        self.progress_at = 0.0
        job.send("alive")
        self.skipper = self.take_orders()
        self.seed()
        self.tracer = self.probe.tracer.Tracer(self.probe)
        self.state = job.probe.state.StateProbe(job, self.tracer)
        self.observer = self.make_observer() if ticket["observe"] else None
        self.tracer.stream.add("loaded", *sys.modules)
        self.tracer.reading("start", repr(time.time()))
        self.probe.watch.install(self.tracer)
        self.unhook = self.probe.hooks.install(self.probe, self.tracer)
        if ticket["watch"]:
            self.state.watch(**ticket["watch"])

    def make_observer(self) -> "Any":
        """A library whose own function is all that a Process runs takes the place of a script."""
        is_process = self.kind.role == self.probe.kinds.PROCESS
        opened = self.ticket["runs"].partition(".")[0] if is_process else ""
        return self.job.probe.observer.Observer(self.job, self.tracer, opened)

    def take_orders(self) -> "Any":
        if not self.kind.imports_script:
            return None
        runtime = self.job.runtime
        runtime.obey(self.ticket["orders"])
        runtime.watch_tasks(self.sent.add)
        skipper = runtime.this_worker.get("skipper")
        if skipper:
            # What the work imports by itself is what this trial is to find out.
            skipper.before_loading = lambda name: None
        return skipper

    def seed(self) -> None:
        """A loader seeds its workers, but a pool does not."""
        live = self.job.live
        live.after_loading(("random", "numpy.random"), lambda module, _: module.seed(_SEED), None)
        live.after_loading(("torch",), lambda module, _: module.manual_seed(_SEED), None)
        live.apply_to_loaded()

    def import_script(self, spawn: "Any", prepare: "Any") -> None:
        if hasattr(sys.modules["__main__"], "__file__") and self.ticket["method"] == "forkserver":
            self.job.send("forked")
            self.job.live.hold()
        for name in ("_fixup_main_from_path", "_fixup_main_from_name"):
            self.trace_script(spawn, name)
        if self.ticket["edited"]:
            self.probe.substitutes.run_edited(self.ticket["edited"], spawn.runpy)
        sys.excepthook = self.report_error
        prepare()
        self.tracer.reading("phase", "entries")

    def trace_script(self, spawn: "Any", name: str) -> None:
        def probed(main: str) -> None:
            # runpy imports these first, and they are not the script's statements.
            __import__((name.endswith("name") and main.rpartition(".")[0]) or "pkgutil")
            running = self.tracer.begin("__mp_main__", sys._getframe())
            try:
                original(main)
            finally:
                self.tracer.end(running, False, main)

        original = self.job.live.wrap(spawn, name, probed)

    def run(self, process: "Any", bootstrap: "Any") -> None:
        self.boot_seconds = self.elapsed()
        self.tracer.reading("phase", "work")
        if self.observer:
            self.observer.inputs.is_starting = False
        self.roots += self.probe.contents.roots_of(process)
        self.progress_at = _clock()
        _thread.start_new_thread(self.finish_if_quiet, ())
        plain_run = process.run

        def run() -> None:
            try:
                plain_run()
            except Exception:
                self.report_error(*sys.exc_info())

        process.run = run
        bootstrap()
        self.finish()

    def elapsed(self) -> float:
        """Since the parent began to start this worker, without the time of our own looking."""
        return float(time.time() - self.ticket["began"] - self.state.seconds - self.waited)

    def has_task(self) -> bool:
        return bool(self.conversation.has_task())

    def next_task(self, source: "Any") -> bytes:
        began = _clock()
        task: "bytes | None" = self.conversation.next_task(source)
        self.waited += _clock() - began
        if task is None:
            self.finish()
        if not self.results:
            self.tracer.reading("phase", "entries")  # A task's function loads as it is unpickled.
        return task or b""

    def received(self, task: object) -> None:
        if not self.results:
            self.tracer.reading("phase", "work")
        if self.observer or not self.results:
            self.roots.append(("task", task))

    def keeps_back(self, message: object) -> bool:
        if self.kind.is_result(message):
            self.weigh()
            self.progress_at = _clock()
            self.results.append(self.job.probe.digests.describe_result(self, message))
            if self.has_enough():
                self.finish()
        return True

    def weigh(self) -> None:
        if not self.weight:
            self.weight, self.seconds = self.tracer.meter.read(), self.elapsed()
            self.first_result_at = _clock()

    def has_enough(self) -> bool:
        count, wanted = len(self.results), self.ticket["results"]
        if wanted:
            return bool(count >= wanted)
        is_late = _clock() - self.first_result_at > _COMPARING_SECONDS
        most = self.probe.settings["most_results"]
        return bool(count >= most or (is_late and count >= _FEWEST_RESULTS))

    def finish_if_quiet(self) -> None:
        """A plain process may never send anything, and a task may take hours."""
        while _clock() - self.progress_at < self.ticket["patience"]:
            _sleep(0.1)
        self.finish()

    def report_error(self, kind: "Any", error: "Any", traceback: "Any") -> None:
        text = "".join(__import__("traceback").format_exception(kind, error, traceback))
        self.job.send("threw", findings={"error": text[-20000:], "touched": self.touched()})
        self.job.live.hold()

    def report_rank(self) -> None:
        """It trains, or starts workers of its own."""
        self.job.send("rank")
        self.job.live.hold()

    def touched(self) -> "tuple[str, str, str] | None":
        """The skipped import or class that woke this worker."""
        postponed = self.skipper and self.skipper.touched
        return _entry(postponed) if postponed else None

    def finish(self) -> None:
        if self.finishing.acquire(False):
            sys.settrace(None)
            try:
                findings = self.report()
                self.job.send(
                    "finished", findings=findings, weight=self.weight, seconds=self.seconds
                )
            except Exception:
                self.job.send("broken", error=__import__("traceback").format_exc())
        self.job.live.hold()

    def report(self) -> "dict[str, Any]":
        self.weigh()
        self.unhook()
        self.tracer.finish()
        found: "dict[str, Any]" = {
            "boot_seconds": self.boot_seconds,
            "results": self.results,
            "sent": sorted(self.sent - {""}),
            "entries": self.entries(),
            "modules": list(sys.modules),
            "touched": self.touched(),
            "thread_libraries": self.tracer.meter.libraries(True),
            "variables": [name for name in self.ticket["variables"] if name in os.environ],
        }
        if self.observer:
            self.observer.stop()
        if self.ticket["watch"]:
            found["watched"] = self.state.report_watch()
        elif self.ticket["describe"]:
            # The standard library loads its parts at odd times, so they are compared as if held.
            self.job.probe.state.import_all(self.ticket["standard_modules"])
            found["state"] = self.state.describe()
        if self.observer:
            roots = self.roots + self.variables_in_use()
            found["observation"] = self.observer.report(roots, found.get("state", {}))
        if self.skipper and self.ticket["describe"] and not self.skipper.is_awake:
            found.update(self.try_waking())
        return found

    def entries(self) -> "list[dict[str, Any]]":
        found = []
        for record in self.probe.contents.describe(self.roots):
            if record[0] == "entry":
                _, role, module, name = record
                module = "__mp_main__" if module == "__main__" else module
                found.append({"module": module, "name": name, "role": role, "guessed": True})
        return found

    def variables_in_use(self) -> "list[tuple[str, Any]]":
        """What the worker's loop has made for itself, such as an environment to step."""
        found = []
        frame: "Any" = sys._current_frames()[self.main_thread]
        while frame is not None:
            if not frame.f_code.co_filename.startswith("<"):
                found += [("", value) for value in frame.f_locals.values()]
            frame = frame.f_back
        return found

    def try_waking(self) -> "dict[str, Any]":
        """Waking is the safety net, so prove that it gives what a plain worker has."""
        errors: "list[BaseException]" = []

        def wake() -> None:
            try:
                self.skipper.wake("all its imports for the trial")
            except BaseException as error:
                errors.append(error)

        # Any thread of the work's may wake it, and some imports succeed only in the main one.
        thread = __import__("threading").Thread(target=wake)
        thread.start()
        thread.join()
        for error in errors:
            postponed = self.skipper.postponed
            failed = next((each for each in postponed if not each.made), postponed[-1])
            return {"unwakeable": _entry(failed), "error": f"{type(error).__name__}: {error}"}
        # A pool may be sent another task at any time, so its workers do wake after some work.
        is_pool = self.kind.role == self.probe.kinds.POOL
        authors = ("own", "library") if is_pool else ("own",)
        return {"woken_state": self.state.describe(only=authors)}


def _entry(postponed: "Any") -> "tuple[str, str, str]":
    return postponed.holder["__name__"], postponed.module, postponed.name
