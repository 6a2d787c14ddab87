"""The command's options and arguments."""

import os
import sqlite3
import struct

from . import commands, script, settings, words
from .shell import Exit, Failure, Quit, Shell
from .streams import complain, encode

HELP = """\
Usage: sqlite3 [OPTIONS] [FILENAME [SQL...]]
Runs each SQL argument, or else standard input, on the database FILENAME. Without one, the database is in memory.
An option has one dash or two.
   -ascii -box -column -csv -html -json -line -list -markdown -quote -table -tabs
                        choose the output mode
   -bail                stop at the first error
   -batch, -interactive never prompt, or always
   -cmd COMMAND         run COMMAND first
   -echo                write each command before it runs
   -escape T            show control characters as: ascii, symbol or off
   -header, -noheader   write the names of the columns, or not
   -help                write this text
   -ifexists            do not create the database
   -init FILE           run FILE first, in place of ~/.sqliterc
   -newline SEP         end each row with SEP
   -nullvalue TEXT      write TEXT for NULL
   -readonly            open the database for reading only
   -separator SEP       write SEP between columns
   -version             write SQLite's version
   --                   take no later argument as an option"""
MODES = "ascii box column csv html json line list markdown quote table tabs".split()
SEPARATORS = {"ascii": (b"\x1f", b"\x1e"), "quote": (b",", b"\n"), "tabs": (b"\t", b"\n")}
WITH_VALUE = ("cmd", "escape", "init", "newline", "nullvalue", "separator")
LACKING = """A append deserialize lookaside maxsize memtrace mmap no-rowid-in-view nofollow nonce pagecache pcachetrace
    safe stats unsafe-testing vfs vfstrace zip""".split()
FLAGS = "bail batch echo header headers help ifexists interactive noheader noheaders readonly version".split()


def _parse(arguments: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The options with their values, and the other arguments."""
    options = []
    operands = []
    remaining = arguments[::-1]
    while remaining:
        word = remaining.pop()
        name = words.option(word)[1:]
        if word == "--":
            operands += remaining[::-1]
            break
        if not word.startswith("-"):
            operands.append(word)
        elif name in WITH_VALUE:
            if not remaining:
                raise Failure(f"sqlite3: Error: missing argument to {word}")
            options.append((name, remaining.pop()))
        elif name in MODES or name in FLAGS:
            options.append((name, ""))
        elif name in LACKING:
            raise Failure(f"sqlite3: Error: -{name} is not implemented in this sqlite3")
        else:
            raise Failure(f"sqlite3: Error: unknown option: -{name}\nUse -help for a list of options.")
    return options, operands


def _run_init(shell: Shell, chosen: str | None) -> None:
    home = os.environ.get("HOME", "")
    configuration = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    for name in [chosen] if chosen is not None else [f"{configuration}/sqlite3/sqliterc", f"{home}/.sqliterc"]:
        try:
            file = open(name, "rb")
        except OSError:
            continue
        with file:
            if shell.interactive:
                complain(f"-- Loading resources from {name}")
            if script.run_file(shell, file, name) and shell.bail:
                raise Exit(1)
        return
    if chosen is not None:
        complain(f'cannot open: "{chosen}"')
        if shell.bail:
            raise Exit(1)


def _apply(shell: Shell, name: str, value: str) -> None:
    style = shell.style
    match name:
        case "csv":
            style.mode, style.column_separator = name, b","
        case _ if name in MODES:
            style.mode = "list" if name == "tabs" else name
            if name in SEPARATORS:
                style.column_separator, style.row_separator = SEPARATORS[name]
        case "header" | "headers" | "noheader" | "noheaders":
            style.headers, style.headers_chosen = name.startswith("header"), True
        case "separator":
            style.column_separator = encode(value)
        case "newline":
            style.row_separator = encode(value)
        case "nullvalue":
            style.null = encode(value)
        case "escape":
            style.escape = settings.escape_named(value)
        case "echo":
            shell.echo = True
        case "version":
            shell.print(f"{commands.version()} ({struct.calcsize('P') * 8}-bit)")
            raise Exit(0)
        case "help":
            complain(HELP)
            raise Exit(0)
        case "cmd":
            status = script.run_argument(shell, value)
            if status and shell.bail:
                raise Exit(status)


def _run(shell: Shell, arguments: list[str]) -> int:
    options, operands = _parse(arguments)
    given = dict(options)
    if operands:
        shell.filename = operands.pop(0)
    shell.bail = "bail" in given
    shell.access = "ro" if "readonly" in given else "rw" if "ifexists" in given else ""
    shell.interactive = "interactive" in given or ("batch" not in given and not operands and os.isatty(0))
    _run_init(shell, given.get("init"))
    for name, value in options:
        _apply(shell, name, value)

    for text in operands:
        if shell.echo:
            shell.print(text)
        if status := script.run_argument(shell, text):
            return status
    if operands:
        return 0
    if shell.interactive:
        shell.print(f"SQLite version {commands.version()[: len(sqlite3.sqlite_version) + 20]}")
        shell.print('Enter ".help" for usage hints.')
    with open(0, "rb", closefd=False) as stdin:
        return script.run_file(shell, stdin, "<stdin>", prompting=shell.interactive)


def run(shell: Shell, arguments: list[str]) -> int:
    try:
        return _run(shell, arguments)
    except Quit:
        return 0
    except Failure as failure:
        complain(str(failure))
        return 1
