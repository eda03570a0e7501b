"""Lean workers, version 2. Made by `importweight lean --write`.

This file is the same in every project, so do not edit it: the project's choices are in
lean_workers.ini beside it. It needs only the standard library, on Python 3.6 or newer.
LEAN_WORKERS=0 in the environment turns it off. It rewrites no code.

In a process that starts workers, it patches:
- `sys.meta_path`, with a finder that finds nothing. It notes who imports each module,
  and notices when workers are wanted;
- `reduction.dump` of multiprocessing, multiprocess and billiard, which sends a new
  worker its work.

In a worker with fewer threads, an audit hook notices when another program is started,
which is to have all of its own.

In a worker that skips imports, it patches:
- `builtins.__import__`, which answers a listed import with a stand-in;
- `builtins.__build_class__`, so that a class whose base is a stand-in waits too;
- importlib's `_find_and_load`, and the `__getattr__` of packages with skipped parts, to
  notice when a skipped module is wanted after all;
- `ForkingPickler.loads`, to notice a task that was not tried;
- the audit hooks, to notice a pickle that names a skipped class, or carries new code.
Such a worker "wakes" if it needs anything that it skipped: it then makes all its
skipped imports, in their first order, and goes on as a plain worker.

SPDX-License-Identifier: MIT
Copyright (c) the importweight contributors
"""

import builtins
import contextlib
import io
import operator
import os
import sys
import threading
import weakref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 2
CHOICES = "lean_workers.ini"
SCRIPT = "__mp_main__"  # The name of the script's module in a worker.
FAMILIES = ("multiprocessing", "multiprocess", "billiard")
_IN_EVERY_JOB = ("torch", "numpy", *FAMILIES)
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
TOP_LEVEL = "<module>"
SHAPE = (
    "<shape>"  # The top level without its constants' values and its plain functions.
)

_HERE = os.path.abspath(__file__)
# Windows keeps the standard library's native modules in a folder of their own.
_STANDARD = (
    os.path.join(os.path.dirname(os.__file__), ""),
    os.path.join(sys.base_exec_prefix, "DLLs", ""),
)
_LARGE_ARRAY = 4 << 20
# A smaller memmap is copied like any array, so that its file may change as workers run.
_LARGE_MEMMAP = 256 << 20
_MOST_ARRAYS = 100
_CHUNK = 1 << 20
_STARTS_A_PROGRAM = (
    "subprocess.Popen",
    "os.system",
    "os.posix_spawn",
    "os.spawn",
    "os.exec",
)
_LOADS_A_LIBRARY = ("import", "ctypes.dlopen")
_Module = type(sys)
_said: "set[str]" = set()


def _say(text: str) -> None:
    # A worker's task may be collecting what goes to `sys.stderr` for its result.
    stream = sys.__stderr__ if this_worker else sys.stderr
    if text not in _said and stream is not None:
        _said.add(text)
        stream.write("lean_workers: " + text + "\n")
        stream.flush()


def _members(module: "Any") -> "dict[str, Any]":
    """A module's globals, read without running any code of a lazy module's."""
    if not issubclass(type(module), _Module):
        return {}
    return vars(_Module)["__dict__"].__get__(module) or {}


def _is_library(file: str) -> bool:
    is_installed = "site-packages" in file or "dist-packages" in file
    return is_installed or file.startswith((*_STANDARD, "<"))


def _is_standard(file: str) -> bool:
    return file.startswith(_STANDARD) and "-packages" not in file


def sent_name(module: str, name: str) -> str:
    """How the choices name a class or function. Empty for one that every job sends."""
    if module in ("__main__", SCRIPT):
        return "__main__." + name
    if _is_of_python(module) or module.partition(".")[0] in _IN_EVERY_JOB:
        return ""
    return module + "." + name


def _is_of_python(module: str) -> bool:
    file = _members(sys.modules.get(module)).get("__file__")
    return not file or _is_standard(file)


def loaded_packages() -> "list[str]":
    """Those outside the standard library."""
    return [m for m in list(sys.modules) if "." not in m and not _is_of_python(m)]


# --- The project's choices, and whether they still hold ---


def read_choices(text: str) -> "dict[str, dict[str, str]]":
    parser = __import__("configparser").ConfigParser(
        interpolation=None, delimiters=("=",), inline_comment_prefixes=("#",)
    )
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def rows(text: str) -> "list[str]":
    return [" ".join(row.split()) for row in text.splitlines() if row.strip()]


def is_on(choices: "dict[str, dict[str, str]]", cure: str) -> bool:
    """Anything but a plain yes turns a cure off."""
    return choices.get("cures", {}).get(cure, "on").lower() in (
        "on",
        "yes",
        "true",
        "1",
    )


def checksum(*parts: str) -> str:
    data = "\n".join(parts).encode("utf-8", "replace")
    return "{:08x}".format(__import__("zlib").crc32(data))


def outline(data: bytes) -> "dict[str, list[str]]":
    """The code of a file's top level and of each function, as words.

    Every Python spells them alike. What a worker never runs is left out.
    """
    ast = __import__("ast")
    with __import__("warnings").catch_warnings():
        __import__("warnings").simplefilter("ignore")  # The job has shown them already.
        body = [each for each in ast.parse(data).body if not _imports_us(each)]
    found = _words(body, with_values=True)
    rest = [s for s in body if not isinstance(s, ast.FunctionDef) or s.decorator_list]
    found[SHAPE] = _words(rest, with_values=False).get(TOP_LEVEL, [])
    return found


