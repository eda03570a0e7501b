"""Judge the `forbid` budget, and say what a pass does not show."""

import difflib
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder

from importweight.findings.doubts import run_command
from importweight.model.check import Budget
from importweight.model.trace import Trace, package_name
from importweight.wording import place, plain_distribution, series


def prefixes_of(forbidden: str, trace: Trace) -> tuple[str, ...]:
    """`name.` for each module that `forbidden` stands for. It may name a distribution."""
    return tuple(f"{name}." for name in (forbidden, *_packages_of_distribution(forbidden, trace)))


def judge_forbidden(trace: Trace, name: str) -> Budget:
    """A pass says no more than was seen: one worker, for as long as it was watched."""
    prefixes = prefixes_of(name, trace)
    if any(f"{each.name}.".startswith(prefixes) for each in trace.modules if not each.failed):
        return Budget("forbid", "over", f"Every worker imports {name}.", module=name)
    branches = [
        place(each.file, each.line)
        for each in trace.inner_imports
        if f"{each.module}.{each.name}.".startswith(prefixes)
    ]
    message = f"The measured worker did not import {name}."
    if branches:
        message += f" One that reaches {series(branches)} may."
    return Budget("forbid", "within", message, module=name)


def limits_of_forbid(trace: Trace, budgets: Sequence[Budget]) -> Iterator[str]:
    """A replay runs no task and unpickles no argument, and either can import anything."""
    absent = [each.module for each in budgets if each.module and each.verdict == "within"]
    if absent and trace.mode == "replay":
        yield (
            f"The job itself was not run. Its workers may still import {series(absent)} to "
            "unpickle an object that they are sent, or as they work. To judge a real worker, run "
            f"`{run_command(trace)}` and give job.json to `check`."
        )


def misspellings(trace: Trace, forbidden: Sequence[str]) -> Iterator[str]:
    """A forbidden name that no module has would pass for ever."""
    for name in forbidden:
        top = name.partition(".")[0]
        packages = {package_name(module.name) for module in trace.modules}
        if top in packages or top in trace.misses or _packages_of_distribution(name, trace):
            continue
        near = difflib.get_close_matches(top.lower(), packages, n=1, cutoff=0.8)
        if near and not PathFinder.find_spec(top, trace.search_path):
            yield f"forbid names {top}, which is not installed. Did you mean {near[0]}?"


def _packages_of_distribution(name: str, trace: Trace) -> list[str]:
    wanted = plain_distribution(name)
    return [each.package for each in trace.distributions if plain_distribution(each.name) == wanted]
