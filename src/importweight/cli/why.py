"""`importweight why`: which first-party lines lead to a module."""

from typing import Annotated

from typer import Argument

from importweight.app.measuring.options import Options
from importweight.app.measuring.scripts import find_script
from importweight.app.why import find_why
from importweight.cli import flags
from importweight.cli.options import Form, command
from importweight.cli.output import finish, show
from importweight.model.errors import UsageError
from importweight.render.views.why import why_blocks

_EXAMPLE = "importweight why tensorflow train.py"


@command(flags.SCRIPT, flags.METRIC, *flags.REPLAY, flags.NO_CACHE, flags.SAVE)
def app(
    name: Annotated[
        str, Argument(metavar="MODULE", help="A module, a distribution, or a file of yours.")
    ],
    options: Options,
    form: Form = "text",
) -> None:
    """Show each of your lines that makes a worker of SCRIPT load MODULE, and which must go."""
    if not name.strip():
        raise UsageError(f"Name a module, as in `{_EXAMPLE}`.")
    try:
        answer = find_why(find_script(options), name)
    except UsageError as error:
        if name.endswith((".py", ".json")):
            raise UsageError(f"The module comes first, as in `{_EXAMPLE}`. {error}") from None
        raise
    show(answer, why_blocks(answer), form)
    finish(answer.complete)
