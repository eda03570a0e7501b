"""Which lines of the script workers can skip: those whose names no worker may use.

A function that is only ever called by name, from lines that workers do not run, cannot reach a
worker. A method, or a function that is passed as a value, may, whatever entries were found.
"""

import builtins
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from importweight.graph.graph import Graph
from importweight.graph.nodes import Name, StatementNode
from importweight.model.facts import PINNED, Binding, SourceFile, Statement, Use
from importweight.model.trace import SCRIPT
from importweight.plan.objections import Objection
from importweight.plan.statement_actions import Actions, statement_uses
from importweight.source.code import BindingKey, keyed

_LOOKS_UP_NAMES = ("globals.", "eval.", "exec.", "sys.modules.")


@dataclass
class Skipping:
    names: dict[Name, Objection] = field(default_factory=dict)
    statements: dict[StatementNode, Objection] = field(default_factory=dict)
    uses: dict[int, list[int]] = field(default_factory=dict)
    """For the node of each statement: the nodes of the imports and statements that it needs."""


def plan_skipping(
    graph: Graph, actions: Mapping[StatementNode, Actions], guarded: Collection[StatementNode]
) -> Skipping:
    """`guarded` are the statements that go under a new guard. If there are any, the rest stay."""
    source = graph.trace.main_source
    if source is None or graph.script not in graph.modules_of.get(source.file, ()):
        return Skipping()
    needs = _Needs(graph, source)
    needs.add_what_workers_may_run()
    result = Skipping()
    undecided = [step for step in actions if step not in guarded]
    # A statement that stays reads names, which may keep further statements.
    while staying := _staying(needs, undecided, actions, all_stay=bool(guarded)):
        result.statements.update(staying)
        undecided = [step for step in undecided if step not in staying]
        for step in staying:
            reason = f"line {step.facts.line} uses it, and workers run that line"
            needs.add_statement(step.facts, Objection(reason, kind="line"))
    for name in graph.names.values():
        if name.source is source:
            objection = _fixed(name) or needs.imports.get(name.key) or needs.everything
            if objection:
                result.names[name] = objection
    result.uses = _kept_with_each(graph, source, actions)
    return result


def _staying(
    needs: "_Needs",
    steps: list[StatementNode],
    actions: Mapping[StatementNode, Actions],
    all_stay: bool,
) -> dict[StatementNode, Objection]:
    found = {}
    for step in steps:
        if objection := needs.keeps(step, actions[step], all_stay):
            found[step] = objection
    return found


def _kept_with_each(
    graph: Graph, source: SourceFile, actions: Mapping[StatementNode, Actions]
) -> dict[int, list[int]]:
    """For each statement's node, the nodes of the imports and statements that stay if it does."""
    kept = {}
    last_binder: dict[str, StatementNode] = {}
    for step, used in statement_uses(actions).items():
        own = _Needs(graph, source)
        own.add_statement(step.facts, Objection(""))
        kept[step.node] = [each.node for each in used]
        kept[step.node] += [graph.names[key].node for key in own.imports]
        # A second `model = Net()` frees the first model, and so seems to cost nothing. Skipping
        # only the first would save nothing, so the two go together.
        if step.facts.kind == "work":
            for name in step.facts.binds:
                if name in last_binder:
                    kept[step.node].append(last_binder[name].node)
                last_binder[name] = step
    return kept


def _fixed(name: Name) -> Objection | None:
    if name.line.obstacle == PINNED or name.source.read_only:
        return Objection(name.source.read_only or PINNED)
    return Objection("it is a __future__ import") if name.binding.module == "__future__" else None


