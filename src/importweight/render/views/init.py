"""The result of `init`."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from importweight.config.request import find_repository
from importweight.findings.doubts import about_arguments, unseen
from importweight.model.new_budget import NewBudget
from importweight.render.blocks import GAP, Block, Listing, Sentence, Unbroken
from importweight.wording import (
    describe_failure,
    describe_metric,
    format_size,
    relative_path,
    series,
)

_STANZA = """\
To check every commit, add this under `repos:` in .pre-commit-config.yaml:

  - repo: local
    hooks:
      - id: importweight
        name: importweight
        entry: importweight check
        language: unsupported  # "system" before pre-commit 4.4
        verbose: true  # shows a budget that could not be judged
        always_run: true
        pass_filenames: false"""


def budget_blocks(budget: NewBudget) -> Iterator[Block]:
    trace, shown = budget.trace, relative_path(budget.path, Path.cwd())
    if budget.run_command:
        warning = f"This budget is a best case, because importweight cannot see {unseen(trace)}."
        yield Sentence(warning + ("" if trace.known_entries else " No entry is known."), "warning")
        steps = f"run this{about_arguments(trace)}, and then `importweight init job.json`"
        yield Unbroken(f"For a true one, {steps}: ", budget.run_command)
        yield GAP
    size = format_size(trace.worker.size(budget.metric))
    worker = "a lean worker" if trace.is_lean else "a worker"
    yield Sentence(f"{budget.script}: {worker} takes {size} of {describe_metric(budget.metric)}.")
    yield from (Unbroken("", trace.python.executable, ""), GAP)
    yield Sentence(f"Added to {shown}:" if budget.added else f"Nothing to add to {shown}.")
    yield Listing(textwrap.indent(tomlkit.dumps(budget.added), "  "), "toml")
    if kept := budget.kept:
        yield Sentence(f"Left as they were: {series(kept, len(kept))}.")
    if names := budget.unlisted:
        yield Sentence(f"The entries there lack {series(names, len(names))}. Add them by hand.")
    if not budget.has_total:
        yield Sentence("With --workers N, init adds a budget for the whole job too.")
    yield from (*map(Sentence, budget.notes), GAP)


def failure_blocks(budget: NewBudget) -> Iterator[Block]:
    yield Sentence(describe_failure(budget.trace.failure))
    if (home := budget.path.parent) != Path.cwd():
        yield Sentence(f"As for check, the script ran in {home}, the folder of the settings.")
    yield Sentence("No budget was written.")


def hook_blocks(budget: NewBudget) -> Iterator[Block]:
    home = budget.path.parent
    folder = relative_path(home, find_repository(home))
    arguments = "" if folder == "." else f"\n        args: {tomlkit.item([folder]).as_string()}"
    yield from (Listing(_STANZA + arguments), GAP, Unbroken("Next: ", budget.next_command))
