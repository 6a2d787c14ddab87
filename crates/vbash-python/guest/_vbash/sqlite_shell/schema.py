"""The dot commands that describe the database."""

import os
import re
import sqlite3

from . import dump, indent, values, words
from .shell import Failure, Shell, Usage
from .values import name_for_sql, quoted_name

SCREEN_WIDTH = 80
CREATE = re.compile(r"CREATE (?:TABLE|INDEX|UNIQUE INDEX|VIEW|TRIGGER|VIRTUAL TABLE) ")
OWN_TABLES = ("sqlite_master", "sqlite_schema", "sqlite_temp_master", "sqlite_temp_schema")
OWN_COLUMNS = "(\n  type text,\n  name text,\n  tbl_name text,\n  rootpage integer,\n  sql text\n)"


def _schemas(shell: Shell) -> list[str]:
    return [name for _, name, _ in shell.names("PRAGMA database_list")]


def databases(shell: Shell, _arguments: list[str]) -> None:
    for _, name, file in shell.names("PRAGMA database_list"):
        opened_to_read = shell.access == "ro" or (name == "main" and "mode=ro" in shell.filename)
        read_only = opened_to_read or (file and not os.access(file, os.W_OK))
        shell.print(f"{name}: {file or '""'} {'r/o' if read_only else 'r/w'}")


def _list_names(shell: Shell, condition: str, arguments: list[str]) -> None:
    if len(arguments) > 1:
        raise Usage
    names = []
    for schema in _schemas(shell):
        prefix = "" if schema == "main" else schema + "."
        query = f"SELECT name FROM {quoted_name(schema)}.sqlite_schema WHERE {condition}"
        names += [prefix + name for (name,) in shell.names(query, arguments[0] if arguments else "%")]
    if not names:
        return
    names.sort()
    width = max(len(name.encode(errors="replace")) for name in names)
    across = max(1, SCREEN_WIDTH // (width + 2))
    down = -(-len(names) // across)
    for row in range(down):
        shell.print("  ".join(name + " " * (width - len(name.encode(errors="replace"))) for name in names[row::down]))


def tables(shell: Shell, arguments: list[str]) -> None:
    _list_names(shell, "type IN ('table','view') AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' AND name LIKE ?", arguments)


def indexes(shell: Shell, arguments: list[str]) -> None:
    _list_names(shell, "type='index' AND tbl_name LIKE ?", arguments)


def _columns_comment(shell: Shell, schema: str, name: str) -> str:
    """The columns of a view or a virtual table, which its SQL does not show."""
    try:
        columns = shell.names("SELECT name FROM pragma_table_info(?,?)", name, schema)
    except sqlite3.Error:
        return ""
    prefix = "" if schema == "main" else _schema_for_sql(schema) + "."
    return f"\n/* {prefix}{name_for_sql(name)}({','.join(name_for_sql(column) for (column,) in columns)}) */"


def _schema_for_sql(schema: str) -> str:
    return schema if schema == "temp" else values.name_for_sql(schema)


def _print(shell: Shell, sql: str, indented: bool) -> None:
    shell.print(dump.terminated(indent.indented(sql) if indented else sql))


def schema(shell: Shell, arguments: list[str]) -> None:
    indented = False
    pattern = None
    condition = "sql NOTNULL"
    for word in arguments:
        if words.option(word) == "-indent":
            indented = True
        elif words.option(word) == "-nosys":
            condition += " AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
        elif word.startswith("-"):
            raise Failure(f'Unknown option: "{word}"')
        elif pattern is not None:
            raise Usage
        else:
            pattern = word
    if pattern is not None:
        subject = "lower(?2||'.'||tbl_name)" if "." in pattern else "lower(tbl_name)"
        test = "GLOB ?1" if re.search(r"[*?[]", pattern) else "LIKE ?1 ESCAPE '\\'"
        condition += f" AND {subject} {test}"
        if pattern.lower() in OWN_TABLES:
            _print(shell, f"CREATE TABLE {pattern} {OWN_COLUMNS}", indented)
    for name in _schemas(shell):
        query = f"SELECT name, sql FROM {quoted_name(name)}.sqlite_schema WHERE {condition} AND ?2 NOTNULL"
        for item, sql in shell.names(query + " ORDER BY rowid", pattern, name):
            hides_columns = sql.startswith("CREATE V")
            if name != "main" and (start := CREATE.match(sql)):
                sql = f"{start[0]}{_schema_for_sql(name)}.{sql[start.end() :]}"
            _print(shell, sql + (_columns_comment(shell, name, item) if hides_columns else ""), indented)


def fullschema(shell: Shell, arguments: list[str]) -> None:
    indented = [words.option(word) for word in arguments] == ["-indent"]
    if arguments and not indented:
        raise Usage
    for table in ("sqlite_schema", "sqlite_temp_schema"):
        query = f"SELECT sql FROM {table} WHERE sql NOTNULL AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY rowid"
        for (sql,) in shell.names(query):
            _print(shell, sql, indented)
    statistics = shell.names("SELECT name FROM sqlite_schema WHERE name GLOB 'sqlite_stat[14]' ORDER BY name")
    if not statistics:
        shell.print("/* No STAT tables available */")
        return
    shell.print("ANALYZE sqlite_schema;")
    for (table,) in statistics:
        dump.write_inserts(shell, table, f"SELECT * FROM {table}")
    shell.print("ANALYZE sqlite_schema;")
