"""Search a program for its entries, and say where the source does not show them."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from importweight.model.live import Fault
from importweight.model.trace import DATA_LOADER, Doubt, Entry, Frame
from importweight.probe.kinds import KINDS, POOL
from importweight.source.entries.hidden import (
    configured_names,
    datasets_in,
    files_with_datasets,
    is_dataset,
)
from importweight.source.entries.names import CodePlace, Resolver, calls_in
from importweight.source.entries.places import WorkerCall, recognise
from importweight.source.entries.values import Followed, Follower
from importweight.source.parsing import Parsed, last_name, statements
from importweight.source.project import Project

_BY_NAME = ("import_module", "__import__", "instantiate")
# A file that holds none of these words is not worth parsing.
_TELLING_WORDS = (
    *("Loader", "collate", "Trainer"),
    *("Pool", "pool", "Executor", "executor", "Process", "spawn"),
    *(kind.name for kind in KINDS if kind.role == POOL and kind.runtime),
    *("delayed", "_async", "imap", "starmap", "process_map"),
    *("workers", "n_jobs", "num_proc"),
    *_BY_NAME,
)


@dataclass
class FoundEntries:
    entries: tuple[Entry, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    sent_at: dict[str, Frame] = field(default_factory=dict)
    unpicklable: tuple[Fault, ...] = ()


def find_entries(project: Project, files: list[Parsed], script: Parsed | None) -> FoundEntries:
    names = Resolver(project, script)
    search = _Search(names, files)
    configured: dict[str, Frame] = {}
    if search.doubts or not search.places:
        configured = configured_names(project)
        search = _with_configured_modules(search, configured)
    if not search.places:
        search.doubts.append(Doubt("no-workers"))
    if search.lacks_dataset or not search.places:
        _guess_datasets(search, configured)
    return search.result()


def _with_configured_modules(search: "_Search", configured: dict[str, Frame]) -> "_Search":
    """Search again if configuration files name modules of the project that no import leads to."""
    project = search.names.project
    homes: list[Parsed] = []
    named_at: list[Frame] = []
    for name, place in configured.items():
        for home in project.modules_along(name):
            homes.append(home)
            named_at.append(place)
    if set(homes) <= set(search.files):
        return search
    wider = _Search(search.names, project.closure([*search.files, *homes], later=True))
    wider.doubts.append(Doubt("by-name", named_at[0].file, named_at[0].line))
    return wider


def _guess_datasets(search: "_Search", configured: dict[str, Frame]) -> None:
    """No call shows the Dataset. Take those that are configured, else loaded, else anywhere."""
    names = search.names
    named = filter(None, map(names.resolve_absolute, configured))
    offered = [entry for entry in named if is_dataset(names, entry)]
    if not offered:
        offered = list(datasets_in(names, search.files))
    if not offered:
        offered = _datasets_elsewhere(search)
    if not search.datasets:
        search.datasets = {entry: [] for entry in offered}
    if offered or any(name.endswith("DataLoader") for name in configured):
        search.entries[DATA_LOADER] = None


def _datasets_elsewhere(search: "_Search") -> list[Entry]:
    """Those in files that the script does not import, if it may come by them in another way."""
    found = list(datasets_in(search.names, files_with_datasets(search.names.project)))
    imports_by_name = any(doubt.kind == "by-name" for doubt in search.doubts)
    if search.lacks_dataset or imports_by_name:
        return found
    # Nothing says that this script has to do with them, so they are only suggested.
    for entry in found:
        search.entries[replace(entry, role="candidate")] = None
    return []


def may_make_workers(parsed: Parsed) -> bool:
    """False if the search would find nothing in this file, whatever the other files hold."""
    if not any(word in parsed.text for word in _TELLING_WORDS):
        return False
    classes = (node for node in statements(parsed.tree.body) if isinstance(node, ast.ClassDef))
    bases = " ".join(parsed.absolute(base) for node in classes for base in node.bases)
    alone = Resolver(Project(parsed.path.parent, []), None)
    return (
        "Loader" in bases
        or "Process" in bases
        or any(
            _loads_by_name(call) or recognise(alone, site, call) for site, call in calls_in(parsed)
        )
    )


def _loads_by_name(call: ast.Call) -> bool:
    is_spelt_out = bool(call.args) and isinstance(call.args[0], ast.Constant)
    return last_name(call.func) in _BY_NAME and not is_spelt_out


class _Search:
    def __init__(self, names: Resolver, files: list[Parsed]) -> None:
        self.names = names
        self.files = files
        self.follower = Follower(names, files)
        self.entries: dict[Entry, None] = {}
        self.datasets: dict[Entry, list[Entry]] = {}
        """Each with what travels inside the Datasets of its loader."""
        self.doubts: list[Doubt] = []
        self.sent_at: dict[str, Frame] = {}
        self.unpicklable: dict[Fault, None] = {}
        self.places = 0
        self.lacks_dataset = False
        for parsed in (each for each in files if names.project.ask(may_make_workers, each)):
            for site, call in self.follower.calls(parsed):
                self.visit(site, call)
            self.add_process_classes(parsed)

    def visit(self, site: CodePlace, call: ast.Call) -> None:
        here = Frame(site.parsed.file, call.lineno)
        if _loads_by_name(call):
            self.doubts.append(Doubt("by-name", here.file, here.line))
        if (place := recognise(self.names, site, call)) is None:
            return
        if place.datasets or place.functions or place.library:
            self.places += 1
        self.add(place.entries, here)
        if place.library:
            self.doubts.append(Doubt("library", here.file, here.line, place.library))
            self.lacks_dataset |= DATA_LOADER in place.entries and not place.datasets
        if place.rank:
            self.add(self.follower.follow(site, place.rank, "rank").entries, here)
        for value in place.functions:
            self.add(self.follow(site, value, here, place), here)
        for value in place.datasets:
            self.add_dataset(self.follow(site, value, here, place), here)

    def add_dataset(self, found: list[Entry], here: Frame) -> None:
        """`found` is what one loader's Dataset may be, and what that holds."""
        inside = [entry for entry in found if entry.role == "payload"]
        sent = [entry for entry in found if entry.role == "entry"]
        if not sent:
            self.lacks_dataset = True
        for entry in found:
            self.sent_at.setdefault(str(entry), here)
        for entry in sent:
            self.datasets.setdefault(entry, []).extend(inside)

    def follow(
        self, site: CodePlace, value: ast.expr | None, here: Frame, place: WorkerCall
    ) -> list[Entry]:
        found = self.follower.follow(site, value) if value else Followed(lost=[here])
        self.doubts += [Doubt("unfollowed", each.file, each.line) for each in found.lost[:1]]
        for at, name in found.unpicklable if place.pickles else ():
            self.unpicklable[Fault("unpicklable", at.file, at.line, name=name)] = None
        return list(found.entries)

    def add(self, entries: Iterable[Entry], here: Frame) -> None:
        for entry in entries:
            self.entries[entry] = None
            self.sent_at.setdefault(str(entry), here)

    def add_process_classes(self, parsed: Parsed) -> None:
        for name, node in self.names.top_level(parsed).items():
            site = CodePlace(parsed, None, node) if isinstance(node, ast.ClassDef) else None
            if site and self.names.inherits(site, r"multiprocessing\..*Process$"):
                self.places += 1
                self.add(
                    filter(None, [self.names.resolve(parsed, name)]),
                    Frame(parsed.file, node.lineno),
                )

    def result(self) -> FoundEntries:
        """A worker is sent one Dataset. If they lie in several modules, it loads one of those."""
        modules = {entry.module for entry in self.datasets}
        if len(modules) > 1:
            self.doubts.insert(0, Doubt("alternatives"))
            found = [replace(entry, role="candidate") for entry in self.datasets]
            if package := _common_package(modules):  # It loads whichever of them is sent.
                found.append(Entry(package, role="payload", guessed=True))
        else:
            found = list(self.datasets)
            for inside in self.datasets.values():
                found += inside
        return FoundEntries(
            _without_repeats([*found, *self.entries]),
            tuple(dict.fromkeys(self.doubts)),
            self.sent_at,
            tuple(self.unpicklable),
        )


def _common_package(modules: set[str]) -> str:
    """The innermost package that holds them all. Empty if there is none."""
    package = min(modules)
    while package and not all(f"{each}.".startswith(f"{package}.") for each in modules):
        package = package.rpartition(".")[0]
    return package


def _without_repeats(entries: list[Entry]) -> tuple[Entry, ...]:
    """What a worker is sent to run need not be listed again as part of the payload."""
    run = {str(entry) for entry in entries if entry.role == "entry"}
    distinct = dict.fromkeys(entries)
    return tuple(each for each in distinct if each.role != "payload" or str(each) not in run)
