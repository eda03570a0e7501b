"""The skipped modules that must stay for an effect which no comparison of state can show.

Nothing was seen to change here, so each rule goes by what the skipped code names.
"""

from collections.abc import Iterator

from importweight.plan.cuts import Keep
from importweight.plan.lost_writes import WriteJudge, describe_key, package_of


def unseen_effects(judge: WriteJudge) -> list[Keep]:
    return [
        *_native_plugins(judge),
        *_callers_of_c(judge),
        *_callers_of_native_functions(judge),
        *_users_of_unread(judge),
        *_leavers_of_code(judge),
        *_writers_by_setting(judge),
    ]


def _callers_of_c(judge: WriteJudge) -> Iterator[Keep]:
    """Through ctypes, the work may come to anything that another module has set in C."""
    callers = judge.skipped & judge.observation.calls_c if judge.reads.uses("ctypes") else set()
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
    for module in sorted(judge.skipped):
        for key in sorted({*_could_write(judge, module), *_could_call(judge, module)}):
            yield Keep((module,), f"a setting may make it change {describe_key(key)}")


def _could_write(judge: WriteJudge, module: str) -> Iterator[str]:
    for key in judge.observation.could_write.get(module, ()):
        if judge.is_held_and_not_shared(key.partition(":")[0]) and key in judge.reads:
            yield key


def _could_call(judge: WriteJudge, module: str) -> Iterator[str]:
    """Many libraries warn, make a folder or set torch up under some condition, so such calls pass.

    Those that set something in torch are among the native ones. A seed always counts.
    """
    for key in judge.observation.calls_for_effect.get(module, ()):
        home = key.partition(":")[0]
        counts = judge.is_held_and_not_shared(home) or package_of(home) in ("numpy", "random")
        if counts and judge.reads.uses(home):
            yield key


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
