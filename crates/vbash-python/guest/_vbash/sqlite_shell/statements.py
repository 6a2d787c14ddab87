"""Runs SQL and writes its results."""

import re
import sqlite3

from . import columns, errors, explain, functions, parameters, rows, series, tokens
from .shell import Shell, error_code
from .streams import encode

EXPLAIN = re.compile(r"explain\b", re.IGNORECASE)
# What the real shell has and this one lacks.
LACKING = re.compile(
    r"no such (?:module: (?:fts[345]|fts5vocab|rtree|rtree_i32|geopoly|dbstat|zipfile|csv)"
    r"|table: (?:dbstat|fsdir|zipfile|completion|sqlite_dbpage|sqlite_stmt|generate_series)"
    r"|function: (?:decimal\w*|ieee754\w*|base85|sha3_query|sha3_agg|sha1_query|edit|lsmode|load_extension|soundex))",
    re.IGNORECASE,
)


class StatementError(Exception):
    def __init__(self, message: str, code: int, prepared: bool) -> None:
        super().__init__(message)
        self.code = code
        self.prepared = prepared


class Statement:
    def __init__(self, shell: Shell, sql: str) -> None:
        self.shell = shell
        self.sql = sql
        self.bindings: parameters.Bindings = []
        self.replaced: list[tuple[str, str]] = []

    def start(self, prefix: str = "") -> sqlite3.Cursor:
        database = self.shell.database
        try:
            return database.execute(prefix + self.sql, self.bindings)
        except sqlite3.ProgrammingError as error:
            if self.bindings or "number of bindings" not in str(error):
                raise
            self.sql, self.bindings = parameters.bind(self.shell, self.sql)
            return database.execute(prefix + self.sql, self.bindings)
        except sqlite3.OperationalError as error:
            if self.replaced or str(error).lower() != series.MISSING:
                raise
            self.sql, self.replaced = series.expand(self.sql)
            if not self.replaced:
                raise
        return self.start(prefix)

    def column_name(self, name: str) -> bytes:
        for replacement, original in self.replaced:
            name = name.replace(replacement, original)
        return encode(name)

    def run(self) -> None:
        shell = self.shell
        self.sql = tokens.as_utf8(self.sql)
        if shell.show_plans and not self.explains():
            self.write_explanation(self.start("EXPLAIN QUERY PLAN "))
        cursor = self.start()
        try:
            if cursor.description is None:
                # PRAGMA incremental_vacuum does its work in rows that have no columns.
                cursor.fetchall()
            elif shell.explain != "off" and self.explains():
                self.write_explanation(cursor)
            else:
                self.write_rows(cursor)
        finally:
            cursor.close()

    def explains(self) -> bool:
        return EXPLAIN.match(self.sql, tokens.skip_blank(self.sql)) is not None

    def write_explanation(self, cursor: sqlite3.Cursor) -> None:
        self.shell.database.text_factory = bytes
        is_program = len(cursor.description or ()) == len(explain.PROGRAM_COLUMNS)
        for line in explain.program(cursor.fetchall()) if is_program else explain.plan(cursor):
            self.shell.print(line)

    def write_rows(self, cursor: sqlite3.Cursor) -> None:
        shell, style = self.shell, self.shell.style
        names = [self.column_name(column[0]) for column in cursor.description]
        shell.database.text_factory = bytearray if style.quote or style.mode in rows.TYPED_MODES else bytes
        if style.mode in columns.MODES:
            columns.write(shell.out, style, names, cursor)
        elif style.mode in rows.FORMATS:
            rows.write(shell.out, style, names, cursor)
        else:
            count = sum(1 for _ in cursor)
            if style.mode == "count" and count:
                shell.print(f"{count} row{'' if count == 1 else 's'}")

    def describe(self, error: sqlite3.Error, source: str) -> StatementError:
        """`source` is the input from this statement on."""
        database = self.shell.database
        message = str(error)
        code = error_code(error)
        unprepared = isinstance(error, sqlite3.NotSupportedError) or errors.preparing(database, self.sql) == message
        text = functions.take_failure() or message
        if code > 1:
            text += f" ({code})"
        if LACKING.fullmatch(message):
            text += " (not implemented in this sqlite3)"
        elif self.replaced and message.startswith("no such column"):
            text += " (in this sqlite3, the arguments of generate_series cannot name a table of the same FROM)"
        elif unprepared and source.startswith(self.sql):
            place = errors.offset(database, self.sql, message)
            text += "" if place is None else errors.excerpt(source, place)
        return StatementError(text, code, prepared=not unprepared)


def run(shell: Shell, sql: str) -> None:
    """Runs each statement, up to the first that fails."""
    for start, end in tokens.statements(sql):
        statement = Statement(shell, sql[start:end].lstrip(" \t\n\r\f"))
        source_start = end - len(statement.sql)
        functions.Running.sql = statement.sql
        try:
            statement.run()
        except sqlite3.Error as error:
            raise statement.describe(error, sql[source_start:]) from None
        finally:
            functions.Running.sql = ""


def run_plain(shell: Shell, sql: str) -> None:
    """Runs one statement that has no parameters and gives no rows."""
    try:
        shell.database.execute(sql)
    except sqlite3.Error as error:
        raise Statement(shell, sql).describe(error, sql) from None
