"""Just enough of SQL's grammar to find statements, names and parameters."""

import re
import sqlite3
from collections.abc import Iterator

from .streams import encode

COMMENT = r"--[^\n]*+|/\*.*?(?:\*/|\Z)"
QUOTED = r"""(?:'[^']*+'?)++|(?:"[^"]*+"?)++|(?:`[^`]*+`?)++|\[[^\]]*+\]?"""
WORD = r"[^\x00-#%-/:-@\[-^`{-\x7f]++"
TOKEN = re.compile(
    rf"({COMMENT})|[xX]'[^']*+'?|{QUOTED}|\?\d*|[:@]?{WORD}|->>?|[<>!=]=|<>|<<|>>|\|\||\S", re.DOTALL | re.ASCII
)
BLANK = re.compile(rf"(?:\s++|{COMMENT})*+", re.DOTALL | re.ASCII)
UP_TO_SEMICOLON = re.compile(rf"""(?:[^;'"`\[/-]++|{QUOTED}|{COMMENT}|[/-])*+;?""", re.DOTALL)
NOT_UTF8 = re.compile("[\udc80-\udcff]")


def scan(sql: str) -> list[re.Match[str]]:
    """The tokens, without comments."""
    return [token for token in TOKEN.finditer(sql) if not token[1]]


def skip_blank(sql: str, start: int = 0) -> int:
    found = BLANK.match(sql, start)
    return found.end() if found else start


def is_complete(sql: str) -> bool:
    return sqlite3.complete_statement(sql if sql.isascii() else NOT_UTF8.sub("_", sql))


def statements(sql: str) -> Iterator[tuple[int, int]]:
    """Where each statement starts and ends."""
    if sql.find(";") in (-1, len(sql) - 1):
        yield 0, len(sql)
        return
    start = 0
    for part in UP_TO_SEMICOLON.finditer(sql):
        end = part.end()
        # A semicolon in a trigger's body ends nothing.
        if start < end and (end == len(sql) or is_complete(sql[start:end])):
            yield start, end
            start = end


def unquoted(name: str) -> str:
    if name[0] == "[":
        return name[1:-1]
    return name[1:-1].replace(name[0] * 2, name[0]) if name[0] in "'\"`" else name


def as_utf8(sql: str) -> str:
    """Python passes only UTF-8 to SQLite, so a string in another encoding is given by its bytes."""
    if sql.isascii() or not NOT_UTF8.search(sql):
        return sql

    def convert(token: re.Match[str]) -> str:
        text = token[0]
        if not NOT_UTF8.search(text):
            return text
        if token[1]:
            return NOT_UTF8.sub("\ufffd", text)
        if len(text) > 1 and text[0] == text[-1] == "'":
            return f"(x'{encode(unquoted(text)).hex()}'||'')"
        raise sqlite3.NotSupportedError("a name that is not UTF-8 is not implemented in this sqlite3")

    return TOKEN.sub(convert, sql)
