"""The output modes that line their columns up, and so need every row first."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import batched, chain, repeat, zip_longest
from typing import IO, Any

from . import values
from .streams import decode, encode
from .values import Row, Style, Value

MODES = ("box", "column", "markdown", "table")
UNLIMITED = 1_000_000
TAB_STOP = 8
LINES_IN_BATCH = 64
# Each rule is its left end, its line, a crossing and its right end: above, within and below the table.
RULES = {"box": ("┌─┬┐", "├─┼┤", "└─┴┘"), "table": ("+-++", "+-++", "+-++"), "markdown": ("", "|-||", "")}


@cache
def _character_width(character: str) -> int:
    if character < "\u0300":
        return 1
    import unicodedata

    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def display_width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _word_boundary(text: str, start: int, end: int) -> int | None:
    """Where to break a line that is full at `end`: after a space, or else at a word's edge, in its second half."""
    places = range(end, start + (end - start) // 2, -1)
    for place in places:
        if text[place - 1].isspace():
            return place
    for place in places:
        if text[place - 1].isalnum() != text[place : place + 1].isalnum():
            return place
    return None


def _line_end(text: str, start: int, limit: int) -> tuple[int, bool]:
    """Where the line at `start` ends, and whether that is because it is full."""
    width = 0
    for place in range(start, len(text)):
        character = text[place]
        if width >= limit:
            return place, True
        if character == "\n" or text.startswith("\r\n", place):
            return place, False
        width += TAB_STOP - width % TAB_STOP if character == "\t" else _character_width(character)
    return len(text), width >= limit


def _shown(line: str, limit: int, escape: str) -> str:
    if line.isprintable():
        return line
    parts = []
    width = 0
    for character in line:
        if character == "\t":
            spaces = min(TAB_STOP - width % TAB_STOP, max(1, limit - width))
            parts.append(" " * spaces)
            width += spaces
            continue
        hidden = character < " " and escape != "off"
        parts.append(values.visible_control(ord(character), escape) if hidden else character)
        width += _character_width(character)
    return "".join(parts)


def _lines(text: str, limit: int, style: Style) -> list[str]:
    """Breaks a cell into lines of at most `limit` columns."""
    if text.isprintable() and display_width(text) <= limit:
        return [text]
    lines = []
    start = 0
    while True:
        end, full = _line_end(text, start, limit)
        following = end
        if full and style.word_wrap and (boundary := _word_boundary(text, start, end)):
            following = end = boundary
            while text.startswith(" ", following):
                following += 1
        lines.append(_shown(text[start:end], limit, style.escape))
        if text.startswith("\r\n", following):
            following += 2
        elif text.startswith("\n", following):
            following += 1
        if following >= len(text):
            return lines
        start = following


def _text(value: Value, style: Style) -> str:
    if not style.quote:
        return decode(values.plain(value, style.null))
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, bytearray):
        text = values.before_nul(value)
        harmful = values.HARMFUL_CONTROL.search(text)
        return decode(values.string_literal(text, values.ANY_CONTROL if harmful else None))
    return decode(values.plain(value, b"NULL"))


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - display_width(text))
    return padding + text if right else text + padding


def _centred(text: str, width: int) -> str:
    spare = width - display_width(text)
    return " " * (spare // 2) + text + " " * (spare - spare // 2)


def _texts(cells: Sequence[Any], style: Style) -> list[str]:
    types = set(map(type, cells))
    if types == {int}:
        return list(map(str, cells))
    if types == {float}:
        return list(map(bytes.decode, map(values.real, cells)))
    if types == {bytes} and not style.quote:
        texts = decode(b"\0".join(cells)).split("\0")
        if len(texts) == len(cells):
            return texts
    return [_text(value, style) for value in cells]


class Column:
    """The usual column, which has short and plain ASCII cells, never passes through a Python loop."""

    def __init__(self, cells: Sequence[Value], limit: int, style: Style) -> None:
        self.first_lines = _texts(cells, style)
        # The cells that have several lines, by their positions.
        self.broken: dict[int, list[str]] = {}
        joined = "".join(self.first_lines)
        self.width = max(map(len, self.first_lines))
        self.is_plain = joined.isascii() and joined.isprintable() and self.width <= limit
        if not self.is_plain:
            split = [_lines(text, limit, style) for text in self.first_lines]
            self.first_lines = [lines[0] for lines in split]
            self.broken = {position: lines for position, lines in enumerate(split) if len(lines) > 1}
            self.width = max(map(display_width, chain.from_iterable(split)))

    def padded(self, width: int, right: bool) -> Iterator[str]:
        if self.is_plain:
            return map(str.rjust if right else str.ljust, self.first_lines, repeat(width))
        return map(_padded, self.first_lines, repeat(width), repeat(right))

    def cells(self) -> Iterator[list[str]]:
        return (self.broken.get(position) or [line] for position, line in enumerate(self.first_lines))


def _rule(parts: str, widths: list[int]) -> str:
    if not parts:
        return ""
    left, line, crossing, right = tuple(parts)
    return left + crossing.join(line * (width + 2) for width in widths) + right + "\n"


def write(out: IO[bytes], style: Style, names: list[bytes], rows: Iterator[Row]) -> None:
    fetched: list[Row] = []
    try:
        fetched.extend(rows)
    finally:
        # The rows before an error are written too.
        if fetched:
            out.writelines(map(encode, _table(style, names, fetched)))


def _table(style: Style, names: list[bytes], rows: list[Row]) -> Iterator[str]:
    chosen = (style.widths + [0] * len(names))[: len(names)]
    limits = [abs(width or style.wrap) or UNLIMITED for width in chosen]
    to_right = [width < 0 for width in chosen]
    titles = [_lines(decode(name), limit, style)[0] for name, limit in zip(names, limits, strict=True)]
    columns = [Column(cells, limit, style) for cells, limit in zip(zip(*rows, strict=True), limits, strict=True)]
    widths = [
        max(abs(width), display_width(title), column.width)
        for width, title, column in zip(chosen, titles, columns, strict=True)
    ]

    if style.mode == "column":
        left, middle, right = "", "  ", "\n"
        divider, bottom = "\n", ""
        if style.headers:
            yield middle.join(map(_padded, titles, widths, to_right)) + right
            yield middle.join("-" * width for width in widths) + right
    else:
        bar = "│" if style.mode == "box" else "|"
        left, middle, right = f"{bar} ", f" {bar} ", f" {bar}\n"
        top, divider, bottom = (_rule(parts, widths) for parts in RULES[style.mode])
        yield top + left + middle.join(map(_centred, titles, widths)) + right + divider

    if not any(column.broken for column in columns):
        padded = zip(*map(Column.padded, columns, widths, to_right), strict=True)
        for lines in batched(map(middle.join, padded), LINES_IN_BATCH):
            yield left + (right + left).join(lines) + right
    else:
        for number, cells in enumerate(zip(*map(Column.cells, columns), strict=True)):
            if number and style.mode != "markdown":
                yield divider
            for line in zip_longest(*cells, fillvalue=""):
                yield left + middle.join(map(_padded, line, widths, to_right)) + right
    yield bottom
