"""What code observes of the process around it, and what it disturbs there.

A module that observes something at import may come out differently if it loads after the program
has disturbed that. An aspect is a kind, with a key where the code spells one: `environment:HOME`.
"""

import ast
import re
from collections.abc import Iterable, Iterator

from importweight.source.origins import Origins
from importweight.source.parsing import dotted, last_name
from importweight.source.trees import walk

_OBSERVED_NAMES = {
    "folder": r"getcwd|cwd|open|i?glob|rglob|listdir|iterdir|walk|exists|is_?(file|dir)"
    r"|load\w*|read\w*",
    "arguments": r"argv|parse_(known_)?args",
    "streams": r"stdout|stderr|StreamHandler",
    "loggers": r"getLogger",
    "levels": r"setLevel",
}
_OBSERVING_CALLS = {
    "clock": r"time\.(time|perf_counter|monotonic)(_ns)?|datetime\.\w+\.(now|utcnow|today)"
    r"|timeit\.default_timer|time\.strftime",
    "tensors": r"torch\.(\w*[tT]ensor|zeros|ones|empty|full|eye|arange|l\w+space|rand\w*|load"
    r"|from_numpy|\w+_window|nn\.[A-Z]\w*)|\w+\.models\.\w+|.*\.from_pretrained",
}
_DISTURBING_CALLS = {
    "environment": r"os\.(environ\.(update|clear)|putenv)|.*\bload_dotenv",
    "folder": r".*\bchdir",
    "arguments": r"sys\.argv\.(append|extend|insert|pop|remove|clear)",
    "streams": r"contextlib\.redirect_std(out|err)",
    "tensors": r"torch\.(set_default_\w+|inference_mode)|.*\binit_empty_weights",
}
_ASSIGNED = {"sys.argv": "arguments", "sys.stdout": "streams", "sys.stderr": "streams"}
_RESOLVERS = ("abspath", "realpath", "resolve", "absolute")
_STRICT = {"simplefilter": "error", "filterwarnings": "error", "seterr": "raise"}
_FILE_READERS = re.compile(r"open|load\w*|read\w*|exists|is_?file|Path")
_FILE_WRITERS = re.compile(r"save\w*|dump|write\w*|to_\w+|remove|unlink")
_ORDERING = ("list", "tuple", "enumerate", "zip")


def _by_kind(patterns: dict[str, str]) -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in patterns.items()))


_observed_name = _by_kind(_OBSERVED_NAMES).fullmatch
_observing_call = _by_kind(_OBSERVING_CALLS).fullmatch
_disturbing_call = _by_kind(_DISTURBING_CALLS).fullmatch


def observed(origins: Origins, nodes: list[ast.AST]) -> tuple[str, ...]:
    found: set[str] = set()
    settled: set[ast.AST] = set()  # Parents come first, and may account for a child.
    for node in nodes:
        if node in settled:
            continue
        if isinstance(node, ast.Name | ast.Attribute):
            name = last_name(node)
            if name in ("environ", "getenv", "expandvars"):
                found.add("environment")
            elif (match := _observed_name(name)) and isinstance(node.ctx, ast.Load):
                found.add(match.lastgroup or "")
        elif access := _variable_access(node):
            settled.add(access[0])
            found.update([_keyed("environment", origins, access[1])] * _is_read(node))
        elif isinstance(node, ast.Call):
            found.update(_observed_by_call(origins, node))
            settled.update(node.args if dotted(node.func) == "sorted" else ())
        elif isinstance(node, ast.ListComp) and _is_set(origins, node.generators[0].iter):
            found.add("order")
    return tuple(sorted(found))


def disturbed(origins: Origins, nodes: Iterable[ast.AST]) -> tuple[str, ...]:
    parsed, found = origins.parsed, set[str]()
    scoped: set[ast.AST] = set()  # A filter set under catch_warnings ends with that block.
    for node in nodes:
        if isinstance(node, ast.Call):
            aspects = _disturbed_by_call(origins, node)
            found.update(each for each in aspects if each != "strictness" or node not in scoped)
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            holder = node.value if isinstance(node, ast.Subscript) else node
            if access := _variable_access(node):
                found.add(_keyed("environment", origins, access[1]))
            elif kind := _ASSIGNED.get(parsed.absolute(holder)):
                found.add(kind)
        elif isinstance(node, ast.With):
            values = (item.context_expr for item in node.items)
            makers = [parsed.absolute(each.func) for each in values if isinstance(each, ast.Call)]
            found.update(["tensors"] * ("torch.device" in makers))
            scoped.update(walk(node) if "warnings.catch_warnings" in makers else ())
    return tuple(sorted(found))


