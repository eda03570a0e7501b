"""The worker as a graph in which the user's statements are nodes.

    module → line → gate → name → the modules that it imports
    module → gate → statement → the modules that it imports
                      statement → the functions that it calls → the names that they use

Deferring an import, or moving a statement, closes its gate. What the worker runs anyway points
at the name itself, past the gate, and so keeps those modules loaded.
"""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice

import rustworkx

from importweight.graph.nodes import ImportNode, Name, StatementNode
from importweight.model.cost import Cost, Metric
from importweight.model.facts import ImportLine, SourceFile
from importweight.model.trace import INTERPRETER, SCRIPT, Edge, Entry, Trace
from importweight.source.code import BindingKey, Code, Reached, absolute, keyed

_EDGES_A_BATCH = 4096


class Graph:
    """The first nodes are Trace.modules, by the same index."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.code = Code(trace)
        self.index = {module.name: node for node, module in enumerate(trace.modules)}
        self.script = self.index.get(SCRIPT)
        self.successors: list[list[int]] = [[] for _ in trace.modules]
        self.costs = {node: module.own for node, module in enumerate(trace.modules)}
        self.root, self.interpreter, self.entries = self._add(), self._add(), self._add()
        self.lines: dict[tuple[str, int], ImportNode] = {}
        self.names: dict[BindingKey, Name] = {}
        self.steps: dict[tuple[str, int], StatementNode] = {}
        self.modules_of: dict[str, list[int]] = defaultdict(list)
        self._add_statements()
        self._add_implied_imports()
        self._add_imports()
        self._add_uses()

    def reach(
        self,
        starts: Iterable[int] | None = None,
        closed: Collection[int] = (),
        more: Mapping[int, list[int]] | None = None,
    ) -> set[int]:
        """What is loaded from `starts`, or from the root, without passing through `closed`."""
        found = set([self.root] if starts is None else starts)
        pending = list(found)
        while pending:
            node = pending.pop()
            following = self.successors[node]
            for other in [*following, *more[node]] if more and node in more else following:
                if other not in found and other not in closed:
                    found.add(other)
                    pending.append(other)
        return found

    def walk_back(
        self,
        ends: Iterable[int],
        enters: Callable[[int], bool],
        passes: Callable[[int], bool] = lambda node: True,
    ) -> Iterator[tuple[int, int]]:
        """Each node that leads to one of `ends`, nearest first, with the next node on its way.

        The walk yields only nodes that it `enters`, and goes on only from those that it `passes`.
        """
        pending = deque(ends)
        seen = set(pending)
        while pending:
            node = pending.popleft()
            for other in self.predecessors[node]:
                if other not in seen and enters(other):
                    seen.add(other)
                    yield other, node
                    if passes(other):
                        pending.append(other)

    def leading_to(self, ends: Iterable[int], closed: Container[int]) -> set[int]:
        """The nodes from which one of `ends` is loaded, without passing through `closed`."""
        found = {node for node in ends if node not in closed}
        return found.union(node for node, _ in self.walk_back(found, lambda n: n not in closed))

    def shortest_ways(self, ends: Iterable[int], closed: Container[int]) -> dict[int, int]:
        """For each node that leads to one of `ends`, the next on its way of fewest modules."""
        toward = {node: node for node in sorted(ends) if node not in closed}
        pending, modules = deque(toward), len(self.trace.modules)
        while pending:
            node = pending.popleft()
            for other in self.predecessors[node]:
                if other not in toward and other not in closed:
                    toward[other] = node
                    (pending.append if other < modules else pending.appendleft)(other)
        return toward

    def cost(self, nodes: Iterable[int]) -> Cost:
        return self.trace.worker.total(filter(None, map(self.costs.get, nodes)))

    def size(self, node: int, metric: Metric) -> int:
        return self.costs[node].size(metric) if node in self.costs else 0

    def cost_with(self, kept: Collection[int]) -> Cost:
        """What a worker costs that loads only `kept`."""
        return self.trace.worker - self.cost(node for node in self.loaded if node not in kept)

    @cached_property
    def loaded(self) -> set[int]:
        return self.reach()

    @cached_property
    def needed(self) -> set[int]:
        """What the entries load without the script."""
        return self.reach([self.interpreter, self.entries])

    @cached_property
    def read_by_workers(self) -> set[tuple[str, str]]:
        """The files and globals that the entries, any class or any module-level code may read."""
        return self._read_by_workers(with_own_imports=True)

    @cached_property
    def read_after_import(self) -> set[tuple[str, str]]:
        """The same, without what a module reads of its own globals while it is being imported."""
        return self._read_by_workers(with_own_imports=False)

    def _read_by_workers(self, with_own_imports: bool) -> set[tuple[str, str]]:
        sources = [self.code.files[file] for file in self.modules_of]
        starts = [(s, each.name) for s in sources for each in s.definitions if each.kind == "class"]
        starts += [
            (source, path)
            for source in sources
            for each in source.statements
            for path in each.reads
            if source.file != self.trace.target.file or each.kind == "definition"
            if with_own_imports or not self._is_variable(source, path)
        ]
        return self.run_by_entries.names | self.code.run_by(starts).names

    def _is_variable(self, source: SourceFile, path: str) -> bool:
        found = self.code.definitions.get((source.file, path), [])
        return bool(found) and all(each.kind == "variable" for each in found)

    @cached_property
    def predecessors(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.successors]
        for node, following in enumerate(self.successors):
            for other in following:
                found[other].append(node)
        return found

    def dominators(self, closed: Collection[int] = ()) -> dict[int, int]:
        """Each loaded node's nearest node without which it would not be loaded."""
        open_nodes = ((n, each) for n, each in enumerate(self.successors) if n not in closed)
        graph = self.linked((node, other) for node, each in open_nodes for other in each)
        return dict(rustworkx.immediate_dominators(graph, self.root))

    def linked(self, edges: Iterator[tuple[int, int]]) -> "rustworkx.PyDiGraph[None, None]":
        """The same nodes with these edges, for rustworkx's algorithms."""
        graph: rustworkx.PyDiGraph[None, None] = rustworkx.PyDiGraph()
        graph.add_nodes_from([None] * len(self.successors))
        while batch := list(islice(edges, _EDGES_A_BATCH)):
            graph.add_edges_from_no_data(batch)
        return graph

    def module_named(self, path: str) -> int | None:
        """The deepest loaded module along a dotted path."""
        while path and path not in self.index:
            path = path.rpartition(".")[0]
        return self.index.get(path)

    def module_used(self, path: str) -> int | None:
        """The same, or where a lazy package found a name along the path."""
        while path and path not in self.index and path not in self.trace.homes:
            path = path.rpartition(".")[0]
        return self.module_named(self.trace.homes.get(path, path))

    def statement_at(self, file: str, line: int) -> ImportNode | StatementNode | None:
        starts, statements = self._spans.get(file, ([], []))
        position = bisect_right(starts, line) - 1
        # An import inside `try` starts after the statement around it, and may end before `line`.
        while position >= 0 and isinstance(statements[position], ImportNode):
            if line <= statements[position].facts.end_line:
                return statements[position]
            position -= 1
        found = statements[position] if position >= 0 else None
        return found if found and line <= found.facts.end_line else None

    @cached_property
    def owners(self) -> dict[int, Name | StatementNode]:
        """The names and steps by their nodes."""
        both: list[Name | StatementNode] = [*self.names.values(), *self.steps.values()]
        return {each.node: each for each in both}

    @cached_property
    def _spans(self) -> dict[str, tuple[list[int], list[ImportNode | StatementNode]]]:
        spans: dict[str, tuple[list[int], list[ImportNode | StatementNode]]] = defaultdict(
            lambda: ([], [])
        )
        both: list[tuple[tuple[str, int], ImportNode | StatementNode]] = [
            *self.steps.items(),
            *self.lines.items(),
        ]
        for (file, line), statement in sorted(both, key=lambda pair: pair[0]):
            spans[file][0].append(line)
            spans[file][1].append(statement)
        return dict(spans)

    def _add(self, *parents: int) -> int:
        node = len(self.successors)
        self.successors.append([])
        for parent in parents:
            self.successors[parent].append(node)
        return node

    def _add_statements(self) -> None:
        for node, module in enumerate(self.trace.modules):
            if (module.first_party or node == self.script) and module.file in self.code.files:
                self.modules_of[module.file].append(node)
        for file, modules in self.modules_of.items():
            source = self.code.files[file]
            blocks = self._add_steps(source, modules)
            for facts in source.imports:
                block = blocks.get(facts.line)
                self._add_line(source, facts, parents=[block.node] if block else modules)
        self._move_costs_to_steps()

    def _add_steps(self, source: SourceFile, modules: list[int]) -> dict[int, StatementNode]:
        """Returns, by line, the script's blocks that hold imports. Those are skipped with them."""
        is_script = self.script in modules
        blocks: dict[int, StatementNode] = {}
        for statement in source.statements:
            # Outside the script, only a statement that can load or allocate something needs a node.
            if not (is_script or statement.calls or statement.kind == "work"):
                continue
            gate = self._add(*modules)
            step = StatementNode(source, statement, gate, self._add(gate))
            self.steps[source.file, statement.line] = step
            if is_script and statement.has_imports:
                blocks.update(dict.fromkeys(range(statement.line, statement.end_line + 1), step))
        return blocks

    def _add_line(self, source: SourceFile, facts: ImportLine, parents: list[int]) -> None:
        node = self._add(*parents)
        names = []
        for key, binding in keyed(source, facts):
            gate = self._add(node)
            self.names[key] = Name(key, source, facts, binding, gate, self._add(gate))
            names.append(self.names[key])
        self.lines[source.file, facts.line] = ImportNode(source, facts, node, tuple(names))

    def _move_costs_to_steps(self) -> None:
        """What a statement allocated was measured as a part of its module's own cost."""
        for each in self.trace.statements:
            if step := self.steps.get((self.trace.modules[each.module].file or "", each.line)):
                self.costs[each.module] -= each.own
                self.costs[step.node] = self.cost([step.node]) + each.own

    def _add_implied_imports(self) -> None:
        """Those that no statement makes: what a worker starts with, and each module's package."""
        self.successors[self.root] += [self.interpreter, self.entries]
        for node, module in enumerate(self.trace.modules):
            if module.parent == INTERPRETER:
                self.successors[self.root if node == self.script else self.interpreter].append(node)
            package = self.module_named(module.name.rpartition(".")[0])
            if package is not None:
                self.successors[node].append(package)

    def _add_imports(self) -> None:
        """An import in the user's code starts at its statement, and any other at its module."""
        ours = {node: file for file, nodes in self.modules_of.items() for node in nodes}
        by_line: dict[ImportNode, list[Edge]] = defaultdict(list)
        for edge in self.trace.edges:
            file = ours.get(edge.importer)
            statement = self.statement_at(file, edge.line) if file else None
            if isinstance(statement, ImportNode):
                by_line[statement].append(edge)
            elif statement:
                self.successors[statement.node].append(edge.imported)
            elif edge.importer >= 0:
                self.successors[edge.importer].append(edge.imported)
            elif edge.importer != INTERPRETER:  # Unpickling the entries, or their work.
                self.successors[self.entries].append(edge.imported)
        for line, edges in by_line.items():
            self._share_out(line, edges)

    def _share_out(self, line: ImportNode, edges: list[Edge]) -> None:
        """Give each edge to the names of the line that cause it, or to all if that is unclear."""
        reached_by_name = {edge.imported for edge in edges if edge.name}
        for edge in edges:
            owners = [name for name in line.names if self._causes(name, edge)]
            if not owners and not edge.name and edge.imported in reached_by_name:
                continue  # Another edge says which name leads there.
            for name in owners or line.names:
                self.successors[name.node].append(edge.imported)

    def _causes(self, name: Name, edge: Edge) -> bool:
        if edge.name:
            return edge.name == name.binding.attribute
        module = self.trace.modules[edge.imported].name
        return f"{name.binding.target}.".startswith(f"{module}.")

    def _add_uses(self) -> None:
        sent = [entry for entry in self.trace.entries if entry.role not in ("rank", "candidate")]
        self.run_by_entries = self.code.run_by_entries(sent)
        self._needs(self.entries, self.run_by_entries)
        homes = (self.index.get(entry.module) for entry in sent)
        self.successors[self.entries] += [home for home in homes if home is not None]
        self._add_calls()
        for name in self.names.values():
            self._add_name_uses(name)

    def _add_calls(self) -> None:
        """A statement needs all that the functions which it calls use."""
        steps = [step for step in self.steps.values() if step.facts.calls]
        running = self.code.calls_at_import((step.source, step.facts) for step in steps)
        nodes = {each: self._add() for each in running}
        for each, uses in running.items():
            self._needs(nodes[each], uses)
            self.successors[nodes[each]] += map(nodes.__getitem__, uses.definitions)
        for step in steps:
            called = self.code.named_by(step.source, step.facts.calls).definitions
            self.successors[step.node] += map(nodes.__getitem__, called)

    def _add_name_uses(self, name: Name) -> None:
        binding = name.binding
        if (found := self.code.split(binding.target)) and found.rest:  # It was imported there too.
            passed_on = (self.names.get(key) for key, _ in self.code.bindings_of(*found))
            self.successors[name.node] += [each.node for each in passed_on if each]
        named = self.module_named(binding.target)
        for use in binding.uses:
            module = (
                self.module_used(absolute(binding, use.path)) if use.place == "import" else None
            )
            if module is not None and module != named:  # scipy.stats, after a mere `import scipy`
                self._add_named(name.node, [module])

    def needed_by(self, entry: Entry) -> list[int]:
        """The nodes that one entry leads to by itself."""
        reached = self.code.run_by_entries([entry])
        paths = [entry.module, f"{entry.module}.{entry.name}", *reached.paths]
        modules = (node for node in map(self.module_used, paths) if node is not None)
        return [*modules, *(self.names[key].node for key in reached.bindings if key in self.names)]

    def _needs(self, node: int, reached: Reached) -> None:
        names = filter(None, map(self.names.get, reached.bindings))
        modules = (module for module in map(self.module_used, reached.paths) if module is not None)
        self.successors[node] += sorted({name.node for name in names})
        self._add_named(node, modules)

    def _add_named(self, node: int, modules: Iterable[int]) -> None:
        """Code may name a module that is there only because another line imported it."""
        self.successors[node] += sorted(set(modules).difference(self.successors[node]))
