"""A library changes a setting that native code holds, where no comparison can read it."""

from lean.traps.effects import plugin, standard
from lean.traps.parts import work
from support.lean_programs import Program, library

_GAMMA = "[str(each) for each in attempt(lambda: scipy.special.gammaln(0))]"
_ATTEMPT = """scipy.special
def attempt(call):
    try:
        yield call()
    except Exception as error:
        yield type(error).__name__"""

# By library, what it does and how the work notices. They share one job, since torch loads slowly.
_TORCH_SETTINGS = {
    "assigner": ("torch.backends.mkldnn.enabled = False", "torch.backends.mkldnn.enabled"),
    "allower": (
        "torch.serialization.add_safe_globals([argparse.Namespace])",
        "again(argparse.Namespace(rate=n)).rate",
    ),
    "caster": (
        "torch.set_autocast_enabled('cpu', True)",
        "str((torch.eye(2).float() @ torch.eye(2).float()).dtype)",
    ),
    "caller": (
        "def set_up():\n    torch.set_float32_matmul_precision('medium')\nset_up()",
        "torch.get_float32_matmul_precision()",
    ),
    "widener": ("torch.set_default_dtype(torch.float64)", "str(torch.ones(1).dtype)"),
    "printer": ("torch.set_printoptions(precision=2)", "str(torch.tensor([1 / 3]))"),
    "freezer": (
        "torch.set_grad_enabled(False)",
        "(torch.ones(1, requires_grad=True) * n).requires_grad",
    ),
}


def _set_by_libraries(settings):
    names = ", ".join(settings)
    source = f"""
        import argparse, io, torch, {names}
        def plot():
            return {names}
        def again(value):
            file = io.BytesIO()
            torch.save(value, file)
            return torch.load(io.BytesIO(file.getvalue()))
        def rare(n):
            return {", ".join(reading for _, reading in settings.values())}
    """
    effects = {name: "import argparse, torch\n" + effect for name, (effect, _) in settings.items()}
    return Program(work(source), {name: library(name, 20, each) for name, each in effects.items()})


PROGRAMS = {
    "a library seeds the C library that another draws from": plugin(
        "import ctypes\nLIBC = ctypes.CDLL(None)\ndef draw():\n    return LIBC.rand()",
        "import ctypes\nctypes.CDLL(None).srand(42)",
        "host.draw()",
    ),
    "a library makes scipy's errors fatal": standard(
        _ATTEMPT, "import scipy.special\nscipy.special.seterr(all='raise')", _GAMMA
    ),
    "a library keeps the old value of a native setting that it changes": standard(
        _ATTEMPT, "from scipy.special import seterr\nBEFORE = seterr(all='raise')", _GAMMA
    ),
    "a library gives the process another name through the C library": standard(
        "pathlib",
        "import ctypes\nLIBC = ctypes.CDLL(None)\nSET_NAME = 15\nLIBC.prctl(SET_NAME, b'reader')",
        "pathlib.Path('/proc/self/comm').read_text()",
    ),
    "each of several libraries changes a setting of torch's": _set_by_libraries(_TORCH_SETTINGS),
}
