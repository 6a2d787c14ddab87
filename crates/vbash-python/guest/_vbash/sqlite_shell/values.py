"""How one value is written. Text is a `bytearray` where it must be told from a blob, which is `bytes`."""

import re
import sqlite3
from functools import cache

from .streams import decode, encode

type Text = bytes | bytearray
type Value = None | int | float | Text
type Row = tuple[Value, ...]

# A tab, a line feed and the carriage return before one are harmless on a terminal.
HARMFUL_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\r(?!\n)")
ANY_CONTROL = re.compile(rb"[\x00-\x1f]")
PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
NEEDS_BACKSLASH = re.compile('[\x00-\x1f"\\\\\x7f\udc80-\udcff]')
SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\f": "\\f", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
KEYWORDS = frozenset(
    """ABORT ACTION ADD AFTER ALL ALTER ALWAYS ANALYZE AND AS ASC ATTACH AUTOINCREMENT BEFORE BEGIN BETWEEN BY CASCADE
    CASE CAST CHECK COLLATE COLUMN COMMIT CONFLICT CONSTRAINT CREATE CROSS CURRENT CURRENT_DATE CURRENT_TIME
    CURRENT_TIMESTAMP DATABASE DEFAULT DEFERRABLE DEFERRED DELETE DESC DETACH DISTINCT DO DROP EACH ELSE END ESCAPE
    EXCEPT EXCLUDE EXCLUSIVE EXISTS EXPLAIN FAIL FILTER FIRST FOLLOWING FOR FOREIGN FROM FULL GENERATED GLOB GROUP
    GROUPS HAVING IF IGNORE IMMEDIATE IN INDEX INDEXED INITIALLY INNER INSERT INSTEAD INTERSECT INTO IS ISNULL JOIN KEY
    LAST LEFT LIKE LIMIT MATCH MATERIALIZED NATURAL NO NOT NOTHING NOTNULL NULL NULLS OF OFFSET ON OR ORDER OTHERS
    OUTER OVER PARTITION PLAN PRAGMA PRECEDING PRIMARY QUERY RAISE RANGE RECURSIVE REFERENCES REGEXP REINDEX RELEASE
    RENAME REPLACE RESTRICT RETURNING RIGHT ROLLBACK ROW ROWS SAVEPOINT SELECT SET TABLE TEMP TEMPORARY THEN TIES TO
    TRANSACTION TRIGGER UNBOUNDED UNION UNIQUE UPDATE USING VACUUM VALUES VIEW VIRTUAL WHEN WHERE WINDOW WITH
    WITHOUT""".split()
)


class Style:
    """The settings that shape a query's output."""

    def __init__(self) -> None:
        self.mode = "list"
        self.headers = False
        self.headers_chosen = False
        self.column_separator = b"|"
        self.row_separator = b"\n"
        self.null = b""
        self.escape = "ascii"
        self.widths: list[int] = []
        self.wrap = 0
        self.word_wrap = False
        self.quote = False
        self.table = '"table"'
        self.raw_newlines = False


@cache
def _formatter() -> sqlite3.Cursor:
    database = sqlite3.connect(":memory:")
    database.text_factory = bytes
    return database.cursor()


def ask_sqlite(query: str, value: Value) -> bytes:
    answer: bytes = _formatter().execute(query, (value,)).fetchone()[0]
    return answer


def real(number: float) -> bytes:
    """A real as SQLite turns it into text, with 15 digits."""
    short = b"%r" % number
    if len(short) <= 16 and 1e-4 <= abs(number) < 1e15:
        return short
    return ask_sqlite("SELECT CAST(? AS TEXT)", number)


def exact_real(number: float) -> bytes:
    """A real with enough digits to be read back."""
    if number.is_integer() and abs(number) < 2**63:
        return b"%d.0" % number
    text = ask_sqlite("SELECT printf('%!.20g', ?)", number)
    return text.replace(b"Inf", b"9.0e+999")


def before_nul(text: Text) -> bytes:
    return bytes(text).partition(b"\0")[0]


def plain(value: Value, null: bytes) -> bytes:
    if value is None:
        return null
    if isinstance(value, int):
        return b"%d" % value
    if isinstance(value, float):
        return real(value)
    return before_nul(value)


def visible_control(code: int, escape: str) -> str:
    return chr(0x2400 + code) if escape == "symbol" else "^" + chr(0x40 + code)


def visible(text: bytes, escape: str) -> bytes:
    if escape == "off":
        return text
    return HARMFUL_CONTROL.sub(lambda found: encode(visible_control(found[0][0], escape)), text)


def string_literal(text: Text, escaped: re.Pattern[bytes] | None) -> bytes:
    """Quotes text for SQL. What `escaped` matches is spelled out for unistr()."""
    quoted = b"'%b'" % bytes(text).replace(b"'", b"''")
    if escaped is None or not escaped.search(quoted):
        return quoted
    doubled = quoted.replace(b"\\", b"\\\\")
    return b"unistr(%b)" % escaped.sub(lambda found: b"\\u%04x" % found[0][0], doubled)


def literal(value: Value, escaped: re.Pattern[bytes] | None) -> bytes:
    if isinstance(value, bytearray):
        return string_literal(before_nul(value), escaped)
    if isinstance(value, bytes):
        return b"X'%b'" % value.hex().encode()
    if isinstance(value, float):
        return exact_real(value)
    return plain(value, b"NULL")


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def name_for_sql(name: str) -> str:
    """Quotes a name only if SQL needs it."""
    return name if PLAIN_NAME.fullmatch(name) and name.upper() not in KEYWORDS else quoted_name(name)


def _json_escape(found: re.Match[str]) -> str:
    return "\\b" if found[0] == "\b" else SHORT_ESCAPES.get(found[0]) or f"\\u{ord(found[0]) & 0xFF:04x}"


def json_value(value: Value) -> bytes:
    if isinstance(value, bytearray):
        return b'"%b"' % NEEDS_BACKSLASH.sub(_json_escape, decode(before_nul(value))).encode()
    if isinstance(value, bytes):
        return b'"%b"' % NEEDS_BACKSLASH.sub(_json_escape, decode(value)).encode()
    if isinstance(value, float):
        return exact_real(value)
    return plain(value, b"null")


def c_string(text: bytes) -> bytes:
    def escape(found: re.Match[str]) -> str:
        return SHORT_ESCAPES.get(found[0]) or f"\\{ord(found[0]) & 0xFF:03o}"

    return b'"%b"' % NEEDS_BACKSLASH.sub(escape, decode(text)).encode()
