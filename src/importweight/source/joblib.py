"""joblib's workers never import the script. A function of the script reaches them by value."""

import re
from collections.abc import Iterable, Iterator

from importweight.model.facts import SourceFile
from importweight.model.trace import Entry
from importweight.source.parsing import Parsed

# Signs of other workers, or of a search path that only running the script would show.
_DOUBTS = re.compile(
    r"multiprocess|concurrent|torch|lightning|transformers|datasets|keras|\bray\b|dask|pathos"
    r"|process_map|backend|prefer\b|sys\.path|addsitedir"
)


def is_the_only_pool(files: Iterable[Parsed]) -> bool:
    return not any(_DOUBTS.search(parsed.text) for parsed in files)


def carried_by(script: SourceFile, functions: Iterable[str]) -> Iterator[Entry]:
    """The imported names that these functions use, directly or through the script's globals."""
    used = set(functions)
    pending = list(used)
    while pending:
        name = pending.pop()
        owned = (each for each in script.definitions if each.name.partition(".")[0] == name)
        new = {path.partition(".")[0] for each in owned for path in each.paths} - used
        used |= new
        pending += new
    for line in script.imports:
        for binding in line.bindings if not line.obstacle else ():
            if binding.name in used or binding.name == "*":
                attribute = None if binding.name == "*" else binding.attribute
                yield Entry(binding.module, attribute, "payload", guessed=True)
