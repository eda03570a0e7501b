"""native-threads: a library starts a thread pool at import, and commits memory for each thread."""

from collections.abc import Iterator

from importweight.capture.thread_pools import pool_kind
from importweight.findings.catalogue import cure_for
from importweight.findings.evidence import Evidence
from importweight.graph.packages import first_party_origin, package_of
from importweight.model.findings import Finding, Severity
from importweight.model.live import SERVERS
from importweight.model.trace import Trace
from importweight.wording import count, format_size, series

_SWITCHES = {
    "openblas": "OPENBLAS_NUM_THREADS=1",
    "mkl": "MKL_NUM_THREADS=1",
    "blis": "BLIS_NUM_THREADS=1",
    "omp": "OMP_NUM_THREADS=1",
}


def switches(trace: Trace) -> tuple[str, ...]:
    kinds = {pool_kind(name) for pool in trace.thread_pools for name in pool.libraries}
    return tuple(switch for kind, switch in _SWITCHES.items() if kind in kinds)


def _cure(trace: Trace, variables: str) -> str:
    """`lean` proves a cure by a worker's results, and a server's workers return none."""
    has_server = trace.job and any(group.kind in SERVERS for group in trace.job.groups)
    return cure_for("native-threads", "by hand" if has_server else "", switches=variables)


def find(evidence: Evidence) -> Iterator[Finding]:
    trace, variables = evidence.trace, switches(evidence.trace)
    if not variables:
        return
    pools = [pool for pool in trace.thread_pools if any(map(pool_kind, pool.libraries))]
    packages = list(dict.fromkeys(package_of(trace, pool.module) for pool in pools))
    threads = count(sum(pool.threads for pool in pools), "thread")
    trial = evidence.trial(variables)
    saves = trial.saves if trial else None
    outcome = "--verify measures the saving" if trial is None else "A replay with it failed"
    if saves is not None:
        sizes = {"commit": saves.commit_bytes, "private": saves.private_bytes}
        measured = [
            f"{format_size(size)} of {kind}" for kind, size in sizes.items() if size is not None
        ]
        outcome = f"That saves {series(measured)} memory a worker"
    message = (
        f"Importing {series(packages)} starts {threads} in every worker, each with memory of its "
        f"own. {_cure(trace, ' '.join(variables))} {outcome}."
    )
    severity: Severity = "warning" if evidence.metric == "commit" else "note"
    yield Finding(
        "native-threads", severity, *first_party_origin(trace, pools[0].module), message, saves
    )
