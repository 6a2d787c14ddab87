"""Tells a statement that could not be prepared from one that failed as it ran, and points at the mistake.

Python gives neither fact, so both are found by preparing the statement again, which does not run it.
"""

import re
import sqlite3

from . import tokens
from .streams import decode, encode

MOST_PROBES = 200
SYNTAX = re.compile(r'near "(.*)": syntax error|unrecognized token: "(.*)"', re.DOTALL)
NAMED = re.compile(
    r'(?:no such column|ambiguous column name|no such function): "?(.*?)(?:" - should this be .*)?'
    r"|(?:misuse of \w+(?: function|:)|wrong number of arguments to function) (.*)\(\)"
    r"|(?:table|view|trigger) (.*) already exists"
)


def preparing(database: sqlite3.Connection, sql: str) -> str | None:
    """The message that preparing the statement gives, if it fails."""
    try:
        database(sql)
    except sqlite3.Error as error:
        return str(error)
    return None


def _syntax_offset(database: sqlite3.Connection, sql: str, message: str, text: str) -> int | None:
    starts = [token.start() for token in tokens.scan(sql) if sql.startswith(text, token.start())]
    # The mistake is the first of these that already gives the message when an illegal token follows it.
    low, high = 0, len(starts) - 1
    while low < high:
        middle = (low + high) // 2
        if preparing(database, sql[: starts[middle] + len(text)] + " \x01") == message:
            high = middle
        else:
            low = middle + 1
    return starts[low] if starts else None


def _name_offset(database: sqlite3.Connection, sql: str, message: str, name: str) -> int | None:
    found = tokens.scan(sql)
    spellings = (name, name.partition(".")[0])
    candidates = [token for token in found if token[0] == name or tokens.unquoted(token[0]) in spellings]
    # Case means nothing to SQL, but the message repeats the spelling of the one that it is about.
    for token in candidates[:MOST_PROBES]:
        respelled = sql[: token.start()] + token[0].swapcase() + sql[token.end() :]
        if preparing(database, respelled) != message:
            return None if _is_assigned(found, found.index(token)) else token.start()
    return None


def _is_assigned(found: list[re.Match[str]], index: int) -> bool:
    """SQLite does not point at a column that an UPDATE sets."""
    before = [token[0].upper() for token in found[:index]]
    after = [token[0] for token in found[index + 1 : index + 2]]
    return "SET" in before and before[-1] in ("SET", ",") and after == ["="]


def offset(database: sqlite3.Connection, sql: str, message: str) -> int | None:
    if found := SYNTAX.fullmatch(message):
        return _syntax_offset(database, sql, message, found[1] or found[2])
    if found := NAMED.fullmatch(message):
        return _name_offset(database, sql, message, found[1] or found[2] or found[3] or "")
    return None


def excerpt(sql: str, place: int) -> str:
    """Two lines that show a place in the text."""
    data = encode(sql)
    column = len(encode(sql[:place]))
    start = max(0, column - 50)
    while start < column and data[start] & 0xC0 == 0x80:
        start += 1
    end = start + 78
    while start < end < len(data) and data[end] & 0xC0 == 0x80:
        end -= 1
    line = decode(re.sub(rb"\s", b" ", data[start:end]))
    column -= start
    pointer = " " * column + "^--- error here" if column < 25 else " " * (column - 14) + "error here ---^"
    return f"\n  {line}\n  {pointer}"
