"""Notice a line that spawned workers skip, and that a later edit has made unsafe to skip."""

from collections.abc import Iterable, Iterator

from importweight.model.facts import SkippedLine, SourceFile
from importweight.model.trace import SCRIPT, Failure, Trace
from importweight.source.code import Code

_CURE = (
    'Move the line out of its `if __name__ != "__mp_main__":` block. If it is safe to skip, '
    "mark it with `# importweight: keep`."
)


def find_unsafe_skip(trace: Trace) -> Failure | None:
    script = trace.main_source
    if script is None or not script.skipped_lines:
        return None
    judge = _SkipJudge(trace, script)
    for skipped in script.skipped_lines:
        if not skipped.pinned and (harm := judge.harm_of_skipping(skipped)):
            message = f"Spawned workers skip this line, but {harm}. {_CURE}"
            return Failure("unsafe-skip", message, script.file, skipped.line)
    return None


class _SkipJudge:
    def __init__(self, trace: Trace, script: SourceFile) -> None:
        self.code, self.script = Code(trace), script
        self.loaded = {each.name for each in trace.modules if not each.failed}
        # An entry that names the script alone says nothing of which functions are sent.
        sent = [
            e for e in trace.entries if e.role != "candidate" and (e.name or e.module != SCRIPT)
        ]
        reached = self.code.run_by_entries(sent)
        self.read = {name for file, name in reached.names if file == script.file}
        # The files that a worker runs, and those whose loss the user has accepted.
        self.settled = {each.file for each in trace.modules}
        accepted = [name for each in script.skipped_lines if each.pinned for name in each.imports]
        self.settled.update([source.file for source in self._run_by_importing(accepted)])

    def harm_of_skipping(self, skipped: SkippedLine) -> str:
        for name in skipped.binds:
            key = (self.script.file, name)
            is_bound_elsewhere = key in self.code.bindings or key in self.code.definitions
            if name in self.read and not is_bound_elsewhere:
                return f"the code that they run uses `{name}`"
        if skipped.assigns_into in self.loaded:
            return f"it assigns into {skipped.assigns_into}, which they have too"
        for source in self._run_by_importing(skipped.imports):
            if source.first_effect is not None:
                return f"it runs {source.file}:{source.first_effect}, whose effect they may rely on"
        return ""

    def _run_by_importing(self, targets: Iterable[str]) -> Iterator[SourceFile]:
        """The files, not settled yet, that these imports run, directly or through others."""
        pending, seen = list(targets), set[str]()
        for target in pending:
            if not target or target in seen:
                continue
            seen.add(target)
            pending.append(target.rpartition(".")[0])
            source = self.code.modules.get(target)
            if source and source.file not in self.settled:
                yield source
                pending += [name.target for line in source.imports for name in line.bindings]
