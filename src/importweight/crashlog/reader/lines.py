"""Undoing what terminals, launchers, mail and web pages do to a log's lines."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from msgspec import Struct

from importweight.crashlog.reader.excerpt import Excerpt
from importweight.crashlog.reader.layouts import with_pytest_frames

_UNTOUCHED = re.compile(r"[\w ,.:=/()'%|-]*+")
_ESCAPE = re.compile(
    r"(?:\x1b|\\u001b|\\x1b|\\033|\^\[|[␛←\ufffd])\[[0-?]{0,40}[@-~]"
    r"|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\x1b\(B|\[\d[\d;]{0,14}m(?![\]\w]\])"
)
_BREAK = re.compile(r"<br ?/?>|</(?:p|div|pre|li)>|#012")
_TAG = re.compile(r"</?(?:span|code|pre|div|p|b|i|em|strong|font|blockquote)(?: [^<>\n]{0,200})?>")
_LINK = re.compile(r"\[([^\[\]\n]{1,400})\]\((?:https?|file|vscode[\w-]*):[^\s()]{1,1000}\)")
# PowerShell puts these into the first traceback that a program writes to standard error.
_POWERSHELL = re.compile(r" {0,8}\+ (?:CategoryInfo|FullyQualifiedErrorId) ")
_ENTITY = re.compile(r"&(?:amp;)?(?:[a-z]{2,6}|#\d{1,6}|#x[\da-fA-F]{1,5});")
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b-\u200f\ufeff\xad]")
_TYPOGRAPHY = re.compile("[\u201c\u201d\u201e\u2018\u2019\xa0\u202f\u3000\t]")
_PLAIN = dict(zip("\u201c\u201d\u201e\u2018\u2019", '"""\'\'', strict=True))
_JSON_ESCAPE = re.compile(r'\\(u[\da-fA-F]{4}|[nrt"\\/])')
_JSON_FIELD = re.compile(r'"(?:log|message|msg|text|textPayload)": ?"((?:[^"\\]|\\.)*+)"')
# A notebook's file keeps output as an indented list of strings. The path of a folded frame also
# stands between quotes and before a comma, but at the margin.
_JSON_LINE = re.compile(r'(?: ++|(?=.*\\n",?$))"((?:[^"\\]|\\.)*+)"(?:(?<=\\n"),?|,)')

_TIME = r"(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[T |])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_PREFIX = re.compile(
    r" {0,12}+(?:"
    r"(?P<stream>\[(?:rank|default)? ?\d{1,5}(?:,\d{1,5})?\](?:<std\w{3}>)?:|\d{1,4}:(?= )"
    r"|\([^()]{0,60}pid=\d{1,9}[^()]{0,40}\)|[\w.-]{1,40}[-_]\d{1,3} {1,20}\|)"
    rf"|>|\[{_TIME}\]|{_TIME}(?: std(?:out|err) [FP])?|[|│](?= |$)|E(?=   )"
    r")"
)
_LANDMARK = re.compile(r'File "[^"]{0,400}", line \d|(?:\b\w{1,60} {4,80})?Traceback \(most')
_UNFINISHED_FRAME = re.compile(r'File(?: ?| "[^"]{0,400}(?:"(?:,(?: l(?:i(?:ne?)?)?)?)?)?)$')
_FRAME_WITHOUT_FUNCTION = re.compile(r'", line \d{1,7},?(?: in?)?$')
# Rules and summaries are made to fit the width, not cut at it.
_FILLED = ("===", "___", "---", "***", "_ _ ", "%]", "...")
_MOST_CUTS = 100
_SHAPE = re.compile(r"\d+| +")


class LogLine(Struct, frozen=True):
    number: int
    text: str
    stream: str = ""
    """The launcher's name for the process that printed the line."""


def clean_lines(excerpt: Excerpt) -> list[LogLine]:
    plain = (
        (number, part)
        for first, text in excerpt.pieces
        for number, raw in _numbered(text, first)
        for part in _plain(raw)
    )
    lines = [_without_prefixes(number, text) for number, text in with_pytest_frames(plain)]
    return list(_unwrapped(_without_learnt_prefixes(lines)))


def _numbered(text: str, first: int) -> Iterator[tuple[int, str]]:
    """The lines, rejoined where a console cut them, with one blank line for each run of them."""
    lines = [raw.rstrip("\r") for raw in text.split("\n" if "\n" in text else "\r")]
    width = _console_width(lines)
    was_blank = False
    held: list[str] = []
    for number, (raw, following) in enumerate(zip_longest(lines, lines[1:]), first):
        if len(raw) == width and len(held) < _MOST_CUTS and _goes_on(raw, following):
            lost_a_space = raw.endswith((", line", ", in")) and not following.startswith(" ")
            held.append(f"{raw} " if lost_a_space else raw)
            continue
        blank = not held and (not raw or raw.isspace())
        if not (blank and was_blank):
            yield number - len(held), "".join(held) + raw
        was_blank, held = blank, []


