"""The shell's state: its settings, its database and where its output goes."""

import os
import sqlite3
from typing import IO

from . import functions
from .streams import Stream, complain, encode
from .values import Style


class Exit(Exception):
    """Ends the program."""

    def __init__(self, status: int) -> None:
        self.status = status


class Quit(Exception):
    """Ends the input that is being read."""


class Failure(Exception):
    """A dot command failed. The argument is the whole message."""


class Usage(Exception):
    """A dot command got the wrong arguments. The argument, if any, says which."""


def not_implemented(what: str) -> Failure:
    return Failure(f"Error: {what} is not implemented in this sqlite3")


def error_code(error: sqlite3.Error) -> int:
    """SQLite's primary result code."""
    return int(getattr(error, "sqlite_errorcode", 1)) & 0xFF


def connect(name: str, access: str = "") -> sqlite3.Connection:
    """Opens a file or a `file:` URI. `access` is "ro", "rw" for a file that must exist, or empty."""
    if access and name not in ("", ":memory:"):
        if not name.startswith("file:"):
            path = name.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
            name = ("file://" if path.startswith("/") else "file:") + path
        name += ("&" if "?" in name else "?") + "mode=" + access
    database = sqlite3.connect(name, timeout=0, autocommit=True, cached_statements=0, uri=True)
    if access == "ro" and name in ("", ":memory:"):
        database.execute("PRAGMA query_only=ON")
    return database


class Shell:
    def __init__(self) -> None:
        self.style = Style()
        self.filename = ":memory:"
        self.access = ""
        self.bail = False
        self.echo = False
        self.timer = False
        self.count_changes = False
        self.show_plans = False
        self.explain = "auto"
        self.interactive = False
        self.prompts = ["sqlite> ", "   ...> "]
        self.nesting = 0
        self.stdout: IO[bytes] = open(1, "wb", closefd=False)
        self.out: IO[bytes] = self.stdout
        self.redirection: Stream | None = None
        self.redirected_once = False
        self._database: sqlite3.Connection | None = None

    @property
    def database(self) -> sqlite3.Connection:
        """The database, which is opened, and so created, only when something needs it."""
        if self._database is None:
            try:
                self.open()
            except sqlite3.Error as error:
                complain(f'Error: unable to open database "{self.filename}": {error}')
                raise Exit(1) from None
        assert self._database is not None
        return self._database

    def open(self) -> None:
        self._database = connect(self.filename, self.access)
        functions.register(self._database)

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def names(self, sql: str, *parameters: object) -> list[tuple[str, ...]]:
        """Runs one of the shell's own queries, whose results are text."""
        self.database.text_factory = os.fsdecode
        return self.database.execute(sql, parameters).fetchall()

    def print(self, line: str) -> None:
        self.out.write(encode(line + "\n"))

    def redirect(self, stream: Stream | None, once: bool = False) -> None:
        previous = self.redirection
        self.redirection = stream
        self.redirected_once = once
        self.out = stream.file if stream else self.stdout
        if previous:
            previous.close()

    def finish(self) -> None:
        # The database goes first, so that a broken pipe cannot leave a journal behind.
        self.close()
        self.redirect(None)
        self.stdout.close()
