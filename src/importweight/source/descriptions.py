"""Describe a program's files, each as deeply as the answer needs.

A small program is described whole. Of a large one, only the script is, and the files that the
entries or the script's module-level code lead into. The others keep their outline.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from importweight.model.facts import Definition, SourceFile
from importweight.model.trace import Trace
from importweight.source.code import Code
from importweight.source.facts import describe, outline
from importweight.source.parsing import Parsed
from importweight.source.project import LARGE_SOURCE, Project
from importweight.source.reexports import find_reexports
from importweight.source.unsafe_skips import find_unsafe_skip

_NOT_SEARCHED = "the project is large, and only `fix --style local` reads all of it"


def is_small(files: Sequence[Parsed]) -> bool:
    return sum(len(each.data) for each in files) <= LARGE_SOURCE


def with_sources(
    trace: Trace, project: Project, files: Sequence[Parsed], *, whole: bool = False
) -> Trace:
    """`whole` asks for all that an edit outside the script needs, however large the project."""
    script = trace.target.file
    if whole or is_small(files):
        sources = editable = [_checked(project, each) for each in files]
    else:
        editable = [_checked(project, each) for each in files if each.file == script]
        others = {each.file: each for each in files if each.file != script}
        outlines = (project.ask(outline, each) for each in others.values())
        code = _DeepeningCode(
            replace(trace, sources=(*editable, *outlines)),
            lambda file: project.ask(describe, others[file]),
        )
        code.deepen(trace)
        sources = [*editable, *(replace(code.files[f], read_only=_NOT_SEARCHED) for f in others)]
    reexports = find_reexports(project, editable, script)
    project.save_answers()
    trace = replace(trace, sources=tuple(sources), takings=reexports)
    if trace.mode == "replay" and trace.complete:
        # The worker is light only because it lacks something, so its figure must not pass.
        return replace(trace, failure=find_unsafe_skip(trace))
    return trace


def _checked(project: Project, parsed: Parsed) -> SourceFile:
    """With the reason, if there is one, why the file may not be edited."""
    source = project.ask(describe, parsed)
    if not parsed.module:
        return replace(source, read_only="an installer writes the console script", digest="")
    return replace(source, read_only=source.read_only or project.why_read_only(parsed))


class _DeepeningCode(Code):
    """Replaces a file's outline when a walk is about to enter one of its functions or classes."""

    def __init__(self, trace: Trace, read_whole: Callable[[str], SourceFile]) -> None:
        super().__init__(trace)
        self._read_whole = read_whole

    def deepen(self, trace: Trace) -> None:
        script = self.files.get(trace.target.file or "")
        # All of a module counts if an entry names it whole, or the script imports * from it.
        stars = self.bindings.get((script.file, "*"), []) if script else []
        modules = [each.module for each in trace.entries if not each.name]
        for home in map(self.modules.get, [*modules, *(star.module for _, star in stars)]):
            if home and home.is_outline:
                self.add(self._read_whole(home.file))
        self.run_by_entries(trace.entries)
        if script:
            calls = ((script, path) for each in script.statements for path in each.calls)
            self.run_by(calls, at_import=True)

    def definitions_of(self, file: str, name: str) -> list[Definition]:
        found = super().definitions_of(file, name)
        if self.files[file].is_outline and any(each.kind != "variable" for each in found):
            self.add(self._read_whole(file))
        return super().definitions_of(file, name)
