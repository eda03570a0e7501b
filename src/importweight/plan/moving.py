"""Why an import cannot move into the functions that use it, as `--style local` and `lazy` do.

That changes when the parent imports, so only libraries and plainly inert modules move unasked.
"""

from collections.abc import Collection, Iterator

from importweight.graph.graph import Graph
from importweight.graph.nodes import ImportNode, Name
from importweight.graph.packages import ancestry
from importweight.graph.savings import Savings
from importweight.model.facts import SourceFile, Statement
from importweight.plan.objections import Objection


def object_to_moving(graph: Graph, skipped: Collection[int]) -> dict[Name, Objection]:
    """`skipped` are the script's lines that workers may skip."""
    taken = {(each.source, each.name): each for each in reversed(graph.trace.takings)}
    found = {}
    for name in graph.names.values():
        in_script = name.source.file == graph.trace.target.file
        objection = _obstacle(name, graph.code.traits, skipped if in_script else ())
        if not objection and (taker := taken.get((name.source.file, name.binding.name))):
            reason = f"{taker.file}:{taker.line} takes {taker.name} from this module"
            objection = Objection(reason, kind="taken")
        if not objection and (risk := _risk(graph, name, in_script)):
            objection = Objection(risk, unsafe=True)
        if objection:
            found[name] = objection
    return found


def object_to_delays(savings: Savings, kept: set[int]) -> dict[Name, Objection]:
    """The names that lead to a first-party module that does something. `kept` loads in any case."""
    graph = savings.graph
    found: dict[Name, Objection] = {}
    seen = set(kept)
    for file, modules in graph.modules_of.items():
        source = graph.code.files[file]
        acting = [each for each in source.statements if not _is_inert(graph, source, each)]
        if not acting:
            continue
        reason = f"{file}:{acting[0].line} runs at import, and the parent would run it later"
        for module in set(modules) - {graph.script}:
            leading = graph.leading_to([module], seen)
            seen |= leading
            for name in (*_first_loaders(savings, module), *map(graph.owners.get, leading)):
                if isinstance(name, Name):
                    found.setdefault(name, Objection(reason, unsafe=True, kind="acts"))
    return found


def _first_loaders(savings: Savings, module: int) -> Iterator[Name]:
    """The names through which `module` first loaded. Moving one changes when it does."""
    for each in ancestry(savings.graph.trace, module):
        line = savings.first_loader(each)
        if isinstance(line, ImportNode):
            yield from line.names


def _is_inert(graph: Graph, source: SourceFile, statement: Statement) -> bool:
    """True if it makes no difference when the statement runs."""
    if statement.effect or statement.may_register or statement.changes:
        return False
    if statement.kind in ("definition", "guard"):  # Any decorators are known to be harmless.
        return True
    if statement.calls:
        return False
    # A value that is copied from an import may have changed by the time that it is copied later.
    reads_an_import = any(graph.code.bindings_of(source, path) for path in statement.reads)
    return not (reads_an_import and statement.binds and not statement.has_imports)


def _obstacle(name: Name, traits: set[str], skipped: Collection[int]) -> Objection | None:
    binding = name.binding
    if reason := name.source.read_only or name.line.obstacle or binding.obstacle:
        return Objection(reason)
    if binding.name in name.source.exports:
        return Objection(f"{binding.name} is exported in __all__", kind="exported")
    for use in binding.uses:
        if use.obstacle:
            return Objection(use.obstacle)
        if use.place == "import" and use.holder not in skipped:
            return Objection(
                f"{use.path} is used at import time, on line {use.line}", kind="at import"
            )
        if use.place == "annotation" and "reads-annotations" in traits:
            return Objection(
                f"the annotation on line {use.line} may be read at run time", kind="annotation"
            )
    return None


def _risk(graph: Graph, name: Name, in_script: bool) -> str:
    binding, source = name.binding, name.source
    if not (binding.uses or _is_spare(graph, name) or (in_script and source.guard_line)):
        return f"{binding.target} is never used, so the parent would not import it at all"
    if "dynamic-names" in source.traits:
        return "the file uses eval, globals() or the like, which may look the name up"
    scripted = {each.line for each in source.definitions if each.name.endswith(".forward")}
    if "torchscript" in graph.code.traits and any(use.holder in scripted for use in binding.uses):
        return "the project calls torch.jit.script, and a scripted method can hold no import"
    return next((use.risk for use in binding.uses if use.risk), "")


def _is_spare(graph: Graph, name: Name) -> bool:
    """An unused name loads nothing of its own, if a used one comes from the same module."""
    if name.binding.target in graph.index:
        return False
    beside = (each for line in name.source.imports for each in line.bindings)
    return any(each.uses and each.module == name.binding.module for each in beside)
