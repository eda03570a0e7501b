"""The result of `check` as workflow commands, which GitHub Actions turns into annotations."""

from collections.abc import Iterator, Mapping
from posixpath import join

from importweight.model.check import Check, ScriptCheck
from importweight.model.wording import printable
from importweight.render.check import basis, outcome, weight

_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = {**_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def render_annotations(check: Check, prefixes: Mapping[str, str]) -> str:
    """`prefixes` gives each project root's path in its repository, where GitHub's paths start."""
    lines = (line for each in check.scripts for line in _annotations(each, prefixes[each.root]))
    return "".join(f"{line}\n" for line in lines)


def _annotations(script: ScriptCheck, prefix: str) -> Iterator[str]:
    def command(level: str, what: str, text: str, file: str | None, line: int | None) -> str:
        properties = {"file": file and join(prefix, file), "line": file and line}
        properties["title"] = f"importweight {what}: {script.script}"
        listed = (
            f"{k}={printable(str(v)).translate(_PROPERTY)}" for k, v in properties.items() if v
        )
        return f"::{level} {','.join(listed)}::{printable(text).translate(_MESSAGE)}"

    if failure := script.failure:
        yield command("error", "incomplete", failure.message, failure.file, failure.line)
    broken = [budget for budget in script.budgets if budget.verdict == "over"]
    for cause in script.causes:
        messages = [budget.message for budget in broken if budget.setting in cause.budgets]
        text = "\n".join([*messages, weight(cause), cause.cure])
        yield command("error", ", ".join(cause.budgets), text, cause.file, cause.line)
    for budget in script.budgets:
        if budget in broken and not any(budget.setting in c.budgets for c in script.causes):
            yield command("error", budget.setting, budget.message, None, None)
        elif budget.verdict == "unknown" and script.complete:
            yield command("warning", budget.setting, budget.message, None, None)
    for note in script.notes:
        yield command("notice", "note", note, None, None)
    summary = f"{script.script}: {outcome(script)} ({basis(script)}; {script.python.executable})"
    yield f"importweight: {' '.join(printable(summary).split())}"
