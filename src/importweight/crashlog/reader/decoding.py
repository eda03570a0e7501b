"""Telling text from binary data, and finding a log's encoding."""

import codecs
import re

from importweight.crashlog.reader.windows import CODE_PAGES, PAGING_FILE
from importweight.model.errors import UsageError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SIGNATURES = (
    (
        (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY", b"7z\xbc\xaf"),
        "is compressed, not text. Unpack it and pass the log inside.",
    ),
    (
        (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"%PDF-"),
        "is a picture or a PDF, not text. Copy the log's text into a file.",
    ),
    ((b"\x7fELF", b"MZ\x90"), "is a binary program, not text. Pass what it printed."),
)
# Bell, backspace and escape belong to progress bars and colours.
_CONTROLS = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, by the mark or by NULs in every other byte. A few NULs prove nothing."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd, half = head[::2].count(0), head[1::2].count(0), len(head) // 2
    if max(even, odd) > 0.6 * half > 1 and min(even, odd) < 0.1 * half:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def refuse_binary(data: bytes, name: str, *, by_signature_only: bool = False) -> None:
    for signatures, reason in _SIGNATURES:
        if data.startswith(signatures):
            raise UsageError(f"{name} {reason}")
    if by_signature_only or not data or b"Traceback (most recent call last)" in data:
        return
    # NULs do not count against a log: rotating one leaves a long run of them.
    solid = data.replace(b"\0", b"")
    controls = len(solid) - len(solid.translate(None, _CONTROLS))
    garbled = len(_ESCAPED_BYTE.findall(solid[:4096].decode(errors="surrogateescape")))
    mostly_nul = len(solid) < len(data) / 3 and garbled > min(len(solid), 4096) / 10
    if not solid or controls > 0.03 * len(solid) or mostly_nul:
        raise UsageError(f"{name} is binary data, not text. Pass the text that the job printed.")


def decode(parts: list[bytes]) -> list[str]:
    """Decode line by line: a job's own UTF-8 and the system's code page often share one log."""
    split = [part.split(b"\n") for part in parts]
    foreign = {line: None for lines in split for line in lines if not _is_utf8(line)}
    page = _code_page(b"\n".join(foreign)) if foreign else "utf-8"
    return [
        "\n".join(line.decode(page if line in foreign else "utf-8", "replace") for line in lines)
        for lines in split
    ]


def _is_utf8(line: bytes) -> bool:
    try:
        line.decode()
    except UnicodeDecodeError:
        return False
    return True


def _code_page(sample: bytes) -> str:
    # A known phrase beats statistics, which have little to go on in one line of an error.
    phrases = [phrase.lower() for phrase in PAGING_FILE if not phrase.isascii()]
    sample = sample[-65536:]
    for page in CODE_PAGES:
        text = sample.decode(page, "replace").lower()
        if any(phrase in text for phrase in phrases):
            return page
    from charset_normalizer import from_bytes  # Slow to import, and most logs are UTF-8.

    best = from_bytes(sample, cp_isolation=list(CODE_PAGES), preemptive_behaviour=False).best()
    return best.encoding if best else "utf-8"
