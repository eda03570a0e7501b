"""Which statements go under a new guard, in a script that cannot start under spawn without one.

A forked worker has all that the parent had. A spawned one has only what stays at module level, and
works that out again. This module judges what the form of the script can show. `guard_values`
judges the rest, from a run of the script's set-up.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf

from importweight.graph.graph import Graph
from importweight.graph.nodes import StatementNode
from importweight.model.facts import PINNED, SourceFile, Statement
from importweight.plan.objections import Objection
from importweight.plan.statement_actions import Actions, statement_uses

_ELSEWHERE = Objection("the line is not in the script itself, so guard it by hand")
# The imports below a change to one of these may depend on it.
_READ_BY_IMPORTS = ("sys.path.", "os.environ.")


@dataclass
class Guarding:
    objections: dict[StatementNode, Objection] = field(default_factory=dict)
    required: list[StatementNode] = field(default_factory=list)
    """What must move for the script to run under spawn at all."""
    refusal: Objection | None = None
    """Why those cannot."""
    parent_only: set[StatementNode] = field(default_factory=set)
    """What no worker may repeat: it writes files, starts workers, or uses what those made."""
    unsettled_line: int | None = None
    """The first line whose form leaves open whether workers get the parent's values."""
    starts_workers: bool = False
    """The script's text shows that it does."""


def plan_guarding(
    graph: Graph, actions: dict[StatementNode, Actions], needed: Mapping[int, str]
) -> Guarding:
    """`needed` are the lines that were measured to matter to a worker, each with the reason."""
    trace, source = graph.trace, graph.trace.main_source
    if source is None or not actions or not (trace.skipped or trace.starts_workers):
        is_elsewhere = trace.starts_workers and trace.starts_workers.file != trace.target.file
        return Guarding(refusal=_ELSEWHERE if is_elsewhere else None)
    return _GuardPlanner(graph, source, actions, needed).plan()


