"""The skipped modules that must stay for an effect which no comparison of state can show.

Nothing was seen to change here, so each rule goes by what the skipped code names.
"""

from collections.abc import Iterator

from importweight.graph.needs import package_of
from importweight.plan.cuts import Keep
from importweight.plan.lost_writes import WriteJudge, describe_key
from importweight.probe.state.process_state import READERS
from importweight.source.possible_changes import PossibleChange

# The parts of Python that hold settings. Those of torch are native, and have their own rule.
_WITH_SETTINGS = {module.lstrip("_") for module, _ in READERS.values()} - {"torch"} | {"builtins"}
_USED_BY_ANY_WORK = ("builtins", "sys", "logging")
_HARMLESS = (
    *("os.", "sys.path"),  # A worker inherits its parent's variables, folders and path.
    *("sys.modules", "sys.meta_path.append"),  # Who imports such a module loads its maker first.
    *("sys.exit", "sys.stdout.", "sys.stderr.", "warnings.warn"),  # These only say something.
    *("logging.getLogger", "logging.warn", "logging.info", "logging.error"),
)
_PUT_BACK_AFTER_WAKING = ("random.", "numpy.random.", "warnings.")


def unseen_effects(judge: WriteJudge) -> list[Keep]:
    return [
        *_native_plugins(judge),
        *_callers_of_c(judge),
        *_callers_of_native_functions(judge),
        *_users_of_unread(judge),
        *_leavers_of_code(judge),
        *_writers_by_setting(judge),
        *_users_of_job_files(judge),
        *_readers_of_what_the_work_sets(judge),
        *_drawers(judge),
        *_setters_of_what_is_inherited(judge),
        *_setters_of_the_jobs_settings(judge),
    ]


def _callers_of_c(judge: WriteJudge) -> Iterator[Keep]:
    """Through ctypes, the work may come to anything that another module has set in C."""
    callers = judge.skipped & judge.observation.sets_in_c
    if judge.reads.uses("ctypes"):
        callers |= judge.skipped & judge.observation.calls_c
    if "ctypes" in judge.observation.own_words:  # It may also read a variable of C's.
        callers |= {each for each in judge.skipped if "ctypes" in judge.graph.imported_by(each)}
    for module in sorted(callers):
        yield Keep((module,), "it can call the same C libraries as the work")


def _callers_of_native_functions(judge: WriteJudge) -> Iterator[Keep]:
    """What such a call sets, any code beside that function may read."""
    calls = judge.observation.native_calls
    for module in sorted(judge.skipped.intersection(calls)):
        risky = (key for key in calls[module] if judge.reads.uses(key.partition(":")[0]))
        if key := min(risky, default=""):
            yield Keep((module,), f"it calls {describe_key(key)}, whose effect cannot be read")


def _writers_by_setting(judge: WriteJudge) -> Iterator[Keep]:
    """With another file, variable or flag, a module may change what it now only names."""
    could_write = judge.observation.could_write
    for module in sorted(judge.skipped.intersection(could_write)):
        keys = (k for k in could_write[module] if judge.is_held_and_not_shared(k.partition(":")[0]))
        targets = [describe_key(key) for key in keys if key in judge.reads]
        changes = judge.graph.possible_changes(module)
        targets += [each.target for each in changes if _is_setting_of_the_process(judge, each)]
        if targets:
            yield Keep((module,), f"with another setting, it may act on {min(targets)}")


def _is_setting_of_the_process(judge: WriteJudge, change: PossibleChange) -> bool:
    """One that would come out the same in every run has been compared already."""
    package = package_of(change.target)
    if package in ("numpy", "random"):  # A seed may be what varies.
        may_vary = change.is_conditional or not change.has_only_constants
        return may_vary and judge.reads.uses(package)
    if not change.is_conditional or change.target.startswith(_HARMLESS):
        return False
    is_used = package in judge.observation.words or package in _USED_BY_ANY_WORK
    return package in _WITH_SETTINGS and is_used


def _setters_of_the_jobs_settings(judge: WriteJudge) -> Iterator[Keep]:
    """Setting the default changes nothing now. Made late, it would undo what the job has set."""
    graph = judge.graph
    settings = {
        each.target
        for each in graph.changes_by_the_job(judge.skipped)
        if package_of(each.target) in _WITH_SETTINGS
        if not each.target.startswith((*_HARMLESS, *_PUT_BACK_AFTER_WAKING))
    }
    for target in sorted(settings):
        name = target.rpartition(".")[2].encode()
        for module in sorted(judge.skipped):
            if package_of(target) not in map(package_of, graph.imported_by(module)):
                continue
            changes = graph.possible_changes(module) if name in graph.source(module) else ()
            if any(each.target == target for each in changes):
                yield Keep((module,), f"it uses {target}, as your own code does")


