"""A file of the user's that is imported in place of a module of the standard library."""

import re
import sys
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from importweight.crashlog.reader.failures import LoggedError
from importweight.crashlog.reader.frames import LoggedFrame, is_standard, new_frame
from importweight.crashlog.reader.log import Log
from importweight.crashlog.rules.suspicion import Suspicion
from importweight.findings.catalogue import cure_for
from importweight.model.explanation import Confidence

_LACKING = re.compile(
    r"module '(\w+)'(?: from '[^']*')? has no attribute"
    r"|cannot import name '\w+' from (?:partially initialized module )?'(\w+)'"
    r"|No module named '[\w.]+'; '(\w+)' is not a package"
)
_PATH = re.compile(r"""(?:\(|renaming '|from ')([^'()]{1,300}\.py)[')]""")
# Python has loaded these before it looks in any folder of the user's.
_UNSHADOWED = ("os", "sys", "time")


def find(log: Log) -> Iterator[Suspicion]:
    if not log.processes.parallel:
        return
    for failure in log.failures:
        if found := _imported_instead(failure) or _lacks_a_name(failure, log.own_modules):
            confidence, module, frame = found
            file = f"{module}.py"
            cause = f"A file named `{file}` hides the standard library's module `{module}`."
            if frame.path == file:
                cause += (
                    " Look in the folder that the job was started from, which a worker may search "
                    "even if its parent does not, and beside the script."
                )
            cure = cure_for("shadowed-module", file=file)
            shown = tuple(dict.fromkeys((frame.quote, failure.quote)))
            yield Suspicion(
                "shadowed-module", confidence, cause, cure, shown, frame, measurable=False
            )


def _imported_instead(failure: LoggedError) -> tuple[Confidence, str, LoggedFrame] | None:
    """The standard library asked for one of its own modules, and the user's file ran."""
    if failure.stack.tangled:
        return None
    for importer, frame in pairwise(failure.stack.frames):
        module = frame.path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        runs = frame.first_party and frame.function == "module"
        asked = runs and re.match(rf"(?:import|from) .*\b{re.escape(module)}\b", importer.source)
        if asked and is_standard(importer) and module in sys.stdlib_module_names:
            return "certain", module, replace(frame, line=None)
    return None


def _lacks_a_name(
    failure: LoggedError, own_modules: frozenset[str]
) -> tuple[Confidence, str, LoggedFrame] | None:
    """Other code may ask for a name that this version lacks. The standard library does not."""
    stack = failure.stack
    asker = stack.frames[-1] if stack.frames else None
    lacking = _LACKING.search(failure.message)
    if asker and not lacking and failure.says("cannot import name"):
        lacking = re.match(r"from (\w+) import", asker.source)  # Python 3.6 names no module.
    module = lacking[lacking.lastindex or 0] if lacking else ""
    if module not in sys.stdlib_module_names or module in _UNSHADOWED:
        return None
    if path := _PATH.search(failure.message):
        file = new_frame(path[1], None, "", failure.quote, eaten=False)
        return ("certain", module, file) if file.first_party else None
    # Workers that fail at once mix up their frames, so a file that is known to exist is enough.
    if module in own_modules:
        return "likely", module, new_frame(f"{module}.py", None, "", failure.quote, eaten=False)
    if asker and is_standard(asker) and (asker.function == "module" or stack.handling_workers):
        return "likely", module, new_frame(f"{module}.py", None, "", asker.quote, eaten=False)
    return None
