"""Whether the workers run the main script at all. joblib's do not."""

from importweight.graph.packages import package_of
from importweight.model.trace import JOBLIB, Trace

_MULTIPROCESSING = ("multiprocessing", "torch.multiprocessing", "multiprocess", "billiard")


def workers_import_script(trace: Trace) -> bool:
    """True unless all of them are known to be of a kind that never imports it."""
    if trace.job:
        groups = trace.job.groups
        return not groups or any(group.row.imports_script for group in groups)
    runtimes = {entry.module for entry in trace.entries if entry.role == "runtime"}
    if not runtimes or _user_imports_multiprocessing(trace):
        return True
    # A library that is asked for workers and builds on joblib, as scikit-learn does, uses joblib's.
    return not runtimes <= {JOBLIB.module, *_packages_that_import_joblib(trace)}


def _packages_that_import_joblib(trace: Trace) -> set[str]:
    packages = set()
    for edge in trace.edges:
        if edge.importer >= 0 and trace.modules[edge.imported].name == JOBLIB.module:
            packages.add(package_of(trace, edge.importer))
    return packages


def _user_imports_multiprocessing(trace: Trace) -> bool:
    """Then there may be plain processes too, which need no library and so leave no runtime."""
    for edge in trace.edges:
        is_users = edge.importer >= 0 and trace.modules[edge.importer].first_party
        if is_users and trace.modules[edge.imported].name in _MULTIPROCESSING:
            return True
    return False
