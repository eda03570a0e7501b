"""Choose the imports that a worker skips: the fewest that are not needed and hold the saving.

A *cut* is an import that is skipped. What the work can name is needed, and so is each module of
the user's that has an effect. The search adds a `Keep` for whatever else a trial shows.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from importweight.graph.needs import NeedGraph, Node, node_of
from importweight.model.cost import Cost, Metric
from importweight.model.experiment import Global, ImportKey, WorkUse
from importweight.model.sizes import KIB, MIB
from importweight.model.trace import ENTRIES, INTERPRETER, SCRIPT, WORK, Module
from importweight.source.import_sites import ImportSite

# Each cut is one more line to review, so one that saves under this is made only if many such do.
_WORTH_A_CUT = MIB
_NEVER_WORTH_A_CUT = 32 * KIB
_SHARE_GIVEN_UP = 0.015


@dataclass(frozen=True)
class Keep:
    """Something that a worker must have although its work does not name it."""

    nodes: tuple[Node, ...]
    reason: str
    file: str | None = None
    line: int | None = None


Cause = Keep | WorkUse | None
"""Why a node is needed in the end. None is the worker's own start, with its script."""


@dataclass(frozen=True)
class Selection:
    cuts: dict[ImportKey, list[str]]
    """Each with the modules behind it that must be loaded in its place."""
    held: "Needed"

    def modules(self) -> set[str]:
        return {node for node in self.held.via if isinstance(node, str)}


class Needed:
    """The nodes that a worker needs, each with the node through which it was first found."""

    def __init__(self, graph: NeedGraph) -> None:
        self.graph = graph
        self.via: dict[Node, Node | None] = {}
        self.causes: dict[Node, Cause] = {}

    def add(self, node: Node, cause: Cause = None, via: Node | None = None) -> None:
        if node in self.via:
            return
        self.via[node], self.causes[node] = via, cause
        pending = deque([node])
        while pending:
            current = pending.popleft()
            for needed in self.graph.needs(current):
                if needed not in self.via:
                    self.via[needed], self.causes[needed] = current, cause
                    pending.append(needed)

    def chain(self, node: Node) -> list[Node]:
        """From the node that started the search, to `node`."""
        found = [node]
        while (earlier := self.via.get(found[-1])) is not None:
            found.append(earlier)
        return found[::-1]


