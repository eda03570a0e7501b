"""Lay DOT out as SVG, PNG or PDF, with `dot` on PATH or else the `render` extra."""

import shutil
import subprocess
import warnings
from importlib.util import find_spec

from importweight.model.errors import UsageError

_TIMEOUT_SECONDS = 120
_PNG_OPTIONS = ["-Gdpi=144"]
_OTHER_FORMATS = "A .dot, .mmd or .html file needs no Graphviz."


def check_graphviz(form: str) -> None:
    if not shutil.which("dot") and not find_spec("pygraphviz"):
        raise UsageError(
            f'Drawing .{form} needs Graphviz. Run `pip install "importweight[render]"`, or '
            f"install Graphviz and put `dot` on PATH. {_OTHER_FORMATS}"
        )


def draw(source: str, form: str) -> bytes:
    check_graphviz(form)
    options = _PNG_OPTIONS if form == "png" else []
    program = shutil.which("dot")
    return _run(program, source, form, options) if program else _call(source, form, options)


def _run(program: str, source: str, form: str, options: list[str]) -> bytes:
    try:
        done = subprocess.run(
            [program, f"-T{form}", *options],
            input=source.encode(),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UsageError(
            f"{program} took over {_TIMEOUT_SECONDS} s. Draw less, with --max-nodes or --focus."
        ) from None
    except OSError as error:
        raise _failed(program, form, error.strerror or "") from None
    if done.returncode or not done.stdout:
        said = done.stderr.decode("utf-8", "replace").strip()[:500]
        raise _failed(program, form, said or f"status {done.returncode}")
    return done.stdout


def _call(source: str, form: str, options: list[str]) -> bytes:
    try:
        import pygraphviz

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About fonts that it replaces by itself.
            graph = pygraphviz.AGraph(string=source)
            return bytes(graph.draw(format=form, prog="dot", args=" ".join(options)))
    except (ImportError, OSError, ValueError) as error:
        raise _failed("pygraphviz", form, str(error)) from None


def _failed(program: str, form: str, reason: str) -> UsageError:
    return UsageError(
        f"{program} could not draw .{form}: {reason.rstrip('.')}. Reinstall it. {_OTHER_FORMATS}"
    )
