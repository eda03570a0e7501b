"""Compare a lean worker's state with a plain one's, and decide which skipped modules must stay.

Each write is judged by who made it, and where. This is the one place that decides that.
`unseen_effects` has the rules for what no comparison shows.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from importweight.graph.needs import package_of
from importweight.model.experiment import Global, ImportKey, Observation, State, Watch, Watched
from importweight.model.trace import SCRIPT
from importweight.plan.cuts import Keep, Selection, Selector
from importweight.probe.state.process_state import LOGGER_NAMES, TORCH_OPERATORS, WARNING_FILTERS

# Everyone registers things in these and in the standard library, so most writes there count only
# if the work reads them.
_SHARED_BY_ALL = frozenset(("torch", "numpy"))
_TORCH_OPS = "torch:ops"
# Nearly every library adds to these. Each goes with the name by which the work would read it.
_ONLY_IF_ASKED_FOR = {WARNING_FILTERS: "catch_warnings", LOGGER_NAMES: "loggerDict"}
# With these, the user's code works out a variable's name, or starts a program that gets them all.
_READ_ANY_VARIABLE = ("environ", "getenv", "subprocess", "system", "popen")
_ENVIRONMENT = ":$"
_LOGGER = ":@"
_LABEL = ":#"  # A text that is set on functions of the standard library.
_PATCH = ":!"  # Such as `sys.stdout` or `warnings.showwarning`, when a library has replaced it.
_USED_BY_EVERY_WORKER = ("sys.std", "multiprocessing.")


def describe_key(key: str) -> str:
    module, _, name = key.partition(":")
    if key.startswith(_ENVIRONMENT):
        return f"the environment variable {name[1:]}"
    if key.startswith(_LOGGER):
        return f"the logger {name[1:]}"
    if key.startswith(_LABEL):
        return f"the attribute {name[1:]} of a function"
    if key.startswith(_PATCH):
        return name[1:]
    return name if module in ("", SCRIPT) else f"{module}.{name}"


class WorkReads:
    """The keys that the work may read. Ask with `in`."""

    def __init__(self, observation: Observation, state: State) -> None:
        self._words = observation.words
        self._standard, self._own_words = observation.standard, observation.own_words
        homes = {state.homes[key] for key in observation.read if key in state.homes}
        self._keys = observation.read | homes
        modules = {key.partition(":")[0] for key in observation.read}
        self._modules = modules | set(map(package_of, modules))
        self.calls_operators = _TORCH_OPS in self._keys and "ops" in observation.own_words
        if self.calls_operators:  # torch looks those up in C. This is its list of them in Python.
            self._keys.add("torch.library:_defs")

    def uses(self, module: str) -> bool:
        """True if the work reads anything in that module, or in a part of it."""
        return module in self._modules

    def __contains__(self, key: str) -> bool:
        module, _, path = key.partition(":")
        name, _, attribute = path.partition(".")
        if module == "builtins":
            return name in self._words
        # The standard library reads much in C, so any use of a module by the user's code counts.
        if module in self._standard and package_of(module).lstrip("_") in self._own_words:
            return True
        # The walk looks only a short way into numpy, so the same goes for each of its packages.
        if module.startswith("numpy.") and module.split(".")[1] in self._own_words:
            return True
        is_named = not attribute or attribute in self._words or attribute[:2] == "__"
        return key in self._keys or (f"{module}:{name}" in self._keys and is_named)


@dataclass(frozen=True)
class WriteVerdict:
    keeps: list[Keep]
    unexplained: list[str]
    """Keys that differ although no skipped module was seen to write them."""
    harmless: list[str]


class WriteJudge:
    """`held` are the modules that the lean worker had."""

    def __init__(
        self, selector: Selector, selection: Selection, plain: State, held: Collection[str]
    ) -> None:
        self.graph = graph = selector.graph
        self.selector, self.selection, self.plain = selector, selection, plain
        self.observation = graph.observation
        self.skipped = {m for m in graph.modules if m not in held and not graph.is_standard(m)}
        self.reads = WorkReads(self.observation, plain)
        self.unused = [key for key in selection.cuts if self._is_unused(key)]
        behind = selector.behind(self.unused, selection.held.via.__contains__)
        self.behind_unused = self.skipped.intersection(behind)

    def _is_unused(self, key: ImportKey) -> bool:
        """An import that a file of the user's never uses may be there for its effect."""
        return self.graph.is_own(key.holder) and not self.selector.site(key).is_mentioned

    def suspects(self, lean: State) -> list[str]:
        """The keys that differ, where that could matter."""
        return [key for key in self.differences(lean) if self._could_matter(key, lean)]

    def unread(self, lean: State) -> list[str]:
        """The keys that differ where everyone writes, and that this work does not read."""
        shared = [key for key in self.differences(lean) if self.is_shared(key.partition(":")[0])]
        return [key for key in shared if not self._could_matter(key, lean)]

    def ways_to(self, keys: list[str], lean: State, watched: Watched) -> Iterator[str]:
        """The names through which other work would come to the writes that are lost."""
        for key in keys:
            is_noise = self._is_noise(key, watched)
            is_lost = watched.without_skipped[key] != lean.digest(key)
            is_wrapped = key in watched.code and lean.digest(key) is not None
            if is_lost and not (is_noise or key in watched.memos or is_wrapped):
                yield from key.rpartition(":")[2].split(".")
                yield from watched.readers.get(key, ())
                if self.graph.is_standard(module := key.partition(":")[0]):
                    yield package_of(module)

    def differences(self, lean: State) -> list[str]:
        plain = self.plain
        keys = {*plain.digests, *plain.homes, *lean.digests, *lean.homes}
        differing = {key for key in keys if plain.digest(key) != lean.digest(key)}
        absent = self.skipped - lean.late
        differing = {key for key in differing if key.partition(":")[0] not in absent}
        # An object that several modules hold is judged once, where it is at home.
        return sorted(key for key in differing if plain.homes.get(key) not in differing)

    def _could_matter(self, key: str, lean: State) -> bool:
        module, _, name = key.partition(":")
        if name in _ONLY_IF_ASKED_FOR:
            return _ONLY_IF_ASKED_FOR[name] in self.observation.own_words
        if name == TORCH_OPERATORS:  # A saved program names its operators in its file.
            return self.reads.calls_operators or bool({"jit", "export"} & self.observation.words)
        if key.startswith(_ENVIRONMENT):
            # A worker inherits what the parent's imports set, so this is rare, and mostly a PATH.
            may_read_any = not self.observation.own_words.isdisjoint(_READ_ANY_VARIABLE)
            return name[1:] in self.observation.words or may_read_any
        if key.startswith(_LOGGER):  # One that the work holds is compared where it is held.
            return self._is_asked_for(name[1:]) or self._may_serve_the_work(name[1:])
        if key.startswith(_LABEL):
            return name[1:] in self.observation.words
        if key.startswith(_PATCH):
            # joblib replaces a private method, which only gives a semaphore its name.
            is_always_used = name[1:].startswith(_USED_BY_EVERY_WORKER) and "._" not in name
            return is_always_used or package_of(name[1:]) in self.observation.own_words
        if not module:
            return lean.digest(key) is not None  # Else it lacks the library with that setting.
        if f"{module}:{name.partition('.')[0]}" in lean.stand_ins:
            return False
        if module not in self.graph.modules:
            return False
        # Such a descriptor gives way to its value, as those of `six.moves` do. That is a read.
        if key in lean.unmade and self.plain.digest(lean.unmade[key]) is None:
            return False
        if self.is_shared(module) and not self._is_set_on_purpose(key, lean, self.skipped):
            return key in self.reads or bool(self.behind_unused)
        return True

    def _is_asked_for(self, logger: str) -> bool:
        top, words = package_of(logger), self.observation.own_words
        return "getLogger" in words and (top in words or self.graph.is_own(top))

    def _may_serve_the_work(self, logger: str) -> bool:
        """Held code may work out its name, or load its library late."""
        package = package_of(logger)
        is_a_librarys = logger in self.plain.loggers_of_libraries and package not in _SHARED_BY_ALL
        return is_a_librarys and self.skipped.isdisjoint((logger, package))

    def is_held_and_not_shared(self, module: str) -> bool:
        """The lean worker has it, and it is none of the libraries that everyone uses."""
        return module not in self.skipped and not self.is_shared(module)

    def is_shared(self, module: str) -> bool:
        is_library = package_of(module) in _SHARED_BY_ALL and not self.graph.is_own(module)
        return is_library or self.graph.is_standard(module)

    def _is_set_on_purpose(self, key: str, lean: State, writers: Collection[str]) -> bool:
        """Whether one of the `writers` changes numpy or the part of Python that holds `key`.

        Any code may come to read that, and some does so in C. What else differs there is caches.
        """
        module, _, path = key.partition(":")
        # A new method, as transformers gives `logging.Logger`, serves only code that names it.
        attribute = path.partition(".")[2]
        is_new = attribute[:2] not in ("", "__") and lean.digest(key) is None
        if package_of(module) == "torch" or (is_new and attribute not in self.observation.words):
            return False
        package = package_of(module).lstrip("_")
        changers = (m for m in writers if not self.is_shared(m) and self.graph.changes(m, package))
        if package != "numpy":
            return any(changers)
        # Much code calls numpy for an effect on an array, so only the like of `numpy.int = int`
        # counts there.
        targets = (each.target for m in changers for each in self.graph.possible_changes(m))
        return f"numpy.{path}" in targets

    def changed_by_waking(self, woken: State | None) -> list[str]:
        """The keys that come out otherwise when the skipped modules are loaded late."""
        digests = woken.digests if woken else {}
        differing = (key for key in digests if self.plain.digest(key) not in (None, digests[key]))
        return list(filter(self._may_depend_on_the_work, differing))

    def _may_depend_on_the_work(self, key: str) -> bool:
        """A library that names nothing of the job's differs by chance, as a set's order does."""
        module = key.partition(":")[0]
        if key.startswith(_LOGGER):
            return "getLogger" in self.observation.own_words
        if module not in self.skipped or self.graph.is_own(module):
            return True
        uses = self.observation.at_import.get(module, ())
        held = (use for use in uses if self.is_held_and_not_shared(use.module))
        return any(
            f"{use.module}:{use.name}" in self.reads or use.module in self._set_up_by_the_user
            for use in held
        )

    @cached_property
    def _set_up_by_the_user(self) -> set[str]:
        """The modules that the user's files use as they load, perhaps after a skipped import."""
        own = (uses for m, uses in self.observation.at_import.items() if self.graph.is_own(m))
        return {use.module for uses in own for use in uses if use.name}

    def watch(self, suspects: list[str], late: list[str], unread: list[str]) -> Watch:
        """A library is watched as one part, and the user's modules one by one."""
        parts = {m: m if self.graph.is_own(m) else package_of(m) for m in self.skipped}
        overwritten = [key for key in late if key.partition(":")[0] not in self.skipped]
        return Watch(suspects + overwritten, late + unread, parts)

    def judge(self, keys: list[str], lean: State, watched: Watched) -> WriteVerdict:
        verdict = WriteVerdict([], [], [])
        for key in keys:
            # A skipped module that makes its own globals writes to nothing.
            module = key.partition(":")[0]
            changes = [each for each in watched.writers.get(key, []) if module not in each]
            guilty = [each for each in changes if self._must_stay(key, each, watched, lean)]
            if watched.without_skipped[key] == lean.digest(key):
                verdict.harmless.append(key)
            elif guilty:
                reason = f"it changes {describe_key(key)}"
                verdict.keeps.extend(Keep(tuple(writers), reason) for writers in guilty)
            elif not changes and self._is_lost(key, watched):
                verdict.unexplained.append(key)
            else:
                verdict.harmless.append(key)
        return verdict

    def _must_stay(self, key: str, writers: list[str], watched: Watched, lean: State) -> bool:
        module, _, path = key.partition(":")
        if key.startswith(_LOGGER) and not self._is_asked_for(path[1:]):
            return package_of(path[1:]) != package_of(writers[0])  # A library may set up its own.
        if not module or self.graph.is_own(module):
            return True
        # A cache that a skipped module happened to fill is filled again when it is needed.
        if key in watched.memos and not self._names(
            writers, Global(module, path.partition(".")[0])
        ):
            return False
        if not self.is_shared(module):
            return True
        if package_of(writers[0]) == package_of(module):
            # When torch wraps its own function, as it does manual_seed, that keeps its meaning.
            return key in self.reads and key not in watched.code
        if key in self.reads or not self.behind_unused.isdisjoint(writers):
            return True
        return self._is_set_on_purpose(key, lean, writers) and not self._is_noise(key, watched)

    def _is_noise(self, key: str, watched: Watched) -> bool:
        """It differs between two plain workers."""
        return watched.digests[key] != self.plain.digest(key)

    def _names(self, writers: list[str], target: Global) -> bool:
        """Whether the top level of one of the `writers` names it itself."""
        uses = (use for writer in writers for use in self.observation.at_import.get(writer, ()))
        return any(use.root and (use.module, use.name) == target for use in uses)

    def _is_lost(self, key: str, watched: Watched) -> bool:
        """Held code may have come out otherwise, say by looking in `sys.modules`."""
        module = key.partition(":")[0]
        if self._is_noise(key, watched) or key in watched.memos:
            return False
        if key.startswith(_LOGGER):
            return self._is_asked_for(key.removeprefix(_LOGGER))
        if not module or self.graph.is_own(module):
            return True
        # torch notes such things as who called it, which a skipped wrapper changes.
        return key in self.reads and not self.is_shared(module)

    def late_values(self, keys: list[str], watched: Watched) -> Iterator[Keep]:
        for key in keys:
            if self._is_noise(key, watched) or key in watched.memos:
                continue
            module, _, path = key.partition(":")
            name = Global(module, path.partition(".")[0])
            reason = f"{describe_key(key)} would differ if it were imported later"
            if module in self.skipped or self.graph.is_own(module):
                yield Keep((module, name), reason)
            if module not in self.skipped:  # A late import would overwrite what the work has set.
                aliases = [other for other, home in self.plain.homes.items() if home == key]
                names = [name, *(Global(*each.split(":", 1)) for each in aliases)]
                writers = sorted({m for m in self.skipped for n in names if self._names([m], n)})
                writers += chain.from_iterable(watched.writers.get(key, ()))
                yield from (Keep((each,), reason) for each in writers)
