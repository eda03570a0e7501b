"""What well-known calls and decorators do.

Each is known by the absolute name that it resolves to, so a user's own `Pool` or `save` is none
of them. Nothing here proves an edit safe by being absent: `fix` measures what a line does.
"""

import ast
import re

from importweight.source.origins import Origins
from importweight.source.parsing import Function, Parsed, dotted

_MULTIPROCESSING = r"(torch\.)?multiprocess(ing)?(\.pool|\.get_context\(\))?"
_STARTS_WORKERS = re.compile(
    rf"{_MULTIPROCESSING}\.(Pool|Process|Manager|spawn|start_processes|set_start_method)"
    r"|concurrent\.futures\.(process\.)?ProcessPoolExecutor|joblib\.Parallel"
    r"|tqdm\.contrib\.concurrent\.process_map|(torch|torch_geometric|monai)\.[\w.]+\.DataLoader"
)
# A process can get one of these only from its parent. One that it makes anew is shared with none.
_MAKES_SHARED = re.compile(
    rf"{_MULTIPROCESSING}(\.sharedctypes)?\.((Raw)?(Value|Array)|(Simple|Joinable)?Queue|Pipe"
    r"|R?Lock|Event|Condition|(Bounded)?Semaphore|Barrier)|torch\..+\.share_memory_"
)
_WRITES = re.compile(
    r"os\.(remove|unlink|rename|replace)|shutil\.(rmtree|move|copy\w*)|(json|pickle|joblib)\.dump"
    r"|torch\.save|numpy\.save\w*|pathlib\..+\.(write_text|write_bytes|unlink)"
)
_BUILDS = {
    "an argument parser": re.compile(r"argparse\.ArgumentParser\(\)\.parse_(known_)?args"),
    "a log writer": re.compile(
        r"(torch\.utils\.tensorboard(\.writer)?|tensorboardX)\.SummaryWriter"
        r"|logging\.(handlers\.\w+)?FileHandler|wandb\.init|mlflow\.start_run"
    ),
}
_MAKES_CLASS = re.compile(
    r"collections\.namedtuple|typing\.NamedTuple|enum\.(Int|Str)?(Enum|Flag)"
    r"|dataclasses\.make_dataclass"
)
_HARMLESS_DECORATORS = re.compile(
    r"property|staticmethod|classmethod|dataclasses\.dataclass|enum\.unique|overrides\.\w+"
    r"|(abc|contextlib|functools|typing|typing_extensions)\.\w+"
    r"|torch\.(no_grad|inference_mode|enable_grad|((cuda\.)?amp\.)?autocast)"
)
_COMPILERS = re.compile(
    r"torch\.(compile|jit\.(script|script_method|export))|numba\.[\w.]+|(jax|triton)\.jit"
    r"|tensorflow\.function"
)
# Each of these calls what it is given, in the same process, with the command line's arguments.
_RUNS_COMMAND = re.compile(
    r"fire\.Fire|(absl|tensorflow(\.compat\.v1)?)\.app\.run|typer\.run|tyro\.cli|defopt\.run"
    r"|jsonargparse\.(CLI|auto_cli)|argh\.dispatch_commands?|plac\.call"
)


def starts_workers(origins: Origins, call: ast.Call) -> bool:
    return _is_any(_STARTS_WORKERS, origins, call)


def makes_shared_object(origins: Origins, call: ast.Call) -> bool:
    return _is_any(_MAKES_SHARED, origins, call)


def makes_class(origins: Origins, call: ast.Call) -> bool:
    return _is_any(_MAKES_CLASS, origins, call)


def writes_file(origins: Origins, call: ast.Call) -> bool:
    return _is_any(_WRITES, origins, call) or _opens_to_write(origins, call)


def what_it_builds(origins: Origins, call: ast.Call) -> str:
    """Words for a kind of thing that no worker should build again, if the call builds one."""
    for words, pattern in _BUILDS.items():
        if _is_any(pattern, origins, call):
            return words
    return "a file for writing" if _opens_to_write(origins, call) else ""


def runs_command(parsed: Parsed, call: ast.Call) -> bool:
    """True for `Fire(main)` and its kin, which only call `main`, and send it to no worker."""
    return bool(_RUNS_COMMAND.fullmatch(parsed.absolute(call.func)))


def is_harmless_decorator(parsed: Parsed, decorator: ast.expr) -> bool:
    """True if it is known to hand its function or class to no other code."""
    callee = _callee(decorator)
    if isinstance(callee, ast.Attribute) and isinstance(callee.value, ast.Name):
        is_imported = callee.value.id in parsed.aliases
        if not is_imported and callee.attr in ("getter", "setter", "deleter"):  # Of a property.
            return True
    return bool(_HARMLESS_DECORATORS.fullmatch(parsed.absolute(callee)))


def is_compiler(parsed: Parsed, decorator: ast.expr) -> bool:
    return bool(_COMPILERS.fullmatch(parsed.absolute(_callee(decorator))))


def compiling_decorator(parsed: Parsed, function: Function) -> str:
    """The decorator, if any, that compiles `function` and so forbids imports in it."""
    for decorator in function.decorator_list:
        if is_compiler(parsed, decorator):
            return dotted(_callee(decorator))
    return ""


def _callee(decorator: ast.expr) -> ast.expr:
    return decorator.func if isinstance(decorator, ast.Call) else decorator


def _is_any(pattern: re.Pattern[str], origins: Origins, call: ast.Call) -> bool:
    return any(map(pattern.fullmatch, origins.resolve(call.func)))


def _opens_to_write(origins: Origins, call: ast.Call) -> bool:
    modes = [each.value for each in call.keywords if each.arg in ("mode", "filemode")]
    names = origins.resolve(call.func)
    if not names.isdisjoint(("open", "io.open", "codecs.open", "gzip.open")):
        modes += call.args[1:2]
    elif any(re.fullmatch(r"pathlib\..+\.open", name) for name in names):
        modes += call.args[:1]
    elif "logging.basicConfig" not in names:
        return False
    written = (str(mode.value) for mode in modes if isinstance(mode, ast.Constant))
    return any(re.fullmatch("[wax][bt+]*", mode) for mode in written)