def _words(body: "list[Any]", with_values: bool) -> "dict[str, list[str]]":
    ast = __import__("ast")
    found: dict[str, list[str]] = {}
    constants = ("Num", "Str", "Bytes", "NameConstant", "Constant")
    # Each node goes with the function that it is part of, and the classes around it.
    pending = [(node, TOP_LEVEL, "") for node in reversed(body)]
    while pending:
        node, owner, classes = pending.pop()
        words = found.setdefault(owner, [])
        if not isinstance(node, ast.AST):
            words.extend(node.split(".") if type(node) is str else [ascii(node)])
            continue
        kind, fields = type(node).__name__, dict(ast.iter_fields(node))
        if not fields.get("is_lazy"):  # Only Python 3.15 has that field.
            fields.pop("is_lazy", None)
        if kind in constants and not with_values:
            words.append(":")
            continue
        if kind not in constants and kind != "Index":
            words.append(":" + kind)
        if kind == "If" and _is_main_test(node.test):
            del fields["body"]
        elif kind == "ClassDef":
            classes += node.name + "."
        elif kind.endswith("FunctionDef") and owner == TOP_LEVEL:
            inside = reversed(fields.pop("body"))
            pending += [(each, classes + node.name, "") for each in inside]
        for value in reversed(list(fields.values())):
            items = reversed(value) if type(value) is list else [value]
            pending += [(each, owner, classes) for each in items if each is not None]
    return found


def text_fingerprint(data: bytes) -> str:
    return checksum(*data.decode("latin-1").splitlines())


def import_fingerprint(code: "dict[str, list[str]]", at_import: "list[str]") -> str:
    """Of the parts of an outline that run when the file is imported."""
    return checksum(*[word for part in at_import for word in code.get(part, ())])


def work_fingerprint(
    code: "dict[str, list[str]]", unsafe: "set[str]", parents: "list[str]"
) -> str:
    """Of where the `unsafe` names stand, outside the functions that only `parents` run."""
    parts = [] if parents == ["*"] else sorted(set(code).difference(parents))
    uses = [(part, sorted(unsafe.intersection(code[part]))) for part in parts]
    return checksum(*[" ".join([part, *names]) for part, names in uses if names])


def _imports_us(statement: "Any") -> bool:
    """True for the line that `--write` adds after the trial."""
    is_block = type(statement).__name__ in ("If", "With")
    if is_block and len(statement.body + getattr(statement, "orelse", [])) == 1:
        statement = statement.body[0]
    names = [getattr(each, "name", each) for each in getattr(statement, "names", ())]
    return names == ["lean_workers"]


def _is_main_test(test: "Any") -> bool:
    if type(test).__name__ != "Compare" or type(test.ops[0]).__name__ != "Eq":
        return False
    is_of_name = getattr(test.left, "id", "") == "__name__"
    return is_of_name and "__main__" in vars(test.comparators[0]).values()


def script_name() -> str:
    """The file that was run, as the choices name it."""
    path = _members(sys.modules["__main__"]).get("__file__") or ""
    if os.path.basename(path).startswith("__main__."):  # A package, or a launcher.
        path = os.path.dirname(os.path.abspath(path))
    name = os.path.basename(path)
    return name[: -len(".exe")] if name.lower().endswith(".exe") else name


def read_import(row: str, script: str) -> "tuple[str, str, str]":
    """`data: from a import b` as the module that holds it, `a` and `b`."""
    holder, _, statement = row.partition(": ")
    words = statement.split()
    name = words[3] if words[0] == "from" else ""
    return SCRIPT if holder == script else holder, words[1], name


