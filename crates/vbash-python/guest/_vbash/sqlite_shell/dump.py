"""`.dump`: the database as the SQL that builds it again."""

import sqlite3

from . import rows, tokens, values, words
from .shell import Failure, Shell, error_code
from .streams import decode, encode
from .values import Style, name_for_sql

OPTIONS = ("-data-only", "-newlines", "-nosys", "-preserve-rowids")
# A virtual table's data is in tables whose names start with its own.
MATCHES = """(name LIKE ?{0} ESCAPE '\\' OR EXISTS (SELECT 1 FROM sqlite_schema AS owner
    WHERE owner.name LIKE ?{0} ESCAPE '\\' AND owner.sql LIKE 'CREATE VIRTUAL TABLE%'
    AND substr(item.name, 1, length(owner.name) + 1) = owner.name || '_'))"""


def _closed(sql: str) -> str:
    """Adds the semicolon, where a comment at the end cannot swallow it."""
    return next((sql + end for end in (";", "\n;", "*/;") if tokens.is_complete(sql + end)), sql + ";")


def terminated(sql: str) -> str:
    if sql.startswith(('CREATE TABLE "', "CREATE TABLE '")):
        sql = "CREATE TABLE IF NOT EXISTS " + sql.removeprefix("CREATE TABLE ")
    return _closed(sql)


def write_inserts(shell: Shell, target: str, query: str, raw_newlines: bool = False) -> None:
    style = Style()
    style.mode = "insert"
    style.table = target
    style.escape = shell.style.escape
    style.raw_newlines = raw_newlines
    shell.database.text_factory = bytearray
    cursor = shell.database.execute(query)
    rows.write(shell.out, style, [b""] * len(cursor.description), cursor)


class Dump:
    def __init__(self, shell: Shell, options: set[str], patterns: list[str]) -> None:
        self.shell = shell
        self.options = options
        self.patterns = patterns
        self.with_schema = "-data-only" not in options
        self.schema_is_writable = False

    def items(self, condition: str, order: str) -> list[tuple[str, ...]]:
        chosen = " OR ".join(MATCHES.format(number + 1) for number in range(len(self.patterns))) or "1"
        query = f"SELECT name, sql FROM sqlite_schema AS item WHERE sql NOTNULL AND {condition} AND ({chosen})"
        return self.shell.names(f"{query} ORDER BY {order}", *self.patterns)

    def say(self, line: str) -> None:
        """Writes a line that is not data."""
        if self.with_schema:
            self.shell.print(line)

    def make_schema_writable(self) -> None:
        if not self.schema_is_writable:
            self.say("PRAGMA writable_schema=ON;")
            self.schema_is_writable = True

    def rowid_name(self, table: str, columns: list[str]) -> str | None:
        """A name for the rowid, if the table has one that no column holds."""
        names = self.shell.names
        if names("SELECT name FROM pragma_table_list(?) WHERE schema='main' AND wr", table):
            return None
        has_key = names("SELECT name FROM pragma_table_info(?,'main') WHERE pk", table)
        if has_key and not names("SELECT name FROM pragma_index_list(?,'main') WHERE origin='pk'", table):
            return None
        taken = [column.lower() for column in columns]
        return next((name for name in ("rowid", "_rowid_", "oid") if name not in taken), None)

    def data(self, table: str) -> None:
        columns = [name for (name,) in self.shell.names("SELECT name FROM pragma_table_info(?,'main')", table)]
        rowid = self.rowid_name(table, columns) if "-preserve-rowids" in self.options else None
        listed = ",".join(map(name_for_sql, [rowid, *columns] if rowid else columns))
        target = name_for_sql(table) + (f"({listed})" if rowid else "")
        query = f"SELECT {listed} FROM main.{name_for_sql(table)}"
        write_inserts(self.shell, target, query, "-newlines" in self.options)

    def table(self, name: str, sql: str) -> None:
        if name.startswith("sqlite_") and "-nosys" in self.options:
            return
        if name == "sqlite_sequence":
            self.make_schema_writable()
            self.say("CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq);")
            self.say("DELETE FROM sqlite_sequence;")
        elif name.startswith("sqlite_stat"):
            self.say("ANALYZE sqlite_schema;")
        elif sql.startswith("CREATE VIRTUAL TABLE"):
            self.make_schema_writable()
            quoted, definition = (decode(values.string_literal(encode(text), None)) for text in (name, sql))
            target = "sqlite_schema(type,name,tbl_name,rootpage,sql)"
            self.say(f"INSERT INTO {target}VALUES('table',{quoted},{quoted},0,{definition});")
            return
        else:
            self.say(terminated(sql))
        self.data(name)

    def contents(self) -> None:
        for name, sql in self.items("type='table'", "name='sqlite_sequence', rowid"):
            self.table(name, sql)
        for _, sql in self.items("type IN ('index','trigger','view')", "type DESC, rowid"):
            self.say(_closed(sql))

    def write(self) -> None:
        database = self.shell.database
        # One transaction, so that another writer cannot come between two tables.
        database.execute("SAVEPOINT dump")
        begun = False
        try:
            # The real shell also warns whenever it is given several patterns.
            if len(self.patterns) > 1 or self.items("sql LIKE 'CREATE VIRTUAL TABLE%'", "rowid"):
                self.say("/* WARNING: Script requires that SQLITE_DBCONFIG_DEFENSIVE be disabled */")
            self.begin()
            begun = True
            self.contents()
        except sqlite3.Error as error:
            if not begun:
                self.begin()
            self.shell.print(f"/**** ERROR: ({error_code(error)}) {error} *****/")
            self.end("ROLLBACK; -- due to errors")
            raise Failure(f"sql error: {error} ({error_code(error)})") from None
        finally:
            if database.in_transaction:
                database.execute("RELEASE dump")
        self.end("COMMIT;")

    def begin(self) -> None:
        self.say("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;")

    def end(self, statement: str) -> None:
        if self.schema_is_writable:
            self.say("PRAGMA writable_schema=OFF;")
        self.say(statement)


def command(shell: Shell, arguments: list[str]) -> None:
    for word in arguments:
        if word.startswith("-") and words.option(word) not in OPTIONS:
            raise Failure(f'Unknown option "{word}" on ".dump"')
    options = {words.option(word) for word in arguments if word.startswith("-")}
    Dump(shell, options, [word for word in arguments if not word.startswith("-")]).write()
