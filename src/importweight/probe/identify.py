"""Describe this interpreter on one line of standard output."""

import os
import site
import sys


def describe() -> "dict[str, object]":
    editable: "dict[str, str]" = {}
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools' finders, which bypass sys.path
            editable.update(getattr(module, "MAPPING", {}))
    return {
        "executable": sys.executable,
        "platform": sys.platform,
        "path": [entry for entry in sys.path if entry],
        "prefix": sys.prefix,
        "libraries": [os.path.dirname(os.__file__), getattr(site, "USER_SITE", None) or ""],
        "builtin": list(sys.builtin_module_names),
        "editable": editable,
    }


if __name__ == "__main__":
    sys.stdout.write("\nimportweight facts " + ascii(describe()) + "\n")