class _GuardPlanner:
    def __init__(
        self,
        graph: Graph,
        source: SourceFile,
        actions: dict[StatementNode, Actions],
        needed: Mapping[int, str],
    ) -> None:
        self.graph, self.source, self.actions, self.needed = graph, source, actions, needed
        self.driving = _driving_workers(actions)
        self.read_by_workers = _read_by_workers(graph, source)
        self.wanted = dict(self.read_by_workers)
        """The names that workers or the staying statements read, with words for the reader."""
        self.staying: dict[StatementNode, str] = {}
        self._find_staying()

    def plan(self) -> Guarding:
        result = Guarding({step: Objection(reason) for step, reason in self.staying.items()})
        for step, does in self.actions.items():
            if does.writes or step in self.driving:
                result.parent_only.add(step)
            if step in self.staying:
                continue
            if self.source.guard_line is None or step in self.driving:
                result.required.append(step)
            if risk := self._risk_of_moving(step):
                result.objections[step] = Objection(risk, unsafe=True)
        result.refusal = self._refusal(result) or self._risk_of_repeating()
        result.unsettled_line = self._unsettled_line(result.required)
        result.starts_workers = bool(self.driving)
        return result

    def _find_staying(self) -> None:
        """A statement that stays keeps those that set what it reads, and so on."""
        named_by_functions = {
            path.partition(".")[0]
            for each in self.source.definitions
            if each.kind != "variable"
            for path in each.paths
        }
        is_growing = True
        while is_growing:
            is_growing = False
            for step in reversed(self.actions):
                if step in self.staying:
                    continue
                reason = self._stays_anyway(step) or self._sets_wanted(step, named_by_functions)
                if reason:
                    self.staying[step], is_growing = reason, True
                    named_by_functions |= self.actions[step].reads
                    for name in self.actions[step].reads:
                        self.wanted.setdefault(name, f"line {step.facts.line} reads")

    def _sets_wanted(self, step: StatementNode, best_known: set[str]) -> str:
        does = self.actions[step]
        names = does.sets if step in self.driving else does.sets | does.updates
        names = names & self.wanted.keys()
        if not names:
            return ""
        # A name may be wanted only because it shares a statement with one that is.
        name = min(names & best_known or names)
        return f"it sets {name}, which {self.wanted[name]}"

    def _stays_anyway(self, step: StatementNode) -> str:
        """Why a statement stays whatever it sets."""
        facts = step.facts
        if step.source.read_only:
            return step.source.read_only
        if facts.pinned:
            return PINNED
        if facts.kind in ("definition", "guard"):
            return "it defines or imports something"
        if step in self.driving:
            return ""
        if facts.has_imports:
            return "it defines or imports something"
        if facts.line in self.needed:
            return self.needed[facts.line]
        if facts.makes_class and facts.binds:
            return "it makes a class, which a worker needs in order to unpickle its objects"
        if facts.effect and not self._tunes_torch_in_passing(step):
            return f"it {facts.effect}, which a worker may rely on"
        if self._sets_up_library(step):
            return f"it calls {facts.bare_calls[0]}(), which a worker may rely on"
        return "it costs nothing" if self._is_cheap_and_early(facts) else ""

    def _tunes_torch_in_passing(self, step: StatementNode) -> bool:
        """True for `if cuda: net = DataParallel(net); cudnn.benchmark = True`.

        If that stayed, each worker would build the model. A write to torch counts only if the work
        reads it, here as in `lean`.
        """
        facts = step.facts
        outside = [path[1:] for path in facts.alters if path.startswith("@")]
        works_on_a_variable = not self.actions[step].reads.isdisjoint(facts.binds)
        if not (works_on_a_variable and all(path.startswith("torch.") for path in outside)):
            return False
        read = self.graph.run_by_entries.paths
        return bool(outside) and not any(path.startswith(tuple(outside)) for path in read)

    def _sets_up_library(self, step: StatementNode) -> bool:
        """True for a call such as `signal.signal(...)`, into a module that the workers use.

        What it sets may lie in C code, where no comparison sees it.
        """
        facts = step.facts
        if any(path.startswith(_READ_BY_IMPORTS) for path in facts.bare_calls):
            return True
        if not (facts.is_one_call and facts.bare_calls) or facts.writes:
            return False
        module = facts.bare_calls[0].rpartition(".")[0]
        # What `os` sets, a spawned worker inherits. Its other calls act outside the process.
        if module == "os" or self.graph.code.split(module) or self._follows_workers(step):
            return False
        computed = {n for each in self.source.statements if each.kind == "work" for n in each.binds}
        if not computed.isdisjoint(self.actions[step].reads):  # It would keep their work too.
            return False
        return any(path.startswith(f"{module}.") for path in self.graph.run_by_entries.paths)

    def _is_cheap_and_early(self, facts: Statement) -> bool:
        skipped = self.graph.trace.skipped
        # Below the first line that must move, a cheap one goes along, so that there is one block.
        if facts.line >= min(skipped, default=inf):
            return False
        if facts.kind == "constant" and not facts.reads:
            return True
        # A branch that was not taken in the replay may be taken in a worker.
        if not skipped or facts.text.startswith(("if ", "if(", "try:")):
            return False
        return not self._was_held_back(facts)

    def _was_held_back(self, facts: Statement) -> bool:
        """True if the replay of the unguarded script did not dare to run all of the statement."""
        return any(facts.line <= line <= facts.end_line for line in self.graph.trace.skipped)

    def _follows_workers(self, step: StatementNode) -> bool:
        """True if workers may be running by the end of the statement."""
        return any(
            each.facts.line <= step.facts.line and _starts_processes(each, self.actions[each])
            for each in self.driving
        )

    def _risk_of_moving(self, step: StatementNode) -> str:
        does = self.actions[step]
        if "dynamic-names" in step.source.traits and does.sets:
            return f"the file uses eval, globals() or the like, which may look {min(does.sets)} up"
        # The set-up is measured only until the first workers start. Later ones may see more.
        if not self._follows_workers(step):
            return ""
        if does.alters:
            file, name = min(does.alters)
            return f"it may change {name} of {file}, which a worker may read"
        if name := min(does.updates & self.wanted.keys(), default=""):
            return f"it may change {name}, which {self.wanted[name]}"
        return ""

    def _risk_of_repeating(self) -> Objection | None:
        """A spawned worker runs all the staying statements again, before it works."""
        already_set: set[str] = set()
        for step, does in self.actions.items():
            if step not in self.staying or step.facts.pinned:
                continue
            is_change = step.facts.effect or (does.sets | does.updates) & already_set
            reason = ""
            if is_change and self._follows_workers(step):
                reason = "runs after workers have started, but spawned ones would run it first"
            elif does.orders_a_set:
                reason = "puts a set in order, and each worker would come to another one"
            elif does.makes_shared:
                reason = "makes something to share, and each worker would make one of its own"
            if reason:
                reason = f"no guard is added, because this line {reason}"
                return Objection(reason, unsafe=True, line=step.facts.line)
            already_set |= does.sets & self.read_by_workers.keys()
        return None

    def _refusal(self, guarding: Guarding) -> Objection | None:
        start = self.graph.trace.starts_workers
        if start and start.file != self.source.file:
            return _ELSEWHERE
        for step, reason in self.staying.items():
            if self._cannot_stay(step):
                return Objection(
                    f"this line cannot go under a guard: {reason}", line=step.facts.line
                )
        for step in guarding.required:
            if risk := guarding.objections.get(step):
                reason = f"this line cannot safely go under a guard: {risk.reason}"
                return Objection(reason, unsafe=True, line=step.facts.line)
        if not guarding.required:
            return Objection("all that it runs at import is needed by the workers")
        return None

    def _cannot_stay(self, step: StatementNode) -> bool:
        trace, facts, does = self.graph.trace, step.facts, self.actions[step]
        if trace.starts_workers and facts.line <= trace.starts_workers.line <= facts.end_line:
            return True
        return bool(trace.skipped) and facts.kind == "work" and (does.starts_workers or does.writes)

    def _unsettled_line(self, moving: list[StatementNode]) -> int | None:
        for step, does in self.actions.items():
            if step in moving:
                if does.reaches_outside or does.alters or does.touches & self.wanted.keys():
                    return step.facts.line
            elif step.facts.calls and step.facts.kind == "work":
                # Each worker makes these calls again. Those that set up `sys.path` are harmless.
                is_read = not does.sets.isdisjoint(self.read_by_workers)
                if is_read or self._was_held_back(step.facts):
                    return step.facts.line
        # An imported module's variables are worked out again in each worker too.
        for file, each in self.graph.run_by_entries.definitions:
            setter = self.graph.steps.get((file, each.line))
            if each.kind == "variable" and setter and setter.facts.calls:
                return moving[0].facts.line if moving else None
        return None


