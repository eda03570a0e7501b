"""Recognise the calls that make workers, and what each of them sends."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from importweight.model.trace import DATA_LOADER, JOBLIB, Entry
from importweight.probe.kinds import KINDS, POOL
from importweight.source.entries.names import CodePlace, Resolver
from importweight.source.parsing import dotted, last_name, root_name

_POOL_RUNTIMES = {kind.name: kind.runtime for kind in KINDS if kind.role == POOL and kind.runtime}
"""The classes that make a pool, each with the module that its workers need."""
_POOL_ONLY = {"imap", "imap_unordered", "starmap", "map_async", "starmap_async", "apply_async"}
# Much else has methods of these names, so they count only on what may be a pool.
_POOL_OR_OTHER = {"map", "submit", "apply"}
_POOL_WORDS = re.compile("pool|executor", re.I)
_THREADS = re.compile(r"Thread|Timer|\.dummy\b|gevent|eventlet|psutil")
_WORKER_COUNT = re.compile(r"\w*workers|n_jobs|num_proc")
# These pickle a function's code, or never pickle it.
_TAKES_LAMBDAS = re.compile(r"""\b(multiprocess|pathos|loky|dill|cloudpickle)\b|["']fork["']""")


Keywords = dict[str, ast.expr]
"""A call's keyword arguments. Those that it unpacks are under "**"."""


@dataclass
class WorkerCall:
    datasets: list[ast.expr | None] = field(default_factory=list)
    """None stands for one that the call does not spell out."""
    functions: list[ast.expr | None] = field(default_factory=list)
    rank: ast.expr | None = None
    entries: list[Entry] = field(default_factory=list)
    """What the library adds by itself."""
    library: str = ""
    """The call, if a library makes the workers out of our sight."""
    pickles: bool = False
    """True if what is sent surely goes through pickle."""


def recognise(names: Resolver, site: CodePlace, call: ast.Call) -> WorkerCall | None:
    place = _recognise(names, site, call)
    if place and place.pickles:
        place.pickles = not _TAKES_LAMBDAS.search(site.parsed.text)
    return place


def _recognise(names: Resolver, site: CodePlace, call: ast.Call) -> WorkerCall | None:
    path = site.parsed.absolute(call.func)
    if _THREADS.search(path):
        return None
    name = path.rpartition(".")[2] or last_name(call.func)
    keywords = {each.arg or "**": each.value for each in call.keywords}
    if _is_loader(names, site, call, name):
        return _of_loader(call, keywords)
    if place := _of_new_processes(call, path, name, keywords):
        return place
    if place := _of_task(site, call, path, name, keywords):
        return place
    place = _of_library(names, site, call, path, keywords)
    # The project's own function is searched where it is defined.
    return None if place and names.callee(site, call) else place


def _positional(call: ast.Call, position: int) -> ast.expr | None:
    return call.args[position] if position < len(call.args) else None


def _of_loader(call: ast.Call, keywords: Keywords) -> WorkerCall:
    def given(key: str) -> ast.expr | None:
        return keywords.get(key) or _item(keywords.get("**"), key)

    functions = [given("collate_fn"), given("worker_init_fn")]
    return WorkerCall(
        datasets=[_positional(call, 0) or given("dataset")],
        functions=list(filter(None, functions)),
        entries=[DATA_LOADER],
        pickles=_asks_for_workers(keywords.get("num_workers")),
    )


def _of_new_processes(
    call: ast.Call, path: str, name: str, keywords: Keywords
) -> WorkerCall | None:
    """A call that makes a pool, a single process, or the ranks of a job."""
    if name in _POOL_RUNTIMES:
        runtime = Entry(_POOL_RUNTIMES[name], role="runtime", guessed=True)
        place = WorkerCall(entries=[runtime], pickles=True)
        if initializer := keywords.get("initializer") or _positional(call, 1):
            place.functions.append(initializer)
        return place
    target = keywords.get("target") or _positional(call, 1)
    if target and name.endswith("Process"):
        # A subclass may send its target in a way of its own.
        return WorkerCall(functions=[target], pickles=name == "Process")
    if name in ("spawn", "start_processes") and path.startswith("torch."):
        return WorkerCall(rank=_positional(call, 0) or keywords.get("fn"))
    return None


def _of_task(
    site: CodePlace, call: ast.Call, path: str, name: str, keywords: Keywords
) -> WorkerCall | None:
    """A call that hands a function to a pool."""
    function = _positional(call, 0) or keywords.get("func") or keywords.get("fn")
    if name in ("delayed", "process_map"):
        entries = [JOBLIB] if path.startswith("joblib.") else []
        return WorkerCall(functions=[function], entries=entries)
    is_surely_a_pool = _is_pool_call(site, call)
    if is_surely_a_pool is None:
        return None
    return WorkerCall(functions=[function], pickles=is_surely_a_pool)


def _item(options: ast.expr | None, key: str) -> ast.expr | None:
    """What `**options` passes for a keyword."""
    return options and ast.copy_location(
        ast.Subscript(options, ast.Constant(key), ast.Load()), options
    )


def _is_loader(names: Resolver, site: CodePlace, call: ast.Call, name: str) -> bool:
    """The project's own loader counts where its constructor calls the library's."""
    if name == "__init__":
        return names.inherits(site, r"DataLoader$") and not names.callee(site, call)
    return name.endswith("DataLoader") and not names.callee(site, call)


def _asks_for_workers(count: ast.expr | None) -> bool:
    return count is not None and not (isinstance(count, ast.Constant) and not count.value)


def _is_pool_call(site: CodePlace, call: ast.Call) -> bool | None:
    """True for a pool of processes, False for what may be one, and None for any other call."""
    if not isinstance(call.func, ast.Attribute):
        return None
    method, holder = call.func.attr, call.func.value
    if method not in _POOL_ONLY and method not in _POOL_OR_OTHER:
        return None
    makers = _makers_of(site, holder)
    if any(map(_THREADS.search, makers)):
        return None
    if any(maker.rpartition(".")[2] in _POOL_RUNTIMES for maker in makers):
        return True
    if method in _POOL_ONLY or any(map(_POOL_WORDS.search, [dotted(holder), *makers])):
        return False
    return None


def _makers_of(site: CodePlace, holder: ast.expr) -> list[str]:
    """The functions and classes whose results `holder` may stand for."""
    makers = []
    for _, value in [(site, holder), *site.values(holder)]:
        if isinstance(value, ast.Call):
            makers.append(site.parsed.absolute(value.func) or last_name(value.func))
    return makers


def _of_library(
    names: Resolver, site: CodePlace, call: ast.Call, path: str, keywords: Keywords
) -> WorkerCall | None:
    """A library that is asked for workers runs in them, with whatever else it sends."""
    is_imported = root_name(call.func) in site.parsed.aliases
    package = path.partition(".")[0] if is_imported else ""
    if names.project.first_party(package) or package in sys.stdlib_module_names:
        return None
    if is_imported and path.endswith("Trainer"):
        return _of_trainer(path, package, keywords)
    if not _has_worker_count(keywords):
        return None
    if path.endswith("seed_everything"):
        return _seeding(names, site, call, package)
    if path.startswith("joblib."):
        return None  # What its workers run is found at `delayed`.
    place = WorkerCall(library=path or last_name(call.func))
    if is_imported and names.project.locate(package):
        place.entries.append(Entry(package, role="runtime", guessed=True))
    place.entries += _apps_named(names, call)
    return place


def _has_worker_count(keywords: Keywords) -> bool:
    return any(
        _WORKER_COUNT.fullmatch(key) and _asks_for_workers(value) for key, value in keywords.items()
    )


def _of_trainer(path: str, package: str, keywords: Keywords) -> WorkerCall:
    """A library's Trainer makes loaders for the Datasets and the collator that it is given."""
    place = WorkerCall(entries=[DATA_LOADER])
    for key, value in keywords.items():
        if key.endswith("_dataset"):
            place.datasets.append(value)
        if "collator" in key:
            place.functions.append(value)
    if "lightning" not in package:  # Lightning runs the loaders that the source shows.
        place.library = path
        place.entries.append(Entry(package, role="runtime", guessed=True))
    return place


def _apps_named(names: Resolver, call: ast.Call) -> Iterator[Entry]:
    """A server is told its app as "module:name"."""
    for argument in call.args:
        if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
            module, _, name = argument.value.partition(":")
            if name.isidentifier() and names.project.first_party(module):
                yield Entry(module, name, guessed=True)


def _seeding(names: Resolver, site: CodePlace, call: ast.Call, package: str) -> WorkerCall:
    """With `workers=True`, Lightning gives every loader a worker_init_fn from its own package."""
    home = f"{package}.fabric" if package == "lightning" else "lightning_fabric"
    entry = names.resolve_absolute(f"{home}.utilities.seed.pl_worker_init_function")
    is_spelt_out = all(
        isinstance(k.value, ast.Constant) for k in call.keywords if k.arg == "workers"
    )
    if entry and is_spelt_out and _is_unconditional(site, call):
        return WorkerCall(entries=[entry])
    return WorkerCall(library=site.parsed.absolute(call.func))


def _is_unconditional(site: CodePlace, call: ast.Call) -> bool:
    """True if the call is a statement of its function, of the module or of the guard itself."""
    block = site.parsed.tree.body
    if site.function:
        block = site.function.body
    elif guard := site.parsed.guard:
        block = [*block, *guard.body]
    return any(isinstance(each, ast.Expr) and each.value is call for each in block)
