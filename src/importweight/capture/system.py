"""The module for this operating system. Each offers the same names."""

import sys

if sys.platform == "win32":
    from importweight.capture import windows as system
elif sys.platform == "darwin":
    from importweight.capture import macos as system
else:
    from importweight.capture import linux as system

__all__ = ["system"]