def _driving_workers(actions: dict[StatementNode, Actions]) -> set[StatementNode]:
    """The statements that start workers, and those that use what such a statement made."""
    found: set[StatementNode] = set()
    for step, used in statement_uses(actions).items():
        if actions[step].starts_workers or not found.isdisjoint(used):
            found.add(step)
    return found


def _starts_processes(step: StatementNode, does: Actions) -> bool:
    """Choosing the start method must go under the guard too, but starts nothing."""
    calls = step.facts.bare_calls
    only_chooses = bool(calls) and all(path.endswith(".set_start_method") for path in calls)
    return does.starts_workers and not only_chooses


def _read_by_workers(graph: Graph, source: SourceFile) -> dict[str, str]:
    """The script's names that a worker may read, each with words for who reads it."""
    trace, code = graph.trace, graph.code
    wanted: dict[str, str] = {}
    # An entry may have been missed, so any class, and any function that is passed around, counts.
    loose = []
    for each in source.definitions:
        may_be_entry = each.kind == "function" and not (trace.known_entries or each.starts_workers)
        if each.kind == "class" or each.escapes or may_be_entry:
            loose.append((source, each.name))
    for file, name in code.run_by_objects(loose).names:
        if file == source.file:
            wanted[name] = "a worker may read"
    for file, name in code.run_by_entries(trace.entries).names:
        if file == source.file:
            wanted[name] = "the entries read"
    for taken in trace.takings:
        if taken.source != source.file:
            continue
        for file, name in code.run_by([(source, taken.name)]).names:
            if file == source.file:
                verb = "takes" if name == taken.name else f"needs for {taken.name}"
                wanted.setdefault(name, f"{taken.file}:{taken.line} {verb}")
    return wanted
