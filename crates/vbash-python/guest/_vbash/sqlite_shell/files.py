"""The dot commands that deal with files and other programs."""

import os
import sqlite3
from contextlib import closing, suppress

from . import words
from .shell import Failure, Shell, Usage, connect, not_implemented
from .streams import Stream, complain

ACCESS = {"-readonly": "ro", "-ifexists": "rw", "-ifexist": "rw", "-normal": ""}


def _redirect(shell: Shell, arguments: list[str], once: bool) -> None:
    name = None
    mark = b""
    for index, word in enumerate(arguments):
        if words.option(word) == "-bom":
            mark = b"\xef\xbb\xbf"
        elif word.startswith("-"):
            raise not_implemented(f"the option {word}")
        elif name is not None:
            raise Usage(f'extra parameter: "{word}"')
        elif word.startswith("|"):
            name = " ".join(arguments[index:])
            break
        else:
            name = word
    shell.redirect(None)
    if name is None or name == "stdout":
        return
    try:
        stream = Stream({"off": os.devnull, "stderr": "/dev/stderr"}.get(name, name), writing=True)
    except OSError:
        raise Failure(f'Error: cannot open "{name}"\nError: cannot write to "{name}"') from None
    stream.file.write(mark)
    shell.redirect(stream, once)


def output(shell: Shell, arguments: list[str]) -> None:
    _redirect(shell, arguments, once=False)


def once(shell: Shell, arguments: list[str]) -> None:
    _redirect(shell, arguments, once=True)


def open_database(shell: Shell, arguments: list[str]) -> None:
    name = None
    access = ""
    anew = False
    for word in arguments:
        option = words.option(word)
        if option in ACCESS:
            access = ACCESS[option]
        elif option == "-new":
            anew = True
        elif option in ("-append", "-deserialize", "-hexdb", "-maxsize", "-nofollow", "-zip"):
            raise not_implemented(f".open {word}")
        elif word.startswith("-"):
            raise Failure(f"unknown option: {word}")
        elif name is not None:
            raise Failure(f'extra argument: "{word}"')
        else:
            name = word
    if anew and name and name.startswith("file:"):
        raise not_implemented(".open --new with a URI")
    shell.close()
    if anew and name:
        with suppress(FileNotFoundError):
            os.unlink(name)
    shell.filename, shell.access = name or "", access
    try:
        shell.open()
    except sqlite3.Error as error:
        shell.filename, shell.access = ":memory:", ""
        complain(f'Error: unable to open database "{name}": {error}')
        complain(f'Notice: using substitute in-memory database instead of "{name}"')


def _schema_and_file(arguments: list[str]) -> tuple[str, str]:
    for word in arguments:
        if word.startswith("-"):
            raise not_implemented(f"the option {word}")
    if len(arguments) not in (1, 2):
        raise Usage
    return arguments[0] if len(arguments) == 2 else "main", arguments[-1]


def _connect(name: str, access: str) -> sqlite3.Connection:
    try:
        return connect(name, access)
    except sqlite3.Error:
        raise Failure(f'Error: cannot open "{name}"') from None


def _give_up_if_locked(status: int, _remaining: int, _total: int) -> None:
    # Python would try again for ever.
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise Failure("Error: database is locked")


def backup(shell: Shell, arguments: list[str]) -> None:
    schema, name = _schema_and_file(arguments)
    with closing(_connect(name, "")) as target:
        shell.database.backup(target, name=schema, progress=_give_up_if_locked)


def restore(shell: Shell, arguments: list[str]) -> None:
    schema, name = _schema_and_file(arguments)
    if schema != "main":
        raise not_implemented(".restore into an attached database")
    # A file that is missing must not count as an empty database, which would erase this one.
    with closing(_connect(name, "rw")) as source:
        source.backup(shell.database, progress=_give_up_if_locked)


def change_folder(_shell: Shell, arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise Usage
    try:
        os.chdir(arguments[0])
    except OSError:
        raise Failure(f'Cannot change to directory "{arguments[0]}"') from None


def system(shell: Shell, arguments: list[str]) -> None:
    if not arguments:
        raise Usage
    shell.out.flush()
    status = os.system(" ".join(f'"{word}"' if " " in word else word for word in arguments))
    if status:
        complain(f"System command returns {status}")
