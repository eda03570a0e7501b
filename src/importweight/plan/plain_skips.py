"""How a line under a plain `if` differs from a lean worker's cut, and a replay from a real worker.

Such a line never runs again, whatever the work turns out to need. So the work must not name what
it binds, and a write to a skipped module is lost if the work imports that module later.
"""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from importweight.graph.needs import package_of
from importweight.graph.nodes import Name
from importweight.model.experiment import Observation, State, WorkerRun
from importweight.model.trace import DATA_LOADER, SCRIPT, Trace
from importweight.plan.objections import Objection
from importweight.plan.planner import Planner
from importweight.probe import kinds
from importweight.probe.state.inspector import BY_PICKLE

GENERATORS = ":the generator of"
_IMPORT_HOOKS = ":the import hooks"
GIVEN_BY_PARENT: tuple[str, ...] = (
    ":sys.path",
    ":sys.argv",
    ":$TMPDIR",
    ":$TEMP",
    ":$TMP",
    ":$IMPORTWEIGHT_",
)
"""The keys that a replay has for itself, and that a real worker takes over from its parent."""


def possible_roots(trace: Trace) -> list[tuple[str, str]]:
    """The modules and names from which a worker's work may start."""
    roots = [(e.module, e.name or "") for e in trace.entries if e.name or e.role == "entry"]
    for each in trace.main_source.definitions if trace.main_source else ():
        if each.kind == "class" or (each.kind == "function" and each.is_passed):
            roots.append((SCRIPT, each.name))
    return roots


def reseeds_generators(trace: Trace) -> bool:
    """A DataLoader's worker seeds itself before it works, and a pool's does not."""
    pools = {kind.runtime for kind in kinds.KINDS if kind.role == kinds.POOL}
    return DATA_LOADER in trace.entries and pools.isdisjoint(e.module for e in trace.entries)


def object_to_named(planner: Planner, observation: Observation) -> Iterator[tuple[Name, Objection]]:
    """The skipped names of the script that the work can look up."""
    uses = {use.name: use for use in observation.used if use.module == SCRIPT}
    for cut in planner.cuts:
        # Of `import a.b` and `import a.c`, one may go while the other binds `a`.
        if not isinstance(cut, Name) or cut.binding.value != cut.binding.target:
            continue
        name = cut.binding.name
        if name in uses and uses[name].sent == BY_PICKLE:
            reason = f"workers read a pickle, which may name this class as __main__.{name}"
            yield cut, Objection(reason, unsafe=True, kind="lean")
        elif name in uses:
            yield cut, Objection(f"code that workers may run can look {name} up", unsafe=True)


def modules_the_work_may_import(planner: Planner, observation: Observation) -> list[str]:
    """In the order in which a plain worker loads them."""
    trace = planner.graph.trace
    names = [module.name for module in trace.modules]
    found = {names[node] for node in planner.kept if node < len(names)}
    # Not the home of every object that the walk met: a skipped module may have put that there.
    found.update(f"{use.module}.{use.name}".rstrip(".") for use in observation.used)
    found.intersection_update(names)
    # A library may load any of its parts on demand. Other code writes only to those it imports.
    # Everyone imports parts of torch, so there only what the work names is taken.
    # A package without a file, such as `google`, is only a name that libraries share.
    with_file = {module.name for module in trace.modules if module.file}
    libraries = {package_of(name) for name in found} & with_file - {"torch"}
    for edge in trace.edges:
        package = package_of(names[edge.imported])
        is_foreign = edge.importer >= 0 and package_of(names[edge.importer]) != package
        if is_foreign and package in libraries and not trace.modules[edge.imported].first_party:
            found.add(names[edge.imported])
    found -= {SCRIPT, *observation.standard}
    return [each.name for each in trace.modules if each.name in found and not each.failed]


