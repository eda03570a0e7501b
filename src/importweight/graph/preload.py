"""The libraries that a fork server could import once, in place of every worker."""

from typing import NamedTuple

from importweight.graph.savings import loading_tree
from importweight.model.cost import Cost
from importweight.model.live import Group
from importweight.model.sizes import MIB
from importweight.model.trace import SCRIPT, Trace
from importweight.probe import kinds

_WORTH_NAMING = 2 * MIB
_WORTH_ADVISING = 10 * MIB


class Preload(NamedTuple):
    group: Group
    modules: tuple[str, ...]
    """The whole list to give to `set_forkserver_preload`, which replaces the one before."""
    imports: Cost
    """What the new ones among them cost each worker now."""


def choose_preload(trace: Trace) -> Preload | None:
    """None where there is no fork server to be had, or it would save little."""
    job = trace.job
    if job is None or job.traced_group is None or trace.platform == "win32" or not trace.complete:
        return None
    group = job.groups[job.traced_group]
    # Servers and joblib start workers in their own way.
    can_choose = group.row.role != kinds.OTHER and group.row.imports_script
    if not can_choose or group.start_method == "fork" or group.count < 2 * job.ranks:
        return None
    loading = loading_tree(trace)
    heavy = {
        trace.modules[node].name: loading.total(node)
        for node in range(len(trace.modules))
        if _is_outermost_library(trace, node)
        and loading.total(node).size("private") >= _WORTH_NAMING
    }
    imports = trace.worker.total(heavy.values())
    if imports.size("private") < _WORTH_ADVISING:
        return None
    before = group.fork_server.preloads if group.fork_server else ()
    return Preload(group, tuple(dict.fromkeys([*before, *heavy])), imports)


def _is_outermost_library(trace: Trace, node: int) -> bool:
    """The user's own modules stay out, since what they set up may be meant for one worker."""
    module = trace.modules[node]
    if module.first_party or module.failed or module.name == SCRIPT:
        return False
    return module.parent < 0 or trace.modules[module.parent].first_party
