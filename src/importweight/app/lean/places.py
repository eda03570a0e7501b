"""Try the workers of one loader, pool or line of a held job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from importweight.app.lean.conditions import with_conditions
from importweight.app.search.comparison import PlainWorkerFailed
from importweight.app.search.search import CutSearch, Proof, Proposal
from importweight.capture.experiment.held_job import HeldJob
from importweight.capture.experiment.messages import Payload, Place
from importweight.capture.thread_pools import pool_kind
from importweight.graph.needs import NeedGraph, node_of
from importweight.graph.projection import choose_metric
from importweight.model.cost import Cost
from importweight.model.experiment import Experiment, WorkerRun
from importweight.model.lean import Cure
from importweight.model.sizes import GIB
from importweight.model.trace import SCRIPT, Frame
from importweight.plan.cuts import Keep, Selector
from importweight.probe import kinds
from importweight.rewrite.lean_choices import Choices, TriedWorkers, spell_import
from importweight.source.import_sites import ImportSite
from importweight.wording import count
from importweight.wording import place as name_place

_LARGEST_PLAIN_COPY = GIB
# A process whose code names one of these trains, even if it had not begun to when it was tried.
_SIGNS_OF_A_RANK = frozenset(
    (
        "torch.distributed:init_process_group",
        "torch.utils.data.dataloader:DataLoader",
    )
)


@dataclass(frozen=True)
class TriedPlace:
    place: Place
    where: Frame | None
    payload: Payload
    proof: Proof
    workers: TriedWorkers
    thread_libraries: frozenset[str]
    """The native libraries in a lean worker that start threads, unless the user limits them."""
    copies_arrays: bool
    """False if the plain workers of the trial shared their arrays too, since no copy would fit."""
    parent: Cost | None = None

    @property
    def identity(self) -> tuple[str, str, frozenset[str]]:
        """All by which lean_workers.py can tell groups of workers apart."""
        return self.place.runs, self.place.place, frozenset(self.payload.sent)


class PlaceTrial:
    """Runs the trial workers that the search asks for."""

    def __init__(
        self, job: HeldJob, place: Place, choices: Choices, earlier: Sequence[TriedPlace]
    ) -> None:
        self.job, self.place, self.choices = job, place, choices
        self.kind = kinds.kind_named(place.kind)
        self.payload = job.payload(place)
        self.where = job.setting(place).locate(place.callers)
        identity = (place.runs, place.place, frozenset(self.payload.sent))
        self.alike = [each for each in earlier if each.identity == identity]
        array_bytes = sum(each.size for each in self.payload.arrays)
        self.copies_arrays = array_bytes <= min(_LARGEST_PLAIN_COPY, job.cap // 8)
        self.sent = frozenset(self.payload.sent)
        self.runs = 0

    def twin_in_another_rank(self) -> TriedPlace | None:
        twins = (e for e in self.alike if e.place.pid != self.place.pid and e.where == self.where)
        return next(twins, None)

    def run(self, note_weight: Callable[[Cost], None]) -> TriedPlace | None:
        """None if its processes turn out to be ranks."""
        plain = self.run_worker(None, Experiment(self.job.command.results or 0, True, True))
        observation, results = plain.findings.observation, plain.findings.results
        if plain.is_rank:
            return None
        if observation is None or (results and all(each.error for each in results)):
            raise PlainWorkerFailed(plain)
        is_process = self.kind.role == kinds.PROCESS
        if is_process and not results and _SIGNS_OF_A_RANK & observation.read:
            return None
        note_weight(plain.weight)
        graph = NeedGraph(plain.trace, observation)
        loop = self._loop_module(graph)
        # The loop names the messages that it knows, such as torchdata's greeting, tried or not.
        named = (use for use in observation.used if use.name and use.module == loop)
        messages = {f"{use.module}.{use.name}" for use in named}
        self.sent |= plain.findings.sent | messages
        selector = Selector(graph, choose_metric(plain.trace, None), loop, self._is_pinned)
        search = CutSearch(self, plain, selector, [*self._pins(selector), *self._earlier_needs()])
        may_cut = self.kind.imports_script and self.choices.is_on("imports")
        proof = search.run(self._cures(plain, graph), may_cut=may_cut)
        workers = with_conditions(self._workers(proof.proposal), proof, self.place.packages)
        libraries = _thread_libraries(proof.lean) if not plain.findings.variables else frozenset()
        return TriedPlace(
            self.place, self.where, self.payload, proof, workers, libraries, self.copies_arrays
        )

    def run_worker(self, proposal: Proposal | None, experiment: Experiment) -> WorkerRun:
        self.runs += 1
        where = f" at {name_place(self.where.file, self.where.line)}" if self.where else ""
        which = (
            "a plain worker"
            if proposal is None
            else f"a lean one that skips {count(len(proposal.cuts), 'import')}"
        )
        self.job.watcher.progress(f"{self.place.kind}{where}, trial worker {self.runs}: {which}")
        proposal = proposal or Proposal()
        if not self.copies_arrays:
            proposal = replace(proposal, cures=proposal.cures | {"data"})
        orders = self._workers(proposal).orders()
        return self.job.run_worker(self.place, orders, experiment)

    def _loop_module(self, graph: NeedGraph) -> str:
        module = self.place.runs
        while module and module not in graph.modules:
            module = module.rpartition(".")[0]
        return "" if graph.is_own(module) or module == "__main__" else module

    def _cures(self, plain: WorkerRun, graph: NeedGraph) -> frozenset[Cure]:
        if not self.kind.imports_script:
            return frozenset()  # joblib limits its workers' threads and shares arrays by itself.
        # Another machine may have more data, or a numpy with threads, so these need no sign here.
        cures: list[Cure] = ["data"]
        if self._may_start_unawaited(graph):
            cures.append("start")
        if "numpy" in plain.findings.modules or _thread_libraries(plain):
            cures.append("threads")
        return frozenset(filter(self.choices.is_on, cures))

    def _may_start_unawaited(self, graph: NeedGraph) -> bool:
        """After a start, a job may change what it trusts that worker to have read."""
        if self.kind.role == kinds.LOADER:
            return True
        # The user's own loop runs between two such starts, as in a sweep.
        if self.kind.role == kinds.PROCESS and not self._loop_module(graph):
            return False
        return not any(map(graph.is_own, graph.observation.reads_files))

    def _is_pinned(self, site: ImportSite) -> bool:
        absolute = spell_import(site.key, self.place.script)
        as_written = f"{absolute.partition(':')[0]}: {site.text}"
        return site.is_pinned or bool({absolute, as_written} & self.choices.pinned_imports())

    def _pins(self, selector: Selector) -> list[Keep]:
        graph = selector.graph
        listed = {row.partition(":")[0].strip() for row in self.choices.pins}
        marked = (
            m for m in graph.modules if graph.is_own(m) and b"importweight" in graph.source(m)
        )
        return selector.pins(dict.fromkeys([SCRIPT, *sorted(listed), *marked]))

    def _earlier_needs(self) -> list[Keep]:
        """Workers that lean_workers.py cannot tell apart get the same cuts, which must suit all."""
        keeps = []
        for each in self.alike:
            graph = each.proof.selector.graph
            nodes = tuple(map(node_of, graph.observation.used))
            keeps += [*each.proof.keeps, Keep(nodes, "another loader of the same classes needs it")]
        return keeps

    def _workers(self, proposal: Proposal) -> TriedWorkers:
        place = self.place
        unloaded = proposal.unloaded.difference(
            *(e.proof.lean.findings.modules for e in self.alike)
        )
        at = f" in {self.where.file}" if self.where else ""  # Its line moves with every edit.
        return TriedWorkers(
            script=place.script,
            kind=self.kind.role,
            runs=place.runs,
            place=place.place,
            count=self.job.count(place),
            about=place.kind + at,
            sent=self.sent,
            cures=proposal.cures.difference(*(each.proof.refused for each in self.alike)),
            cuts=proposal.cuts,
            unloaded=unloaded,
        )


def _thread_libraries(run: WorkerRun) -> frozenset[str]:
    names = [name for pool in run.trace.thread_pools for name in pool.libraries]
    return frozenset(filter(pool_kind, [*names, *run.findings.thread_libraries]))