def _readers_of_what_the_work_sets(judge: WriteJudge) -> Iterator[Keep]:
    """Made late, such an import would find the new value."""
    targets = {each.target for each in judge.graph.changes_by_the_work}
    for module in sorted(judge.skipped) if targets else ():
        uses = judge.observation.at_import.get(module, ())
        if read := targets.intersection(f"{use.module}.{use.name}" for use in uses):
            yield Keep((module,), f"it uses {min(read)}, which the work acts on")


def _setters_of_what_is_inherited(judge: WriteJudge) -> Iterator[Keep]:
    """A worker has that from the parent's own import, but only until the parent changes it."""
    observation = judge.observation
    for name in sorted(observation.words.intersection(observation.sets_variable)):
        for module in sorted(judge.skipped & observation.sets_variable[name]):
            yield Keep((module,), f"it changes the environment variable {name}")
    for module in sorted(judge.skipped & observation.changes_folder):
        yield Keep((module,), "it changes the current folder")


def _drawers(judge: WriteJudge) -> Iterator[Keep]:
    for module in sorted(judge.skipped & judge.observation.draws):
        yield Keep((module,), "it can draw from a generator that your code has seeded")


def changers_of_other_packages(judge: WriteJudge) -> Iterator[Keep]:
    """A statement that is there to change another package counts, even if it changed nothing.

    Its branch may run another day, or it may undo what the job will then have set.
    """
    for module in sorted(judge.skipped):
        named = {package_of(use.module) for use in judge.observation.at_import.get(module, ())}
        named |= set(map(package_of, judge.graph.imported_by(module)))
        others = {each for each in named - {package_of(module)} if _is_the_works(judge, each)}
        if others and not judge.is_shared(module):
            targets = (change.target for change in judge.graph.possible_changes(module))
            if target := min((each for each in targets if package_of(each) in others), default=""):
                yield Keep((module,), f"it has a statement that acts on {target}")


def _is_the_works(judge: WriteJudge, package: str) -> bool:
    return judge.is_held_and_not_shared(package) and judge.reads.uses(package)


def _users_of_job_files(judge: WriteJudge) -> Iterator[Keep]:
    """A project's file may tell it to do anything another day. The work may need a new file."""
    for module in sorted(judge.skipped & judge.observation.uses_job_files):
        yield Keep((module,), "it opens a file of the project, or makes one in each worker")


def _users_of_unread(judge: WriteJudge) -> Iterator[Keep]:
    """Code that names an object which cannot be read, such as a database, may change it."""
    unread, homes = judge.plain.unread, judge.plain.homes
    of_the_work = set().union(*(ids for key, ids in unread.items() if key in judge.reads))
    shared = {key for key, ids in unread.items() if not ids.isdisjoint(of_the_work)}
    for user in sorted(judge.skipped):
        uses = judge.observation.at_import.get(user, ())
        named = [f"{use.module}:{use.name}" for use in uses]
        # Any class may have an attribute of that name, so it must use that package too.
        packages = {package_of(use.module) for use in uses}
        for key in sorted(judge.observation.unread_attributes.get(user, ())):
            if package_of(key.partition(":")[0]) in packages:
                named.append(key)
        risky = (key for key in named if _may_change(judge, user, homes.get(key, key), shared))
        if found := next(risky, None):
            yield Keep((user,), f"it uses {describe_key(found)}, which cannot be compared")


def _may_change(judge: WriteJudge, user: str, key: str, shared: set[str]) -> bool:
    """A library is trusted to know when it may call its own cached functions."""
    is_its_own = package_of(key.partition(":")[0]) == package_of(user)
    return key in shared and not (is_its_own and key in judge.plain.cached_functions)


def _leavers_of_code(judge: WriteJudge) -> Iterator[Keep]:
    """A library may tidy up after itself. Anything more may concern what the work has made."""
    for importer in sorted(judge.skipped.intersection(judge.plain.left_to_run)):
        for module in judge.plain.left_to_run[importer].intersection(judge.graph.modules):
            is_held = judge.is_held_and_not_shared(module)
            is_anothers = is_held and package_of(module) != package_of(importer)
            if is_anothers or judge.graph.is_own(module):
                yield Keep((importer,), "it leaves code to run at exit, at a fork or in a thread")


def _native_plugins(judge: WriteJudge) -> Iterator[Keep]:
    """An unused import may register itself in native code, where no comparison looks."""
    modules = {use.module for use in judge.observation.used}
    used = {package_of(module) for module in modules if not judge.is_shared(module)}
    used |= {"torch"} if judge.reads.calls_operators else set()
    for key in judge.unused:
        package = package_of(key.module)
        parts = [m for m in judge.skipped if package_of(m) == package]
        imported = {package_of(m) for part in parts for m in judge.graph.imported_by(part)}
        files = (judge.graph.modules[part].file or "" for part in parts)
        is_native = "ctypes" in imported or any(f.endswith((".so", ".pyd")) for f in files)
        hosts = sorted(name for name in imported & used - {package} if not judge.graph.is_own(name))
        if is_native and hosts:
            yield Keep(tuple(parts), f"it is never used, so it may be a plugin for {hosts[0]}")