def as_in_a_real_worker(state: State, trace: Trace) -> State:
    """Without what a real worker is given, or sets for itself, whatever it has imported."""
    ignored = GIVEN_BY_PARENT
    if reseeds_generators(trace):
        ignored += (GENERATORS,)
    if not _may_need_an_import_hook(trace):
        ignored += (_IMPORT_HOOKS,)
    digests = {key: value for key, value in state.digests.items() if not key.startswith(ignored)}
    return replace(state, digests=digests)


def _may_need_an_import_hook(trace: Trace) -> bool:
    """True if the work may import something that no worker has been seen to find without one.

    Many libraries add a hook for their own parts, as `six` does. A lean worker just loads those.
    Here each would keep a whole line.
    """
    loaded = {module.name for module in trace.modules if not module.failed}
    untried = (each.module for each in trace.inner_imports if each.module not in loaded)
    own = {source.module for source in trace.sources}
    return any(m not in own and package_of(m) not in sys.stdlib_module_names for m in untried)


def without_unseeded_draws(second: WorkerRun, plain: WorkerRun) -> WorkerRun:
    """Drawing from a generator that differs between plain workers changes nothing to rely on."""
    watched, state = second.findings.watched, plain.findings.state
    if not (watched and state):
        return second
    writers = {
        key: found
        for key, found in watched.writers.items()
        if not key.startswith(GENERATORS) or watched.digests[key] == state.digest(key)
    }
    findings = replace(second.findings, watched=replace(watched, writers=writers))
    return replace(second, findings=findings)


def excuse_differences(planner: Planner, plain: WorkerRun, edited: WorkerRun) -> State:
    """The edited worker's state. What may differ in it passes as a lean worker's stand-ins do."""
    before, after = plain.findings.state, edited.findings.state
    observation = plain.findings.observation
    assert before and after and observation
    unread = {*before.digests, *before.homes, *after.digests, *after.homes} - observation.read
    excused = _edited_names(planner, unread - after.digests.keys())
    # An import that is left for annotations alone brings `TYPE_CHECKING` with it.
    excused.update(key for key in unread if key.endswith(":TYPE_CHECKING"))
    inner = _libraries_of_torch_alone(edited.trace, observation)
    for key in unread:
        module, _, path = key.partition(":")
        if package_of(module) in inner:
            excused.add(f"{module}:{path.partition('.')[0]}")
    return replace(after, stand_ins=after.stand_ins | excused)


def _edited_names(planner: Planner, missing: Collection[str]) -> set[str]:
    """The keys that the edits are meant to take away."""
    graph, meant = planner.graph, set[str]()
    for cut in planner.cuts:
        modules = [graph.trace.modules[node].name for node in graph.modules_of[cut.source.file]]
        if isinstance(cut, Name) and cut.binding.attribute != "*":
            meant.update(f"{module}:{cut.binding.name}" for module in modules)
            # A star would have passed the name on to other modules.
            meant.update(key for key in missing if key.partition(":")[2] == cut.binding.name)
        else:  # A star or a statement may bind any name that is now missing.
            meant.update(key for key in missing if key.partition(":")[0] in modules)
    return meant


def _libraries_of_torch_alone(edited: Trace, observation: Observation) -> set[str]:
    """Those that the worker has only because torch imports them, as it does tqdm.

    They are judged as torch is: a write counts only if the work reads it. A lean worker can
    afford to load any writer. Here a setting of a progress bar would keep a whole trainer.
    """
    packages = [package_of(module.name) for module in edited.modules]
    imports: dict[str, set[str]] = defaultdict(set)
    for edge in edited.edges:
        imports[packages[edge.importer] if edge.importer >= 0 else ""].add(packages[edge.imported])
    reached = ["", SCRIPT, *{package_of(use.module) for use in observation.used}]
    reached += {package_of(module.name) for module in edited.modules if module.first_party}
    for package in reached:
        if package != "torch":
            reached += imports[package].difference(reached)
    return set(packages).difference(reached, observation.standard)