class WorkerGroup:
    """Workers that were tried together: the choices for them, and what was tried."""

    def __init__(self, choices: "dict[str, dict[str, str]]", name: str) -> None:
        self.chosen, self.tried = choices[name], choices["tried " + name]
        self.script = self.tried["script"]
        self.sent = set(self.tried.get("sent", "").split())
        self.cures = [
            c for c in self.chosen.get("cures", "").split() if is_on(choices, c)
        ]
        self.skip = (
            rows(self.chosen.get("skip", "")) if is_on(choices, "imports") else []
        )
        self.keep = rows(choices.get("keep", {}).get("imports", ""))

    def orders(self, workers: int, with_skips: bool = True) -> "dict[str, Any]":
        """What a new worker is told. `workers` start together, or 0 if unknown."""
        orders: dict[str, Any] = dict.fromkeys(self.cures, True)
        if "threads" in orders:
            orders["threads"] = self.threads(workers or int(self.tried["workers"]))
        if self.skip and with_skips:
            orders["skip"] = self.loads()
            orders["unloaded"] = self.tried.get("unloaded", "").split()
            orders["sent"] = sorted(self.sent)
        return orders

    def loads(self) -> "dict[tuple[str, str, str], list[str]]":
        """Each import to skip, with the modules behind it that must load all the same."""
        loads = dict(row.split(": ") for row in rows(self.tried.get("load", "")))
        return {
            read_import(row, self.script): loads.get(str(number), "").split()
            for number, row in enumerate(self.skip, 1)
        }

    def threads(self, workers: int) -> int:
        if self.tried["kind"] == "loader":  # torch gives its own pool one thread too.
            return 1
        affinity = getattr(os, "sched_getaffinity", None)
        cpus = len(affinity(0)) if affinity else os.cpu_count() or 1
        return max(cpus // max(workers, 1), 1)

    def why_outdated(self, script_path: str) -> str:
        """Why the trial no longer vouches for the skipped imports. Empty if it does."""
        if not self.skip:
            return ""
        if checksum(*self.skip, *self.keep) != self.tried["lists"]:
            return "the imports in " + CHOICES + " have been edited"
        for row in rows(self.tried.get("versions", "")):
            package, distribution, version = row.split()
            if _has_other_version(package, distribution, version):
                return distribution + " is no longer version " + version
        for row in rows(self.tried.get("files", "")):
            module = row.split()[0]
            path = script_path if module == "__main__" else _source_of(module)
            change = _change_in(path, row, self.tried.get("unsafe", ""))
            if change:
                return change.format(_short_name(path) or module)
        return self.other_imports()

    def other_imports(self) -> str:
        """The parent has run all that workers skip. Did that import what it did in the trial?

        A variable, a file or a new install may have made it load a plugin, or do without one.
        """
        loads = self.loads()
        for (holder, module, _), behind in loads.items():
            # A holder that was looked for and is not there has failed to load.
            if holder in sys.modules or holder in _importers:
                for name in (module, *behind):
                    if name not in sys.modules:
                        return name + " is no longer imported"
        for package in self.tried.get("missing", "").split():
            if _is_installed(package):
                return package + " can now be imported"
        skipped = self.tried.get("unloaded", "").split()
        skipped += [module for _, module, _ in loads]
        known = self.tried.get("packages", "").split()
        # The parts of an installed library change only with its version. Any other may gain one.
        watched = {row.split()[0] for row in rows(self.tried.get("files", ""))}
        parts = [m for m in list(sys.modules) if m.rpartition(".")[0] in watched]
        for name in sorted({*loaded_packages(), *parts}.difference(known)):
            for importer in _importers.get(name, ()):
                if importer in skipped:
                    return importer + " now imports " + name
        return ""


def _short_name(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.basename(folder) + "/" + name if name == "__init__.py" else name


def _is_installed(package: str) -> bool:
    spec = __import__("importlib.machinery").machinery.PathFinder.find_spec(package)
    # A mere folder, such as one of logs, has no location.
    return bool(spec and spec.has_location and not _is_standard(spec.origin))


def _has_other_version(package: str, distribution: str, version: str) -> bool:
    members = _members(sys.modules.get(package))
    home = next(iter(members.get("__path__") or ()), members.get("__file__"))
    if not home:
        return False  # This machine's job does without it.
    folder = os.path.dirname(home)
    if folder not in _listings:
        _listings[folder] = [os.path.splitext(name) for name in os.listdir(folder)]

    def plain(name: str) -> str:
        return name.lower().replace("-", "_").replace(".", "_")

    # What follows a plus names a build of the same release, such as torch's +cpu.
    installed = [
        stem.split("-")[1].partition("+")[0]
        for stem, ending in _listings[folder]
        if ending in (".dist-info", ".egg-info") and "-" in stem
        if plain(stem.partition("-")[0]) == plain(distribution)
    ]
    return version.partition("+")[0] not in (
        installed or [str(members.get("__version__"))]
    )


_listings: "dict[str, list[tuple[str, str]]]" = {}
_changes: "dict[tuple[object, ...], str]" = {}


def _source_of(module: str) -> str:
    loaded = _members(sys.modules.get(module)).get("__file__")
    stems = [os.path.join(folder, *module.split(".")) for folder in map(str, sys.path)]
    files = [stem + end for stem in stems for end in (os.sep + "__init__.py", ".py")]
    return loaded or next(filter(os.path.isfile, files), "")


def _change_in(path: str, row: str, unsafe: str) -> str:
    """Each worker reads the file anew, so it is looked at for each."""
    try:
        status = os.stat(path)
        key = (path, row, status.st_size, status.st_mtime_ns)
        if key not in _changes:
            with open(path, "rb") as file:
                _changes[key] = _compare(file.read(), row, set(unsafe.split()))
    except (OSError, SyntaxError, ValueError):
        return "{} cannot be read"
    return _changes[key]


def _compare(data: bytes, row: str, unsafe: "set[str]") -> str:
    """A row has three fingerprints, then the parts that run at import, then the parent's."""
    head, at_import, parents = (part.split() for part in row.split("|"))
    _, text, imported, worked = head
    if text_fingerprint(data) == text:
        return ""
    code = outline(data)
    if import_fingerprint(code, at_import) != imported:
        return "the top level of {} has changed, or a function that it calls"
    if work_fingerprint(code, unsafe, parents) != worked:
        return "the work in {} may now use something that is skipped"
    return ""


def groups_of(script: str) -> "list[WorkerGroup]":
    with open(os.path.join(os.path.dirname(_HERE), CHOICES), "rb") as file:
        choices = read_choices(file.read().decode("utf-8-sig"))
    groups = [
        WorkerGroup(choices, name) for name in choices if "tried " + name in choices
    ]
    return [g for g in groups if os.path.normcase(g.script) == os.path.normcase(script)]


def choose_group(
    groups: "list[WorkerGroup]", runs: str, place: str, sent: "set[str]"
) -> "WorkerGroup | None":
    """A loader is known by what it sends. A pool's tasks come later, so by its place."""
    fitting = [
        group
        for group in groups
        if group.tried["runs"] == runs and sent <= group.sent
        if group.tried["kind"] == "loader" or group.tried["place"] == place
    ]
    return min(fitting, key=lambda group: len(group.sent), default=None)


# --- In the parent: sending a worker its work ---


def what_runs(process: "Any") -> str:
    target = getattr(process, "_target", None) or process
    named = target if hasattr(target, "__qualname__") else type(target)
    return str(named.__module__).replace(SCRIPT, "__main__") + "." + named.__qualname__


_stacks: "dict[str, list[object]]" = {}
_pools: "weakref.WeakKeyDictionary[Any, tuple[str, int]]" = weakref.WeakKeyDictionary()


def place_of(process: "Any") -> "tuple[str, int]":
    """Where the user's code is starting `process`, and its pool's size if it has one.

    A place is a function and a count, as in `train.py main 2` for the second line of
    `main` to start workers. It stays the same when lines are added.
    """
    target = getattr(process, "_target", None)
    arguments = getattr(process, "_args", None) or [getattr(target, "inq", None)]
    # A pool adds workers from other lines and threads. They all get its one task queue.
    is_queue = "_reader" in getattr(arguments[0], "__dict__", ())
    queue = arguments[0] if is_queue else process
    if queue in _pools:
        return _pools[queue]
    function, stack, size = "", [], 0
    frame: Any = sys._getframe(1)
    while frame is not None:
        file = frame.f_code.co_filename
        if not (_is_library(file) or file == _HERE):
            name = os.path.basename(file).lower()
            function = function or name + " " + frame.f_code.co_name
            stack.append((file, frame.f_lineno))
        elif not (stack or size):
            owner = getattr(frame.f_locals.get("self"), "__dict__", {})
            sizes = [owner.get("_max_workers"), owner.get("_processes")]
            size = next((each for each in sizes if type(each) is int), 0)
        frame = frame.f_back
    known = _stacks.setdefault(function, [])
    if stack not in known:
        known.append(stack)
    _pools[queue] = (f"{function} {known.index(stack) + 1}".strip(), size)
    return _pools[queue]


class _Call:
    """Unpickling this evaluates `code` in the worker, with these variables."""

    def __init__(self, code: str, **variables: "Any") -> None:
        self.code, self.variables = code, variables

    def __reduce__(self) -> "Any":
        return eval, (self.code, dict(self.variables))


_IN_WORKER = "__import__('lean_workers')."
BEGIN = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("lean_workers", file)
module = sys.modules["lean_workers"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
module.begin(family, orders, handle)
"""


class Parcel:
    """A process that has been pickled for its worker, with large arrays left in files.

    Those files have no name, or Windows deletes them when they close, so they go with
    the job however it ends.
    """

    def __init__(self, reduction: "Any", process: "Any", shares: bool) -> None:
        self.reduction = reduction
        self.popen = reduction.context.get_spawning_popen()
        self.sent: set[str] = set()
        self.arrays: list[tuple[int, bool]] = []
        """The bytes of each array that is in a file, and whether it can be written."""
        # The parent does not wait for the worker, so what it sent must outlive the call.
        self.kept = vars(self.popen).setdefault("_lean_workers", [])
        self.bytes = io.BytesIO()
        pickler = self.make_pickler()
        numpy = sys.modules.get("numpy")
        if shares and hasattr(numpy, "memmap"):
            for kind in (vars(numpy)["ndarray"], vars(numpy)["memmap"]):
                # A job that has its own way to send them keeps that.
                pickler.dispatch_table.setdefault(kind, self.reduce_array)
        pickler.dump(process)

    def make_pickler(self) -> "Any":
        # The older hook is called for every number and string too, and so is slower.
        is_new = sys.version_info >= (3, 8)
        hook = "reducer_override" if is_new else "persistent_id"
        kinds: dict[type, bool] = {}

        base = self.reduction.ForkingPickler
        # The job may have put a hook of its own there.
        plain = getattr(base, hook, None)

        def note(pickler: "Any", value: "Any") -> "Any":
            kind = type(value)
            if kind not in kinds:
                kinds[kind] = self.note_kind(kind)
            if kinds[kind]:
                self.kept.append(value)
            elif kind is type(note) or issubclass(kind, type):
                self.sent.add(sent_name(str(value.__module__), value.__qualname__))
            if type(plain) is type(note):
                return plain(pickler, value)
            return NotImplemented if is_new else None

        return type(base.__name__, (base,), {hook: note})(self.bytes, None)

    def note_kind(self, kind: type) -> bool:
        """True if its objects stand for something of the system's, such as a lock."""
        self.sent.add(sent_name(str(kind.__module__), kind.__qualname__))
        package, _, part = str(kind.__module__).partition(".")
        if package == "torch":
            return part == "storage" or kind.__name__.endswith("Storage")
        return package in FAMILIES and part == "synchronize"

    def reduce_array(self, array: "Any") -> "Any":
        # Pickle turns the bytes of a foreign order around, and objects need pickling.
        is_plain = array.dtype.isnative and not array.dtype.hasobject
        if (
            is_plain
            and array.nbytes >= _LARGE_ARRAY
            and len(self.arrays) < _most_arrays()
        ):
            with contextlib.suppress(OSError):  # With a full disk it travels as a copy.
                file, offset = _own_file(array) or (_file_with(array), 0)
                self.arrays.append((array.nbytes, array.flags.writeable))
                is_fortran = array.flags.f_contiguous and not array.flags.c_contiguous
                layout = (array.shape, array.dtype, "F" if is_fortran else "C")
                where = (self.handle(file), offset, array.nbytes)
                details = (where, layout, type(array), array.flags.writeable)
                return _Call(_IN_WORKER + "map_array(*a)", a=details).__reduce__()
        return array.__reduce_ex__(self.reduction.pickle.DEFAULT_PROTOCOL)

    def handle(self, file: "Any") -> "Any":
        """What lets the worker open `file`."""
        self.kept.append(file)
        if sys.platform == "win32":
            handle = __import__("msvcrt").get_osfhandle(file.fileno())
            return self.popen.duplicate_for_child(handle)
        return self.reduction.DupFd(file.fileno())

    def send(self, preparation: "Any", orders: "dict[str, Any]", pipe: "Any") -> None:
        """`preparation` is multiprocessing's first message, and the process its second.

        A worker reads the second only after its imports. If that does not fit the pipe,
        the parent waits, so it goes through a file.
        """
        pickle, handle = self.reduction.pickle, None
        payload: Any = self.bytes.getbuffer()
        if orders.get("start"):
            with contextlib.suppress(OSError):
                file = __import__("tempfile").TemporaryFile(prefix="lean-workers-")
                weakref.finalize(self.popen, file.close)
                pickle.dump(orders, file)
                file.write(payload)
                file.flush()
                handle, orders = self.handle(file), {}
                payload = pickle.dumps(_Call(_IN_WORKER + "load_process()"))
        family = self.reduction.__name__.partition(".")[0]
        variables = {
            "file": _HERE,
            "family": family,
            "orders": orders,
            "handle": handle,
        }
        first = _Call("exec(source, variables)", source=BEGIN, variables=variables)
        self.reduction.ForkingPickler(pipe).dump(dict(preparation, lean_workers=first))
        pipe.write(payload)


def _most_arrays() -> int:
    """Each one takes a file descriptor, and most of those are the job's."""
    if sys.platform == "win32":
        return _MOST_ARRAYS
    resource = __import__("resource")
    limit: int = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return min(limit // 10, _MOST_ARRAYS) if limit > 0 else _MOST_ARRAYS


def _chunks(array: "Any") -> "Any":
    """Its bytes, in the order in which a pickled copy would hold them."""
    if array.flags.f_contiguous:
        array = array.T
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    step = max(_CHUNK // array.itemsize, 1)
    return (flat[at : at + step].tobytes() for at in range(0, array.size, step))


_files: "dict[int, Any]" = {}


def _file_with(array: "Any") -> "Any":
    """A temporary file, which is written again only if the array has changed."""
    file = _files.get(id(array))
    if file is not None:
        file.seek(0)
        if all(file.read(len(chunk)) == chunk for chunk in _chunks(array)):
            return file
    file = __import__("tempfile").TemporaryFile(prefix="lean-workers-")
    file.writelines(_chunks(array))
    file.flush()
    if id(array) not in _files:
        weakref.finalize(array, _files.pop, id(array), None)
    _files[id(array)] = file
    return file


_own_files: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()


def _own_file(array: "Any") -> "tuple[Any, int] | None":
    """The file of a large read-only memmap, and where in it this array begins."""
    whole = array
    while hasattr(whole.base, "base"):
        whole = whole.base
    is_one_piece = array.flags.c_contiguous or array.flags.f_contiguous
    is_read_only = getattr(whole, "mode", "") == "r" and not array.flags.writeable
    is_large = array.nbytes >= _LARGE_MEMMAP and array.flags.aligned
    if not (is_one_piece and is_read_only and is_large and whole.filename):
        return None
    offset = whole.offset + array.ctypes.data - whole.ctypes.data
    with contextlib.suppress(OSError):
        name = whole.filename
        file = _own_files.get(name) or open(name, "rb")  # noqa: SIM115
        if _is_still_mapped(file, offset, array):
            return _own_files.setdefault(name, file), offset
    return None


def _is_still_mapped(file: "Any", offset: int, array: "Any") -> bool:
    """False if another file has taken that name, or if this process can still write it."""
    if sys.platform == "win32":  # It lets no mapped file be replaced.
        return True
    fcntl, status, modes = __import__("fcntl"), os.fstat(file.fileno()), []
    for number in os.listdir("/dev/fd"):  # A mapping keeps its file open.
        with contextlib.suppress(OSError):
            if os.path.samestat(os.fstat(int(number)), status):
                modes.append(fcntl.fcntl(int(number), fcntl.F_GETFL) & os.O_ACCMODE)
    file.seek(offset)
    first = next(_chunks(array))
    is_only_read = len(modes) > 1 and set(modes) == {os.O_RDONLY}
    return is_only_read and file.read(len(first)) == first


def intercept(reduction: "Any", send: "Any") -> None:
    """Have `send(preparation, process, pipe, plain_dump)` start this family's workers."""
    plain, waiting = reduction.dump, threading.local()

    def dump(value: "Any", file: "Any", *args: "Any", **kwargs: "Any") -> None:
        preparation = vars(waiting).pop("preparation", None)
        if preparation is not None:
            send(preparation, value, file, plain)
        elif type(value) is dict and reduction.context.get_spawning_popen() is not None:
            waiting.preparation = (
                value  # Its orders depend on the process, which is next.
            )
        else:
            plain(value, file, *args, **kwargs)

    reduction.dump = dump


def _serve(reduction: "Any") -> None:
    def send(preparation: "Any", process: "Any", pipe: "Any", plain: "Any") -> None:
        popen = reduction.context.get_spawning_popen()
        descriptors = list(getattr(popen, "_fds", ()))
        try:
            packed = _pack(reduction, preparation, process)
        except Exception as error:  # noqa: BLE001
            # If the fault is the job's own, plain pickling meets it again and raises it.
            getattr(popen, "_fds", [])[:] = descriptors
            packed = None
            _say("workers are plain ones, because of this error: " + repr(error))
        if packed is None:
            plain(preparation, pipe)
            plain(process, pipe)
        else:
            packed[0].send(preparation, packed[1], pipe)

    if not hasattr(reduction, "has_lean_workers"):
        reduction.has_lean_workers = True
        intercept(reduction, send)


def _pack(reduction: "Any", preparation: "Any", process: "Any") -> "Any":
    """The parcel and its orders, or None to start the worker in the plain way."""
    is_compiled = getattr(sys, "frozen", False) or not os.path.isfile(_HERE)
    if os.environ.get("LEAN_WORKERS") == "0" or is_compiled:
        return None
    groups, runs = groups_of(script_name()), what_runs(process)
    place, workers = place_of(process)
    again = " Run `importweight lean --write` on this job again."
    # A trial stops early, so a new one does not help workers that start late.
    untried = (
        "workers of " + runs + " were not tried here, so they are plain. If the job has"
        " changed, run `importweight lean --write` on it again."
    )
    kinds = {group.tried["kind"] for group in groups if group.tried["runs"] == runs}
    if not kinds:
        if groups:
            _say(untried)
        return None
    if kinds == {"other"}:
        # The trial saw that it is a Manager or a rank, and those get no cure.
        return None
    parcel = Parcel(reduction, process, any("data" in group.cures for group in groups))
    group = choose_group(groups, runs, place, parcel.sent - {""})
    if group is None:
        _say(untried)
        return parcel, {}
    script = preparation.get("init_main_from_path") or _source_of("__main__")
    reason = group.why_outdated(script)
    if reason:
        _say("workers make all their imports, because " + reason + "." + again)
    return parcel, group.orders(workers, with_skips=not reason)


_importers: "dict[str, list[str]]" = {}
"""Each module that was looked for, with those that were being imported then."""


def _modules_being_imported() -> "list[str]":
    frame: Any = sys._getframe()
    found = []
    while frame is not None:
        if frame.f_code.co_name == TOP_LEVEL:
            found.append(frame.f_globals.get("__name__"))
        frame = frame.f_back
    return found


class _Notice:
    """A finder that finds nothing. A family imports its `popen` to start a worker."""

    @staticmethod
    def find_spec(name: str, *_: "Any") -> None:
        if not this_worker:
            _importers[name] = _modules_being_imported()
        family, _popen, method = name.partition(".popen_")
        if family in FAMILIES and method:
            _serve(__import__(family + ".reduction").reduction)


def _install() -> None:
    sys.meta_path.insert(0, _Notice)
    for name in list(sys.modules):
        if ".popen_" in name:
            _Notice.find_spec(name)


# --- In a worker ---

this_worker: "dict[str, Any]" = {}


_listeners: "dict[str, Any]" = {}


def _listen(listener: "Any", *events: str) -> None:
    """One audit hook serves all, since Python calls each for as little as an `id()`."""

    def hear(event: str, arguments: "Any") -> None:
        if event in _listeners:
            _listeners[event](event, arguments)

    if hasattr(sys, "addaudithook") and not _listeners:
        sys.addaudithook(hear)
    _listeners.update(dict.fromkeys(events, listener))


def begin(family: str, orders: "dict[str, Any]", handle: "Any") -> None:
    """Runs as the worker reads its first message, before it imports the script."""
    this_worker["reduction"] = __import__(family + ".reduction").reduction
    if handle is not None:
        file = this_worker["file"] = _open(handle, "r+b")
        file.seek(0)
        orders = this_worker["reduction"].pickle.load(file)
    obey(orders)


def obey(orders: "dict[str, Any]") -> None:
    this_worker["orders"] = orders
    # The other pools follow OpenMP's variable, so a user who set it has set them all.
    if orders.get("threads") and THREAD_VARIABLES[0] not in os.environ:
        _limit_threads(orders["threads"])
    if orders.get("skip"):
        skipper = this_worker["skipper"] = Skipper(orders)
        skipper.install()
        watch_tasks(skipper.check_task)


def _limit_threads(count: int) -> None:
    """Native libraries see these variables. `os.environ` and other programs do not."""
    # Before Python 3.9, Windows removes a variable only in the second way.
    unset = getattr(os, "unsetenv", lambda name: os.putenv(name, ""))
    is_set = False

    def follow(event: str, _: "Any") -> None:
        nonlocal is_set
        if event in (_STARTS_A_PROGRAM if is_set else _LOADS_A_LIBRARY):
            is_set = not is_set
            for name in set(THREAD_VARIABLES).difference(os.environ):
                if is_set:
                    os.putenv(name, str(count))
                else:
                    unset(name)

    follow("import", ())
    _listen(follow, *_STARTS_A_PROGRAM, *_LOADS_A_LIBRARY)


def _open(handle: "Any", mode: str) -> "Any":
    if sys.platform == "win32":
        return open(__import__("msvcrt").open_osfhandle(handle, 0), mode)
    return open(handle.detach(), mode)


def load_process() -> "Any":
    with this_worker.pop("file") as file:
        process = this_worker["reduction"].pickle.load(file)
        file.truncate(0)
    return process


def map_array(where: "Any", layout: "Any", kind: "Any", is_writable: bool) -> "Any":
    mmap, numpy = __import__("mmap"), __import__("numpy")
    (handle, offset, size), (shape, dtype, order) = where, layout
    # A worker that writes gets pages of its own. Windows charges all of such a view to
    # every worker, so there an array that is read-only in the parent stays read-only.
    is_private = is_writable or sys.platform != "win32"
    access = mmap.ACCESS_COPY if is_private else mmap.ACCESS_READ
    margin = offset % mmap.ALLOCATIONGRANULARITY
    with _open(handle, "rb") as file:
        pages = mmap.mmap(
            file.fileno(), margin + size, access=access, offset=offset - margin
        )
    array = numpy.ndarray(shape, dtype, pages, margin, order=order).view(kind)
    return array if this_worker["orders"].get("data") else array.copy(order)


def watch_tasks(notice: "Any") -> None:
    """Call `notice` with each class and function that this worker is sent from now."""
    reduction = this_worker["reduction"]
    plain = reduction.pickle.Unpickler

    def find_class(unpickler: "Any", module: str, name: str) -> "Any":
        if module in sys.modules:  # Waking may have to come before the lookup.
            notice(sent_name(module, name))
        found = plain.find_class(unpickler, module, name)
        notice(sent_name(module, name))
        return found

    def loads(data: "Any", **options: "Any") -> "Any":
        return watching(io.BytesIO(data), **options).load()

    def notice_code(event: str, arguments: "Any") -> None:
        """cloudpickle and dill send a function as its code, and not by its name."""
        code = arguments[0]
        # A library's decorator may copy a function in the same way.
        if code.co_filename.startswith("<") or not _is_library(code.co_filename):
            notice("code." + checksum(*sorted(code.co_names)))

    _listen(notice_code, "function.__new__")
    watching = type("Unpickler", (plain,), {"find_class": find_class})
    reduction.ForkingPickler.loads = staticmethod(loads)


class Postponed:
    """A skipped import or class, and the surroundings in which it would have been made."""

    def __init__(
        self, skipper: "Skipper", holder: "Any", module: str, name: str, make: "Any"
    ) -> None:
        """`holder` are the globals that hold it. For a class, `module` is empty."""
        self.skipper, self.holder, self.make = skipper, holder, make
        self.module, self.name = module, name
        self.surroundings = _surroundings()
        self.homes: list[tuple[dict[str, Any], str]] = []
        self.made: list[Any] = []
        self.stand_in = object.__new__(StandIn)
        object.__setattr__(self.stand_in, "postponed", self)
        skipper.postponed.append(self)

    def value(self) -> "Any":
        self.skipper.wake(self.name or self.module, self)
        if not self.made:
            # Without its stand-in, a package looks as it did before this import.
            for members, name in self.homes:
                if "__path__" in members and members.get(name) is self.stand_in:
                    del members[name]
            later = _surroundings()
            _restore(self.surroundings)
            try:
                self.made.append(real(self.make()))
            finally:
                _restore(later)
            for members, name in self.homes:
                members[name] = self.made[0]
        return self.made[0]


def _surroundings() -> "tuple[Any, ...]":
    folder, streams = os.curdir, (sys.stdout, sys.stderr)
    with contextlib.suppress(OSError):  # The work may have removed it.
        folder = os.getcwd()
    return dict(os.environ), folder, list(sys.path), list(sys.argv), streams


def _restore(surroundings: "tuple[Any, ...]") -> None:
    variables, folder, sys.path[:], sys.argv[:], streams = surroundings
    sys.stdout, sys.stderr = streams
    for name in set(os.environ).difference(variables):
        del os.environ[name]
    os.environ.update(set(variables.items()).difference(os.environ.items()))
    with contextlib.suppress(OSError):  # It may have been removed since.
        os.chdir(folder)


class StandIn:
    """Holds the name of a skipped import. Any use of it wakes the worker."""

    __slots__ = ("postponed",)

    def __getattribute__(self, name: str) -> "Any":
        if name == "__mro_entries__":  # It is the base of a class that cannot wait.
            base = real(self)
            return getattr(base, name, lambda bases: (base,))
        whole = postponed_of(self)
        if (
            name == "__reduce_ex__"
        ):  # A class or function is pickled by name, and has none.
            return lambda _: (operator.getitem, ([whole.value()], 0))
        if whole.skipper.is_awake or not _is_top_level(sys._getframe(1), whole.holder):
            return getattr(whole.value(), name)
        # The trial found that such code only names a base class or an annotation.
        return whole.skipper.postpone(
            whole.holder, whole.module, whole.name, lambda: getattr(real(self), name)
        )


def _forwarding(function: "Any", is_reflected: bool = False) -> "Any":
    def method(stand_in: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        if is_reflected:
            return function(args[0], real(stand_in))
        return function(real(stand_in), *args, **kwargs)

    return method


def _forward_operations() -> None:
    """Python looks these up on the class, past `__getattribute__`."""
    for function in (bool, dir, format, hash, iter, len, repr, str, setattr, delattr):
        setattr(StandIn, "__" + function.__name__ + "__", _forwarding(function))
    for name in ("__contains__", "__eq__", "__getitem__", "__ne__", "__or__"):
        setattr(StandIn, name, _forwarding(getattr(operator, name)))
    for name, method in {
        "__call__": _forwarding(lambda *args, **kwargs: args[0](*args[1:], **kwargs)),
        "__instancecheck__": _forwarding(isinstance, is_reflected=True),
        "__subclasscheck__": _forwarding(issubclass, is_reflected=True),
        "__ror__": _forwarding(operator.or_, is_reflected=True),
    }.items():
        setattr(StandIn, name, method)


_forward_operations()


def postponed_of(stand_in: "Any") -> Postponed:
    postponed: Postponed = object.__getattribute__(stand_in, "postponed")
    return postponed


def real(value: "Any") -> "Any":
    return postponed_of(value).value() if type(value) is StandIn else value


def _is_top_level(frame: "Any", holder: "Any") -> bool:
    """True in the body of that module or of a class in it, and not in an `eval`."""
    is_function = frame.f_code.co_flags & 1
    is_from_file = not frame.f_code.co_filename.startswith("<")
    return frame.f_globals is holder and is_from_file and not is_function


class Skipper:
    """Skips the listed imports of one worker, and makes them all if it must."""

    def __init__(self, orders: "dict[str, Any]") -> None:
        self.listed = orders["skip"]
        """Each import to skip, with the modules behind it that must load all the same."""
        self.holders = {holder for holder, _, _ in self.listed}
        self.unloaded, self.sent = set(orders["unloaded"]), set(orders["sent"])
        self.packages = {name.rpartition(".")[0] for name in self.unloaded}
        self.postponed: list[Postponed] = []
        self.namespaces: list[dict[str, Any]] = []
        """The script runs in globals that no module holds, so they are remembered."""
        self.is_awake = False
        self.cause = ""
        self.touched: Postponed | None = None
        self.lock = threading.RLock()
        self.plain_import: Any = builtins.__import__

    def install(self) -> None:
        importlib: Any = sys.modules["_frozen_importlib"]
        plain_load, plain_build = importlib._find_and_load, builtins.__build_class__

        def __import__(
            name: str,
            globals: "Any" = None,
            locals: "Any" = None,
            fromlist: "Any" = (),
            level: int = 0,
        ) -> "Any":
            # Only a statement at the top level of a module has these arguments.
            is_statement = fromlist is None or (type(fromlist) is tuple and fromlist)
            if globals is locals and globals and is_statement and not self.is_awake:
                answer = self.answer(name, globals, fromlist or (), level)
                if answer is not None:
                    return answer
            module = self.plain_import(name, globals, locals, fromlist, level)
            if fromlist:
                self.make_real(module, fromlist)
            return module

        def __build_class__(
            body: "Any", name: str, *bases: "Any", **more: "Any"
        ) -> "Any":
            if not any(type(base) is StandIn for base in bases):
                return plain_build(body, name, *bases, **more)

            def make() -> "Any":
                return plain_build(body, name, *map(real, bases), **more)

            caller = sys._getframe(1)
            if self.is_awake or caller.f_locals is not caller.f_globals:
                return make()
            return self.postpone(caller.f_globals, "", name, make)

        def _find_and_load(name: str, *args: "Any", **kwargs: "Any") -> "Any":
            if name in sys.modules or self.is_awake:
                return plain_load(name, *args, **kwargs)
            if name in self.unloaded:
                self.before_loading(name)
            # A metaclass may read its caller's variables, as pydantic's does. So the
            # hook stands in between only where a class may have to wait.
            outer = builtins.__build_class__
            is_hooked = name in self.holders or sys.version_info < (3, 7)
            vars(builtins)["__build_class__"] = (
                __build_class__ if is_hooked else plain_build
            )
            try:
                module = plain_load(name, *args, **kwargs)
            finally:
                vars(builtins)["__build_class__"] = outer
            self.offer_parts(name)
            return module

        for hook in (__import__, __build_class__):
            hook.__module__, hook.__qualname__ = (
                "builtins",
                hook.__name__,
            )  # For pickle.
            setattr(builtins, hook.__name__, hook)
        importlib._find_and_load = _find_and_load
        _listen(self.check_pickle, "pickle.find_class")
        for name in self.packages.intersection(sys.modules):
            self.offer_parts(name)

    def postpone(self, holder: "Any", module: str, name: str, make: "Any") -> "Any":
        return Postponed(self, holder, module, name, make).stand_in

    def answer(self, name: str, scope: "Any", names: "Any", level: int) -> "Any":
        """What an import statement gets, or None if no part of it is skipped."""
        holder = scope.get("__name__")
        if holder == SCRIPT:
            self.namespaces.append(scope)
        if holder not in self.holders:
            return None
        if level:
            package = (scope.get("__package__") or "").rsplit(".", level - 1)[0]
            name = package + "." + name if name else package
        if not any((holder, name, each) in self.listed for each in names or [""]):
            return None
        if not names:
            return self.skip_module(name, scope)
        view = _Module(name)
        for each in names:
            if (holder, name, each) in self.listed:
                setattr(view, each, self.skip_name(name, each, scope))
            else:
                setattr(view, each, real(self.import_name(name, each)))
        return view

    def load_in_place(self, scope: "Any", module: str, name: str) -> None:
        for needed in self.listed[scope["__name__"], module, name]:
            builtins.__import__(needed)

    def import_name(self, module: str, name: str) -> "Any":
        scope: dict[str, Any] = {}
        exec("from " + module + " import " + name, scope)  # noqa: S102
        return scope[name]

    def skip_name(self, module: str, name: str, scope: "Any") -> "Any":
        self.load_in_place(scope, module, name)
        return self.postpone(
            scope, module, name, lambda: self.import_name(module, name)
        )

    def skip_module(self, name: str, scope: "Any") -> "Any":
        """`import a.b` gives `a`. If that is loaded, its `b` becomes the stand-in."""
        self.load_in_place(scope, name, "")
        parts = name.split(".")
        paths = [".".join(parts[: end + 1]) for end in range(len(parts))]
        missing = next((path for path in paths if path not in sys.modules), None)
        if missing is None:
            return None

        def make() -> "Any":
            self.plain_import(name)
            return sys.modules[missing]

        stand_in = self.postpone(scope, name, "", make)
        package, _, part = missing.rpartition(".")
        if not package:
            return stand_in
        _members(sys.modules[package]).setdefault(part, stand_in)
        return sys.modules[parts[0]]

    def make_real(self, module: "Any", names: "Any") -> None:
        """No other import passes a stand-in on, except one with a star."""
        members = _members(module)
        for name in names:
            if type(members.get(name)) is StandIn:
                members[name] = real(members[name])

    def offer_parts(self, package: str) -> None:
        """In a plain worker `package.part` is there, since a skipped import loaded it."""

        def __getattr__(name: str) -> "Any":
            if package + "." + name not in self.unloaded:
                raise AttributeError(f"module {package!r} has no attribute {name!r}")
            self.plain_import(package + "." + name)
            return sys.modules[package + "." + name]

        if package in self.packages:
            _members(sys.modules.get(package)).setdefault("__getattr__", __getattr__)

    def before_loading(self, name: str) -> None:
        """Another skipped module may have changed this one, so they load together."""
        self.wake(name)

    def check_task(self, name: str) -> None:
        if name and name not in self.sent and not self.is_awake:
            self.wake(name)

    def check_pickle(self, event: str, arguments: "Any") -> None:
        """pickle takes a class from its module in C, where a stand-in cannot pass."""
        if not self.is_awake:
            module, name = arguments
            self.make_real(sys.modules.get(module), [name.partition(".")[0]])

    def wake(self, cause: str, touched: "Postponed | None" = None) -> None:
        with self.lock:
            if self.is_awake:
                return
            self.is_awake, self.cause, self.touched = True, cause, touched
            _say(
                "a worker needs " + cause + ", so it makes the imports that it skipped."
            )
            states = [*_generator_states(), *_stop_alarm()]
            for members, name, postponed in self.stand_ins():
                postponed.homes.append((members, name))
            warnings = __import__("warnings")
            with warnings.catch_warnings():  # The work may have made them errors since.
                warnings.simplefilter("ignore")
                for postponed in self.postponed:
                    postponed.value()
            for members, name, postponed in self.stand_ins():  # Passed on by a star.
                members[name] = postponed.value()
            for restore, state in states:
                with contextlib.suppress(ValueError):  # It is of another kind now.
                    restore(state)

    def stand_ins(self) -> "list[tuple[dict[str, Any], str, Postponed]]":
        namespaces = [*map(_members, list(sys.modules.values())), *self.namespaces]
        return [
            (members, name, postponed_of(value))
            for members in {id(each): each for each in namespaces}.values()
            for name, value in list(members.items())
            if type(value) is StandIn
        ]


def _generator_states() -> "list[tuple[Any, Any]]":
    """An import may seed these, or draw from them."""
    states = []
    for module, read, write in (
        ("random", "getstate", "setstate"),
        ("numpy.random", "get_state", "set_state"),
        ("torch", "get_rng_state", "set_rng_state"),
    ):
        members = _members(sys.modules.get(module))
        if read in members and write in members:
            states.append((members[write], members[read]()))
    return states


def _stop_alarm() -> "list[tuple[Any, Any]]":
    """Late imports must not use up the time that a task has given itself."""
    signal = __import__("signal")
    if not hasattr(signal, "setitimer"):  # Windows has no alarm.
        return []
    remaining = signal.setitimer(signal.ITIMER_REAL, 0)
    return [(lambda times: signal.setitimer(signal.ITIMER_REAL, *times), remaining)]


if os.path.isfile(os.path.join(os.path.dirname(_HERE), CHOICES)):
    _install()
