"""Note which imports reach outside their own text: to a file, a variable, a folder or C code.

With another answer, such an import may do what the trial has not seen. Opening a file and listing
a folder are seen from Python 3.8 on.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_Function, _TABLES = type(lambda: None), (dict, list, set)
_HOME = os.path.expanduser("~")
_SCRIPT = "__mp_main__"
_READS_A_VARIABLE = vars(type(os.environ))["__getitem__"].__code__
_SET_A_VARIABLE = [
    getattr(type(os.environ), name).__code__ for name in ("__setitem__", "__delitem__", "pop")
]


class Inputs:
    def __init__(self, tracer: "Any", names: "Any", authors: "Any") -> None:
        self.tracer, self.names, self.authors = tracer, names, authors
        self.files: "set[str]" = set()
        self.variables: "set[str]" = set()
        self.setters: "dict[str, set[str]]" = {}
        """By variable, the modules that set or removed it."""
        self.movers: "set[str]" = set()  # They changed the current folder.
        self.c_functions: "set[str]" = set()
        self.system_functions: "set[str]" = set()
        """The names of those C functions that are not from a library with a path of its own."""
        self.job_files: "dict[str, set[str]]" = {}
        """By path, the modules that made it, or opened it in the project."""
        self.is_starting = True
        """True until the worker has unpickled its work, which counts as the script's doing."""
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self.note_event)

    def note_event(self, event: str, arguments: "Any") -> None:
        if event == "os.chdir":
            self.note(self.movers, sys._getframe(1))
        if event in ("open", "os.listdir", "os.scandir"):
            is_ours = type(arguments[0]) is int or str(arguments[0]).startswith("/proc/")
            if not is_ours:
                self.note(self.files, sys._getframe(1))
        if event in ("open", "os.mkdir") and type(arguments[0]) is not int:
            path = os.path.abspath(os.fsdecode(arguments[0]))
            is_opened = event == "open"
            # The parent has made a library's caches already, so a new file is this worker's own.
            is_made = (not is_opened or arguments[2] & os.O_CREAT) and not os.path.exists(path)
            if is_made or (is_opened and self.is_the_projects(path)):
                self.note(self.job_files.setdefault(path, set()), sys._getframe(1))

    def is_the_projects(self, path: str) -> bool:
        """A project may hold its environment, or be a home folder with every library's settings."""
        is_elsewhere = path.startswith(os.path.join(sys.prefix, "")) or (
            os.path.dirname(path).startswith(os.path.join(_HOME, "."))
        )
        return bool(self.authors.is_in_project(path)) and not is_elsewhere

    def users_of_job_files(self) -> "list[str]":
        """A file that is gone again was only scratch, and a traceback reads the job's sources."""
        modules = map(self.names.members_of, list(sys.modules.values()))
        sources = {os.path.abspath(str(each.get("__file__"))) for each in modules}
        paths = filter(os.path.exists, self.job_files.keys() - sources)
        return sorted({module for path in paths for module in self.job_files[path]})

    def note_call(self, frame: "Any") -> bool:
        """True if this function of the standard library reaches outside, as it may do again."""
        if frame.f_code.co_name == "__getitem__" and frame.f_globals.get("__name__") == "ctypes":
            self.note(self.c_functions, frame)
            library, name = [frame.f_locals[each] for each in frame.f_code.co_varnames[:2]]
            if not os.path.dirname(str(vars(library).get("_name"))):
                self.system_functions.add(name)
            return True
        if frame.f_code is _READS_A_VARIABLE:
            self.note(self.variables, frame)
            return True
        if frame.f_code in _SET_A_VARIABLE:
            if frame.f_locals["self"] is os.environ:
                self.note(self.setters.setdefault(str(frame.f_locals["key"]), set()), frame)
            return True
        asks_about_a_file = "stat" in frame.f_code.co_names
        if asks_about_a_file:
            self.note(self.files, frame)
        return bool(asks_about_a_file)

    def note(self, askers: "set[str]", frame: "Any") -> None:
        """What importlib or torch asks on its own behalf says nothing about the module."""
        while frame is not None and self.only_passes_it_on(frame):
            frame = frame.f_back
        if frame is None or self.authors.of(frame.f_globals) == self.names.COMMON:
            return
        importing = self.tracer.stack()[-1].name
        if importing or self.is_starting:
            askers.add(importing or _SCRIPT)

    def could_write(self, code: "Any", scope: "dict[str, Any]", uses: "list[Any]") -> "list[str]":
        """The keys that a module's body could change on any branch, itself or by a call.

        A library's function may only read the tables that it names, so its own are trusted.
        """
        names, found = self.names, []
        is_library = self.authors.of(scope) == names.LIBRARY
        trusted = _package_of(scope["__name__"]) if is_library else ""
        assigned = {name for step, name, _ in names.steps_of(code) if step == "STORE_ATTR"}
        for text in names.texts_in(code) if "modules" in code.co_names else ():
            looked_up = names.members_of(sys.modules.get(text))
            uses = [*uses, *names.loose_uses(code.co_names, looked_up)]
        for module in self.imported_by_name(code) if "setattr" in code.co_names else ():
            if _package_of(module) != trusted:
                found += [f"{module}:{name}" for name in names.members_of(sys.modules.get(module))]
        for use in uses:
            value, key = use.members.get(use.name), f"{use.members.get('__name__')}:{use.name}"
            if use.name in assigned:
                found.append(key)
            elif type(value) is _Function or issubclass(type(value), _TABLES):
                named = self.tables_of(value) if type(value) is _Function else [key]
                found += [each for each in named if _package_of(each) != trusted]
        return found

    def imported_by_name(self, code: "Any") -> "list[str]":
        """The texts that it hands straight to `import_module`."""
        steps = self.names.steps_of(code)
        after = [steps[at + 1] for at, step in enumerate(steps) if step[1] == "import_module"]
        return [text for step, text, _ in after if step == "LOAD_CONST" and type(text) is str]

    def tables_of(self, function: "Any") -> "list[str]":
        """The globals that it sets, and the tables that it names."""
        scope, found = function.__globals__, []
        for step, name, _ in self.names.steps_of(function.__code__):
            is_table = step == "LOAD_GLOBAL" and issubclass(type(scope.get(name)), _TABLES)
            if is_table or step == "STORE_GLOBAL":
                found.append(f"{scope.get('__name__')}:{name}")
        return found

    def only_passes_it_on(self, frame: "Any") -> bool:
        file = frame.f_code.co_filename
        if file.startswith("<frozen importlib._bootstrap_external"):
            return False
        is_the_probes = file.startswith("<frozen importlib")  # Such as its stand-in for `open`.
        return bool(is_the_probes or self.names.is_standard(frame.f_globals))


def _package_of(key: str) -> str:
    return key.partition(":")[0].partition(".")[0]
