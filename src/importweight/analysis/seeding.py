"""Would a deferred import still run before the program first seeds a generator?"""

from collections.abc import Iterable
from functools import cached_property

from importweight.analysis.graph import Graph, Name
from importweight.model.facts import SourceFile


class Seeding:
    """Any name with "seed" in it counts as seeding, so a doubt reads as a risk."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def stays_ahead(self, name: Name) -> bool:
        """True if it moves only to the top of the guard, or of a function that starts the work."""
        source, uses = name.source, name.binding.uses
        if source.file != self.graph.trace.target.file or self.happens_at_import:
            return False
        holders = {use.holder for use in uses if use.place == "function"}
        if not holders:
            return all(use.holder == source.guard_line for use in uses if use.place != "annotation")
        mains = [each.name for each in source.definitions if {each.line} == holders]
        if not mains or mains[0] not in source.guard_paths:
            return False
        return not self._may_seed((source, p) for p in source.guard_paths if p != mains[0])

    @cached_property
    def happens_at_import(self) -> bool:
        loaded = (self.graph.code.files[file] for file in self.graph.modules_of)
        return any(
            "seed" in statement.effect or self._may_seed((source, p) for p in statement.calls)
            for source in loaded
            for statement in source.statements
        )

    def _may_seed(self, paths: Iterable[tuple[SourceFile, str]]) -> bool:
        starts = list(paths)
        reached = self.graph.code.run_by(starts)
        names = [*(path for _, path in starts), *reached.paths]
        names += [attribute for _, each in reached.definitions for attribute in each.attributes]
        return any("seed" in name.lower() for name in names)
