"""Start as a spawned worker does, import the entries, and report."""

import _thread
import marshal
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_exit, _getframe, _getpid, _sleep = os._exit, sys._getframe, os.getpid, time.sleep
_LINGER_SECONDS = 10
_THREAD_SECONDS, _STALLED_LOOKS = 0.02, 250


def main(probe: "Any") -> None:
    settings = probe.settings
    # A real worker has loaded these before it sees the script.
    spawn: "Any" = __import__("multiprocessing.spawn").spawn
    if sys.platform != "win32":
        tracker = "resource_tracker" if sys.version_info[:2] >= (3, 8) else "semaphore_tracker"
        __import__("multiprocessing." + tracker)
    if settings["main"].get("init_main_from_path"):
        __import__("pkgutil")
    if settings["lean"]:
        exec(*marshal.loads(settings["lean"]))
    tracer = probe.tracer.Tracer(probe)
    stream, pid = tracer.stream, _getpid()
    probe.substitutes.run_prepared(probe, spawn.runpy)
    _refuse_processes(spawn, stream)
    _refuse_restarts(pid)
    stream.add("loaded", *sys.modules)
    tracer.reading("start", repr(time.time()))
    probe.watch.install(tracer)
    if settings["watch_files"]:
        probe.watch.watch_files(stream, settings["roots"][0])
    # As in a trial worker, it comes before the hooks, which must see who calls them.
    inspector = None
    if settings["inspection"]:
        inspector = probe.inspector.Inspector(probe, tracer)
    probe.hooks.install(probe, tracer)
    probe.hooks.as_builtin("__importweight__", lambda line: tracer.mark(line, _getframe(1)))
    if inspector and settings["inspection"]["is_parent"]:
        probe.set_up.stop_at_work(
            tracer, spawn.process.BaseProcess, lambda: _end_set_up(tracer, inspector, pid)
        )
    try:
        _run_script(tracer, spawn, settings)
        tracer.reading("phase", "entries")
        for module, name, required in settings["entries"]:
            _import_entry(stream, module, name, required)
        tracer.reading("phase", "work")
        for module, name in settings["inner_imports"]:
            __import__(module, {}, {}, [name] if name else [])
        _wait_for_threads(tracer)
    except BaseException as error:
        _report(stream, error)
        tracer.finish()
    else:
        tracer.finish()
        probe.lazy.describe(stream, probe.tracer.namespace)
        if settings["lean"]:
            probe.replayed.tell_of_waking(stream)
        elif _uses_lean_workers():
            probe.replayed.offer_lean_worker(stream, settings)
        if inspector:
            inspector.report()
        _import_as_parent(stream, settings["parent_imports"])
    _leave(stream, pid)


def _end_set_up(tracer: "Any", inspector: "Any", pid: int) -> None:
    tracer.finish()
    inspector.report()
    _leave(tracer.stream, pid)


def _refuse_processes(spawn: "Any", stream: "Any") -> None:
    """A worker that is still importing may not start processes, whatever the context."""
    spawn.process.current_process()._inheriting = True

    def start(self: "Any") -> None:
        frames = []
        frame: "Any" = _getframe(1)
        while frame is not None:
            frames += [frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name]
            frame = frame.f_back
        stream.send("refused", *frames)
        spawn._check_not_importing_main()

    spawn.process.BaseProcess.start = start


class RestartRefused(Exception):
    pass


def _refuse_restarts(pid: int) -> None:
    """A script that restarts itself would come back as the parent, and run its guarded block."""

    def refusing(plain: "Any") -> "Any":
        def execute(*args: "Any", **kwargs: "Any") -> None:
            if _getpid() == pid:
                raise RestartRefused
            plain(*args, **kwargs)

        return execute

    os.execv, os.execve = refusing(os.execv), refusing(os.execve)  # The others call these.


def _run_script(tracer: "Any", spawn: "Any", settings: "dict[str, Any]") -> None:
    data = {
        "name": "SpawnProcess-1",
        "sys_path": settings["path"],
        "sys_argv": settings["argv"],
        "dir": os.getcwd(),
        "orig_dir": os.getcwd(),
        "start_method": "spawn",
    }
    spawn.prepare(data)
    if not settings["main"]:
        return
    # runpy imports the packages around a module first, and they are not its statements.
    package = settings["main"].get("init_main_from_name", "").rpartition(".")[0]
    if package:
        __import__(package)
    running = tracer.begin("__mp_main__", _getframe())
    try:
        if settings["launcher"]:
            main = sys.modules["__main__"] = sys.modules["__mp_main__"] = type(sys)("__mp_main__")
            exec(compile(settings["launcher"], settings["roots"][1], "exec"), vars(main))
        else:
            spawn.prepare(settings["main"])
    finally:
        tracer.end(running, False, settings["argv"][0])


def _import_entry(stream: "Any", module: str, name: str, required: bool) -> None:
    stream.send("entry", module, name)
    if module != "__mp_main__":
        __import__(module, {}, {}, [name.partition(".")[0]] if name else [])
    value = sys.modules[module]
    for part in name.split(".") if name else ():
        value = getattr(value, part) if required else getattr(value, part, value)
    stream.send("entry", "", "")


def _wait_for_threads(tracer: "Any") -> None:
    """A thread that the script started may still be importing, and a worker pays for that too."""
    idle = stalled = position = 0
    while _thread._count() and idle < 2 and stalled < _STALLED_LOOKS:
        _sleep(_THREAD_SECONDS)
        idle = 0 if any(stack[1:] for stack in tracer.stacks) else idle + 1
        # A module that serves for ever must not hold us up.
        stalled = stalled + 1 if tracer.stream.position == position else 0
        position = tracer.stream.position


def _uses_lean_workers() -> bool:
    is_loaded = any(name.rpartition(".")[2] == "lean_workers" for name in list(sys.modules))
    return is_loaded and os.environ.get("LEAN_WORKERS") != "0"


def _report(stream: "Any", error: BaseException) -> None:
    frames = []
    step = error.__traceback__
    while step is not None:
        frames += [step.tb_frame.f_code.co_filename, step.tb_lineno, step.tb_frame.f_code.co_name]
        step = step.tb_next
    if isinstance(error, SyntaxError) and error.filename:
        frames += [error.filename, error.lineno or 0, "<module>"]
    try:
        text = str(getattr(error, "msg", None) or error)[:2000]
    except Exception:
        text = ""
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    stream.send("error", type(error).__name__, text, missing or "", *frames)


def _import_as_parent(stream: "Any", imports: "list[tuple[str, str]]") -> None:
    """Run the imports that an edit moved, now that all the rest has been imported."""
    for index, (module, name) in enumerate(imports):
        stream.send("moved", index)
        try:
            exec(f"from {module} import {name}" if name else "import " + module, {})
        except BaseException as error:
            _report(stream, error)
            return


def _leave(stream: "Any", pid: int) -> None:
    """End without atexit handlers, which may save things, and without waiting for threads."""
    if _getpid() == pid:
        stream.send("done")
        _sleep(_LINGER_SECONDS)  # While this process lives, its children can be found.
    _exit(0)
