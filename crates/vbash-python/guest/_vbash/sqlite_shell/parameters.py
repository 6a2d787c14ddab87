"""`.parameter`, and binding its values. A parameter without a value is NULL."""

import sqlite3

from . import tokens
from .shell import Shell, Usage
from .streams import decode
from .values import Value

TABLE = "temp.sqlite_parameters"

type Bindings = list[object] | dict[str, object]


def _stored(shell: Shell) -> dict[str, Value]:
    if not shell.names("SELECT name FROM temp.sqlite_schema WHERE name='sqlite_parameters'"):
        return {}
    return dict(shell.database.execute(f"SELECT key, value FROM {TABLE}").fetchall())


def bind(shell: Shell, sql: str) -> tuple[str, Bindings]:
    """The statement and its values, in a form that Python accepts."""
    stored = _stored(shell)
    used = [token for token in tokens.scan(sql) if token[0][0] in "?:@$"]
    names = {token[0] for token in used}
    if names == {"?"}:
        return sql, [stored.get(f"?{number + 1}") for number in range(len(used))]
    by_bare_name: dict[str, object] = {name[1:]: stored.get(name) for name in names}
    if len(by_bare_name) == len(names) and not any(name[0] == "?" for name in names):
        return sql, by_bare_name

    # Python cannot mix the kinds of parameters, so each becomes a plain one.
    highest = 0
    keys: dict[int, str] = {}
    numbers: dict[str, int] = {}
    bindings: list[object] = []
    for token in used:
        name = token[0]
        if name[0] == "?":
            number = int(name[1:] or highest + 1)
        else:
            number = numbers.setdefault(name, highest + 1)
        highest = max(highest, number)
        bindings.append(stored.get(keys.setdefault(number, f"?{number}" if name == "?" else name)))
    for token in reversed(used):
        sql = sql[: token.start()] + "? " + sql[token.end() :]
    return sql, bindings


def _create(database: sqlite3.Connection) -> None:
    # Names that start with sqlite_ are reserved.
    (writable,) = database.execute("PRAGMA writable_schema").fetchone()
    database.execute("PRAGMA writable_schema=ON")
    try:
        database.execute(f"CREATE TABLE IF NOT EXISTS {TABLE}(\n  key TEXT PRIMARY KEY,\n  value\n) WITHOUT ROWID")
    finally:
        database.execute(f"PRAGMA writable_schema={writable}")


def command(shell: Shell, arguments: list[str]) -> None:
    database = shell.database
    match arguments:
        case ["init"]:
            _create(database)
        case ["clear"]:
            database.execute(f"DROP TABLE IF EXISTS {TABLE}")
        case ["list"]:
            if _stored(shell):
                database.text_factory = decode
                rows = database.execute(f"SELECT key, quote(value) FROM {TABLE}").fetchall()
                width = min(40, max(len(key) for key, _ in rows))
                for key, value in rows:
                    shell.print(f"{key:{width}} {value}")
        case ["set", key, value]:
            _create(database)
            try:
                database.execute(f"REPLACE INTO {TABLE} VALUES(?,{value})", (key,))
            except sqlite3.Error:
                # What is not an expression is text.
                database.execute(f"REPLACE INTO {TABLE} VALUES(?,?)", (key, value))
        case ["unset", key]:
            if _stored(shell):
                database.execute(f"DELETE FROM {TABLE} WHERE key=?", (key,))
        case _:
            raise Usage
