"""Find the calls that would make a loader with workers, by what their names resolve to."""

import ast
from collections.abc import Iterator

from importweight.probe.kinds import KINDS
from importweight.source.entries.names import CodePlace, Resolver, calls_in
from importweight.source.entries.search import may_make_workers
from importweight.source.parsing import Parsed, dotted, last_name, root_name

_LOADERS = tuple(kind.loader_class.partition(":")[2] for kind in KINDS if kind.loader_class)
_LOADER_BASE = f"({'|'.join(_LOADERS)})$"


def find_loader_calls(names: Resolver, parsed: Parsed) -> Iterator[ast.Call]:
    # An import of the project's own subclass is no sign of workers in a file that is read alone.
    if "num_workers" not in parsed.text and not names.project.ask(may_make_workers, parsed):
        return
    for site, call in calls_in(parsed):
        if _may_ask_for_workers(call) and _makes_loader(names, site, call):
            yield call


def _may_ask_for_workers(call: ast.Call) -> bool:
    for keyword in call.keywords:
        is_zero = isinstance(keyword.value, ast.Constant) and not keyword.value.value
        if keyword.arg in ("num_workers", None) and not is_zero:  # None stands for `**options`.
            return True
    return False


def _makes_loader(names: Resolver, site: CodePlace, call: ast.Call) -> bool:
    if names.callee(site, call):
        return False  # The project's own code counts where it calls the library's.
    if last_name(call.func) == "__init__":
        return names.inherits(site, _LOADER_BASE)
    entry = names.resolve(site.parsed, dotted(call.func))
    if own_class := names.definition(entry):
        return names.inherits(own_class, _LOADER_BASE)
    # A library's source is not read, so its subclass, such as MONAI's ThreadDataLoader, is known
    # only by the name that the library gives it.
    if entry and entry.name and entry.name.endswith(_LOADERS):
        return True
    is_imported = root_name(call.func) in site.parsed.aliases or _has_star_import(site.parsed)
    return is_imported and site.parsed.absolute(call.func).endswith(_LOADERS)


def _has_star_import(parsed: Parsed) -> bool:
    return "*" in parsed.aliases