def _goes_on(raw: str, following: str | None) -> bool:
    if following is None or raw.endswith(_FILLED):
        return False
    # A frame that happens to fill the line is followed by its source, not by the end of a name.
    if re.search(r", in [\w<>]+$", raw):
        return re.fullmatch(r"\w*>?", following) is not None
    return True


def _console_width(lines: list[str]) -> int | None:
    """The column at which a console cut the lines, in the middle of a word if need be."""
    width = max(map(len, lines))
    full = {raw for raw in lines if len(raw) == width}
    if any(raw.endswith(("│", "  ")) for raw in full):
        return None  # Padded to the width, not cut at it.
    if any(len(raw) < width - 1 and _UNFINISHED_FRAME.search(raw) for raw in lines):
        return None  # Folded at spaces, so a line is only by chance as long as the width.
    cuts_frames = 60 <= width <= 300 and any(map(_UNFINISHED_FRAME.search, full))
    return width if cuts_frames or width in (80, 100, 120) else None


def _plain(raw: str) -> list[str]:
    if _UNTOUCHED.fullmatch(raw):
        return [raw.rstrip()]
    if _POWERSHELL.match(raw):
        return [""]
    if '"' in raw and raw.lstrip().startswith("{") and (field := _JSON_FIELD.search(raw)):
        raw = _unescaped(field[1])
    elif line := _JSON_LINE.fullmatch(raw):
        raw = _unescaped(line[1])
    elif re.search(r'\\n {0,4}File \\?"|\\u001b\[', raw):
        raw = _unescaped(raw).strip().removesuffix(",").strip('"')
    raw = _TAG.sub("", _BREAK.sub("\n", _ESCAPE.sub("", raw.replace("\0", ""))))
    raw = _LINK.sub(r"\1", raw)
    raw = _ENTITY.sub(lambda entity: html.unescape(entity[0].replace("&amp;", "&")), raw)
    raw = _TYPOGRAPHY.sub(lambda mark: _PLAIN.get(mark[0], " "), _INVISIBLE.sub("", raw))
    return re.split(r"[\r\n]+", raw.rstrip())


def _unescaped(text: str) -> str:
    """Read the escapes of a JSON string or a repr, as log collectors store a traceback."""

    def replace(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        return {"n": "\n", "r": "\r", "t": " "}.get(code, code)

    return _JSON_ESCAPE.sub(replace, text)


def _without_prefixes(number: int, text: str) -> LogLine:
    at, stream = 0, ""
    for _ in range(12):
        prefix = _PREFIX.match(text, at)
        if prefix is None:
            break
        at, stream = prefix.end(), stream + (prefix["stream"] or "")
    return LogLine(number, text[at:].rstrip(" │"), stream)


def _without_learnt_prefixes(lines: list[LogLine]) -> list[LogLine]:
    """Strip what stands before most frames, whatever logger put it there."""
    shapes: Counter[str] = Counter()
    for line in lines:
        if landmark := _LANDMARK.search(line.text, 0, 600):
            shapes[_shape(line.text[: landmark.start()].strip())] += 1
    common = [
        shape
        for shape, times in shapes.most_common(4)
        if shape and times > shapes[""] and len(shape) < 400
        if sum(1 for line in lines if re.match(f" *+{shape}", line.text)) > 2
    ]
    if not common:
        return lines
    prefix = re.compile(" *+(?:" + "|".join(sorted(common, key=len, reverse=True)) + ")")
    return [
        LogLine(line.number, line.text[found.end() :], line.stream)
        if (found := prefix.match(line.text))
        else line
        for line in lines
    ]


def _shape(prefix: str) -> str:
    """A pattern for `prefix` with any numbers and any padding."""
    gaps = [" ++" if gap[0] == " " else r"\d++" for gap in _SHAPE.findall(prefix)]
    words = map(re.escape, _SHAPE.split(prefix))
    return "".join(word + gap for word, gap in zip(words, [*gaps, ""], strict=True))


def _unwrapped(lines: Iterable[LogLine]) -> Iterator[LogLine]:
    """Rejoin the frames that a console or a mail program folded."""
    held: LogLine | None = None
    for line in lines:
        joined = _rejoined(held.text, line.text.strip()) if held else None
        if held and joined:
            held = LogLine(held.number, joined, held.stream)
            continue
        if held:
            yield held
        held = line
    if held:
        yield held


def _rejoined(start: str, rest: str) -> str | None:
    if start.endswith("Reason:"):  # Why a pool could not send a result.
        return f"{start} {rest}"
    if not rest or len(start) > 600 or "File" not in start or _LANDMARK.match(rest):
        return None
    if _UNFINISHED_FRAME.search(start):
        return start + (" " if start.endswith(("File", ",", ", line")) else "") + rest
    if _FRAME_WITHOUT_FUNCTION.search(start):
        if start.endswith(" in"):
            is_name = re.fullmatch(r"<\w+>|[a-z_]\w*", rest) is not None
            return f"{start} {rest}" if is_name else None
        if re.fullmatch(r"\d*,? ?i?n [\w<>]+", rest):
            return start + (" " if start.endswith(",") else "") + rest
    return None
