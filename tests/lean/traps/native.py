"""A library changes a setting that native code holds, where no comparison can read it."""

from lean.traps.effects import plugin, standard

_GAMMA = "[str(each) for each in attempt(lambda: scipy.special.gammaln(0))]"
_ATTEMPT = """scipy.special
def attempt(call):
    try:
        yield call()
    except Exception as error:
        yield type(error).__name__"""

PROGRAMS = {
    "a library assigns to a setting of torch's": standard(
        "torch",
        "import torch\ntorch.backends.mkldnn.enabled = False",
        "torch.backends.mkldnn.enabled",
    ),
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
    "a library lets torch load another class": standard(
        "argparse, io, torch\ndef again(value):\n    file = io.BytesIO()\n    torch.save(value, file)\n"
        "    return torch.load(io.BytesIO(file.getvalue()))",
        "import argparse, torch\ntorch.serialization.add_safe_globals([argparse.Namespace])",
        "again(argparse.Namespace(rate=n)).rate",
    ),
    "a library turns on torch's autocast": standard(
        "torch",
        "import torch\ntorch.set_autocast_enabled('cpu', True)",
        "str((torch.ones(2, 2) @ torch.ones(2, 2)).dtype)",
    ),
    "a library changes a native setting through a function of torch's": standard(
        "torch",
        "import torch\ndef set_up():\n    torch.set_float32_matmul_precision('medium')\nset_up()",
        "torch.get_float32_matmul_precision()",
    ),
}
