"""Measure a script as it was at a git revision, in the environment of today."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as replace_fields

from importweight.app.measuring.caching import find_slot
from importweight.app.measuring.scripts import ChosenScript
from importweight.app.measuring.traces import measure_anew
from importweight.app.revisions.checkouts import require_own_code
from importweight.config.interpreter import find_interpreter
from importweight.config.relocation import Relocation
from importweight.config.request import Request, find_repository
from importweight.config.settings import Settings, find_settings
from importweight.model.errors import NoSuchScript, UsageError
from importweight.model.trace import Trace
from importweight.probe.tracing.watch import TOO_MANY_PATHS
from importweight.render.progress import show_note
from importweight.storage.cache import recall
from importweight.storage.dependencies import is_same_elsewhere
from importweight.storage.git import Revision, find_revision
from importweight.storage.revision_copy import RevisionCopy, copy_of
from importweight.wording import relative_path, series


def repository_of(script: ChosenScript) -> Path | None:
    top = find_repository(script.request.root)
    return top if not script.saved and os.path.exists(top / ".git") else None


def find_base(script: ChosenScript, name: str) -> Revision:
    if script.saved:
        raise UsageError(f"--base needs a script, and {script.saved} is a trace. Name the script.")
    if repository := repository_of(script):
        return find_revision(repository, name)
    raise UsageError(
        f"--base needs a git repository, and {script.request.root} is in none. Run it in a clone."
    )


def measure_base(
    script: ChosenScript,
    today: Trace,
    base: Revision,
    variables: Mapping[str, str] | None = None,
    may_recall: bool = False,
) -> Trace:
    """`today` is the script in the working tree, measured with the same `variables`.

    With `may_recall`, `today` stands in for a revision in which the cache sees no difference.
    Raises NoSuchScript if the revision lacks the script.
    """
    require_own_code(today)
    with copy_of(base) as copy:
        relocation = Relocation(base.repository, copy.folder)
        main = Path(today.target.root, today.target.file or "")
        if main.exists() and not relocation.counterpart(main).exists():
            raise NoSuchScript(
                f"{relative_path(main, base.repository)} is not in {base.name}, so there is "
                "nothing to compare it with. Name a revision that has it."
            )
        request = _as_settings_were(script, relocation)
        may_recall = may_recall and request == script.request
        if may_recall and _is_untouched(script, relocation, variables or {}):
            return today
        moved = replace(script, request=_moved(request, relocation))
        trace = measure_anew(moved, variables=variables, watch_files=bool(copy.absent))
        require_own_code(trace)
        if copy.absent:
            trace = _account_for_absent(trace, copy, base)
    failure = trace.failure
    if failure:
        message = failure.message.replace(str(copy.folder), str(base.repository))
        failure = replace_fields(failure, message=message)
    target = replace_fields(trace.target, label=today.target.label)
    return replace_fields(trace, target=target, failure=failure)


def _account_for_absent(trace: Trace, copy: RevisionCopy, base: Revision) -> Trace:
    """A worker that wanted an absent file did not weigh what it would have weighed with it."""
    paths = [path for absent in copy.absent for path in absent.paths]
    names = series([relative_path(path, copy.folder) for path in paths])
    commands = " and ".join(f"`{absent.command}`" for absent in copy.absent)
    advice = (
        f"This clone lacks {names} of {base.name}, and importweight downloads nothing. "
        f"Get what is absent with {commands}."
    )
    if trace.failure:
        failure = replace_fields(trace.failure, message=f"{trace.failure.message} {advice}")
        return replace_fields(trace, failure=failure)
    if _may_have_used(trace, paths):
        raise UsageError(f"The worker may need a file that is absent. {advice}")
    show_note(f"{advice} The worker was not seen to need it.")
    return trace


def _may_have_used(trace: Trace, paths: list[Path]) -> bool:
    sees_every_file = trace.python.release >= (3, 8) and TOO_MANY_PATHS not in trace.opened
    if not sees_every_file:
        return True
    module_files = [module.file for module in trace.modules if module.file]
    used = {Path(trace.target.root, file).resolve() for file in [*trace.opened, *module_files]}
    folders = {folder for file in used for folder in file.parents}
    return not (used | folders).isdisjoint(paths)


def _as_settings_were(script: ChosenScript, relocation: Relocation) -> Request:
    """A change may rename an entry or an argument, so the revision's own settings name them."""
    request, options = script.request, script.options
    then: Settings | None = None
    path = request.script and (request.directory / request.script).resolve()
    with suppress(UsageError):  # The change may be the one that mends the settings.
        if file := find_settings(relocation.counterpart(script.home.resolve())):
            then = file.of(relocation.counterpart(path) if path else None, request.module)
    if then is None:
        return request
    entries = tuple(options.entries or then.entries)
    return replace(request, args=options.args or then.args, entries=entries)


def _is_untouched(
    script: ChosenScript, relocation: Relocation, variables: Mapping[str, str]
) -> bool:
    """True if all that today's worker depends on is the same in the revision."""
    slot = None if script.options.verbose else find_slot(script, variables)
    entry = slot and recall(slot)
    if not entry or entry.trace.python.release < (3, 8):  # No data file is seen there.
        return False
    return is_same_elsewhere(entry.dependencies, relocation.counterpart)


def _moved(request: Request, relocation: Relocation) -> Request:
    directory = relocation.counterpart(request.directory.resolve())
    directory.mkdir(parents=True, exist_ok=True)
    script = request.script
    if script and (path := request.directory / script).exists():  # Or it is a console script.
        script = relative_path(relocation.counterpart(path.resolve()), directory)
    inside = f"{relocation.installed}{os.sep}"
    return replace(
        request,
        script=script,
        args=tuple(each.replace(inside, f"{relocation.measured}{os.sep}") for each in request.args),
        python=find_interpreter(request.python, request.configured_python, request.root),
        directory=directory,
        relocation=relocation,
    )
