"""Weigh the real workers of a real job."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from importweight.app.measuring.options import Options
from importweight.app.measuring.outdated_lean import tell_of_outdated_lean
from importweight.app.measuring.scripts import question_of
from importweight.capture.live.command import Command
from importweight.capture.live.job import capture
from importweight.capture.watcher import Watcher
from importweight.config.request import DEFAULT_TIMEOUT
from importweight.config.settings import Settings, find_settings
from importweight.findings.report import report_of
from importweight.graph.preload import choose_preload
from importweight.model.findings import Finding
from importweight.model.live import PreloadTrial
from importweight.model.report import Report
from importweight.model.trace import Trace
from importweight.render.progress import show_output, watching
from importweight.storage.traces import check_trace_destination, save_trace
from importweight.wording import relative_path


def weigh_job(command: Command, options: Options) -> tuple[Report, Trace]:
    settings = _settings_of(command)
    # The job itself says how many workers and ranks it has.
    question = question_of(options, replace(settings, workers=None, ranks=None))
    timeout = options.timeout
    if timeout is None and command.results is not None:
        timeout = settings.timeout or DEFAULT_TIMEOUT
    check_trace_destination(options.save)
    probe_settings = {**command.settings, "files": _rule_for_files(command.results)}
    command = replace(command, timeout=timeout, limit=question.limit, settings=probe_settings)
    with watching() as watcher:
        outcome = capture(command, watcher)
        trace = _with_preload_trial(outcome.trace, command, watcher)
    trace = _with_diagnoses(trace, outcome.output)
    tell_of_outdated_lean(trace)
    if options.save:
        save_trace(trace, options.save)
    failed = trace.failure is not None and trace.failure.kind not in ("stopped", "no-workers")
    show_output(outcome.output, verbose=options.verbose, failed=failed)
    return report_of(trace, question), trace


def fix_command(trace: Trace, saved: Path | None) -> str:
    """A saved trace hands the real entries on."""
    target = trace.target
    if saved:
        return Options(str(saved)).command_line("fix")
    script = relative_path(Path(target.root, target.file or ""), Path.cwd())
    options = Options(None if target.module else script, target.module, target.args)
    return replace(options, python=trace.python.executable).command_line("fix")


def _rule_for_files(results: int | None) -> str:
    """A job that trains is the user's real one, so what it writes from then on must stay."""
    if results is None:
        return "keep"
    return "put-back" if results == 1 else "keep-from-training"


def _settings_of(command: Command) -> Settings:
    script = command.script
    file = find_settings(script.parent if script else command.directory.resolve())
    return (file.of(script, None) or file.shared) if file else Settings()


def _with_preload_trial(trace: Trace, command: Command, watcher: Watcher) -> Trace:
    """Measure what `set_forkserver_preload` would save, by running the job again with it.

    Only a run that did none of the job's work is repeated.
    """
    preload = choose_preload(trace)
    if not (trace.job and preload) or trace.start_method != "forkserver":
        return trace
    has_prepared_data = any(group.purpose == "preparing" for group in trace.job.groups)
    if command.results != 1 or has_prepared_data or not trace.job.stopped_early:
        return trace
    settings = {**command.settings, "preload": list(preload.modules)}
    again = capture(replace(command, settings=settings), watcher).trace
    trial, first = PreloadTrial(None), preload.group
    for group in again.job.groups if again.job and again.complete else ():
        if group.fork_server and (group.file, group.line) == (first.file, first.line):
            trial = PreloadTrial(group.worker, group.fork_server.private_bytes)
            break
    return structs.replace(trace, job=structs.replace(trace.job, preload_trial=trial))


def _with_diagnoses(trace: Trace, output: str) -> Trace:
    """A job that failed has its output read as `explain` reads a log."""
    if not (trace.job and trace.failure and output.strip()) or trace.job.faults:
        return trace
    from importweight.crashlog.explain import explain_text

    own_modules = [file.stem for file in Path(trace.target.directory).glob("*.py")]
    findings = []
    for each in explain_text(output, own_modules=own_modules).findings:
        file = each.file and Path(trace.target.directory, each.file)
        if file and file.is_relative_to(trace.target.root):
            each = structs.replace(each, file=file.relative_to(trace.target.root).as_posix())
        findings.append(Finding(each.code, each.severity, each.file, each.line, each.message))
    return structs.replace(trace, job=structs.replace(trace.job, diagnoses=tuple(findings)))
