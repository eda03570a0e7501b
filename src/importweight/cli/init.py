"""`importweight init`: measure a script, and write a budget with some headroom."""

import sys

from importweight.app.init import init_script
from importweight.app.measuring.options import Options
from importweight.app.measuring.scripts import find_scripts
from importweight.cli import flags
from importweight.cli.options import command
from importweight.cli.output import finish
from importweight.render.terminal import write_text
from importweight.render.views.init import budget_blocks, failure_blocks, hook_blocks


@command(
    flags.SCRIPT,
    flags.WORKERS,
    flags.RANKS,
    flags.METRIC,
    flags.MODULE,
    flags.PYTHON,
    flags.ENTRY,
    flags.TIMEOUT,
    flags.VERBOSE,
)
def app(
    options: Options,
) -> None:
    """Measure SCRIPT, and add a budget with some headroom to the settings.

    It goes in pyproject.toml if there is one, else in importweight.toml. No setting is overwritten.
    A saved trace gives its script and entries, and one of a real job its workers and ranks too.
    """
    for script in find_scripts(options, "importweight init train.py --workers 8"):
        budget = init_script(script)
        if not budget.trace.complete:
            write_text(failure_blocks(budget), sys.stderr)
            finish(False)
        write_text(budget_blocks(budget), sys.stdout)
    write_text(hook_blocks(budget), sys.stdout)
