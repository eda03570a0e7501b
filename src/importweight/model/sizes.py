"""Sizes and times as people type and read them."""

import re

from importweight.model.errors import UsageError

KIB = 1024
MIB = KIB**2
GIB = KIB**3

_SIZE = re.compile(r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})\s*(?:([kmgt])(ib|i|b)?|(b|bytes))?", re.I)


def parse_size(value: str | int, what: str = "size") -> int:
    """Read `500MB` (powers of 1000), `1.5 GiB` or `2g` (powers of 1024) as bytes.

    An int is a number of bytes. So is text without a unit, but only from a MiB up: whoever
    types `500` does not mean bytes.
    """
    if isinstance(value, int) and value >= 0:
        return value
    match = _SIZE.fullmatch(str(value).strip())
    if match is None:
        hint = "Use a point for decimals and no separators" if "," in str(value) else "Write a size"
        raise UsageError(f"Cannot read {what} {value!r}. {hint}, as in 500MB, 1.5GiB or 2g.")
    digits, prefix, suffix, in_bytes = match.groups()
    number = float(digits)
    if prefix:
        base: int = 1000 if (suffix or "").lower() == "b" else 1024
        return round(number * float(base ** ("kmgt".index(prefix.lower()) + 1)))
    if not in_bytes and 0 < number < MIB:
        raise UsageError(f"{what} {value!r} has no unit. Write {digits}MiB or {digits}GiB.")
    return round(number)


def format_size(size: int) -> str:
    """Whole MiB, with one decimal under 10 MiB, and GiB from 1000 MiB up."""
    if abs(size) >= 1000 * MIB:
        return f"{size / GIB:.1f} GiB"
    if abs(size) < MIB / 20:
        return "0 MiB"
    return f"{size / MIB:.1f} MiB" if abs(size) < 9.95 * MIB else f"{size / MIB:.0f} MiB"


def format_seconds(seconds: float) -> str:
    return f"{seconds:.2f} s" if abs(seconds) < 0.995 else f"{seconds:.1f} s"