class Selector:
    def __init__(
        self, graph: NeedGraph, metric: Metric, runs: str, is_pinned: Callable[[ImportSite], bool]
    ) -> None:
        """`runs` is the module of the loop that runs the worker."""
        self.graph, self.metric, self.runs, self.is_pinned = graph, metric, runs, is_pinned
        self.loaded_by_work: set[str] = set()
        """What a lean worker was seen to import by itself."""
        self._sizes = {name: max(m.own.size(metric), 0) for name, m in graph.modules.items()}

    def effects(self) -> list[Keep]:
        """A module of the user's with an effect runs. Its own imports may still be skipped."""
        graph, observation = self.graph, self.graph.observation
        own = {n: m.file for n, m in graph.modules.items() if n != SCRIPT and graph.is_own(n)}
        found = []
        for name, file in own.items():
            if effect := graph.effect(name):
                reason = f"`{effect.text}` has an effect" if effect.text else "it cannot be read"
                found.append(Keep((name,), reason, file, effect.line))
            # With other files or variables it may do what the trial has not seen.
            elif name in observation.reads_files:
                found.append(Keep((name,), "what it does depends on other files", file))
            elif name in observation.reads_variables:
                found.append(Keep((name,), "what it does depends on the environment", file))
        return found

    def dependants(self, selection: Selection) -> Iterator[Keep]:
        """A file that uses the data of a held one may do something else once that is edited."""
        held = selection.modules()
        for name, sources in self.graph.observation.uses_data_of.items():
            if self.graph.is_own(name) and name not in held and (deciding := held & sources):
                reason = f"what it does depends on {min(deciding)}"
                yield Keep((name,), reason, self.graph.modules[name].file)

    def pins(self, holders: Iterable[str]) -> list[Keep]:
        """A pinned import is made even if nothing else needs the module that holds it."""
        opened = filter(None, map(self.graph.opened, holders))
        sites = (site for each in opened for site in each.every_site if self.is_pinned(site))
        return [Keep((site.key.holder, site.key), "it is pinned") for site in sites]

    def select(self, keeps: Sequence[Keep], only: Collection[ImportKey] | None = None) -> Selection:
        """With `only`, no other import is cut."""
        held = self.needed(keeps)
        allowance = max(self.graph.trace.worker.size(self.metric) * _SHARE_GIVEN_UP, 2 * MIB)
        while True:
            cuts = self._cuts(held)
            count = len(held.via)
            for key in [key for key in cuts if only is not None and key not in only]:
                held.add(key, held.causes[key.holder], key.holder)
            gains = {key: self._gain(key, held) for key in cuts if key not in held.via}
            for key in sorted(gains, key=gains.__getitem__):
                gain = self._gain(key, held) if gains[key] else 0
                if gain < _NEVER_WORTH_A_CUT or gain < min(_WORTH_A_CUT, allowance):
                    allowance -= gain
                    held.add(key, held.causes[key.holder], key.holder)
            if len(held.via) == count:
                return Selection(self._with_loads(cuts, held, keeps), held)

    def needed(self, keeps: Sequence[Keep]) -> Needed:
        """The order decides only which cause a node is put down to."""
        graph, held = self.graph, Needed(self.graph)
        trace = graph.trace
        for name, module in graph.modules.items():
            if module.parent == INTERPRETER and name != SCRIPT:
                held.add(name)
        held.add(self.runs)
        held.add(SCRIPT)
        for use in sorted(graph.observation.used, key=lambda use: not (use.sent or use.file)):
            held.add(node_of(use), use)
        for keep in keeps:
            for node in keep.nodes:
                held.add(node, keep)
        for edge in trace.edges:
            # The work may import a module only because it is there, as torch does with its
            # compiler. So that counts only where it was the first to, or a lean worker does too.
            imported = trace.modules[edge.imported]
            if edge.importer == ENTRIES or imported.parent == edge.importer == WORK:
                held.add(imported.name)
        for name in sorted(self.loaded_by_work):
            held.add(name)
        return held

    def _cuts(self, held: Needed) -> list[ImportKey]:
        """In the order of the modules, and of their lines."""
        opened = (self.graph.opened(name) for name in self.graph.modules if name in held.via)
        return [key for each in opened if each for key in each.sites if key not in held.via]

    def _gain(self, key: ImportKey, held: Needed) -> int:
        return sum(map(self._size, self.behind([key], held.via.__contains__, _WORTH_A_CUT)))

    def _size(self, node: Node) -> int:
        return self._sizes.get(node, 0) if isinstance(node, str) else 0

    def behind(
        self, keys: Iterable[Node], is_held: Callable[[Node], bool], enough: int | None = None
    ) -> set[Node]:
        """What would load if these imports ran, and nothing more were skipped behind them."""
        found = {key for key in keys if not is_held(key)}
        pending, total = list(found), 0
        while pending and (enough is None or total < enough):
            node = pending.pop()
            total += self._size(node)
            if isinstance(node, str):
                following = self.graph.all_needs(node)
            elif isinstance(node, Global) and not is_held(node.module):
                following = [node.module]
            else:
                following = self.graph.needs(node)
            new = [each for each in following if each not in found and not is_held(each)]
            found.update(new)
            pending += new
        return found

    def saving(self, keys: Iterable[ImportKey], selection: Selection) -> Cost:
        behind = self.behind(keys, selection.held.via.__contains__)
        return self.graph.cost(behind).for_report()

    def site(self, key: ImportKey) -> ImportSite:
        opened = self.graph.opened(key.holder)
        assert opened is not None
        return opened.sites[key][0]

    def _with_loads(
        self, cuts: list[ImportKey], held: Needed, keeps: Sequence[Keep]
    ) -> dict[ImportKey, list[str]]:
        """A needed module that a plain worker loads behind a cut is loaded at that same point.

        Otherwise `package.part` would be missing, and an effect would be lost or come late.
        """
        graph = self.graph
        loads: dict[ImportKey, list[str]] = {key: [] for key in cuts}
        at_line = defaultdict(list)
        for key in cuts:
            for line in self.site(key).lines:
                at_line[key.holder, line].append(key)
        in_order = {node for keep in keeps for node in keep.nodes}
        arrives = self._imported_from([SCRIPT, self.runs], held, set())
        named = {node_of(use) for use in graph.observation.used}
        for name in graph.modules:
            via = held.via.get(name)
            is_named = name in named or isinstance(via, Global)
            must_load = name in in_order or (is_named and name not in arrives)
            if must_load and (cut := self._first_cut_above(name, at_line, held)):
                loads[cut].append(name)
                self._imported_from([name], held, arrives)
        return loads

    def _imported_from(self, starts: list[str], held: Needed, found: set[Node]) -> set[Node]:
        """Add to `found` what import statements load from `starts` on."""
        graph = self.graph
        pending: list[Node] = list(starts)
        while pending:
            node = pending.pop()
            if node in found or isinstance(node, Global):
                continue
            found.add(node)
            opened = graph.opened(node) if isinstance(node, str) else None
            if isinstance(node, str):
                pending += [node.rpartition(".")[0]]
                pending += [] if opened else graph.imported_by(node)
            if opened:
                pending += [site.key for site in opened.every_site if site.key in held.via]
            elif isinstance(node, ImportKey):
                pending += [*graph.needs(node), f"{node.module}.{node.name}"]
        return found

    def _first_cut_above(
        self, name: str, at_line: dict[tuple[str, int], list[ImportKey]], held: Needed
    ) -> ImportKey | None:
        """The outermost cut on the way by which a plain worker came to that module."""
        found, module = None, self.graph.modules[name]
        while importer := self.graph.importer(module):
            cuts = at_line.get((importer.name, module.line))
            if cuts and not self._line_still_loads(importer.name, module, held):
                found = cuts[0]
            module = importer
        return found

    def _line_still_loads(self, holder: str, module: Module, held: Needed) -> bool:
        """In `from m import a, b`, the name that is not cut loads `m` all the same."""
        opened = self.graph.opened(holder)
        assert opened is not None
        for site in opened.every_site:
            if module.line in site.lines and site.key in held.via:
                loaded = [each for each in self.graph.needs(site.key) if isinstance(each, str)]
                if any(f"{each}.".startswith(f"{module.name}.") for each in loaded):
                    return True
        return False