def opens_to_write(call: ast.Call) -> bool:
    modes = [*call.args[:2], *(each.value for each in call.keywords if each.arg == "mode")]
    return last_name(call.func) == "open" and any(
        isinstance(mode, ast.Constant) and re.fullmatch("[wax][bt+]*", str(mode.value))
        for mode in modes
    )


def _observed_by_call(origins: Origins, call: ast.Call) -> Iterator[str]:
    name = last_name(call.func)
    if match := _observing_call(origins.parsed.absolute(call.func)):
        yield match.lastgroup or ""
    if name in _RESOLVERS and "__file__" not in map(dotted, walk(call)):
        yield "folder"
    if _FILE_READERS.fullmatch(name) and not opens_to_write(call):
        yield from _files(origins, call.args[:1])
    if name in _ORDERING and any(_is_set(origins, each) for each in call.args):
        yield "order"


def _disturbed_by_call(origins: Origins, call: ast.Call) -> Iterator[str]:
    name, path = last_name(call.func), origins.parsed.absolute(call.func)
    if match := _disturbing_call(path):
        yield match.lastgroup or ""
    elif name in ("setdefault", "pop") and (access := _variable_access(call)):
        yield _keyed("environment", origins, access[1])
    elif name in _STRICT:
        values = [*call.args[:1], *(each.value for each in call.keywords)]
        yield from ["strictness"] * any(_text(origins, each) == _STRICT[name] for each in values)
    elif path == "hydra.main":
        # Hydra changes into the run's folder, unless it is told to act as version 1.2 or later.
        base = next((each.value for each in call.keywords if each.arg == "version_base"), None)
        yield from ["folder"] * (base is None or _text(origins, base) == "1.1")
    elif name in ("dictConfig", "fileConfig"):
        yield from ["loggers"] * ("disable_existing_loggers" not in origins.parsed.text)
    elif name == "setLevel" and isinstance(logger := getattr(call.func, "value", None), ast.Call):
        yield from ["levels"] * any(_text(origins, each) for each in logger.args)
    elif opens_to_write(call) or _FILE_WRITERS.fullmatch(name):
        yield from _files(origins, call.args[: 1 if name == "open" else 2])


def _variable_access(node: ast.AST) -> tuple[ast.AST, ast.expr] | None:
    """For a use of one environment variable: the node that names the environment, and the key."""
    if isinstance(node, ast.Subscript) and last_name(node.value) == "environ":
        return node.value, node.slice
    if isinstance(node, ast.Compare) and last_name(node.comparators[0]) == "environ":
        return node.comparators[0], node.left
    if isinstance(node, ast.Call) and node.args:
        if last_name(node.func) == "getenv":
            return node.func, node.args[0]
        holder = getattr(node.func, "value", node)
        if last_name(holder) == "environ":
            return holder, node.args[0]
    return None


def _is_read(node: ast.AST) -> bool:
    return not isinstance(node, ast.Subscript) or isinstance(node.ctx, ast.Load)


def _keyed(kind: str, origins: Origins, key: ast.expr) -> str:
    return f"{kind}:{text}" if (text := _text(origins, key)) else kind


def _files(origins: Origins, arguments: list[ast.expr]) -> Iterator[str]:
    return (f"file:{text}" for each in arguments if (text := _text(origins, each)))


def _text(origins: Origins, node: ast.expr) -> str:
    """The string that `node` is, or that it is a global name for."""
    if dotted(node) in origins.local:
        return ""
    value, *others = origins.assigned_to(node) or [node]
    text = value.value if isinstance(value, ast.Constant) and not others else None
    return text[:200] if isinstance(text, str) else ""


def _is_set(origins: Origins, node: ast.expr) -> bool:
    return any(
        isinstance(each, ast.SetComp | ast.Set)
        or (isinstance(each, ast.Call) and dotted(each.func) in ("set", "frozenset"))
        for each in origins.assigned_to(node) or [node]
    )
