"""Say what a lean worker skips, which imports had to stay, and what holds the rest of it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from importweight.app.lean.handing_over import HandOvers
from importweight.app.lean.places import TriedPlace
from importweight.graph.needs import Node, package_of
from importweight.model.cost import Cost
from importweight.model.experiment import Global, ImportKey, WorkUse
from importweight.model.lean import KeptImport, OwnLine, RemainingPart, SkippedImport
from importweight.model.sizes import MIB
from importweight.model.trace import SCRIPT
from importweight.plan.cuts import Keep
from importweight.probe import kinds
from importweight.source.import_sites import ImportSite
from importweight.source.project import Project

_MOST_PARTS = 3
_MOST_WEIGHED_KEEPS = 50  # Weighing one walks the whole graph.
_INTERPRETER = "Python"


class Explainer:
    def __init__(self, tried: TriedPlace, project: Project) -> None:
        self.proof = proof = tried.proof
        self.tried, self.project, self.script = tried, project, tried.place.script
        self.selector, self.graph = proof.selector, proof.selector.graph
        self.held = proof.selection.held
        self.hand_overs = HandOvers(tried, project)

    def size(self, cost: Cost) -> int:
        return cost.size(self.selector.metric)

    def skipped(self) -> list[SkippedImport]:
        """One row for each statement, heaviest first."""
        statements: dict[tuple[str, range, str], list[ImportSite]] = defaultdict(list)
        for key in self.proof.proposal.cuts:
            site = self.selector.site(key)
            statements[key.holder, site.lines, key.module if key.name else ""].append(site)
        rows = []
        for first, *rest in statements.values():
            text = ", ".join([first.text, *(site.text.rpartition("import ")[2] for site in rest)])
            saves = self.selector.saving(
                [site.key for site in (first, *rest)], self.proof.selection
            )
            holder = first.key.holder
            rows.append(
                SkippedImport(self._name(holder), text, self._file(holder), first.lines[0], saves)
            )
        return sorted(rows, key=lambda row: -self.size(row.saves))

    def kept(self) -> list[KeptImport]:
        """Each import that the work does not name and that stays, with what it alone costs."""
        keeps = self.proof.keeps
        by_import: dict[ImportKey, list[Keep]] = defaultdict(list)
        sites: dict[ImportKey, ImportSite] = {}
        for keep in keeps:
            if site := self._import_behind(keep.nodes[-1]):
                sites[site.key] = site
                by_import[site.key].append(keep)
        everything = set(self.selector.needed(keeps).via)
        rows = []
        for key, causes in list(by_import.items())[:_MOST_WEIGHED_KEEPS]:
            others = [keep for keep in keeps if keep not in causes]
            cost = self.graph.cost(everything.difference(self.selector.needed(others).via))
            if self.size(cost) >= MIB:
                site, heaviest = sites[key], max(causes, key=self._weight_of)
                reason = heaviest.reason
                kept_by = OwnLine(heaviest.file, heaviest.line) if heaviest.file else None
                if key in self.proof.proposal.cuts:  # The line is also among the skipped ones.
                    reason = f"a part of {_package_in(heaviest)} behind it stays: {reason}"
                where = (self._name(key.holder), site.text, self._file(key.holder), site.lines[0])
                rows.append(KeptImport(*where, cost.for_report(), reason, kept_by))
        return sorted(rows, key=lambda row: -self.size(row.saves))

    def _weight_of(self, keep: Keep) -> int:
        behind = self.selector.behind(keep.nodes, self._needed_by_work.__contains__)
        return self.size(self.graph.cost(behind))

    def _import_behind(self, node: Node) -> ImportSite | None:
        """The import that could have been skipped on a plain worker's way to `node`.

        That is the user's last one, or else a library's first.
        """
        if isinstance(node, ImportKey):
            opened = self.graph.opened(node.holder)
            return next((s for s in opened.every_site if s.key == node), None) if opened else None
        way = list(self._imports_leading_to(node.module if isinstance(node, Global) else node))
        spare = [site for site in way if site.key not in self._needed_by_work]
        own = [site for site in (*spare, *([] if spare else way)) if self._is_own(site)]
        return next(iter(own or spare[::-1]), None)

    def _is_own(self, site: ImportSite) -> bool:
        return self.graph.is_own(site.key.holder)

    @cached_property
    def _needed_by_work(self) -> set[Node]:
        return set(self.selector.needed([]).via)

    def _imports_leading_to(self, name: str) -> Iterator[ImportSite]:
        """The nearest first."""
        module = self.graph.modules.get(name)
        while module and (importer := self.graph.importer(module)):
            opened = self.graph.opened(importer.name)
            sites = [s for s in opened.every_site if module.line in s.lines] if opened else []
            if sites:
                yield next((s for s in sites if module.name in self.graph.needs(s.key)), sites[0])
            module = importer

    def parts(self) -> list[RemainingPart]:
        """The largest. A library counts with all that it was the first to need."""
        lean = self.proof.lean
        costs: dict[str, list[Cost]] = defaultdict(list)
        entrances: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for module in lean.trace.modules:
            entrance = self._entrance(module.name)
            package = package_of(entrance) if entrance else _INTERPRETER
            costs[package].append(module.own)
            entrances[package][entrance] += self.size(module.own)
        totals = {package: lean.weight.total(each).for_report() for package, each in costs.items()}
        totals.pop(_INTERPRETER, None)
        largest = sorted(totals, key=lambda package: -self.size(totals[package]))[:_MOST_PARTS]
        return [
            self._part(
                package,
                totals[package],
                max(entrances[package], key=entrances[package].__getitem__),
            )
            for package in largest
            if self.size(totals[package]) >= 2 * MIB
        ]

    def _entrance(self, module: str) -> str:
        """The first module of a library on the way to this one, or the user's module itself."""
        if module not in self.held.via:
            return "" if self.graph.is_standard(module) else module
        for node in self.held.chain(module):
            is_module = isinstance(node, str) and node in self.graph.modules
            if is_module and not (
                self.graph.is_own(str(node)) or self.graph.is_standard(str(node))
            ):
                return str(node)
        return module if self.graph.is_own(module) else ""

    def _part(self, package: str, cost: Cost, entrance: str) -> RemainingPart:
        name, cause = self._name(package), self.held.causes.get(entrance)
        if package == package_of(self.selector.runs):
            return self._runner_part(name, cost)
        if isinstance(cause, Keep):
            site = self._import_behind(cause.nodes[-1])
            file, line = cause.file, cause.line
            if site and not file:
                file, line = self._file(site.key.holder), site.lines[0]
            remedy = "Only if workers can do without that effect, move the line into a function."
            if not (cause.file or (site and self._is_own(site))):
                remedy = ""  # The line is a library's.
            return RemainingPart(name, cost, file, line, cause.reason, remedy)
        if isinstance(cause, WorkUse) and cause.file:
            file = self.project.relative(cause.file) or cause.file
            reason = "the work may use it"
            if (cause.file, cause.line) in self.graph.observation.lookups:
                reason += ", since it looks up modules or globals by names that it works out"
            return RemainingPart(name, cost, file, cause.line, reason)
        if isinstance(cause, WorkUse) and cause.sent:
            role, _, sent = cause.sent.partition("=")
            return self.hand_overs.part(name, cost, role, sent)
        for module, line in self._uses_at_import(entrance):
            remedy = "If only the parent needs that line, move it into the function that does."
            return RemainingPart(
                name, cost, self._file(module), line, "it is used at import", remedy
            )
        if self.graph.is_own(entrance):
            remedy = "If only the parent needs that, move it into the function that does."
            reason = "its own top level holds that"
            return RemainingPart(name, cost, self._file(entrance), None, reason, remedy)
        return RemainingPart(name, cost, None, None, "code that the worker runs can come to it")

    def _runner_part(self, name: str, cost: Cost) -> RemainingPart:
        """The library whose function the worker runs."""
        tried = self.tried
        if tried.workers.kind != kinds.PROCESS:
            return RemainingPart(
                name, cost, None, None, f"every {tried.place.kind} worker needs it"
            )
        file, line = (tried.where.file, tried.where.line) if tried.where else (None, None)
        return RemainingPart(name, cost, file, line, f"the worker runs {tried.place.runs}")

    def _uses_at_import(self, entrance: str) -> Iterator[tuple[str, int]]:
        """The user's lines that lead to that module, the nearest first."""
        chain = self.held.chain(entrance) if entrance in self.held.via else []
        for holder, needed in reversed(list(pairwise(chain))):
            module = holder.module if isinstance(holder, Global) else holder
            if isinstance(module, str) and self.graph.is_own(module):
                opened = self.graph.opened(module)
                if opened and needed in opened.use_lines:
                    yield module, opened.use_lines[needed]

    def _name(self, module: str) -> str:
        return self.script if module == SCRIPT else module

    def _file(self, module: str) -> str:
        """A library's file goes by its place in the library."""
        if self.graph.is_own(module):
            return self.graph.modules[module].file or module
        path = self.graph.path(module)
        is_package = path is None or path.name == "__init__.py"
        return module.replace(".", "/") + ("/__init__.py" if is_package else ".py")


def _package_in(keep: Keep) -> str:
    node = keep.nodes[-1]
    return package_of(node if isinstance(node, str) else node.module)
