"""The output modes that write rows as they come.

A batch of rows is converted column by column, so that the usual column, which has one type and nothing to escape,
never passes through a Python loop.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, repeat
from typing import IO, Any

from . import values
from .streams import encode
from .values import Row, Style, Value

MOST_ROWS_IN_BATCH = 512
BYTES_IN_BATCH = 32 * 1024
CONTROLS = bytes(range(32))
HIGH_BYTES = bytes(range(127, 256))
CSV_QUOTED = CONTROLS + b" \"'" + HIGH_BYTES
# These modes write text and blobs differently.
TYPED_MODES = ("json", "quote", "insert")


class Format:
    """One query's output: `start`, the rows with `between` them, and `end`. Without rows there is none."""

    def __init__(self, template: bytes, cell: Callable[[Value], bytes], special: bytes, text: bytes = b"%b") -> None:
        self.start = b""
        self.between = b""
        self.end = b""
        # A row, with %b for each cell.
        self.template = template
        self.cell = cell
        # Text that has none of the special bytes is put into `text` as it is.
        self.special = special
        self.text = text
        self.text_type: type = bytes
        self.quotes_empty_text = False
        self.bare_integers = True

    def column(self, column: Sequence[Any]) -> Iterable[bytes]:
        types = set(map(type, column))
        if types == {int} and self.bare_integers:
            return map(b"%d".__mod__, column)
        if types == {self.text_type} and (all(column) or not self.quotes_empty_text):
            joined = b"".join(column)
            if len(joined.translate(None, self.special)) == len(joined):
                return column if self.text == b"%b" else map(self.text.__mod__, column)
        return map(self.cell, column)

    def rows(self, rows: Sequence[Row]) -> bytes:
        columns = map(self.column, zip(*rows, strict=True))
        return self.between.join(map(self.template.__mod__, zip(*columns, strict=True)))


def _fixed(text: bytes) -> bytes:
    """Text as a part of a template."""
    return text.replace(b"%", b"%%")


def _separated(style: Style, count: int) -> bytes:
    return _fixed(style.column_separator).join(repeat(b"%b", count)) + _fixed(style.row_separator)


def _with_header(form: Format, style: Style, names: list[bytes]) -> Format:
    if style.headers:
        form.start = form.template % tuple(form.cell(form.text_type(name)) for name in names)
    return form


def _visible_cell(style: Style) -> Callable[[Value], bytes]:
    def cell(value: Value) -> bytes:
        if type(value) is float:
            return values.real(value)
        return values.visible(values.plain(value, style.null), style.escape)

    return cell


def _list(style: Style, names: list[bytes]) -> Format:
    return _with_header(Format(_separated(style, len(names)), _visible_cell(style), CONTROLS), style, names)


def _ascii(style: Style, names: list[bytes]) -> Format:
    form = Format(_separated(style, len(names)), lambda value: values.plain(value, style.null), b"\0")
    return _with_header(form, style, names)


def _csv(style: Style, names: list[bytes]) -> Format:
    def cell(value: Value) -> bytes:
        if value is None:
            return style.null
        text = values.plain(value, b"")
        if text and style.column_separator not in text and len(text.translate(None, CSV_QUOTED)) == len(text):
            return text
        return b'"%b"' % text.replace(b'"', b'""')

    form = Format(_separated(style, len(names)), cell, CSV_QUOTED + style.column_separator)
    form.quotes_empty_text = True
    form.bare_integers = not set(style.column_separator) <= set(b"-0123456789")
    return _with_header(form, style, names)


def _tcl(style: Style, names: list[bytes]) -> Format:
    def cell(value: Value) -> bytes:
        return values.c_string(values.plain(value, style.null))

    form = Format(_separated(style, len(names)), cell, CONTROLS + b'"\\' + HIGH_BYTES, b'"%b"')
    form.bare_integers = False
    return _with_header(form, style, names)


def _line(style: Style, names: list[bytes]) -> Format:
    width = max(5, *map(len, names))
    lines = (_fixed(name.rjust(width)) + b" = %b" + _fixed(style.row_separator) for name in names)
    form = Format(b"".join(lines), _visible_cell(style), CONTROLS)
    form.between = style.row_separator
    return form


def _html(style: Style, names: list[bytes]) -> Format:
    def cell(value: Value) -> bytes:
        text = values.plain(value, style.null).replace(b"&", b"&amp;")
        return text.replace(b"<", b"&lt;").replace(b">", b"&gt;").replace(b'"', b"&quot;").replace(b"'", b"&#39;")

    form = Format(b"<TR>" + b"<TD>%b</TD>\n" * len(names) + b"</TR>\n", cell, b"\0&<>\"'")
    if style.headers:
        form.start = b"<TR>" + b"".join(b"<TH>%b</TH>\n" % cell(name) for name in names) + b"</TR>\n"
    return form


def _json(style: Style, names: list[bytes]) -> Format:
    members = (_fixed(values.json_value(name)) + b":%b" for name in names)
    form = Format(b"{" + b",".join(members) + b"}", values.json_value, CONTROLS + b'"\\' + HIGH_BYTES, b'"%b"')
    form.text_type = bytearray
    form.start, form.between, form.end = b"[", b",\n", b"]\n"
    return form


def _quote(style: Style, names: list[bytes]) -> Format:
    escaped = None if style.escape == "off" else values.HARMFUL_CONTROL

    def cell(value: Value) -> bytes:
        if isinstance(value, float):
            return values.ask_sqlite("SELECT printf('%!.20g', ?)", value)
        return values.literal(value, escaped)

    form = Format(_separated(style, len(names)), cell, CONTROLS + b"'", b"'%b'")
    form.text_type = bytearray
    return _with_header(form, style, names)


def _insert(style: Style, names: list[bytes]) -> Format:
    controls = values.HARMFUL_CONTROL if style.raw_newlines else values.ANY_CONTROL
    escaped = None if style.escape == "off" else controls
    target = style.table
    if style.headers:
        target += "(" + ",".join(values.name_for_sql(name.decode()) for name in names) + ")"
    template = b"INSERT INTO %b VALUES(%b);\n" % (_fixed(encode(target)), b",".join(repeat(b"%b", len(names))))
    form = Format(template, lambda value: values.literal(value, escaped), CONTROLS + b"'", b"'%b'")
    form.text_type = bytearray
    return form


FORMATS = {
    "ascii": _ascii,
    "csv": _csv,
    "html": _html,
    "insert": _insert,
    "json": _json,
    "line": _line,
    "list": _list,
    "quote": _quote,
    "tcl": _tcl,
}


def write(out: IO[bytes], style: Style, names: list[bytes], rows: Iterator[Row]) -> None:
    form = FORMATS[style.mode](style, names)
    started = False
    size = 1
    try:
        while True:
            batch: list[Row] = []
            try:
                batch.extend(islice(rows, size))
            finally:
                # The rows before an error are written too.
                if batch:
                    text = form.rows(batch)
                    out.write(form.between if started else form.start)
                    out.write(text)
                    started = True
            if len(batch) < size:
                return
            if len(text) > BYTES_IN_BATCH:
                size = max(1, size // 2)
            elif size < MOST_ROWS_IN_BATCH:
                size *= 2
    finally:
        if started:
            out.write(form.end)