class _Needs:
    """The script's names that some code may read, each with the reason."""

    def __init__(self, graph: Graph, source: SourceFile) -> None:
        self.graph, self.code, self.source = graph, graph.code, source
        self.names: dict[str, Objection] = {}
        self.imports: dict[BindingKey, Objection] = {}
        self.everything: Objection | None = None
        self._paths: set[str] = set()
        self._lines = [pair for line in source.imports for pair in keyed(source, line)]
        self._postpones = any(each.target == "__future__.annotations" for _, each in self._lines)

    def add_what_workers_may_run(self) -> None:
        trace = self.graph.trace
        for entry in trace.entries:
            if entry.module == SCRIPT and entry.name:
                name = entry.name.partition(".")[0]
                self.read(name, Objection(f"workers run {name}, which uses it"))
        self._add_what_may_be_sent()
        for taken in trace.takings:
            if taken.source == self.source.file and taken.file in self.code.files:
                reason = f"{taken.file}:{taken.line} takes {taken.name} from the script"
                self.read(taken.name, Objection(reason, kind="taken"))

    def _add_what_may_be_sent(self) -> None:
        called_in_parent = self._called_in_parent()
        looks_names_up = "dynamic-names" in self.source.traits
        for each in self.source.definitions:
            # Only a decorator, or a look-up by a string, can hand on a function that nothing calls.
            is_loose = each.name not in called_in_parent and (each.escapes or looks_names_up)
            if each.kind == "class":
                reason = f"the class {each.name} uses it, and a class may reach a worker"
            elif each.kind == "function" and (each.is_passed or is_loose):
                reason = f"{each.name}() uses it, and is handed on, so it may reach a worker"
            else:
                continue
            self.read(each.name, Objection(reason, kind="lean"))

    def _called_in_parent(self) -> Collection[str]:
        parent = _Needs(self.graph, self.source)
        paths = [*self.source.guard_paths]
        for statement in self.source.statements:
            paths += statement.calls
        for path in paths:
            parent.read(path, Objection(""))
        return parent.names

    def keeps(self, step: StatementNode, actions: Actions, all_stay: bool) -> Objection | None:
        """Why workers must run the statement, given the names that they are known to need."""
        facts = step.facts
        if step.source.read_only or facts.pinned:
            return Objection(step.source.read_only or PINNED)
        if all_stay or facts.kind in ("definition", "guard"):
            return Objection("it defines something")
        imported_inside = set()
        for key, binding in self._lines:
            name = self.graph.names[key]
            if facts.line <= name.line.line <= facts.end_line:
                if objection := self.imports.get(key) or _fixed(name):
                    return objection
                imported_inside.add(binding.name)
        if changed := min(actions.sets & self.names.keys(), default=""):
            return Objection(f"it sets {changed}, which a worker may read", kind="sets")
        if changed := min((actions.touches - imported_inside) & self.names.keys(), default=""):
            reason = f"it may change {changed}, which a worker may read"
            return Objection(reason, unsafe=True, kind="may change")
        if package := self._package_set_up_by(facts):
            reason = f"it is there for its effect on {package}, which workers have too"
            return Objection(reason, unsafe=True, kind="effect")
        return self.everything

    def _package_set_up_by(self, facts: Statement) -> str:
        """The package, if workers have it, that a line such as `signal.signal(...)` sets up."""
        if facts.effect:
            paths = [path[1:] for path in facts.alters if path.startswith("@")]
        elif facts.is_one_call and not self._reads_a_variable(facts):
            # In `init.zeros_(model.bias)`, the effect is on something of the script's own.
            paths = list(facts.bare_calls)
        else:
            return ""
        for package in (path.partition(".")[0] for path in paths):
            is_held = self.graph.index.get(package) in self._loaded_by_entries
            if is_held or package in sys.stdlib_module_names:
                return package
        return ""

    @cached_property
    def _loaded_by_entries(self) -> set[int]:
        graph = self.graph
        script = graph.modules_of[self.source.file]
        return graph.reach([graph.interpreter, graph.entries], closed=script)

    def _reads_a_variable(self, facts: Statement) -> bool:
        for path in facts.reads:
            definitions = self.code.definitions_of(self.source.file, path.partition(".")[0])
            if any(each.kind == "variable" for each in definitions):
                return True
        return False

    def add_statement(self, facts: Statement, reason: Objection) -> None:
        """What a statement reads as it runs. An annotation that is never evaluated is not read."""
        for path in facts.reads:
            uses = [
                use
                for _, binding in self.code.bindings_of(self.source, path)
                for use in binding.uses
                if use.path == path and use.place in ("import", "annotation")
            ]
            if not (uses and all(map(self._is_never_evaluated, uses))):
                self.read(path, reason)

    def _is_never_evaluated(self, use: Use) -> bool:
        return self._postpones and use.place == "annotation" and not use.obstacle

    def read(self, start: str, reason: Objection) -> None:
        """Note a path as needed, with all that the functions and classes behind it use."""
        file, pending = self.source.file, [start]
        for path in pending:
            if path in self._paths or path.startswith("@"):
                continue
            self._paths.add(path)
            root = path.partition(".")[0]
            self.names.setdefault(root, reason)
            defined = self.code.definitions_of(file, root)
            bindings = self.code.bindings_of(self.source, path)
            if not (bindings or defined):
                bindings = self._stars(root)
            for key, _ in bindings:
                self.imports.setdefault(key, reason)
            if not defined and f"{path}.".startswith(_LOOKS_UP_NAMES):
                why = f"code that workers may run uses {root}, which may look any name up"
                self.everything = Objection(why, unsafe=True)
            for each in (*defined, *self.code.methods.get((file, root), [])):
                if each.kind != "variable":
                    pending += [*each.paths, *self._used_within(each.line)]

    def _used_within(self, line: int) -> Iterator[str]:
        """A definition's own paths lack its annotations, which may be read at run time."""
        statement = self.graph.statement_at(self.source.file, line)
        end = statement.facts.end_line if statement else line
        for _, binding in self._lines:
            for use in binding.uses:
                if line <= use.line <= end and not self._is_never_evaluated(use):
                    yield use.path

    def _stars(self, name: str) -> list[tuple[BindingKey, Binding]]:
        """The star imports that may provide a name."""
        stars = self.code.bindings.get((self.source.file, "*"), [])
        return [(key, star) for key, star in stars if self._may_provide(star.module, name)]

    def _may_provide(self, module: str, name: str) -> bool:
        home = self.code.modules.get(module)
        is_builtin = hasattr(builtins, name)
        if home is None or "dynamic-names" in home.traits:  # Its names cannot be listed.
            return not is_builtin and not name.startswith("__")
        if (home.file, name) in self.code.definitions or (home.file, name) in self.code.bindings:
            return True
        passes_a_star_on = (home.file, "*") in self.code.bindings
        return passes_a_star_on and not is_builtin and not name.startswith("_")
