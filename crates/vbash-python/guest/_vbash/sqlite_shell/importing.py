"""`.import`: rows from a file into a table."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice

from . import tokens, values, words
from .records import Records
from .shell import Failure, Shell, Usage, error_code
from .streams import Stream, complain, decode, encode
from .values import quoted_name

NAMES_ON_A_LINE = 4
# After any other error, such as a lock or a full disk, the following rows would fail too.
ERRORS_OF_ONE_ROW = (sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_ERROR)


class Options:
    def __init__(self, shell: Shell, arguments: list[str]) -> None:
        self.schema: str | None = None
        self.skip = 0
        self.verbosity = 0
        self.quoting = shell.style.mode != "ascii"
        separators = None
        names = []
        remaining = arguments[::-1]
        while remaining:
            word = remaining.pop()
            match words.option(word):
                case "-csv":
                    separators, self.quoting = (",", "\n"), True
                case "-ascii":
                    separators, self.quoting = ("\x1f", "\x1e"), False
                case "-skip" if remaining:
                    self.skip = max(0, words.integer(remaining.pop()))
                case "-schema" if remaining:
                    self.schema = remaining.pop()
                case "-v":
                    self.verbosity += 1
                case option if option.startswith("-"):
                    raise Usage(f'unknown option: "{option}"')
                case _:
                    names.append(word)
        if len(names) > 2:
            raise Usage(f'extra argument: "{names[2]}"')
        if len(names) < 2:
            raise Usage(f"missing {'TABLE' if names else 'FILE'} argument")
        self.file, self.table = names
        self.separators = separators or _separators_of(shell.style)


def _separators_of(style: values.Style) -> tuple[str, str]:
    if style.mode == "csv" and style.row_separator == b"\r\n":
        # As in the real shell, this holds for later output too.
        style.row_separator = b"\n"
    for kind, separator in (("column", style.column_separator), ("row", style.row_separator)):
        if not separator:
            raise Failure(f"Error: non-null {kind} separator required for import")
        if len(separator) > 1:
            raise Failure(f"Error: multi-character {kind} separators not allowed for import")
    return decode(style.column_separator), decode(style.row_separator)


def _distinct(names: list[str]) -> list[str]:
    """Gives each repeated name its column's number, with as many zeros before it as make all names differ."""
    uses = Counter(encode(name).lower() for name in names)
    for zeros in count():
        renamed = [
            f"{name}_{'0' * zeros}{number}" if uses[encode(name).lower()] > 1 else name
            for number, name in enumerate(names, 1)
        ]
        if len({encode(name).lower() for name in renamed}) == len(names):
            break
    return renamed


def _create_table(shell: Shell, options: Options, file: str, header: list[str] | None) -> None:
    if header is None:
        raise Failure(f"{file}: empty file")
    given = [tokens.NOT_UTF8.sub("\ufffd", name) or "?" for name in header]
    names = _distinct(given)
    changes = [f"{quoted_name(old)} to {quoted_name(new)}" for old, new in zip(given, names, strict=True) if old != new]
    if changes:
        complain(f"Columns renamed during .import {file} due to duplicates:\n" + ",\n".join(changes))
    columns = [f"{quoted_name(name)} TEXT" for name in names]
    lines = (", ".join(columns[start : start + NAMES_ON_A_LINE]) for start in range(0, len(columns), NAMES_ON_A_LINE))
    sql = f"CREATE TABLE {quoted_name(options.schema or 'main')}.{quoted_name(options.table)}(\n{',\n '.join(lines)})\n"
    if options.verbosity:
        shell.print(sql)
    try:
        shell.database.execute(sql)
    except sqlite3.Error as error:
        raise Failure(f"{sql} failed:\n{error}") from None


def _count_columns(shell: Shell, options: Options) -> int:
    if options.schema and not shell.names("SELECT 1 FROM pragma_database_list WHERE name LIKE ?", options.schema):
        return 0
    if options.schema:
        return len(shell.names("SELECT name FROM pragma_table_info(?,?)", options.table, options.schema))
    return len(shell.names("SELECT name FROM pragma_table_info(?)", options.table))


class Loader:
    def __init__(self, database: sqlite3.Connection, target: str, width: int, records: Records) -> None:
        self.database = database
        self.target = target
        self.width = width
        self.records = records
        self.rows = 0
        self.failures = 0

    def fitted(self, source: Iterator[list[str]]) -> Iterator[Sequence[str | None]]:
        width = self.width
        for record in source:
            self.rows += 1
            if len(record) == width:
                yield record
            else:
                remedy = "extras ignored" if len(record) > width else "filling the rest with NULL"
                self.report(f"expected {width} columns but found {len(record)} - {remedy}")
                yield [*record, *[None] * width][:width]

    def report(self, message: str) -> None:
        complain(f"{self.records.name}:{self.records.line}: {message}")

    def insert(self, placeholder: str, rows: Iterator[Sequence[object]]) -> None:
        sql = f"INSERT INTO {self.target} VALUES({','.join([placeholder] * self.width)})"
        while True:
            before = self.rows
            try:
                self.database.executemany(sql, rows)
                return
            except sqlite3.Error as error:
                if self.rows == before or error_code(error) not in ERRORS_OF_ONE_ROW:
                    raise
                self.report(f"INSERT failed: {error}")
                self.failures += 1
                if not self.database.in_transaction:
                    raise Failure("Error: the import was rolled back") from None

    def load(self, source: Iterator[list[str]]) -> None:
        rows = self.fitted(source)
        held: list[Sequence[str | None]] = []

        def while_utf8() -> Iterator[Sequence[str | None]]:
            records = self.records
            for row in rows:
                if not records.is_utf8:
                    held.append(row)
                    return
                yield row

        self.insert("?", while_utf8())
        if held:
            # Python binds only UTF-8 as text. The held row is counted again as it goes in.
            self.rows -= 1
            self.insert("CAST(? AS TEXT)", self.as_bytes(held[0], rows))

    def as_bytes(self, first: Sequence[str | None], rows: Iterator[Sequence[str | None]]) -> Iterator[list[object]]:
        self.rows += 1
        for row in chain([first], rows):
            yield [None if field is None else encode(field) for field in row]


def _import(shell: Shell, options: Options, records: Records) -> None:
    database = shell.database
    source = islice(records, options.skip, None)
    if not _count_columns(shell, options):
        _create_table(shell, options, records.name, next(source, None))
    target = (quoted_name(options.schema) + "." if options.schema else "") + quoted_name(options.table)
    loader = Loader(database, target, _count_columns(shell, options), records)
    own_transaction = not database.in_transaction
    if own_transaction:
        database.execute("BEGIN")
    try:
        loader.load(source)
        if own_transaction:
            database.execute("COMMIT")
    finally:
        if own_transaction and database.in_transaction:
            database.execute("ROLLBACK")
    if options.verbosity:
        added = loader.rows - loader.failures
        shell.print(f"Added {added} rows with {loader.failures} errors using {records.lines_read} lines of input")


def command(shell: Shell, arguments: list[str]) -> None:
    options = Options(shell, arguments)
    try:
        stream = Stream(options.file, writing=False)
    except OSError:
        raise Failure(f'Error: cannot open "{options.file}"') from None
    name = "<pipe>" if options.file.startswith("|") else options.file
    try:
        _import(shell, options, Records(stream.file, name, options.separators, options.quoting))
    finally:
        stream.close()
