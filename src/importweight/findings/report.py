"""From a Trace to its Report."""

from msgspec.structs import replace

from importweight.findings.detectors import (
    copy_on_read,
    deferrable_import,
    descriptor_limit,
    device_tensor,
    forkserver_preload,
    inherited_handle,
    large_payload,
    memory_limit,
    missing_guard,
    missing_in_worker,
    module_level_work,
    native_threads,
    optional_backend,
    sender_gone,
    serial_start,
    shared_memory_limit,
    unpicklable,
    worker_growth,
    worker_respawn,
    worker_timeout,
    workers_on_one_core,
    workers_pile_up,
    writable_sections,
)
from importweight.findings.edits import write_plan
from importweight.findings.evidence import Evidence, Trial
from importweight.findings.new_default import with_new_default
from importweight.findings.notes import find_notes
from importweight.graph.advice import advise
from importweight.graph.blame import blame_imports, blame_statements
from importweight.graph.floor import divide_floor, unavoidable_dll_data
from importweight.graph.graph import Graph
from importweight.graph.packages import find_packages
from importweight.graph.projection import Question, choose_metric, project
from importweight.graph.savings import Savings
from importweight.graph.script_use import workers_import_script
from importweight.model.cost import Cost
from importweight.model.findings import Finding
from importweight.model.report import Report, Worker
from importweight.model.trace import Trace
from importweight.plan.lean_estimate import with_lean_outlook
from importweight.plan.planner import MIN_SAVING, Planner, Rules
from importweight.review.what_if import find_needed

_DETECTORS = (
    large_payload,
    unpicklable,
    device_tensor,
    missing_in_worker,
    descriptor_limit,
    sender_gone,
    shared_memory_limit,
    worker_timeout,
    inherited_handle,
    missing_guard,
    memory_limit,
    worker_growth,
    workers_pile_up,
    workers_on_one_core,
    deferrable_import,
    module_level_work,
    worker_respawn,
    serial_start,
    copy_on_read,
    forkserver_preload,
    optional_backend,
    native_threads,
    writable_sections,
)
_SEVERITIES = ("error", "warning", "note")


def report_of(trace: Trace, question: Question) -> Report:
    return make_report(Savings(Graph(trace)), question)


def make_report(
    savings: Savings,
    question: Question,
    planner: Planner | None = None,
    verified: Cost | None = None,
    trials: tuple[Trial, ...] = (),
) -> Report:
    """`verified` is what a worker was measured to cost after the planner's edits."""
    graph, trace = savings.graph, savings.graph.trace
    metric = choose_metric(trace, question.metric)
    is_for_fix = planner is not None
    is_script_unused = not (is_for_fix or workers_import_script(trace))
    planner = planner or Planner(savings, metric, Rules())
    # The floor is what no edit to the script saves. The local style edits other files too.
    needed = find_needed(
        planner if planner.rules.style == "skip" else Planner(savings, metric, Rules())
    )
    floor_parts = tuple(divide_floor(graph, needed, metric))
    plan = write_plan(planner)
    if is_script_unused:  # No edit to it, and no import that it skips, saves a worker anything.
        plan = replace(plan, edits=(), refused=(), worker=trace.worker.for_report())
    if verified is not None:
        plan = replace(plan, worker=verified.for_report(), verified=True)
    plan = replace(plan, max_workers=project(trace, question, plan.worker).max_workers)
    if trace.complete and is_for_fix:
        plan = replace(plan, local_worker=_worker_in_local_style(savings, planner))
    if trace.complete and not is_script_unused:
        plan = with_lean_outlook(plan, graph, metric, floor_parts)
    projection = project(trace, question)
    imports = blame_imports(savings, metric, planner.kept)
    statements = blame_statements(savings, metric)
    evidence = Evidence(
        trace, question, metric, projection, planner, plan, imports, statements, trials
    )
    cost = trace.worker.for_report()
    return Report(
        complete=trace.complete,
        failure=trace.failure,
        mode=trace.mode,
        script=trace.target.label,
        start_method=trace.start_method,
        default_start_method=trace.python.default_start_method(trace.platform),
        python=trace.python,
        platform=trace.platform,
        entries=tuple(map(str, trace.known_entries)),
        metric=metric,
        worker=Worker(
            cost.private_bytes,
            cost.commit_bytes,
            cost.seconds,
            trace.shared_bytes,
            trace.module_count,
        ),
        floor=graph.cost_with(needed).for_report() if trace.known_entries else None,
        projection=projection,
        imports=imports,
        statements=statements,
        packages=find_packages(trace, metric),
        plan=plan,
        findings=_find(evidence),
        groups=trace.job.groups if trace.job else (),
        floor_parts=floor_parts,
        floor_dll_bytes=unavoidable_dll_data(graph, needed) if metric == "commit" else 0,
        candidates=tuple(str(entry) for entry in trace.entries if entry.role == "candidate"),
        notes=tuple(find_notes(graph, metric)),
        advice=tuple(advise(trace, question)),
        unseen_loaders=trace.job.unseen_loaders if trace.job else (),
    )


def _worker_in_local_style(savings: Savings, planner: Planner) -> Cost | None:
    """A worker after `fix --style local`, if that is notably lighter than the plan's."""
    if planner.rules.style != "skip":
        return None
    graph, metric = savings.graph, planner.metric
    local = Planner(savings, metric, Rules(style="local", dropped=planner.rules.dropped))
    worker = graph.cost_with(local.kept).for_report()
    saving = graph.cost_with(planner.kept).size(metric) - worker.size(metric)
    return worker if saving >= MIN_SAVING else None


def _find(evidence: Evidence) -> tuple[Finding, ...]:
    """The most severe first."""
    job = evidence.trace.job
    found = [with_new_default(each, job) for rule in _DETECTORS for each in rule.find(evidence)]
    if job:
        # What was read from the job's output gives way to an error that was measured.
        measured = {each.code for each in found if each.severity == "error"}
        found = [each for each in job.diagnoses if each.code not in measured] + found
    return tuple(sorted(found, key=lambda each: _SEVERITIES.index(each.severity)))
